"""What benchmark_model's flags mean in ours."""

import re
import shlex
from collections.abc import Iterator, Mapping

from droidbench.errors import UsageError

PROGRAM = "benchmark_model"
_RENAMED = {
    "num_threads": "--threads",
    "threads": "--threads",
    "num_runs": "--repeats",
    "repeats": "--repeats",
    "warmup_runs": "--warmup",
    "warmup": "--warmup",
    "run_frequency": "--rate",
    "signature_to_run_for": "--signature",
    "backend": "--backend",
}
_BACKENDS = {"use_gpu": "opencl", "use_nnapi": "nnapi"}
# For each backend, the flag that chooses its precision, and the value that changes it.
_PRECISIONS = {
    "cpu": ("xnnpack_force_fp16", "true", "fp16"),
    "opencl": ("gpu_precision_loss_allowed", "false", "fp32"),
    "nnapi": ("nnapi_allow_fp16", "true", "fp16"),
}
_USE_COMMAND = "Give the program's whole command line with --command."
_USE_INPUT = "Give the data with --input."
_NOT_A_TIME = "Leave it out: a launch has exactly --num_runs rounds, or lasts for --duration."
# A pattern for the values with which a flag asks for nothing, and the cure for any other.
_REFUSED = {
    "min_secs": (r"[01](\.0*)?", _NOT_A_TIME),
    "max_secs": (r"(1[5-9]\d|[2-9]\d\d|[1-9]\d{3,})(\.\d*)?", _NOT_A_TIME),
    "warmup_min_secs": (r"0(\.[05]?0*)?", "Leave it out, and raise --warmup_runs."),
    "gpu_backend": ("cl|", f"droidbench's GPU backend is OpenCL. {_USE_COMMAND}"),
    "allow_fp16": ("false", "Use --precision fp16."),
    "use_hexagon": ("false", _USE_COMMAND),
    "use_npu": ("false", _USE_COMMAND),
    "external_delegate_path": ("", _USE_COMMAND),
    "input_layer_value_range": ("", _USE_INPUT),
    "input_layer_value_files": ("", _USE_INPUT),
    "output_filepath": ("", "Use --save-outputs."),
    "dry_run": ("false", "Leave it out: --dry-run lists the launches, and runs none."),
}
# With these values the runner does the same unasked.
_AS_THE_RUNNER = {
    "use_xnnpack": "true",
    "report_peak_memory_footprint": ".*",
    "verbose": ".*",
    "run_delay": r"-.*|[0.]+",
}
BOOLEANS = (
    *_BACKENDS,
    *(flag for flag, _, _ in _PRECISIONS.values()),
    *("allow_fp16", "use_hexagon", "use_npu", "dry_run", "enable_op_profiling"),
    *("use_xnnpack", "report_peak_memory_footprint"),
)
_READ = {"graph", *_RENAMED, *_BACKENDS, *(flag for flag, _, _ in _PRECISIONS.values()), *_REFUSED}
_READ |= {"input_layer", "input_layer_shape", "enable_op_profiling"}
NAMES = {*_READ, *BOOLEANS, "nnapi_accelerator_name"}
ANY_OTHER = re.compile(r"--(verbose|[a-z0-9]+(?:_[a-z0-9]+)+)=(.*)", re.DOTALL)  # none of ours has an underscore


def our_words(theirs: Mapping[str, str], program: str | None) -> list[str]:
    """All but the model. `program` is the one that the user chose."""
    for name, (harmless, cure) in _REFUSED.items():
        if name in theirs and not re.fullmatch(harmless, theirs[name]):
            raise UsageError(f"droidbench cannot honour --{name}={theirs[name]}.", cure)
    flags: dict[str, str] = {}
    for name, flag, value in _flags(theirs):
        if flags.setdefault(flag, value) != value:
            raise UsageError(f"--{name}={theirs[name]} contradicts {flag} {flags[flag]}.", "Give one of them.")
    switch, value, precision = _PRECISIONS.get(flags.get("--backend", "cpu"), ("", "", ""))
    flags |= {"--precision": precision} if theirs.get(switch) == value else {}
    words = [word for pair in flags.items() for word in pair]
    for name, value in theirs.items():
        if name not in _READ and program == PROGRAM:
            words += ["--option", f"{name}={value}"]
        elif name not in _READ and not re.fullmatch(_AS_THE_RUNNER.get(name, "(?!)"), value):
            cure = f"If it is {PROGRAM}'s, add --program {PROGRAM}, which is then given it."
            raise UsageError(f"droidbench's runner has nothing for --{name}={value}.", cure)
    if theirs.get("enable_op_profiling") == "true":
        command = shlex.join(["droidbench", "profile", theirs.get("graph", "MODEL"), *words])
        raise UsageError("--enable_op_profiling slows the rounds that it times.", f"Leave it out, or use: {command}")
    return words


def _flags(theirs: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """Their name, with our flag and its value."""
    for name, flag in _RENAMED.items():
        if theirs.get(name) and not re.fullmatch(r"-1(\.0*)?", theirs[name]):  # their word for the default
            yield name, flag, theirs[name]
    yield from ((name, "--backend", backend) for name, backend in _BACKENDS.items() if theirs.get(name) == "true")
    if typed := theirs.get("input_layer_shape"):
        shapes = typed.split(":")
        names = theirs["input_layer"].split(",") if theirs.get("input_layer") else [""] * len(shapes)
        if len(names) != len(shapes):
            message = f"--input_layer has {len(names)} names, and --input_layer_shape has {len(shapes)} shapes."
            raise UsageError(message, "Give one shape for each, with colons between them.")
        named = (f"{name}={shape}".removeprefix("=") for name, shape in zip(names, shapes, strict=True))
        yield "input_layer_shape", "--input-shape", ":".join(named)
