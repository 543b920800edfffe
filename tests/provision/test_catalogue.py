"""`droidbench toolchain list`, `fetch` and `build runner`."""

import hashlib
import os
from pathlib import Path

import pytest

from droidbench.errors import Unavailable, UsageError
from droidbench.models.architectures import tiny
from droidbench.runtimes import catalogue
from droidbench.runtimes.paddle.sample import write_paddle
from tests.provision import layouts
from tests.support import document, droidbench


def test_fetch_prints_the_path_and_the_libraries_of_an_abi(server, replace):
    data = server.files["onnxruntime-android-1.32.0.aar"] = layouts.zipped(layouts.AAR)
    replace(f'onnxruntime-android.sha256 = "{hashlib.sha256(data).hexdigest()}"')
    printed = document("toolchain", "fetch", "onnxruntime", "--abi", "armv7")
    assert (Path(printed["path"]) / "headers").is_dir()
    assert [Path(lib).read_bytes() for lib in printed["libs"]] == [b"armv7"]
    listed = {entry["name"]: entry for entry in document("toolchain", "list")["entries"]}
    assert [name for name, entry in listed.items() if entry["fetched"]] == ["onnxruntime-android"]
    assert (listed["onnxruntime-android"]["confirmed"], listed["zig"]["confirmed"]) == (False, True)


def test_the_list_marks_vendors_urls_and_fits_80_columns(cache):
    table = droidbench("toolchain", "list", env={"COLUMNS": "80"}).stdout.partition("\n\n")[0].splitlines()
    assert ["benchmark_bin-arm64-v8a", "2.14-rc", "20", "MB", "unconfirmed"] in [line.split() for line in table]
    assert len(table) == len(catalogue.items()) + 1


def test_build_runner_prints_the_executable_and_its_runtime():
    printed = document("toolchain", "build", "runner", "--runtime", "onnxruntime", "--abi", "host")
    assert os.access(printed["path"], os.X_OK)
    assert [Path(lib).name.partition(".")[0] for lib in printed["libs"]] == ["libonnxruntime"]


def test_a_model_is_inspected_by_its_name(server, tmp_path):
    write_paddle(tiny(), tmp_path / "m")
    files = {f"MobileNetV1/{file.name}": file.read_bytes() for file in (tmp_path / "m").iterdir()}
    server.files["MobileNetV1.tar.gz"] = layouts.tar_gz(files)
    assert document("inspect", "MobileNetV1", cwd=tmp_path)["name"] == "MobileNetV1"


@pytest.mark.parametrize(
    ("names", "options", "error", "message"),
    [
        ([], {}, UsageError, "Nothing was named"),
        ([], {"source": "."}, UsageError, "holds nothing"),
        (["MobileNetV1", "benchmark-bin-arm64"], {}, UsageError, "Did you mean benchmark_bin-arm64-v8a"),
        (["benchmark_bin"], {"abi": "armv7"}, Unavailable, "no download for benchmark_bin-armeabi-v7a"),
        (["benchmark_bin"], {"abi": "host"}, Unavailable, "for this computer"),
        (["adb"], {"abi": "mips"}, UsageError, "no ABI called 'mips'"),
        (["adb"], {"sha256": "abc"}, UsageError, "64 hexadecimal"),
        (["adb"], {"source": "absent.zip"}, UsageError, "no file or folder"),
        (["adb", "ndk"], {"sha256": "0" * 64}, UsageError, "one entry"),
        (["paddle-converter"], {"sha256": "0" * 64}, UsageError, "two wheels"),
    ],
)
def test_a_bad_request_fetches_nothing(server, heard, tmp_path, monkeypatch, names, options, error, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        catalogue.fetch(names, reporter=heard, **{"abi": "arm64-v8a", **options})
    assert not server.requests
