"""Read a device's heat, clocks, battery and screen."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.devices import base, dumps
from droidbench.devices.base import Device, mask, script
from droidbench.record.device import Conditions

CURRENT = "/sys/class/power_supply/battery/current_now"
SERVICES = ("thermal", "battery", "power", "current")  # as readings.sh names them
_FEWEST_TICKS = 50  # of 10 ms on one core: the kernel's counts are too coarse for less
_MOST_SILENCES = 2


@dataclass(frozen=True)
class Sensors:
    """What is worth reading on one device. Some phones have a hundred thermal zones, and some of those are slow."""

    zones: Mapping[str, str] = field(default_factory=dict)  # a temperature's file, and its zone's name
    clocks: tuple[str | None, ...] = ()  # each cluster's cpufreq folder
    has_current: bool = False
    microamps: bool = False  # the gauge is known to count in these
    services: tuple[str, ...] = ()
    page_bytes: int = 4096
    _silences: Counter[str] = field(default_factory=Counter, compare=False)  # in a row, for each service

    @functools.cached_property
    def files(self) -> list[str]:
        clocks = [f"{folder}/scaling_{which}_freq" for folder in self.clocks if folder for which in ("cur", "max")]
        return [*self.zones, *clocks, *([CURRENT] if self.has_current else [])]

    def asking(self, wanted: Collection[str] = SERVICES) -> str:
        """The arguments of `ask_services`. A service that keeps hanging is left alone, or each launch would wait."""
        names = (name for name in self.services if name in wanted and self._silences[name] < _MOST_SILENCES)
        return " ".join([str(base.PATIENCE_S), *names])

    def parse(self, text: str, at_s: float | None = None, cpu_busy: float | None = None) -> Conditions:
        parts = dumps.sections(text)
        files, thermal = dumps.pairs(parts.get("files", ""), "="), parts.get("thermal", "")
        current = dumps.integer(files.get(CURRENT) or parts.get("current"))
        battery = dumps.battery(parts.get("battery", ""), current, self.microamps)
        sensors, has_asked = dumps.thermal_sensors(thermal), "thermal" in parts and dumps.answered(thermal)
        zones = (dumps.zone_celsius(name, files.get(path)) for path, name in self.zones.items())
        thermometers = (  # of one kind alone, so that readings with and without the services compare
            [degrees for degrees in zones if degrees is not None]
            or [sensor.celsius for sensor in sensors if sensor.is_on_the_chip]
            or [sensor.celsius for sensor in sensors if sensor.kind == dumps.SKIN]
        )
        return Conditions(
            at_s=at_s,
            temperature_c=max(thermometers, default=battery.temperature_c if has_asked else None),
            thermal_status=dumps.thermal_status(thermal),
            clocks_khz=tuple(dumps.integer(files.get(f"{folder}/scaling_cur_freq")) for folder in self.clocks),
            caps_khz=tuple(dumps.integer(files.get(f"{folder}/scaling_max_freq")) for folder in self.clocks),
            battery=battery,
            screen_on=dumps.screen_on(parts.get("power", "")),
            cpu_busy=cpu_busy,
            unanswered=tuple(name for name, said in parts.items() if not dumps.answered(said)),
        )

    def note_silences(self, text: str) -> None:
        for name, said in dumps.sections(text).items():
            self._silences[name] = 0 if dumps.answered(said) else self._silences[name] + 1

    def read(
        self, device: Device, at_s: float | None = None, wanted: Collection[str] = SERVICES, cores: Sequence[int] = ()
    ) -> Conditions:
        """`cores` are those on which the reading may be taken, if it is to keep off the others."""
        binding = f"taskset -p {mask(cores)} $$ >/dev/null 2>&1;" if cores else ""
        commands = f'exec </dev/null; {binding} read_files "$@"; ask_services {self.asking(wanted)}'
        text = device.run(f"{script('readings', *self.files)}\n{commands}").stdout
        self.note_silences(text)
        return self.parse(text, at_s)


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


def _paged(text: str) -> list[int | None]:
    """So far: the major faults of the shell's children, and the pages that the device has swapped in and out."""
    files = dumps.pairs(dumps.sections(text).get("files", ""), "=")
    shell = next((value for path, value in files.items() if re.fullmatch(r"/proc/\d+/stat", path)), "")
    faults = next(iter(shell.rpartition(")")[2].split()[10:]), None)
    return [dumps.integer(word) for word in (faults, files.get("pswpin"), files.get("pswpout"))]


def with_paging(conditions: Conditions, before: str, after: str, page_bytes: int) -> Conditions:
    """Add what was paged between two readings by one shell."""
    ends = zip(_paged(before), _paged(after), strict=True)
    faults, *pages = (None if start is None or end is None else end - start for start, end in ends)
    swapped_in, swapped_out = (None if count is None else round(count * page_bytes / 2**20, 2) for count in pages)
    return replace(conditions, major_faults=faults, swapped_in_mb=swapped_in, swapped_out_mb=swapped_out)


def busy_at_rest(device: Device, seconds: float) -> float | None:
    """The same over a pause, for a launch that was too short to show it."""
    text = device.run(f"{script('readings')}\nread_files; sleep {seconds:g}; echo; read_files").stdout
    before, _, after = text.partition("\n\n")
    return busy_share(before, after)
