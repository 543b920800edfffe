"""droidbench's own runner: its command line, and what one launch of it gives."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from droidbench.errors import Failed, Unsupported
from droidbench.programs import runner_lines, stock
from droidbench.programs.base import Invocation, Job, JobInput, Output, Program
from droidbench.programs.options import check_options
from droidbench.record.backends import CPU
from droidbench.record.base import Notice
from droidbench.record.launch import Effective, Measurement
from droidbench.record.model import QUANTISED, ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.table import RUNTIMES, runtime_named

DTYPES = (
    *("float32", "float16", "float64", "bool"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
)
MAX_RANK = 8


class Runner(Program):
    name = "runner"
    features = frozenset(
        {"backend", "threads", "power_mode", "precision", "batch", "input_shape", "input", "warmup", "options"}
        | {"duration", "rate", "profile", "outputs", "samples", "signature", "vary", "carry"}
        | {"prompt", "prompt_tokens", "new_tokens", "tokens"}
    )
    cuts_threads = True

    def takes(self, format: str) -> bool:
        return format != "opaque" and not any(
            it.own_program and it.own_program.takes(format) for it in RUNTIMES.values()
        )

    def configurations(
        self, plan: Plan, info: ModelInfo, expand: Callable[[Plan], list[Configuration]]
    ) -> list[Configuration]:
        return runtime_named(info.runtime).configurations(plan, expand)

    def check_backend(self, configuration: Configuration) -> None:
        if (backend := configuration.runs_on) not in (runtime := runtime_named(configuration.runtime)).backends:
            raise Unsupported(f"{runtime.title} has no {backend.title} backend.", runtime.for_other_backends)

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        runtime = runtime_named(configuration.runtime or info.runtime)
        check_options(runtime.name, configuration.options, runtime.options)
        _check_precision(configuration, info, runtime)
        for tensor in info.inputs:
            if tensor.dtype not in (None, *DTYPES) or len(tensor.shape or ()) > MAX_RANK:
                raise Unsupported(
                    f"The runner cannot feed the input {tensor.name}.",
                    f"It takes numbers and booleans, in up to {MAX_RANK} dimensions.",
                )

    def invocation(self, job: Job) -> Invocation:
        configuration = job.configuration
        runtime = runtime_named(configuration.runtime or job.info.runtime)
        values = {
            "--library": runtime.library_in(job.libraries),
            job.model_flag: job.model,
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
            "--signature": job.info.signature,
            "--samples": job.samples and job.samples.file,
        }
        argv = [job.binary]
        argv += [word for flag, value in values.items() if value is not None for word in (flag, str(value))]
        argv += [flag for flag, on in (("--save-outputs", job.save_outputs), ("--profile", job.profile)) if on]
        argv += _input_words(job, job.inputs, runtime)
        if not job.samples:
            argv += [word for each in job.more_inputs for word in ("--next-inputs", *_input_words(job, each, runtime))]
            argv += _carry_words(job)
        argv += job.words
        argv += [word for option in configuration.options.items() for word in ("--option", *option)]
        # By a variable, since a runner of an earlier release, given with --binary, would refuse a new flag.
        env = {"DROIDBENCH_WARMUP_S": f"{job.warmup_s:g}"} if job.warmup_s else {}
        return Invocation(argv=tuple(argv), env=env, collect=runtime.profile_files if job.profile else ())

    def read(self, output: Output, job: Job) -> Measurement:
        runtime = runtime_named(job.configuration.runtime or job.info.runtime)
        try:
            result = runner_lines.one_process(output, job.samples.names if job.samples else ())
        except Failed as error:
            raise runtime.explain(error, output) from None
        measurement = runner_lines.measurement(result)
        if job.samples:
            if measurement.samples != len(job.samples.names) or not measurement.samples_file:
                message = f"The runner ran {measurement.samples or 0} of {len(job.samples.names)} samples."
                raise stock.no_result(output, message)
        elif not job.duration_s and len(measurement.rounds_ms) != job.repeats:
            raise stock.no_result(output, f"The runner gave {len(measurement.rounds_ms)} of {job.repeats} rounds.")
        if runtime.name and result.runtime not in (None, runtime.name):
            message = f"This runner is built for {result.runtime}, and the model is for {runtime.name}."
            raise stock.no_result(output, message, "Give another --binary, or leave it out.")
        measurement = runtime.interpret(measurement, output, job)
        if job.profile and not measurement.ops:
            raise stock.no_result(output, "The runtime gave no profile.", runtime.without_a_profile)
        notices = (*measurement.notices, *_strayed(job, measurement.effective))
        return replace(measurement, notices=notices)


def _input_words(job: Job, inputs: tuple[JobInput, ...], runtime: Runtime) -> Iterator[str]:
    for tensor in inputs:
        assert tensor.file or job.samples, "the session writes a file for each input"
        name = tensor.name if runtime.feeds_by_name else ""
        yield from ("--input", name, tensor.dtype, ",".join(map(str, tensor.shape)), tensor.file or "")


def _carry_words(job: Job) -> Iterator[str]:
    """By position, since a conversion may rename a tensor."""
    outputs, inputs = ([tensor.name for tensor in side] for side in (job.info.outputs, job.inputs))
    for output, input in job.carry:
        yield from ("--carry", str(outputs.index(output)), str(inputs.index(input)))


def _power_mode(job: Job) -> str | None:
    """In a low mode Paddle Lite binds itself, by its own idea of little cores, which a chip may not have."""
    mode = job.configuration.power_mode
    return "low" if job.is_on_little_cores else "high" if job.cores and mode in ("low", "rand-low") else mode


def _strayed(job: Job, effective: Effective) -> Iterator[Notice]:
    """The runner holds its main thread to the cores. A runtime may still move the others, or bind itself."""
    if effective.backend != CPU.name or not job.cores or not effective.cores:
        return
    allowed = job.little_cores if job.is_on_little_cores else job.cores
    if len(effective.cores) != len(job.cores) or not set(effective.cores) <= set(allowed):
        ran, chosen = (", ".join(map(str, sorted(cores))) for cores in (effective.cores, job.cores))
        why = "The runtime moved its threads, or the phone took a core away."
        yield Notice("cores_differ", f"It ran on cpu {ran}, and its power mode chooses {chosen}. {why}")


def _check_precision(configuration: Configuration, info: ModelInfo, runtime: Runtime) -> None:
    asked, held = configuration.precision, info.precision or "fp32"
    if asked in (None, held) or (configuration.runs_on.precision and asked in ("fp32", "fp16")):
        return
    if not (runtime.chooses_precision(info) and {asked, held}.isdisjoint(QUANTISED)) and info.precision:
        raise Unsupported(
            f"{info.name} holds {held}, and {runtime.name} cannot run it in {asked} on the CPU.",
            f"Convert the model to {asked}, or leave --precision out.",
        )


def _sets_precision(configuration: Configuration, info: ModelInfo) -> bool:
    """On the CPU, a model's own precision needs no setting."""
    asked = configuration.precision
    return asked in ("fp32", "fp16") and bool(configuration.runs_on.precision or asked != info.precision)
