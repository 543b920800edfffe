"""Turn the files and folders that a user names, or stdin, into text."""

import gzip
import hashlib
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from droidbench.errors import UsageError
from droidbench.record.run import Artifact
from droidbench.record.store import HEADER, JOURNAL
from droidbench.text import decode

STDIN = "-"
MAX_LOG_BYTES = 128 * 2**20
MAX_FILES = 10_000
# In a folder these are passed over: source code and settings quote the very messages that mark a failure.
_NOT_LOGS = re.compile(r"\.(c|cc|cpp|h|hpp|java|kt|py|ipynb|sh|bat|ps1|json|toml|ya?ml|xml|html?|svg|param|prototxt)$")


@dataclass(frozen=True)
class Source:
    path: str  # as the user would type it
    named: bool  # by the user, and not found in a folder

    @property
    def name(self) -> str:
        return "stdin" if self.path == STDIN else os.fsencode(self.path).decode(errors="replace")


def find(paths: Sequence[str]) -> list[Source]:
    """Each file once, in the order given. A folder gives its files by name, with numbers in their order."""
    found: dict[str, Source] = {}
    for path in paths:
        if path != STDIN and _is_run(Path(path)):
            raise UsageError(f"{path} is a run already.", f"See it with: droidbench show {path}")
        folder = path != STDIN and Path(path).is_dir()
        for file in _files_in(path) if folder else [path]:
            found.setdefault(file if file == STDIN else os.path.realpath(file), Source(file, named=not folder))
            if len(found) > MAX_FILES:
                raise UsageError(f"There are more than {MAX_FILES:,} files.", "Import them in several parts.")
    return list(found.values())


def _is_run(folder: Path) -> bool:
    return (folder / HEADER).is_file() and (folder / JOURNAL).is_file()


def _by_number(name: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)


def _files_in(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.", "Check its permissions.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(
            (name for name in folders if not name.startswith(".") and not _is_run(Path(parent, name))), key=_by_number
        )
        for name in sorted(files, key=_by_number):
            if not name.startswith(".") and not _NOT_LOGS.search(name.lower()) and Path(parent, name).is_file():
                yield str(Path(parent, name).absolute() if Path(parent, name) == Path(STDIN) else Path(parent, name))


def load(source: Source) -> tuple[str, Artifact]:
    """A log's text, and its hash."""
    try:
        if source.path == STDIN:
            data = _bounded(sys.stdin.buffer)
        elif source.path.lower().endswith(".gz"):
            with gzip.open(source.path) as packed:
                data = _bounded(cast(BinaryIO, packed))
        else:
            with Path(source.path).open("rb") as file:
                data = _bounded(file)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise UsageError(f"It cannot be read: {reason}.", "Check the path, and that the file is whole.") from None
    return decode(data), Artifact(role="log", name=source.name, sha256=hashlib.sha256(data).hexdigest(), size=len(data))


def _bounded(file: BinaryIO) -> bytes:
    data = file.read(MAX_LOG_BYTES + 1)
    if len(data) > MAX_LOG_BYTES:
        raise UsageError(f"It is larger than {MAX_LOG_BYTES // 2**20} MB.", "Split it, or keep the results alone.")
    return data
