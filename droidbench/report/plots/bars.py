"""Scores as bars with their intervals: a ranking, and the best of each backend, power mode or phone."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from droidbench.analysis.result import Result
from droidbench.report import colours, words
from droidbench.report.plots import parts
from droidbench.report.plots.style import INK, MUTED, new_figure


def _bars(axes: Axes, results: Sequence[Result], places: Sequence[float], notes: Sequence[str]) -> None:
    scores, metric = [result.score for result in results], results[0].score.metric
    values = [(score.value or 0) / score.items for score in scores]
    lows = [score.ci95[0] / score.items if score.ci95 else value for score, value in zip(scores, values, strict=True)]
    # With few launches an interval can be many times the value, and would shrink every bar to nothing.
    highs = [
        min(it.ci95[1] / it.items, 1.5 * max(values)) if it.ci95 else low for it, low in zip(scores, lows, strict=True)
    ]
    axes.barh(places, values, height=0.62, color=[colours.of_result(result) for result in results])
    axes.hlines(places, lows, highs, color=INK, linewidth=1.2)
    room = 0.0
    for place, value, high, note in zip(places, values, highs, notes, strict=True):
        text = " · ".join(filter(None, (words.number(value), parts.fit(note, 40))))
        room = max(room, high / max(0.95 - len(text) / 66, 0.2))  # about 66 letters span the axes
        axes.annotate(text, (high, place), (4, 0), textcoords="offset points", va="center", size=8, color=MUTED)
    axes.set_xlim(0, room)
    per_item = " per item" * any(score.items > 1 for score in scores)
    axes.set_xlabel(f"{metric.title}{per_item} ({metric.unit})" + ", with 95% interval" * (lows != highs))


def ranking(results: Sequence[Result], title: str) -> Figure:
    figure = new_figure(1.25 + parts.ROW_IN * len(results))
    axes = figure.subplots()
    parts.title(figure, title)
    _bars(axes, results, range(len(results)), [words.standing(result) for result in results])
    parts.name_rows(axes, [result.label for result in results])
    parts.series_legend(figure, results)
    return figure


def side_by_side(groups: Mapping[str, Mapping[str, Result]], title: str) -> Figure:
    """`groups` gives, for each subject, the best result of each value of one axis."""
    values = list(dict.fromkeys(value for group in groups.values() for value in group))
    rows, heads, place = [], [], 0.0
    for subject, group in groups.items():
        if len(groups) > 1:
            heads.append((place + 0.2, subject))
            place += 1
        for value in filter(group.__contains__, values):
            rows.append((place, value, group[value]))
            place += 1
    figure = new_figure(1.25 + parts.ROW_IN * place)
    axes = figure.subplots()
    parts.title(figure, title)
    places, names, results = zip(*rows, strict=True)
    settings = [", ".join(part for part in each.label.split(", ") if part != name) for _, name, each in rows]
    settings = settings if len(set(settings)) > 1 else [""] * len(rows)
    _bars(axes, results, places, settings)
    parts.name_rows(axes, names, places)
    for at, subject in heads:
        axes.annotate(
            parts.fit(subject, 50), (0, at), (3, 0), textcoords="offset points", va="center", size=8.5, weight="bold"
        )
    parts.series_legend(figure, results)
    return figure


def stages(results: Sequence[Result], fills: Mapping[str, str], title: str) -> Figure:
    """Flat stages, stacked."""
    names = list(dict.fromkeys(stage.name for result in results for stage in result.stages if stage.mean_ms))
    keys = {name if name in fills else "other stages": Patch(color=fills.get(name, colours.REST)) for name in names}
    figure = new_figure(1.25 + parts.ROW_IN * len(results))
    axes = figure.subplots()
    parts.title(figure, title)
    for row, result in enumerate(results):
        timed = [(stage.mean_ms, fills.get(stage.name, colours.REST)) for stage in result.stages if stage.mean_ms]
        spans = [(sum(ms for ms, _ in timed[:index]), ms) for index, (ms, _) in enumerate(timed)]
        axes.broken_barh(spans, (row - 0.31, 0.62), facecolors=[fill for _, fill in timed])
    parts.name_rows(axes, [result.name for result in results])
    axes.set(xlabel="mean time (ms)", xlim=(0, None))
    parts.legend(figure, list(keys.values()), list(keys))
    return figure
