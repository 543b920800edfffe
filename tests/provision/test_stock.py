"""Which stock program is used."""

import pytest

from droidbench.errors import Unavailable, UsageError
from droidbench.programs.stock.benchmark_bin import BenchmarkBin
from droidbench.programs.table import stock_program
from droidbench.runtimes.executables import stock_build
from droidbench.runtimes.paddle.source import own_builds
from droidbench.runtimes.paddle.source.own_builds import Build, Recipe
from tests.provision import layouts

ARM64 = "arm64-v8a"


def test_a_replacement_beats_a_build_which_beats_the_download(server, heard, replace, tmp_path):
    server.files["benchmark_bin_armv8_clang"] = b"pinned"
    tool = stock_build(BenchmarkBin(), ARM64, heard)
    assert (tool.path.read_bytes(), tool.version, tool.converter) == (b"pinned", "2.14-rc", "2.14rc0")
    own_builds.register(Build(recipe=Recipe()), lambda folder: layouts.write(folder, {"benchmark_bin": b"built"}))
    assert stock_build(BenchmarkBin(), ARM64, heard).path.read_bytes() == b"built"
    layouts.write(tmp_path, {"mine": b"replaced"})
    replace('benchmark_bin-arm64-v8a = "mine"')
    assert stock_build(BenchmarkBin(), ARM64, heard).path.read_bytes() == b"replaced"


def test_a_damaged_build_is_passed_over(cache):
    for name, text in (("build.json", b"{"), ("benchmark_bin", None)):
        made = own_builds.register(Build(recipe=Recipe()), lambda folder: (folder / "benchmark_bin").touch())
        file = made.path.with_name(name)
        file.write_bytes(text) if text else file.unlink()
        assert own_builds.builds() == []


@pytest.mark.parametrize(
    ("program", "abi", "profile", "error", "cure"),
    [
        ("benchmark_bin", ARM64, True, Unavailable, "build paddle-lite --abi arm64-v8a --profile"),
        ("benchmark_bin", "armeabi-v7a", False, Unavailable, "build paddle-lite --abi armeabi-v7a`"),
        ("benchmark_model", "host", False, Unavailable, "this computer. Give your own with --binary"),
        ("benchncnn", ARM64, False, UsageError, "ncnn's source tree, and give it with --binary"),
        ("aiot_benchmark", ARM64, False, UsageError, "--binary"),
    ],
)
def test_what_has_no_download_gets_its_cure(server, heard, program, abi, profile, error, cure):
    with pytest.raises(error, match=cure):
        stock_build(stock_program(program), abi, heard, profile=profile)
    assert not server.requests
