"""Build the Paddle Lite runner for a phone, with the NDK, against the user's SDK or the pinned one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import compilers, downloads, manifest, ndk
from droidbench.provision.build import Build
from droidbench.provision.runner_builds import Linkage, build_runner
from droidbench.runtimes.paddle.source import own_builds
from droidbench.runtimes.paddle.stray_symbols import linkable

LIBRARY = "libpaddle_light_api_shared.so"
_SHARED_STL = "libc++_shared.so"
_NOT_ON_PHONES = (_SHARED_STL, "libomp.so")
_MACHINES = {"arm64-v8a": "EM_AARCH64", "armeabi-v7a": "EM_ARM", "x86_64": "EM_X86_64"}


@dataclass(frozen=True)
class _Sdk:
    root: Path  # it holds include/ and lib/
    version: str | None = None
    converter: str | None = None
    libs: tuple[Path, ...] = ()  # what it needs of the NDK that built it


def paddle_runner(abi: str, reporter: Reporter, *, opencl: bool, profile: bool, libs: Sequence[Path] = ()) -> Build:
    own = next((lib for lib in libs if lib.name == LIBRARY), None)
    # The SDK is the smaller download, and without it the NDK's would be wasted.
    sdk = _sdk_around(own) if own else _sdk(abi, reporter, opencl, profile)
    library = sdk.root / "lib" / LIBRARY
    linked = linkable(library)
    needed = _needed(library, abi)
    root = ndk.get_ndk(reporter)
    given = {lib.name for lib in libs}
    extras = [_extra(name, sdk, root, abi) for name in _NOT_ON_PHONES if name in needed and name not in given]
    # What the library itself leaves undefined is the phone's loader's to find.
    flags = ("-Wl,--allow-shlib-undefined", *(() if _SHARED_STL in needed else ("-static-libstdc++",)))
    linkage = Linkage(include=sdk.root / "include", libraries=(linked,), flags=flags)
    return Build(
        path=build_runner("paddle", compilers.from_ndk(root, abi), reporter, linkage),
        libs=(*(() if own else (library,)), *extras),
        version=sdk.version,
        converter=sdk.converter,
    )


def _sdk(abi: str, reporter: Reporter, opencl: bool, profile: bool) -> _Sdk:
    if build := own_builds.registered("sdk", abi, opencl=opencl, profile=profile):
        return _Sdk(build.path / "cxx", build.version, build.converter, build.libs)
    if profile:
        raise Unavailable(
            "Paddle Lite's profiler is chosen when it is compiled, and its downloads lack it.",
            "Build it once: droidbench toolchain build paddle-lite --profile",
        )
    with_opencl = f"paddle-lite-opencl-{abi}"
    entry = manifest.lookup(with_opencl if opencl else f"paddle-lite-{abi}")
    try:
        return _fetched(entry, reporter)
    except Unavailable as error:
        if opencl or entry.replaced or with_opencl not in manifest.entries():
            raise
        reporter.say(f"{error.message} Trying the OpenCL SDK, which has the CPU's kernels too.")
        try:
            return _fetched(manifest.lookup(with_opencl), reporter)
        except Unavailable:
            raise error from None


def _fetched(entry: manifest.Entry, reporter: Reporter) -> _Sdk:
    return _Sdk(downloads.fetch(entry.name, reporter) / "cxx", entry.version, entry.converter)


def _sdk_around(library: Path) -> _Sdk:
    """The layout of Paddle Lite's classes differs by release, so a library is of no use without its own headers."""
    if (library.parents[1] / "include/paddle_api.h").is_file() and library.parent.name == "lib":
        return _Sdk(library.parents[1])
    raise UsageError(
        f"{library} has no headers beside it, in ../include, so no runner can be built for it.",
        "Give the library where it lies in its SDK, under cxx/lib, or give its runner with --binary.",
    )


def _needed(library: Path, abi: str) -> set[str]:
    with library.open("rb") as file:
        elf = ELFFile(file)
        if elf["e_machine"] != _MACHINES[abi]:
            raise Unavailable(f"{library} is not built for {abi}.", "Give the SDK for this ABI, or another --abi.")
        tables = (table for table in elf.iter_sections() if isinstance(table, DynamicSection))
        return {vars(tag)["needed"] for table in tables for tag in table.iter_tags("DT_NEEDED")}


def _extra(name: str, sdk: _Sdk, ndk_root: Path, abi: str) -> Path:
    own = (lib for lib in (*sdk.libs, sdk.root / "lib" / name) if lib.name == name and lib.is_file())
    if found := next(own, None) or ndk.library(ndk_root, abi, name):
        return found
    raise Unavailable(f"Paddle Lite's library needs {name}, which the NDK lacks.", "Give it with --lib.")
