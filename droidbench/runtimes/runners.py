"""A runner that is ready to launch: built for the device, with its runtime's libraries."""

import importlib.metadata
from collections.abc import Sequence
from pathlib import Path

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import compilers, downloads, manifest
from droidbench.provision.build import Tool
from droidbench.provision.compilers import HOST
from droidbench.provision.runner_builds import build_probe, build_runner
from droidbench.record.base import LITERT, ONNXRUNTIME, PADDLE_LITE
from droidbench.runtimes.paddle import paddlelite
from droidbench.runtimes.runner import runtime_library
from droidbench.shipped import shipped

RUNTIMES = (PADDLE_LITE, ONNXRUNTIME, LITERT)
_Libraries = tuple[tuple[Path, ...], str | None]  # with the runtime's version


def runner_for(
    runtime: str,
    abi: str,
    reporter: Reporter,
    *,
    opencl: bool = False,
    profile: bool = False,
    libs: Sequence[Path] = (),
) -> Tool:
    """Build and fetch what is missing. If the user's `libs` hold the runtime, none is fetched or returned."""
    _check(runtime, abi)
    if runtime == PADDLE_LITE:
        if abi == HOST:
            return _paddle_wheel_runner(reporter, profile)
        from droidbench.runtimes.paddle.sdk import paddle_runner

        return paddle_runner(abi, reporter, opencl=opencl, profile=profile, libs=libs)
    own = runtime_library(runtime, [lib.name for lib in libs])
    libraries, version = ((), None) if own else _libraries(runtime, abi, reporter, opencl)
    path = build_runner(runtime, compilers.for_abi(abi, reporter), reporter)
    return Tool(path=path, libs=libraries, version=version)


def runtime_libraries(runtime: str, abi: str, reporter: Reporter, *, opencl: bool = False) -> tuple[Path, ...]:
    """What a runner that the user built loads. A Paddle runner needs the very library that it was built against."""
    _check(runtime, abi)
    return () if runtime == PADDLE_LITE else _libraries(runtime, abi, reporter, opencl)[0]


def opencl_probe(abi: str, reporter: Reporter) -> Tool:
    """A program that loads the OpenCL library, and prints an `opencl` line."""
    return Tool(path=build_probe(compilers.for_abi(abi, reporter), reporter))


def _check(runtime: str, abi: str) -> None:
    if runtime not in RUNTIMES:
        raise UsageError(f"There is no runner for {runtime!r}.", f"Choose from {', '.join(RUNTIMES)}.")
    if abi not in (*manifest.ABIS, HOST):
        raise UsageError(f"There is no runner for {abi!r}.", f"Choose from {', '.join(manifest.ABIS)}, {HOST}.")
    if abi == HOST and manifest.host()[0] == "windows":
        raise Unavailable("The runner does not run on Windows itself.", "Use a phone, or run droidbench under WSL.")


def _paddle_wheel_runner(reporter: Reporter, profile: bool) -> Tool:
    if profile:
        raise Unavailable(
            "The paddlelite wheel has no profiler.",
            "Profile on a phone, after `droidbench toolchain build paddle-lite --profile`.",
        )
    return Tool(
        path=shipped("toolchain") / "paddle_wheel_runner.py",
        interpreter=(str(paddlelite.python(reporter)), "-I"),
        libs=(build_runner("hosted", compilers.for_abi(HOST, reporter), reporter),),
        version=paddlelite.DEFAULT_VERSION,
        converter=paddlelite.DEFAULT_VERSION,
    )


def _libraries(runtime: str, abi: str, reporter: Reporter, opencl: bool) -> _Libraries:
    if runtime == LITERT:
        return _host("litert-host", reporter, pinned=True) if abi == HOST else _android_litert(abi, reporter, opencl)
    if abi == HOST:
        return _host("onnxruntime-host", reporter, pinned=False)
    return _fetched("onnxruntime-android", f"jni/{abi}/libonnxruntime.so", reporter)


def _installed(project: str, pattern: str, version: str | None = None) -> _Libraries | None:
    try:
        package = importlib.metadata.distribution(project)
    except importlib.metadata.PackageNotFoundError:
        return None
    files = sorted(Path(str(package.locate_file(""))).glob(pattern))
    return ((files[0],), package.version) if files and version in (None, package.version) else None


def _fetched(name: str, pattern: str | None, reporter: Reporter) -> _Libraries:
    entry, path = manifest.lookup(name), downloads.fetch(name, reporter)
    files = sorted(path.glob(pattern or entry.holds or "*")) if entry.is_archive else [path]
    if not files:
        raise Unavailable(f"{name} has no {pattern}.", "Give the library with --lib, or choose another --abi.")
    version = f"{entry.wheel} {entry.version}" if name.startswith("litert-wheel") and entry.version else entry.version
    return (files[0],), version


def _host(name: str, reporter: Reporter, *, pinned: bool) -> _Libraries:
    """The installed package's library, or else the entry's. If `pinned`, only the entry's version will do."""
    entry = manifest.lookup(name)
    version = entry.version if pinned else None
    found = None if entry.replaced else _installed(entry.wheel or "", entry.holds or "", version)
    return found or _fetched(entry.name, None, reporter)


def _android_litert(abi: str, reporter: Reporter, opencl: bool) -> _Libraries:
    """Google's own downloads, or else its wheel, whose one library has the GPU accelerator inside."""
    known, wheel = manifest.entries(), f"litert-wheel-{abi}"
    names = [f"litert-{abi}", *([f"litert-gpu-{abi}"] if opencl else [])]
    chosen = any(known[name].replaced for name in names if name in known)
    # Once the wheel has been the way out, later runs neither wait for the vendor again nor change their runtime.
    settled = downloads.is_fetched(wheel) and not all(map(downloads.is_fetched, names))
    if wheel in known and not chosen and (settled or names[0] not in known):
        return _fetched(wheel, None, reporter)
    try:
        parts = [_fetched(name, None, reporter) for name in names]
    except Unavailable as error:
        if chosen or wheel not in known:
            raise
        reporter.say(f"{error.message} Using Google's Android wheel in its place.")
        try:
            return _fetched(wheel, None, reporter)
        except Unavailable as second:
            raise Unavailable(f"{error.message} {second.message}", error.hint) from None
    return tuple(files[0] for files, _ in parts), parts[0][1]
