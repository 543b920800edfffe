"""The flags of benchmark_bin, aiot_benchmark and benchmark_model, pasted after `droidbench run`, turned into ours."""

import re
from dataclasses import dataclass, field
from itertools import islice

from droidbench.cli import pasted_litert
from droidbench.errors import UsageError

_RENAMED = {
    "input_shape": "--input-shape",
    "power_mode": "--power-mode",
    "cpu_power_mode": "--power-mode",
    "num_threads": "--threads",
    "nums_warmnup": "--warmup",
    "nums_run": "--repeats",
    "param_file": "--params",
    "threads": "--threads",
    "warmup": "--warmup",
    "repeats": "--repeats",
}
_SHARED = ("backend", "threads", "warmup", "repeats")  # ours have the same names
_MODELS = ("optimized_model_file", "model_file", "uncombined_model_dir", "graph")
_BOOLEANS = ("graph_is_dir", "enable_memory_profile", "enable_op_time_profile", "show_output_elem")
_HANDLED = ("cpu_precision", "gpu_precision", "opencl_tune_mode", "run_delay", "input_data_type")

_OWN_CACHE = "Leave it out: droidbench keeps a kernel cache for each model and precision."
_USE_COMMAND = "Leave it out, or give the program's whole command line with --command."
# Each flag's default, with which it asks for nothing, and the cure for any other value.
_REFUSED = {
    "result_path": ("", "Leave it out: every launch's report is kept in the run's folder, which --out names."),
    "input_data_path": ("", "Save the data with NumPy, and give it with --input FILE.npy."),
    "output_data_path": ("", "Use --save-outputs."),
    "show_output_elem": ("false", "Use --save-outputs."),
    "enable_op_time_profile": ("false", "Use `droidbench profile`. In benchmark_bin this flag does nothing."),
    "memory_check_interval_ms": ("5", _USE_COMMAND),
    "opencl_cache_dir": ("", _OWN_CACHE),
    "opencl_kernel_cache_file": ("paddle_lite_opencl_kernel.bin", _OWN_CACHE),
    "opencl_tuned_file": ("paddle_lite_opencl_tuned.params", _OWN_CACHE),
    "nnadapter_device_names": ("", _USE_COMMAND),
    "nnadapter_context_properties": ("", _USE_COMMAND),
    "validation_set": ("", _USE_COMMAND),
    "config_path": ("", _USE_COMMAND),
}
_THEIRS = {*_RENAMED, *_SHARED, *_MODELS, *_BOOLEANS, *_HANDLED, *_REFUSED}
_ALL_BOOLEANS, _ALL_THEIRS = (*_BOOLEANS, *pasted_litert.BOOLEANS), {*_THEIRS, *pasted_litert.NAMES}

_OPENCL = ("opencl,arm", "opencl,x86", "x86_opencl")  # the GPU, with the CPU for operators that it lacks
_TRUTH = dict.fromkeys(("1", "t", "true", "y", "yes"), "true") | dict.fromkeys(("0", "f", "false", "n", "no"), "false")
_FLAG = re.compile(r"--?(\w+)(?:=(.*))?", re.DOTALL)
_PROGRAM = re.compile(
    r"(?:.*[/\\])?(?:(?:android|linux)_[\w-]+_)?(benchmark_bin|aiot_benchmark|benchmark_model)[\w-]*(?:\.sh)?"
)
# Our flags whose value might be taken for a program's name or one of its flags.
_TAKE_TEXT = ("--binary", "--command", "--program", "--lib", "--baseline-lib", "--out", "--round-pattern", "--option")


@dataclass
class _Words:
    ours: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # the values of _TAKE_TEXT, which are in `ours` too
    theirs: dict[str, str] = field(default_factory=dict)  # of a repeated flag, gflags keeps the last
    named: str | None = None  # the program whose name was pasted too
    literal: list[str] = field(default_factory=list)  # "--" and what follows


def translate(words: list[str]) -> list[str]:
    """Rewrite the words after `droidbench run`. With none of those programs' own flags, they stay as they are."""
    split = _split(words)
    theirs = split.theirs
    if all(name in _SHARED for name in theirs):
        return list(words)
    if _program(split) == pasted_litert.PROGRAM or not theirs.keys() <= _THEIRS:
        return _of_benchmark_model(split)
    for name, value in theirs.items():
        if name in _REFUSED and value != _REFUSED[name][0]:
            raise UsageError(f"droidbench cannot honour --{name}={value}.", _REFUSED[name][1])
    program = _program(split)
    flags = {} if "--program" in split.texts or not program else {"--program": program}
    for name, flag in _RENAMED.items():
        if theirs.get(name) and flags.setdefault(flag, theirs[name]) != theirs[name]:
            raise UsageError(f"--{name}={theirs[name]} contradicts {flag} {flags[flag]}.", "Give one of them.")
    flags |= _backend_flags(theirs)
    pairs = [*flags.items(), *(("--option", option) for option in _options(theirs, program))]
    return [*_model(theirs), *(word for pair in pairs for word in pair), *split.ours, *split.literal]


def _of_benchmark_model(split: _Words) -> list[str]:
    ours, theirs, program = list[str](), dict(split.theirs), _program(split)
    for word in split.ours:
        if (other := pasted_litert.ANY_OTHER.fullmatch(word)) and word not in split.texts.values():
            theirs[other[1]] = other[2]
        else:
            ours.append(word)
    if theirs.get("use_nnapi") == "true":  # the runner has no NNAPI for LiteRT
        program = program or pasted_litert.PROGRAM
    chosen = ["--program", program] if program and "--program" not in split.texts else []
    return [*_model(theirs), *chosen, *pasted_litert.our_words(theirs, program), *ours, *split.literal]


def _split(words: list[str]) -> _Words:
    split, rest = _Words(), iter(words)
    # Without one, a word that looks like a program's name is the model.
    model_flag = any((flag := _FLAG.fullmatch(word)) and flag[1] in _MODELS for word in words)
    for word in rest:
        flag = _FLAG.fullmatch(word)
        name, value = (flag[1], flag[2]) if flag else ("", None)
        ours, equals, text = word.partition("=")
        if word == "--":
            split.literal = [word, *rest]
        elif ours in _TAKE_TEXT:
            following = [] if equals else list(islice(rest, 1))
            split.ours += [word, *following]
            split.texts[ours] = text or "".join(following)
        elif name.startswith("no") and name[2:] in _ALL_BOOLEANS and value is None:
            split.theirs[name[2:]] = "false"
        elif name in _ALL_BOOLEANS:
            if (truth := _TRUTH.get("true" if value is None else value.lower())) is None:
                raise UsageError(f"--{name} is {value!r}.", "Give true or false.")
            split.theirs[name] = truth
        elif name in _ALL_THEIRS:
            value = next(rest, None) if value is None else value
            if value is None and name not in _SHARED:
                raise UsageError(f"--{name} has no value.", f"Write --{name}=VALUE.")
            split.theirs[name] = value or ""
        elif not split.named and not split.theirs and model_flag and (named := _PROGRAM.fullmatch(word)):
            split.named = named[1]
        else:
            split.ours.append(word)
    return split


def _program(split: _Words) -> str | None:
    """Flags alone leave the choice to droidbench, whose runner says more. Naming the program chooses it."""
    if "--program" in split.texts or "--command" in split.texts:
        return split.texts.get("--program")
    binary = _PROGRAM.fullmatch(split.texts.get("--binary", ""))
    if split.named == "aiot_benchmark" and "--binary" not in split.texts:
        return None  # there is no download of it, and the runner gives all that it does
    return split.named or (binary[1] if binary else None)


def _model(theirs: dict[str, str]) -> list[str]:
    given = [name for name in _MODELS if theirs.get(name)]
    if len(given) > 1:
        cure = "Keep the raw model alone: droidbench converts it once, and caches the .nb."
        raise UsageError(f"--{given[0]} and --{given[1]} are both given.", cure)
    return [f"./{theirs[name]}" if theirs[name].startswith("-") else theirs[name] for name in given]


def _backend_flags(theirs: dict[str, str]) -> dict[str, str]:
    backend = theirs.get("backend", "")
    if "nnadapter" in backend:
        raise UsageError(f"droidbench cannot honour --backend={backend}.", _USE_COMMAND)
    backend = "opencl" if backend in _OPENCL else backend
    flags = {"--backend": backend} if backend else {}
    cpu, gpu = theirs.get("cpu_precision"), theirs.get("gpu_precision")
    for name, value in (("cpu_precision", cpu), ("gpu_precision", gpu)):
        if value not in (None, "fp32", "fp16"):
            raise UsageError(f"droidbench cannot honour --{name}={value}.", "Give fp32 or fp16.")
    if backend == "opencl" and cpu == "fp16":
        raise UsageError("droidbench cannot honour --cpu_precision=fp16 on OpenCL.", "Use --gpu_precision alone.")
    if not backend and gpu:
        raise UsageError("--gpu_precision is given without a backend.", "Add --backend=opencl.")
    if "," in backend and (cpu == "fp16" or gpu == "fp32"):
        raise UsageError(f"--backend={backend} is a sweep, and a precision is given for one side.", "Use --precision.")
    # As in benchmark_bin, each flag speaks of its own processor, and fp32 on the CPU leaves a quantised model alone.
    precision = gpu if backend == "opencl" else "fp16" if cpu == "fp16" else None
    return flags | ({"--precision": precision} if precision else {})


def _options(theirs: dict[str, str], program: str | None) -> list[str]:
    options = []
    if "opencl_tune_mode" in theirs:
        options.append(f"opencl_tune={theirs['opencl_tune_mode']}")
    if theirs.get("enable_memory_profile") == "true" and program == "benchmark_bin":  # the runner always reports it
        options.append("enable_memory_profile=true")
    if not re.fullmatch(r"-[\d.]+|[0.]+", delay := theirs.get("run_delay", "-1")):
        if program != "benchmark_bin":
            raise UsageError(f"--run_delay={delay} is benchmark_bin's.", "Add --program benchmark_bin, or use --rate.")
        options.append(f"run_delay={delay}")
    if not set(theirs.get("input_data_type", "float32").split(":")) <= {"float32", "int64"}:
        raise UsageError(
            f"droidbench cannot honour --input_data_type={theirs['input_data_type']}.",
            "Leave it out: each input gets the type that the model declares.",
        )
    return options
