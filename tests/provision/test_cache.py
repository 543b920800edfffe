"""Entries are whole or absent, and cleaning takes only what droidbench made."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from droidbench import paths
from droidbench.errors import UsageError
from droidbench.provision import hashes
from droidbench.provision.cache import cached, entry, is_damaged, lock
from droidbench.provision.cleanup import clean_cache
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
    assert set(rehearsed.paths) == {made, made.with_suffix(".files"), link, part}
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


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "inner/file").unlink(),
        lambda folder: (folder / "inner/file").write_bytes(b""),
        lambda folder: os.truncate(folder / "inner/file", 999),
        lambda folder: shutil.rmtree(folder / "inner"),
        lambda folder: [file.unlink() for file in folder.parent.rglob("*") if file.is_file()],
        lambda folder: os.truncate(folder.with_suffix(".files"), 5),
        shutil.rmtree,
    ],
    ids=["deleted", "emptied", "cut", "folder", "swept", "listing", "all"],
)
def test_a_damaged_entry_is_made_again(damage):
    damage(cached("converted", "a", 1, make))
    assert (cached("converted", "a", 1, make) / "inner/file").read_bytes() == bytes(1000)


def test_a_hit_reads_none_of_the_entry_and_lets_python_cache_in_it(monkeypatch):
    folder = cached("environments", "a", 1, lambda new: layouts.write(new, {"a.py": b"a", "__pycache__/a.pyc": b"1"}))
    layouts.write(folder, {"__pycache__/a.pyc": b"22", ".DS_Store": b"Finder"})
    opened, path_open = [], Path.open
    monkeypatch.setattr(Path, "open", lambda path, *a, **k: opened.append(path) or path_open(path, *a, **k))
    assert cached("environments", "a", 1, lambda _: pytest.fail("it was made again")) == folder
    assert opened == [folder.with_suffix(".files")]


def test_a_dear_entry_is_called_damaged_only_on_evidence():
    folder = cached("builds", "a", 1, make)
    assert not is_damaged(folder)
    (folder / "inner/file").unlink()
    assert is_damaged(folder)
    folder.with_suffix(".files").unlink()
    assert not is_damaged(folder)


@pytest.mark.parametrize(("windows", "refusals", "made"), [(True, 3, True), (True, 99, False), (False, 1, False)])
def test_on_windows_an_entry_waits_for_a_scanner_to_let_go(monkeypatch, windows, refusals, made):
    left, pauses, replace = iter(range(refusals, 0, -1)), [], Path.replace

    def scanned(source, target):
        if next(left, 0):
            raise PermissionError
        return replace(source, target)

    monkeypatch.setattr(paths, "WINDOWS", windows)
    monkeypatch.setattr(paths.time, "sleep", pauses.append)
    monkeypatch.setattr(Path, "replace", scanned)
    with nullcontext() if made else pytest.raises(PermissionError):
        cached("runners", "a", 1, make)
    assert entry("runners", "a", 1).exists() == made
    assert sum(pauses) < 15
