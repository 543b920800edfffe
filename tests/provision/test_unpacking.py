"""What is unpacked of a download, how long its paths are on Windows, and what happens when the disk refuses."""

import errno
import hashlib
import os

import pytest

from droidbench.errors import Unavailable
from droidbench.provision import compilers, downloads, manifest
from droidbench.provision.downloads import fetch
from tests.provision import layouts
from tests.provision.layouts import Program, tar_gz, zipped

WINDOWS_CACHE = rf"C:\Users\{layouts.LONG_USER}\AppData\Local\droidbench\droidbench\Cache"
SDK = "paddle-lite-opencl-armeabi-v7a"  # the longest name


@pytest.fixture
def serve(server, replace, heard, monkeypatch):
    """Put an archive on the mirror under an entry's name, for a computer that runs Windows."""
    monkeypatch.setattr(manifest, "host", lambda: ("windows", "x86_64"))
    heard.yes = True

    def put(name, data):
        replace(f'"{name}".sha256 = "{hashlib.sha256(data).hexdigest()}"')
        server.files[manifest.lookup(name).file_name] = data

    return put


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def longest_on_windows(cache):
    return max(len(f"{WINDOWS_CACHE}/{name}") for name in files_in(cache))


def test_of_an_sdk_only_the_headers_and_the_library_are_unpacked_and_they_fit(serve, heard, cache):
    serve(SDK, tar_gz(layouts.WHOLE_SDK))
    assert files_in(fetch(SDK, heard)) == {name for name in layouts.SDK if name.startswith("cxx/")}
    assert longest_on_windows(cache) < 260


def test_on_windows_only_the_ndks_toolchain_is_unpacked_and_it_fits(serve, heard, cache):
    serve("ndk", zipped(layouts.WINDOWS_NDK))
    root = fetch("ndk", heard)
    assert {path.name for path in root.iterdir()} == {"source.properties", "toolchains"}
    assert len(files_in(root / "toolchains")) == sum("/toolchains/" in name for name in layouts.WINDOWS_NDK)
    assert longest_on_windows(cache) < 260


def test_zigs_c_libraries_are_unpacked_only_to_build_for_this_computer(cache, replace, heard, tmp_path, monkeypatch):
    for_phones = {"ziglang/zig": Program(b"#!/bin/sh\n"), "ziglang/lib/include/stddef.h": b""}
    (tmp_path / "zig.whl").write_bytes(zipped(for_phones | {"ziglang/lib/libc/include/stdio.h": b""}))
    replace("zig = 'zig.whl'")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    for abi, count in (("arm64-v8a", 2), ("host", 3)):
        zig = manifest.local_path(compilers.for_abi(abi, heard).cc[0])
        assert len(files_in(zig.parent)) == count


@pytest.mark.parametrize(
    ("number", "file", "cure"),
    [
        (errno.ENOSPC, None, "disk is full. Free some space"),
        (errno.ENOENT, "x" * 300, "300 characters is too long. Set DROIDBENCH_CACHE to a shorter"),
        (errno.EACCES, "paddle_api.h", "paddle_api.h: Permission denied. .*virus scanner"),
        (errno.EIO, None, "Input/output error. Try again"),
    ],
    ids=["full", "long", "denied", "other"],
)
def test_a_fault_of_this_computer_gets_its_cure_and_costs_no_download(
    serve, server, heard, monkeypatch, number, file, cure
):
    def refuse(*_):
        raise OSError(number, os.strerror(number), file)

    serve(SDK, tar_gz(layouts.WHOLE_SDK))
    with monkeypatch.context() as patch:
        patch.setattr(downloads, "unpack", refuse)
        with pytest.raises(Unavailable, match=cure):
            fetch(SDK, heard)
    assert (fetch(SDK, heard) / "cxx/include/paddle_api.h").exists()
    assert len(server.requests) == 1


def test_a_library_that_was_cut_short_comes_from_the_archive_or_else_the_mirror(serve, server, heard, cache):
    serve(SDK, tar_gz(layouts.WHOLE_SDK))
    library = fetch(SDK, heard) / "cxx/lib/libpaddle_light_api_shared.so"
    for requests, damaged in enumerate(([library], [library, *cache.glob("downloads/*/*.tar.gz")]), 1):
        for file in damaged:
            os.truncate(file, 3)
        fetch(SDK, heard)
        assert (library.read_bytes(), len(server.requests)) == (b"library", requests)


def test_a_first_hash_that_was_cut_short_refuses_no_file(server, heard, cache):
    server.files["benchmark_bin_armv8_clang"] = b"program"
    fetch("benchmark_bin-arm64-v8a", heard).unlink()
    os.truncate(next(cache.glob("hashes/first-*")), 20)
    assert fetch("benchmark_bin-arm64-v8a", heard).read_bytes() == b"program"
