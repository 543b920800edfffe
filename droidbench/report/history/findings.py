"""A history's configurations and lasting changes, in words and tables."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from droidbench.analysis.history.series import Change, Series
from droidbench.analysis.history.steps import LASTING
from droidbench.analysis.history.whole import History
from droidbench.record.metrics import Metric
from droidbench.report import words
from droidbench.report.finding import Finding
from droidbench.report.history import gate
from droidbench.report.history.wording import by_configuration, called, day, gathered, heights, name, ratios, size
from droidbench.report.tables.table import Cell, Column, Table, Tone, figures, table
from droidbench.text import count_of

_BARS, _SPARK_RUNS = "▁▂▃▄▅▆▇█", 20


def _spark(series: Series) -> str:
    shares, _ = heights([point.value for point in series.points[-_SPARK_RUNS:]])
    return "".join(_BARS[round(share * (len(_BARS) - 1))] for share in shares)


def _overview(history: History, phone: str, every: Sequence[Series], trend: bool) -> Table:
    """A row for each configuration: its first metric over time, and the others' latest values."""
    newest = max(series.points[-1].night for series in every)

    def other(metric: Metric) -> Column[list[Series]]:
        def value(own: list[Series]) -> float | None:
            return next((each.points[-1].value for each in own[1:] if each.metric is metric), None)

        return figures(metric.name, value, spare=2 if metric.higher_is_better else 3)

    def last_run(own: list[Series]) -> Cell | None:
        night, status = max([(own[0].points[-1].night, "ok"), *own[0].gaps])
        text = day(night) * (night < newest)
        return Cell(text, tone="muted") if status == "ok" else Cell(f"{status} {text}".strip(), tone="bad")

    columns: list[Column[list[Series]]] = [
        Column("configuration", lambda own: own[0].configuration),
        Column("metric", lambda own: None if own[0].metric is history.metric else own[0].metric.name),
        figures("runs", lambda own: len(own[0].points), str),
        figures("failed", lambda own: sum(it != "skipped" for _, it in own[0].gaps) or None, str, spare=1),
        Column("trend", lambda own: _spark(own[0]) * trend, numeric=True),
        figures("latest", lambda own: own[0].points[-1].value),
        figures("drift", lambda own: own[0].drift, words.percent),
        Column("last run", last_run),
        *map(other, dict.fromkeys(each.metric for each in every)),
    ]
    title = f"{history.metric.title.capitalize()} in {history.metric.unit}".removesuffix(" in ")
    return table(f"{title}, on {phone}" if phone else title, by_configuration(every), columns)


def _changes(history: History) -> Table:
    def moved(change: Change) -> Cell:
        tone: Tone = "bad" if change.series.is_worse(change.ratio) else "good"
        return Cell(size(change.series, change.ratio), change.ratio, tone)

    columns: list[Column[Change]] = [
        Column("configuration", lambda change: name(history, change.series)),
        Column("change", moved),
        Column("day", lambda change: day(change.night)),
        Column("label", lambda change: change.night.label),
        Column("metric", lambda change: change.series.metric.name, spare=1),
        figures("before", lambda change: change.before, spare=2),
        figures("after", lambda change: change.after, spare=2),
        Column("95% CI", lambda change: ratios(change.ci95), numeric=True, spare=3),
    ]
    return table("Lasting changes", history.changes, columns)


def _circumstances(change: Change) -> Iterator[str]:
    yield from change.differences or ["Nothing that droidbench records."]
    if change.earliest != change.latest:
        yield f"It may have come in at any time from {called(change.previous)} to {called(change.latest)}."
    else:
        yield f"The run before was {called(change.previous)}."


def _lists(history: History) -> dict[str, list[str]]:
    lists = {
        "Left out": [f"{each.folder}: {each.reason}" for each in history.left_out],
        "Never measured": list(history.never_measured),
        "Followed as one model (a plan's `name` keeps two apart)": [f"{old} → {new}" for old, new in history.renamed],
    }
    for night, own in groupby(history.changes, lambda change: change.night):
        said = gathered(history, [(change.series, _circumstances(change)) for change in own])
        lists.setdefault(f"What else differed in {called(night)}", []).extend(said)
    return {title: items for title, items in lists.items() if items}


def _latest(history: History) -> str:
    """Of the last run that brought any change, the one that matters most."""

    def weight(change: Change) -> tuple[object, ...]:
        series, ratio = change.series, change.ratio
        return change.night, series.is_worse(ratio), series.metric is history.metric, abs(math.log(ratio))

    change = max(history.changes, key=weight)
    what = f"{name(history, change.series)}, {size(change.series, change.ratio)}"
    return f"{'The latest' if history.changes[1:] else 'It'} came in with {called(change.night)}: {what}."


def _too_new(history: History) -> Iterator[str]:
    current = [it for it in history.series if it.metric is history.metric and it.points[-1].night == history.nights[-1]]
    if odd := [name(history, each) for each in current if len(each.points) - 1 in each.fit.odd]:
        yield f"The newest run is far from its level, but a change takes {LASTING} runs: {words.listed(odd)}."


def _of_changes(history: History, overview: bool, trend: bool) -> Finding:
    runs, rest = count_of(len(history.nights), "run"), list(_too_new(history))
    tone: Tone = "warn" if rest or any(each.series.is_worse(each.ratio) for each in history.changes) else "good"
    if history.changes:
        sentence, rest = f"{count_of(len(history.changes), 'lasting change')} in {runs}.", [_latest(history), *rest]
    elif any(len(each.points) >= 2 * LASTING for each in history.series):
        sentence = f"No lasting change in {runs}."
    else:
        sentence, tone = f"Too few runs to find a change: a configuration needs {2 * LASTING}.", "muted"
    if history.left_out:
        rest.append(f"Left out: {count_of(len(history.left_out), 'run')}.")
    phones = groupby(history.series if overview else (), lambda each: each.phone)
    tables = [*(_overview(history, phone, list(own), trend) for phone, own in phones), _changes(history)]
    return Finding(sentence=sentence, rest=" ".join(rest), tone=tone, tables=tables, lists=_lists(history))


def findings(history: History, *, overview: bool = True, trend: bool = True) -> list[Finding]:
    """The one that matters most comes first. A trend is drawn in characters that only Unicode has."""
    return [*([gate.finding(history, history.gate)] if history.gate else []), _of_changes(history, overview, trend)]
