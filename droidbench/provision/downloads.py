"""Fetch an entry of the manifest into the cache: checked, unpacked, and once for all processes."""

import errno
from contextlib import suppress
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.paths import rename, unlimited
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.provision.archives import ROOT_DEPTHS, BadArchive, unpack
from droidbench.provision.hashes import sha256
from droidbench.provision.manifest import Entry, checked_sha256, entries, lookup

_HASH_FILE = ".sha256"
_LONGEST_WINDOWS_FOLDER = 247


def fetch(name: str, reporter: Reporter) -> Path:
    """Return the entry's file or, for an archive, the root of its contents."""
    return fetch_entry(lookup(name), reporter)


def is_fetched(name: str) -> bool:
    entry = entries().get(name)
    return entry is not None and (_own_folder(entry) is not None or _stored(entry) is not None)


def fetch_entry(entry: Entry, reporter: Reporter, source: str | None = None, accept: str | None = None) -> Path:
    """Fetch from `source` if one is given. `accept` is a SHA-256 that takes the place of the known one."""
    if folder := _own_folder(entry):
        try:
            return _root(folder, entry)
        except BadArchive as fault:
            raise Unavailable(f"{folder} is not {entry.name}: {fault}.", "Correct DROIDBENCH_MANIFEST.") from None
    # A file that is named outright is looked at even if the cache has one, so that it is never ignored.
    named = source is not None and not Path(source).is_dir()
    final = _place(entry)
    try:
        if not named and (found := _ready(entry, reporter, accept)):
            return found
        with cache.locked(final, reporter):
            if not named and (found := _ready(entry, reporter, accept)):
                return found
            cache.fill(final, lambda folder: _download(entry, folder, reporter, source, accept))
            found = _ready(entry, reporter, accept)
    except OSError as error:
        raise _cannot_store(entry, error) from None
    assert found, "what was just stored is there"
    return found


def _cannot_store(entry: Entry, error: OSError) -> Unavailable:
    """A fault of this computer. As Unavailable, it lets the caller fall back."""
    root, file = cache.cache_root(), str(error.filename or "").removeprefix("\\\\?\\")
    reason = f"{file}: {error.strerror}" if file else error.strerror or error
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        reason, cure = "its disk is full", "Free some space, or set DROIDBENCH_CACHE to a folder on another disk."
    # Windows reports a path that is too long as one that does not exist.
    elif error.errno in (errno.ENAMETOOLONG, errno.ENOENT) and len(file) > _LONGEST_WINDOWS_FOLDER:
        reason, cure = f"a path of {len(file)} characters is too long", "Set DROIDBENCH_CACHE to a shorter folder."
    elif isinstance(error, PermissionError):
        cure = "Check its permissions, and that no virus scanner holds it; or set DROIDBENCH_CACHE to another folder."
    else:
        cure = "Try again, or set DROIDBENCH_CACHE to a folder on another disk."
    return Unavailable(f"Cannot put {entry.name} in the cache {root}: {reason}.", cure)


def _own_folder(entry: Entry) -> Path | None:
    return Path(entry.path) if entry.path and entry.is_archive and Path(entry.path).is_dir() else None


def _identity(entry: Entry) -> object:
    if entry.path:
        with suppress(OSError):
            stat = Path(entry.path).stat()
            return entry.path, entry.sha256, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    return entry.path or entry.url or (
        entry.aar or entry.wheel,
        entry.version,
        entry.python,
        entry.platform,
    ), entry.sha256


def _place(entry: Entry) -> Path:
    return cache.entry("downloads", entry.name, _identity(entry))


def _stored(entry: Entry) -> tuple[Path, str] | None:
    """The file in the cache, and the hash that it had when it was accepted."""
    with suppress(OSError, StopIteration):
        folder = _place(entry)
        digest = (folder / _HASH_FILE).read_text(encoding="ascii", errors="replace")
        return next(file for file in folder.iterdir() if not file.name.startswith(".")), digest
    return None


def _ready(entry: Entry, reporter: Reporter, accept: str | None) -> Path | None:
    if not (stored := _stored(entry)) or accept not in (None, stored[1]):
        return None
    file, digest = stored
    # Once it is unpacked, the archive is not read again.
    folder = cache.entry("unpacked", entry.name, _unpacked_key(entry, digest))
    if entry.is_archive and cache.is_whole(folder):
        return _unpacked_root(folder, entry)
    with suppress(BadArchive):  # `_download` says what is wrong with it
        return _contents(entry, file, digest, reporter) if sha256(file) == digest else None
    return None


def _download(entry: Entry, folder: Path, reporter: Reporter, source: str | None, accept: str | None) -> None:
    from droidbench.provision import sources  # requests is slow to import, and a full cache does not need it

    part = Path(f"{_place(entry)}.part")
    resumed = part.exists()
    file, origin = sources.obtain(entry, folder, part, reporter, source)
    _check_is_no_page(file, f"{entry.name} from {origin}")
    first_seen = cache.entry("hashes", "first", (_identity(entry), file.name))
    known = accept or entry.sha256 or entry.files.get(file.name)
    expected = known or (checked_sha256(first_seen.read_text(encoding="latin-1")) if first_seen.exists() else None)
    digest = sha256(file)
    if expected and digest != expected:
        if resumed and not part.exists():  # the part that an earlier process left may be to blame
            file.unlink()
            return _download(entry, folder, reporter, source, accept)
        raise Unavailable(
            f"{entry.name} from {origin} has the SHA-256 {digest}, not {expected}"
            f"{'' if known else ' as when it was first fetched'}. It was not used.",
            "Fetch it again. If you trust it, run "
            f"`droidbench toolchain fetch {entry.name}{' --from ...' if source else ''} --sha256 {digest}`.",
        )
    try:
        _contents(entry, file, digest, reporter)
    except BadArchive as fault:
        cure = "Check that this is the right file, and get it again."
        raise Unavailable(f"{entry.name} from {origin} cannot be used: {fault}.", cure) from None
    except OSError:
        if not expected:  # a file that is known to be right is kept, so that a full disk does not cost the download
            raise
    if not entry.is_archive:
        file.chmod(0o755)
    (folder / _HASH_FILE).write_text(digest, encoding="ascii")
    if accept or not expected:
        first_seen.write_text(digest, encoding="ascii")
    if not expected:
        reporter.say(f"No SHA-256 is known for {entry.name}. Recorded the first one seen, {digest}, for later checks.")
    return None


def _check_is_no_page(file: Path, what: str) -> None:
    """A portal's login page comes with status 200. It must not become the first hash, or be offered for trust."""
    with file.open("rb") as data:
        head = data.read(256).lstrip().lower()
    if not head or head.startswith((b"<!doctype", b"<html", b"<?xml")):
        raise Unavailable(
            f"{what} cannot be used: it is {'a web page' if head else 'empty'}.",
            "If this network has a login page, log in and try again; or set DROIDBENCH_MIRROR to a server that has it.",
        )


def _contents(entry: Entry, file: Path, digest: str, reporter: Reporter) -> Path:
    def make(folder: Path) -> None:
        with reporter.task(f"unpack {entry.name}", in_bytes=True) as task:
            (inner := unlimited(folder / "_")).mkdir()
            unpack(file, inner, task, entry.keep)
        root = _root(inner, entry)
        if entry.model:  # a model is called after its folder
            rename(root, folder / entry.name)
        elif root != inner:  # Paddle Lite's name for it takes 71 of the 260 characters that Windows allows
            rename(root, root.with_name("_"))

    if not entry.is_archive:
        return file
    return _unpacked_root(cache.cached("unpacked", entry.name, _unpacked_key(entry, digest), make), entry)


def _unpacked_key(entry: Entry, digest: str) -> str:
    return " ".join([digest, *entry.keep])


def _unpacked_root(folder: Path, entry: Entry) -> Path:
    return _root(folder / (entry.name if entry.model else "_"), entry)


def _root(folder: Path, entry: Entry) -> Path:
    """The shallowest folder that holds what the entry should."""
    patterns = [entry.holds] if entry.holds else ["[!.]*.pdmodel", "__model__", "model", "*.nb", "*.onnx", "*.tflite"]
    for depth in ROOT_DEPTHS:
        for pattern in patterns:
            for found in sorted(folder.glob("*/" * depth + pattern)):
                if entry.holds or found.is_file():
                    return found.parents[pattern.count("/")]
    raise BadArchive(f"it holds no {entry.holds or 'model'}")
