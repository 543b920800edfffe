"""Read a device's heat, clocks, battery and screen."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

from droidbench.devices import dumps
from droidbench.devices.base import Device, script
from droidbench.record.device import Conditions

CURRENT = "/sys/class/power_supply/battery/current_now"
_FEWEST_TICKS = 100  # under a second of all cores' time, the kernel's counts are too coarse


@dataclass(frozen=True)
class Sensors:
    """The files worth reading on one device. Some phones have a hundred thermal zones, and some of those are slow."""

    zones: Mapping[str, str] = field(default_factory=dict)  # a temperature's file, and its zone's name
    clocks: tuple[str | None, ...] = ()  # each cluster's cpufreq folder
    has_current: bool = False

    @functools.cached_property
    def files(self) -> list[str]:
        clocks = [f"{folder}/scaling_{which}_freq" for folder in self.clocks if folder for which in ("cur", "max")]
        return [*self.zones, *clocks, *([CURRENT] if self.has_current else [])]

    def parse(self, text: str, at_s: float | None = None, cpu_busy: float | None = None) -> Conditions:
        parts = dumps.sections(text)
        files, thermal = dumps.pairs(parts.get("files", ""), "="), parts.get("thermal", "")
        battery = dumps.battery(parts.get("battery", ""), dumps.integer(files.get(CURRENT) or parts.get("current")))
        sensors = dumps.thermal_sensors(thermal).values()
        zones = (dumps.zone_celsius(name, files.get(path)) for path, name in self.zones.items())
        chip = [degrees for degrees in zones if degrees is not None]
        chip += [degrees for kind, degrees in sensors if kind in (dumps.CPU, dumps.GPU)]
        skin = [degrees for kind, degrees in sensors if kind == dumps.SKIN]
        return Conditions(
            at_s=at_s,
            temperature_c=max(chip or skin, default=battery.temperature_c),
            thermal_status=dumps.thermal_status(thermal),
            clocks_khz=tuple(dumps.integer(files.get(f"{folder}/scaling_cur_freq")) for folder in self.clocks),
            caps_khz=tuple(dumps.integer(files.get(f"{folder}/scaling_max_freq")) for folder in self.clocks),
            battery=battery,
            screen_on=dumps.screen_on(parts.get("power", "")),
            cpu_busy=cpu_busy,
        )

    def read(self, device: Device, at_s: float | None = None) -> Conditions:
        return self.parse(device.run(script("readings", *self.files) + '\nconditions "$@" </dev/null').stdout, at_s)


def _ticks(text: str) -> tuple[int, int] | None:
    """All cores' time so far, and the part of it that went to anything but idling and the shell's own children."""
    files = dumps.pairs(dumps.sections(text).get("files", ""), "=")
    whole = files.pop("/proc/stat", "").split()[1:9]
    shell = next((value for path, value in files.items() if path.endswith("/stat")), "")
    ticks = [dumps.integer(word) or 0 for word in whole + shell.rpartition(")")[2].split()[11:15]]
    if len(ticks) != 12:
        return None
    total, idle, ours = sum(ticks[:8]), sum(ticks[3:5]), sum(ticks[8:])
    return total, total - idle - ours


def busy_share(before: str, after: str) -> float | None:
    """The share of all cores that other processes took between two readings by one shell."""
    start, end = _ticks(before), _ticks(after)
    if not start or not end or end[0] - start[0] < _FEWEST_TICKS:
        return None
    return round(min(1.0, max(0.0, (end[1] - start[1]) / (end[0] - start[0]))), 3)
