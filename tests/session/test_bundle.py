import json
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from droidbench.session.doctor import bundle
from droidbench.session.doctor.checks import Check
from tests.records import PHONE, launch, reading
from tests.testphone.characters import character

FINGERPRINT = "acme/one/one:14/UQ1A.240205/{}:userdebug/test-keys"


def written(tmp_path, message="", dumps="", evidence=None, **facts):
    facts = replace(PHONE, serial="R58M12ABCDE", server="127.0.0.1:5037", **facts)
    sections = "".join(f"@@{name}\n" for name in ("cpuinfo", "opencl", "thermal", "battery", "power", "gles"))
    text = f"{sections}@@files\n/sys/devices/system/cpu/online=0-7\n@@props\n{dumps}"
    phone = SimpleNamespace(facts=facts, probe=SimpleNamespace(text=text))
    bundle.write(tmp_path / "bug.json", [Check("any", "ok", message)], [phone], evidence or {}, [])
    return (tmp_path / "bug.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("DROIDBENCH_MIRROR", "/mnt/big secret/files/", "/mnt/big secret/files/a.zip is missing"),
        ("DROIDBENCH_MIRROR", "https://secret.example/{path}", "https://secret.example/a.zip: no secret.example"),
        ("https_proxy", "http://secret.example:3128", "The proxy secret.example refused"),
        ("ANDROID_NDK_HOME", "/opt/top secret/ndk", "27.1, in /opt/top secret/ndk"),
        ("UNRELATED", "1", "27.1, in /data/secret/ndk, by '/srv/secret/clang'"),
        ("UNRELATED", "1", r"27.1, in D:\secret\ndk or \\secret\share\ndk or file:///srv/secret"),
        ("UNRELATED", "1", "usb_R58M12ABCDE0 and adb-r58m12abcde-x._tcp"),
    ],
)
def test_no_path_host_or_serial_is_left(tmp_path, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    text = written(tmp_path, message).lower()
    assert "secret" not in text and "r58m12abcde" not in text


def test_the_phone_s_own_paths_stay(tmp_path):
    message = "/data/local/tmp/droidbench/x, /vendor/lib64/libOpenCL.so, /proc/self/cpuset=/top-app, 1/2/3"
    assert json.loads(written(tmp_path, message))["checks"][0]["message"] == message


@pytest.mark.parametrize("build", ["eng.secret.20260102.030405", "secret01020304"])
def test_the_builder_of_the_phone_s_system_is_not_named(tmp_path, build):
    fingerprint = FINGERPRINT.format(build)
    text = written(tmp_path, dumps=f"[ro.build.fingerprint]: [{fingerprint}]", fingerprint=fingerprint)
    assert "secret" not in text and text.count(FINGERPRINT.format("BUILD")) == 2


def test_its_character_has_the_caps_that_its_sweep_met_under_load(tmp_path):
    launches = [launch("c", [1], before=reading(), after=reading(cap_khz=khz)) for khz in (2_000_000, 1_900_000)]
    written(tmp_path, evidence={"sweeps": [{"device_id": "A1", "launches": launches}]})
    assert character(tmp_path / "bug.json").caps_under_load == {4: 1_900_000}
