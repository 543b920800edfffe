"""How each process in a log ended: with a result, or with a failure and its cause."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs import formats
from droidbench.programs.failures import diagnose
from droidbench.programs.log import Finding, Log, check_count
from droidbench.programs.rounds import RoundPattern
from droidbench.record.base import Failure, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

_WHOLE_LOG = "Import the whole log. If the program itself stopped there, run it again."
_KNOWN = (
    "droidbench reads the logs of benchmark_bin, aiot_benchmark, benchmark_model, benchncnn, MNN, "
    "onnxruntime_perf_test, caffe time and PaddleX, and a CSV column of latencies. For any other that has a line for "
    "each round, give --round-pattern, such as 'took ([0-9.]+) ms'."
)
# Between results, these are as likely to come from a slip at the prompt as from a benchmark.
_ALSO_CHATTER = ("disconnected", "no_result", "no_space", "permission", "wrong_abi")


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
    for index, finding in enumerate(findings):
        following = findings[index + 1].line if index + 1 < len(findings) else len(log.raw)
        start, stop = _command_around(log, finding)
        start, stop = max(start, done), max(min(stop, following), finding.end + 1)
        found += _failures(log, done, start)
        if not finding.lacking and finding.line > start:
            found += _failures(log, start, finding.line, fatal_only=True)
        found.append(_outcome(finding, "\n".join(log.raw[start:stop]) if finding.lacking else ""))
        done = max(done, stop if finding.lacking else finding.end + 1)
        if done < stop and (following > stop or index + 1 == len(findings)):
            found += _failures(log, done, stop, fatal_only=True)  # a crash after a whole result takes nothing from it
            done = stop
    found += _failures(log, done, len(log.raw))
    if not found and (failure := diagnose(log.text)):
        found = [Outcome(line=0, failure=failure)]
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


def _failures(log: Log, start: int, stop: int, *, fatal_only: bool = False) -> Iterator[Outcome]:
    """The commands among these lines that failed before they printed any part of a result."""
    prompts = log.prompts[bisect_left(log.prompts, start) : bisect_left(log.prompts, stop)]
    check_count(prompts)
    for first, end in zip([start, *(line + 1 for line in prompts)], [*prompts, stop], strict=True):
        if text := "\n".join(log.raw[first:end]).strip():
            failure = diagnose(text, fatal_only=fatal_only)
            if failure and failure.cause in _ALSO_CHATTER:
                failure = diagnose(text, fatal_only=True)
            if failure:
                yield Outcome(line=first, failure=failure)


def _outcome(finding: Finding, text: str) -> Outcome:
    measurement, failure = finding.measurement, None
    if finding.lacking:
        failure = diagnose(text)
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
