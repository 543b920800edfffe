"""The settings of a run. Each is declared once, for its flag, its key in a plan file and its argument in Python.

To add one, give Plan a field, and put a line in one of the groups below: its form, then its help.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypedDict

from msgspec.structs import asdict

from droidbench.plan import limits, pixels, values
from droidbench.record.backends import BACKENDS
from droidbench.record.base import POWER_MODES
from droidbench.record.metrics import METRICS
from droidbench.record.model import QUANTISED
from droidbench.record.plan import AXES, Axis, Kind, ModelSpec, Plan


@dataclass(frozen=True)
class Setting:
    read: values.Reader[Any]
    metavar: str | None = None  # None for a switch. A LIST has commas; a FILE, PATH, FOLDER or MODEL is a path.
    choices: tuple[str, ...] = ()  # for completion
    only_for: Kind | None = None  # the one command that has it
    # The rest follows from its line in Settings.
    help: str = ""
    group: str = ""  # its heading in --help
    field: str = ""  # of Plan or, if `of_model`, of ModelSpec
    of_model: bool = False  # each model may have its own; given once, it serves them all
    default: object = None

    @property
    def axis(self) -> Axis | None:
        return next((axis for axis in AXES.values() if axis.listed_in == self.field), None)


AnyPath = str | os.PathLike[str]
Words = str | Iterable[str] | None
Paths = AnyPath | Iterable[AnyPath] | None
Numbers = int | str | Iterable[int] | None
Pairs = Mapping[str, object] | Words

# The forms that a value takes: its type in Python, and how it is read.
Switch = Annotated[bool | None, Setting(values.switch)]
Time = Annotated[float | str | None, Setting(values.span, "TIME")]
Wait = Annotated[float | str | None, Setting(values.wait, "TIME")]
Percent = Annotated[float | str | None, Setting(values.percent, "PERCENT")]
Hertz = Annotated[float | None, Setting(values.number(0.001, 100_000, "inferences a second"), "HZ")]
Celsius = Annotated[float | None, Setting(values.number(1, 150, "degrees C"), "CELSIUS")]
Warmup = Annotated[int | None, Setting(values.whole(0, limits.ROUNDS), "N")]
Rounds = Annotated[int | None, Setting(values.whole(1, limits.ROUNDS), "N")]
Launches = Annotated[int | None, Setting(values.whole(1, limits.LAUNCHES), "N")]
File = Annotated[AnyPath | None, Setting(values.word, "FILE")]
Model = Annotated[AnyPath | None, Setting(values.word, "MODEL")]
Libraries = Annotated[Paths, Setting(values.words, "PATH")]
Template = Annotated[str | None, Setting(values.word, "TEMPLATE")]
Pattern = Annotated[str | None, Setting(values.word, "REGEX")]
Inputs = Annotated[Paths | Mapping[str, object] | Iterable[object], Setting(values.inputs, "[NAME=]DATA")]
_Shape = str | Sequence[int | str] | Mapping[str, str | Sequence[int | str]]
Shapes = Annotated[_Shape | Iterable[_Shape] | None, Setting(values.shapes, "SHAPE")]
Sizes = Annotated[Pairs, Setting(values.lists(values.counts(limits.SIZE, lowest=0)), "NAME=A,B")]
Turns = Annotated[Pairs, Setting(values.turns, "NAME=A,B")]
Threads = Annotated[Numbers, Setting(values.counts(limits.THREADS), "LIST")]
PowerModes = Annotated[int | str | Iterable[int | str] | None, Setting(values.power_modes, "LIST", POWER_MODES)]
Samples = Annotated[AnyPath | Iterable[Any] | None, Setting(values.word, "FOLDER", only_for="run")]
Pixels = Annotated[str | None, Setting(pixels.pixels, "RANGE", pixels.EXAMPLES, only_for="run")]
Least = Annotated[float | str | None, Setting(values.fraction, "NUMBER")]
TokenCounts = Annotated[Numbers, Setting(values.counts(limits.TOKENS), "LIST", only_for="llm")]
Prompt = Annotated[str | None, Setting(values.word, "TEXT", only_for="llm")]
MetricName = Annotated[str | None, Setting(values.metric, "METRIC", tuple(METRICS))]
Precisions = Annotated[Words, Setting(values.some_of("fp32", "fp16", *QUANTISED), "LIST", ("fp32", "fp16"))]
_ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")
Abis = Annotated[Words, Setting(values.some_of(*_ABIS), "LIST", _ABIS)]
Lists = Annotated[Pairs, Setting(values.lists(values.listed), "KEY=A,B")]

_BACKENDS = ", ".join(it.name + f" (or {', '.join(it.aliases)})" * bool(it.aliases) for it in BACKENDS.values())
_METRICS = ", ".join(name for name, metric in METRICS.items() if not metric.is_detail)


class _Common(TypedDict, total=False):
    device: Annotated[Words, Setting(values.listed, "SERIAL"), "A serial, an address, all or local; repeatable."]
    backend: Annotated[Words, Setting(values.backends, "LIST", tuple(BACKENDS)), f"{_BACKENDS}. Default: cpu."]
    threads: Annotated[Threads, "Like 1,2,4 or 1-4. Default: 1."]
    input_shape: Annotated[Shapes, "Like 1,3,224,224:1,5 or x=1x3x224x224; repeat it to sweep. Default: the model's."]
    launches: Annotated[
        Launches, "Launches of each configuration, in all (with --duration, 1 unless given). Default: 8."
    ]
    quick: Annotated[Switch, "One launch; no waiting, plots or verdict."]
    compare_models: Annotated[Switch, "Rank all the models together."]


class _Requests(TypedDict, total=False):
    prompt_tokens: Annotated[TokenCounts, "Lengths of the prompt. Default: 128."]
    new_tokens: Annotated[TokenCounts, "Lengths of the reply. Default: 64."]
    prompt: Annotated[Prompt, "Your own prompt, fed as typed. The reply is kept and checked."]


class _Axes(TypedDict, total=False):
    power_mode: Annotated[PowerModes, f"Which cores: {', '.join(POWER_MODES)}, or 0-5. Default: high."]
    precision: Annotated[Precisions, "fp32, fp16. QNN has only fp16. Default: the model's; fp16 on OpenCL."]
    batch: Annotated[Numbers, Setting(values.counts(limits.BATCH), "LIST"), "Batch sizes. Default: the model's."]
    dim: Annotated[Sizes, "Sizes for a free dimension, like sequence_length=16,64; repeatable."]
    signature: Annotated[Words, Setting(values.listed, "LIST"), "Signatures of a .tflite. Default: its first."]
    opencl_threads: Annotated[Threads, "Thread counts for a GPU or NPU. Default: the first of --threads."]
    abi: Annotated[Abis, f"{', '.join(_ABIS)}. Default: the phone's first."]
    sweep: Annotated[Lists, "Any --option as an axis, like graph_optimization=none,all; repeatable."]
    option: Annotated[Pairs, Setting(values.pairs, "KEY=VALUE"), "A setting of the runtime; repeatable."]


class _Data(TypedDict, total=False):
    input: Annotated[Inputs, "A .npy or numbers, like sr=16000; or a .npz with all; repeatable. Default: seeded."]
    vary: Annotated[Turns, "A dimension that changes from round to round, like width=160,320,640."]
    carry: Annotated[Pairs, Setting(values.pairs, "OUTPUT=INPUT"), "Feed an output back in the next round; * matches."]
    audio: Annotated[Pairs, Setting(values.audio, "TENSOR=RATE"), "This input or output is audio, like output=22050."]
    params: Annotated[File, "A Paddle model's weights, if they lie apart."]
    save_outputs: Annotated[Switch, "Keep each configuration's outputs as .npy."]


class _Accuracy(TypedDict, total=False):
    reference: Annotated[Model, "Hold every result's outputs to this model's on the CPU."]
    samples: Annotated[Samples, "Real inputs: a .npz for each or, for a model with one input, a .npy or an image."]
    pixels: Annotated[
        Pixels, f"What an image's pixels become: {', '.join(pixels.EXAMPLES)}. Default: 0..1, with a warning."
    ]
    min_cosine: Annotated[Least, "A result is invalid if any sample's cosine is below this, like 0.98."]
    min_agreement: Annotated[Least, "Or if less than this share of its top classes are the reference's, like 99%."]


class _Length(TypedDict, total=False):
    warmup: Annotated[
        Warmup, "Unmeasured rounds. Default: 10. On a phone, the default also lasts at least half a second."
    ]
    repeats: Annotated[Rounds, "Measured rounds in a launch. Default: 20."]
    until_decided: Annotated[Switch, "Drop clear losers, and launch the close ones up to --launches (24) times."]
    target_ci: Annotated[Percent, "Add launches until each interval is this narrow."]
    duration: Annotated[Time, "Run without a break for this long, like 10m."]
    rate: Annotated[Hertz, "Pace the rounds at this many a second."]
    max_time: Annotated[Time, "A bound on the whole run."]
    timeout: Annotated[Time, "A bound on one launch. Default: grows with the work."]
    seed: Annotated[int | None, Setting(values.whole(0, 2**32 - 1), "N"), "Decides the order of launches. Default: 0."]


class _Verdicts(TypedDict, total=False):
    rank_by: Annotated[MetricName, f"What to rank and gate by, such as {_METRICS}. Default: latency_ms."]
    margin: Annotated[Percent, "Differences within this are equivalent. Default: 3%."]
    baseline: Annotated[Model, "An old model, interleaved with the new one."]
    baseline_lib: Annotated[Libraries, "An old runtime library, likewise; repeatable."]
    fail_slower: Annotated[Percent, "Exit with 3 if this much worse than the baseline."]
    budget: Annotated[Pairs, Setting(values.budgets, "METRIC=VALUE"), "Exit with 3 if worse than this; repeatable."]
    label: Annotated[str | None, Setting(values.label, "TEXT"), "What is measured, for history. Default: the commit."]


class _Phone(TypedDict, total=False):
    cooldown: Annotated[Wait, "Longest wait to cool before a launch; 0 for none. Default: 60s."]
    max_temp: Annotated[Celsius, "Wait while hotter than this. Default: 3 above the start."]
    fixed_performance: Annotated[Switch, "Use Android's fixed-performance mode."]
    lock_clocks: Annotated[Switch, "Pin the CPU's clocks. Needs root."]
    screen_off: Annotated[Switch, "Measure with the screen off. Default: kept on."]
    adb_server: Annotated[Words, Setting(values.listed, "HOST:PORT"), "An adb server to use; repeatable."]
    wait_lock: Annotated[Wait, "Wait this long for a phone that is in use. Default: 0."]
    reconnect: Annotated[Wait, "Wait this long for a lost phone. Default: 60s."]


class _Programs(TypedDict, total=False):
    program: Annotated[str | None, Setting(values.word, "NAME"), "One of {programs}."]
    binary: Annotated[File, "Use this executable or script. Default: built or fetched."]
    lib: Annotated[Libraries, "Push this library, or folder of them; repeatable."]
    env: Annotated[Pairs, Setting(values.environment, "KEY=VALUE"), "A variable for the process; repeatable."]
    command: Annotated[Template, "Any program, like '{binary} --graph={model} -t {threads}'."]
    round_pattern: Annotated[Pattern, "With --command: finds a round's milliseconds in a line."]


class _Report(TypedDict, total=False):
    title: Annotated[str | None, Setting(values.word, "TEXT"), "The report's heading. Default: the model and phone."]
    note: Annotated[Words, Setting(values.words, "TEXT"), "A remark under the heading; repeatable."]
    top: Annotated[
        int | str | None,
        Setting(values.top, "N", only_for="profile"),
        "Types and layers to print, or all. Default: 10.",
    ]


class Settings(
    _Common, _Requests, _Axes, _Data, _Accuracy, _Length, _Verdicts, _Phone, _Programs, _Report, total=False
):
    """The flags of `droidbench run`, with underscores. Each takes what its flag takes, or the natural Python value."""

    plan: AnyPath | None  # it and the rest are no part of a Plan
    out: AnyPath | None
    yes: bool
    quiet: bool


_GROUPS = {_Common: "Options", _Requests: "Each request", _Axes: "More to sweep", _Data: "Inputs and outputs"}
_GROUPS |= {_Accuracy: "Accuracy", _Length: "How long to measure"}
_GROUPS |= {_Verdicts: "Verdicts and gates", _Phone: "The phone", _Programs: "Another program or build"}
_GROUPS |= {_Report: "The report"}


def _declared(name: str, group: str, form: Setting, help: str) -> Setting:
    """A setting's field has its name, perhaps in the plural or with a unit."""
    defaults = asdict(ModelSpec(path="")) | (of_run := asdict(Plan()))
    field = next(name + ending for ending in ("s", "es", "_s", "_hz", "_c", "") if name + ending in defaults)
    return replace(form, help=help, group=group, field=field, of_model=field not in of_run, default=defaults[field])


SETTINGS = {
    name: _declared(name, heading, *hint.__metadata__)
    for group, heading in _GROUPS.items()
    for name, hint in group.__annotations__.items()
}


# A language model is fed no tensors.
_OF_TENSORS = ("input_shape", "dim", "vary", "batch", "input", "signature", "carry", "audio", "save_outputs")
_NOT_FOR = {"llm": (*_OF_TENSORS, "min_cosine", "params", "command", "round_pattern")}


def is_for(name: str, kind: str | None) -> bool:
    """Whether a command has this setting."""
    return SETTINGS[name].only_for in (None, kind) and name not in _NOT_FOR.get(kind or "", ())


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_flags(given: Mapping[str, object]) -> dict[str, Any]:
    """Read the settings that were given, by name. None stands for one that was not."""
    return {name: SETTINGS[name].read(value, flag(name)) for name, value in given.items() if value is not None}


def as_words(given: Mapping[str, object]) -> list[str]:
    """The flags that say the same."""
    words: list[str] = []
    for name, value in given.items():
        if value is None or isinstance(value, bool):
            words += [flag(name)] if value else []
            continue
        read = read_flags({name: value})[name]
        if isinstance(read, dict):
            parts = [f"{key}={','.join(map(str, values.items(each)))}" for key, each in read.items()]
        elif SETTINGS[name].metavar == "LIST":
            parts = [",".join(map(str, read))]
        else:
            parts = list(read) if isinstance(read, tuple) else [values.text(value, name)]
        for part in parts:
            words += [f"{flag(name)}={part}"] if part.startswith("-") else [flag(name), part]
    return words
