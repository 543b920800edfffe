"""Building the runner. The NDK cannot be had here, so a script over this computer's clang stands in for it."""

import dataclasses
import importlib.metadata
import os
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import cache, compilers, downloads, ndk, runner_builds
from droidbench.provision.runner_builds import LOG, build_runner
from droidbench.record.backends import CPU, OPENCL
from droidbench.record.model import ModelInfo
from droidbench.runtimes.executables import runner_for, runtime_libraries
from droidbench.runtimes.paddle import sdk
from droidbench.runtimes.paddle.stray_symbols import linkable
from tests.listener import Listener
from tests.runner import builds
from tests.runner.launching import launch, noise
from tests.support import need

PAGE = 16384
# lld 14 only warns of the defect that later ones refuse.
NDK_CLANG = """#!/bin/sh
printf '%s\\n' "$*" >>"$0.log"
for word; do
    shift
    case $word in --target=*) ;; *) set -- "$@" "$word" ;; esac
done
exec clang "$@" -O0 -Qunused-arguments -fuse-ld=lld -Wl,--fatal-warnings
"""


@pytest.fixture
def clang(monkeypatch):
    need(shutil.which("clang") and shutil.which("ld.lld"), "clang and lld")
    monkeypatch.setenv("DROIDBENCH_COMPILER", "clang")


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "the cache"))


@pytest.fixture
def replace_entries(monkeypatch, tmp_path):
    def write(files):
        text = "".join(f"['{name}']\nfile = '{file}'\n" for name, file in files.items())
        (tmp_path / "own.toml").write_text(text, encoding="utf-8")
        monkeypatch.setenv("DROIDBENCH_MANIFEST", str(tmp_path / "own.toml"))

    return write


@pytest.fixture
def stand_in_ndk(clang, monkeypatch, tmp_path):
    script = tmp_path / "an ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/clang"
    script.parent.mkdir(parents=True)
    script.write_text(NDK_CLANG, encoding="utf-8")
    script.chmod(0o755)
    (tmp_path / "an ndk/source.properties").write_text("Pkg.Revision = 27.2.1\n", encoding="utf-8")
    monkeypatch.setenv("ANDROID_NDK_HOME", str(tmp_path / "an ndk"))
    monkeypatch.delenv("DROIDBENCH_COMPILER")
    return script


@pytest.fixture
def flawed_sdk(tmp_path):
    """Its library lists the linker's marks as local among its global symbols, as Paddle Lite's downloads do."""
    library = tmp_path / "sdk/cxx/lib" / builds.PADDLE_LIBRARY
    shutil.copytree(builds.PADDLE, tmp_path / "sdk/cxx/include")
    library.parent.mkdir()
    with shutil.copy(builds.scripted_paddle(), library).open("r+b") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        for index in [index for index, symbol in enumerate(table.iter_symbols()) if "_bss_" in symbol.name]:
            file.seek(table["sh_offset"] + index * table["sh_entsize"] + 4)
            file.write(b"\0")
    return library


def assert_fits_both_page_sizes(path):
    """The loader makes RELRO read-only in whole pages. They must all be mapped, and hold no other segment."""

    def pages(segment, size):
        return set(range(segment["p_vaddr"] // size, -(-(segment["p_vaddr"] + segment["p_memsz"]) // size)))

    with path.open("rb") as file:
        loads, (relro,) = (list(ELFFile(file).iter_segments(kind)) for kind in ("PT_LOAD", "PT_GNU_RELRO"))
    assert {segment["p_align"] for segment in loads} == {PAGE}
    for size in (4096, PAGE):
        (holder,) = [segment for segment in loads if pages(segment, size) & pages(relro, size)]
        assert pages(holder, size) == pages(relro, size)


@pytest.mark.parametrize("engine", ["onnxruntime", "litert", "hosted", "empty"])
def test_the_host_builds_have_no_warning(engine):
    assert build_runner(engine, builds.host(), Reporter()).with_name(LOG).read_text(encoding="utf-8") == ""


@pytest.mark.parametrize(
    ("engine", "abi"), [("onnxruntime", "arm64-v8a"), ("litert", "arm64-v8a"), ("litert", "x86_64")]
)
def test_a_build_without_the_ndk_is_what_androids_loader_wants(engine, abi, clang):
    path = build_runner(engine, compilers.for_abi(abi, Reporter()), Reporter())
    assert path.with_name(LOG).read_text(encoding="utf-8") == ""
    assert_fits_both_page_sizes(path)
    with path.open("rb") as file:
        elf = ELFFile(file)
        assert (elf["e_type"], elf["e_machine"]) == ("ET_DYN", "EM_X86_64" if abi == "x86_64" else "EM_AARCH64")
        assert next(elf.iter_segments("PT_INTERP")).get_interp_name() == "/system/bin/linker64"
        assert not list(elf.iter_segments("PT_TLS"))
        assert [note["n_name"] for note in elf.get_section_by_name(".note.android.ident").iter_notes()] == ["Android"]
        needed = [tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")]
        assert needed == ["libc.so", "libdl.so", "libm.so"]


def test_a_build_is_made_again_only_when_an_input_changes(own_cache, monkeypatch, tmp_path):
    for folder in ("core", "engines/empty"):
        (tmp_path / "runner" / folder).mkdir(parents=True)
    (header := tmp_path / "runner/core/answer.h").write_text("#define ANSWER 3\n", encoding="utf-8")
    source = tmp_path / "runner/engines/empty/engine.c"
    source.write_text('#include "core/answer.h"\nint main(void) { return ANSWER; }\n', encoding="utf-8")
    monkeypatch.setattr(runner_builds, "shipped", lambda _: tmp_path)

    def build(compiler=None):
        return build_runner("empty", compiler or builds.host(), Reporter())

    first = build()
    made_ns = first.stat().st_mtime_ns
    assert (build(), first.stat().st_mtime_ns) == (first, made_ns)
    assert build(dataclasses.replace(builds.host(), about="a newer one")) != first
    header.write_text("#define ANSWER 4\n", encoding="utf-8")
    assert subprocess.run([build()]).returncode == 4

    header.write_text("#error no answer\n", encoding="utf-8")
    with pytest.raises(Unavailable, match="no answer") as caught:
        build()
    (log,) = cache.section("runners").glob("*.log")
    assert str(log) in caught.value.hint


def test_the_ndk_builds_the_paddle_runner_past_its_librarys_defect(
    stand_in_ndk, flawed_sdk, replace_entries, monkeypatch, tmp_path
):
    refused = subprocess.run(
        [stand_in_ndk, "-shared", flawed_sdk, "-o", tmp_path / "x"], capture_output=True, text=True
    )
    assert refused.returncode
    assert "local symbol '__bss_start__' in global part" in refused.stderr
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "the cache"))
    replace_entries({"paddle-lite-x86_64": tmp_path / "sdk"})
    original = flawed_sdk.read_bytes()

    tool = runner_for("paddle-lite", "x86_64", Reporter())
    assert tool.libs == (flawed_sdk,)
    assert flawed_sdk.read_bytes() == original
    assert_fits_both_page_sizes(tool.path)
    link = stand_in_ndk.with_suffix(".log").read_text(encoding="utf-8").splitlines()[-1].split()
    assert {"--target=x86_64-linux-android24", "-static-libstdc++"} <= set(link)
    info, x = ModelInfo(name="m", format="nb", path="m", runtime="paddle-lite"), noise(2, 3)
    np.testing.assert_array_equal(launch(tool, "m", {"x": x}, tmp_path, info=info).arrays[0], x)

    own = runner_for("paddle-lite", "x86_64", Reporter(), libs=[flawed_sdk])
    assert (own.path, own.libs) == (tool.path, ())


def test_a_library_that_needs_the_ndks_own_gets_them_pushed(stand_in_ndk, flawed_sdk, monkeypatch, tmp_path):
    (stl := stand_in_ndk.parents[1] / "sysroot/usr/lib/x86_64-linux-android/libc++_shared.so").parent.mkdir(
        parents=True
    )
    subprocess.run(["clang", "-shared", "-xc", os.devnull, "-o", stl, f"-Wl,-soname,{stl.name}"], check=True)
    subprocess.run(["clang", "-shared", "-Wl,--no-as-needed", stl, "-o", flawed_sdk], check=True)
    linkages = []
    monkeypatch.setattr(sdk, "build_runner", lambda *given: linkages.append(given[-1]))
    assert runner_for("paddle-lite", "x86_64", Reporter(), libs=[flawed_sdk]).libs == (stl,)
    assert "-static-libstdc++" not in linkages[0].flags


def test_a_sound_library_is_linked_as_it_is():
    assert linkable(builds.scripted_paddle()) == builds.scripted_paddle()


def test_an_sdk_that_cannot_serve_says_why(stand_in_ndk, flawed_sdk, replace_entries, tmp_path):
    replace_entries({"paddle-lite-arm64-v8a": tmp_path / "sdk"})
    with pytest.raises(Unavailable, match="not built for arm64-v8a"):
        runner_for("paddle-lite", "arm64-v8a", Reporter())
    with pytest.raises(UsageError, match="no headers"):
        runner_for("paddle-lite", "x86_64", Reporter(), libs=[builds.scripted_paddle()])
    with pytest.raises(Unavailable, match="build paddle-lite --profile"):
        runner_for("paddle-lite", "armeabi-v7a", Reporter(), profile=True)
    flawed_sdk.write_bytes(flawed_sdk.read_bytes()[:2000])
    with pytest.raises(Unavailable, match="not a library that can be read"):
        runner_for("paddle-lite", "arm64-v8a", Reporter())


@pytest.mark.parametrize(("abi", "triple"), compilers.TRIPLES.items())
def test_an_installed_ndk_serves_every_abi(abi, triple, stand_in_ndk):
    assert compilers.for_abi(abi, Reporter()).cc == (str(stand_in_ndk), f"--target={triple}24")


def test_without_an_ndk_only_32_bit_arm_asks_for_one(clang, own_cache, monkeypatch):
    monkeypatch.delenv("DROIDBENCH_COMPILER")
    monkeypatch.setattr(ndk, "find_ndk", lambda *_, **__: None)
    assert compilers.for_abi("arm64-v8a", Reporter()).ld
    with pytest.raises(Unavailable, match="--yes"):
        compilers.for_abi("armeabi-v7a", Reporter())


def test_with_no_compiler_installed_zig_builds_for_the_phone(monkeypatch, tmp_path):
    need(os.environ.get("CI") or downloads.is_fetched("zig"), "the ziglang wheel, of 100 MB, which CI alone fetches")
    downloads.fetch("zig", Reporter(yes=True))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(ndk, "find_ndk", lambda *_, **__: None)
    assert set(compilers.describe().values()) == {"zig, in the cache"}
    path = build_runner("litert", compilers.for_abi("arm64-v8a", Reporter()), Reporter())
    assert path.with_name(LOG).read_text(encoding="utf-8") == ""
    assert_fits_both_page_sizes(path)


@pytest.mark.parametrize(
    ("name", "value", "abi"),
    [("CC", "no-such-compiler", "host"), ("CC", "'cc", "host"), ("DROIDBENCH_COMPILER", "gcc", "arm64-v8a")],
)
def test_a_wrong_choice_of_compiler_is_named(name, value, abi, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises((Unavailable, UsageError), match=name):
        compilers.for_abi(abi, Reporter())


def test_litert_comes_from_the_wheel_when_the_vendor_is_out_of_reach_and_stays_so(own_cache, replace_entries, tmp_path):
    with zipfile.ZipFile(tmp_path / "own.whl", "w") as wheel:
        wheel.writestr("litert_lm/liblitert-lm.so", "a library")
    replace_entries({"litert-wheel-arm64-v8a": tmp_path / "own.whl"})
    first, second = Listener(), Listener()
    (library,) = runtime_libraries("litert", "arm64-v8a", first, backend=OPENCL)
    assert library.name == "liblitert-lm.so"
    assert "wheel in its place" in first.said
    assert (runtime_libraries("litert", "arm64-v8a", second), second.said) == ((library,), "")


def test_the_gpu_accelerator_goes_with_litert_for_opencl_alone(own_cache, replace_entries, tmp_path):
    files = {"litert-arm64-v8a": "libLiteRt.so", "litert-gpu-arm64-v8a": "libLiteRtClGlAccelerator.so"}
    for name in files.values():
        (tmp_path / name).write_bytes(os.fsencode(name))
    replace_entries(files)
    for opencl in (False, True):
        found = runtime_libraries("litert", "arm64-v8a", Reporter(), backend=OPENCL if opencl else CPU)
        assert [file.name for file in found] == list(files.values())[: 1 + opencl]


def test_onnxruntime_comes_from_its_archive_by_abi_unless_the_user_brings_it(clang, replace_entries, tmp_path):
    (library := tmp_path / "aar/jni/arm64-v8a/libonnxruntime.so").parent.mkdir(parents=True)
    library.touch()
    replace_entries({"onnxruntime-android": tmp_path / "aar"})
    assert runner_for("onnxruntime", "arm64-v8a", Reporter()).libs == (library,)
    assert runner_for("onnxruntime", "x86_64", Reporter(), libs=[library]).libs == ()
    with pytest.raises(Unavailable, match="jni/x86_64"):
        runtime_libraries("onnxruntime", "x86_64", Reporter())


def test_without_the_onnxruntime_package_its_library_is_fetched(own_cache, replace_entries, monkeypatch, tmp_path):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    (installed,) = runtime_libraries("onnxruntime", "host", Reporter())
    assert not installed.is_relative_to(tmp_path)
    monkeypatch.setattr(importlib.metadata, "distribution", absent)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(Unavailable, match=r"pip download .*--python-version=3\.11 onnxruntime=="):
        runtime_libraries("onnxruntime", "host", Reporter())

    with zipfile.ZipFile(tmp_path / "own.whl", "w") as wheel:
        for name in ("capi/libonnxruntime.so.1.2.3", "capi/onnxruntime_pybind11_state.so"):
            wheel.writestr(f"onnxruntime/{name}", "a library")
    replace_entries({"onnxruntime-host": tmp_path / "own.whl"})
    (library,) = runtime_libraries("onnxruntime", "host", Reporter())
    assert [file.name for file in library.parent.iterdir()] == ["libonnxruntime.so.1.2.3"]
