"""Accuracy against latency, over each model's size and memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from droidbench.analysis.result import Result, Summary
from droidbench.analysis.verdicts.shipping import closeness, has_minimum, is_too_inaccurate, to_ship
from droidbench.report import colours, words
from droidbench.report.plots import parts
from droidbench.report.plots.style import INK, MUTED, PAPER, new_figure

_MOST_POINTS = 12
_PANEL_IN = 1.9
Span = tuple[float | None, float | None]  # a figure, and its worst


def _shown(results: Sequence[Result]) -> list[Result]:
    """The best of every model comes before any model's second."""
    models = [result.configuration.model for result in results]
    places = sorted(range(len(results)), key=lambda place: models[:place].count(models[place]))
    return [results[place] for place in sorted(places[:_MOST_POINTS])]


def found(summary: Summary) -> Iterator[tuple[str, Callable[[], Figure], Result | None]]:
    for ranking in summary.rankings:
        timed = [
            each for each in ranking.results if each.timing.latency_ms and (each.usable or is_too_inaccurate(each))
        ]
        if measured := list(filter(closeness, timed)):
            shipped = to_ship(ranking) if has_minimum(measured[0]) else None
            note = f", {_MOST_POINTS} of {len(measured)}" * (len(measured) > _MOST_POINTS)
            title = f"Accuracy and latency: {ranking.subject}{note}"
            yield title, partial(figure, _shown(measured), shipped, title), ranking.results[0]


def _scatter(axes: Axes, results: Sequence[Result], spans: Sequence[Span], least: float | None) -> None:
    for number, (result, (value, worst)) in enumerate(zip(results, spans, strict=True), 1):
        if value is None:
            continue
        time_ms, colour = result.per_item_ms or 0, colours.of_result(result)
        low_ms, high_ms = parts.per_item_interval(result)
        axes.plot([low_ms, min(high_ms, 1.5 * time_ms)], [value] * 2, color=colour, linewidth=1)
        if worst is not None:
            axes.plot([time_ms] * 2, [value, worst], color=colour, linewidth=1, marker="_", markevery=[1])
        fill = colour if result.usable else PAPER
        axes.plot(time_ms, value, "o", color=colour, markerfacecolor=fill, markersize=7, clip_on=False)
        axes.annotate(str(number), (time_ms, value), (5, 4), textcoords="offset points", size=8.5, color=INK)
    if least is not None:
        axes.axhline(least, color=parts.ALARM, linestyle="--", linewidth=1)
    bottom = min(axes.dataLim.ymin, least or 1, 1 - 1e-5)
    axes.set_ylim(bottom - 0.1 * (1 - bottom), 1 + 0.14 * (1 - bottom))
    axes.set_yticks(
        [
            tick
            for tick in ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(bottom, 1)
            if axes.get_ylim()[0] <= tick <= 1 + 1e-12
        ]
    )
    axes.grid()


def _sizes(axes: Axes, results: Sequence[Result], sizes_mb: Sequence[float | None], label: str) -> None:
    bars = axes.barh(range(len(results)), [each or 0 for each in sizes_mb], 0.62)
    for bar, result in zip(bars, results, strict=True):
        colour = colours.of_result(result)
        bar.set(facecolor=colour if result.usable else PAPER, edgecolor=colour)
    axes.bar_label(bars, [words.significant(each) if each else "" for each in sizes_mb], padding=3, size=8, color=MUTED)
    axes.set(xlabel=label, xticks=[], xlim=(0, 1.45 * max(filter(None, sizes_mb), default=1)))


def _keys(results: Sequence[Result]) -> dict[str, Artist]:
    plan, keys = results[0].header.plan, parts.series_keys(results)
    if plan.min_cosine is not None or plan.min_agreement is not None:
        keys["the minimum"] = Line2D([], [], color=parts.ALARM, linestyle="--", linewidth=1)
    if not all(result.usable for result in results):
        keys["not accurate enough"] = Line2D([], [], color=MUTED, marker="o", markerfacecolor=PAPER, linestyle="")
    return keys


def figure(results: Sequence[Result], shipped: Result | None, title: str) -> Figure:
    plan, every = results[0].header.plan, [result.accuracy for result in results if result.accuracy]
    panels: list[tuple[str, list[Span], float | None]] = [
        ("top-1 agreement", [(each.top1_agreement, None) for each in every], plan.min_agreement),
        ("cosine: mean, to worst", [(each.cosine_mean, each.cosine_min) for each in every], plan.min_cosine),
    ]
    panels = [panel for panel in panels if any(value is not None for value, _ in panel[1])]
    heights_in = [_PANEL_IN * len(panels) + 0.45, parts.ROW_IN * len(results) + 0.4]
    whole = new_figure(sum(heights_in) + 0.75)
    parts.title(whole, title)
    upper, lower = whole.subfigures(2, height_ratios=heights_in, squeeze=False)[:, 0]
    scatters = upper.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (label, spans, least) in zip(scatters, panels, strict=True):
        _scatter(axes, results, spans, least)
        axes.set_ylabel(label)
        if label.startswith("top"):
            axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda share, _: f"{share * 100:.6g}%"))
    per_item = " per item" * any(result.items > 1 for result in results)
    scatters[-1].set(xlabel=f"latency{per_item} (ms)", xlim=(0, 1.08 * scatters[-1].dataLim.xmax))
    disk, memory = lower.subplots(1, 2, sharey=True)
    _sizes(disk, results, [result.model_mb for result in results], "model (MB)")
    _sizes(memory, results, [result.timing.peak_rss_mb for result in results], "peak memory (MB)")
    names = [f"{number}. {each.label}" + " (ship)" * (each is shipped) for number, each in enumerate(results, 1)]
    parts.name_rows(disk, names)
    memory.tick_params(axis="y", length=0)
    keys = _keys(results)
    parts.legend(whole, list(keys.values()), list(keys))
    return whole
