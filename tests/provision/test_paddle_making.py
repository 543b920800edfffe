"""Cross-building Paddle Lite, against a stand-in for its script."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from droidbench.errors import Unavailable, UsageError
from droidbench.programs.stock.benchmark_bin import BenchmarkBin
from droidbench.provision.cleanup import clean_cache
from droidbench.runtimes.executables import stock_build
from droidbench.runtimes.paddle.source import checkout, cross_build, host, own_builds
from droidbench.runtimes.paddle.source.cross_build import Order
from droidbench.runtimes.paddle.source.own_builds import Recipe, registered
from tests.provision import layouts
from tests.provision.layouts import Program
from tests.support import document, need

ARM64, ARMV7 = "arm64-v8a", "armeabi-v7a"
SCRIPT, FOLDER = "lite/tools/build_android.sh", "build.lite.android.armv8.clang"


@pytest.fixture(autouse=True)
def programs(cache, tmp_path, monkeypatch):
    """The stand-in calls none of these. `python` is there, and broken, as an inactive pyenv shim is."""
    need(shutil.which("git") and shutil.which("bash"), "git and bash")
    texts = {"cmake": "echo cmake version 3.25.1", "make": "", "wget": "", "python": "exit 127"}
    texts |= {"gcc": "", "g++": ""}
    folder = layouts.write(
        tmp_path / "bin", {name: Program(f"#!/bin/sh\n{text}\n".encode()) for name, text in texts.items()}
    )
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder


@pytest.fixture(autouse=True)
def ndk(tmp_path, monkeypatch, cache):
    """Where Android Studio puts it, which the script cannot take."""
    monkeypatch.setenv("ANDROID_HOME", str(tmp_path / "Android SDK"))
    return layouts.write(tmp_path / "Android SDK/ndk/25.0.8775105", layouts.ndk("25.0.8775105"))


@pytest.fixture
def source(tmp_path):
    return layouts.write(tmp_path / "Paddle-Lite", {SCRIPT: Path(__file__).with_name("build_android.sh").read_bytes()})


@pytest.fixture
def build(source, heard):
    def run(ndk=None, **recipe):
        return cross_build.build(Order(recipe=Recipe(**recipe), source=source, ndk=ndk, jobs=3), heard)[0]

    return run


def settings(path):
    file = path / "cxx/lib/libpaddle_light_api_shared.so" if path.is_dir() else path
    return dict(word.split("=") for word in file.read_text(encoding="utf-8").split())


def commit(source):
    for words in (["init", "-b", "release/v2.13"], ["add", "."], ["commit", "-m", "First"]):
        argv = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
        subprocess.run(argv, cwd=source, check=True, capture_output=True)


def test_the_stand_in_has_the_traps(source, ndk, tmp_path):
    def call(root, *words):
        env = {**os.environ, "NDK_ROOT": str(root), "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        done = subprocess.run(["bash", SCRIPT, "--with_java=OFF", *words], cwd=source, env=env, capture_output=True)
        return done.returncode, done.stdout

    for name in ("25.0.8775105", "android-ndk-r25"):
        (tmp_path / name).symlink_to(ndk)
    assert call(tmp_path / "25.0.8775105") == (1, b"")
    assert call(tmp_path / "android-ndk-r25", "full_publish", "--with_benchmark=ON")[0] == 0
    assert [each.name for each in source.glob("build.*.gcc/*")] == ["inference_lite_lib.android.armv8"]


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ({}, "publish=full arch=armv8 stl=c++_static api=26 opencl=ON profile=OFF log=OFF fp16=OFF jobs=3"),
        ({"profile": True, "fp16": True, "api_level": 21}, "publish=full profile=ON log=ON fp16=ON api=21"),
        ({"product": "sdk", "opencl": False}, "publish=tiny opencl=OFF extra=ON exception=ON log=ON"),
        ({"product": "sdk", "profile": True}, "publish=full profile=ON opencl=ON log=ON"),
        ({"product": "sdk", "abi": ARMV7, "api_level": 16, "fp16": True}, "arch=armv7 exception=ON api=16 fp16=ON"),
    ],
    ids=str,
)
def test_what_is_asked_for_is_what_gets_built(build, heard, recipe, expected):
    made = build(**recipe)
    assert settings(made.path).items() >= dict(word.split("=") for word in expected.split()).items()
    assert (made.path / "cxx/include/paddle_place.h").exists() or os.access(made.path, os.X_OK)
    assert made.libs == ()
    assert heard.bars["build Paddle Lite"].done == 100


def test_the_phones_build_is_linked_for_16_kb_pages_and_other_calls_of_cmake_are_left_alone(build, source, programs):
    (programs / "cmake").write_text('#!/bin/sh\necho "$*" cmake version 3.25.1\n', encoding="utf-8")
    calls = "{ cmake .. -DARM_TARGET_OS=android; cmake -E env; } >said"
    (source / "fault").write_text(calls, encoding="utf-8")
    build()
    phone, other = (line.split()[:-3] for line in (source / "said").read_text(encoding="utf-8").splitlines())
    assert phone[2:] == [f"-DCMAKE_{kind}_LINKER_FLAGS=-Wl,-z,max-page-size=16384" for kind in ("SHARED", "EXE")]
    assert other == ["-E", "env"]


def test_profile_builds_stay_apart_from_timing_builds(build, heard):
    build(profile=True)
    assert registered("benchmark_bin", ARM64) is None
    build()
    build(product="sdk", profile=True)
    assert settings(stock_build(BenchmarkBin(), ARM64, heard).path)["profile"] == "OFF"
    assert settings(stock_build(BenchmarkBin(), ARM64, heard, profile=True).path)["profile"] == "ON"
    assert registered("sdk", ARM64) is registered("benchmark_bin", ARMV7) is None


def test_the_newest_build_that_fits_is_used(build, replace):
    both, cpu = build(product="sdk"), build(product="sdk", opencl=False)
    assert registered("sdk", ARM64) == cpu
    assert registered("sdk", ARM64, opencl=True) == both
    assert build(product="sdk") == registered("sdk", ARM64)
    assert len(own_builds.builds()) == 2
    replace('paddle-lite-arm64-v8a = "my-sdk"')
    assert registered("sdk", ARM64) is None


def test_benchmark_bin_is_known_to_have_opencl_whatever_was_asked(build, heard):
    assert build(opencl=False) == registered("benchmark_bin", ARM64, opencl=True)
    assert "always builds benchmark_bin with OpenCL" in heard.said


def test_the_ndks_libraries_come_along(build, source):
    assert [lib.read_bytes() for lib in build(abi=ARMV7, stl="c++_shared").libs] == [b"libc++ for armv7"]
    (source / "fault").write_text(
        'mkdir -p "$folder/lite/api/tools/benchmark"; printf "\\0libomp.so\\0" >"$_/benchmark_bin"; exit 0', "utf-8"
    )
    assert [lib.name for lib in build().libs] == ["libomp.so"]


def test_the_users_own_build_folder_survives(build, source, heard):
    layouts.write(source, {f"{FOLDER}/mine": b"an hour's work"})
    build()
    build()
    assert sorted(folder.name for folder in source.glob("build.*")) == [FOLDER, f"{FOLDER}.kept1"]
    assert (source / f"{FOLDER}.kept1/mine").exists()
    assert f"{FOLDER}.kept1" in heard.said


def test_an_earlier_result_does_not_pass_for_a_new_one(build, source):
    build(profile=True)
    (source / SCRIPT).write_text("exit 0", encoding="utf-8")
    with pytest.raises(Unavailable, match="left no benchmark_bin"):
        build()
    assert registered("benchmark_bin", ARM64) is None


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ("clang++: error: unable to execute command: Killed", "out of memory.*--jobs"),
        ("fatal: unable to access 'x': Could not resolve host: x", "could not download.*https_proxy"),
        ("Compatibility with CMake < 3.5 has been removed from CMake.", "cmake<4"),
        ("No rule to make target '/n/sources/cxx-stl/libc++_static.a'", "r25c"),
        ("No toolchain for ABI 'arm64-v8a' found", "gcc"),
        ("a.cc:1:2: error: no such type\nmake: *** Error 2", "first error: a.cc:1:2"),
        ("", "printed nothing"),
    ],
)
def test_a_failure_gets_its_cause_keeps_its_log_and_spares_the_last_build(build, source, printed, message):
    good = build()
    (source / "fault").write_text(f'echo "{printed}" >&2; exit 2', encoding="utf-8")
    with pytest.raises(Unavailable, match=f"status 2.*{message}") as caught:
        build()
    assert printed in Path(caught.value.hint.rpartition("The log is ")[2]).read_text(encoding="utf-8")
    assert registered("benchmark_bin", ARM64) == good


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"abi": "x86_64"}, "does not build for x86_64"),
        ({"api_level": 20}, "Use 21"),
        ({"abi": ARMV7, "api_level": 19}, "Use 21"),
        ({"abi": ARMV7, "api_level": 15, "product": "sdk"}, "Use 16"),
        ({"abi": ARMV7, "fp16": True}, "needs NDK r22"),
    ],
)
def test_an_impossible_recipe_is_refused_before_anything_starts(build, source, tmp_path, recipe, message):
    with pytest.raises(UsageError, match=message):
        build(ndk=layouts.write(tmp_path / "r20", layouts.ndk("20.1.1")), **recipe)
    assert not list(source.glob("build.*"))


def test_a_damaged_build_is_refused_and_not_passed_over(build):
    build().path.write_bytes(b"")
    with pytest.raises(Unavailable, match=r"cut short.*Build it again"):
        registered("benchmark_bin", ARM64)


def test_on_python_3_14_the_build_gets_an_older_one(build, source, programs, monkeypatch):
    older = '#!/bin/sh\n[ "$1" = -I ] && echo cpython True 3.13 && exit\n'
    older += f'echo >>"{source}/used"\nexec "{sys.executable}" "$@"\n'
    layouts.write(programs, {"python3.13": Program(older.encode())})
    monkeypatch.setattr(host, "sys", SimpleNamespace(version_info=(3, 14), platform=sys.platform))
    build()
    assert (source / "used").exists()


def test_all_missing_programs_are_named_at_once(build, programs, monkeypatch):
    for name in ("wget", "gcc", "g++"):
        (programs / name).unlink()
    monkeypatch.setenv("CC", "clang")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(programs))
    with pytest.raises(Unavailable, match=r"needs bash, git, wget, tar, g\+\+ on PATH"):
        build()


def test_cmakes_version_is_checked(build, programs, heard):
    layouts.write(programs, {"cmake": Program(b"#!/bin/sh\necho cmake version 4.1.0\n")})
    build()
    assert "CMake 4.1 may refuse" in heard.said
    layouts.write(programs, {"cmake": Program(b"#!/bin/sh\necho cmake version 3.5.1\n")})
    with pytest.raises(Unavailable, match=r"3\.10 or later, not 3\.5"):
        build()


def test_a_new_ndk_is_used_only_when_it_is_named(build, ndk, heard):
    (ndk / "source.properties").write_text("Pkg.Revision = 27.2.1", encoding="utf-8")
    with pytest.raises(Unavailable, match="ndk"):
        build()
    build(ndk=ndk)
    assert "NDK r27 may lack" in heard.said
    with pytest.raises(UsageError, match="is not an NDK"):
        build(ndk=ndk.parent)
    shutil.rmtree(ndk / "build")
    with pytest.raises(Unavailable, match="lacks build/cmake"):
        build(ndk=ndk)


@pytest.mark.parametrize("name", ["my code", "$(x)", "a*"])
def test_a_path_that_the_script_would_split_or_expand_is_refused(source, heard, name):
    with pytest.raises(UsageError, match="Move the checkout"):
        cross_build.build(Order(recipe=Recipe(), source=source.rename(source.with_name(name))), heard)


def test_the_wrong_folder_is_refused(source, heard):
    with pytest.raises(UsageError, match="not the root"):
        cross_build.build(Order(recipe=Recipe(), source=source / "lite"), heard)
    with pytest.raises(UsageError, match="built as it stands"):
        cross_build.build(Order(recipe=Recipe(), source=source, ref="v2.12"), heard)


def test_a_clone_is_agreed_to_comes_through_the_mirror_and_is_kept(source, heard, monkeypatch, tmp_path, cache):
    commit(source)
    source.rename(tmp_path / "Paddle-Lite.git")
    monkeypatch.setenv("DROIDBENCH_MIRROR", str(tmp_path))
    with pytest.raises(Unavailable, match="--yes"):
        cross_build.build(Order(recipe=Recipe()), heard)
    heard.yes = True
    with pytest.raises(Unavailable, match=r"Cannot clone Paddle Lite v9.*--ref"):
        cross_build.build(Order(recipe=Recipe(), ref="v9"), heard)
    for _ in range(2):
        made, _ = cross_build.build(Order(recipe=Recipe()), heard)
    assert len(heard.questions) == 3
    assert made.version.startswith("release/v2.13 ")
    assert stock_build(BenchmarkBin(), ARM64, heard).converter == "2.13rc0"
    clean_cache()
    assert not list(cache.iterdir())


def test_a_new_folder_is_cloned_into(source, heard, tmp_path):
    commit(source)
    heard.yes = True
    cross_build.build(Order(recipe=Recipe(), source=tmp_path / "new/tree", repository=str(source)), heard)
    assert [folder.name for folder in (tmp_path / "new").iterdir()] == ["tree"]
    assert (tmp_path / "new/tree" / FOLDER).is_dir()


@pytest.mark.parametrize(
    ("version", "converter"),
    [("v2.12-3-gabc", "2.12"), ("Paddle-Lite-2.14-rc", "2.14rc0"), ("develop 2a14", None), ("v2.1", None)],
)
@pytest.mark.usefixtures("source")
def test_a_build_is_paired_with_its_releases_converter(version, converter):
    assert checkout.converter(version) == converter


def test_a_dry_run_prints_the_call_and_changes_nothing(source, ndk):
    words = ["--source", source, "--profile", "--arch", "armv8", "--dry-run"]
    link, change, call = document("toolchain", "build", "paddle-lite", *words)["commands"]
    assert link.startswith(f"ln -s '{ndk}' ")
    assert change == f"cd {source}"
    assert call.endswith(" full_publish")
    known = "--arch=armv8 --toolchain=clang --with_opencl=ON --with_profile=ON --android_api_level=26"
    assert set(call.split()) >= {*known.split(), "--with_benchmark=ON"}
    assert [each.name for each in source.iterdir()] == ["lite"]


def test_the_command_prints_and_lists_what_it_built(source):
    built = document("toolchain", "build", "paddle-lite", "--source", source, "--target=sdk", "--stl=c++_shared")
    assert settings(Path(built["path"]))["stl"] == "c++_shared"
    assert [Path(lib).name for lib in built["libs"]] == ["libc++_shared.so"]
    assert "[100%] Building" in Path(built["log"]).read_text(encoding="utf-8")
    assert [each["path"] for each in document("toolchain", "list")["builds"]] == [built["path"]]


def test_an_interrupt_ends_the_compilers_too(source, tmp_path):
    os.mkfifo(alive := tmp_path / "alive")
    (source / "fault").write_text(f"(echo started; exec sleep 100) >{alive} & wait", encoding="utf-8")
    argv = [sys.executable, "-m", "droidbench", "toolchain", "build", "paddle-lite", f"--source={source}"]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as command, alive.open("rb", buffering=0) as pipe:
        assert pipe.readline() == b"started\n"
        command.send_signal(signal.SIGTERM)
        assert command.wait(60) == 130
        os.set_blocking(pipe.fileno(), False)
        deadline = time.monotonic() + 30
        while pipe.read(1) is None:  # the pipe ends when its last writer does
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert not own_builds.builds()
