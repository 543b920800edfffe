"""ONNX Runtime's onnxruntime_perf_test: its summary, and its file with a row for each inference."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import failed, printed
from droidbench.programs.log import COUNT, NUMBER, Block, Finding, Log, blocks, check_count, count_in, scaled
from droidbench.programs.logs.rounds import check_rounds
from droidbench.programs.options import check_options, with_option_as_backend
from droidbench.record.backends import BACKENDS, CPU, NNAPI, QNN, XNNPACK
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.launch import Aggregate, Effective, Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.text import decode

_ROUNDS_FILE = "rounds.csv"
_S, _MB = 1000, 2**-20
_OPTIONS = {"provider": "-e", "provider_options": "-i", "optimization_level": "-o"}
_PROVIDER_OPTIONS = {QNN: {"provider_options": "backend_path|libQnnHtp.so"}}
_PERCENTILES = ("Min", "Max", "P50", "P90", "P99")
_LINES = {
    "provider": r"[Uu]sing (\w+)ExecutionProvider",
    "threads": rf"Setting intra_op_num_threads to ({COUNT})",
    "init": rf"Session creation time cost:\s*({NUMBER}) s",
    "first": rf"First inference time cost:\s*({NUMBER}) ms",
    "requests": rf"Total (?:inference requests|iterations):\s*({COUNT})",
    "mean": rf"Average (?:inference )?time cost(?: total)?:\s*({NUMBER}) ms",
    "peak": rf"Peak working set size:\s*({NUMBER}) bytes",
    "runs": rf"Runs:\s*({COUNT})$",
    **{name: rf"{name} Latency(?: is|:)\s*({NUMBER}) ?s" for name in _PERCENTILES},
}
_COMMAND = re.compile(r"onnxruntime_perf_test(?:\.exe)?\s+(?=-|\S{1,999}\.(?:onnx|ort)\b)")
_MODEL = re.compile(r"""(?:^|[\s"'])([^\s"'$`%|]{1,999}\.(?:onnx|ort))(?![^\s"';])""")
# Printed with -v. A provider that is registered may still take no node.
_TOOK_NOTHING = re.compile(r"number of nodes supported by (\w+): 0$|All nodes placed on \[CPUExecutionProvider\]")
# Name, seconds, peak bytes, CPU percent, index. A spreadsheet may have saved it with semicolons and decimal commas.
_ROW = re.compile(
    rf'"?([^,;\t"]*)"?([,;\t]) ?"?([0-9]{{1,9}}(?:(?!\2)[.,][0-9]{{1,30}})?(?:[eE][-+]?[0-9]{{1,2}})?)"?\2 ?'
    rf'"?([0-9]{{6,15}})"?\2 ?"?-?{COUNT}"?\2 ?"?({COUNT})"?\2*$'
)


class OnnxRuntimePerfTest(stock.Stock):
    name = "onnxruntime_perf_test"
    runtime = ONNXRUNTIME
    formats = frozenset({"onnx", "ort"})
    backends = (CPU, XNNPACK, NNAPI, QNN)
    for_other_backends = "Name another with --option provider=NAME."
    how_to_build = "Build it in ONNX Runtime's source tree"
    features = frozenset({"backend", "threads", "power_mode", "options"})
    binds_cores = False
    default_warmup = 1

    def configurations(
        self, plan: Plan, info: ModelInfo, expand: Callable[[Plan], list[Configuration]]
    ) -> list[Configuration]:
        """Its build may have any provider, and each is labelled with its own name."""
        named = [*plan.sweeps.get("provider", ()), plan.options.get("provider", CPU.name)]
        return expand(with_option_as_backend(plan, "provider", [*(each.name for each in self.backends), *named]))

    def check_backend(self, configuration: Configuration) -> None:
        if configuration.backend in BACKENDS:
            super().check_backend(configuration)

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        check_options(self.name, configuration.options, dict.fromkeys(_OPTIONS, ()))
        for tensor in info.inputs:
            if -1 in (tensor.shape or ())[1:]:
                raise UsageError(
                    f"onnxruntime_perf_test would set the free dimensions of {tensor.name} to 1.",
                    "Use --program runner with --input-shape, or export the model with a fixed shape.",
                )

    def invocation(self, job: Job) -> Invocation:
        backend = job.configuration.runs_on
        given = {} if backend is CPU else {"provider": backend.name, **_PROVIDER_OPTIONS.get(backend, {})}
        options = [
            word for key, value in (given | job.configuration.options).items() for word in (_OPTIONS[key], value)
        ]
        # -I makes up the inputs. The program appends to its file, which is new because the scratch folder is.
        flags = ("-m", "times", "-r", str(job.repeats), "-x", str(stock.threads(job)), "-I", "-s", *options)
        return Invocation(
            argv=(job.binary, *flags, job.model, f"{job.scratch}/{_ROUNDS_FILE}"), collect=(_ROUNDS_FILE,)
        )

    def measurement(self, output: Output, job: Job) -> Measurement:
        log = Log(printed(output))
        summary = self.whole_result(log, read(log), output, job)
        series = _series(Log(decode(output.files.get(_ROUNDS_FILE, b""))))
        if not series:  # it could not open the file, or its columns have changed: the summary stands
            return summary
        if len(series[-1].times_ms) != summary.repeats:
            raise failed(output, f"Its file holds {len(series[-1].times_ms)} of {summary.repeats} rounds.")
        return replace(summary, rounds_ms=tuple(series[-1].times_ms), aggregate=None)


_CONFIGURATION = Configuration(runtime=ONNXRUNTIME, program=OnnxRuntimePerfTest.name)


@dataclass
class _Series:
    line: int
    end: int
    name: str
    peak_bytes: int
    last: int = -1
    times_ms: list[float] = field(default_factory=list)


def _series(log: Log) -> list[_Series]:
    found: list[_Series] = []
    for number, line in enumerate(log.lines):
        if row := _ROW.match(line):
            if not found or int(row[5]) <= found[-1].last:
                found.append(_Series(number, number, row[1].strip(), int(row[4])))
                check_count(found)
            elif int(row[4]) != found[-1].peak_bytes:  # which is the same on all rows: this one holds a user's totals
                continue
            found[-1].end, found[-1].last = number, int(row[5])
            found[-1].times_ms.append(scaled(row[3].replace(",", "."), _S))
            check_rounds(found[-1].times_ms)
    return found


def read(log: Log) -> list[Finding]:
    """A finding for each summary and each series of rows, but one for both where they tell of the same process."""
    opening, closing = ("provider", "threads", "init"), ("init", "mean", "runs", "Min")
    summaries = blocks(log, _LINES, opening, closing) if "time cost" in log.text or "intra_op" in log.text else []
    unpaired = {(block.count("requests"), block.number("peak")): block for block in summaries if "mean" in block}
    pairs = [(series, unpaired.pop((len(series.times_ms), series.peak_bytes), None)) for series in _series(log)]
    paired = {id(block) for _, block in pairs}
    findings = [
        *(_of_series(log, series, block) for series, block in pairs),
        *(_of_summary(block) for block in summaries if id(block) not in paired and _is_process(block)),
    ]
    findings.sort(key=lambda finding: finding.line)
    starts = [0, *(finding.end + 1 for finding in findings)]
    return [_labelled(log, finding, start) for finding, start in zip(findings, starts, strict=False)]


def _labelled(log: Log, finding: Finding, start: int) -> Finding:
    """The output names no model and seldom a provider, so these are taken from a command line above it."""
    lines = [log.lines[at] for at in range(start, finding.end) if log.one_command(at, finding.line)]
    stated, measurement = finding.configuration, finding.measurement
    commands = [line for line in "\n".join(lines).replace("\\\n", " ").split("\n") if _COMMAND.search(line)]
    if commands and len(parts := _COMMAND.split(commands[-1])) == 2:
        words = parts[1]
        provider, threads = (re.search(rf"(?:^|\s)-{flag}[ =]+[\"']?([^\s\"';]+)", words) for flag in "ex")
        models = set(_MODEL.findall(words))
        hidden = re.search(r"[$`%]|plugin_ep", words)  # a variable may hold -e, or its value
        backend = provider[1].lower() if provider and provider[1].isalnum() else None if hidden else "cpu"
        stated = replace(
            stated,
            model=models.pop() if len(models) == 1 else stated.model,
            backend=stated.backend or backend,
            threads=stated.threads or count_in(threads and threads[1]) or None,
        )
    if measurement and (idle := next(filter(None, map(_TOOK_NOTHING.search, lines)), None)):
        stated = replace(stated, backend=stated.backend or (idle[1] or "cpu").lower())
        measurement = replace(measurement, effective=Effective(backend="cpu"))
    return dataclasses.replace(finding, configuration=stated, measurement=measurement)


def _is_process(block: Block) -> bool:
    return any(label in block for label in ("threads", "init", "mean"))  # not the statistics at the end of a file


def _of_summary(block: Block) -> Finding:
    low, high, median, p90, p99 = (block.number(name, _S) for name in _PERCENTILES)
    repeats = block.count("requests") or block.count("runs")
    measurement = Measurement(
        init_ms=block.number("init", _S),
        first_ms=block.number("first"),
        aggregate=Aggregate(
            mean_ms=block.number("mean"), min_ms=low, max_ms=high, median_ms=median, p90_ms=p90, p99_ms=p99
        ),
        repeats=repeats,
        peak_rss_mb=block.number("peak", _MB),
    )
    return Finding(
        line=block.line,
        end=block.end,
        configuration=replace(
            _CONFIGURATION,
            backend=(block.text("provider") or "").lower() or None,
            threads=block.count("threads") or None,  # 0 leaves it to the runtime
            repeats=repeats,
        ),
        measurement=measurement if "mean" in block else None,
        lacking=None if "mean" in block else "onnxruntime_perf_test's summary is cut short: it lacks the average.",
    )


def _of_series(log: Log, series: _Series, block: Block | None) -> Finding:
    summary = _of_summary(block) if block else Finding(line=series.line, end=series.end, configuration=_CONFIGURATION)
    done = len(series.times_ms)
    measurement = summary.measurement or Measurement(peak_rss_mb=series.peak_bytes * _MB)
    torn = series.end + 1 < len(log.lines) and log.lines[series.end + 1].startswith(f"{series.name},")
    return Finding(
        line=min(series.line, summary.line),
        end=max(series.end, summary.end),
        configuration=replace(summary.configuration, model=series.name or None, repeats=done),
        measurement=replace(measurement, rounds_ms=tuple(series.times_ms), repeats=done, aggregate=None),
        lacking="The file of inferences is cut short, or lacks rows." if torn or series.last + 1 != done else None,
        ending="marked" if block else "open",
    )
