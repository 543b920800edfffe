"""List what can be fetched and what has been built, and fetch by the names that people type."""

import difflib
from pathlib import Path

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest
from droidbench.provision.manifest import Entry, redacted
from droidbench.record.base import Frozen
from droidbench.runtimes.base import Installer
from droidbench.runtimes.table import RUNTIMES

_ABI_WORDS = {"armv8": "arm64-v8a", "arm64": "arm64-v8a", "aarch64": "arm64-v8a", "armv7": "armeabi-v7a"}


class Item(Frozen, frozen=True, kw_only=True):
    name: str
    about: str
    version: str | None
    source: str | None  # a URL, a path or a wheel's requirement; None if this computer has no download
    sha256: str | None
    size: int | None
    converter: str | None
    confirmed: bool
    replaced: bool
    fetched: bool
    licence: str | None = None  # where to read one that must be agreed to


class Fetched(Frozen, frozen=True, kw_only=True):
    name: str
    path: str
    libs: tuple[str, ...] = ()


def items() -> list[Item]:
    return [
        Item(
            name=name,
            about=entry.about,
            version=entry.version,
            source=entry.path or redacted(entry.address or "") or (entry.wheel and f"{entry.wheel}=={entry.version}"),
            sha256=entry.sha256 or entry.files.get(entry.file_name or ""),
            size=entry.size,
            converter=entry.converter,
            confirmed=entry.confirmed,
            replaced=entry.replaced,
            licence=entry.licence,
            fetched=own.is_installed() if (own := _installer(entry)) else downloads.is_fetched(name),
        )
        for name, entry in manifest.entries().items()
    ]


def checked_abi(word: str) -> str:
    """Android's name for an ABI, or "host"."""
    abi = _ABI_WORDS.get(word.lower(), word.lower())
    if abi not in (*manifest.ABIS, "host"):
        raise UsageError(f"There is no ABI called {word!r}.", f"Use {', '.join(manifest.ABIS)} or host.")
    return abi


def fetch(
    names: list[str], abi: str, reporter: Reporter, source: str | None = None, sha256: str | None = None
) -> list[Fetched]:
    """With no names, take in everything that the folder `source` has."""
    abi = checked_abi(abi)
    if source and not manifest.is_url(source):
        source = str(manifest.local_path(source).absolute())
        if not Path(source).exists():
            raise UsageError(f"There is no file or folder {source}.", "Check --from.")
    folder = Path(source) if source and not manifest.is_url(source) and Path(source).is_dir() else None
    if len(names) != 1 and (sha256 or (source and not folder)):
        raise UsageError("--sha256, and a file or URL after --from, are for one entry.", "Give one name.")
    accept = manifest.checked_sha256(sha256 or "")
    if sha256 and not accept:
        raise UsageError("A SHA-256 has 64 hexadecimal digits.", "Copy it again.")
    if names:
        return [_fetch(entry, abi, reporter, source, accept) for entry in [_named(name, abi) for name in names]]
    if not folder:
        raise UsageError("Nothing was named.", "Name entries of `droidbench toolchain list`, or a folder with --from.")
    return _fetch_all_in(folder, abi, reporter)


def model_path(text: str, reporter: Reporter) -> Path:
    """The path that was typed or, if nothing is there, the manifest's model of that name."""
    path, names = manifest.local_path(text), manifest.model_names()
    if path.exists() or len(path.parts) != 1:
        return path
    if name := _spelt(path.name, names):
        return downloads.fetch(name, reporter)
    if not path.suffix and (near := difflib.get_close_matches(path.name, names, n=1, cutoff=0.8)):
        raise UsageError(f"There is no model at {path.absolute()}.", f"Did you mean {near[0]}?")
    return path


def _spelt(word: str, names: list[str]) -> str | None:
    return next((name for name in names if name.lower() == word.lower()), None)


def _named(word: str, abi: str) -> Entry:
    names = list(manifest.entries())
    aliases = {entry.alias: name for name, entry in manifest.entries().items()}
    for name in (f"{word}-{abi}", word):
        if found := _spelt(aliases.get(name, name), names):
            return manifest.lookup(found)
    is_family = f"{word}-{manifest.ABIS[0]}" in names
    if is_family and abi == "host":
        raise Unavailable(f"There is no download of {word} for this computer.", "Give a phone's ABI.")
    return manifest.lookup(f"{word}-{abi}" if is_family else word)  # raises, with the cure


def _installer(entry: Entry) -> Installer | None:
    return next(filter(None, (runtime.installer(entry) for runtime in RUNTIMES.values())), None)


def _fetch(entry: Entry, abi: str, reporter: Reporter, source: str | None, accept: str | None) -> Fetched:
    if own := _installer(entry):
        return Fetched(name=entry.name, path=str(own.install(reporter, source, accept)))
    path = downloads.fetch_entry(entry, reporter, source, accept)
    libs = sorted(path.glob(entry.libs.format(abi=abi))) if entry.libs else [path] if path.suffix == ".so" else []
    return Fetched(name=entry.name, path=str(path), libs=tuple(map(str, libs)))


def _fetch_all_in(folder: Path, abi: str, reporter: Reporter) -> list[Fetched]:
    """One bad file does not keep the others out."""
    from droidbench.provision.sources import find_in

    fetched, faults = [], []
    for entry in manifest.entries().values():
        if not entry.path and find_in(folder, entry):
            try:
                fetched.append(_fetch(entry, abi, reporter, str(folder), None))
                reporter.say(f"{entry.name} is in the cache.")
            except Unavailable as fault:
                faults.append(fault)
    if faults:
        raise Unavailable("\n".join(fault.message for fault in faults), faults[0].hint)
    if not fetched:
        raise UsageError(
            f"{folder} holds nothing that droidbench fetches.",
            "Files must keep the names that their URLs have in `droidbench toolchain list --json`.",
        )
    return fetched
