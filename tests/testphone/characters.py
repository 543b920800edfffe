"""Phones that people own: their chips, and their habits. Clocks are the makers' figures, and the rest is made up."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

CPUFREQ = "/sys/devices/system/cpu/cpufreq"
A53, A55, A76, A77, X1 = (("0x41", part) for part in ("0xd03", "0xd05", "0xd0b", "0xd0d", "0xd44"))
A520, A720, X4, ORYON = ("0x41", "0xd80"), ("0x41", "0xd81"), ("0x41", "0xd82"), ("0x51", "0x001")
THERMAL = "IsStatusOverride: false\nThermal Status: {}\nHAL Ready: true\nCurrent temperatures from HAL:\n\t{}"
SKIN = "Temperature{mValue=31.5, mType=3, mName=skin, mStatus=0}"


@dataclass(frozen=True, kw_only=True)
class Character:
    clusters: tuple = ((1, 1800, 380, A55), (1, 2800, 1024, A76))  # cores, peak in MHz, capacity, kind
    props: dict = field(default_factory=dict)
    dumpsys: dict = field(default_factory=dict)
    fake: dict = field(default_factory=dict)  # files that the stand-ins in bin/ go by
    sys: dict = field(default_factory=dict)  # files to add or replace, by their paths on the phone
    cpuinfo: str | None = None
    cores: int = 2
    is_recorded: bool = False  # `sys` is all that there is
    missing: tuple = ()  # commands
    parked: tuple = ()  # cores that are refused until there is a load
    refused: tuple = ()  # and for good
    caps_under_load: dict = field(default_factory=dict)  # kHz, by policy

    def but(self, **changes):
        return dataclasses.replace(self, **changes)


def _chip(soc, *clusters, **more):
    return Character(clusters=clusters, cores=sum(each[0] for each in clusters), props={"ro.soc.model": soc}, **more)


PLAIN = Character()
SD_870 = _chip("SM8250", (4, 1805, 313, A55), (3, 2419, 777, A77), (1, 3187, 1024, A77))
SD_8_GEN_3 = _chip("SM8650", (2, 2266, 379, A520), (3, 3149, 923, A720), (2, 2957, 867, A720), (1, 3302, 1024, X4))
SD_8_ELITE = _chip("SM8750", (6, 3533, 792, ORYON), (2, 4320, 1024, ORYON), fake={"wakelocks": 0})
TIMES_OUT = {"screen_readings": 8, "screen_left": 8}
CHARACTERS = {
    "plain": PLAIN,
    "snapdragon-870": SD_870,
    "snapdragon-8-gen-3": SD_8_GEN_3,
    "snapdragon-8-elite": SD_8_ELITE,
    "kirin-990": _chip("kirin990", (4, 1863, 286, A55), (2, 2088, 748, A76), (2, 2861, 1024, A76)),
    "tensor": _chip("Tensor", (4, 1803, 160, A55), (2, 2253, 498, A76), (2, 2802, 1024, X1)),
    "all-a53": _chip("MT6762", (4, 2001, 1024, A53), (4, 1500, 768, A53)),
    "screen-timeout": PLAIN.but(fake=TIMES_OUT),
    "screen-timeout-wakelock": PLAIN.but(fake={**TIMES_OUT, "wakelocks": 0}),
    "screen-timeout-locked-down": PLAIN.but(fake={**TIMES_OUT, "denies_settings": 1}),
    "parked-prime": SD_870.but(parked=(7,)),
    "refused-prime": SD_870.but(refused=(7,)),
    "vendor-cap": SD_8_ELITE.but(
        caps_under_load={6: 2_438_000},
        fake={"before.thermalservice": f"set_file {CPUFREQ}/policy6/scaling_max_freq 4320000"},
    ),
    "capped-little": PLAIN.but(sys={f"{CPUFREQ}/policy0/scaling_max_freq": 1_494_000}),
    "slow-cooling": PLAIN.but(
        dumpsys={"thermalservice": THERMAL.format(1, SKIN)},
        fake={
            "warm_readings": 40,
            "before.thermalservice": "if counted_down warm_readings; then "
            "sed -i 's/Status: 1/Status: 0/' /fake/dumpsys.thermalservice; fi",
        },
    ),
    "stub-thermal": PLAIN.but(
        dumpsys={
            "thermalservice": THERMAL.format(
                0, "Temperature{mValue=30.8, mType=3, mName=test temperature sensor, mStatus=0}"
            )
        },
        sys={f"/sys/class/thermal/thermal_zone{zone}/type": "denied" for zone in (0, 1)},
    ),
    "16k-pages": PLAIN.but(fake={"page_size": 16384}, props={"ro.build.version.sdk": 35}),
    "hung-dumpsys": PLAIN.but(fake={"before.thermalservice": "sleep 600"}),
    **{f"no-{tool}": PLAIN.but(missing=(tool,)) for tool in ("flock", "sha256sum", "taskset")},
}


def _caps_under_load(bundle):
    """By policy, the first cap and the lowest that the phone's sweep met, where they differ."""
    facts = bundle["devices"][0]
    sweeps = [each for each in bundle.get("sweeps", ()) if each["device_id"] == facts["id"]]
    launches = [launch for sweep in sweeps for launch in sweep.get("launches", ()) if not launch["throttled"]]
    seen = [each["caps_khz"] for it in launches for each in (it["before"], *it["during"], it["after"]) if each]
    known = zip(facts["clusters"], ([cap for cap in caps if cap] for caps in zip(*seen, strict=True)), strict=False)
    return {cluster["cpus"][0]: (caps[0], min(caps)) for cluster, caps in known if caps and min(caps) < caps[0]}


def _from_bundle(path):
    """The first phone of a file that `droidbench doctor --self-test --bundle` wrote."""
    bundle = json.loads(Path(path).read_text("utf-8"))
    dumps, facts = bundle["dumps"][0], bundle["devices"][0]
    services = {"thermal": "thermalservice", "battery": "battery", "power": "power", "gles": "SurfaceFlinger"}
    props = (line.partition("]: [") for line in dumps["props"])
    files = dict(line.split("=", 1) for line in dumps["files"] if line.startswith("/sys/") and ".." not in line)
    fake = {"page_size": facts["page_size"] or 4096}
    fake |= {f"before.{theirs}": "sleep 600" for ours, theirs in services.items() if "(no answer)" in dumps[ours]}
    fake |= {path[1:]: "" for path in dumps["opencl"] if path.startswith("/vendor/") and ".." not in path}
    caps = _caps_under_load(bundle)
    lifts = (f"set_file {CPUFREQ}/policy{int(first)}/scaling_max_freq {int(khz)}" for first, (khz, _) in caps.items())
    fake = {"before.thermalservice": "\n".join(lifts)} | fake
    return Character(
        # The programs that run here are the rack's, so the ABI stays its own.
        props={key[1:]: value[:-1] for key, _, value in props if ".cpu.abi" not in key},
        dumpsys={theirs: "\n".join(dumps[ours]) for ours, theirs in services.items()},
        fake=fake,
        sys=files,
        cpuinfo="\n".join(dumps["cpuinfo"]),
        cores=1 + max(cpu for cluster in facts["clusters"] for cpu in cluster["cpus"]),
        is_recorded=True,
        caps_under_load={int(first): khz for first, (_, khz) in caps.items()},
        missing=tuple(facts["missing_tools"]),
    )


def character(name):
    """By its name, or from a bundle's path."""
    return CHARACTERS[name] if name in CHARACTERS else _from_bundle(name)
