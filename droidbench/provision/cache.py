"""The user's cache folder, which several processes may share."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from droidbench.errors import UsageError

# All that droidbench makes in the cache lies under one of these, so that `clean` can tell it from a user's files.
SECTIONS = ("downloads", "unpacked", "environments", "converted", "runners", "builds", "generated", "inputs", "hashes")


def cache_root() -> Path:
    return Path(os.environ.get("DROIDBENCH_CACHE") or platformdirs.user_cache_dir("droidbench")).expanduser().resolve()


def section(name: str) -> Path:
    assert name in SECTIONS, name
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot use the cache {folder.parent}: {error.strerror}.", "Set DROIDBENCH_CACHE to a writable folder."
        ) from None
    return folder


def entry(section_name: str, name: str, inputs: object) -> Path:
    """Where `cached` keeps what these inputs make. It exists only once it is whole."""
    return section(section_name) / f"{name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"


def cached(section_name: str, name: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """Return a folder that `make` has filled, once for these inputs. A second process waits for the first."""
    final = entry(section_name, name, inputs)
    if not final.exists():
        with filelock.FileLock(f"{final}.lock"):
            if not final.exists():
                partial = Path(f"{final}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                try:
                    make(partial)
                    partial.rename(final)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    return final
