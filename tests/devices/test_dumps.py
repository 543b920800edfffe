import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.devices import dumps
from droidbench.devices.adb_server import parse_devices
from droidbench.devices.conditions import busy_share
from droidbench.devices.probing import parse_probe
from droidbench.plan import cores
from droidbench.report.terminal.device_text import describe

CPU = "/sys/devices/system/cpu"
PROBE = f"""@@props
[ro.product.brand]: [acme]
[ro.product.cpu.abi]: [arm64-v8a]
[ro.build.version.sdk]: [33]
@@cpuinfo
processor\t: 0
Features\t: fp asimd
CPU implementer\t: 0x41
CPU part\t: 0xd03
@@files
{CPU}/present=0-3
{CPU}/cpufreq/policy0/related_cpus=0 1
{CPU}/cpufreq/policy0/cpuinfo_max_freq=2400000
{CPU}/cpufreq/policy2/related_cpus=2 3
{CPU}/cpufreq/policy2/cpuinfo_max_freq=1500000
/sys/class/thermal/thermal_zone0/type=cpu-0
/sys/class/thermal/thermal_zone0/temp=41200
/sys/class/thermal/thermal_zone1/type=cpu-bcl-lvl0
/sys/class/thermal/thermal_zone1/temp=99000
@@thermal
Thermal Status: 1
@@battery
  USB powered: true
  level: 40
  temperature: 301
"""


def published(shared_logs, pattern):
    found = sorted((shared_logs / "device").glob(f"{pattern}*.log"))
    assert found
    return [
        (log.read_text("utf-8"), json.loads(log.with_suffix(".json").read_text("utf-8"))["expect"]) for log in found
    ]


def test_a_probe_gives_clusters_slowest_first_and_real_temperatures_alone():
    facts = parse_probe("p", PROBE).facts
    assert [(each.cpus, each.max_khz) for each in facts.clusters] == [((2, 3), 1500000), ((0, 1), 2400000)]
    assert (facts.clusters[1].core, facts.cpu_fp16) == ("Cortex-A53", False)
    assert (facts.temperature_c, facts.thermal_status, facts.battery.level) == (41.2, 1, 40)


def test_what_a_phone_denies_is_null():
    facts = parse_probe(
        "p", "@@props\n@@thermal\nCan't find service: thermalservice\n@@battery\nPermission Denial\n"
    ).facts
    assert {facts.soc, facts.gpu, facts.temperature_c, facts.thermal_status, facts.battery.level} == {None}


def test_a_frozen_battery_dump_is_not_believed():
    assert dumps.battery("  (UPDATES STOPPED -- use 'reset' to restart)\n  USB powered: false\n").plugged is None


def test_current_is_read_in_either_unit_and_sign():
    assert dumps.milliamps(-412_000) == dumps.milliamps(412) == 412


def test_a_small_current_on_a_cable_is_unknown_until_its_unit_is():
    assert dumps.battery("USB powered: true", 1093).current_ma is None
    assert dumps.battery("USB powered: true", 1093, microamps=True).current_ma == 1.093
    assert dumps.battery("  Battery current : -493\n  USB powered: false").current_ma == 493


@pytest.mark.parametrize(
    ("line", "is_on"),
    [
        ("mWakefulness=Awake", True),
        ("mWakefulness=Dreaming", True),
        ("mWakefulness=Asleep", False),
        ("mWakefulnessChanging=false\n  getWakefulnessLocked()=Dozing", False),
        ("", None),
    ],
)
def test_the_screen_s_state_in_each_spelling(line, is_on):
    assert dumps.screen_on(line) is is_on


def hal(*sensors, ready="true"):
    rows = "\n".join(f"Temperature{{mValue={c}, mType={kind}, mName={name}, mStatus=0}}" for name, kind, c in sensors)
    thermal = f"Thermal Status: 0\nHAL Ready: {ready}\nCurrent temperatures from HAL:\n{rows}"
    facts = parse_probe("p", f"@@thermal\n{thermal}\n@@battery\n  temperature: 445\n").facts
    return facts.thermal_status, facts.temperature_c


def test_a_thermal_service_that_measures_nothing_is_not_believed():
    assert hal(ready="false") == hal(("test temperature sensor", 3, 30.8)) == (None, 44.5)


def test_the_hottest_sensor_on_the_chip_counts_whatever_its_type_or_namesakes():
    assert hal(("cpu-1", -1, 71), ("skin", 3, 30)) == hal(("CPU", 0, 71), ("CPU", 0, 41)) == (0, 71)


def test_a_vendor_s_name_may_hold_a_comma():
    line = "GLES: Acme Co., Ltd., ANGLE ((Acme X9) on Vulkan 1.3), OpenGL ES 3.2 ANGLE"
    assert dumps.gpu(line) == "ANGLE ((Acme X9) on Vulkan 1.3)"


def test_cores_that_cannot_be_used_or_whose_speed_is_unknown_are_not_chosen():
    def chosen(files, abi="arm64-v8a", text=PROBE):
        facts = parse_probe("p", text.replace("@@files", f"@@files\n{files}")).facts
        codes = [notice.code for notice in cores.doubts(facts, abi, "high")]
        return cores.choose_cores(cores.usable_clusters(facts, abi), "high", None, 0), codes

    assert chosen("") == chosen(f"{CPU}/aarch32_el0=0,2-3") == ((1, 0), [])
    assert chosen(f"{CPU}/aarch32_el0=0,2-3", "armeabi-v7a") == ((0,), [])
    assert chosen("/proc/self/cpuset=/shell\n/dev/cpuset/shell/cpus=1-3") == ((1,), [])
    assert chosen(f"{CPU}/present=0-5\n{CPU}/online=0-3") == ((1, 0), ["cores_unknown"])
    assert chosen("", "armeabi-v7a", f"@@translator\n/system/bin/tango_translator\n{PROBE}")[1] == ["translated"]


def test_states_of_several_words_stay_whole():
    listed = "A\tdevice\nB\tunauthorized\nC\tno permissions (missing udev rules?); see [http://x]\n"
    assert parse_devices(listed) == {"A": "device", "B": "unauthorized", "C": "no permissions"}


def test_the_benchmark_s_own_time_does_not_make_a_phone_busy():
    def reading(user, idle, ours):
        shell = f"/proc/7/stat=7 (sh) S {'0 ' * 12}{ours} 0"
        return f"@@files\n/proc/stat=cpu {user} 0 0 {idle} 0 0 0 0\n{shell}\n"

    assert busy_share(reading(0, 0, 0), reading(500, 500, 400)) == 0.1


def test_published_battery_dumps(shared_logs):
    for text, expect in published(shared_logs, "battery"):
        read = dumps.battery(text)
        assert (read.level, read.temperature_c, read.voltage_mv) == tuple(
            expect[key] for key in ("level", "temperature_c", "voltage_mv")
        )
        assert (read.plugged, read.charging) == (expect["usb_powered"], expect["status"] == 2)


def test_published_cpuinfo(shared_logs):
    for text, expect in published(shared_logs, "cpuinfo"):
        read = dumps.cpuinfo(text)
        assert (read.hardware, len(read.parts)) == (expect["hardware"], expect["n_processors"])
        assert {part for _, part in read.parts.values()} == set(expect["cpu_parts"])


def test_published_properties(shared_logs):
    for text, expect in published(shared_logs, "getprop"):
        facts = parse_probe("p", f"@@props\n{text}").facts
        assert (facts.phone_model, facts.codename, facts.abi) == (expect["model"], expect["device"], expect["abi"])
        assert (list(facts.abis), facts.api_level) == (expect["abilist"], expect.get("sdk"))
        assert (facts.soc.lower(), facts.emulator) == (
            expect.get("soc_model", expect["platform"]),
            "emulator" in expect,
        )


def test_published_gpu_and_thermal_service(shared_logs):
    for text, expect in published(shared_logs, "gles"):
        assert dumps.gpu(text) == expect["renderer"]
    for text, expect in published(shared_logs, "thermalservice"):
        assert dumps.thermal_status(text) == expect["thermal_status"]
        current = {sensor.name: sensor.celsius for sensor in dumps.thermal_sensors(text)}
        assert {name: current[name] for name in expect["current_c"]} == expect["current_c"]


def test_published_thermal_zones(shared_logs):
    for text, expect in published(shared_logs, "thermal-zones"):
        rows = dumps.pairs(text, ":")
        readings = rows | {name: rows.get(path[:-4] + "temp") for path, name in rows.items() if path.endswith("/type")}
        for name, degrees in (expect["zones_c"] | dict.fromkeys(expect["not_temperatures"])).items():
            assert dumps.zone_celsius(name, readings[name]) == (degrees and pytest.approx(degrees)), name


@given(
    st.lists(
        st.tuples(st.integers(0, len(PROBE)), st.integers(0, 30), st.text("0-9 =:\n[]x@²", max_size=25)), max_size=4
    )
)
def test_any_damage_to_a_probe_still_gives_a_device(edits):
    text = PROBE
    for at, cut, inserted in edits:
        text = text[:at] + inserted + text[at + cut :]
    assert describe(parse_probe("p", text).facts).startswith("p")
