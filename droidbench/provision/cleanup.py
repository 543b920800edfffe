"""Empty the cache of what droidbench made, and of nothing else."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from droidbench.provision import cache


@dataclass(frozen=True)
class Cleaned:
    paths: tuple[Path, ...] = ()  # those removed or, in a dry run, those that would be
    bytes: int = 0
    busy: tuple[Path, ...] = ()  # left alone, since another process is making them


def clean_cache(*, dry_run: bool = False) -> Cleaned:
    """The cache may be any folder, with the user's files in it: only names that droidbench sealed are removed."""
    removed: list[Path] = []
    busy: list[Path] = []
    size = 0
    for folder in (cache.cache_root() / name for name in cache.SECTIONS):
        entries = _entries(folder)
        for entry, paths in entries.items():
            weight = sum(map(_size, paths))
            if dry_run or _remove(entry, paths):
                removed += [path for path in paths if path.suffix != ".lock"]
                size += weight
            else:
                busy.append(entry)
        if entries and not dry_run and not folder.is_symlink():
            with suppress(OSError):  # it holds something else
                folder.rmdir()
    return Cleaned(tuple(removed), size, tuple(busy))


def _entries(folder: Path) -> dict[Path, list[Path]]:
    found = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if entry := cache.owner(path):
            found[entry].append(path)
    return found


def _remove(entry: Path, paths: list[Path]) -> bool:
    lock = cache.lock(entry)
    try:
        with lock.acquire(blocking=False):
            for path in paths:
                if str(path) != lock.lock_file:
                    cache.remove(path)
            with suppress(OSError):  # Windows refuses, and removes it on release
                Path(lock.lock_file).unlink()
    except filelock.Timeout:
        return False
    return True


def _size(path: Path) -> int:
    inside = () if path.is_symlink() else os.walk(path)
    total = 0
    for file in (path, *(Path(folder, name) for folder, _, names in inside for name in names)):
        with suppress(OSError):  # another process has just removed it
            total += 0 if file.is_dir() else file.lstat().st_size
    return total
