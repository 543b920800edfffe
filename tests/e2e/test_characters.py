"""The main job on phones with real habits."""

import json

import pytest

from droidbench.devices import base, launching
from droidbench.progress import Reporter
from droidbench.provision import downloads
from droidbench.runtimes import samples
from droidbench.session import heat, watch
from tests.support import document, in_time
from tests.sweeps import codes, host_runner, measure, results, resume, scripted

CPUFREQ = "/sys/devices/system/cpu/cpufreq"
# 10 ms, or 16 while the big core is capped.
FOLLOWS_THE_CAP = (
    f"read -r cap <{CPUFREQ}/policy1/scaling_max_freq; [ $cap = 2800000 ] && ms=10 || ms=16; "
    'for i in 0 1 2; do echo "round: $i, lat: $ms.0"; done; exit'
)
NOTES_ITS_CORES = "taskset -p $$ >>/data/local/tmp/masks"
NOT_HEAT = {"throttled", "redone", "not_cooled"}


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(heat, "POLL_S", 0.01)
    monkeypatch.setattr(watch, "_SWITCH_S", 0)


def litert(tmp_path, **settings):
    """Google's Android library, on an arm64 phone."""
    downloads.fetch("litert-wheel-arm64-v8a", Reporter())
    return results(measure(tmp_path, model=samples.model("tiny.tflite"), **{"quick": True, "warmup": 1, **settings}))


def onnx(tmp_path, **settings):
    return measure(tmp_path, model=samples.model("tiny.onnx"), **host_runner("onnxruntime"), **settings)


def message(result, code):
    (found,) = (warning["message"] for warning in result["warnings"] if warning["code"] == code)
    return found


def masks(rack):
    return [line.split()[-1] for line in (rack.files() / "tmp/masks").read_text().splitlines()]


def checks(status=0):
    return {each["name"]: each for each in document("doctor", status=status)["checks"]}


@pytest.mark.parametrize(
    ("character", "cores"),
    [
        ("snapdragon-870", [7, 6, 5, 4]),
        ("snapdragon-8-gen-3", [7, 4, 3, 2]),
        ("snapdragon-8-elite", [7, 6, 5, 4]),
        ("kirin-990", [7, 6, 5, 4]),
        ("tensor", [7, 6, 5, 4]),
        ("all-a53", [3, 2, 1, 0]),
        ("parked-prime", [7, 6, 5, 4]),
    ],
)
def test_the_first_command_times_one_two_and_four_threads_on_the_fastest_cores(make_rack, tmp_path, character, cores):
    make_rack(abi="arm64-v8a", character=character)
    *on_cpu, on_gpu = litert(tmp_path, backend="cpu,opencl", threads="1,2,4")
    assert [(each["status"], each["effective"]["threads"]) for each in on_cpu] == [("ok", 1), ("ok", 2), ("ok", 4)]
    assert [each["effective"]["cores"] for each in on_cpu] == [sorted(cores[:count]) for count in (1, 2, 4)]
    assert not {"threads_clamped", "cores_differ"} & set().union(*map(codes, on_cpu))
    assert on_gpu["failure"]["cause"] == "no_opencl"


def test_each_abi_gets_its_own_build_and_one_that_the_phone_lacks_is_skipped(make_rack, tmp_path):
    props = make_rack(abi="arm64-v8a").files() / "fake/props"
    props.write_text(props.read_text().replace("abi]: [arm64-v8a]", "abi]: [x86_64]"))  # the default is not asked for
    lacked, ran = litert(tmp_path, abi="armeabi-v7a,arm64-v8a")
    assert (ran["id"], ran["abi"], ran["status"]) == ("tiny-arm64-v8a-cpu-t1-high-fp32", "arm64-v8a", "ok")
    assert (lacked["abi"], lacked["status"]) == ("armeabi-v7a", "skipped")
    assert "runs arm64-v8a, and not armeabi-v7a" in str(lacked)


def test_a_swept_option_is_ranked_and_resumed(rack, tmp_path):
    settings = {"sweep": "graph_optimization=none,all", "launches": 2, "cooldown": 0, "warmup": 1, "repeats": 2}
    found = results(resume(onnx(tmp_path, **settings).folder, launches=3))
    assert [(each["options"], each["launches"]) for each in found] == [
        ({"graph_optimization": value}, 3) for value in ("none", "all")
    ]
    assert [each["versus_best"]["verdict"] for each in found].count("best") == 1


def test_a_configuration_that_clamps_to_another_is_skipped(rack, tmp_path):
    run = onnx(tmp_path, threads="1,2", quick=True, warmup=1)
    assert ([each["status"] for each in results(run)], run.exit_status) == (["ok", "skipped"], 0)
    assert "has 1 core here" in results(run)[1]["reason"] and "--power-mode full" in results(run)[1]["reason"]


def test_a_stock_program_gets_a_parked_core_once_a_load_has_woken_it(make_rack, tmp_path):
    rack = make_rack(character="parked-prime")
    assert "Invalid argument" in rack.adb("shell", "taskset 80 true").stderr
    settings = {**scripted(tmp_path, NOTES_ITS_CORES), "power_mode": "high", "launches": 2}
    assert results(measure(tmp_path, **settings))[0]["status"] == "ok"
    assert masks(rack) == ["f0", "f0"] and rack.processes() == []


def test_a_core_that_stays_refused_fails_with_that_cause_and_is_tried_again_on_resume(make_rack, tmp_path):
    rack = make_rack(character="refused-prime")
    run = measure(tmp_path, **{**scripted(tmp_path, NOTES_ITS_CORES), "power_mode": "high,low"}, launches=1)
    high, low = results(run)
    assert (high["failure"]["cause"], low["status"], masks(rack)) == ("cores_refused", "ok", ["f"])
    assert "--resume" in high["failure"]["hint"] and run.record.header.format == 2


@pytest.mark.parametrize("character", ["screen-timeout", "screen-timeout-wakelock"])
def test_the_screen_is_kept_on_for_the_run_and_no_longer(make_rack, tmp_path, character):
    rack = make_rack(character=character)
    before = rack.adb("shell", "cat /fake/settings/* /fake/wakelocks").stdout
    run = measure(tmp_path, **scripted(tmp_path, FOLLOWS_THE_CAP), launches=12)
    (result,) = results(run)
    assert (result["latency_ms"], result["launches"], len(run.record.launches)) == (pytest.approx(10), 12, 12)
    assert not codes(result) & {*NOT_HEAT, "screen_off", "screen_changed"} and run.record.header.format == 1
    assert rack.adb("shell", "cat /fake/settings/* /fake/wakelocks").stdout == before


def test_a_sleeping_phone_is_reported_by_doctor_and_woken_by_a_run(make_rack, tmp_path):
    make_rack(character="screen-timeout").adb("shell", "input keyevent KEYCODE_SLEEP")
    assert [checks()[name]["status"] for name in ("screen", "clocks")] == ["warning"] * 2
    (result,) = results(measure(tmp_path, **scripted(tmp_path, FOLLOWS_THE_CAP), launches=2))
    assert result["latency_ms"] == pytest.approx(10) and "screen_off" not in codes(result)


def test_the_screen_can_be_kept_off_instead(make_rack, tmp_path):
    make_rack(character="screen-timeout")
    (result,) = results(measure(tmp_path, **scripted(tmp_path, FOLLOWS_THE_CAP), launches=2, screen_off=True))
    assert result["latency_ms"] == pytest.approx(16) and not codes(result) & {*NOT_HEAT, "screen_off"}


def test_where_the_screen_cannot_be_kept_on_its_two_speeds_are_not_blended(make_rack, tmp_path):
    make_rack(character="screen-timeout-locked-down")
    run = measure(tmp_path, **scripted(tmp_path, FOLLOWS_THE_CAP), launches=12)
    (result,) = results(run)
    assert (result["latency_ms"], result["launches"], result["max_ms"]) == (pytest.approx(16), 12, 16)
    assert result["min_ms"] == 16 and not codes(result) & {*NOT_HEAT, "not_restored"}
    assert "Stay awake" in message(result, "screen_changed") and run.record.header.format == 2
    assert resume(run.folder).record.launches == run.record.launches


def test_a_launch_in_which_the_screen_went_off_is_no_result(make_rack, tmp_path):
    make_rack(character="screen-timeout")
    (result,) = results(measure(tmp_path, **scripted(tmp_path, "input keyevent KEYCODE_SLEEP"), quick=True))
    assert result["status"] == "invalid" and "screen" in result["reason"]


def test_a_screen_that_is_off_only_in_the_middle_of_a_launch_is_seen(make_rack, tmp_path, monkeypatch):
    rack = make_rack(character="screen-timeout")
    (rack.files() / "fake/before.power").write_text("echo >>/fake/asked")
    monkeypatch.setattr(launching, "SAMPLE_EVERY_S", 0.05)
    off_until_asked_twice = (
        "input keyevent KEYCODE_SLEEP; : >/fake/asked; until [ $(wc -l </fake/asked) -ge 2 ]; do sleep 0.05; done; "
        "input keyevent KEYCODE_WAKEUP"
    )
    run = measure(tmp_path, **scripted(tmp_path, off_until_asked_twice), quick=True, timeout=30)
    assert run.record.launches[0].after.screen_on and "screen" in results(run)[0]["reason"]


def test_launches_under_a_cap_that_lifts_are_redone(make_rack, tmp_path):
    cap = f"{CPUFREQ}/policy1/scaling_max_freq"
    make_rack(root=True).adb("shell", f"echo 1700000 >{cap}; echo 3 >/fake/left")
    lifts = f"trap '. /system/bin/habits; ! counted_down left || echo 2800000 >{cap}' EXIT; {FOLLOWS_THE_CAP}"
    run = measure(tmp_path, **scripted(tmp_path, lifts), launches=6)
    (result,) = results(run)
    assert (result["launches"], result["max_ms"], run.record.header.format) == (6, 10, 2)
    assert "cap_changed" in codes(result) and not codes(result) & {*NOT_HEAT, "clock_cap"}


def test_a_cap_that_comes_with_any_load_is_the_vendor_s_limit(make_rack, tmp_path):
    make_rack(character="vendor-cap")
    run = measure(tmp_path, **scripted(tmp_path), launches=5)
    (result,) = results(run)
    assert len(run.record.launches) == 5 and not any(launch.waited_s for launch in run.record.launches)
    assert "only 2438 MHz; the peak is 4320" in message(result, "clock_cap") and not codes(result) & NOT_HEAT


def test_a_cap_on_a_cluster_that_is_not_used_is_nothing(make_rack, tmp_path):
    make_rack(character="capped-little", root=True)
    lowers_it = f"echo $((1400000 - $$)) >{CPUFREQ}/policy0/scaling_max_freq"
    run = measure(tmp_path, **{**scripted(tmp_path, lowers_it), "power_mode": "high"}, launches=4)
    assert len(run.record.launches) == 4 and not codes(results(run)[0]) & {*NOT_HEAT, "clock_cap"}


def test_a_phone_that_cools_slowly_is_waited_for_until_its_status_clears(make_rack, tmp_path, monkeypatch):
    make_rack(character="slow-cooling")
    monkeypatch.setattr(heat, "PLATEAU_SHARE", 0)
    run = measure(tmp_path, **scripted(tmp_path), launches=2, cooldown=600)
    assert [bool(launch.waited_s) for launch in run.record.launches] == [True, False]
    assert not codes(results(run)[0]) & NOT_HEAT


def test_a_stub_thermal_service_is_not_believed(make_rack):
    make_rack(character="stub-thermal")
    (phone,) = document("devices")["devices"]
    assert (phone["thermal_status"], phone["temperature_c"]) == (None, 29.7)  # the battery's
    assert "stub" in checks()["heat"]["message"]


def test_a_library_for_smaller_pages_is_refused_before_the_push(make_rack, tmp_path):
    rack = make_rack(character="16k-pages")
    (result,) = results(onnx(tmp_path, quick=True))
    assert result["failure"]["cause"] == "wrong_abi" and "4 KB pages, and" in result["failure"]["message"]
    assert not (rack.files() / "tmp/droidbench").exists()


def test_android_builds_suit_16_kb_pages(make_rack, tmp_path):
    make_rack(abi="arm64-v8a", character="16k-pages")
    assert litert(tmp_path)[0]["status"] == "ok"


def test_a_dumpsys_that_hangs_costs_its_readings_and_not_the_program_s_time(make_rack, tmp_path, monkeypatch):
    rack = make_rack(character="hung-dumpsys")
    monkeypatch.setattr(base, "ANSWER_S", 120)

    def with_a_hang_longer_than_the_timeout(seconds):
        monkeypatch.setattr(base, "PATIENCE_S", seconds + 2)
        return measure(tmp_path, **scripted(tmp_path), launches=3, timeout=seconds)

    run = in_time(
        with_a_hang_longer_than_the_timeout,
        lambda run: all(not each.failure and each.after.battery.level for each in run.record.launches),
    )
    (result,) = results(run)
    assert (result["status"], result["launches"]) == ("ok", 3) and "thermal" in message(result, "readings_missing")
    assert all(launch.after.battery.level == 81 for launch in run.record.launches)
    assert not run.record.launches[-1].after.unanswered and rack.processes() == []  # it is asked no more


@pytest.mark.parametrize("tool", ["flock", "sha256sum", "taskset"])
def test_a_missing_tool_is_named(make_rack, tmp_path, tool):
    make_rack(character=f"no-{tool}")
    failure = results(measure(tmp_path, **scripted(tmp_path), launches=1))[0]["failure"]
    assert failure["cause"] == "missing_tool" and tool in failure["message"]
    assert tool in json.dumps(checks(status=int(tool != "taskset")))


def test_the_runner_needs_no_taskset(make_rack, tmp_path):
    make_rack(character="no-taskset")
    assert results(onnx(tmp_path, quick=True, warmup=1))[0]["effective"]["cores"] == [1]


def test_android_7_is_refused_as_that(rack, tmp_path):
    props = rack.files() / "fake/props"
    props.write_text(props.read_text().replace("[34]", "[25]").replace("[14]", "[7.1]"))
    assert "Android 8" in results(measure(tmp_path, **scripted(tmp_path), launches=1))[0]["failure"]["hint"]


def test_on_a_phone_the_default_warm_up_lasts_half_a_second_and_a_given_one_is_exact(rack, tmp_path):
    def launch(**settings):
        return onnx(tmp_path, quick=True, **settings).record.launches[0]

    # Ten rounds fill the half second only if the machine stalls in them.
    default = in_time(lambda _: launch(), lambda each: each.measurement.warmup != 10)
    given, here = launch(warmup=10), launch(device="local")
    assert len(default.measurement.warmup_ms) == default.measurement.warmup > 10 and default.wall_s >= 0.5
    assert len(given.measurement.warmup_ms) == len(here.measurement.warmup_ms) == 10
