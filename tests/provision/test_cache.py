"""Entries are whole or absent, and cleaning takes only what droidbench made."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from droidbench.errors import UsageError
from droidbench.provision import hashes
from droidbench.provision.cache import cached, entry, lock
from droidbench.provision.cleaning import clean_cache
from tests.provision import layouts

pytestmark = pytest.mark.usefixtures("cache")


def make(folder):
    layouts.write(folder, {"inner/file": bytes(1000)})


def test_an_interrupted_entry_is_absent(cache):
    def interrupted(folder):
        make(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("runners", "a", 1, interrupted)
    assert not list(cache.rglob("file"))


def test_an_entry_is_made_once_for_its_inputs():
    calls = []
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda n: cached("runners", "../$(a) 下", n % 2, calls.append), range(8)))
    assert len(calls) == len(folders) == 2
    assert {folder.parent.name for folder in folders} == {"runners"}


def test_a_cache_that_cannot_be_used_names_its_variable(cache):
    cache.write_bytes(b"")
    with pytest.raises(UsageError, match="DROIDBENCH_CACHE"):
        cached("runners", "a", 1, make)


def test_a_large_file_is_hashed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "_TICK_NS", -(10**12))
    (file := tmp_path / "model").write_bytes(bytes(1 << 20))
    first, times = hashes.sha256(file), file.stat()
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert hashes.sha256(file) == first
    while file.stat().st_ctime_ns == times.st_ctime_ns:  # a copy that keeps the size and the time
        file.write_bytes(b"1" * (1 << 20))
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert hashes.sha256(file) == hashlib.sha256(file.read_bytes()).hexdigest() != first


def test_cleaning_leaves_the_users_files_and_follows_no_link(cache, tmp_path):
    theirs = ["notes.txt", "downloads/ndk.zip", "builds/mine-0123456789abcdef01/file", "other/file"]
    layouts.write(cache, dict.fromkeys(theirs, b"theirs"))
    outside = layouts.write(tmp_path / "outside", {"file": b"theirs"})
    made = cached("builds", "a", 1, make)
    (made / "link").symlink_to(outside)
    (made / "inner").chmod(0o500)
    (link := entry("unpacked", "b", 1)).symlink_to(outside)
    (part := entry("downloads", "c", 1).with_suffix(".part")).write_bytes(bytes(500))

    rehearsed = clean_cache(dry_run=True)
    assert set(rehearsed.paths) == {made, link, part}
    assert 1500 <= rehearsed.bytes < 2000
    assert made.exists()
    assert clean_cache() == rehearsed
    assert {file.relative_to(cache).as_posix() for file in cache.rglob("*") if not file.is_dir()} == set(theirs)
    assert not (cache / "unpacked").exists()
    assert (outside / "file").exists()


def test_cleaning_leaves_what_another_process_is_making():
    made = cached("downloads", "a", 1, make)
    with lock(made), ThreadPoolExecutor(1) as other:
        assert other.submit(clean_cache).result().busy == (made,)
    assert (made / "inner/file").exists()


def test_cleaning_makes_no_cache(cache):
    assert clean_cache().paths == ()
    assert not cache.exists()
