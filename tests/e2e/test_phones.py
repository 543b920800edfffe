"""Finding phones, using several, and refusing what cannot run on them."""

import itertools
import shutil
import subprocess
import threading

import pytest

from droidbench.devices.adb_server import AdbServer
from droidbench.devices.holding import Busy, Hold
from droidbench.errors import UsageError
from droidbench.prepare import attached
from droidbench.progress import Reporter
from droidbench.runtimes import samples
from tests.listener import Listener
from tests.support import document, droidbench, in_time, need
from tests.sweeps import flags, host_runner, measure, results, scripted, wait_for


def when_refused(monkeypatch, action):
    """Call `action` each time that a phone is found to be in use."""
    made = Busy.__init__
    monkeypatch.setattr(Busy, "__init__", lambda busy, *words: (made(busy, *words), action(busy))[0])


def hanging(rack, tmp_path, before, **settings):
    """Settings for a program that hangs after `before`, and a function that says whether it just did."""
    mark = rack.files() / "fake/hung"

    def has_hung(_=None):
        found = mark.exists()
        mark.unlink(missing_ok=True)
        return found

    return {**scripted(tmp_path, before.replace("HANG", "touch /fake/hung; sleep 600")), **settings}, has_hung


def test_devices_shows_the_hardware_and_its_state(rack):
    (phone,) = document("devices")["devices"]
    assert (phone["phone_model"], phone["api_level"], phone["soc"], phone["gpu"]) == (
        "Test Phone",
        34,
        "TP100",
        "Adreno (TM) 740",
    )
    assert [cluster["max_khz"] for cluster in phone["clusters"]] == [1_800_000, 2_800_000]
    assert (phone["battery"]["level"], phone["thermal_status"], phone["opencl_library"]) == (81, 0, None)
    (rack.files() / "fake/vendor/lib64/libOpenCL.so").touch()
    assert "/vendor/lib64/libOpenCL.so" in droidbench("devices").stdout


def test_an_unauthorized_phone_is_listed_with_its_cure_and_left_out_of_all(rack, monkeypatch, tmp_path):
    listed = AdbServer.devices
    monkeypatch.setattr(AdbServer, "devices", lambda server: {**listed(server), "LOCKED": "unauthorized"})
    assert "accept" in attached.describe_attached((), (), Reporter())[1].hint
    with pytest.raises(UsageError, match=r"LOCKED is unauthorized.*accept"):
        attached.select(["LOCKED"], (), Reporter())
    run = measure(tmp_path, **scripted(tmp_path), device="all", launches=1)
    assert [notice.code for notice in run.record.header.notices] == ["left_out"]


def test_with_no_phone_the_error_mentions_local(rack, tmp_path, closed_port):
    rack.unplug()
    for env in ({}, {"ADB_SERVER_SOCKET": f"tcp:127.0.0.1:{closed_port}"}):
        assert "-d local" in droidbench("run", *flags(scripted(tmp_path)), status=2, env=env, cwd=tmp_path).stderr
    assert not (tmp_path / "results").exists()


def test_an_address_is_connected_to(rack, tmp_path):
    rack.unplug()
    assert results(measure(tmp_path, **scripted(tmp_path), device=rack.serials[0], launches=1))[0]["status"] == "ok"


def test_of_two_phones_one_must_be_chosen(make_rack, monkeypatch):
    rack = make_rack(phones=2)
    with pytest.raises(UsageError, match="-d all"):
        attached.select((), (), Reporter())
    monkeypatch.setenv("ANDROID_SERIAL", rack.serials[1])
    assert [device.id for device in attached.select((), (), Reporter())[0]] == [rack.serials[1]]


def test_one_phone_that_is_listed_twice_needs_no_choosing(make_rack):
    rack = make_rack(servers=2)
    rack.plug(0, server=1)
    assert len(attached.select((), rack.servers, Reporter())[0]) == 1


def test_phones_run_at_once_and_one_s_failure_leaves_the_rest_alone(make_rack, tmp_path):
    rack = make_rack(phones=3, servers=2)
    (rack.files(1) / "tmp/broken").touch()
    # Each waits until all three are running.
    before = "cd /data/local/tmp; touch here; until [ -e go ]; do sleep 0.05; done; [ ! -e broken ] || kill -SEGV $$"

    def release():
        wait_for(lambda: all((rack.files(n) / "tmp/here").exists() for n in range(3)))
        for n in range(3):
            (rack.files(n) / "tmp/go").touch()

    threading.Thread(target=release).start()
    run = measure(tmp_path, **scripted(tmp_path, before), device="all", adb_server=rack.servers, launches=2, timeout=60)
    found = {result["device_id"].partition("@")[0]: (result["status"], result["launches"]) for result in results(run)}
    assert [found[serial] for serial in rack.serials] == [("ok", 2), ("failed", 0), ("ok", 2)]


def test_equal_serials_on_two_servers_stay_distinct(make_rack, tmp_path, closed_port):
    one, two = make_rack(), make_rack()
    servers = [*one.servers, *two.servers, f"127.0.0.1:{closed_port}"]
    with pytest.raises(UsageError, match="on 2 adb servers"):
        attached.select(one.serials, servers, Reporter())
    run = measure(
        tmp_path, **scripted(tmp_path), device="all", adb_server=servers, launches=1, reporter=(heard := Listener())
    )
    assert [result["device_id"] for result in results(run)] == [f"{one.serials[0]}@{each}" for each in servers[:2]]
    assert all((rack.files() / "tmp/droidbench/files").exists() for rack in (one, two))
    assert "No adb server answers" in heard.said


def test_a_phone_that_is_attached_twice_runs_once(make_rack, tmp_path, monkeypatch):
    rack = make_rack(servers=2)
    rack.plug(0, server=1)
    when_refused(monkeypatch, lambda busy: busy.twin and (rack.files() / "fake/go").touch())
    settings = scripted(tmp_path, "until [ -e /fake/go ]; do sleep 0.05; done")
    run = measure(tmp_path, **settings, device="all", adb_server=rack.servers, launches=2, timeout=120)
    assert (sorted(result["status"] for result in results(run)), run.exit_status) == (["ok", "skipped"], 0)


def test_a_phone_in_use_is_refused_or_waited_for(rack, tmp_path, monkeypatch):
    hold = Hold(attached.select((), (), Reporter())[0][0])
    (refused,) = results(measure(tmp_path, **scripted(tmp_path), launches=1))
    assert "is in use by" in refused["failure"]["message"] and "--wait-lock" in refused["failure"]["hint"]
    assert "in use" in droidbench("clean", "--phones", status=1).stderr
    refusals = itertools.count(1)  # a run that does not wait gives up after five or so
    when_refused(monkeypatch, lambda _: next(refusals) == 8 and hold.release())
    assert results(measure(tmp_path, **scripted(tmp_path), launches=1, wait_lock=120))[0]["status"] == "ok"
    assert next(refusals) > 8


@pytest.mark.parametrize("name", ["a b'c\".onnx", "$(touch pwned);`touch pwned`.onnx", "-rf.onnx", "模型=1,2.onnx"])
def test_any_file_name_works_and_never_runs(rack, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    runner = host_runner("onnxruntime")
    shutil.copy(samples.model("tiny.onnx"), name)
    shutil.copy(runner["binary"], f"{name}.exe")
    for where in ("all", "local"):
        (result,) = results(
            measure(tmp_path, model=name, binary=f"{name}.exe", lib=runner["lib"], device=where, quick=True)
        )
        assert (result["status"], result["model"]) == ("ok", name.removesuffix(".onnx"))
    assert not [*rack.files().glob("tmp/**/pwned"), *tmp_path.glob("**/pwned")]


@pytest.mark.parametrize(
    ("flags", "cause", "said"),
    [
        ("clang --target=aarch64-linux-android24 -fuse-ld=lld -nostdlib -Wl,-e,main", "wrong_abi", "for arm64-v8a"),
        ("cc -no-pie -Wl,--dynamic-linker=/system/bin/linker64", "not_pie", "position-independent"),
        ("cc -Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1", "wrong_abi", "another system"),
        ("cc -Wl,--no-as-needed -L. -lextra", "missing_library", "needs libextra.so.1"),
    ],
)
def test_an_executable_that_cannot_start_is_refused_before_any_push(rack, tmp_path, flags, cause, said):
    need(shutil.which(flags.split()[0]), flags.split()[0])
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    subprocess.run(
        ["cc", "-shared", "main.c", "-Wl,-soname,libextra.so.1", "-o", "libextra.so"], cwd=tmp_path, check=True
    )
    subprocess.run([*flags.split(), "main.c", "-o", "program"], cwd=tmp_path, check=True)
    settings = {**scripted(tmp_path), "binary": tmp_path / "program", "launches": 1}
    (result,) = results(measure(tmp_path, **settings))
    assert result["failure"]["cause"] == cause and said in result["failure"]["message"]
    assert not (rack.files() / "tmp/droidbench").exists()
    if cause == "missing_library":  # given, it is pushed under the name that the program asks for
        assert measure(tmp_path, **settings, lib=tmp_path / "libextra.so").record.launches[0].exit_status == 0


def test_a_hung_program_times_out_and_keeps_its_log(rack, tmp_path):
    settings, has_hung = hanging(rack, tmp_path, '[ "$1" = 1 ] || { echo loading; HANG; }', threads="1,2", launches=2)
    run = in_time(
        lambda seconds: measure(tmp_path, **settings, timeout=seconds),
        lambda run: has_hung() and not any(each.failure for each in run.record.launches if "-t1-" in each.case),
    )
    assert [(r["launches"], (r["failure"] or {}).get("cause")) for r in results(run)] == [(2, None), (0, "timeout")]
    assert "loading" in (run.folder / next(each.log for each in run.record.launches if each.failure)).read_text()
    assert rack.processes() == []


def test_a_launch_that_was_stopped_is_never_whole(rack, tmp_path):
    settings, has_hung = hanging(rack, tmp_path, 'echo "round: 0, lat: 1.5"; HANG', command="{binary}", repeats=1)
    (result,) = results(in_time(lambda seconds: measure(tmp_path, **settings, launches=1, timeout=seconds), has_hung))
    assert (result["status"], result["failure"]["cause"], result["latency_ms"]) == ("failed", "timeout", None)
    run = in_time(lambda factor: measure(tmp_path, **settings, launches=1, max_time=2 * factor), has_hung)
    assert not run.record.launches and results(run)[0]["status"] == "failed"


def test_a_dry_run_lists_the_very_commands_and_touches_nothing(rack, tmp_path):
    exclusion = '[[exclude]]\nmodel = "net.bin"\nthreads = 2\npower_mode = "low"\n'
    (tmp_path / "sweep.toml").write_text(f'model = "net.bin"\nthreads = [1, 2]\npower_mode = "high,low"\n{exclusion}')
    settings = {**scripted(tmp_path), "launches": 2, "power_mode": None}
    words = [word for word in flags(settings)[1:] if "power" not in word]
    listed = document("run", "--plan", "sweep.toml", *words, "--dry-run", cwd=tmp_path)["launches"]
    assert not (tmp_path / "results").exists() and not (rack.files() / "tmp/droidbench").exists()
    run = measure(tmp_path, **{**settings, "model": []}, plan=tmp_path / "sweep.toml")
    assert [each["command"] for each in listed] == [launch.command for launch in run.record.launches]
    assert len(listed) == 6 and {each["command"].split()[1] for each in listed} == {"1", "2"}  # taskset's masks


def test_clean_removes_only_what_droidbench_made(rack, tmp_path):
    measure(tmp_path, **scripted(tmp_path), launches=1)
    theirs = [rack.files() / "tmp/mine", rack.files() / "tmp/droidbench/notes"]
    for path in theirs:
        path.write_text("keep")
    assert document("clean", "--phones", "--dry-run")["devices"][0]["bytes"] > 0
    assert (rack.files() / "tmp/droidbench/files").exists()
    droidbench("clean", env={"DROIDBENCH_CACHE": str(tmp_path / "cache")})
    assert sorted(path.name for path in rack.files().glob("tmp/**/*") if path.is_file()) == ["lock", "mine", "notes"]
