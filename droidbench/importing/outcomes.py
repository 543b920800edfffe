"""How each process in a log ended: with a result, or with a failure and its cause."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.errors import Failed, UsageError
from droidbench.programs import formats, runner_lines
from droidbench.programs.base import Output
from droidbench.programs.failures import diagnose
from droidbench.programs.log import Finding, Log, check_count
from droidbench.programs.rounds import RoundPattern
from droidbench.record.base import Failure, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

_MAX_COMMANDS = 100_000
_WHOLE_LOG = "Import the whole log. If the program itself stopped there, run it again."
_KNOWN = (
    "droidbench reads the logs of benchmark_bin, aiot_benchmark, benchmark_model, benchncnn, MNN, "
    "onnxruntime_perf_test, caffe time and PaddleX, and a CSV column of latencies. For any other that has a line for "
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


def outcomes(text: str, pattern: RoundPattern | None = None, column: str | None = None) -> list[Outcome]:
    """One for each process, in the log's order. With none, raise UsageError."""
    log = Log(text)
    if not log.text.strip():
        raise UsageError("It is empty.", "Several programs print their results to stderr: save that too, with 2>&1.")
    findings = formats.read(log, pattern, column)
    found: list[Outcome] = []
    done = 0  # the lines before this one are accounted for
    for finding, following in zip(findings, [*(each.line for each in findings[1:]), len(log.raw)], strict=False):
        start, stop = finding.line, finding.end + 1
        if finding.lacking:  # its cause may lie anywhere between its neighbours
            before, after = _command_around(log, finding)
            start, stop = max(before, done), max(min(after, following), stop)
        found += _failures(log, done, start)
        found.append(_outcome(finding, "\n".join(log.raw[start:stop]) if finding.lacking else ""))
        done = max(done, stop)
    found += _failures(log, done, len(log.raw))
    if not found and (failure := diagnose(log.text)):
        found = [Outcome(line=0, failure=failure)]
    if not found and column is not None:
        raise UsageError("It has no column of numbers.", "--column is for CSV files. For other logs, leave it out.")
    if not found and pattern:
        raise UsageError("No line matches --round-pattern.", "Put it in single quotes, and check it against the log.")
    if not found:
        raise UsageError("Its format is unknown: it holds no result and no known failure.", _KNOWN)
    check_count(found)
    return found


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
            return diagnose(text, fatal_only=True)
        text = text[: ends[-1]]
    failure = diagnose(text)
    if failure and (failure.cause not in _ALSO_CHATTER if opened else failure.cause in _OF_A_MODEL):
        return failure
    return failure and diagnose(text, fatal_only=True)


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
    )
