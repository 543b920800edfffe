"""Unpacking stays inside its folder, whatever the archive says."""

import io
import os
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.progress import Task
from droidbench.provision import archives
from droidbench.provision.archives import BadArchive
from tests.provision import layouts
from tests.provision.layouts import Link, tar_gz, zipped

both = pytest.mark.parametrize("pack", [tar_gz, zipped])


def unpack(data, parent):
    """Unpack beside a file that must not change, and check that nothing else appears there."""
    files = {"archive": data, "precious": b"precious"}
    (folder := layouts.write(parent, files) / "out").mkdir()
    try:
        archives.unpack(parent / "archive", folder, Task())
    finally:
        assert {file.name: file.read_bytes() for file in parent.iterdir() if file != folder} == files
    return folder


@both
def test_links_and_run_bits_are_kept_and_setuid_is_not(tmp_path, pack):
    folder = unpack(pack(layouts.ndk() | {"llvm": Link(layouts.LLVM), "下载/a b": b""}), tmp_path)
    assert (folder / "llvm/bin/clang++").readlink() == Path("clang")
    assert (folder / "llvm/bin/clang++").stat().st_mode & 0o7777 == 0o755
    assert (folder / "下载/a b").stat().st_mode & 0o7777 == 0o644


def test_a_hard_link_is_a_file_of_its_own(tmp_path):
    folder = unpack(tar_gz({"a/one": layouts.Program(b"1"), "two": Link("a/one", hard=True)}), tmp_path)
    assert (folder / "two").read_bytes() == b"1"
    assert os.access(folder / "two", os.X_OK)


@both
def test_where_links_cannot_be_made_they_become_copies(tmp_path, monkeypatch, pack):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    folder = unpack(pack({"c++": Link("cc"), "cc": Link("bin/cc"), "bin/cc": b"1", "usr": Link("bin")}), tmp_path)
    assert (folder / "c++").read_bytes() == (folder / "usr/cc").read_bytes() == b"1"


@both
@pytest.mark.parametrize(
    "members",
    [
        {"../precious": b"x"},
        {"a/../../precious": b"x"},
        {"..\\precious": b"x"},
        {"{parent}/precious": b"x"},
        {"C:precious": b"x"},
        {"link": Link("../precious")},
        {"link": Link("../out")},
        {"link": Link(".."), "link/precious": b"x"},
        {"a": Link("b/.."), "b": Link(".")},
        {"link": Link("../precious", hard=True)},
    ],
    ids=str,
)
def test_a_way_out_is_refused(tmp_path, pack, members):
    with pytest.raises(BadArchive, match="outside its folder"):
        unpack(pack({name.format(parent=tmp_path): content for name, content in members.items()}), tmp_path)


def test_a_pipe_is_refused(tmp_path):
    buffer, item = io.BytesIO(), tarfile.TarInfo("pipe")
    item.type = tarfile.FIFOTYPE
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        tar.addfile(item)
    with pytest.raises(BadArchive, match="a device or a pipe"):
        unpack(buffer.getvalue(), tmp_path)


@both
@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 2), ("MAX_UNPACKED_BYTES", 2500)])
def test_limits_hold_before_the_data_is_written(tmp_path, monkeypatch, pack, limit, value):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(BadArchive, match="past the limit"):
        unpack(pack(dict.fromkeys("abc", bytes(1000))), tmp_path)
    assert not (tmp_path / "out/c").exists()


def test_a_huge_header_is_refused_unread(tmp_path):
    with pytest.raises(BadArchive, match="header past the limit"):
        unpack(tar_gz({"x" * (2 << 20): b""}), tmp_path)


def test_deep_folders_are_refused(tmp_path):
    with pytest.raises(BadArchive, match="nested past the limit"):
        unpack(zipped({"a/" * 1500 + "b": b""}), tmp_path)


def test_hard_links_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 2500)
    with pytest.raises(BadArchive, match="past the limit"):
        unpack(tar_gz({"a": bytes(1000)} | dict.fromkeys("bcde", Link("a", hard=True))), tmp_path)


PATHS = st.lists(st.sampled_from(["a", "b", "a", "b", "..", ".", "out", "precious", "x" * 300]), min_size=1, max_size=3)
NAMES = PATHS.map("/".join)


@both
@settings(max_examples=150)
@given(members=st.dictionaries(NAMES, st.just(b"x") | st.builds(Link, NAMES, st.booleans()), max_size=4))
def test_no_mix_of_names_and_links_leads_outside(pack, members):
    with tempfile.TemporaryDirectory() as parent, suppress(BadArchive):
        folder = unpack(pack(members), Path(parent).resolve())
        inside = [Path(top, name) for top, folders, files in os.walk(folder) for name in folders + files]
        assert all(Path(os.path.realpath(path)).is_relative_to(folder) for path in inside)


CONTENTS = {"a/one": bytes(range(256)), "two": b"2" * 500}


@pytest.mark.parametrize(
    "whole", [tar_gz(CONTENTS), zipped(CONTENTS), zipped(CONTENTS, zipfile.ZIP_BZIP2)], ids=["tar", "zip", "bzip2"]
)
@settings(max_examples=120)
@given(data=st.data())
def test_a_damaged_archive_is_refused_or_gives_true_contents(whole, data):
    at = data.draw(st.integers(0, len(whole) - 1))
    damaged = whole[:at] + data.draw(
        st.just(b"") | st.binary(min_size=1, max_size=1).map(lambda x: x + whole[at + 1 :])
    )
    with tempfile.TemporaryDirectory() as parent, suppress(BadArchive):
        folder = unpack(damaged, Path(parent))
        assert {file.read_bytes() for file in folder.rglob("*") if file.is_file()} <= set(CONTENTS.values())
