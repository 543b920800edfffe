"""A finished run, for Python: tidy pandas frames, matplotlib figures, and the JSON that the commands print."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from droidbench.analysis.result import Summary
from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.plan.settings import AnyPath, Pairs, read_flags
from droidbench.quantities import parse_percent
from droidbench.record import store
from droidbench.record.metrics import metric_named
from droidbench.record.run import FORMAT, Record
from droidbench.report import comparison, document, tidy, words

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import NDArray
    from pandas import DataFrame

_COUNTS = ("threads", "batch", "warmup", "repeats", "launches", "effective_threads", "launch", "order", "level")
_PAIRS = (
    *("name", "base", "new", "base_ms", "new_ms", "base_score", "new_score"),
    *("ratio", "ratio_low", "ratio_high", "verdict", "gate", "reason"),
)
_POINTS = ("name", "phone", "metric", "run", "label", "time", "value")
_FLOATS = ("_ms", "_mb", "_mj", "_s", "share", "ratio", "score", "_low", "_high", "calls", *tidy.ACCURACY)


def _frame(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> "DataFrame":
    """A column's type does not depend on whether its values are known."""
    import pandas

    types = {
        name: "Int64" if name in _COUNTS else "float64" for name in columns if name in _COUNTS or name.endswith(_FLOATS)
    }
    return pandas.DataFrame(list(rows), columns=list(columns)).astype(types)


class Run:
    """What `droidbench.run` and `droidbench.load` return. Every frame has the result's `id`, to join on."""

    def __init__(
        self, record: Record, folder: Path, rank_by: str | None = None, budgets: dict[str, float] | None = None
    ) -> None:
        self.record = record
        self._budgets = budgets
        self.folder = folder
        self.rank_by = record.header.plan.rank_by if rank_by is None else metric_named(rank_by).name

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: {len(self.record.header.cases)} results>"

    @cached_property
    def analysis(self) -> Summary:
        """The results and rankings as typed records."""
        record, header = self.record, self.record.header
        if self._budgets is not None:
            models = tuple(replace(model, budgets={}) for model in header.plan.models)
            plan = replace(header.plan, budgets=self._budgets, models=models)
            record = replace(record, header=replace(header, plan=plan))
        return summarise(record, str(self.folder), self.rank_by)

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

    @property
    def outputs(self) -> dict[str, dict[str, "NDArray[Any]"]]:
        """Each result's output tensors for the timed input, by its id and then by name. It needs `save_outputs`."""
        import numpy as np

        if not self.record.header.plan.save_outputs:
            raise UsageError("This run kept no outputs.", "Run it with save_outputs=True, or --save-outputs.")
        found = {}
        for launch in self.record.launches:
            folder = self.folder / "outputs" / launch.case
            if launch.check and launch.measurement and folder.is_dir():
                tensors = enumerate(launch.measurement.outputs)
                try:
                    found[launch.case] = {each.name: np.load(folder / f"{number}.npy") for number, each in tensors}
                except (OSError, ValueError, EOFError) as error:
                    raise UsageError(f"{folder} cannot be read: {error}.", "Copy the run's whole folder.") from None
        return {case.id: found[case.id] for case in self.record.header.cases if case.id in found}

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

        as_recorded = self.rank_by == self.record.header.plan.rank_by and self._budgets is None
        folder = destination([self.folder], None if out is None else typed_path(out), as_recorded=as_recorded)
        write_summary(self.analysis, folder)
        return folder / PAGE

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return document.document(self.analysis, str(self.folder))


def load(folder: AnyPath = "last", *, rank_by: str | None = None, budget: Pairs = None) -> Run:
    """Read a run from its folder. `last` is the one in results/ that was made last. The rest replace the run's own."""
    path, budgets = store.locate(typed_path(folder)), read_flags({"budget": budget}).get("budget")
    return Run(store.read(path), path, rank_by, budgets)


class Comparison:
    """What `droidbench.compare` returns."""

    def __init__(self, base: Run, new: Run, analysis: gate.Comparison) -> None:
        self.base = base
        self.new = new
        self.analysis = analysis

    def __repr__(self) -> str:
        return f"<Comparison of {str(self.new.folder)!r} with {str(self.base.folder)!r}>"

    @property
    def verdict(self) -> str:
        """The answer in words."""
        return str(self.to_dict()["conclusion"])

    @property
    def exit_status(self) -> int:
        """What the command would exit with."""
        return self.analysis.exit_status

    @cached_property
    def pairs(self) -> "DataFrame":
        """A row for each configuration that both runs have. `base` and `new` are its ids."""
        rows = self.to_dict()["pairs"]
        for row in rows:
            row["ratio_low"], row["ratio_high"] = row["ci95"] or (None, None)
        return _frame(_PAIRS, [[row[name] for name in _PAIRS] for row in rows])

    def to_dict(self) -> dict[str, Any]:
        """The document that `compare --json` prints."""
        whole = {"format": FORMAT, "base": str(self.base.folder), "new": str(self.new.folder)}
        return msgspec.json.decode(msgspec.json.encode(whole | comparison.document(self.analysis)), type=dict[str, Any])


def compare(
    base: Run | str | os.PathLike[str],
    new: Run | str | os.PathLike[str] = "last",
    *,
    fail_slower: float | str | None = None,
    margin: float | str | None = None,
    rank_by: str | None = None,
    compare_models: bool = False,
) -> Comparison:
    """Compare two runs, configuration by configuration, as `droidbench compare` does."""
    limit = None if fail_slower is None else parse_percent(fail_slower, "--fail-slower")
    now = load(new.folder, rank_by=rank_by or new.rank_by) if isinstance(new, Run) else load(new, rank_by=rank_by)
    old = load(base.folder if isinstance(base, Run) else base, rank_by=now.rank_by)
    if now.record.is_copy_of(old.record):
        same = "are both" if old.folder.samefile(now.folder) else "are copies of one run,"
        raise UsageError(
            f"{base} and {new} {same} {now.folder}. A run against itself would pass any gate.",
            "Name the new run's folder. `last` is the run in results/ that was made last.",
        )
    within = now.record.header.plan.margin if margin is None else parse_percent(margin, "--margin")
    found = gate.compare(old.analysis, now.analysis, fail_slower=limit, margin=within, compare_models=compare_models)
    return Comparison(old, now, found)


class History:
    """What `droidbench.history` returns."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self.verdict: str = document["conclusion"]
        self.exit_status: int = document["exit_status"]

    def __repr__(self) -> str:
        return f"<History of {len(self._document['runs'])} runs>"

    @cached_property
    def points(self) -> "DataFrame":
        """A row for each configuration, metric and run."""
        rows = ({**series, **point} for series in self._document["series"] for point in series["points"])
        return _frame(_POINTS, ([row[name] for name in _POINTS] for row in rows))

    def to_dict(self) -> dict[str, Any]:
        """The document that `history --json` prints."""
        return self._document


def history(
    *runs: AnyPath,
    fail_slower: float | str | None = None,
    margin: float | str | None = None,
    rank_by: str | None = None,
) -> History:
    """Follow runs, or folders of them, over time, as `droidbench history` does. By default, those in results/."""
    from droidbench.report.history import data
    from droidbench.report.history.runs import read

    return History(data.document(read(runs, rank_by=rank_by, margin=margin, fail_slower=fail_slower)))
