"""Latency against a named dimension, whether --dim sweeps it or --vary changes it between rounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from matplotlib.figure import Figure
from msgspec.structs import replace

from droidbench.analysis import labels, shapes
from droidbench.analysis.result import Result, Summary
from droidbench.report.plots import parts, scaling
from droidbench.report.plots.style import PALETTE, new_figure


class _Point(NamedTuple):
    size: int
    ms: float
    ci95_ms: tuple[float, float] | None
    result: Result


def _points(result: Result) -> Iterator[tuple[str, _Point]]:
    for name, size in result.configuration.dims.items():
        yield name, _Point(size, result.timing.latency_ms or 0, result.ci95_ms, result)
    if len(result.configuration.vary) == 1:  # with several, no one of them explains the time
        for each in shapes.by_shape(result):
            yield from (
                (name, _Point(size, each.median_ms, None, result)) for name, size in each.dims.items() if each.median_ms
            )


def _lines(name: str, points: Sequence[_Point]) -> dict[str, list[_Point]]:
    """By what sets each apart, besides that dimension."""
    asked = [point.result.configuration for point in points]
    others = [replace(it, dims={key: size for key, size in it.dims.items() if key != name}) for it in asked]
    columns = ([point.result.run or "" for point in points], [labels.model_text(it, False) for it in others])
    settings, lines = labels.differences(asked), defaultdict[str, list[_Point]](list)
    for point, *words in zip(points, *(each for each in columns if len(set(each)) > 1), settings, strict=True):
        lines[" · ".join(filter(None, words)) or point.result.series.name].append(point)
    # Equal sizes on one line differ in something else, such as --input-shape.
    return {
        key: sorted(line, key=lambda it: it.size)
        for key, line in lines.items()
        if 1 < len(line) == len({it.size for it in line})
    }


def by_dimension(summary: Summary) -> Iterator[tuple[str, Callable[[], Figure], None]]:
    phones, found = labels.device_names(summary.devices), defaultdict[tuple[str | None, str], list[_Point]](list)
    for result in (each for ranking in summary.rankings for each in ranking.results if each.usable):
        for name, point in _points(result):
            found[result.case.device_id, name].append(point)
    for (device_id, name), points in found.items():
        if lines := _lines(name, points):
            title = f"Latency by {name}" + f": {phones.get(device_id)}" * (len(phones) > 1)
            title += f", best {len(PALETTE)} of {len(lines)}" * (len(lines) > len(PALETTE))
            yield title, partial(_draw, dict(islice(lines.items(), len(PALETTE))), name, title), None


def _draw(lines: Mapping[str, Sequence[_Point]], name: str, title: str) -> Figure:
    figure, handles = new_figure(3.1 + 0.08 * len(lines)), []
    axes = figure.subplots()
    parts.title(figure, title)
    for key, look in scaling.looks({key: [line[0].result] for key, line in lines.items()}).items():
        for size, ms, (low, high) in ((it.size, it.ms, it.ci95_ms) for it in lines[key] if it.ci95_ms):
            axes.vlines(size, low, min(high, 2 * ms), color=look.colour, linewidth=1.2)
        sizes, times = [it.size for it in lines[key]], [it.ms for it in lines[key]]
        handles += axes.plot(sizes, times, color=look.colour, marker=look.marker, linestyle=look.dashes, markersize=4)
    scaling.finish(axes, {point.size for line in lines.values() for point in line}, name, "latency (ms)")
    parts.legend(figure, handles, list(lines))
    return figure
