"""A line for each round: `round: 3, lat: 62.000`, or whatever --round-pattern describes."""

import math
import re
from bisect import bisect_right
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from msgspec import structs

from droidbench.errors import UsageError
from droidbench.programs.log import (
    COUNT,
    MAX_LINE_CHARS,
    MS_PER_UNIT,
    NUMBER,
    Choices,
    Finding,
    Log,
    check_count,
    number_in,
)
from droidbench.programs.logs import aiot_command
from droidbench.programs.logs.notation import times_ms, unit_in
from droidbench.record.base import Notice
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

MAX_ROUNDS = 2_000_000
_TIME = rf"(?:[0-9]{{1,15}}+,[0-9]{{1,30}}+(?![0-9.,])|{NUMBER})"
OTHER_UNIT = r"\b(cycles?|ticks?|clocks|min(ute)?s?|hours?|ps|\w?[^\0-~]s|祍)\b|[?\ufffd]s\b"  # or a misread micro sign
_NUMBER = rf"[0-9]{{1,3}}(?:[,' \u202f][0-9]{{3}}){{1,4}}(?:\.[0-9]{{1,30}})?(?![0-9.,])|{_TIME}"
# The word after a time is its unit, unless it is the name of the next value.
_WORD = r"(?:\s*+[(\[](?=\S{1,12}[)\]]))?\s*+((?:[^\W\d_]|[?\ufffd]){1,20}+(?!\w|\s*[:=]))?"
TIME_AND_WORD = f"({_NUMBER}){_WORD}"
_ROUND = re.compile(rf"\bround\s*+:\s*+({COUNT})\s*+[,;]?\s*+lat(?:ency)?\s*+:\s*+(?:{TIME_AND_WORD})?", re.I)
_AFTER = re.compile(_WORD)
_MANY = re.compile(r"(?<![\w.:])([1-9][0-9]{0,8}) (inference|run|iteration|loop|round)(s?)\b", re.IGNORECASE)
_MEAN = re.compile(rf"\b(?:avg|average|mean)\W{{1,3}}({NUMBER})", re.IGNORECASE)
_EXAMPLE = r"Put a group around the time, as in 'took ([0-9.]+) ms'. Name it (?P<us>...) or (?P<s>...) for those units."


def printed_ms(cells: list[tuple[int, str, str]], choices: Choices) -> tuple[list[float], str]:
    """C's printf may follow the locale, and never groups thousands. aiot_benchmark prints no unit."""
    return times_ms(cells, choices, comma=all("," in number and not unit for _, number, unit in cells))


@dataclass
class _Run:
    line: int
    end: int
    named_inputs: bool = False  # aiot_benchmark names its inputs before the rounds, and its outputs after them
    named_outputs: bool = False
    torn: bool = False
    first: int = 0
    last: int = -1
    cells: list[tuple[int, str, str]] = field(default_factory=list)  # each round's line, number and unit
    notices: tuple[Notice, ...] = ()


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
            if not found[2] or (number == final and _is_torn(log, found, run, previous)):
                run.torn = True
                continue
            run.first, run.last, previous = run.first if run.cells else index, index, (previous[1], found[2])
            run.cells.append((number, found[2], found[3] or ""))
            check_rounds(run.cells)
        elif line.startswith("Input name[") and (not run or run.cells or not log.one_command(run.end, number)):
            runs.append(_Run(number, number, named_inputs=True))
        elif run and run.cells and line.startswith("Output name["):
            run.named_outputs, run.end = True, number
        check_count(runs)
    findings, free = [], 0
    for run in runs:
        prompts = bisect_right(log.prompts, run.line)
        asked = aiot_command.read(log.lines[max(free, log.prompts[prompts - 1] if prompts else 0) : run.line])
        findings.append(_finding(run, asked, log.choices))
        free = run.end + 1
    return findings


def _is_torn(log: Log, found: re.Match[str], run: _Run, previous: tuple[str, str]) -> bool:
    """Whether the log stops inside a time. Unless the last two both have more decimals, a short one may be whole."""
    usual = min(previous, key=lambda number: len(number.partition(".")[2]))
    usual = "0.000" if run.named_inputs and len(run.cells) < 2 else usual
    lacks_unit = bool(run.cells and run.cells[-1][2]) and not unit_in(found[3] or "")
    return lacks_unit or log.ends_within(run.end, found[2], usual)


def _finding(run: _Run, asked: Configuration, choices: Choices) -> Finding:
    times, unit = printed_ms(run.cells, choices)
    done, lacking = len(times), None
    whole = run.named_outputs or (asked.repeats is not None and done >= asked.repeats)
    if run.torn or (not whole and (run.named_inputs or asked.repeats)):
        lacking = f"The log is cut short after {done} round{'s' * (done != 1)}."
    lost = run.last + 1 - (run.first if run.first <= 1 else 0) - done  # some programs count from 1
    notices = (Notice("missing_rounds", f"The log lacks {lost} of its {done + lost} rounds."),) if lost > 0 else ()
    return Finding(
        line=run.line,
        end=run.end,
        configuration=structs.replace(asked, repeats=done or None),
        measurement=Measurement(rounds_ms=tuple(times), repeats=done, notices=notices + run.notices) if done else None,
        lacking=lacking,
        ending="marked" if whole else "open",
        read_as=f"Read a round from each line that has one, in {unit}." if done and not run.named_inputs else None,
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
        runs = [run for run in spans if run.cells]
        if runs and all(len(run.cells) == 1 for run in runs):
            runs = [replace(runs[0], end=runs[-1].end, cells=[run.cells[0] for run in runs])]
        return [_finding(run, Configuration(), log.choices) for run in runs]

    def check_length(self, text: str) -> None:
        """Refuse a log that has too many rounds, before the slow work of taking the prefixes off its lines."""
        if text.count("\n") < MAX_ROUNDS:
            return
        lines, search = text.split("\n"), self._pattern.search
        matched = (at for at, line in enumerate(lines) if len(line) <= MAX_LINE_CHARS and search(line))
        if len(found := list(islice(matched, MAX_ROUNDS + 1))) > MAX_ROUNDS:
            # A prompt or a second process would make several results of them.
            between = {
                line for a, b in pairwise(found) if b - a > 1 for line in lines[a + 1 : b] if "$" in line or "#" in line
            }
            sample = Log("\n".join([*(lines[at] for at in found[::997]), *between]))
            if not sample.prompts and len(sample.by_writer()) == 1:
                check_rounds(found)

    def _run(self, log: Log, start: int, stop: int) -> _Run:
        run = _Run(start, start)
        for number in range(start, stop):
            raw, line = log.raw[number], log.lines[number]
            if len(raw) > MAX_LINE_CHARS or (number == start and log.is_prompt(number)):
                continue
            for found in list(self._pattern.finditer(line)) or self._pattern.finditer(raw):
                run.line, run.end = run.line if run.cells else number, number
                run.cells.append((number, *self._time(found, number)))
                run.notices = run.notices or _totals(found.string, *run.cells[-1][:2])
            check_rounds(run.cells)
        return run

    def _time(self, found: re.Match[str], line: int) -> tuple[str, str]:
        """A match's number, and the unit that the log has after it."""
        text, (start, end) = (found[self._unit or 1] or "").strip(), found.span(self._unit or 1)
        where = f"On line {line + 1}, --round-pattern finds {text[:40]!r}"
        if not re.fullmatch(_NUMBER, text):
            raise UsageError(f"{where}, which is not a time.", _EXAMPLE)
        cut = re.fullmatch("[0-9]([.,])", found.string[max(start - 2, 0) : start])
        cut = cut or re.match("([.,])[0-9]", found.string[end : end + 2])
        if cut and ("," if cut[1] == "," else r"\.") not in self._pattern.pattern:
            raise UsageError(f"{where}, which is part of a number.", "Match the whole of it, as ([0-9.,]+) does.")
        word = (after := _AFTER.match(found.string, end)) and after[1]
        if word and self._unit and unit_in(word) not in (None, unit_in(self._unit)):
            raise UsageError(f"{where}, which is in {word} and not in {self._unit}.", _EXAMPLE)
        return text, self._unit or (word if word and (unit_in(word) or re.fullmatch(OTHER_UNIT, word)) else "")


def _totals(text: str, line: int, number: str) -> tuple[Notice, ...]:
    """Refuse a time that its line shows to be that of many inferences, and warn of one that may be."""
    many = _MANY.search(text)
    if not many or many[1] == "1":
        return ()
    doubt, mean, total = f"Line {line + 1} has {many[0]!r}", _MEAN.search(text), number_in(number)
    if mean and total and math.isclose(float(mean[1]) * int(many[1]), total, rel_tol=0.02):
        hint = "Put the group of --round-pattern around their average, as in 'avg ([0-9.]+)'."
        raise UsageError(f"{doubt}, and {number} is their total.", hint)
    warned = many[3] and not mean
    return (Notice("rounds_look_like_totals", f"{doubt}, so its time may be their total."),) if warned else ()
