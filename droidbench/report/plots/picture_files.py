"""Save plots as files. Drawing is most of a report's time, so it is spread over the cores where that is safe."""

import contextlib
import multiprocessing
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from droidbench.report.plots import style
from droidbench.report.plots.catalogue import Plot

_MOST_PROCESSES = 8


def _save(plots: Sequence[Plot], folder: Path) -> None:
    for plot in plots:
        style.save(plot.draw(), folder, plot.name)


def _save_quietly(plots: Sequence[Plot], folder: Path) -> None:
    try:
        _save(plots, folder)
    except BaseException:  # the parent draws these again, and says what is wrong
        os._exit(1)


def save_all(plots: Sequence[Plot], folder: Path) -> list[str]:
    """Write NAME.png and NAME.svg for each, and return the SVGs."""
    # Only Linux forks safely, and a process that is started afresh spends more on its imports than it saves.
    can_fork = sys.platform == "linux" and not multiprocessing.current_process().daemon
    count = max(1, min(len(os.sched_getaffinity(0)), len(plots), _MOST_PROCESSES)) if can_fork else 1
    shares, children = [plots[start::count] for start in range(count)], {}
    for number in range(1, count):
        child = multiprocessing.get_context("fork").Process(
            target=_save_quietly, args=(shares[number], folder), daemon=True
        )
        with contextlib.suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()  # it warns of the progress bar's thread, which the child has nothing to do with
            children[number] = child
    for number, share in enumerate(shares):
        if number in children:
            children[number].join()
        if number not in children or children[number].exitcode:
            _save(share, folder)
    return [(folder / f"{plot.name}.svg").read_text(encoding="utf-8") for plot in plots]
