"""What an inference library is, to the rest of droidbench."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from droidbench.errors import Failed, Unavailable, UsageError
from droidbench.programs.base import Job, Output, Program
from droidbench.programs.options import Known
from droidbench.progress import Reporter
from droidbench.provision import compilers, downloads, manifest
from droidbench.provision.build import Build
from droidbench.provision.libraries import Libraries
from droidbench.provision.runner_builds import build_runner
from droidbench.record.backends import CPU, Backend
from droidbench.record.base import Shape
from droidbench.record.check import Check
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.runtimes.formats import Format, Loadable, as_given

if TYPE_CHECKING:
    from droidbench.models.network import Network


@dataclass(frozen=True, kw_only=True)
class Use:
    """How a model is about to be run."""

    configuration: Configuration
    program: Program
    converter: str | None  # the version that goes with the program's build
    stock_build: Callable[[Program], Build] | None  # for the device, if that may convert the model
    reporter: Reporter
    shapes: tuple[Shape, ...] | None = None  # of its inputs, for a backend that needs them fixed


class Installer(NamedTuple):
    """For an entry of the manifest that is more than a download."""

    is_installed: Callable[[], bool]
    install: Callable[[Reporter, str | None, str | None], Path]  # takes --from and --sha256


class Runtime:
    """Itself, it stands for a runtime that droidbench knows only through a stock program or --command."""

    name = ""
    title = "The runtime"
    formats: tuple[Format, ...] = ()  # the first is that of its sample models
    only_generates = False  # its models are language models, which `run` cannot time
    own_program: Program | None = None  # runs its models, where the runner has no engine for it
    # The rest of these describe its engine in droidbench's runner.
    backends: tuple[Backend, ...] = (CPU,)
    for_other_backends = "Leave it out of --backend."
    lacks_on_host: ClassVar[Mapping[Backend, str]] = {}  # with the reason
    options: ClassVar[Known] = {}
    library = ""  # a pattern for the file that the engine loads by itself
    feeds_by_name = True  # otherwise by position
    is_channels_last = False
    has_profile_build = False  # its profiler is compiled in, so no one build gives both a profile and a time
    profile_files: tuple[str, ...] = ()  # patterns for what its profiler writes
    without_a_profile = "Lower --repeats, and check the device's free space."
    stand_in: Program | None = None  # for a phone, when no runner can be had

    def locate(self, path: Path, params: Path | None) -> tuple[Path, Path | None] | None:
        """The graph and the weights, where a path names a model of its own in some other way than by its graph."""
        return None

    def explain_mistake(self, path: Path, head: bytes) -> None:
        """Raise UsageError for a file or folder that is no model, and is often taken for one of its own."""

    def write_sample(self, network: "Network", path: Path) -> None:
        raise Unavailable(f"{self.title} has no sample model.")

    def configurations(self, plan: Plan, expand: Callable[[Plan], list[Configuration]]) -> list[Configuration]:
        """As Program's, for its engine."""
        return expand(plan)

    def chooses_precision(self, info: ModelInfo) -> bool:
        """Whether it can run this model on the CPU in either float type."""
        return False

    def convert(self, info: ModelInfo, use: Use) -> Loadable:
        return as_given(info)

    def loop_arguments(self, info: ModelInfo) -> tuple[str, ...]:
        """The runner's, to drive a language model in its plain loop. None where the runtime has a loop of its own."""
        if self.only_generates:
            return ()
        message = f"{info.name} is not a language model that droidbench can drive."
        raise UsageError(message, "Give a .litertlm, a .gguf or an ONNX decoder, or use `droidbench run`.")

    def library_in(self, paths: Iterable[str]) -> str | None:
        return next((path for path in paths if re.fullmatch(self.library, posixpath.basename(path))), None)

    def libraries(self, abi: str, backend: Backend, reporter: Reporter) -> Libraries:
        """What its engine loads. `abi` is Android's, or HOST."""
        return Libraries()

    def build(self, abi: str, backend: Backend, reporter: Reporter, profile: bool, libs: Sequence[Path]) -> Build:
        """The runner with its engine. If the user's `libs` hold the runtime, none is fetched."""
        found = Libraries() if self.library_in(lib.name for lib in libs) else self.libraries(abi, backend, reporter)
        path = build_runner(self.name, compilers.for_abi(abi, reporter), reporter)
        return Build(path=path, libs=found.files, version=found.version)

    def stock_build(self, program: Program, abi: str, backend: Backend, reporter: Reporter, profile: bool) -> Build:
        return downloaded(program, abi, reporter)

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        """Add what it tells outside the runner's lines. Raise Failed if that shows the result to be false."""
        return measurement

    def explain(self, error: Failed, output: Output) -> Failed:
        """The true cause behind an error of its engine's."""
        return error

    def cure(self, error: Failed, job: Job) -> str | None:
        """One that fits what was being tried, which a log alone does not show."""
        return None

    def installer(self, entry: manifest.Entry) -> Installer | None:
        return None

    def check_host(self) -> Iterable[Check]:
        return ()

    def check_opencl(self, library: str) -> tuple[str, str] | None:
        """Why it would not find the device's OpenCL library, and the cure."""
        return None


def downloaded(
    program: Program, abi: str, reporter: Reporter, cure: str = "Give your own with --binary.", name: str = ""
) -> Build:
    known = manifest.entries()
    if not any(each.startswith(f"{program.name}-") for each in known):
        cure = f"{program.how_to_build}, and give" if program.how_to_build else "Give"
        raise UsageError(f"{program.name} has no download.", f"{cure} it with --binary, and its libraries with --lib.")
    if not (entry := known.get(f"{name or program.name}-{abi}")):
        where = "this computer" if abi == compilers.HOST else abi
        raise Unavailable(f"There is no download of {program.name} for {where}.", cure)
    return Build(path=downloads.fetch_entry(entry, reporter), version=entry.version, converter=entry.converter)
