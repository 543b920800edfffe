"""A line for each round: `round: 3, lat: 62.000`, or whatever --round-pattern describes."""

import re
from bisect import bisect_right
from collections.abc import Sized
from dataclasses import dataclass, field, replace

from msgspec import structs

from droidbench.errors import UsageError
from droidbench.programs import aiot_command
from droidbench.programs.log import COUNT, MAX_LINE_CHARS, MS_PER_UNIT, NUMBER, Finding, Log, check_count, scaled
from droidbench.record.base import Notice
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

MAX_ROUNDS = 2_000_000
# C's printf may follow the locale, and never groups thousands: a comma between digits is a decimal comma.
TIME = rf"(?:[0-9]{{1,15}}+,[0-9]{{1,30}}+(?![0-9.,])|{NUMBER})"
UNIT = rf"(?:{'|'.join(MS_PER_UNIT)})\b"
_ROUND = re.compile(
    rf"\bround\s*+:\s*+({COUNT})\s*+[,;]?\s*+lat(?:ency)?\s*+:\s*+(?:({TIME})\s*+({UNIT})?)?", re.IGNORECASE
)
_EXAMPLE = r"Put a group around the time, as in 'took ([0-9.]+) ms'. Name it (?P<us>...) or (?P<s>...) for those units."


def time_ms(number: str, unit: str | None) -> float:
    return scaled(number.replace(",", "."), MS_PER_UNIT[(unit or "ms").lower()])


@dataclass
class _Run:
    line: int
    end: int
    named_inputs: bool = False  # aiot_benchmark names its inputs before the rounds, and its outputs after them
    named_outputs: bool = False
    torn: bool = False
    first: int = 0
    last: int = -1
    times: list[float] = field(default_factory=list)


def read(log: Log) -> list[Finding]:
    """A finding for each series of rounds. A number that does not rise starts another."""
    runs: list[_Run] = []
    previous, final = ("", ""), len(log.lines) - 1
    for number, line in enumerate(log.lines):
        run = runs[-1] if runs else None
        if found := _ROUND.search(line):
            index = int(found[1])
            if not run or run.named_outputs or index <= run.last or not log.one_command(run.end, number):
                runs.append(run := _Run(number, number))
            run.end = number
            if not found[2] or (number == final and log.ends_within(number, found[2], _usual(run, previous))):
                run.torn = True
                continue
            run.first, run.last, previous = run.first if run.times else index, index, (previous[1], found[2])
            run.times.append(time_ms(found[2], found[3]))
            check_rounds(run.times)
        elif line.startswith("Input name[") and (not run or run.times or not log.one_command(run.end, number)):
            runs.append(_Run(number, number, named_inputs=True))
        elif run and run.times and line.startswith("Output name["):
            run.named_outputs, run.end = True, number
        check_count(runs)
    findings, free = [], 0
    for run in runs:
        prompts = bisect_right(log.prompts, run.line)
        asked = aiot_command.read(log.lines[max(free, log.prompts[prompts - 1] if prompts else 0) : run.line])
        findings.append(_finding(run, asked))
        free = run.end + 1
    return findings


def _usual(run: _Run, previous: tuple[str, str]) -> str:
    """How a time is printed. Unless the last two both have more decimals, a short one may be whole."""
    if run.named_inputs and len(run.times) < 2:
        return "0.000"
    return min(previous, key=lambda number: len(number.partition(".")[2]))


def _finding(run: _Run, asked: Configuration) -> Finding:
    done, lacking = len(run.times), None
    whole = run.named_outputs or (asked.repeats is not None and done >= asked.repeats)
    if run.torn or (not whole and (run.named_inputs or asked.repeats)):
        lacking = f"The log is cut short after {done} round{'s' * (done != 1)}."
    lost = run.last + 1 - (run.first if run.first <= 1 else 0) - done  # some programs count from 1
    notices = (Notice("missing_rounds", f"The log lacks {lost} of its {done + lost} rounds."),) if lost > 0 else ()
    return Finding(
        line=run.line,
        end=run.end,
        configuration=structs.replace(asked, repeats=done or None),
        measurement=Measurement(rounds_ms=tuple(run.times), repeats=done, notices=notices) if done else None,
        lacking=lacking,
        ending="marked" if whole else "open",
    )


def settled(findings: list[Finding], repeats: int) -> list[Finding]:
    """Where the number of rounds is known, a series that has them all is whole, whatever followed it."""
    return [
        replace(each, lacking=None) if each.measurement and len(each.measurement.rounds_ms) >= repeats else each
        for each in findings
    ]


def check_rounds(times: Sized) -> None:
    if len(times) > MAX_ROUNDS:
        raise UsageError(f"A result has more than {MAX_ROUNDS:,} rounds.", "Split the log.")


def check_numbering(text: str) -> None:
    """Refuse, without reading each line, a log whose rounds are numbered past the limit."""
    if text.count("round: ") > MAX_ROUNDS and f"round: {MAX_ROUNDS + ('round: 0,' not in text)}," in text:
        check_rounds(range(MAX_ROUNDS + 1))


class RoundPattern:
    """A user's regular expression. Its one group, or the group named for a unit, is a round's time."""

    def __init__(self, pattern: str) -> None:
        try:
            self._pattern = re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise UsageError(f"--round-pattern is not a regular expression: {error}.", _EXAMPLE) from None
        units = [name for name in self._pattern.groupindex if name in MS_PER_UNIT]
        if len(units) != 1 and self._pattern.groups != 1:
            raise UsageError(f"--round-pattern has {self._pattern.groups} groups, and needs one.", _EXAMPLE)
        self._unit = units[0] if units else None

    def read(self, log: Log) -> list[Finding]:
        """The matches between two prompts are the rounds of one result, unless each command gave a single round."""
        spans = [self._run(log, start, stop) for start, stop in log.stretches]
        runs = [run for run in spans if run.times]
        if runs and all(len(run.times) == 1 for run in runs):
            runs = [_Run(runs[0].line, runs[-1].end, times=[run.times[0] for run in runs])]
        return [_finding(run, Configuration()) for run in runs]

    def _run(self, log: Log, start: int, stop: int) -> _Run:
        run = _Run(start, start)
        for number in range(start, stop):
            raw, line = log.raw[number], log.lines[number]
            if len(raw) > MAX_LINE_CHARS or (number == start and log.is_prompt(number)):
                continue
            for found in list(self._pattern.finditer(line)) or self._pattern.finditer(raw):
                text = (found[self._unit or 1] or "").strip()
                if not re.fullmatch(TIME, text):
                    raise UsageError(
                        f"On line {number + 1}, --round-pattern finds {text[:40]!r}, which is not a time.", _EXAMPLE
                    )
                run.line, run.end = run.line if run.times else number, number
                run.times.append(time_ms(text, self._unit))
            check_rounds(run.times)
        return run
