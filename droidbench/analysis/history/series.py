"""A configuration's values of one metric over time, and the lasting changes in them."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from droidbench.analysis.history import steps
from droidbench.analysis.history.tracks import Night, Point
from droidbench.analysis.result import Result
from droidbench.analysis.timing import Floats
from droidbench.analysis.verdicts.changes import changes as what_differs
from droidbench.analysis.verdicts.intervals import Interval
from droidbench.record.metrics import Metric

Recall = Callable[[Point], Result]  # reads a point's whole result again


def _logs(points: Sequence[Point]) -> Floats:
    return np.array([point.log for point in points])


def usual_error(points: Sequence[Point]) -> float:
    return statistics.median(point.error for point in points)


@dataclass(frozen=True, kw_only=True, eq=False)
class Series:
    phone: str
    configuration: str
    metric: Metric
    points: tuple[Point, ...]  # oldest first
    gaps: tuple[tuple[Night, str], ...]  # the runs in which it failed, was invalid or was skipped, with that status
    margin: float  # a smaller step is no change

    @property
    def name(self) -> str:
        return " · ".join(filter(None, (self.phone, self.configuration)))

    def fit_of(self, points: Sequence[Point]) -> steps.Fit:
        """Nights cannot agree better than a night's own launches do, except by luck."""
        return steps.fit(_logs(points), usual_error(points), math.log1p(self.margin))

    @cached_property
    def fit(self) -> steps.Fit:
        return self.fit_of(self.points)

    @property
    def drift(self) -> float | None:
        """The standard deviation of a run about its level, as a fraction."""
        return math.expm1(math.sqrt(self.fit.variance)) if len(self.points) >= steps.LASTING else None

    def is_worse(self, ratio: float) -> bool:
        return (ratio > 1) != self.metric.higher_is_better


@dataclass(frozen=True, kw_only=True)
class Change:
    series: Series
    night: Night  # the first at the new level
    earliest: Night  # and those between which it may have been
    latest: Night
    previous: Night  # the last that is surely at the old level
    before: float
    after: float
    ci95: Interval  # of the ratio
    differences: tuple[str, ...]

    @property
    def ratio(self) -> float:
        return self.after / self.before


def changes(every: Iterable[Series], recall: Recall) -> list[Change]:
    """Newest first, which also keeps together those that recall the same runs."""
    levels = [(series, *pair) for series in every for pair in pairwise(series.fit.levels)]
    found = []
    for series, before, after in sorted(levels, key=lambda each: each[0].points[each[2].start].night, reverse=True):
        points, (last_old, first_new) = series.points, series.fit.span(_logs(series.points), before, after)
        change = Change(
            series=series,
            night=points[after.start].night,
            earliest=points[last_old + 1].night,
            latest=points[first_new].night,
            previous=points[last_old].night,
            before=before.value,
            after=after.value,
            ci95=series.fit.step(before, after).bounds(),
            differences=tuple(what_differs(recall(points[last_old]), recall(points[first_new]))),
        )
        found.append(change)
    return found
