"""What every form of a history calls its runs, its configurations and its amounts."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePath

from droidbench.analysis.history.series import Series
from droidbench.analysis.history.tracks import Night
from droidbench.analysis.history.whole import History
from droidbench.analysis.verdicts.intervals import Interval
from droidbench.report import words

_LEAST_RANGE = math.log(1.25)  # of a picture, so that a flat series looks flat


def day(night: Night) -> str:
    return night.time[:10]


def called(night: Night) -> str:
    folder = PurePath(night.folder).name or night.folder
    return f"{folder} ({night.label})" if night.label else folder


def name(history: History, series: Series) -> str:
    return series.configuration if history.series[0].phone == history.series[-1].phone else series.name


def size(series: Series, ratio: float) -> str:
    """As in "15% slower". A fall is told as a share of where it fell from."""
    metric, fall = series.metric, 1 - ratio
    far = f"{fall:.{int(fall < 0.1)}%}" if 0 < fall < 0.5 else words.excess(max(ratio, 1 / ratio))
    return f"{far} {metric.worse if series.is_worse(ratio) else metric.better}"


def ratios(bounds: Interval | None) -> str:
    return "-".join(map(words.times, bounds or ()))


def gathered(history: History, said: Sequence[tuple[Series, Iterable[str]]]) -> list[str]:
    """Each text once. It names its configurations unless it holds for all."""
    concerned: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for series, texts in said:
        for text in texts:
            concerned[text][name(history, series)] = None
    count = len({series.name for series, _ in said})
    return [text if len(it) == count else f"{text} ({words.listed(list(it))})" for text, it in concerned.items()]


def heights(values: Sequence[float]) -> tuple[list[float], Interval]:
    """Each from 0 to 1 on a scale of ratios, and the values at the scale's two ends."""
    low, high = math.log(min(values)), math.log(max(values))
    span = max(high - low, _LEAST_RANGE)
    bottom = (low + high - span) / 2
    return [(math.log(value) - bottom) / span for value in values], (math.exp(bottom), math.exp(bottom + span))


def by_configuration(series: Iterable[Series]) -> list[list[Series]]:
    return [list(own) for _, own in groupby(series, lambda each: each.name)]
