"""Pieces that several plots share."""

from collections.abc import Iterable, Sequence

from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from droidbench.analysis.result import Result
from droidbench.analysis.verdicts.intervals import Interval
from droidbench.report import colours, words
from droidbench.report.plots.style import INK, PALETTE, PAPER, plain

ROW_IN = 0.26
ALARM = PALETTE[5]
BACKING = {"facecolor": PAPER, "linewidth": 0, "pad": 0.6}  # keeps lines from striking a label through


def title(figure: Figure, text: str) -> None:
    figure.suptitle(fit(text, 56), x=0.012, ha="left", weight="bold")


def fit(text: str, room: int) -> str:
    """Cut text to `room` Latin letters, a wide one counting as two."""
    wide = sum(letter > "\u2e7f" for letter in text) / max(len(text), 1)
    return plain(text, int(room / (1 + wide)))


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    texts = [f" {fit(label, 44)}" for label in labels]  # matplotlib drops one that begins with an underscore
    columns = max(1, min(len(texts), 78 // (max(map(len, texts), default=0) + 7)))
    figure.legend(handles, texts, loc="outside lower center", ncols=columns, handlelength=1.3, handletextpad=0.2)


def series_keys(results: Iterable[Result]) -> dict[str, Artist]:
    """The legend of whatever is drawn in `colours.of_result`."""
    ordered = sorted(results, key=lambda result: result.series.number)
    return {result.series.name: Patch(color=colours.of_result(result)) for result in ordered}


def series_legend(figure: Figure, results: Iterable[Result]) -> None:
    keys = series_keys(results)
    legend(figure, list(keys.values()), list(keys))


def per_item_interval(result: Result) -> Interval:
    """Of no width where there is none."""
    low, high = result.ci95_ms or (result.timing.latency_ms or 0,) * 2
    return low / result.items, high / result.items


def _two_lines(name: str) -> str:
    if fit(name, 34) == fit(name, 1000):
        return fit(name, 34)
    text = fit(name, 62)
    middle = len(text) // 2
    spaces = [index for index, letter in enumerate(text) if letter == " " and abs(index - middle) < len(text) / 8]
    cut = min(spaces, key=lambda index: abs(index - middle), default=middle)
    return f"{text[:cut]}\n{text[cut:].lstrip()}"


def name_rows(axes: Axes, names: Sequence[str], places: Sequence[float] | None = None) -> None:
    """Name the rows of a horizontal chart, from the top down."""
    places = range(len(names)) if places is None else places
    axes.set_yticks(places, [_two_lines(name) for name in names], size=8, linespacing=0.95)
    axes.set_ylim(max(places) + 0.6, -0.6)
    axes.tick_params(axis="y", length=0, labelcolor=INK)
    axes.grid(axis="x")


def plain_log_ticks(axis: Axis, spread: float) -> None:
    """`spread` is the largest value over the smallest."""
    steps = (1, 1.5, 2, 3, 4, 5, 7) if spread < 20 else (1, 2, 5) if spread < 500 else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: words.significant(value, 6)))
    axis.set_minor_locator(ticker.NullLocator())
