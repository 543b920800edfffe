"""Single rounds: in the order in which they ran, and as distributions."""

from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from droidbench.analysis.result import Result
from droidbench.analysis.timing import Floats, measurements
from droidbench.record.launch import Measurement
from droidbench.report import colours, words
from droidbench.report.plots import parts
from droidbench.report.plots.style import INK, MUTED, SHADE, new_figure
from droidbench.report.thinning import ceiling, thinned

_POINTS = 1200  # across a strip: more than it has pixels
_WARMUP_SHOWN = 10


def _measured(result: Result) -> Floats:
    return np.concatenate([each.rounds_ms for each in measurements(result.launches)])


def _warmup_shown(launch: Measurement) -> tuple[float, ...]:
    """Half a second of it can be thousands of rounds, which would leave the measured ones no room."""
    return launch.warmup_ms[: max(_WARMUP_SHOWN, len(launch.rounds_ms) // 2)]


def _mark_outliers(axes: Axes, places: Floats, times: Floats, top: float, length: int) -> None:
    """Rounds that are off the scale sit on its edge. The largest are named, where there is room."""
    axes.plot(places, np.full(len(places), top), "^", color=parts.ALARM, markersize=4, clip_on=False)
    named: list[float] = []
    for index in np.argsort(-times):
        right = places[index] > 0.92 * length
        start = places[index] - right * length / 11  # of its label, which near the edge lies to its left
        if all(abs(start - other) > length / 11 for other in named):
            named.append(start)
            text, at = (
                words.significant(times[index]) if times[index] < 1000 else f"{times[index]:,.0f}",
                (places[index], top),
            )
            shift, side = ((-2, -8), "right") if right else ((3, -8), "left")
            axes.annotate(
                text,
                at,
                shift,
                textcoords="offset points",
                ha=side,
                va="center",
                size=7.5,
                color=parts.ALARM,
                bbox=parts.BACKING,
            )


def _strip(axes: Axes, result: Result) -> bool:
    """Return whether any round is off the scale."""
    launches = [
        (each.block, each.measurement) for each in result.launches if each.measurement and each.measurement.rounds_ms
    ]
    series = [np.array(_warmup_shown(each) + each.rounds_ms) for _, each in launches]
    every, length = np.concatenate(series), sum(map(len, series))
    high, low = ceiling(_measured(result), every), float(every.min())
    pad = max(high - low, 0.04 * high, 1e-6) * 0.12
    starts = np.cumsum([0, *map(len, series)])
    beyond = bool((every > high).any())
    top = high + pad * (2.5 if beyond else 1)
    path: list[Floats] = []  # with a gap after each launch
    for start, times in zip(starts, series, strict=False):
        places, kept = thinned(times, max(_POINTS * len(times) // length, 4))
        path += [np.array([start + places, kept]), np.full((2, 1), np.nan)]
    x, y = np.hstack(path)
    marker = "o" if length <= 120 else ""
    axes.plot(x, np.minimum(y, top), color=colours.of_result(result), linewidth=1, marker=marker, markersize=2.5)
    if beyond:
        _mark_outliers(axes, x[y > high], y[y > high], top, length)
    warm = [(start - 0.5, len(_warmup_shown(each))) for start, (_, each) in zip(starts, launches, strict=False)]
    axes.broken_barh(warm, (0, 1), transform=axes.get_xaxis_transform(), facecolors=SHADE, zorder=0)
    if result.timing.latency_ms:
        axes.axhline(result.timing.latency_ms, color=INK, linewidth=0.7, linestyle=(0, (4, 3)))
    axes.set(xlim=(-0.5 - length / 150, length - 0.5 + length / 150), ylim=(max(low - pad, 0), top), ylabel="ms")
    axes.yaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    if len(launches) > 1:
        step = -(-len(launches) // 10)
        middles = (starts[1:] + starts[:-1] - 1) / 2
        axes.set_xticks(middles[::step], [str(block + 1) for block, _ in launches[::step]])
        axes.tick_params(axis="x", length=0)
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
    axes.set_xlabel("rounds, launch by launch" if len(launches) > 1 else "round")
    state = "" if result.status == "ok" else f" ({result.status})"
    axes.set_title(
        parts.fit(result.name, 58 - len(state)) + state, pad=7, color=INK if result.status == "ok" else parts.ALARM
    )
    axes.set_title(f"{words.number(result.timing.latency_ms)} ms", loc="right", pad=7, color=MUTED)
    return beyond


def strips(results: Sequence[Result], title: str) -> Figure:
    """A strip for each result, on a scale of its own."""
    figure = new_figure(0.95 + (1.7 if len(results) == 1 else 1.15) * len(results))
    parts.title(figure, title)
    column = figure.subplots(len(results), squeeze=False)[:, 0]
    beyond = [_strip(axes, result) for axes, result in zip(column, results, strict=True)]
    figure.align_ylabels()
    for axes in column[:-1]:
        if axes.get_xlabel() == column[-1].get_xlabel():
            axes.set_xlabel("")
    keys = parts.series_keys(results) | {"latency": Line2D([], [], color=INK, linewidth=0.7, linestyle=(0, (4, 3)))}
    if warmed := [each for result in results for each in measurements(result.launches) if each.warmup_ms]:
        is_whole = all(_warmup_shown(each) == each.warmup_ms for each in warmed)
        keys["warm-up" if is_whole else "start of the warm-up"] = Patch(color=SHADE)
    if any(beyond):
        keys["off the scale"] = Line2D([], [], color=parts.ALARM, marker="^", linestyle="")
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def _violin(axes: Axes, row: int, times: Floats, colour: str) -> None:
    low, first, median, third, high = np.percentile(times, (0, 25, 50, 75, 100))
    reach = 3 * (third - first)
    body = times[(times >= first - reach) & (times <= third + reach)]
    if body.max() > body.min():
        counts, edges = np.histogram(body, 48)
        kernel = np.hanning(7 if len(body) > 2000 else 15)
        density = np.convolve(counts, kernel, "same")
        half = 0.42 * density / density.max()
        axes.fill_between((edges[1:] + edges[:-1]) / 2, row - half, row + half, color=colour, alpha=0.75, linewidth=0)
    tail = np.sort(times[(times < first - reach) | (times > third + reach)])
    tail = tail[np.linspace(0, len(tail) - 1, 60).astype(int)] if len(tail) > 60 else tail
    axes.plot([low, high], [row, row], color=colour, linewidth=0.5)
    axes.plot(tail, np.full(len(tail), row), "o", color=colour, markersize=2.2)
    axes.plot([median], [row], "|", color=INK, markersize=8, markeredgewidth=1.2)


def distributions(results: Sequence[Result], title: str) -> Figure:
    figure = new_figure(1.25 + max(0.34 * len(results), 0.9))
    axes = figure.subplots()
    parts.title(figure, title)
    series = [_measured(result) for result in results]
    for row, (result, times) in enumerate(zip(results, series, strict=True)):
        _violin(axes, row, times, colours.of_result(result))
    low, high = min(times.min() for times in series), max(times.max() for times in series)
    if logarithmic := bool(low > 0 and high > 4 * low):
        axes.set_xscale("log")
        parts.plain_log_ticks(axes.xaxis, high / low)
    parts.name_rows(axes, [each.name if each.status == "ok" else f"{each.name} ({each.status})" for each in results])
    axes.set_xlabel(f"ms{', log scale' * logarithmic}; the tick is the median")
    parts.series_legend(figure, results)
    return figure
