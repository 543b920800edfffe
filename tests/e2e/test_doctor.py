import json
from pathlib import Path

from droidbench.progress import Reporter
from droidbench.provision import downloads
from droidbench.session import doctor
from tests import real_models
from tests.support import document, need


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


def test_the_self_test_of_a_phone_writes_a_file_without_its_serial(make_rack, tmp_path):
    downloads.fetch("litert-wheel-arm64-v8a", Reporter())
    rack = make_rack(abi="arm64-v8a")
    checks = by_name(document("doctor", "--self-test", "--out", tmp_path / "bug.json"))
    assert [checks[name]["status"] for name in ("LiteRT on cpu", "LiteRT on opencl", "OpenCL")] == [
        "ok",
        "warning",
        "warning",
    ]
    assert "not tested" in checks["ONNX Runtime"]["message"]  # its download is out of reach
    text = (tmp_path / "bug.json").read_text("utf-8")
    assert rack.serials[0] not in text and "TESTPHONE000" not in text
    assert json.loads(text)["devices"][0]["soc"] == "TP100" and json.loads(text)["self_test"][0]["logs"]
