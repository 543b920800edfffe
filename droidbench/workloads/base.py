"""What a round does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from droidbench.errors import Cause
from droidbench.programs.base import Job, Program
from droidbench.progress import Reporter
from droidbench.record.base import Shape
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan
from droidbench.runtimes.formats import Loadable


class Convert(Protocol):
    def __call__(self, info: ModelInfo, *, may_use_device: bool, shapes: tuple[Shape, ...] | None = None) -> Loadable:
        """One model, in the form that the case's program loads. `shapes` are its inputs', if not the case's."""


class Workload(ABC):
    runner_flag: str  # which gives the runner its files, and so chooses its part in toolchain/runner/workloads
    cures: ClassVar[Mapping[Cause, str]] = {}  # where the usual one does not fit
    lacks: frozenset[str] = frozenset()  # of a program's features, those that mean nothing to it
    gives = "outputs"  # what is checked, as a program's feature
    default_warmup: int | None = None  # None: the program's
    default_threads: int | None = None  # or as many as the power mode has cores; None: one

    def check(self, spec: ModelSpec, has_batches: bool) -> None:  # noqa: B027
        """Raise UsageError for a setting that means nothing to it."""

    @abstractmethod
    def read(self, spec: ModelSpec, program: Program, reporter: Reporter) -> ModelInfo:
        """Describe what the user named."""

    @abstractmethod
    def prepare(self, info: ModelInfo, convert: Convert) -> Loadable:
        """The files that a launch loads."""

    def why_not(self, asked: Configuration, info: ModelInfo, plan: Plan) -> str | None:
        """The reason to skip a configuration, with its cure."""
        return None

    def arguments(self, asked: Configuration, info: ModelInfo, plan: Plan) -> Sequence[str | Path]:
        """The runner's further ones. A path is a file to push, apart from the model."""
        return ()

    def arguments_to_follow(self, info: ModelInfo, tokens: Sequence[int]) -> Sequence[str]:
        """Those that have it feed these tokens in place of its own choices, where it can."""
        return ()

    def interpret(self, measurement: Measurement, job: Job) -> Measurement:
        return measurement
