"""What a benchmark program is, to the session that launches it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from droidbench.errors import Unsupported
from droidbench.record.backends import CPU, Backend
from droidbench.record.base import Shape
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan


@dataclass(frozen=True, kw_only=True)
class JobInput:
    name: str
    dtype: str  # NumPy's name
    shape: Shape
    file: str | None = None  # raw little-endian data, for a program that takes it


@dataclass(frozen=True, kw_only=True)
class JobSamples:
    file: str  # as sample_files.write_sample makes it
    names: tuple[str, ...]  # one for each sample, for messages


@dataclass(frozen=True, kw_only=True)
class Job:
    """One launch. Paths are the device's, and absolute. The process starts in `scratch`, which is empty."""

    configuration: Configuration
    info: ModelInfo  # of the model as the user gave it; the paths in here are the host's
    binary: str
    model: str  # the file to load, alone in its folder but for its weights; a folder, if the model is one
    model_flag: str = "--model"  # the runner's, which chooses its workload
    words: tuple[str, ...] = ()  # the runner's further arguments for that workload
    params: str | None = None  # a raw Paddle model's weights file
    scratch: str
    libraries: tuple[str, ...] = ()  # each is on LD_LIBRARY_PATH already
    inputs: tuple[JobInput, ...] = ()
    more_inputs: tuple[tuple[JobInput, ...], ...] = ()  # the rounds cycle through `inputs` and then each of these
    carry: tuple[tuple[str, str], ...] = ()  # outputs that are fed back, each with its input, as `info` names them
    # Run these once each, untimed, in place of any rounds or carry. `inputs` gives only their order and types.
    samples: JobSamples | None = None
    arm: bool = True  # the device's CPU is ARM, not x86
    warmup: int
    warmup_s: float = 0  # warm-up also lasts this long, where the program can do that
    repeats: int
    cores: tuple[int, ...] = ()  # those that the power mode chooses; none for no-bind
    little_cores: tuple[int, ...] = ()  # all that the device has
    is_big_little: bool = True  # it has one cluster of each kind, so any program's own rule chooses as ours does
    kernel_cache: str | None = None  # an existing folder for this model and precision alone, which outlives the launch
    save_outputs: bool = False  # write whole output tensors into `scratch`
    profile: bool = False
    duration_s: float | None = None  # measure for this long, in place of `repeats`
    rate_hz: float | None = None

    @property
    def is_on_little_cores(self) -> bool:
        return bool(self.cores) and self.configuration.power_mode in ("low", "rand-low") and bool(self.little_cores)


@dataclass(frozen=True, kw_only=True)
class Invocation:
    argv: tuple[str, ...]  # words: the device quotes each
    wrapper: tuple[str, ...] = ()  # words that go first, even before a script's interpreter
    env: Mapping[str, str] = field(default_factory=dict)
    collect: tuple[str, ...] = ()  # patterns for the files in `scratch` that `read` needs


@dataclass(frozen=True, kw_only=True)
class Output:
    stdout: str = ""
    stderr: str = ""
    exit_status: int | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)  # those collected, by name


class Program(ABC):
    name: str
    runtime: str | None = None  # None: the model's
    formats: frozenset[str] = frozenset()  # with "opaque" alone, the model is any file or folder, unread
    backends: tuple[Backend, ...] = (CPU,)  # any other is skipped
    for_other_backends = "Leave it out of --backend."
    how_to_build: str | None = None  # for one that has no download
    # What it can be asked for; anything else is refused. Of: backend, threads, power_mode, precision, batch,
    # input_shape, input, warmup, options, duration, rate, profile, outputs, samples, prompt, prompt_tokens,
    # new_tokens, tokens.
    features: frozenset[str]
    binds_cores: bool = True  # False: the session applies the power mode, with taskset
    cuts_threads: bool = False  # down to the power mode's cores; otherwise the threads share them
    finds_libraries_beside_it: bool = False  # and not on LD_LIBRARY_PATH, so they are pushed into one folder
    takes_repeats: bool = True  # False: it decides for itself how many rounds to run
    default_warmup: int | None = 10  # None: fixed by the program, and not known

    def takes(self, format: str) -> bool:
        return format in self.formats

    def configurations(
        self, plan: Plan, info: ModelInfo, expand: Callable[[Plan], list[Configuration]]
    ) -> list[Configuration]:
        """A model's. One with an option that is really a backend, or that some backends lack, puts that right here."""
        return expand(plan)

    def download_for(self, backend: Backend) -> str:
        """Its entries in the manifest, less their ABI."""
        return self.name

    def check_backend(self, configuration: Configuration) -> None:
        if (backend := configuration.runs_on) not in self.backends:
            raise Unsupported(f"{self.name} has no {backend.title} backend.", self.for_other_backends)

    def check(self, configuration: Configuration, info: ModelInfo) -> None:  # noqa: B027
        """Raise UsageError for a value that this program cannot take, or Unsupported for one that its runtime lacks."""

    def needs_taskset(self, job: Job) -> bool:
        return bool(job.cores) and not self.binds_cores

    def conversion(self, job: Job) -> Invocation:
        """For a program that converts raw models on a device: the launch that does, and collects the one result."""
        raise Unsupported(f"{self.name} converts no models.")

    @abstractmethod
    def invocation(self, job: Job) -> Invocation:
        """Build the command line."""

    @abstractmethod
    def read(self, output: Output, job: Job) -> Measurement:
        """Read a complete result, whatever the exit status. For anything less, raise Failed with cause and cure."""
