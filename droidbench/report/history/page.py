"""history.html: one file that needs no network. Its charts are plain SVG, as there may be hundreds."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from droidbench.analysis.history.series import Change, Series
from droidbench.analysis.history.tracks import Night
from droidbench.analysis.history.whole import History
from droidbench.record.metrics import Metric
from droidbench.report import words
from droidbench.report.files.page import render
from droidbench.report.history import findings, wording
from droidbench.text import count_of

_MOST_DOTS = 10_000  # with more, only the odd runs and the last get one, which keeps the page to a few megabytes
_MARGIN = 3  # percent, around a chart


@dataclass(frozen=True)
class Mark:
    """Places are in percent, from the top left."""

    x: float
    y: float = 0
    to_x: float = 0
    kind: str = ""
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class Chart:
    series: Series
    line: list[Mark]
    dots: list[Mark]
    levels: list[Mark]
    changes: list[Mark]
    gaps: list[Mark]
    scale: tuple[str, str]  # the values at the bottom and the top


def _place(share: float) -> float:
    return round(_MARGIN + (100 - 2 * _MARGIN) * share, 1)


def _amount(metric: Metric, value: float) -> str:
    return f"{words.number(value)} {metric.unit}".strip()


def _chart(series: Series, changes: list[Change], across: dict[Night, float], every_dot: bool) -> Chart:
    points, fit, metric = series.points, series.fit, series.metric
    shares, scale = wording.heights([*(point.value for point in points), *(level.value for level in fit.levels)])
    down, xs, odd = [_place(1 - share) for share in shares], [across[point.night] for point in points], set(fit.odd)

    def about(night: Night) -> str:
        return f"{wording.day(night)}, {wording.called(night)}"

    dots = [
        Mark(xs[at], down[at], kind="odd" * (at in odd), text=f"{_amount(metric, it.value)}: {about(it.night)}")
        for at, it in enumerate(points)
        if every_dot or at in odd or at == len(points) - 1
    ]
    return Chart(
        series=series,
        line=[Mark(x, y) for x, y in zip(xs, down, strict=False)],
        dots=dots,
        levels=[Mark(xs[it.start], y, xs[it.end - 1]) for it, y in zip(fit.levels, down[len(points) :], strict=True)],
        changes=[
            Mark(
                across[change.night],
                kind="bad" if series.is_worse(change.ratio) else "good",
                text=f"{wording.size(series, change.ratio)}, {change.night.label or wording.day(change.night)}",
            )
            for change in changes
        ],
        gaps=[Mark(across[night], text=f"{status}: {about(night)}") for night, status in series.gaps],
        scale=(words.significant(scale[0]), words.significant(scale[1])),
    )


def page(history: History) -> str:
    """A phone's charts share their x axis: its runs, evenly spaced."""
    changes: defaultdict[Series, list[Change]] = defaultdict(list)
    for change in history.changes:
        changes[change.series].append(change)
    every_dot, phones = sum(len(series.points) for series in history.series) <= _MOST_DOTS, []
    for phone, group in groupby(history.series, lambda series: series.phone):
        own = list(group)
        nights = sorted({it.night for each in own for it in each.points} | {it for each in own for it, _ in each.gaps})
        across = {night: _place(at / max(len(nights) - 1, 1)) for at, night in enumerate(nights)}
        cards = [[_chart(it, changes[it], across, every_dot) for it in same] for same in wording.by_configuration(own)]
        cards.sort(key=lambda charts: not any(chart.changes for chart in charts))
        phones.append((phone, cards, wording.day(nights[0]), wording.day(nights[-1])))
    days = " to ".join(dict.fromkeys(map(wording.day, (history.nights[0], history.nights[-1]))))
    return render(
        "history.html",
        extent=f"{count_of(len(history.nights), 'run')}, {days}",
        findings=findings.findings(history, overview=False),
        phones=phones,
        words=words,
        amount=_amount,
    )
