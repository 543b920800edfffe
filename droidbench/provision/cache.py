"""The user's cache folder, which several processes may share."""

import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from droidbench.errors import UsageError
from droidbench.paths import rename, typed_path, unlimited
from droidbench.progress import Reporter

# All that droidbench makes in the cache is an `entry` of one of these, or such a name with a suffix.
SECTIONS = ("downloads", "unpacked", "environments", "converted", "runners", "builds", "generated", "inputs", "hashes")
_ENTRY = re.compile(r"(?P<entry>(?P<stem>.+-[0-9a-f]{12})(?P<seal>[0-9a-f]{6}))(\..*)?", re.DOTALL)


def cache_root() -> Path:
    chosen = os.environ.get("DROIDBENCH_CACHE") or platformdirs.user_cache_dir("droidbench")
    return typed_path(chosen).resolve()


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
    plain = re.sub(r"[^A-Za-z0-9_.+-]", "_", name)[:48] or "_"
    stem = f"{plain}-{_digest(repr(inputs))[:12]}"
    return section(section_name) / f"{stem}{_digest(stem)[:6]}"


def owner(path: Path) -> Path | None:
    """The entry that a path in a section belongs to, if droidbench named it.

    An entry's name ends in a checksum of the rest. That tells it from a user's file in the same folder, with no list
    that a crash could leave out of date.
    """
    found = _ENTRY.fullmatch(path.name)
    return path.with_name(found["entry"]) if found and _digest(found["stem"]).startswith(found["seal"]) else None


def lock(final: Path) -> filelock.BaseFileLock:
    """Held while an entry is made or removed."""
    return filelock.FileLock(f"{final}.lock")


@contextmanager
def locked(final: Path, reporter: Reporter) -> Iterator[None]:
    """Hold an entry's lock. Its holder may take minutes, so a wait is announced."""
    held = lock(final)
    try:
        held.acquire(timeout=1)
    except filelock.Timeout:
        reporter.say(f"Waiting for another droidbench, which is making {final.name.rpartition('-')[0]}.")
        held.acquire()
    try:
        yield
    finally:
        held.release()


def cached(section_name: str, name: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """Return a folder that `make` has filled: once for these inputs, and again if it has been damaged since.

    A second process waits for the first.
    """
    final = entry(section_name, name, inputs)
    if not is_whole(final):
        with lock(final):
            if not is_whole(final):
                fill(final, make)
    return final


def fill(final: Path, make: Callable[[Path], None]) -> None:
    """Make an entry, or replace it once the new one is whole. The caller holds its lock."""
    partial = Path(f"{final}.partial")
    remove(partial)
    partial.mkdir()
    try:
        make(partial)
        remove(final)
        _listing(final).write_text(json.dumps(_sizes(partial)), encoding="ascii")
        rename(partial, final)
    finally:
        remove(partial)


def is_whole(final: Path) -> bool:
    """Whether each file that `fill` left in an entry is still there, at its size. None of them is read."""
    try:
        return dict(json.loads(_listing(final).read_bytes())).items() <= _sizes(final).items()
    except (OSError, ValueError, TypeError):
        return False


def is_damaged(final: Path) -> bool:
    """For an entry that is too dear to make again on suspicion. One from an earlier release has no listing."""
    return _listing(final).exists() and not is_whole(final)


def _listing(final: Path) -> Path:
    return Path(f"{final}.files")


def _sizes(folder: Path) -> dict[str, int]:
    sizes, unread = {}, [("", os.fspath(unlimited(folder)))]
    while unread:
        prefix, path = unread.pop()
        with os.scandir(path) as items:
            for item in items:
                if not item.is_dir(follow_symlinks=False):
                    sizes[prefix + item.name] = item.stat(follow_symlinks=False).st_size
                elif item.name != "__pycache__":  # Python rewrites these
                    unread.append((f"{prefix}{item.name}/", item.path))
    return sizes


def remove(path: Path) -> None:
    """Remove a file, a link or a tree, if it is there. Links are never followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    if owner(path) == path:
        # An interrupted removal must not leave what looks like a whole entry.
        remove(doomed := Path(f"{path}.old"))
        path = rename(path, doomed)
    path = unlimited(path)
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # git makes its objects read-only, which stops their removal on Windows
        for each in (path, *path.rglob("*")):
            if not each.is_symlink():
                each.chmod(stat.S_IRWXU)
        shutil.rmtree(path)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
