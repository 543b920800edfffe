"""The record of a run while it is being written, shared by the devices' threads."""

import contextlib
import shlex
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.record.base import Notice
from droidbench.record.launch import Launch
from droidbench.record.run import Case, Header
from droidbench.record.store import RunFolder


class Ledger:
    def __init__(self, folder: RunFolder, header: Header) -> None:
        self.folder, self.header, self._lock = folder, header, threading.Lock()

    @property
    def resume_command(self) -> str:
        return shlex.join(["droidbench", "run", "--resume", str(self.folder.path)])

    def _write(self, header: Header) -> None:
        if header != self.header:
            self.folder.write_header(header)
            self.header = header

    def amend(self, ids: set[str], change: Callable[[Case], Case]) -> None:
        with self._lock:
            cases = tuple(change(case) if case.id in ids else case for case in self.header.cases)
            self._write(replace(self.header, cases=cases))

    def warn(self, ids: set[str], code: str, message: str) -> None:
        notice = Notice(code, message)
        self.amend(ids, lambda case: replace(case, notices=tuple(dict.fromkeys((*case.notices, notice)))))

    def append(self, launch: Launch, needs_format: int = 1) -> None:
        if launch.failure or needs_format > self.header.format:
            with self._lock:
                self._write(self.header.needing_format(needs_format).fit_for([launch]))
        self.folder.append(launch)


@contextlib.contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep a second process from writing to a run, which would double its launches."""
    path = folder / ".lock"
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise UsageError(f"{folder} is being written by another droidbench.", "Wait for it, or end it.") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # while it is still held, so that nobody holds a file that is gone
            path.unlink()
        lock.release()
