"""A profile: each layer's time in order of execution, coloured by type."""

from collections.abc import Mapping

from matplotlib import ticker
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from droidbench.analysis.operators import by_type
from droidbench.analysis.result import Result
from droidbench.report import words
from droidbench.report.colours import REST
from droidbench.report.plots import parts
from droidbench.report.plots.style import new_figure


def costs(result: Result) -> dict[str, float]:
    return {row.type: row.mean_ms or 0 for row in by_type(result.ops)}


def layers(result: Result, colours: Mapping[str, str]) -> Figure:
    types = by_type(result.ops)
    figure = new_figure(2.7 + 0.08 * len(colours))
    axes = figure.subplots()
    parts.title(figure, f"Layers: {result.name}")
    times = [op.mean_ms or 0 for op in result.ops]
    half = 0.4 if len(times) < 150 else 0.5
    boxes = [[(x - half, 0), (x - half, ms), (x + half, ms), (x + half, 0)] for x, ms in enumerate(times, 1)]
    fills = [colours.get(op.type or "unknown", REST) for op in result.ops]
    axes.add_collection(PolyCollection(boxes, facecolors=fills, linewidths=0))
    axes.set(xlim=(0.4, len(times) + 0.6), ylim=(0, 1.05 * max(times) or 1))
    axes.set(xlabel="layer, in order of execution", ylabel="ms per inference")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(axis="y")
    keys = {
        colours[row.type]: f"{parts.fit(row.type, 28)} {words.percent(row.share)}"
        for row in types
        if row.type in colours
    }
    if rest := [row for row in types if row.type not in colours]:
        keys[REST] = f"other types {words.percent(sum(row.share or 0 for row in rest))}"
    if any(op.type for op in result.ops):
        parts.legend(figure, [Patch(color=fill) for fill in keys], list(keys.values()))
    return figure
