"""The main job from Windows, under Wine, against the arm64 test phone: make windows

It needs Debian's `wine` and `wine64`, and micromamba. Its name keeps it out of `make test`.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from droidbench.runtimes import samples
from tests.provision import layouts
from tests.sweeps import flags, scripted
from tests.windows.wine import Laptop, windows_path

HELD_FILE = """
import pathlib, threading
from droidbench.paths import rename
new, old = pathlib.Path("new"), pathlib.Path("old")
new.write_text("new"), old.write_text("old")
scanner = new.open()
try:
    new.replace(old)
except PermissionError:
    threading.Timer(0.5, scanner.close).start()
    print(rename(new, old).read_text())
"""


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    for program, cure in (("wine", "apt-get install wine wine64"), ("micromamba", "it is in conda-forge")):
        if not shutil.which(program):
            pytest.fail(f"needs {program}: {cure}", pytrace=False)
    with Laptop(tmp_path_factory.mktemp("windows")) as started:
        yield started


@pytest.fixture
def phone(make_rack):
    return make_rack(abi="arm64-v8a")


@pytest.fixture(autouse=True)
def here(laptop, tmp_path, monkeypatch):
    """On drive C. From Z, which is Linux's root, a path such as /opt/conda would lead to Linux's programs."""
    (folder := laptop.drive / tmp_path.name / "Mes modèles").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def test_the_demo_refuses_first(laptop):
    assert laptop.droidbench("demo", status=2).stderr.startswith("error: The demo times this computer")


def test_devices_lists_the_phone(laptop, phone):
    assert phone.serials[0] in laptop.droidbench("devices").stdout


def test_doctor_builds_for_the_phone_with_a_part_of_zig_and_asks_for_no_other_compiler(laptop, phone):
    checks = {check["name"]: check for check in json.loads(laptop.droidbench("doctor", "--json").stdout)["checks"]}
    assert checks["phone"]["status"] == "ok"
    assert not checks["OpenCL"]["message"].startswith(("not checked", "the probe ended"))
    (zig,) = laptop.cache.glob("unpacked/zig-*/**/zig.exe")
    assert [folder.name for folder in (zig.parent / "lib").iterdir()] == ["include"]
    assert "compiler for this computer" not in checks


def test_litert_is_timed_and_reported_with_wildcards_for_models_runs_and_logs(laptop, phone, here):
    shutil.copy(samples.model("tiny.tflite"), "模型.tflite")
    sweep = ["--threads", "1,2", "--power-mode", "full", "--launches", 2, "--cooldown", 0]
    done = laptop.droidbench("run", "*.tflite", *sweep, "--out", r"results\结果")
    assert "模型" in done.stdout
    assert r"results\结果\report.html" in done.stderr
    assert "<svg" in (here / "results/结果/report.html").read_text(encoding="utf-8")

    results = json.loads(laptop.droidbench("show", r"results\*", "--json").stdout)["results"]
    assert [(each["status"], each["runtime"], each["launches"]) for each in results] == [("ok", "litert", 2)] * 2
    assert "模型" in laptop.droidbench("report", r"results\*", "--format", "markdown").stdout
    imported = json.loads(laptop.droidbench("import", r"results\*\logs\*-timed?.log", "--json").stdout)
    assert sum(each["launches"] for each in imported["results"]) == 4


def test_variables_reach_the_phone_as_typed_and_the_run_outlives_its_reader(laptop, phone):
    settings = scripted(".", before='echo "$P $4" >/data/local/tmp/heard')
    settings["command"] += " '$TEMP %TEMP%'"
    reader, writer = os.pipe()
    os.close(reader)
    laptop.droidbench("run", *flags(settings), "--env", "P=/bin:$PATH", "--quick", "--out", "run", stdout=writer)
    os.close(writer)
    assert (phone.files() / "tmp/heard").read_text(encoding="utf-8") == "/bin:$PATH $TEMP %TEMP%\n"
    assert Path("run/summary.csv").exists()


def test_an_sdk_and_the_ndk_unpack_and_are_removed_within_the_path_limit(laptop, here):
    too_deep = f"android-ndk-r25c/toolchains/llvm/prebuilt/windows-x86_64/python3/{'deep/' * 30}file.py"
    sdk, ndk = layouts.tar_gz(layouts.WHOLE_SDK), layouts.zipped(layouts.WINDOWS_NDK | {too_deep: b""})
    layouts.write(here, {"sdk": sdk, "ndk": ndk, "mine.toml": b"paddle-lite-opencl-armeabi-v7a = 'sdk'\nndk = 'ndk'"})
    env = {"DROIDBENCH_MANIFEST": windows_path(here / "mine.toml")}
    fetch = ["toolchain", "fetch", "paddle-lite-opencl", "ndk", "--abi", "armv7", "--json"]
    (library,) = json.loads(laptop.droidbench(*fetch, env=env).stdout)["libs"]
    assert len(library) < 260
    assert list(laptop.cache.rglob("deep/file.py"))

    laptop.droidbench("clean", "--cache")
    assert not list(laptop.cache.glob("unpacked/*"))


def test_the_path_limit_is_in_force(laptop):
    assert "refused" in laptop.python("-c", "try: open('x' * 250, 'w')\nexcept OSError: print('refused')").stdout


def test_a_rename_waits_while_another_program_holds_the_file(laptop):
    assert laptop.python("-c", HELD_FILE).stdout == "new\n"
