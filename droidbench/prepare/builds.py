"""The program that runs a model on a device: which one, its executable, and its libraries."""

from collections.abc import Callable, Container, Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from droidbench.errors import DroidbenchError, Failed, Unavailable, UsageError
from droidbench.prepare import layout, preflight
from droidbench.prepare.attached import Target
from droidbench.prepare.layout import Place
from droidbench.prepare.libraries import by_loaded_name, family, library_files, loaded, over
from droidbench.programs import table
from droidbench.programs.base import Program
from droidbench.programs.command import Command
from droidbench.progress import Reporter
from droidbench.provision.build import Tool
from droidbench.provision.hashes import artifact
from droidbench.record.base import PADDLE_LITE, Notice
from droidbench.record.plan import Plan
from droidbench.record.run import Artifact
from droidbench.runtimes import runners
from droidbench.runtimes.runner import runtime_library
from droidbench.runtimes.stock import stock_tool

_Made = TypeVar("_Made")


@dataclass(frozen=True, kw_only=True)
class Kit:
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
    return table.program(plan.program or next((each for each in table.NAMES if name.startswith(each)), "runner"))


class _Once(Reporter):
    """Two builds of a runtime may need the same download, and one answer serves both."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__(yes=reporter.yes)
        self._say, self._confirm, self._task = cache(reporter.say), cache(reporter.confirm), reporter.task

    def say(self, text: str) -> None:
        self._say(text)

    def confirm(self, question: str) -> bool:
        return self._confirm(question)

    def task(self, label: str, total: float | None = None, *, in_bytes: bool = False) -> Any:
        return self._task(label, total, in_bytes=in_bytes)


class Toolbox:
    """Makes kits. Each tool is fetched or built once, and so is each question asked and each failure met."""

    def __init__(
        self, plan: Plan, program: Program, reporter: Reporter, *, without_runner: Container[str | None] = ()
    ) -> None:
        """`without_runner` are the backends on which benchmark_bin stood in when a resumed run began."""
        self._plan, self._program, self._reporter, self._without_runner = plan, program, _Once(reporter), without_runner
        self._made: dict[Hashable, Any] = {}
        if plan.binary and not Path(plan.binary).is_file():
            raise UsageError(
                f"There is no executable at {plan.binary}.", "Check --binary: it is a file on this computer."
            )
        self._libs = {False: library_files(plan.libs), True: library_files(plan.baseline_libs or plan.libs)}

    def abi(self, target: Target) -> str | None:
        try:
            elf = preflight.read_elf(Path(self._plan.binary)) if self._plan.binary else None
        except Failed:  # `kit` says so
            elf = None
        return self._plan.abi or (elf.abi if elf and elf.abi in target.facts.abis else target.facts.abi)

    def kit(self, target: Target, runtime: str | None, *, opencl: bool, profile: bool, baseline: bool) -> Kit:
        profile = profile and runtime == PADDLE_LITE  # the other runtimes profile in any build

        def make() -> Kit:
            program, tool, notices = self._tool(self._tool_abi(target), runtime, opencl, profile, baseline)
            return replace(self._stage(target, program, tool, runtime, baseline), notices=notices)

        return self.once(("kit", target.device, runtime, opencl, profile, baseline), make)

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

    def converter(self, target: Target) -> Kit:
        """benchmark_bin, to convert a model on the phone when this computer cannot."""
        tool = stock_tool("benchmark_bin", self._tool_abi(target), self._reporter)
        return self._stage(target, table.program("benchmark_bin"), tool, None, baseline=False)

    def _tool_abi(self, target: Target) -> str:
        return str(self.abi(target)) if target.device.is_phone else "host"

    def _tool(
        self, abi: str, runtime: str | None, opencl: bool, profile: bool, baseline: bool
    ) -> tuple[Program, Tool | None, tuple[Notice, ...]]:
        plan, program, libs = self._plan, self._program, self._libs[baseline]
        if plan.binary or plan.command:
            return program, self._own(abi, runtime, opencl, libs) if plan.binary else None, ()
        if program.name != "runner":
            return program, stock_tool(program.name, abi, self._reporter, profile=profile), ()
        key = ("runner", abi, runtime, opencl, profile, tuple(libs))
        return self.once(key, lambda: self._runner(abi, str(runtime), opencl, profile, libs))

    def _own(self, abi: str, runtime: str | None, opencl: bool, libs: list[Path]) -> Tool:
        path = Path(str(self._plan.binary))
        has_runtime = runtime_library(runtime, [lib.name for lib in libs])
        if self._program.name != "runner" or not runtime or has_runtime:
            return Tool(path=path)
        try:
            return Tool(path=path, libs=runners.runtime_libraries(runtime, abi, self._reporter, opencl=opencl))
        except (Unavailable, UsageError) as error:
            self._reporter.say(
                f"{error.message} Going on in case {path.name} needs no library; if it does, give --lib."
            )
            return Tool(path=path)

    def _runner(
        self, abi: str, runtime: str, opencl: bool, profile: bool, libs: list[Path]
    ) -> tuple[Program, Tool, tuple[Notice, ...]]:
        can_fall_back = runtime == PADDLE_LITE and abi != "host" and not self._plan.program and not libs
        try:
            if can_fall_back and ("opencl" if opencl else "cpu") in self._without_runner:
                raise Unavailable("The run began without one.")
            tool = runners.runner_for(runtime, abi, self._reporter, opencl=opencl, profile=profile, libs=libs)
        except Unavailable as error:
            if not can_fall_back or self._plan.kind == "pipeline":
                raise
            try:
                tool = stock_tool("benchmark_bin", abi, self._reporter, profile=profile)
            except Unavailable as second:
                raise Unavailable(f"{error.message} {second.message}", f"{error.hint} {second.hint}") from None
            loss = (
                "No Paddle Lite runner can be had, so benchmark_bin stands in. It gives no single rounds, so there are "
                "no percentiles, per-round plots or output checks."
            )
            for sentence in (loss, why := f"{error.message} To get them: {error.hint}"):
                self._reporter.say(sentence)
            message = f"{loss} {why}"
            return table.program("benchmark_bin"), tool, () if profile else (Notice("no_runner", message),)
        return self._program, tool, ()

    def _stage(self, target: Target, program: Program, tool: Tool | None, runtime: str | None, baseline: bool) -> Kit:
        device, given = target.device, over(self._libs[baseline], self._libs[False])
        libraries = by_loaded_name(
            over(given, tool.libs if tool else ()), tool.path if tool else None, self.abi(target)
        )
        kit = Kit(
            program=program,
            libraries=tuple(
                layout.single(path, name) if device.is_phone or name != path.name else Place(None, str(path))
                for name, path in libraries.items()
            ),
            artifacts=tuple(
                artifact("library", path, tool.version if tool and path in tool.libs else None)
                for path in dict.fromkeys(libraries.values())
            ),
        )
        if tool is None:
            return kit
        elf = preflight.read_elf(tool.path)
        if elf and self._plan.abi and elf.abi != self._plan.abi:
            message = f"{tool.path.name} is built for {elf.abi}, and --abi says {self._plan.abi}."
            raise Failed("wrong_abi", message, "Leave out --abi, or give another --binary.")
        search = self._plan.env.get("LD_LIBRARY_PATH", "").split(":")
        preflight.check_executable(device, target.facts, tool.path, libraries, search)
        used = loaded(libraries, tool.path, runtime if program.name == "runner" else None)
        if device.is_phone:
            preflight.check_pages(target.facts, [*sorted(used), tool.path])
        if elf or tool.interpreter:  # a user's script may load anything
            self._check_use(used, tool, baseline)
        # On this computer a program stays beside its own libraries. `env` would take a path with = for a variable.
        in_place = not device.is_phone and "=" not in str(tool.path)
        return replace(
            kit,
            binary=Place(None, str(tool.path)) if in_place else layout.single(tool.path),
            interpreter=tool.interpreter or preflight.interpreter(tool.path, device.is_phone),
            env=tool.env,
            artifacts=(artifact("binary", tool.path, tool.version), *kit.artifacts),
            version=tool.version,
            converter=tool.converter,
        )

    def _check_use(self, used: set[Path], tool: Tool, baseline: bool) -> None:
        """A baseline that is not loaded would have the gate compare the new runtime with itself, and pass."""
        new, old = self._libs[False], self._libs[True]
        if baseline and self._plan.baseline_libs:
            # One that replaces another of its name may be opened at run time, as an accelerator is.
            if used.isdisjoint(old) and set(map(family, old)).isdisjoint(map(family, (*new, *tool.libs))):
                raise UsageError(
                    f"Nothing would load {old[0].name}, so both sides would run the same code.",
                    f"Give --baseline-lib the old build of a library that {tool.path.name} uses, under its usual name.",
                )
        elif new and not baseline and used.isdisjoint(new):
            self._reporter.say(f"warning: {tool.path.name} does not link to {new[0].name}, so it may go unused.")
