"""A runtime's shared libraries, from an installed package or from an entry of the manifest."""

import importlib.metadata
from pathlib import Path
from typing import NamedTuple

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest


class Libraries(NamedTuple):
    files: tuple[Path, ...] = ()
    version: str | None = None


def fetched(name: str, reporter: Reporter, pattern: str | None = None) -> Libraries:
    entry, path = manifest.lookup(name), downloads.fetch(name, reporter)
    files = sorted(path.glob(pattern or entry.holds or "*")) if entry.is_archive else [path]
    if not files:
        raise Unavailable(f"{name} has no {pattern}.", "Give the library with --lib, or choose another --abi.")
    return Libraries((files[0],), entry.version)


def for_host(name: str, reporter: Reporter, *, pinned: bool) -> Libraries:
    """The installed package's library, or else the entry's. If `pinned`, only the entry's version will do."""
    entry = manifest.lookup(name)
    try:
        package = importlib.metadata.distribution(entry.wheel or "")
    except importlib.metadata.PackageNotFoundError:
        return fetched(name, reporter)
    files = sorted(Path(str(package.locate_file(""))).glob(entry.holds or ""))
    will_do = files and not entry.replaced and (not pinned or entry.version == package.version)
    return Libraries((files[0],), package.version) if will_do else fetched(name, reporter)
