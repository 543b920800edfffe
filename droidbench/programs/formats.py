"""Find every result in a log, whichever programs wrote it."""

import dataclasses
from bisect import bisect_right
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs import runner_lines
from droidbench.programs.log import Finding, Log, check_count
from droidbench.programs.logs import (
    caffe_time,
    latency_column,
    litert_delegates,
    litert_profile,
    paddle_legacy,
    paddle_profile,
    paddlex,
    rounds,
    stage_lines,
)
from droidbench.programs.logs.llm import turns
from droidbench.programs.stock import benchmark_bin, benchmark_model, benchncnn, mnn, onnxruntime_perf_test
from droidbench.record.base import LITERT, PADDLE_LITE, Notice
from droidbench.record.launch import Effective, Measurement

Reader = Callable[[Log], list[Finding]]

# Each reader, and words in lower case of which a log of its format has at least one. They spare it the other logs.
_TIMES: tuple[tuple[Reader, tuple[str, ...]], ...] = (
    (benchmark_bin.read, (" info", "(unit")),
    (paddle_legacy.read, ("average", "avg", "repeats=")),
    (benchmark_model.read, ("starting!", "verbosely", "session in", "count=", "inference", "benchmarking failed")),
    (benchncnn.read, ("avg", "loop_count")),
    (mnn.read, ("[ - ]", "forward type")),
    (onnxruntime_perf_test.read, ("time cost", "intra_op", ",", ";", "\t")),
    (caffe_time.read, ("forward", "testing for")),
    (rounds.read, ("round", "input name[")),
)
# What these find belongs to the times that the same process printed, where there are any.
_PARTS: tuple[tuple[Reader, tuple[str, ...]], ...] = (
    (paddle_profile.read, ("profiler summary", "operatortype")),
    (litert_profile.read, ("node type",)),
    (stage_lines.read, ("batch ",)),
)
_PROFILED = Notice("profiled", "Operators were profiled during these inferences, which slows them a little.")


def read(
    log: Log, pattern: rounds.RoundPattern | None = None, column: str | None = None, sheets_in: str | None = None
) -> list[Finding]:
    """The results, in the log's order. A table of numbers is looked for last, in `sheets_in` if that is given."""
    lower = log.text.lower()

    def each_of(readers: Sequence[tuple[Reader, tuple[str, ...]]]) -> list[list[Finding]]:
        return [reader(log) for reader, words in readers if any(word in lower for word in words)]

    if column is not None:
        if "n_prompt" in lower and "build_commit" in lower:
            raise UsageError("A column of llama-bench's would pool prefill with decode.", "Leave out --column.")
        return latency_column.read(log, column)
    times = pattern.read(log) if pattern else [finding for found in each_of(_TIMES) for finding in found]
    if pattern and not times:
        return []
    own = runner_lines.read(log)
    if not pattern and not own and any(word in lower for word in turns.WORDS):
        times += turns.read(log, is_alone=not times)
    stages = [each for each in own if each.measurement and not each.measurement.rounds_ms]
    findings = _in_order([*times, *(each for each in own if not each.measurement or each.measurement.rounds_ms)])
    for parts in (stages, *each_of(_PARTS)):
        findings = _attached(findings, parts, log)
    check_count(findings)
    if findings:
        return _with_fallbacks(findings, log) if "delegate" in lower or "find type=" in lower else findings
    sheet = log if sheets_in is None else Log(sheets_in)
    return paddlex.read(sheet) or latency_column.read(sheet)


def _with_fallbacks(findings: list[Finding], log: Log) -> list[Finding]:
    """A user's own program prints bare times. Its runtime may say beside them that it fell back to the CPU."""
    found, start = [], 0
    for finding in findings:
        stop = len(log.lines) if finding is findings[-1] else finding.end + 1  # stderr may have been saved last
        if finding.measurement and not finding.configuration.runtime:
            lines = [log.lines[at] for at in range(start, stop) if log.one_command(at, finding.line)]
            if asked := litert_delegates.fell_back_from(lines) or mnn.fell_back_from(lines):
                finding = dataclasses.replace(
                    finding,
                    configuration=replace(finding.configuration, backend=asked),
                    measurement=replace(finding.measurement, effective=Effective(backend="cpu")),
                )
        found.append(finding)
        start = max(start, stop)
    return found


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.line)


def _attached(findings: list[Finding], parts: list[Finding], log: Log) -> list[Finding]:
    """Give each table of operators or stages to its process's result, or else make it a result of its own."""
    if not parts:
        return findings
    runtime = parts[0].configuration.runtime
    owners = [at for at, each in enumerate(findings) if not runtime or each.configuration.runtime == runtime]
    owners = owners or [at for at, each in enumerate(findings) if each.configuration.runtime is None]
    reach = 1 if runtime == LITERT else 2  # LiteRT's tables follow their summary; others may come before theirs
    starts = [findings[at].line for at in owners]
    taken: dict[int, Finding] = {}
    alone = []
    for index, part in enumerate(parts):
        # With as many of each, order decides: two streams may have been saved one after the other.
        before = bisect_right(starts, part.line) - 1
        near = owners[index : index + 1] if len(owners) == len(parts) else owners[max(before, 0) : before + reach]
        near = [at for at in near if at not in taken and log.one_command(findings[at].line, part.line)]
        if near:
            taken[min(near, key=lambda at: _distance(findings[at], part))] = part
        else:
            alone.append(part)
    joined = [_joined(finding, taken[at]) if at in taken else finding for at, finding in enumerate(findings)]
    return _in_order([*joined, *alone])


def _distance(one: Finding, other: Finding) -> int:
    return max(one.line - other.end, other.line - one.end, 0)


def _joined(whole: Finding, part: Finding) -> Finding:
    measurement, extra = whole.measurement, part.measurement or Measurement()
    if measurement:
        # Paddle Lite's profiler prints from inside the timed call. LiteRT's only reads the clock there.
        profiled = bool(extra.ops and part.configuration.runtime)
        prints = part.configuration.runtime == PADDLE_LITE
        measurement = replace(
            measurement,
            ops=extra.ops or measurement.ops,
            stages=measurement.stages or extra.stages,
            details=measurement.details | extra.details,
            profiled=measurement.profiled or prints,
            notices=(*measurement.notices, *extra.notices, *((_PROFILED,) if profiled and not prints else ())),
        )
    return dataclasses.replace(
        whole,
        line=min(whole.line, part.line),
        end=max(whole.end, part.end),
        configuration=replace(
            whole.configuration,
            runtime=whole.configuration.runtime or part.configuration.runtime,
            backend=whole.configuration.backend or part.configuration.backend,
        ),
        measurement=measurement,
        lacking=whole.lacking or part.lacking,
    )
