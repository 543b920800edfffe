"""A flame chart: each stage as wide as its mean time, under its parent, in order of execution."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from droidbench.analysis.stages import Span, parents, spans
from droidbench.record.launch import Stage
from droidbench.report import words
from droidbench.report.colours import REST, of_parts
from droidbench.report.plots.style import GRID, INK, MUTED, PALETTE, PAPER, WIDTH_IN, new_figure, plain, styled

_MAX_LEVELS = 24  # deeper ones would make the picture taller than a screen
_ROW_IN, _LABEL_PT = 0.3, 7.5
_ACROSS_PT = WIDTH_IN * 0.9 * 72  # the margins take a tenth of the figure
_DARK = (PALETTE[0], PALETTE[2], PALETTE[5])  # these take white text


def _ms(time_ms: float) -> str:
    return f"{time_ms:,.0f} ms" if time_ms >= 1000 else f"{words.significant(time_ms)} ms"


def _width_pt(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=_LABEL_PT), ismath=False)[0]


def _label(stage: Stage, room_pt: float) -> str:
    """The name and the time if they fit; then the name; then its beginning; then nothing."""
    name = plain(stage.name)
    choices = [f"{name[:length]}…" for length in range(3, len(name) - 1)] + [name]
    if stage.mean_ms is not None:
        choices.append(f"{name}  {_ms(stage.mean_ms)}")
    fitting = bisect(choices, room_pt, key=_width_pt)
    return choices[fitting - 1] if fitting else ""


def _draw(axes: Axes, placed: Sequence[Span], fills: Sequence[str], total_ms: float) -> None:
    boxes, edges = [], []
    for span, fill in zip(placed, fills, strict=True):
        left, right, level = span.start_ms, span.start_ms + span.width_ms, span.stage.level
        boxes.append([(left, level - 0.46), (right, level - 0.46), (right, level + 0.46), (left, level + 0.46)])
        room_pt = span.width_ms / total_ms * _ACROSS_PT
        edges.append(0.6 if room_pt > 2 else 0)  # an edge would hide a sliver
        if room_pt > 12 and (label := _label(span.stage, room_pt - 2)):
            colour = INK if fill == GRID else "#ffffff" if fill in _DARK else "#000000"
            axes.text((left + right) / 2, level, label, ha="center", va="center", size=_LABEL_PT, color=colour)
    axes.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors=PAPER, linewidths=edges))


def _operations(stages: Sequence[Stage]) -> list[Stage]:
    groups = set(parents(stages))
    return [stage for index, stage in enumerate(stages) if index not in groups]


def costs(stages: Sequence[Stage]) -> dict[str, float]:
    """Of the stages that have none under them, by name."""
    found: dict[str, float] = {}
    for stage in _operations(stages):
        found[stage.name] = found.get(stage.name, 0) + (stage.mean_ms or 0)
    return found


def _legend(stages: Sequence[Stage], colours: Mapping[str, str], total_ms: float) -> dict[str, str]:
    """The text for each colour."""
    spent, calls = costs(stages), Counter(stage.name for stage in _operations(stages))
    named = sorted(filter(spent.get, colours), key=lambda name: -spent[name])
    entries = [(colours[n], plain(n, 24) + f" x{calls[n]}" * (calls[n] > 1), spent[n]) for n in named]
    if rest_ms := sum(cost for name, cost in spent.items() if name not in colours):
        entries.append((REST, "other operations", rest_ms))
    if (outside_ms := total_ms - sum(spent.values())) > total_ms / 100:
        entries.append((PAPER, "outside any operation", outside_ms))
    texts = {fill: f"{name}: {_ms(cost)}, {cost / total_ms:.0%}" for fill, name, cost in entries}
    return texts | {GRID: "a group of stages"} if any(stage.level > 1 for stage in stages) else texts


def figure(stages: Sequence[Stage], title: str, colours: Mapping[str, str] | None = None) -> Figure:
    """Groups are pale. The costliest operations have a colour each, and the legend sums them by name."""
    stages = [stage for stage in stages if stage.level <= _MAX_LEVELS]
    placed, groups = spans(stages), set(parents(stages))
    total_ms = max((span.start_ms + span.width_ms for span in placed), default=0)
    colours = of_parts([costs(stages)]) if colours is None else colours
    legend = _legend(stages, colours, total_ms) if total_ms else {}
    depth = max((stage.level for stage in stages), default=1)
    with styled():
        drawing = new_figure(0.95 + depth * _ROW_IN + 0.19 * ((len(legend) + 1) // 2))
        axes = drawing.subplots()
        axes.set_title(plain(title, 70))
        axes.set(xlim=(0, total_ms or 1), ylim=(depth + 0.5, 0.5), yticks=range(1, depth + 1))
        axes.set(xlabel="mean time in a round (ms)", ylabel="level")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        if not total_ms:
            axes.text(0.5, 0.5, "no stage has a time", transform=axes.transAxes, ha="center", color=MUTED)
            return drawing
        fills = [GRID if i in groups else colours.get(span.stage.name, REST) for i, span in enumerate(placed)]
        _draw(axes, placed, fills, total_ms)
        if legend:
            handles = [
                Patch(facecolor=fill, edgecolor=MUTED if fill == PAPER else fill, linewidth=0.5) for fill in legend
            ]
            labels = [f" {text}" for text in legend.values()]  # matplotlib drops one that begins with an underscore
            drawing.legend(handles, labels, loc="outside lower center", ncols=2, fontsize=8, handlelength=1)
    return drawing
