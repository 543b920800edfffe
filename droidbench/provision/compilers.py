"""Find a C compiler: this computer's, the NDK's, or clang and lld without the NDK."""

import functools
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest, ndk

HOST = "host"
API_LEVEL = 24  # android/start.c has it too
TRIPLES = {
    "arm64-v8a": "aarch64-linux-android",
    "armeabi-v7a": "armv7a-linux-androideabi",
    "x86_64": "x86_64-linux-android",
}
_CHOICES = ("ndk", "clang", "zig")
_EXE = ".exe" if os.name == "nt" else ""
_PAGES = ("-z", "max-page-size=16384")  # phones with 16 KB pages refuse anything less
# GNU's linkers need this too. With it, lld before 18 protects pages that a 4 KB phone never maps, and loading fails.
_GNU_PAGES = ("-z", "common-page-size=16384")
_FIRST_NDK_WITH_LLD = 22


@dataclass(frozen=True, kw_only=True)
class Compiler:
    """Commands, each with the flags that its target needs."""

    about: str  # its name and version
    cc: tuple[str, ...]
    cxx: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    ld: tuple[str, ...] = ()  # a bare linker, where there is no Android C library to link against


def for_abi(abi: str, reporter: Reporter) -> Compiler:
    """The compiler that costs least to get. DROIDBENCH_COMPILER chooses among those for Android."""
    if abi == HOST:
        return _system() or _zig(HOST, reporter)
    if abi not in TRIPLES:
        raise UsageError(f"The runner cannot be built for {abi!r}.", f"Choose from {', '.join(TRIPLES)}, {HOST}.")
    chosen = os.environ.get("DROIDBENCH_COMPILER", "").strip()
    if chosen and chosen not in _CHOICES:
        raise UsageError(f"DROIDBENCH_COMPILER is {chosen!r}.", f"Choose from {', '.join(_CHOICES)}, or unset it.")
    if abi == "armeabi-v7a" or chosen == "ndk":  # 32-bit ARM needs the compiler's runtime library
        return from_ndk(ndk.get_ndk(reporter), abi)
    if not chosen and (found := ndk.find_ndk()):
        return from_ndk(found, abi)
    if chosen != "zig" and (clang := _clang(abi)):
        return clang
    if chosen == "clang":
        raise Unavailable("clang and ld.lld are not both on PATH.", "Install them, or unset DROIDBENCH_COMPILER.")
    return _zig(abi, reporter)


def describe() -> dict[str, str | None]:
    """What would build the runner for this computer and, without the NDK, for a phone. None: zig is fetched first."""
    zig = "zig, in the cache" if downloads.is_fetched("zig") else None
    found = {HOST: None if os.name == "nt" else _system(), "android": _clang("arm64-v8a")}
    return {target: compiler.about if compiler else zig for target, compiler in found.items()}


def pages_flag(root: Path) -> str:
    """What makes this NDK link for both 4 KB and 16 KB pages."""
    pages = _PAGES + (_GNU_PAGES if (ndk.release(root) or _FIRST_NDK_WITH_LLD) < _FIRST_NDK_WITH_LLD else ())
    return f"-Wl,{','.join(pages)}"


def from_ndk(root: Path, abi: str) -> Compiler:
    target = f"--target={TRIPLES[abi]}{API_LEVEL}"
    for clang in sorted(root.glob(f"toolchains/llvm/prebuilt/*/bin/clang{_EXE}")):
        if version := _first_line(str(clang), "--version"):
            return Compiler(
                about=f"the NDK's {version}",
                cc=(str(clang), target),
                cxx=(str(clang), "--driver-mode=g++", target),
                link_flags=(pages_flag(root), "-ldl", "-lm"),
            )
    raise Unavailable(
        f"The NDK in {root} has no clang that runs on this computer.",
        "Set ANDROID_NDK_HOME to an NDK for this system, r19 or later.",
    )


@functools.cache
def _first_line(*argv: str, source: str = "") -> str | None:
    """None if the command does not work."""
    try:
        done = subprocess.run(argv, input=source, capture_output=True, encoding="utf-8", errors="replace", timeout=120)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.partition("\n")[0].strip() or argv[0]


def _system() -> Compiler | None:
    try:
        chosen = tuple(shlex.split(os.environ.get("CC", "")))
    except ValueError:
        raise UsageError("CC has a quote that is not closed.", "Correct it, or unset it.") from None
    for name, *flags in [chosen] if chosen else [("cc",), ("gcc",), ("clang",)]:
        cc = (shutil.which(name) or name, *flags)
        # macOS has a `cc` that only offers to install one, and Linux can have a compiler without the C library.
        if _first_line(*cc, "-fsyntax-only", "-xc", "-", source="#include <dlfcn.h>\n"):
            return Compiler(about=_first_line(*cc, "--version") or name, cc=cc, link_flags=("-ldl", "-lm"))
    if chosen:
        raise Unavailable(f"CC is {shlex.join(chosen)!r}, which does not compile C here.", "Correct it, or unset it.")
    return None


def _without_ndk(about: str, cc: tuple[str, ...], ld: tuple[str, ...], abi: str) -> Compiler:
    target = f"--target={TRIPLES[abi]}{API_LEVEL}"
    return Compiler(
        about=about,
        cc=(*cc, target, "-nostdlibinc", "-fno-stack-protector", "-DRUNNER_WITHOUT_NDK"),
        ld=ld,
        link_flags=(
            *("-pie", "--dynamic-linker", "/system/bin/linker64", "--hash-style=both", "--eh-frame-hdr"),
            *("-z", "now", "-z", "relro", "-z", "noexecstack", *_PAGES),
        ),
    )


def _clang(abi: str) -> Compiler | None:
    clang, lld = shutil.which("clang"), shutil.which("ld.lld")
    if not (clang and lld and _first_line(lld, "--version")):
        return None
    if not _first_line(clang, f"--target={TRIPLES[abi]}", "-S", "-o", "-", "-xc", "-", source="int x;"):
        return None  # it was built without this CPU
    return _without_ndk(f"{_first_line(clang, '--version')}, with lld", (clang,), (lld,), abi)


def _zig(abi: str, reporter: Reporter) -> Compiler:
    entry = manifest.lookup("zig")
    try:
        # Only a build for this computer needs zig's C libraries, which are 19,000 files.
        folder = downloads.fetch_entry(replace(entry, keep=()) if abi == HOST else entry, reporter) / "ziglang"
    except Unavailable as error:
        tools = "a C compiler" if abi == HOST else "clang and lld"
        raise Unavailable(f"No compiler is installed. {error.message}", f"Install {tools}. Or: {error.hint}") from None
    zig = str(folder / f"zig{_EXE}")
    about = f"zig {_first_line(zig, 'version')}"
    if abi == HOST:
        return Compiler(about=about, cc=(zig, "cc"), link_flags=("-ldl", "-lm"))
    # `zig cc` wants a C library for its target, and has none for Android.
    return _without_ndk(about, (zig, "clang", "-isystem", str(folder / "lib/include")), (zig, "ld.lld"), abi)
