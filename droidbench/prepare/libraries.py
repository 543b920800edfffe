"""The libraries that go with a program: those of --lib, their names on the device, and whether anything loads them."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from droidbench.errors import Failed, UsageError
from droidbench.prepare.preflight import read_elf
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.runtimes.table import RUNTIMES

MAX_LIBRARIES = 1000
_LIBRARY = re.compile(r"[^/\\]+\.(so|dylib)(\.\d+)*")


def library_files(given: Sequence[str]) -> list[Path]:
    """A folder stands for the shared libraries anywhere in it."""
    found: list[Path] = []
    for path in map(Path, given):
        if not path.exists():
            raise UsageError(f"There is no library at {path}.", "Name a shared library, or a folder of them.")
        inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in sorted(names))
        files = (
            [file for file in inside if _LIBRARY.fullmatch(file.name) and file.is_file()] if path.is_dir() else [path]
        )
        if not 0 < len(files) <= MAX_LIBRARIES:
            raise UsageError(f"{path} holds {len(files):,} shared libraries.", "Name the folder of the program's own.")
        found += map(_recognisable, files)
    return found


def _is_a_runtime(name: str) -> bool:
    return any(runtime.library_in([name]) for runtime in RUNTIMES.values())


def _recognisable(path: Path) -> Path:
    """The runner finds its runtime by name, and people rename one to keep two versions apart."""
    try:
        soname = (elf := read_elf(path)) and elf.soname
    except Failed:  # the check before the push says so
        return path
    if not soname or _is_a_runtime(path.name) or not (_LIBRARY.fullmatch(soname) and _is_a_runtime(soname)):
        return path

    def copy(folder: Path) -> None:
        shutil.copy(path, folder / soname)

    return cached("inputs", "library", sha256(path), copy) / soname


def family(path: Path) -> str:
    return path.name.partition(".")[0]


def over(upper: Iterable[Path], lower: Iterable[Path]) -> list[Path]:
    """The upper ones, and those of the lower that they do not replace."""
    kept = list(upper)
    replaced = set(map(family, kept))
    return kept + [path for path in lower if family(path) not in replaced]


def _needed(files: Iterable[Path]) -> set[str]:
    return {name for elf in map(read_elf, files) if elf for name in elf.needed}


def by_loaded_name(files: list[Path], binary: Path | None, abi: str | None) -> dict[str, Path]:
    """Name each library as its users ask for it. Of equal names, as in an SDK with several ABIs, the right one wins."""
    needed, named = _needed([*files, *filter(None, [binary])]), dict[str, Path]()
    elves = {path: elf for path in files if (elf := read_elf(path))}
    for path in sorted(files, key=lambda path: path in elves and elves[path].abi != abi):
        soname = (elves[path].soname if path in elves else None) or ""
        is_asked_for = soname in needed and path.name not in needed and _LIBRARY.fullmatch(soname)
        named.setdefault(soname if is_asked_for else path.name, path)
    return named


def loaded(libraries: Mapping[str, Path], binary: Path, opened: str | None) -> set[Path]:
    """Those that are sure to be loaded. `opened` is the one that the program opens by itself."""
    found = [binary, *([libraries[opened]] if opened else [])]
    for user in found:
        found += [libraries[name] for name in _needed([user]) if name in libraries and libraries[name] not in found]
    return set(found[1:])
