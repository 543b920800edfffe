"""Paddle Lite's own benchmark_bin, from v2.10 on."""

import posixpath
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.errors import Unsupported, UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import printed
from droidbench.programs.log import Finding, Log, check_count, count_in, number_in, power_mode_in, shapes_in
from droidbench.programs.logs import paddle_profile
from droidbench.programs.options import OPENCL_TUNE_MODES, check_options
from droidbench.programs.stock import paddle_cores
from droidbench.record.backends import CPU, OPENCL
from droidbench.record.base import PADDLE_LITE, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Aggregate, Measurement, OutputTensor
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

CONVERTED = "converted.nb"
_OPTIONS = {"opencl_tune": OPENCL_TUNE_MODES, "enable_memory_profile": ("true", "false"), "run_delay": ()}
_INPUT_TYPES = ("float32", "int64")

_SECTIONS = ("opt", "device", "model", "runtime", "backend", "accurancy", "perf", "memory")  # in order, spelt so
_TITLE = re.compile(
    r"[-=]{3,40} ?(Opt|Device|Model|Runtime|Backend|Accurancy|Perf) Info\b|Time ?\(unit: ?ms\)|(Memory) Usage ?\(unit"
)
_FIELD = re.compile(r"([A-Za-z][\w ().-]{0,60}?)\s{0,9}[:=]\s*(.*)")
_OPT_FIELD = re.compile(r"(Load paddle model from|Save optimized model to) (.*)")
_OUTPUT = re.compile(r"-+ output tensor (\d{1,9}) -+")
_TIMES = ("init", "first", "min", "max", "avg")


class BenchmarkBin(paddle_cores.PaddleProgram):
    name = "benchmark_bin"
    runtime = PADDLE_LITE
    formats = frozenset({"paddle", "nb"})
    backends = (CPU, OPENCL)
    features = frozenset(
        {"backend", "threads", "power_mode", "precision", "batch", "input_shape", "warmup", "options", "profile"}
    )
    may_fall_back = False

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        check_options(self.name, configuration.options, _OPTIONS)
        if number_in(delay := configuration.options.get("run_delay", "0")) is None:
            raise UsageError(f"run_delay is {delay!r}, which is not a number.", "Give whole milliseconds.")
        for tensor in info.inputs:
            if tensor.dtype and tensor.dtype not in _INPUT_TYPES:
                raise Unsupported(
                    f"benchmark_bin cannot feed {tensor.dtype} to the input {tensor.name}.", "Use --program runner."
                )

    def invocation(self, job: Job) -> Invocation:
        options = job.configuration.options
        return Invocation(
            argv=(
                job.binary,
                f"--optimized_model_file={job.model}",
                *_flags(job),
                f"--warmup={job.warmup}",
                f"--repeats={job.repeats}",
                *(f"--{key}={options[key]}" for key in ("enable_memory_profile", "run_delay") if key in options),
            )
        )

    def conversion(self, job: Job) -> Invocation:
        """Convert a raw model into `converted.nb` in the scratch folder. The program cannot do so without a round."""
        if job.params:
            model: tuple[str, ...] = (f"--model_file={job.model}", f"--param_file={job.params}")
        else:
            model = (f"--uncombined_model_dir={posixpath.dirname(job.model)}",)
        # By a relative name: the program cuts a path at its first ".nb", and hands it unquoted to `rm -rf`.
        argv = (job.binary, *model, f"--optimized_model_file={CONVERTED}", *_flags(job), "--warmup=0", "--repeats=1")
        return Invocation(argv=argv, collect=(CONVERTED,))

    def measurement(self, output: Output, job: Job) -> Measurement:
        text = printed(output)
        log = Log(text)
        measurement = self.whole_result(log, read(log), output, job)
        ops = paddle_profile.read_ops(text, job.warmup)
        if job.profile and not ops:
            raise stock.no_result(
                output,
                "This benchmark_bin is built without the profiler.",
                "Build one that has it: droidbench toolchain build paddle-lite --profile",
            )
        floats = bool(job.info.outputs) and all(tensor.dtype == "float32" for tensor in job.info.outputs)
        return replace(
            measurement,
            ops=ops,
            profiled=paddle_profile.has_tables(text),
            outputs=_nan_outputs(measurement.details) if floats else (),
            notices=() if floats else measurement.notices,
        )


def _flags(job: Job) -> list[str]:
    configuration = job.configuration
    cpu = "arm" if job.arm else "x86"
    flags = [
        f"--input_shape={stock.shapes_word(stock.shapes(job))}",
        f"--threads={paddle_cores.threads(job)}",
        f"--power_mode={paddle_cores.power_mode(job)}",
    ]
    types = [tensor.dtype for tensor in job.inputs] or [tensor.dtype or "float32" for tensor in job.info.inputs]
    if "int64" in types:  # only then, since the flag is newer than the program
        flags.append(f"--input_data_type={':'.join(types)}")
    if configuration.backend != "opencl":
        return [
            *flags,
            f"--backend={cpu}",
            f"--cpu_precision={'fp16' if configuration.precision == 'fp16' else 'fp32'}",
        ]
    flags += [
        f"--backend=opencl,{cpu}",
        f"--gpu_precision={'fp32' if configuration.precision == 'fp32' else 'fp16'}",
        # Left out, it would be /data/local/tmp, where all models share one cache.
        f"--opencl_cache_dir={job.kernel_cache or job.scratch}",
    ]
    if "opencl_tune" in configuration.options:
        flags.append(f"--opencl_tune_mode={configuration.options['opencl_tune']}")
    return flags


@dataclass
class _Report:
    line: int
    end: int
    section: str
    fields: dict[str, str] = field(default_factory=dict)  # by "section.key"


def read(log: Log) -> list[Finding]:
    """A finding for each report. Keys are read by section: `init` is both a time and a size."""
    reports: list[_Report] = []
    report, tensor = None, ""
    for number, line in enumerate(log.lines):
        if title := _TITLE.match(line):
            section = (title[1] or title[2] or "perf").lower()
            if section == "memory" and not report:
                continue
            repeated = report and section == report.section and (title[1] or "perf.init" in report.fields)
            if not report or repeated or _SECTIONS.index(section) < _SECTIONS.index(report.section):
                reports.append(report := _Report(number, number, section))
                check_count(reports)
            report.section, report.end, tensor = section, number, ""
        elif not report:
            continue
        elif heading := _OUTPUT.fullmatch(line):
            tensor = f"output_tensor_{heading[1]}_"
        elif found := (_OPT_FIELD if report.section == "opt" else _FIELD).fullmatch(line):
            key = re.sub(r"\W+", "_", found[1].lower()).strip("_").replace("output_shape_nchw", f"{tensor}shape")
            name = f"{report.section}.{key}"
            wanted = report.section not in ("perf", "memory") or key in (*_TIMES, "peak")
            cut = name in ("perf.avg", "memory.peak") and log.ends_within(
                number, found[2], report.fields.get("perf.max", "")
            )
            if wanted and not cut and name not in report.fields and not key.startswith("out_"):
                report.fields[name], report.end = found[2], number
    return [_finding(report) for report in reports]


def _finding(report: _Report) -> Finding:
    fields = report.fields
    times = {key: number_in(fields.get(f"perf.{key}")) for key in _TIMES}
    configuration = _configuration(fields)
    missing = [key for key, value in times.items() if value is None]
    measurement = Measurement(
        init_ms=times["init"],
        first_ms=times["first"],
        aggregate=Aggregate(mean_ms=times["avg"], min_ms=times["min"], max_ms=times["max"]),
        warmup=configuration.warmup,
        repeats=configuration.repeats,
        peak_rss_mb=number_in(fields.get("memory.peak")),
        runtime_version=fields.get("runtime.benchmark_bin_version") or None,
        details={name: value for name, value in fields.items() if value and not name.startswith("perf.")},
        notices=tuple(
            Notice("nan_output", f"{tensor.name} has NaN or infinity. Unless it holds integers, it is wrong.")
            for tensor in _nan_outputs(fields)
        ),
    )
    return Finding(
        line=report.line,
        end=report.end,
        configuration=configuration,
        measurement=None if missing else measurement,
        lacking=f"benchmark_bin's report is cut short: its Perf section lacks {', '.join(missing)}."
        if missing
        else None,
        device=_device(fields),
    )


def _configuration(fields: dict[str, str]) -> Configuration:
    """What the report echoes of its flags. That is what was asked for, and not always what took effect."""
    stated = fields.get("backend.backend", "").lower()
    backend = "opencl" if "opencl" in stated else "cpu" if stated in ("arm", "x86") else stated or None
    precision = fields.get("backend.gpu_precision" if backend == "opencl" else "backend.cpu_precision")
    return Configuration(
        model=fields.get("model.optimized_model_file") or fields.get("opt.save_optimized_model_to"),
        input_shapes=shapes_in(fields.get("model.input_shape")),
        runtime=PADDLE_LITE,
        program=BenchmarkBin.name,
        backend=backend,
        threads=count_in(fields.get("runtime.threads")),
        power_mode=power_mode_in(fields.get("runtime.power_mode")),
        precision=precision if precision in ("fp32", "fp16") else None,
        warmup=count_in(fields.get("runtime.warmup")),
        repeats=count_in(fields.get("runtime.repeats")),
    )


def _device(fields: dict[str, str]) -> DeviceFacts | None:
    brand, codename, model = (fields.get(f"device.{key}") or None for key in ("brand", "device", "model"))
    if not (name := model or codename):
        return None
    return DeviceFacts(
        id=name,
        brand=brand,
        codename=codename,
        phone_model=model,
        android=fields.get("device.android_version") or None,
        api_level=count_in(fields.get("device.android_api_level")),
    )


def _nan_outputs(fields: dict[str, str]) -> tuple[OutputTensor, ...]:
    """Those whose mean or deviation is not finite. The report has no count, so each is given the least possible."""
    odd = (key for key, value in fields.items() if re.fullmatch(r"[-+]?(nan|inf)", value))
    found = (re.fullmatch(r"model\.output_tensor_(\d+)_(mean_value|standard_deviation)", key) for key in odd)
    return tuple(
        OutputTensor(
            name=f"output {index}",
            dtype="float32",
            shape=(shapes_in(",".join(fields.get(f"model.output_tensor_{index}_shape", "").split())) or ((),))[0],
            nan_count=1,
        )
        for index in dict.fromkeys(each[1] for each in found if each)
    )
