"""droidbench's own runner: its command line, and what one launch of it gives."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from droidbench.errors import Failed, Unsupported, UsageError
from droidbench.programs import runner_lines, stock
from droidbench.programs.base import Invocation, Job, Output, Program
from droidbench.programs.logs import paddle_profile
from droidbench.programs.runner_protocol import Trace
from droidbench.record.base import LITERT, ONNXRUNTIME, PADDLE_LITE, Notice
from droidbench.record.launch import Effective, Measurement
from droidbench.record.model import QUANTISED, ModelInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes import runner_options
from droidbench.runtimes.litert import gpu_log
from droidbench.runtimes.onnxruntime import trace

DTYPES = (
    *("float32", "float16", "float64", "bool"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
)
MAX_RANK = 8
# What an engine loads by itself. For Paddle Lite that is the runner's core, which the wheel's script loads.
_LIBRARIES = {
    ONNXRUNTIME: r"(lib)?onnxruntime([.-][\w.-]+)?\.(so|dylib)[\d.]*",
    LITERT: r"lib(LiteRt|litert-lm|LiteRtRuntimeCApi)([.-][\w.-]+)?\.(so|dylib)[\d.]*",
    PADDLE_LITE: r"libdroidbench_runner\.so",
}


def runtime_library(runtime: str | None, libraries: Iterable[str]) -> str | None:
    """The first of these paths that is the runtime's own library."""
    pattern = _LIBRARIES.get(runtime or "")
    return next((path for path in libraries if pattern and re.fullmatch(pattern, posixpath.basename(path))), None)


class Runner(Program):
    name = "runner"
    formats = frozenset({"paddle", "nb", "onnx", "tflite", "pipeline"})
    features = frozenset(
        {"backend", "threads", "power_mode", "precision", "batch", "input_shape", "input", "warmup", "options"}
        | {"duration", "rate", "profile", "outputs"}
    )

    cuts_threads = True

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        runtime = configuration.runtime or info.runtime
        runner_options.check(runtime, configuration.options)
        if configuration.backend not in (None, "cpu", "opencl"):
            raise UsageError(f"The runner has no backend {configuration.backend!r}.", "Choose cpu or opencl.")
        if configuration.backend == "opencl" and runtime == ONNXRUNTIME:
            raise Unsupported("ONNX Runtime has no OpenCL backend.", "Try --option provider=nnapi.")
        _check_precision(configuration, info, runtime)
        for tensor in info.inputs:
            if tensor.dtype not in (None, *DTYPES) or len(tensor.shape or ()) > MAX_RANK:
                raise Unsupported(
                    f"The runner cannot feed the input {tensor.name}.",
                    f"It takes numbers and booleans, in up to {MAX_RANK} dimensions.",
                )

    def invocation(self, job: Job) -> Invocation:
        configuration = job.configuration
        runtime = configuration.runtime or job.info.runtime
        pipeline = job.info.format == "pipeline"
        values = {
            "--library": runtime_library(runtime, job.libraries),
            "--pipeline" if pipeline else "--model": job.model,
            "--backend": configuration.backend,
            "--precision": configuration.precision if _sets_precision(configuration, job.info) else None,
            "--threads": min(stock.threads(job), len(job.cores) or stock.threads(job)),
            "--power-mode": _power_mode(job),
            "--cores": ",".join(map(str, job.cores)) or None,
            "--warmup": job.warmup,
            "--repeats": None if job.duration_s else job.repeats,
            "--duration": job.duration_s,
            "--rate": job.rate_hz,
            "--kernel-cache": job.kernel_cache,
        }
        argv = [job.binary]
        argv += [word for flag, value in values.items() if value is not None for word in (flag, str(value))]
        argv += [flag for flag, on in (("--save-outputs", job.save_outputs), ("--profile", job.profile)) if on]
        for tensor in () if pipeline else job.inputs:
            assert tensor.file, "the session writes a file for each input"
            # A converted Paddle model keeps its inputs' order; ONNX Runtime and LiteRT are safer by name.
            name = "" if runtime == PADDLE_LITE else tensor.name
            argv += ["--input", name, tensor.dtype, ",".join(map(str, tensor.shape)), tensor.file]
        argv += [word for option in configuration.options.items() for word in ("--option", *option)]
        traces = (trace.FILES,) if job.profile and runtime == ONNXRUNTIME else ()
        # By a variable, since a runner of an earlier release, given with --binary, would refuse a new flag.
        env = {"DROIDBENCH_WARMUP_S": f"{job.warmup_s:g}"} if job.warmup_s else {}
        return Invocation(argv=tuple(argv), env=env, collect=traces)

    def read(self, output: Output, job: Job) -> Measurement:
        try:
            result = runner_lines.one_process(output)
        except Failed as error:
            raise gpu_log.explained(error, output) from None
        measurement = runner_lines.measurement(result)
        if not job.duration_s and len(measurement.rounds_ms) != job.repeats:
            raise stock.no_result(output, f"The runner gave {len(measurement.rounds_ms)} of {job.repeats} rounds.")
        runtime = job.configuration.runtime or job.info.runtime
        if runtime and result.runtime not in (None, runtime):
            message = f"This runner is built for {result.runtime}, and the model is for {runtime}."
            raise stock.no_result(output, message, "Give another --binary, or leave it out.")
        if paddle_profile.has_tables(output.stderr):
            ops = paddle_profile.read_ops(output.stderr, job.warmup) if job.profile else ()
            measurement = replace(measurement, profiled=True, ops=ops)
        if traces := [output.files.get(line.file, b"") for line in result.every(Trace)]:
            ops = trace.read_ops(traces, job.warmup, len(measurement.rounds_ms))
            measurement = replace(measurement, ops=ops)
        if job.profile and not measurement.ops:
            cure = "Lower --repeats, and check the device's free space."
            if runtime == PADDLE_LITE:
                cure = "It needs a profiling build: droidbench toolchain build paddle-lite --profile"
            raise stock.no_result(output, "The runtime gave no profile.", cure)
        if (runtime, job.configuration.backend) == (LITERT, "opencl"):
            measurement = replace(measurement, effective=gpu_log.on_opencl(measurement.effective, output))
            if job.info.format != "pipeline":
                measurement = replace(measurement, notices=(*measurement.notices, *_not_awaited(measurement)))
        notices = (*measurement.notices, *_strayed(job, measurement.effective))
        return replace(measurement, notices=notices)


def _power_mode(job: Job) -> str | None:
    """In a low mode Paddle Lite binds itself, by its own idea of little cores, which a chip may not have."""
    mode = job.configuration.power_mode
    return "low" if job.is_on_little_cores else "high" if job.cores and mode in ("low", "rand-low") else mode


def _strayed(job: Job, effective: Effective) -> Iterator[Notice]:
    """The runner holds its main thread to the cores. A runtime may still move the others, or bind itself."""
    if effective.backend != "cpu" or not job.cores or not effective.cores:
        return
    allowed = job.little_cores if job.is_on_little_cores else job.cores
    if len(effective.cores) != len(job.cores) or not set(effective.cores) <= set(allowed):
        ran, chosen = (", ".join(map(str, sorted(cores))) for cores in (effective.cores, job.cores))
        why = "The runtime moved its threads, or the phone took a core away."
        yield Notice("cores_differ", f"It ran on cpu {ran}, and its power mode chooses {chosen}. {why}")


def _check_precision(configuration: Configuration, info: ModelInfo, runtime: str | None) -> None:
    asked, held = configuration.precision, info.precision or "fp32"
    if asked in (None, held) or (configuration.backend == "opencl" and asked in ("fp32", "fp16")):
        return
    # XNNPACK computes in either float type. Paddle Lite's converter chooses, so a .nb has chosen already.
    chooses = runtime == LITERT or info.format == "paddle" or (runtime, info.format) == (PADDLE_LITE, "pipeline")
    if not (chooses and {asked, held}.isdisjoint(QUANTISED)) and info.precision:
        raise Unsupported(
            f"{info.name} holds {held}, and {runtime} cannot run it in {asked} on the CPU.",
            f"Convert the model to {asked}, or leave --precision out.",
        )


def _sets_precision(configuration: Configuration, info: ModelInfo) -> bool:
    """On the CPU, a model's own precision needs no setting."""
    asked = configuration.precision
    return asked in ("fp32", "fp16") and (configuration.backend == "opencl" or asked != info.precision)


def _not_awaited(measurement: Measurement) -> Iterator[Notice]:
    times = {stage.name: stage.mean_ms or 0 for stage in measurement.stages}
    if times.get("download", 0) > max(1, 3 * times.get("forward", 0)):
        message = (
            f"Reading the outputs took {times['download']:.3g} ms, far longer than the run. This library may not "
            "wait for the GPU, and then the latency is too low."
        )
        yield Notice("gpu_not_awaited", message)
