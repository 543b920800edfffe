"""One process, and what it measured. None is something that the program did not report."""

from typing import Literal

from droidbench.record.accuracy import Accuracy
from droidbench.record.base import Failure, Frozen, Notice, Shape
from droidbench.record.device import Conditions
from droidbench.record.language import Tokens


class Effective(Frozen, frozen=True, kw_only=True):
    """What took effect, as opposed to what was asked for."""

    backend: str | None = None
    threads: int | None = None
    cores: tuple[int, ...] | None = None
    precision: str | None = None
    cpu_op_share: float | None = None  # on another backend than cpu: the share of operators that it left
    cpu_ops: dict[str, int] | None = None  # how many of each type, where the runtime names them


class Op(Frozen, frozen=True, kw_only=True):
    """A layer. Calls and times are per inference."""

    name: str
    type: str | None = None
    kernel: str | None = None
    backend: str | None = None
    calls: float | None = None
    input_shapes: tuple[Shape, ...] | None = None
    mean_ms: float | None = None  # for a GPU operator, the device's time
    host_ms: float | None = None  # for a GPU operator, the time that the host spent on it


class Stage(Frozen, frozen=True, kw_only=True):
    """A step of a round. A list of them is in order of execution, each parent before its children."""

    name: str
    level: int = 1  # the outermost is 1
    mean_ms: float | None = None
    source: str | None = None  # where it is defined, as FILE:LINE
    layer_ms: float | None = None  # from a summary by level, which names no parents: their total for this level


class OutputTensor(Frozen, frozen=True, kw_only=True):
    name: str
    dtype: str  # NumPy's name
    shape: Shape
    file: str | None = None  # the raw little-endian data, by name in the launch's scratch folder
    nan_count: int | None = None


class Aggregate(Frozen, frozen=True, kw_only=True):
    """A program's own statistics of its measured rounds. Rounds are never made up from these."""

    mean_ms: float | None = None
    min_ms: float | None = None
    max_ms: float | None = None
    median_ms: float | None = None
    p90_ms: float | None = None
    p99_ms: float | None = None


class Measurement(Frozen, frozen=True, kw_only=True):
    """All that one process reported."""

    init_ms: float | None = None
    first_ms: float | None = None  # the very first inference
    warmup_ms: tuple[float, ...] = ()
    rounds_ms: tuple[float, ...] = ()
    # With --duration or --rate: when each measured round began, in seconds since the process started.
    starts_s: tuple[float, ...] = ()
    missed_deadlines: int | None = None  # with --rate: frames that were finished late or never begun
    deadlines: int | None = None
    aggregate: Aggregate | None = None  # where the program gives no rounds
    warmup: int | None = None  # the counts that the program says it ran
    repeats: int | None = None
    peak_rss_mb: float | None = None
    major_faults: int | None = None  # in the measured rounds
    swap_mb: float | None = None  # of the process, at its end
    metrics: dict[str, tuple[float, ...]] = {}  # further ones, by name: a value for each round, or just one
    runtime_version: str | None = None
    effective: Effective = Effective()
    outputs: tuple[OutputTensor, ...] = ()  # for the first set of inputs, or the last sample
    input_sets: int | None = None  # where the rounds cycle through several: rounds_ms[i::input_sets] had set i
    outputs_by_set: tuple[tuple[OutputTensor, ...], ...] = ()  # then each set's, taken after a change of shape
    samples: int | None = None  # how many an untimed launch ran
    samples_file: str | None = None  # their outputs, by name in the launch's scratch folder
    tokens: Tokens | None = None
    ops: tuple[Op, ...] = ()
    stages: tuple[Stage, ...] = ()
    profiled: bool = False  # a profiler ran inside the timed rounds
    details: dict[str, str] = {}  # whatever else the program's report says, as "section.key"
    notices: tuple[Notice, ...] = ()


class OutputCheck(Frozen, frozen=True, kw_only=True):
    """Whole output tensors against the CPU's for the same input. `doubtful` warns, and `wrong` invalidates."""

    verdict: Literal["match", "doubtful", "wrong", "unchecked"]
    message: str
    error: float | None = None  # the largest relative error among the tensors
    token_agreement: float | None = None  # for a language model: the share of the reference's tokens that it chose
    notices: tuple[Notice, ...] = ()  # from setting them against the old library's, or other models'


# timed: counts towards latency. profile: gives operators alone. cold: fills an empty OpenCL kernel cache.
# samples: gives accuracy alone.
Purpose = Literal["timed", "profile", "cold", "samples"]
ONCE: tuple[Purpose, ...] = ("cold", "samples")  # a case has one of each, before the blocks


class Launch(Frozen, frozen=True, kw_only=True):
    """A line of launches.jsonl. It has a measurement or a failure."""

    case: str  # Case.id
    block: int = 0
    attempt: int = 0  # a block that is redone for heat gets the next number, and the earlier ones stop counting
    purpose: Purpose = "timed"
    started: float | None = None  # Unix time
    wall_s: float | None = None
    waited_s: float | None = None  # for the phone to cool
    command: str | None = None
    exit_status: int | None = None
    log: str | None = None  # relative to the run's folder
    measurement: Measurement | None = None
    failure: Failure | None = None
    check: OutputCheck | None = None  # on a case's first launch
    accuracy: Accuracy | None = None  # on its launch over the samples
    kernel_cache: Literal["cold", "warm"] | None = None
    before: Conditions | None = None
    during: tuple[Conditions, ...] = ()
    after: Conditions | None = None
    throttled: str | None = None  # the evidence, in words
    clusters: tuple[int, ...] | None = None  # those that it was bound to, by position; None: any

    @property
    def readings(self) -> list[Conditions]:
        return [each for each in (self.before, *self.during, self.after) if each]
