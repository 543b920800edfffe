"""How each process in a log ended: with a result, or with a failure and its cause."""

import dataclasses
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from msgspec.structs import replace

from droidbench.errors import Failed, UsageError
from droidbench.programs import formats, runner_lines, spoilers
from droidbench.programs.base import Output
from droidbench.programs.failures import crashed_afterwards, death, diagnose, spoiled
from droidbench.programs.log import TOMBSTONE, Choices, Finding, Log, check_count
from droidbench.programs.logs import latency_column, rounds
from droidbench.programs.logs.rounds import RoundPattern
from droidbench.record.base import Failure, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

_MAX_COMMANDS = 100_000
_WHOLE_LOG = "Import the whole log. If the program itself stopped there, run it again."
_KNOWN = (
    "droidbench reads the logs of benchmark_bin, aiot_benchmark, benchmark_model, benchncnn, MNN, "
    "onnxruntime_perf_test, caffe time, PaddleX, llama.cpp, LiteRT-LM and ExecuTorch, "
    "and a CSV column of latencies. For any other that has a line for "
    "each round, give --round-pattern, such as 'took ([0-9.]+) ms'."
)
# Between results, these are as likely to come from a slip at the prompt as from a benchmark.
_ALSO_CHATTER = ("disconnected", "no_result", "no_space", "permission", "wrong_abi")
_OF_A_MODEL = ("bad_shape", "delegate_failed", "no_opencl", "unsupported_op")
_DEATH = re.compile(
    r"(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Killed)(?: \(core dumped\))? ?$", re.M
)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    line: int  # from 0
    configuration: Configuration = field(default_factory=Configuration)
    device: DeviceFacts | None = None
    measurement: Measurement | None = None
    failure: Failure | None = None
    launch_of: int | None = None  # as in a Finding
    read_as: str | None = None  # likewise


def outcomes(
    text: str, pattern: RoundPattern | None = None, column: str | None = None, choices: Choices | None = None
) -> list[Outcome]:
    """One for each process, in the log's order. With none, raise UsageError."""
    rounds.check_numbering(text)
    latency_column.check_length(text)
    log = Log(text, choices)
    if not log.text.strip():
        raise UsageError("It is empty.", "Several programs print their results to stderr: save that too, with 2>&1.")
    found = (column is None and _of_each_writer(log, pattern)) or _of_findings(log, formats.read(log, pattern, column))
    if not found and (failure := diagnose(log.text)):
        found = [Outcome(line=0, failure=failure)]
    if not found and column is not None:
        raise UsageError("It has no column of numbers.", "--column is for CSV files. For other logs, leave it out.")
    if not found and pattern:
        raise UsageError("No line matches --round-pattern.", "Put it in single quotes, and check it against the log.")
    if not found:
        raise UsageError("Its format is unknown: it holds no result and no known failure.", _KNOWN)
    check_count([each for each in found if each.launch_of is None])  # a table counts its own
    return found


def _of_each_writer(log: Log, pattern: RoundPattern | None) -> list[Outcome]:
    """Read apart the processes that wrote to one log. Gives nothing if the log is to be read as one."""
    groups = log.by_writer()
    if len(groups) < 2:
        return []
    if len(groups) > _MAX_COMMANDS:
        raise UsageError(f"It holds more than {_MAX_COMMANDS:,} processes.", "Split it, or keep the results alone.")
    found: list[Outcome] = []
    for numbers in groups:
        part = log.part(numbers)
        if findings := formats.read(part, pattern, sheets_in=""):
            own = _of_findings(part, findings)
        else:
            failure = _of_a_bystander(part)
            own = [Outcome(line=0, failure=failure)] if failure else []
        found += [dataclasses.replace(each, line=numbers[each.line]) for each in own]
        check_count(found)
    if pattern and all(len(each.measurement.rounds_ms) == 1 for each in found if each.measurement):
        return []  # a process for each round
    return sorted(found, key=lambda outcome: outcome.line)


def _of_a_bystander(log: Log) -> Failure | None:
    """Most processes with no result are the phone's own, which fail too. A benchmark is run from /data/local/tmp."""
    if "Abort message" in log.text and not TOMBSTONE.search(log.text):
        return None  # it repeats what its process said
    return _failure(log.text, opened=bool(log.deaths) and "/data/local/tmp/" in log.text, closed=True)


def _of_findings(log: Log, findings: list[Finding]) -> list[Outcome]:
    found: list[Outcome] = []
    errors = _errors(log, findings)
    done = 0  # the lines before this one are accounted for
    for index, finding in enumerate(findings):
        start, stop = finding.line, finding.end + 1
        before, after = _command_around(log, finding)
        last = max(min(after, findings[index + 1].line if index + 1 < len(findings) else after), stop)
        died = death(log, stop, last)
        if finding.lacking:  # its cause may lie anywhere between its neighbours
            start, stop = max(before, done), last
        if own := errors.get(index):
            start, stop = min(start, own[0]), max(stop, own[-1] + 1)
        found += _failures(log, done, start)
        outcome = _outcome(finding, "\n".join(log.raw[start:stop]) if finding.lacking else "")
        if own and (not outcome.failure or outcome.failure.cause == "no_result"):
            outcome = dataclasses.replace(outcome, measurement=None, failure=spoiled([log.raw[own[0]]]))
        if died and finding.ending == "marked":  # as it exited, unless these lines tell of another process
            found.append(outcome if any(_failures(log, stop, last)) else _warned(outcome, crashed_afterwards(died)))
            died = None
        elif died and finding.ending == "listed" and not finding.lacking:  # it was the next model that failed
            found += [outcome, Outcome(line=stop, failure=died)]
        elif died and (not outcome.failure or outcome.failure.cause == "no_result"):
            found.append(dataclasses.replace(outcome, measurement=None, failure=died))
        else:
            found.append(outcome)
        done = max(done, last if died else stop)
    return [*found, *_failures(log, done, len(log.raw))]


def _errors(log: Log, findings: list[Finding]) -> dict[int, list[int]]:
    """The lines with an error that spoils times, by the index of the finding whose times those are.

    An error comes before the times that it spoils, but for those of a process whose stderr was saved after its stdout.
    """
    errors: dict[int, list[int]] = {}
    ends = list(accumulate((finding.end for finding in findings), max))
    for line in spoilers.lines_in(log.raw) if findings else ():
        if log.is_prompt(line):
            continue
        index = bisect_left(ends, line)
        following, previous = findings[index] if index < len(findings) else None, findings[index - 1] if index else None
        limit = following.line if following else len(log.raw)
        if bisect_left(log.deaths, line) < bisect_left(log.deaths, limit):
            continue  # its process died, and gave no result
        if following and following.began <= line and log.one_command(line, following.line):
            errors.setdefault(index, []).append(line)
        elif not previous or not log.one_command(previous.end, line):
            continue
        elif previous.ending != "listed":
            errors.setdefault(index - 1, []).append(line)
        elif log.has_prefix(line) and not log.has_prefix(previous.line):  # from logcat, so of any model in the list
            for at in range(index - 1, -1, -1):
                if findings[at].ending != "listed" or findings[at].began != previous.began:
                    break
                errors.setdefault(at, []).append(line)
                if len(errors[at]) > 1 and errors[at][-2] > previous.end:  # the rest have had such a line
                    break
    return errors


def _warned(outcome: Outcome, notice: Notice) -> Outcome:
    if not (measurement := outcome.measurement):
        return outcome
    return dataclasses.replace(outcome, measurement=replace(measurement, notices=(*measurement.notices, notice)))


def _command_around(log: Log, finding: Finding) -> tuple[int, int]:
    """The lines between the prompts on either side of a finding."""
    before, after = bisect_right(log.prompts, finding.line), bisect_right(log.prompts, finding.end)
    return log.prompts[before - 1] if before else 0, log.prompts[after] if after < len(log.prompts) else len(log.raw)


def _failures(log: Log, start: int, stop: int) -> Iterator[Outcome]:
    """The processes that failed between two results, before they printed any part of their own."""
    prompts = log.prompts[bisect_left(log.prompts, start) : bisect_right(log.prompts, stop)]
    if len(prompts) > _MAX_COMMANDS:
        raise UsageError(f"It holds more than {_MAX_COMMANDS:,} commands.", "Split it, or keep the results alone.")
    for first, end in zip([start, *(line + 1 for line in prompts)], [*prompts, stop], strict=True):
        if text := "\n".join(log.raw[first:end]).strip():
            opened, closed = first != start or start == 0, end != stop or stop == len(log.raw) or log.is_prompt(stop)
            if failure := _failure(text, opened, closed):
                yield Outcome(line=first, failure=failure)


def _failure(text: str, opened: bool, closed: bool) -> Failure | None:
    """Text that is not opened may be the last words of the result before it; if not closed, the next one's first.

    Programs that succeed print errors too, and some crash as they exit.
    """
    if not closed:
        ends = [found.end() for found in _DEATH.finditer(text)]
        if not ends:
            return diagnose(text, fatal_only=True) or spoiled(text.split("\n"))
        text = text[: ends[-1]]
    if not opened and not _DEATH.search(text):  # a runtime tries several paths for a library
        text = "\n".join(line for line in text.split("\n") if "dlopen failed" not in line)
    failure = diagnose(text)
    if failure and (failure.cause not in _ALSO_CHATTER if opened else failure.cause in _OF_A_MODEL):
        return failure
    return failure and (diagnose(text, fatal_only=True) or spoiled(text.split("\n")))


def _cause(text: str) -> Failure | None:
    if runner_lines.looks_like(text):
        try:
            runner_lines.one_process(Output(stdout=text))
        except Failed as error:
            return None if error.cause == "no_result" else Failure(error.cause, error.message, error.hint)
    return diagnose(text)


def _outcome(finding: Finding, text: str) -> Outcome:
    measurement, failure = finding.measurement, None
    if finding.lacking:
        failure = _cause(text)
        if measurement and not (failure and measurement.rounds_ms):
            notice = Notice("cut_short", f"{finding.lacking} What it holds is shown.")
            measurement, failure = replace(measurement, notices=(*measurement.notices, notice)), None
        else:
            measurement, failure = None, failure or Failure("no_result", finding.lacking, _WHOLE_LOG)
    return Outcome(
        line=finding.line,
        configuration=finding.configuration,
        device=finding.device,
        measurement=measurement,
        failure=failure,
        launch_of=finding.launch_of,
        read_as=finding.read_as,
    )
