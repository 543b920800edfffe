"""Read what Android prints about itself. Whatever is absent or makes no sense is None."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from droidbench.record.device import Battery

_UNKNOWN, CPU, GPU, SKIN = -1, 0, 1, 3  # thermalservice's sensor types
_STUB_SENSOR = "test temperature sensor"  # AOSP's stub HAL, which reads 30.8 for ever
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


def answered(section: str) -> bool:
    return "(no answer)" not in section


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


def milliamps(reading: int | None, microamps: bool = False, plugged: bool | None = False) -> float | None:
    """Phones give microamps or milliamps. On its battery one draws between 20 mA and 20 A, which tells them apart.

    On a cable the flow can be anything down to nothing, so a small reading in an unknown unit stays unknown.
    """
    if not reading:
        return None
    if microamps or is_in_microamps(reading):
        return abs(reading) / 1000
    return float(abs(reading)) if plugged is False else None


def is_in_microamps(reading: int | None) -> bool:
    return abs(reading or 0) > 20_000


def battery(text: str, current: int | None = None, microamps: bool = False) -> Battery:
    values = pairs(text, ":")
    if "UPDATES STOPPED" in text or values.get("present") == "false":  # frozen or made up, as by `battery unplug`
        return Battery()
    level, scale, status, tenths, voltage = (
        integer(values.get(key)) for key in ("level", "scale", "status", "temperature", "voltage")
    )
    sources = [value for key, value in values.items() if key.endswith(" powered")]
    plugged = "true" in sources if sources else None
    in_ma = integer(values.get("Battery current"))  # OPlus's own line
    return Battery(
        level=None if level is None or level < 0 else round(100 * level / (scale or 100)),
        temperature_c=None if tenths is None else _degrees(tenths / 10),
        voltage_mv=voltage if voltage and 2000 < voltage < 20_000 else None,
        current_ma=milliamps(current or integer(values.get("current now")), microamps, plugged)
        or (float(abs(in_ma)) if in_ma else None),
        charging=None if status is None else status == _CHARGING,
        plugged=plugged,
    )


def thermal_status(text: str) -> int | None:
    """Without a working HAL, or with AOSP's stub of one, the status is 0 however hot the phone is."""
    values = pairs(text, ":")
    status, sensors = integer(values.get("Thermal Status")), _SENSOR.findall(text)
    is_stub = bool(sensors) and all(name == _STUB_SENSOR for _, _, name in sensors)
    return None if status == 0 and (values.get("HAL Ready") == "false" or is_stub) else status


@dataclass(frozen=True)
class Sensor:
    name: str  # not unique
    kind: int
    celsius: float

    @property
    def is_on_the_chip(self) -> bool:
        return self.kind in (CPU, GPU) or (self.kind == _UNKNOWN and on_the_chip(self.name))


def thermal_sensors(text: str) -> list[Sensor]:
    """The temperatures now. The cached ones, which come first in the dump, can be stale."""
    return [
        Sensor(name, int(kind), degrees)
        for value, kind, name in _SENSOR.findall(text.partition("Current temperatures from HAL")[2])
        if int(kind) not in _NOT_DEGREES and name != _STUB_SENSOR and (degrees := _degrees(float(value))) is not None
    ]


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
    found = re.search(r"GLES: [^,\n]{0,200}(?:, (?:Ltd|Inc)\b\.?)?, (.{1,200}?), OpenGL ES", text)
    return found[1] if found else None


def screen_on(text: str) -> bool | None:
    found = re.search(r"(?:mWakefulness|getWakefulnessLocked\(\))=([A-Za-z]+)", text)
    return found[1] in ("Awake", "Dreaming") if found else None  # a screen saver is lit


def first(values: Mapping[str, str], *keys: str) -> str | None:
    return next((value for key in keys if (value := values.get(key)) and value != "unknown"), None)
