import json
import os
from pathlib import Path

from droidbench.progress import Reporter
from droidbench.provision import downloads
from droidbench.runtimes import samples
from droidbench.session.doctor import checks as doctor
from tests import real_models
from tests.support import document, droidbench, need
from tests.sweeps import measure, results


def by_name(printed):
    return {check["name"]: check for check in printed["checks"]}


def test_with_no_phone_each_fault_has_a_cure():
    checks = by_name(document("doctor", status=1))
    assert {"adb", "cache", "compiler for phones", "NDK", "Paddle converter"} <= checks.keys()
    assert checks["phone"]["status"] == "failed"
    assert all(check["hint"] for check in checks.values() if check["status"] != "ok")


def test_a_host_without_adb_is_told_how_to_get_it(monkeypatch):
    def absent():
        raise doctor.Unavailable("adb is not installed.", "droidbench toolchain fetch adb")

    monkeypatch.setattr(doctor, "installed_adb", absent)
    check = next(doctor.check_host(has_server=False, needs_adb=True))
    assert (check.status, check.hint) == ("failed", "droidbench toolchain fetch adb")


def test_the_self_test_checks_every_runtime_here_and_opencl_names_its_device(tmp_path):
    need(Path("/etc/OpenCL/vendors/pocl.icd").exists(), "PoCL")
    real_models.paddle_python()
    checks = by_name(document("doctor", "-d", "local", "--self-test", cwd=tmp_path))
    assert checks["OpenCL"]["status"] == "ok" and "PoCL" in checks["OpenCL"]["message"]
    assert [checks[f"{name} on cpu"]["status"] for name in ("Paddle Lite", "LiteRT", "ONNX Runtime")] == ["ok"] * 3


def test_a_phone_s_bundle_holds_nothing_personal_and_gives_the_test_phone_its_character(make_rack, tmp_path):
    downloads.fetch("litert-wheel-arm64-v8a", Reporter())
    rack = make_rack(abi="arm64-v8a", character="snapdragon-8-gen-3")
    for name, line in (("props", "[persist.sys.owner]: [SECRET]"), ("dumpsys.battery", "  battery serial: SECRET")):
        with (rack.files() / "fake" / name).open("a") as file:
            print(line, file=file)
    checks = by_name(document("doctor", "--self-test", "--bundle", bundle := tmp_path / "bug.json"))
    assert [checks[name]["status"] for name in ("LiteRT on cpu", "LiteRT on opencl", "OpenCL")] == [
        "ok",
        "warning",
        "warning",
    ]
    assert "not tested" in checks["ONNX Runtime"]["message"]  # its download is out of reach
    text = bundle.read_text("utf-8")
    private = (*rack.serials, *rack.servers, "TESTPHONE000", "SECRET", os.environ["DROIDBENCH_CACHE"], str(Path.cwd()))
    assert not [word for word in private if word in text] and len(text) < 200_000
    written = json.loads(text)
    assert written["devices"][0]["soc"] == "SM8650" and written["self_test"][0]["logs"]
    assert [each["effective"]["threads"] for each in written["sweeps"][0]["results"]] == [1, 2, 4, None]

    (original,) = document("devices")["devices"]
    make_rack(abi="arm64-v8a", character=bundle)
    (copy,) = document("devices")["devices"]
    assert {key for key in original if original[key] != copy[key]} == {"server", "fingerprint"}
    (result,) = results(measure(tmp_path, model=samples.model("tiny.tflite"), threads=4, warmup=1, quick=True))
    assert result["effective"]["cores"] == [2, 3, 4, 7]


def test_the_file_can_be_named_by_either_flag_and_is_never_overwritten(tmp_path):
    (taken := tmp_path / "bug.json").touch()
    for flag in ("--bundle", "--out"):
        assert "name a new file" in droidbench("doctor", "--self-test", flag, taken, status=2).stderr
