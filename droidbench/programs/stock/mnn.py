"""MNN's benchmark.out."""

import posixpath
import re
from dataclasses import dataclass, field

from droidbench.errors import UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import printed
from droidbench.programs.log import NUMBER, Finding, Log, check_count, count_in
from droidbench.programs.options import check_options
from droidbench.record.backends import CPU, OPENCL, VULKAN
from droidbench.record.launch import Aggregate, Effective, Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_FORWARD_TYPE = {CPU: 0, OPENCL: 3, VULKAN: 7}  # MNNForwardType
_HIGH, _LOW = 1, 2  # BackendConfig::PrecisionMode
_WIDE_TUNING = "4"  # MNNGpuMode's default. On a GPU, the argument for threads is this mode
# On Android, MNN's library tells of a fallback or an error in logcat alone. This prints what that process logged.
_WITH_LOGCAT = (
    'since=$(date "+%m-%d %H:%M:%S.000"); "$@" & pid=$!; wait $pid; status=$?; '
    'logcat -d -v tag -T "$since" --pid=$pid -s MNNJNI 2>/dev/null; exit $status'
)

_BACKEND = re.compile(r"Forward type:\s*([\w/]+)")
_SETTING = re.compile(r"\b(\w{1,40}) ?= ?([\d.]{1,20})")
_MARK = r"\[ [-\u2013] \]"  # a word processor makes a dash of the hyphen, and curls apostrophes
_ROW = re.compile(
    rf"{_MARK}\s*+(\S.*?)(?<=\S)\s*+max\s*=\s*({NUMBER}) ?ms\s+min\s*=\s*({NUMBER}) ?ms\s+avg\s*=\s*({NUMBER}) ?ms"
)
_ROW_START = re.compile(rf"{_MARK}\s*(\S+)")
_FELL_BACK = re.compile(r"Can.t Find type=(\d{1,9}) backend, use 0 instead")
_FORWARD_TYPES = {"3": "opencl", "6": "opengl", "7": "vulkan"}


class Mnn(stock.Stock):
    name = "mnn"
    runtime = "mnn"
    formats = frozenset({"opaque"})
    backends = tuple(_FORWARD_TYPE)
    how_to_build = "Build benchmark.out in MNN's source tree"
    features = frozenset({"backend", "threads", "power_mode", "precision", "warmup", "options"})
    binds_cores = False
    stays_bound = False

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        if not info.path.endswith(".mnn"):
            raise UsageError(f"MNN's benchmark times .mnn files, and {info.name} is not one.", "Name each file.")
        if configuration.power_mode not in (None, "high"):
            raise UsageError(
                f"MNN's benchmark has no power mode {configuration.power_mode}: it moves itself to the fastest cores.",
                "Leave out --power-mode.",
            )
        check_options(self.name, configuration.options, {"gpu_mode": ()})
        if count_in(mode := configuration.options.get("gpu_mode", _WIDE_TUNING)) is None:
            raise UsageError(f"gpu_mode is {mode!r}.", "Give the sum of MNNGpuMode's values, such as 68.")

    def invocation(self, job: Job) -> Invocation:
        configuration = job.configuration
        gpu = configuration.runs_on is not CPU
        half = configuration.precision == "fp16" or (gpu and configuration.precision != "fp32")
        positions = (
            posixpath.dirname(job.model),  # it times every file in a folder
            job.repeats,
            job.warmup,
            _FORWARD_TYPE[configuration.runs_on],
            configuration.options.get("gpu_mode", _WIDE_TUNING) if gpu else stock.threads(job),
            _LOW if half else _HIGH,
        )
        return Invocation(argv=(job.binary, *map(str, positions)), wrapper=("sh", "-c", _WITH_LOGCAT, "sh"))

    def measurement(self, output: Output, job: Job) -> Measurement:
        log = Log(printed(output))
        measurement = self.whole_result(log, read(log), output, job)
        if measurement.repeats is not None and measurement.warmup is None:
            raise stock.no_result(
                output, "This MNN benchmark has no warm-up argument, so it misread the others.", "Use a newer build."
            )
        return measurement


def fell_back_from(lines: list[str]) -> str | None:
    """The backend that MNN's library says, in these lines, that it lacks."""
    found = next(filter(None, map(_FELL_BACK.match, lines)), None)
    return _FORWARD_TYPES.get(found[1], f"forward type {found[1]}") if found else None


@dataclass
class _Process:
    line: int
    settings: dict[str, str] = field(default_factory=dict)  # none, for rows that have no header above them
    rows: list[tuple[int, str | None, Aggregate | None]] = field(default_factory=list)


def read(log: Log) -> list[Finding]:
    processes = [process := _Process(0)]
    for number, line in enumerate(log.lines):
        if backend := _BACKEND.match(line):
            process = _Process(number, {"backend": backend[1].lower(), **dict(_SETTING.findall(line))})
            processes.append(process)
        elif log.is_prompt(number):
            processes.append(process := _Process(number))
        elif "Benchmarking... loop" in line:
            process.settings |= _SETTING.findall(line)
        elif _FELL_BACK.match(line):  # which may be kept after the rows, as it goes to logcat
            process.settings["fell_back"] = "true"
        elif start := _ROW_START.match(line):
            row = _ROW.match(line)
            aggregate = Aggregate(mean_ms=float(row[4]), min_ms=float(row[3]), max_ms=float(row[2])) if row else None
            first = "backend" in process.settings and not process.rows
            if row or first or number == len(log.lines) - 1 or "max =" in line:
                process.rows.append((number, (row or start)[1], aggregate))
                check_count(process.rows)
    findings: list[Finding] = []
    for process in processes:
        if "backend" in process.settings and not process.rows:
            process.rows.append((process.line, None, None))
        findings += [_finding(process, *row) for row in process.rows]
        check_count(findings)
    return findings


def _finding(process: _Process, line: int, model: str | None, aggregate: Aggregate | None) -> Finding:
    settings = process.settings
    warmup, repeats = count_in(settings.get("warmup")), count_in(settings.get("loop"))
    whole = aggregate and aggregate.mean_ms
    backend = None if settings.get("backend") == "n/a" else settings.get("backend")  # the one asked for
    effective = Effective(backend="cpu" if "fell_back" in settings else None)
    measurement = Measurement(
        aggregate=aggregate,
        warmup=warmup,
        repeats=repeats,
        effective=effective,
        notices=stock.unproven(backend, effective),
        details={f"settings.{name}": value for name, value in settings.items()},
    )
    return Finding(
        line=line,
        end=line,
        began=process.line,
        configuration=Configuration(
            model=model,
            runtime="mnn",
            program=Mnn.name,
            backend=backend,
            threads=count_in(settings.get("thread")),
            warmup=warmup,
            repeats=repeats,
        ),
        measurement=measurement if whole else None,
        lacking=None if whole else "MNN's line of times is cut short, missing or all zero.",
        ending="listed",
    )
