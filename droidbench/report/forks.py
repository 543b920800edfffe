"""Work on other cores, where that is safe. A job writes files and returns nothing, so doing it again does no harm."""

import contextlib
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.process import BaseProcess

Job = Callable[[], None]
_MOST_PROCESSES = 8


def cores() -> int:
    # Only Linux forks safely, and a process that is started afresh spends more on its imports than it saves.
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if can_fork else 1


def _quietly(job: Job) -> None:
    try:
        job()
    except BaseException:  # the parent does it again, and says what is wrong
        os._exit(1)


def _started(job: Job) -> BaseProcess | None:
    child = multiprocessing.get_context("fork").Process(target=_quietly, args=(job,), daemon=True)
    # It warns of the progress bar's thread, which the child has nothing to do with.
    with contextlib.suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
        return child
    return None


@contextlib.contextmanager
def meanwhile(jobs: Sequence[Job]) -> Iterator[None]:
    """The jobs are done by the end of the block, even if that fails."""
    children = [_started(job) if cores() > 1 else None for job in jobs]
    try:
        yield
    finally:
        for started in filter(None, children):
            started.join()
        for job, child in zip(jobs, children, strict=True):
            if child is None or child.exitcode:
                job()
