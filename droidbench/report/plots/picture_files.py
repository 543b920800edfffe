"""Save plots as files. Drawing is most of a report's time, so it is spread over the cores where that is safe."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from droidbench.report import forks
from droidbench.report.plots import style
from droidbench.report.plots.catalogue import Plot


def _save(plots: Sequence[Plot], folder: Path) -> None:
    for plot in plots:
        style.save(plot.draw(), folder, plot.name)


def save_all(plots: Sequence[Plot], folder: Path) -> list[str]:
    """Write NAME.png and NAME.svg for each, and return the SVGs."""
    count = max(1, min(forks.cores(), len(plots)))
    with forks.meanwhile([partial(_save, plots[start::count], folder) for start in range(1, count)]):
        _save(plots[::count], folder)
    return [(folder / f"{plot.name}.svg").read_text(encoding="utf-8") for plot in plots]
