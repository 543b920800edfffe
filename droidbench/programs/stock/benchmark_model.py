"""benchmark_model: TensorFlow Lite's, and LiteRT's successor of the same name."""

import re

from msgspec.structs import replace

from droidbench.errors import Unsupported, UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import failed, printed
from droidbench.programs.log import COUNT, NUMBER, Block, Finding, Log, blocks, count_in, scaled
from droidbench.programs.logs import benchmark_options, litert_delegates, litert_profile
from droidbench.programs.stock.delegates import DELEGATES, proved
from droidbench.record.backends import CPU, OPENCL, Backend
from droidbench.record.base import LITERT
from droidbench.record.launch import Aggregate, Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_US = 0.001
_A_DAY_S = 86400
# Flags that would change a result and leave its label as it was.
_NOT_OPTIONS = re.compile(
    r"graph|num_threads|num_runs|warmup_\w+|m(in|ax)_secs|use_(gpu|cpu|npu|nnapi|hexagon|profiler)|gpu_backend"
    r"|gpu_precision(_loss_allowed)?|(nnapi_)?allow_fp16|input_layer(_shape)?|enable_op_profiling|external_delegate_path"
)
# Each build reads one of these: TensorFlow Lite's, LiteRT's earlier ones, and LiteRT's later ones.
_PRECISION_FLAGS = ("gpu_precision_loss_allowed", "allow_fp16", "gpu-precision")
# A build may ignore these, because its output shows what came of them.
_SEEN_FLAGS = ("warmup_min_secs", "min_secs", "max_secs", "gpu_backend", "enable_op_profiling", "use_profiler")
_LINES = {
    "start": r"STARTING!",
    "settings": r"Log parameter values verbosely",  # the app's first line, as it prints no STARTING!
    "threads": rf"Num threads: \[(-?{COUNT})\]",
    "graph": r"Graph: \[(.*)\]",
    "loaded": r"Load(?:ed model|ing model from:) (.+)",
    "init": rf"Initialized session in ({NUMBER}) ?ms",
    "summary": r"(?:Average i|I)nference timings in us: (.*)",
    "footprint": r"Memory footprint delta from the start of the tool \(MB\): (.*)",
    "peak": rf"(?:Overall peak memory footprint \(MB\) via periodic monitoring|Peak memory):\s*({NUMBER})",
    "failed": r"Benchmarking failed",
    # LiteRT's summary, which is in milliseconds
    "init_ms": rf"Model initialization:\s*({NUMBER}) ms",
    "first_ms": rf"(?:Warmup \(first\)|First inference):\s*({NUMBER}) ms",
    "warmup_ms": rf"Warmup \(avg\):\s*({NUMBER}) ms \(({COUNT}) runs",
    "avg_ms": rf"Inference \(avg\):\s*({NUMBER}) ms \(({COUNT}) runs",
    **{f"{name}_ms": rf"Inference \({name}\):\s*({NUMBER}) ms" for name in ("min", "max", "median")},
}
_PAIR = re.compile(rf"(?:^|(?<=[ ,]))([A-Za-z][\w ()]{{0,20}}?)(?:=|: )({NUMBER})")


class BenchmarkModel(stock.Stock):
    name = "benchmark_model"
    runtime = LITERT
    formats = frozenset({"tflite"})
    backends = (CPU, OPENCL, *DELEGATES)
    features = frozenset(
        {"backend", "threads", "power_mode", "precision", "batch", "input_shape", "warmup", "options", "profile"}
    )
    binds_cores = False

    def download_for(self, backend: Backend) -> str:
        """LiteRT's build takes no delegates."""
        return f"{self.name}-tflite" if backend.processor == "NPU" else self.name

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        for key in configuration.options:
            if not re.fullmatch(r"\w[\w-]*", key) or _NOT_OPTIONS.fullmatch(key.replace("-", "_")):
                raise UsageError(
                    f"{key!r} cannot be an option of benchmark_model.",
                    "Use droidbench's flag for it, or give the whole command line with --command.",
                )
        if not configuration.runs_on.precision and configuration.precision == "fp16" != info.precision:
            raise Unsupported("benchmark_model has no sure way to ask for fp16 on the CPU.", "Use --backend opencl.")

    def invocation(self, job: Job) -> Invocation:
        return Invocation(argv=(job.binary, *(f"--{name}={value}" for name, value in _flags(job).items())))

    def measurement(self, output: Output, job: Job) -> Measurement:
        log = Log(printed(output))
        measurement = self.whole_result(log, read(log), output, job)
        if output.exit_status in (1, 255):  # the summary is printed even when inferences fail
            raise failed(output, "benchmark_model printed its times, and then said that it had failed.")
        _check_flags_were_read(log, output, job)
        measurement = proved(measurement, log.text, job)
        ops = next((table.measurement.ops for table in litert_profile.read(log) if table.measurement), ())
        if job.profile and not ops:
            raise failed(output, "benchmark_model printed no operator table.")
        return replace(measurement, ops=ops, profiled=bool(ops))


def _flags(job: Job) -> dict[str, object]:
    flags: dict[str, object] = {
        "graph": job.model,
        "num_threads": stock.threads(job),
        "warmup_runs": job.warmup,
        "num_runs": job.repeats,
        # The counts are only minimums until the times that stretch and cut them are out of the way.
        "warmup_min_secs": job.warmup_s,
        "min_secs": 0,
        "max_secs": _A_DAY_S,
    }
    if job.configuration.backend == "opencl":
        values = ("false", "false", "fp32") if job.configuration.precision == "fp32" else ("true", "true", "fp16")
        # LiteRT's builds do not know `cl`, and choose an API for themselves. The log says which.
        flags |= {"use_gpu": "true", "gpu_backend": "cl", **dict(zip(_PRECISION_FLAGS, values, strict=True))}
    if _resizes(job):
        flags["input_layer"] = ",".join(tensor.name for tensor in job.info.inputs)
        flags["input_layer_shape"] = stock.shapes_word(stock.shapes(job))
    if job.profile:
        flags |= {"enable_op_profiling": "true", "use_profiler": "true"}  # TensorFlow Lite's, and LiteRT's
    delegate = DELEGATES.get(job.configuration.runs_on)
    own = delegate.flags(job) if delegate else {}
    # The delegate's own list of options holds the user's already.
    given = {key: it for key, it in job.configuration.options.items() if key not in own or not key.endswith("_options")}
    return flags | own | given


def _check_flags_were_read(log: Log, output: Output, job: Job) -> None:
    """The program only warns of a flag that it does not know, and times the model without it."""
    unread = " ".join(line for line in log.raw if "Unconsumed cmdline flags" in line)
    ignored = [name for name in _flags(job) if f" --{name}=" in unread]
    if job.configuration.precision == "fp32" and set(_PRECISION_FLAGS) <= set(ignored):
        message = "This benchmark_model has no flag for the GPU's precision, so it ran in fp16."
        raise stock.no_result(output, message, "Use --program runner, or give a newer build with --binary.")
    if "input_layer_shape" in ignored:
        message = "This benchmark_model ignores --input_layer_shape, so it ran the model's own shape."
        raise stock.no_result(output, message, "Use --program runner, or give TensorFlow Lite's build with --binary.")
    for name in ignored:
        is_seen = name in _SEEN_FLAGS or (name == "use_xnnpack" and name not in job.configuration.options)
        if name not in _PRECISION_FLAGS and not is_seen:
            cure = "Leave it out" if name in job.configuration.options else "Give another build with --binary"
            raise stock.no_result(
                output, f"This benchmark_model ignores --{name}.", f"{cure}, or use --program runner."
            )


def _resizes(job: Job) -> bool:
    """A free dimension is stored as 1, so the flags are left out for that: LiteRT's builds may lack them."""
    stored = tuple(tuple(max(size, 1) for size in tensor.shape or ()) for tensor in job.info.inputs)
    return bool(stored) and stock.shapes(job) not in ((), stored)


def read(log: Log) -> list[Finding]:
    # Lines that may repeat within a process are gathered afterwards, from between its neighbours.
    found = blocks(
        log,
        _LINES,
        opening=("start", "settings", "threads", "graph", "loaded", "init"),
        closing=("init", "summary", "avg_ms", "failed"),
    )
    found = [block for block in found if set(block.found) - {"threads", "graph", "loaded", "peak", "footprint"}]
    starts = [0, *(before.end + 1 for before in found)]
    ends = [after.line for after in found[1:]] + [len(log.lines)]
    findings = []
    for block, start, end in zip(found, starts, ends, strict=False):
        closed = "summary" in block or "avg_ms" in block
        began = block.line if "start" in block or "settings" in block else 0
        own = range(max(began, start), block.end if closed else end)
        commands = [number for number in range(start, own.start) if "--use_" in log.lines[number]]
        numbers = [number for number in (*commands, *own) if log.one_command(number, block.line)]
        findings.append(_finding(log, block, numbers, began))
    return benchmark_options.with_rows(log, findings)


def _pairs(text: str) -> dict[str, str]:
    return {name.lower(): value for name, value in _PAIR.findall(text)}


def _phases(log: Log, numbers: list[int]) -> list[dict[str, float]]:
    """The warm-up's statistics, then those of the measured inferences."""
    phases = []
    for number in numbers:
        if (line := log.lines[number]).startswith("count="):
            pairs = _pairs(line.rpartition(" ")[0] if log.may_go_on(number) else line)
            phases.append({name: scaled(pairs[name], 1 if name == "count" else _US) for name in pairs})
    return phases


def _summary(log: Log, block: Block, has_phases: bool) -> dict[str, float]:
    """TensorFlow Lite's last line. Where its last figure may be cut, that is left to the statistics above it."""
    if "summary" not in block:
        return {}
    line, text = block.found["summary"][0], block.text("summary") or ""
    if log.may_go_on(line) and (has_phases or line < len(log.raw) - 1):
        text = text.rpartition(",")[0]
    return {name: scaled(value, _US) for name, value in _pairs(text).items()}


def _finding(log: Log, block: Block, numbers: list[int], began: int) -> Finding:
    backend, effective = litert_delegates.read([log.lines[number] for number in numbers])
    phases = _phases(log, numbers)
    summary = _summary(log, block, len(phases) > 1)
    timed = phases[-1] if phases else {}
    warm = phases[-2] if len(phases) > 1 else {}
    steady = None if "first" in timed else timed.get("curr")  # when all took the same time, nothing else is printed
    timed_ms = timed.get("avg", steady)
    mean_ms = summary.get("inference (avg)", summary.get("no stats", summary.get("inference")))
    if mean_ms is None and "avg_ms" in block:
        same = timed.get("count") == block.count("avg_ms", 2)  # the same figure, before it was rounded to 0.01 ms
        mean_ms = (same and timed_ms) or block.number("avg_ms")
    elif mean_ms is None and "summary" in block and warm:
        mean_ms = timed_ms
    warmup = block.count("warmup_ms", 2) if "count" not in warm else int(warm["count"])
    repeats = block.count("avg_ms", 2) if "count" not in timed else int(timed["count"])
    first_ms = summary.get("first inference", warm.get("first", warm.get("curr", block.number("first_ms"))))
    measurement = Measurement(
        init_ms=block.number("init") or summary.get("init") or block.number("init_ms"),
        first_ms=None if warmup == 0 else first_ms,
        aggregate=Aggregate(
            mean_ms=mean_ms,
            min_ms=timed.get("min", steady) or block.number("min_ms"),
            max_ms=timed.get("max", steady) or block.number("max_ms"),
            median_ms=timed.get("median") or block.number("median_ms"),
        ),
        warmup=warmup,
        repeats=repeats,
        peak_rss_mb=block.number("peak"),
        effective=effective,
        notices=stock.unproven(backend, effective),
        details={f"memory.{name}_delta_mb": size for name, size in _pairs(block.text("footprint") or "").items()},
    )
    lacking = None
    if "failed" in block:
        lacking = "benchmark_model says that it failed."
    elif mean_ms is None:
        lacking = "benchmark_model's log is cut short: it lacks the summary of the measured inferences."
    return Finding(
        line=block.line,
        end=block.end,
        began=began,
        configuration=Configuration(
            model=block.text("graph") or block.text("loaded"),
            runtime=LITERT,
            program=BenchmarkModel.name,
            backend=backend,
            threads=count_in(block.text("threads")),  # -1 leaves it to the runtime
            warmup=None if lacking else warmup,
            repeats=None if lacking else repeats,
        ),
        measurement=None if lacking else measurement,
        lacking=lacking,
    )
