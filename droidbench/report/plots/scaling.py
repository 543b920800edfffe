"""Latency along an axis: threads, and batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from droidbench.analysis import labels
from droidbench.analysis.result import Result
from droidbench.report import colours
from droidbench.report.plots import parts
from droidbench.report.plots.style import MARKERS, MUTED, PAPER, new_figure

Series = Mapping[str, Sequence[Result]]
_DASHES = ("-", ":", "-.")


def series(results: Sequence[Result], axis: str) -> dict[str, list[Result]]:
    """Results that differ in `axis` alone, in its order, by what sets them apart from the other lines."""
    known = [result for result in results if getattr(result.configuration, axis) is not None]
    settings = labels.differences([result.configuration for result in known], never=[axis])
    runs, models = {result.run for result in known}, {result.configuration.model for result in known}
    lines: defaultdict[str, list[Result]] = defaultdict(list)
    for result, own in zip(known, settings, strict=True):
        words = (result.run if len(runs) > 1 else "", result.configuration.model if len(models) > 1 else "", own)
        lines[" · ".join(filter(None, words)) or result.series.name].append(result)
    # Twins, as logs from several machines give, differ in something that we do not know.
    return {
        name: sorted(line, key=lambda result: getattr(result.configuration, axis))
        for name, line in lines.items()
        if len({getattr(result.configuration, axis) for result in line}) == len(line)
    }


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: str


def looks(lines: Series) -> dict[str, Look]:
    """Each line has its series' colour. Those that share one differ in their markers and dashes."""
    found: dict[str, Look] = {}
    for name, line in lines.items():
        colour = colours.of_result(line[0])
        earlier = sum(look.colour == colour for look in found.values())
        marker = MARKERS[(line[0].series.number + earlier) % len(MARKERS)]
        found[name] = Look(colour, marker, _DASHES[earlier % len(_DASHES)])
    return found


def _line(axes: Axes, look: Look, places: Sequence[int], line: Sequence[Result], *, rate: bool = False) -> Artist:
    values = [[result.per_item_ms or 0, *parts.per_item_interval(result)] for result in line]
    if rate:
        values = [[1000 / max(ms, 1e-9) for ms in (middle, high, low)] for middle, low, high in values]
    middles, lows, highs = zip(*values, strict=True)
    tops = [min(high, 2 * middle) for high, middle in zip(highs, middles, strict=True)]
    axes.vlines(places, lows, tops, color=look.colour, linewidth=1.2)
    return axes.plot(places, middles, color=look.colour, marker=look.marker, linestyle=look.dashes, markersize=4)[0]


def finish(axes: Axes, places: set[int], xlabel: str, ylabel: str) -> None:
    if len(places) <= 12:
        axes.set_xticks(sorted(places), [str(place) for place in sorted(places)])
    else:
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.margins(x=0.07)
    axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, axes.get_ylim()[1] * 1.08))
    axes.grid(axis="y")


def _clamped(result: Result) -> bool:
    return result.effective.threads not in (None, result.configuration.threads)


def threads(lines: Series, title: str) -> Figure:
    """A line for each series. One that has a single thread count, as the GPU has, is a level to compare with."""
    figure = new_figure(3.1 + 0.08 * len(lines))
    axes = figure.subplots()
    parts.title(figure, title)
    keys: dict[str, Artist] = {}
    sweeps = [line for line in lines.values() if len(line) > 1]
    slowest_ms = max(result.per_item_ms or 0 for line in lines.values() for result in line)
    for (name, line), look in zip(lines.items(), looks(lines).values(), strict=True):
        if len(line) == 1:
            axes.axhspan(*parts.per_item_interval(line[0]), color=look.colour, alpha=0.15, linewidth=0)
            keys[name] = axes.axhline(line[0].per_item_ms or 0, color=look.colour, linestyle="--", linewidth=1.1)
            continue
        places = [result.configuration.threads or 0 for result in line]
        keys[name] = _line(axes, look, places, line)
        for place, result in zip(places, line, strict=True):
            time_ms = result.per_item_ms or 1
            if _clamped(result):
                axes.plot(place, time_ms, look.marker, color=look.colour, markerfacecolor=PAPER, markersize=6)
            if len(sweeps) == 1 and len(line) <= 12 and result is not line[0]:
                text = f"{(line[0].per_item_ms or 0) / time_ms:.2f}x"
                axes.annotate(
                    text,
                    (place, time_ms),
                    (0, -13 if time_ms > slowest_ms / 4 else 8),
                    textcoords="offset points",
                    ha="center",
                    size=8,
                    color=MUTED,
                    bbox=parts.BACKING,
                )
    if any(_clamped(result) for line in sweeps for result in line):
        keys["another number of threads ran"] = Line2D(
            [], [], color=MUTED, marker="o", markerfacecolor=PAPER, linestyle=""
        )
    per_item = any(result.items > 1 for line in lines.values() for result in line)
    counts = {result.configuration.threads or 0 for line in sweeps for result in line}
    finish(axes, counts, "threads", f"latency{' per item' * per_item} (ms)")
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def batches(lines: Series, title: str) -> Figure:
    figure = new_figure(2.9 + 0.08 * len(lines))
    parts.title(figure, title)
    sizes = {result.items for line in lines.values() for result in line}
    for axes, label in zip(figure.subplots(1, 2), ("latency per item (ms)", "items per second"), strict=True):
        axes.set_xscale("log", base=2)
        handles = [
            _line(axes, look, [result.items for result in line], line, rate=label.startswith("items"))
            for line, look in zip(lines.values(), looks(lines).values(), strict=True)
        ]
        finish(axes, sizes, "batch", label)
    parts.legend(figure, handles, list(lines))
    return figure
