"""A line for each stage of each batch, such as `batch forward is: 8.4`."""

import re
import statistics

from droidbench.programs.log import Finding, Log, check_count
from droidbench.programs.logs.rounds import TIME_AND_WORD, printed_ms
from droidbench.record.launch import Measurement, Stage

_LINE = re.compile(rf"\bbatch ([\w.-]{{1,60}}) is\s*+:\s*+(?:{TIME_AND_WORD})?")
_NOT_STAGES = ("size", "num", "number", "count", "index", "id")


def read(log: Log) -> list[Finding]:
    """A finding for each command, with each stage's mean. Nothing says that they cover a round, so none is made."""
    return [finding for start, stop in log.stretches if (finding := _finding(log, start, stop))]


def _finding(log: Log, start: int, stop: int) -> Finding | None:
    times: dict[str, list[tuple[int, str, str]]] = {}
    lines: list[int] = []
    torn = False
    for number, line in enumerate(log.lines[start:stop], start):
        for found in _LINE.finditer(line) if "batch " in line else ():
            if found[1].lower() in _NOT_STAGES:
                continue
            if found[2]:
                times.setdefault(found[1], []).append((number, found[2], found[3] or ""))
                lines[1:] = [number]
                check_count(times)
            torn = not found[2] and found.end() == len(line)
    if not times:
        return None
    means = {name: statistics.fmean(printed_ms(each, log.choices)[0]) for name, each in times.items()}
    stages = tuple(Stage(name=name, mean_ms=mean_ms) for name, mean_ms in means.items())
    counts = {f"stages.{name}.count": str(len(each)) for name, each in times.items()}
    return Finding(
        line=lines[0],
        end=lines[-1],
        measurement=Measurement(stages=stages, details=counts),
        lacking="The last stage line is cut short." if torn else None,
        ending="open",
    )
