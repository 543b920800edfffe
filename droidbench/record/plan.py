"""What was asked for. A plan is complete: the same plan gives the same launches in the same order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from droidbench.record.backends import BACKENDS_OF_FORMAT_1, Backend, backend_named
from droidbench.record.base import Frozen, PowerMode, Shape
from droidbench.record.metrics import LATENCY
from droidbench.text import count_of, dims_text, options_text

Kind = Literal["run", "profile", "pipeline", "llm", "import", "timing"]
MIN_LAUNCHES = 3  # for a verdict
FIRM_LAUNCHES = 5  # for one that is not provisional: fewer can all miss a configuration's second speed

ALL_LAYERS = 1_000_000  # as `top`: every table of a profile, whole


class ModelSpec(Frozen, frozen=True, kw_only=True):
    path: str  # a file, a folder, or a name in the manifest
    name: str | None = None
    params: str | None = None  # a weights file that was named apart
    input_shapes: tuple[str, ...] = ()  # as typed, one for each shape of the sweep
    inputs: tuple[str, ...] = ()  # [NAME=]FILE.npy, [NAME=]1,2,3 or FILE.npz
    carry: dict[str, str] = {}  # an input for each output that is fed back; * matches in both
    audio: dict[str, float] = {}  # one tensor's samples a second
    baseline: str | None = None  # these two are its own, over the plan's
    budgets: dict[str, float] = {}


class Plan(Frozen, frozen=True, kw_only=True):
    """An empty axis means its default, which may depend on the model or the program."""

    kind: Kind = "run"
    models: tuple[ModelSpec, ...] = ()
    devices: tuple[str, ...] = ()
    adb_servers: tuple[str, ...] = ()
    abi: str | None = None  # the only one of `abis`, which is all that older folders and their readers have

    abis: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    threads: tuple[int, ...] = ()
    opencl_threads: tuple[int, ...] = ()  # for the backends that are not swept over `threads`
    batches: tuple[int, ...] = ()
    dims: dict[str, tuple[int, ...]] = {}  # sizes for free dimensions, by name
    vary: dict[str, tuple[int, ...]] = {}  # likewise, but for the rounds of one launch, in step
    signatures: tuple[str, ...] = ()
    power_modes: tuple[PowerMode, ...] = ()
    precisions: tuple[str, ...] = ()
    prompt_tokens: tuple[int, ...] = ()
    new_tokens: tuple[int, ...] = ()
    prompt: str | None = None
    exclusions: tuple[dict[str, tuple[str, ...]], ...] = ()
    options: dict[str, str] = {}
    sweeps: dict[str, tuple[str, ...]] = {}  # options with several values
    env: dict[str, str] = {}

    program: str | None = None
    binary: str | None = None
    libs: tuple[str, ...] = ()
    command: str | None = None
    round_pattern: str | None = None

    warmup: int | None = None
    repeats: int = 20
    launches: int = 8  # with until_decided, the limit
    earlier_launches: tuple[int, ...] = ()  # what it was each time that a verdict was seen and --resume raised it
    until_decided: bool = False
    duration_s: float | None = None
    rate_hz: float | None = None
    seed: int = 0
    quick: bool = False
    max_time_s: float | None = None
    timeout_s: float | None = None
    target_ci: float | None = None  # a fraction, as are margin and fail_slower
    margin: float = 0.03
    rank_by: str = LATENCY.name  # one of METRICS
    compare_models: bool = False
    baseline: str | None = None
    baseline_libs: tuple[str, ...] = ()
    fail_slower: float | None = None
    reference: str | None = None  # the model that every result's outputs are held to
    samples: str | None = None  # a folder
    pixels: str | None = None  # as typed
    min_cosine: float | None = None
    min_agreement: float | None = None  # a fraction
    budgets: dict[str, float] = {}  # by metric
    label: str | None = None  # the commit or build that was measured

    cooldown_s: float = 60
    max_temp_c: float | None = None
    fixed_performance: bool = False
    lock_clocks: bool = False
    screen_off: bool = False
    save_outputs: bool = False
    wait_lock_s: float = 0
    reconnect_s: float = 60

    title: str | None = None
    notes: tuple[str, ...] = ()
    top: int = 10  # of a profile's types and layers, in the terminal

    @property
    def measures_accuracy(self) -> bool:
        return self.kind == "run" and bool(self.samples or self.reference)

    @property
    def oldest_format(self) -> int:
        """Of a run's folder. A reader of format 1 would rank by latency, and know of no sweeps or repeated looks."""
        if self.kind == "llm":
            return 2
        if self.samples or self.reference:  # and it would let an inaccurate result win
            return 2
        if self.budgets or any(model.budgets or model.baseline for model in self.models):
            return 2  # it would also pass over these gates
        is_swept = self.sweeps or len(self.abis) > 1 or set(self.backends) - BACKENDS_OF_FORMAT_1
        is_shaped = self.dims or self.vary or self.signatures or any(each.carry or each.audio for each in self.models)
        is_judged_anew = self.until_decided or self.earlier_launches or self.rank_by != LATENCY.name
        return 2 if is_swept or is_shaped or is_judged_anew else 1


class Configuration(Frozen, frozen=True, kw_only=True):
    """One thing to time. None is unknown, or an axis that the program lacks."""

    model: str | None = None  # a name, unique among the run's models
    input_shapes: tuple[Shape, ...] | None = None
    runtime: str | None = None
    program: str | None = None
    abi: str | None = None
    backend: str | None = None  # one of BACKENDS; in an imported log, whatever it names, in lower case
    threads: int | None = None
    power_mode: PowerMode | None = None
    precision: str | None = None
    batch: int | None = None
    dims: dict[str, int] = {}
    signature: str | None = None
    vary: dict[str, tuple[int, ...]] = {}
    more_shapes: tuple[tuple[Shape, ...], ...] = ()  # with `vary`, those of the rounds after the first
    carry: dict[str, str] = {}  # by output
    prompt_tokens: int | None = None  # None with a prompt of the user's own
    new_tokens: int | None = None
    options: dict[str, str] = {}
    warmup: int | None = None
    repeats: int | None = None
    baseline: bool = False  # the old side of --baseline or --baseline-lib

    @property
    def runs_on(self) -> Backend:
        return backend_named(self.backend)


@dataclass(frozen=True)
class Axis:
    """A field of Configuration whose values a plan lists. The lists multiply. A dict has a list for each key."""

    name: str  # the field
    listed_in: str  # the field of Plan
    label: Callable[[Any], str] = str
    prefix: str = ""  # before its value in a result's id
    in_id_from: int = 0  # ids name it once the plan lists this many values
    sizes_inputs: bool = False  # it is settled before the shapes are
    is_ranked: bool = True  # otherwise its values are different jobs, each with a ranking of its own

    def text(self, configuration: Configuration) -> str | None:
        return None if (value := getattr(configuration, self.name)) is None else self.label(value)


# In the order of ids, labels and JSON.
_AXES = (
    Axis("abi", "abis", in_id_from=2),
    Axis("backend", "backends"),
    Axis("threads", "threads", lambda count: count_of(count, "thread"), "t"),
    Axis("power_mode", "power_modes"),
    Axis("precision", "precisions"),
    Axis("batch", "batches", "batch {}".format, "b", in_id_from=1, sizes_inputs=True),
    Axis("dims", "dims", dims_text, sizes_inputs=True, is_ranked=False),
    Axis("signature", "signatures", in_id_from=1, is_ranked=False),
    Axis("prompt_tokens", "prompt_tokens", "{} in".format, "p", in_id_from=1, is_ranked=False),
    Axis("new_tokens", "new_tokens", "{} out".format, "n", in_id_from=1, is_ranked=False),
    Axis("options", "sweeps", options_text),
)
AXES = {axis.name: axis for axis in _AXES}
