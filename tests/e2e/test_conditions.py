"""Heat and clocks, which a script changes on the test phone as a load would on a real one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from droidbench.devices import screen
from droidbench.devices.base import Disconnected
from droidbench.devices.holding import Hold
from droidbench.prepare import attached
from droidbench.progress import Reporter, Task
from droidbench.record.plan import Plan
from droidbench.session import heat
from droidbench.session.occupation import occupied
from tests.sweeps import codes, measure, results, scripted, wait_for

POLICY = "/sys/devices/system/cpu/cpufreq/policy1"
ZONE = "/sys/class/thermal/thermal_zone1/temp"


def set_status(status):
    return f'echo "Thermal Status: {status}" >/fake/dumpsys.thermalservice'


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(heat, "POLL_S", 0.02)
    monkeypatch.setattr(heat, "PLATEAU_SHARE", 0.005)


def test_conditions_are_recorded_around_each_launch(rack, tmp_path):
    (launch,) = measure(tmp_path, **scripted(tmp_path), launches=1).record.launches
    for seen in (launch.before, launch.after):
        assert (seen.temperature_c, seen.thermal_status, seen.clocks_khz) == (38.4, 0, (1_800_000, 2_800_000))
        assert (seen.battery.level, seen.battery.charging, seen.screen_on) == (81, True, True)


def test_a_phone_that_stays_warm_is_waited_for_once(make_rack, tmp_path):
    make_rack(root=True)
    run = measure(tmp_path, **scripted(tmp_path, f"echo 50000 >{ZONE}"), launches=3)
    assert [launch.waited_s > 0 for launch in run.record.launches] == [False, True, False]
    assert "stopped falling" in run.record.header.cases[0].notices[0].message


def test_a_throttled_block_is_redone_kept_and_blamed(rack, tmp_path):
    once = f"[ $1 = 1 ] || [ -e /fake/done ] || {{ touch /fake/done; {set_status(2)}; }}"
    run = measure(tmp_path, **scripted(tmp_path, f"{set_status(0)}; {once}"), threads="1,2", launches=2, cooldown=0)
    discarded = [launch for launch in run.record.launches if launch.throttled]
    assert discarded and all(launch.measurement.rounds_ms for launch in discarded)
    assert not any(launch.throttled for counted in run.record.counted().values() for launch in counted)
    (warning,) = (each for each in results(run)[0]["warnings"] if each["code"] == "redone")
    assert "2 threads" in warning["message"] and [result["launches"] for result in results(run)] == [2, 2]


def test_if_the_heat_stays_the_run_goes_on_and_warns(make_rack, tmp_path):
    make_rack(root=True)
    from_the_second = f"[ ! -e /fake/begun ] || echo 1400000 >{POLICY}/scaling_max_freq; touch /fake/begun"
    run = measure(tmp_path, **scripted(tmp_path, from_the_second), launches=3)
    (result,) = results(run)
    assert (result["status"], result["launches"], len(run.record.launches)) == ("ok", 3, 5)
    assert "throttled" in codes(result)


def test_a_cap_that_is_there_from_the_start_is_reported_and_is_not_throttling(rack, tmp_path):
    (rack.files() / POLICY[1:] / "scaling_max_freq").chmod(0o644)
    (rack.files() / POLICY[1:] / "scaling_max_freq").write_text("1200000\n")
    (result,) = results(measure(tmp_path, **scripted(tmp_path), quick=True))
    (message,) = (each["message"] for each in result["warnings"] if each["code"] == "clock_cap")
    assert "1200 MHz; the peak is 2800" in message and "throttled" not in codes(result)


def test_a_low_battery_and_an_emulator_are_warned_of(rack, tmp_path):
    battery, props = rack.files() / "fake/dumpsys.battery", rack.files() / "fake/props"
    battery.write_text(battery.read_text().replace("level: 81", "level: 9"))
    props.write_text(props.read_text() + "[ro.kernel.qemu]: [1]\n")
    assert {"low_battery", "emulator"} <= codes(results(measure(tmp_path, **scripted(tmp_path), launches=1))[0])


@pytest.mark.parametrize("ending", ["", "exit 3"])
def test_settings_hold_during_a_launch_and_are_put_back_whatever_its_end(make_rack, tmp_path, ending):
    rack, files = (
        make_rack(root=True),
        f"{POLICY}/scaling_min_freq {POLICY}/scaling_max_freq /fake/fixed_performance_mode",
    )
    before = rack.adb("shell", f"cat {files}").stdout.split()
    settings = scripted(tmp_path, f"cat {files} >/data/local/tmp/seen; {ending}")
    run = measure(tmp_path, **settings, launches=1, lock_clocks=True, fixed_performance=True)
    assert (rack.files() / "tmp/seen").read_text().split() == ["1400000", "1400000", "true"]
    assert rack.adb("shell", f"cat {files}").stdout.split() == before == ["300000", "2800000", "false"]
    assert not run.record.launches[0].throttled


def test_a_setting_that_the_phone_refuses_is_not_ignored(rack, tmp_path):
    (rack.files() / "fake/fixed_performance_mode").unlink()
    for setting, said in (("lock_clocks", "needs root"), ("fixed_performance", "no fixed-performance mode")):
        run = measure(tmp_path, **scripted(tmp_path), **{setting: True})
        assert said in results(run)[0]["failure"]["message"] and not run.record.launches


def test_a_passing_cap_is_not_written_back_as_the_phone_s_own_setting(make_rack, tmp_path):
    cap = make_rack(root=True).files() / POLICY[1:] / "scaling_max_freq"
    cap.write_text("1700000\n")
    measure(tmp_path, **scripted(tmp_path), launches=1, lock_clocks=True)
    assert cap.read_text() == "2800000\n"


def test_settings_that_a_restart_left_are_put_back_as_they_first_were(rack, tmp_path):
    timeout = rack.files() / "fake/settings/screen_off_timeout"
    with occupied(attached.survey(attached.select((), (), Reporter())[0])[0], Plan(), 0, Task(), lambda *_: None):
        rack.power_off()
    rack.boot()
    assert timeout.read_text() != "30000\n"
    measure(tmp_path, **scripted(tmp_path), launches=1)
    assert timeout.read_text() == "30000\n"


def test_a_cable_pulled_in_the_middle_of_a_change_leaves_no_setting_changed(rack, tmp_path):
    (slow := rack.files() / "fake/slow_put").touch()
    with ThreadPoolExecutor() as pool:
        pulled = pool.submit(lambda: (wait_for(lambda: not slow.exists()), rack.unplug()))
        measure(tmp_path, **scripted(tmp_path), launches=1, reconnect=0)
    assert pulled.result() and rack.processes() == []
    assert (rack.files() / "fake/settings/stay_on_while_plugged_in").read_text() == "0\n"


def test_no_setting_is_changed_once_the_lock_has_lapsed(rack):
    device = attached.select((), (), Reporter())[0][0]
    hold = Hold(device)
    rack.restart_server()
    assert rack.processes() == []
    with pytest.raises(Disconnected):
        screen.keep(device, hold, on=True)
    hold.drop()
    assert (rack.files() / "fake/settings/stay_on_while_plugged_in").read_text() == "0\n"


def test_other_processes_show_even_beside_launches_too_short_to_tell(rack, tmp_path):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            run = measure(tmp_path, **scripted(tmp_path), launches=2)
        finally:
            spinner.kill()
    assert any(launch.after.cpu_busy for launch in run.record.launches)


def test_one_phone_s_warnings_stay_with_its_results(make_rack, tmp_path):
    rack = make_rack(phones=2, root=True)
    (rack.files(1) / "fake/warms").touch()
    run = measure(
        tmp_path, **scripted(tmp_path, f"[ ! -e /fake/warms ] || echo 50000 >{ZONE}"), launches=2, device="all"
    )
    assert ["not_cooled" in codes(result) for result in results(run)] == [False, True]
