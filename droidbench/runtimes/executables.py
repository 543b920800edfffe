"""The build of a program for an ABI: droidbench's runner with a runtime's engine, or a stock program."""

from collections.abc import Sequence
from pathlib import Path

from droidbench.errors import Unavailable, UsageError
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.provision import manifest
from droidbench.provision.build import Build
from droidbench.provision.compilers import HOST
from droidbench.record.backends import CPU, Backend
from droidbench.runtimes.base import Runtime, downloaded
from droidbench.runtimes.table import RUNTIMES, runtime_named


def runner_for(
    runtime: str,
    abi: str,
    reporter: Reporter,
    *,
    backend: Backend = CPU,
    profile: bool = False,
    libs: Sequence[Path] = (),
) -> Build:
    return _checked(runtime, abi).build(abi, backend, reporter, profile, libs)


def runtime_libraries(runtime: str, abi: str, reporter: Reporter, *, backend: Backend = CPU) -> tuple[Path, ...]:
    """What a runner that the user built loads."""
    return _checked(runtime, abi).libraries(abi, backend, reporter).files


def stock_build(
    program: Program, abi: str, reporter: Reporter, *, profile: bool = False, backend: Backend = CPU
) -> Build:
    if (name := program.download_for(backend)) != program.name:
        return downloaded(program, abi, reporter, name=name)
    return runtime_named(program.runtime).stock_build(program, abi, backend, reporter, profile)


def _checked(runtime: str, abi: str) -> Runtime:
    if runtime not in RUNTIMES:
        raise UsageError(f"There is no runner for {runtime!r}.", f"Choose from {', '.join(RUNTIMES)}.")
    if abi not in (*manifest.ABIS, HOST):
        raise UsageError(f"There is no runner for {abi!r}.", f"Choose from {', '.join(manifest.ABIS)}, {HOST}.")
    if abi == HOST and manifest.host()[0] == "windows":
        raise Unavailable("The runner does not run on Windows itself.", "Use a phone, or run droidbench under WSL.")
    return RUNTIMES[runtime]
