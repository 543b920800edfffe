"""A finished run, for Python: tidy pandas frames, matplotlib figures, and the JSON that the commands print."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from droidbench.analysis.result import Summary
from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.record import store
from droidbench.record.metrics import metric_named
from droidbench.record.run import Record
from droidbench.report import document, tidy, words

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_COUNTS = ("threads", "batch", "warmup", "repeats", "launches", "effective_threads", "launch", "order", "level")
_FLOATS = ("_ms", "_mb", "_mj", "_s", "share", "ratio", "score", "_low", "_high", "calls")


def _frame(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "DataFrame":
    """A column's type does not depend on whether its values are known."""
    import pandas

    types = {
        name: "Int64" if name in _COUNTS else "float64" for name in columns if name in _COUNTS or name.endswith(_FLOATS)
    }
    return pandas.DataFrame(list(rows), columns=list(columns)).astype(types)


class Run:
    """What `droidbench.run` and `droidbench.load` return. Every frame has the result's `id`, to join on."""

    def __init__(self, record: Record, folder: Path, rank_by: str | None = None) -> None:
        self.record = record
        self.folder = folder
        self.rank_by = record.header.plan.rank_by if rank_by is None else metric_named(rank_by).name

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.record.header.cases)} results>"

    @cached_property
    def analysis(self) -> Summary:
        """The results and rankings as typed records."""
        return summarise(self.record, str(self.folder), self.rank_by)

    @property
    def verdict(self) -> str:
        """The answer in words: a line for each device, model and shape."""
        return "\n".join(f"{each.title}: {' '.join(words.verdict(each))}".strip() for each in self.analysis.rankings)

    @property
    def exit_status(self) -> int:
        """What the command would exit with."""
        return gate.exit_status(self.analysis)

    @cached_property
    def summary(self) -> "DataFrame":
        """A row for each device and configuration, as in summary.csv."""
        return _frame(*tidy.summary_rows(self.analysis))

    @cached_property
    def rounds(self) -> "DataFrame":
        """A row for each round, as in rounds.csv. Those that count have the phase "measured"."""
        import numpy as np

        parts = list(tidy.stretches(self.analysis))
        lengths = np.array([len(part.rounds_ms) for part in parts], dtype=int)
        frame = _frame(tidy.ROUNDS[:-3], [part.keys for part in parts])
        frame = frame.iloc[np.repeat(np.arange(len(parts)), lengths)].reset_index(drop=True)
        frame["round"] = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        frame["latency_ms"] = np.concatenate([[], *(part.rounds_ms for part in parts)])
        frame["start_s"] = np.concatenate([[], *(part.starts_s or [np.nan] * len(part.rounds_ms) for part in parts)])
        return frame

    @cached_property
    def ops(self) -> "DataFrame":
        """A row for each layer of each profile, in order of execution, as in ops.csv."""
        return _frame(tidy.OPS, tidy.op_rows(self.analysis))

    @cached_property
    def stages(self) -> "DataFrame":
        """A row for each stage of each result, in order of execution."""
        return _frame(tidy.STAGES, tidy.stage_rows(self.analysis))

    def plots(self) -> dict[str, "Figure"]:
        """Every plot that the run has data for, by the name that it has in plots/."""
        from droidbench.report.plots import catalogue

        return {plot.name: plot.draw() for plot in catalogue.plots(self.analysis)}

    def plot(self, name: str = "rounds") -> "Figure":
        """One of `plots`, such as "latency", "rounds", "distributions" or "threads"."""
        from droidbench.report.plots import catalogue

        known = {plot.name: plot for plot in catalogue.plots(self.analysis)}
        if name not in known:
            raise UsageError(f"This run has no plot named {name!r}.", f"It has: {', '.join(known) or 'none'}.")
        return known[name].draw()

    def report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the page, the plots and the tables into `out` or the run's folder, and return the page's path."""
        from droidbench.report.files.folder import PAGE, write_summary
        from droidbench.report.files.joined import destination

        as_recorded = self.rank_by == self.record.header.plan.rank_by
        folder = destination([self.folder], None if out is None else typed_path(out), as_recorded=as_recorded)
        write_summary(self.analysis, folder)
        return folder / PAGE

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return document.document(self.analysis, str(self.folder))


def load(folder: str | os.PathLike[str] = "last", *, rank_by: str | None = None) -> Run:
    """Read a run from its folder. `last` is the one in results/ that was made last. `rank_by` replaces its metric."""
    path = store.locate(typed_path(folder))
    return Run(store.read(path), path, rank_by)
