"""What a round does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol

from droidbench.errors import Cause
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo
from droidbench.record.plan import ModelSpec
from droidbench.runtimes.formats import Loadable


class Convert(Protocol):
    def __call__(self, info: ModelInfo, *, may_use_device: bool, shapes: tuple[Shape, ...] | None = None) -> Loadable:
        """One model, in the form that the case's program loads. `shapes` are its inputs', if not the case's."""


class Workload(ABC):
    runner_flag: str  # which gives the runner its files, and so chooses its part in toolchain/runner/workloads
    cures: ClassVar[Mapping[Cause, str]] = {}  # where the usual one does not fit

    def check(self, spec: ModelSpec, has_batches: bool) -> None:  # noqa: B027
        """Raise UsageError for a setting that means nothing to it."""

    @abstractmethod
    def read(self, spec: ModelSpec, program: Program, reporter: Reporter) -> ModelInfo:
        """Describe what the user named."""

    @abstractmethod
    def prepare(self, info: ModelInfo, convert: Convert) -> Loadable:
        """The files that a launch loads."""
