"""The program that runs a model on a device: which one, its executable, and its libraries."""

from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from droidbench.devices.base import Device
from droidbench.errors import DroidbenchError, Failed, Unavailable, UsageError
from droidbench.prepare import drivers, layout, preflight
from droidbench.prepare.drivers import DriverFiles
from droidbench.prepare.layout import Place
from droidbench.prepare.libraries import by_loaded_name, family, library_files, loaded, over
from droidbench.programs import table
from droidbench.programs.base import Program
from droidbench.programs.command import Command
from droidbench.progress import Reporter
from droidbench.provision.build import Build
from droidbench.provision.compilers import HOST
from droidbench.provision.hashes import artifact
from droidbench.record.backends import Backend
from droidbench.record.base import Notice
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Artifact
from droidbench.runtimes import executables
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import runtime_named

_Made = TypeVar("_Made")


@dataclass(frozen=True, kw_only=True)
class PlacedBuild:
    """A program's build, checked against one device, with the places of its files there."""

    program: Program
    binary: Place | None = None
    interpreter: tuple[str, ...] = ()
    libraries: tuple[Place, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    artifacts: tuple[Artifact, ...] = ()
    version: str | None = None  # of the runtime
    converter: str | None = None
    notices: tuple[Notice, ...] = ()


def choose_program(plan: Plan) -> Program:
    if plan.command:
        command = Command(plan.command, plan.round_pattern)
        if command.needs_binary != bool(plan.binary):
            raise UsageError("--binary and {binary} in --command go together.", "Give both, or neither.")
        return command
    name = Path(plan.binary or "").name
    name = plan.program or next((each for each in table.NAMES if name.startswith(each)), Runner.name)
    return Runner() if name == Runner.name else table.stock_program(name)


class _Once(Reporter):
    """Two builds of a runtime may need the same download, and one answer serves both."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__(yes=reporter.yes)
        self._say, self._confirm, self._task = cache(reporter.say), cache(reporter.confirm), reporter.task
        self._accepts = cache(reporter.accepts_licence)

    def say(self, text: str) -> None:
        self._say(text)

    def confirm(self, question: str) -> bool:
        return self._confirm(question)

    def accepts_licence(self, question: str) -> bool:
        return self._accepts(question)

    def task(self, label: str, total: float | None = None, *, in_bytes: bool = False) -> Any:
        return self._task(label, total, in_bytes=in_bytes)


class Builds:
    """Each build is fetched or made once, and so is each question asked and each failure met."""

    def __init__(
        self, plan: Plan, program: Program, reporter: Reporter, *, without_runner: Container[str | None] = ()
    ) -> None:
        """`without_runner` are the backends on which a stock program stood in when a resumed run began."""
        self.plan, self.program, self.reporter, self._without_runner = plan, program, _Once(reporter), without_runner
        self._made: dict[Hashable, Any] = {}
        if plan.binary and not Path(plan.binary).is_file():
            raise UsageError(
                f"There is no executable at {plan.binary}.", "Check --binary: it is a file on this computer."
            )
        self._libs = {False: library_files(plan.libs), True: library_files(plan.baseline_libs or plan.libs)}

    def abi(self, device: Device) -> str | None:
        """The one to use where none is asked for."""
        try:
            elf = preflight.read_elf(Path(self.plan.binary)) if self.plan.binary else None
        except Failed:  # `placed` says so
            elf = None
        return elf.abi if elf and elf.abi in device.facts.abis else device.facts.abi

    def placed(self, device: Device, asked: Configuration, wanted: Program, *, profile: bool) -> PlacedBuild:
        runtime, backend = runtime_named(asked.runtime), asked.runs_on
        profile = profile and runtime.has_profile_build

        def make() -> PlacedBuild:
            abi, libs = _built_for(device, asked), self._libs[asked.baseline]
            driver = self._driver(device, asked)
            key = ("build", abi, asked.runtime, backend, profile, tuple(libs))
            program, build, notices = self.once(key, lambda: self._build(wanted, abi, runtime, backend, profile, libs))
            return replace(self._place(device, asked, program, build, asked.baseline, driver), notices=notices)

        return self.once(("placed", device, asked.abi, asked.runtime, backend, profile, asked.baseline), make)

    def stock(self, device: Device, asked: Configuration, program: Program) -> Build:
        abi = _built_for(device, asked)
        return self.once(("stock", abi, program.name), lambda: executables.stock_build(program, abi, self.reporter))

    def helper(self, device: Device, asked: Configuration, program: Program) -> PlacedBuild:
        """A stock program that serves the one that is timed, as by converting its model."""
        return self._place(device, asked, program, self.stock(device, asked, program), baseline=False)

    def once(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """What `make` returned or raised the first time that this key was asked for."""
        if key not in self._made:
            try:
                self._made[key] = make()
            except (Failed, Unavailable) as error:
                self._made[key] = error
        if isinstance(made := self._made[key], DroidbenchError):
            raise made
        return cast(_Made, made)

    def _build(
        self, program: Program, abi: str, runtime: Runtime, backend: Backend, profile: bool, libs: list[Path]
    ) -> tuple[Program, Build | None, tuple[Notice, ...]]:
        plan = self.plan
        # A --binary that is named for one program serves that one's models alone.
        if plan.command or (plan.binary and self.program.name in (program.name, Runner.name)):
            is_runner = isinstance(program, Runner)
            own = self._own(Path(plan.binary), abi, runtime, backend, libs) if plan.binary and is_runner else None
            return program, own or (Build(path=Path(plan.binary)) if plan.binary else None), ()
        if not isinstance(program, Runner):
            return program, executables.stock_build(program, abi, self.reporter, profile=profile, backend=backend), ()
        stand_in = runtime.stand_in if abi != HOST and not plan.program and not libs else None
        try:
            if stand_in and backend.name in self._without_runner:
                raise Unavailable("The run began without one.")
            build = executables.runner_for(
                runtime.name, abi, self.reporter, backend=backend, profile=profile, libs=libs
            )
        except Unavailable as error:
            if not stand_in or plan.kind not in ("run", "profile"):
                raise
            try:
                build = executables.stock_build(stand_in, abi, self.reporter, profile=profile)
            except Unavailable as second:
                raise Unavailable(f"{error.message} {second.message}", f"{error.hint} {second.hint}") from None
            loss = (
                f"No {runtime.title} runner can be had, so {stand_in.name} stands in. It gives no single rounds, so "
                "there are no percentiles, per-round plots or output checks."
            )
            for sentence in (loss, why := f"{error.message} To get them: {error.hint}"):
                self.reporter.say(sentence)
            return stand_in, build, () if profile else (Notice("no_runner", f"{loss} {why}"),)
        return program, build, ()

    def _own(self, path: Path, abi: str, runtime: Runtime, backend: Backend, libs: list[Path]) -> Build:
        if runtime.library_in(lib.name for lib in libs):
            return Build(path=path)
        try:
            return Build(
                path=path, libs=executables.runtime_libraries(runtime.name, abi, self.reporter, backend=backend)
            )
        except (Unavailable, UsageError) as error:
            self.reporter.say(f"{error.message} Going on in case {path.name} needs no library; if it does, give --lib.")
            return Build(path=path)

    def _driver(self, device: Device, asked: Configuration) -> DriverFiles | None:
        """A command line of the user's own sees to its own libraries."""
        if self.plan.command:
            return None
        given = by_loaded_name(over(self._libs[asked.baseline], self._libs[False]), None, asked.abi)
        user, abi = asked.runtime if isinstance(self.program, Runner) else self.program.name, _built_for(device, asked)
        return drivers.provide(asked.runs_on, user, abi, device.facts, given, self.reporter)

    def _is_a_drivers(self, asked: Configuration, path: Path) -> bool:
        """Such a library of --lib goes only to the cases that need it."""
        backends = () if self.plan.command else (asked.backend, *self.plan.backends)
        return any(drivers.is_part_of(backend, path.name) for backend in backends)

    def _place(
        self,
        device: Device,
        asked: Configuration,
        program: Program,
        build: Build | None,
        baseline: bool,
        driver: DriverFiles | None = None,
    ) -> PlacedBuild:
        driver = driver or DriverFiles()
        given = [it for it in over(self._libs[baseline], self._libs[False]) if not self._is_a_drivers(asked, it)]
        libraries = by_loaded_name(over(given, build.libs if build else ()), build.path if build else None, asked.abi)
        versions = {**dict.fromkeys(build.libs if build else (), build.version if build else None), **driver.versions}
        driver_places, driver_env = driver.placed(device)
        placed = PlacedBuild(
            program=program,
            libraries=driver_places
            + tuple(
                layout.single(path, name) if device.is_phone or name != path.name else Place(None, str(path))
                for name, path in libraries.items()
            ),
            artifacts=tuple(
                artifact("library", path, versions.get(path))
                for path in dict.fromkeys((*libraries.values(), *driver.files.values()))
            ),
        )
        if build is None:
            return placed
        elf = preflight.read_elf(build.path)
        if elf and (self.plan.abi or self.plan.abis) and elf.abi != asked.abi:
            message = f"{build.path.name} is built for {elf.abi}, and --abi says {asked.abi}."
            raise Failed("wrong_abi", message, "Leave out --abi, or give another --binary.")
        search = self.plan.env.get("LD_LIBRARY_PATH", "").split(":")
        preflight.check_executable(device, device.facts, build.path, libraries, search)
        opened = runtime_named(asked.runtime).library_in(libraries) if isinstance(program, Runner) else None
        used = loaded(libraries, build.path, opened)
        used |= {path for path in driver.files.values() if (own := preflight.read_elf(path)) and own.abi == asked.abi}
        if device.is_phone:
            preflight.check_pages(device.facts, [*sorted(used), build.path])
        if elf or build.interpreter:  # a user's script may load anything
            # Another backend's libraries are checked in its own cases. One for another chip is never pushed.
            drivers_own = {it for it in self._libs[baseline] if self._is_a_drivers(asked, it)}
            used |= {it for it in drivers_own if not drivers.is_part_of(asked.backend, it.name)}
            self._check_use(used | set(driver.files.values()), build, baseline)
        # On this computer a program stays beside its own libraries. `env` would take a path with = for a variable.
        in_place = not device.is_phone and "=" not in str(build.path)
        binary = Place(None, str(build.path)) if in_place else layout.single(build.path)
        if program.finds_libraries_beside_it and not in_place:
            together = layout.bundle({binary.name: build.path, **libraries})
            binary = Place(together, binary.name)
            placed = replace(placed, libraries=tuple(Place(together, name) for name in libraries))
        return replace(
            placed,
            binary=binary,
            interpreter=build.interpreter or preflight.interpreter(build.path, device.is_phone),
            env=build.env | driver_env,
            artifacts=(artifact("binary", build.path, build.version), *placed.artifacts),
            version=build.version,
            converter=build.converter,
        )

    def _check_use(self, used: set[Path], build: Build, baseline: bool) -> None:
        """A baseline that is not loaded would have the gate compare the new runtime with itself, and pass."""
        new, old = self._libs[False], self._libs[True]
        if baseline and self.plan.baseline_libs:
            # One that replaces another of its name may be opened at run time, as an accelerator is.
            if used.isdisjoint(old) and set(map(family, old)).isdisjoint(map(family, (*new, *build.libs))):
                raise UsageError(
                    f"Nothing would load {old[0].name}, so both sides would run the same code.",
                    f"Give --baseline-lib the old build of a library that {build.path.name} uses, by its usual name.",
                )
        elif new and not baseline and used.isdisjoint(new):
            self.reporter.say(f"warning: {build.path.name} does not link to {new[0].name}, so it may go unused.")


def _built_for(device: Device, asked: Configuration) -> str:
    return str(asked.abi) if device.is_phone else HOST
