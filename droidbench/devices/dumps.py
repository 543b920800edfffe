"""Read what Android prints about itself. Whatever is absent or makes no sense is None."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from droidbench.record.device import Battery

CPU, GPU, SKIN = 0, 1, 3  # thermalservice's sensor types
_NOT_DEGREES = {6, 7, 8}  # voltage, current and percentage
_CHARGING = 2
_NOT_A_THERMOMETER = re.compile(r"^socd?$|vbat|ibat|vph|bcl|cycle|lvl|trip|step|limit|lmh", re.IGNORECASE)
_ON_THE_CHIP = re.compile(r"cpu|gpu|tsens|cluster|x86_pkg|^apc|^(big|mid|little|g3d)\d?$|^soc[-_]max", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_SENSOR = re.compile(r"Temperature\{mValue=(-?\d{1,9}(?:\.\d{1,20})?), mType=(-?\d{1,3}), mName=([^,}]{0,99})")


def integer(text: str | None) -> int | None:
    return int(text) if text and _INTEGER.fullmatch(text.strip()) else None


def sections(text: str) -> dict[str, str]:
    """Split a script's output at its `@@name` lines."""
    parts = re.split(r"^@@(\w+)\r?$", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def pairs(text: str, separator: str) -> dict[str, str]:
    """Read `key<separator>value` lines. Of equal keys the first counts: vendors add their own below."""
    rows = (line.partition(separator) for line in reversed(text.splitlines()))
    return {key.strip(): value.strip() for key, found, value in rows if found}


def properties(text: str) -> dict[str, str]:
    return {key[1:]: value.removesuffix("]") for key, value in pairs(text, "]: [").items()}


def cpu_list(text: str) -> tuple[int, ...]:
    """Read `0-3,6` or `0 1 2`."""
    ranges = re.findall(r"\b([0-9]{1,3})(?:-([0-9]{1,3}))?\b", text[:4096])
    return tuple(sorted({cpu for low, high in ranges for cpu in range(int(low), int(high or low) + 1)}))


@dataclass(frozen=True)
class CpuInfo:
    hardware: str | None
    parts: dict[int, tuple[str, str] | None]  # each listed processor's implementer and part
    features: frozenset[str] | None  # those that all of them have


def cpuinfo(text: str) -> CpuInfo:
    parts: dict[int, tuple[str, str] | None] = {}
    waiting: list[int] = []  # old kernels describe all processors in one block, at the end
    features, implementer = None, ""
    for line in text.splitlines():
        key, _, value = (part.strip() for part in line.partition(":"))
        if key == "processor" and (number := integer(value)) is not None:
            parts[number] = None
            waiting.append(number)
        elif key == "CPU implementer":
            implementer = value
        elif key == "CPU part":
            parts.update(dict.fromkeys(waiting, (implementer, value)))
            waiting = []
        elif key == "Features":
            features = frozenset(value.split()) if features is None else features & frozenset(value.split())
    named = pairs(text, ":")
    return CpuInfo(named.get("Hardware") or named.get("model name") or None, parts, features)


def _degrees(value: float) -> float | None:
    """Sensors that are absent read 0, -40 or -274."""
    return value if value != 0 and -30 < value < 150 else None


def milliamps(reading: int | None) -> float | None:
    """Phones give microamps or milliamps. One that is working draws between 20 mA and 20 A, which tells them apart."""
    if not reading:
        return None
    return abs(reading) / 1000 if abs(reading) > 20_000 else float(abs(reading))


def battery(text: str, current: int | None = None) -> Battery:
    values = pairs(text, ":")
    if "UPDATES STOPPED" in text or values.get("present") == "false":  # frozen or made up, as by `battery unplug`
        return Battery()
    level, scale, status, tenths, voltage = (
        integer(values.get(key)) for key in ("level", "scale", "status", "temperature", "voltage")
    )
    sources = [value for key, value in values.items() if key.endswith(" powered")]
    return Battery(
        level=None if level is None or level < 0 else round(100 * level / (scale or 100)),
        temperature_c=None if tenths is None else _degrees(tenths / 10),
        voltage_mv=voltage if voltage and 2000 < voltage < 20_000 else None,
        current_ma=milliamps(current or integer(values.get("current now"))),
        charging=None if status is None else status == _CHARGING,
        plugged="true" in sources if sources else None,
    )


def thermal_status(text: str) -> int | None:
    return integer(pairs(text, ":").get("Thermal Status"))


def thermal_sensors(text: str) -> dict[str, tuple[int, float]]:
    """Each sensor's type and temperature now. The cached ones, which come first in the dump, can be stale."""
    found = _SENSOR.findall(text.partition("Current temperatures from HAL")[2])
    return {
        name: (int(kind), degrees)
        for value, kind, name in found
        if int(kind) not in _NOT_DEGREES and (degrees := _degrees(float(value))) is not None
    }


def on_the_chip(zone: str) -> bool:
    return bool(_ON_THE_CHIP.search(zone)) and not _NOT_A_THERMOMETER.search(zone)


def zone_celsius(zone: str, reading: str | None) -> float | None:
    """A thermal zone's temperature, unless the zone holds something else."""
    value = integer(reading)
    if value is None or _NOT_A_THERMOMETER.search(zone):
        return None
    if abs(value) >= 1000:
        return _degrees(value / 1000)
    if on_the_chip(zone):  # old Qualcomm kernels count degrees or tenths
        return _degrees(value / 10 if value >= 150 else value)
    return None


def gpu(text: str) -> str | None:
    found = re.search(r"GLES: [^,\n]{0,200}, (.{1,200}?), OpenGL", text)
    return found[1] if found else None


def screen_on(text: str) -> bool | None:
    found = re.search(r"mWakefulness=(\w+)", text)
    return found[1] == "Awake" if found else None


def first(values: Mapping[str, str], *keys: str) -> str | None:
    return next((value for key in keys if (value := values.get(key)) and value != "unknown"), None)
