"""The README's first command on a bare laptop, as each of its downloads fails: it falls back, or names the cure."""

import errno
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from droidbench.errors import Unavailable
from droidbench.plan.plans import make_plan
from droidbench.prepare import attached
from droidbench.prepare.ready import get_ready
from droidbench.provision import downloads, manifest
from droidbench.runtimes import samples
from tests.provision.layouts import SDK, tar_gz, under
from tests.scripted import script
from tests.support import need

OPENCL_SDK, NDK, BENCHMARK_BIN = "paddle-lite-opencl-arm64-v8a", "ndk", "benchmark_bin-arm64-v8a"
MODEL = "MobileNetV1"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """All but the NDK, which cannot be had here."""
    need(shutil.which("clang") and shutil.which("ld.lld"), "clang and lld")
    library = tmp_path_factory.mktemp("sdk") / "library"
    build = ["clang", "--target=aarch64-linux-android24", "-fuse-ld=lld", "-nostdlib", "-shared", "-xc", os.devnull]
    subprocess.run([*build, "-o", library], check=True)
    return {
        MODEL: tar_gz({f"{MODEL}/{file.name}": file.read_bytes() for file in samples.model("tiny.paddle").iterdir()}),
        OPENCL_SDK: tar_gz(under("sdk", SDK | {"cxx/lib/libpaddle_light_api_shared.so": library.read_bytes()})),
        BENCHMARK_BIN: script("benchmark_bin").read_bytes(),
    }


@pytest.fixture
def first_command(files, make_rack, request, heard):
    """Get it ready with a mirror that lacks some entries, and return the programs that it would launch."""
    make_rack(abi="arm64-v8a")  # while HOME is still the one that has the test phone's cache
    server = request.getfixturevalue("server")
    request.getfixturevalue("replace")(f'"{OPENCL_SDK}".sha256 = "{hashlib.sha256(files[OPENCL_SDK]).hexdigest()}"')

    def rehearse(*lacking, yes=True, **changed):
        served = {name: data for name, data in (files | changed).items() if name not in lacking}
        server.files = {manifest.lookup(name).file_name: data for name, data in served.items()}
        heard.yes = yes
        plan = make_plan("run", [MODEL], {"backend": "cpu,opencl", "threads": "1,2,4"})
        cases = get_ready(plan, (), heard).cases
        assert not any(each.case.failure for each in cases)
        return {
            (each.case.configuration.backend, each.case.configuration.program) for each in cases if each.launchables
        }

    return rehearse


STANDS_IN = {("cpu", "benchmark_bin"), ("opencl", "benchmark_bin")}


@pytest.mark.parametrize("name", [MODEL, BENCHMARK_BIN])
def test_what_nothing_can_replace_names_a_cure_that_works(first_command, files, name):
    with pytest.raises(Unavailable, match=f"Cannot fetch {name} .*404") as caught:
        first_command(name)
    place = re.search(rf"Get {re.escape(manifest.lookup(name).url)} and put it at (\S+),", caught.value.hint)[1]
    Path(place).write_bytes(files[name])
    assert first_command(name) == STANDS_IN


@pytest.mark.parametrize(
    ("lacking", "changes", "said"),
    [
        ([OPENCL_SDK], {}, f"Cannot fetch {OPENCL_SDK} .*To get them: Get https"),
        ([], {OPENCL_SDK: b"<html>Log in</html>"}, "it is a web page.*To get them: If this network"),
        ([], {OPENCL_SDK: b"another file"}, "has the SHA-256 .*To get them: Fetch it again"),
        ([], {"yes": False}, "Android NDK, .* was not agreed to.*To get them: Add --yes"),
        ([NDK], {}, "Cannot fetch ndk .*To get them: Get https"),
    ],
    ids=["no SDK", "a portal's page", "a wrong hash", "NDK declined", "no NDK"],
)
def test_without_the_sdk_or_the_ndk_benchmark_bin_stands_in(first_command, heard, lacking, changes, said):
    assert first_command(*lacking, **changes) == STANDS_IN
    assert re.search(said, heard.said)


def test_an_sdk_that_the_disk_has_no_room_for_is_done_without(first_command, heard, monkeypatch):
    def unpack(archive, *rest, real=downloads.unpack):
        if archive.name.startswith("inference_lite_lib"):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(archive, *rest)

    monkeypatch.setattr(downloads, "unpack", unpack)
    assert first_command() == STANDS_IN
    assert re.search("its disk is full.*To get them: Free some space", heard.said)


def test_a_laptop_without_adb_is_told_where_to_get_it(server, heard, monkeypatch):
    def absent():
        raise Unavailable("adb is not installed.")

    monkeypatch.setattr(attached, "installed_adb", absent)
    monkeypatch.setattr(manifest, "host", lambda: ("darwin", "arm64"))
    with pytest.raises(Unavailable, match=r"Get https\S+platform-tools"):
        attached.find_adb(heard)
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "arm64"))
    with pytest.raises(Unavailable, match="apt install adb"):
        attached.find_adb(heard)
