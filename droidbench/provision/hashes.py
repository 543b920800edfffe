"""SHA-256 of files, remembered so that a large model is read once."""

import contextlib
import hashlib
import time
from pathlib import Path

from droidbench.provision.cache import entry
from droidbench.record.run import Artifact

_WORTH_REMEMBERING_BYTES = 1 << 20
# A file that is changed twice within one tick of the file system's clock keeps its times.
_TICK_NS = 50_000_000


def sha256(path: Path) -> str:
    stat = path.stat()
    note = None
    if stat.st_size >= _WORTH_REMEMBERING_BYTES:
        identity = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        note = entry("hashes", "file", identity)
        with contextlib.suppress(OSError):
            if len(known := note.read_text(encoding="ascii", errors="replace")) == 64:
                return known
    settled = time.time_ns() - stat.st_ctime_ns > _TICK_NS
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if note and settled:
        with contextlib.suppress(OSError):
            note.write_text(digest, encoding="ascii")
    return digest


def artifact(role: str, path: Path, version: str | None = None) -> Artifact:
    return Artifact(role=role, name=path.name, sha256=sha256(path), size=path.stat().st_size, version=version)
