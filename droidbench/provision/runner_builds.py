"""Compile toolchain/runner. Builds are cached by their sources, compiler and flags."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.provision.compilers import Compiler
from droidbench.provision.hashes import sha256
from droidbench.shipped import shipped

LOG = "build.log"
HOSTED_LIBRARY = "libdroidbench_runner.so"
# The tests make every warning an error. A newer compiler's new warning must not stop a user's run.
_FLAGS = ("-O2", "-fPIC", "-Wall", "-Wextra")
# Hidden, so that the hosted library calls its own `main`, and not that of the Python which loads it.
_LANGUAGES = {".c": ("-std=gnu11", "-fvisibility=hidden"), ".cc": ("-std=c++11",)}
_SHARED = ("core", "backends", "workloads")
_PROBE_NEEDS = ("lines.o", "opencl.o", "start.o")
_TIMEOUT_S = 900


@dataclass(frozen=True, kw_only=True)
class Linkage:
    """What a C++ engine is compiled and linked against."""

    include: Path | None = None
    libraries: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()  # for the link


def build_runner(engine: str, compiler: Compiler, reporter: Reporter, linkage: Linkage | None = None) -> Path:
    """`engine` is a folder of engines/. The hosted engine gives a library; the others, a program."""
    name = HOSTED_LIBRARY if engine == "hosted" else f"runner-{engine}"
    linkage = linkage or Linkage(flags=("-shared",) if engine == "hosted" else ())
    return _build(name, _sources(f"engines/{engine}"), None, compiler, linkage, reporter)


def build_probe(compiler: Compiler, reporter: Reporter) -> Path:
    return _build("opencl-probe", _sources("probe"), _PROBE_NEEDS, compiler, Linkage(), reporter)


def _root() -> Path:
    return shipped("toolchain") / "runner"


def _sources(*folders: str, suffixes: Sequence[str] = tuple(_LANGUAGES)) -> list[Path]:
    return [file for folder in folders for file in sorted((_root() / folder).rglob("*")) if file.suffix in suffixes]


def _build(
    name: str, own: list[Path], needs: Sequence[str] | None, compiler: Compiler, linkage: Linkage, reporter: Reporter
) -> Path:
    """The core's objects serve every engine, so they are an entry of their own."""
    core = _sources(*_SHARED, *(["android"] if compiler.ld else []))
    headers = _sources(*_SHARED, "android", suffixes=[".h"])
    core_inputs = (compiler.about, compiler.cc, _hashes([Path(__file__), *core, *headers]))
    outside = [*linkage.libraries, *(sorted(linkage.include.glob("*.h")) if linkage.include else ())]
    engines = _sources("engines", suffixes=[*_LANGUAGES, ".h"])  # one may include another's file
    inputs = (core_inputs, compiler, linkage.flags, _hashes([*own, *engines, *outside]))

    def make(folder: Path) -> None:
        with reporter.task(f"build {name}"):
            shared = cache.cached("runners", "core", core_inputs, lambda place: _compile(core, compiler, place))
            shutil.copyfile(shared / LOG, folder / LOG)
            _compile(own, compiler, folder, linkage.include)
            objects = [file for file in sorted(shared.rglob("*.o")) if needs is None or file.name in needs]
            objects += sorted(folder.rglob("*.o"))
            if compiler.ld:
                _run([*compiler.ld, *compiler.link_flags, "-o", name, *objects, *_stubs(compiler, folder)], folder)
            else:
                driver = compiler.cxx if any(file.suffix == ".cc" for file in own) else compiler.cc
                # By name, or a library without a soname would be sought on the phone under its path here.
                libraries = [word for file in linkage.libraries for word in ("-L", file.parent, f"-l:{file.name}")]
                _run([*driver, "-o", name, *objects, *libraries, *linkage.flags, *compiler.link_flags], folder)

    return cache.cached("runners", name, inputs, make) / name


def _hashes(files: Sequence[Path]) -> list[tuple[str, str]]:
    return [(file.name, sha256(file)) for file in files]


def _compile(sources: Sequence[Path], compiler: Compiler, folder: Path, include: Path | None = None) -> None:
    def one(source: Path) -> None:
        target = folder / source.relative_to(_root()).with_suffix(".o")
        target.parent.mkdir(parents=True, exist_ok=True)
        driver = compiler.cxx if source.suffix == ".cc" else compiler.cc
        includes = ["-I", _root(), *(["-isystem", include] if include else [])]
        _run([*driver, *_LANGUAGES[source.suffix], *_FLAGS, *includes, "-c", source, "-o", target], folder)

    (folder / LOG).touch()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, sources))


def _stubs(compiler: Compiler, folder: Path) -> list[str]:
    """Empty libraries with the names that android/bionic.h declares. They are linked against, and never pushed."""
    header = (_root() / "android/bionic.h").read_text(encoding="utf-8")
    (folder / "versions").write_text("LIBC { global: *; };\n", encoding="utf-8")
    parts = re.split(r"(?m)^/\* (lib\w+\.so) \*/$", header)[1:]
    for library, declarations in zip(parts[::2], parts[1::2], strict=True):
        names = re.findall(r"(?m)^\w[^(\n]*?(\w+)\(", declarations)
        code = "".join(f".globl {name}\n.type {name}, %function\n{name}: ret\n" for name in names)
        (folder / "stub.s").write_text(code, encoding="utf-8")
        _run([*compiler.cc, "-Qunused-arguments", "-c", "stub.s", "-o", "stub.o"], folder)
        _run(
            [*compiler.ld, "-shared", "-soname", library, "--version-script=versions", "-o", library, "stub.o"], folder
        )
    return parts[::2]


def _run(words: Sequence[object], folder: Path) -> None:
    argv = [str(word) for word in words]
    env = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": str(cache.entry("runners", "zig", None))}
    env["ZIG_LOCAL_CACHE_DIR"] = env["ZIG_GLOBAL_CACHE_DIR"]
    try:
        done = subprocess.run(
            argv, cwd=folder, env=env, timeout=_TIMEOUT_S,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"The compiler does not run: {error}.", "Install it again, or choose another.") from None
    printed = done.stdout.decode(errors="replace")
    if not done.returncode:
        with (folder / LOG).open("a", encoding="utf-8") as log:
            log.write(printed)
        return
    kept = folder.with_suffix(".log")  # the folder is about to be removed
    kept.write_text(f"{shlex.join(argv)}\n{printed}", encoding="utf-8", errors="replace")
    first = next((line for line in printed.splitlines() if "error" in line), f"status {done.returncode}")
    raise Unavailable(
        f"The runner does not build: {first[-300:]}.",
        f"Read {kept}. CC (for this computer) and DROIDBENCH_COMPILER (for phones) choose another compiler.",
    )
