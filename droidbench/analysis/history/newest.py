"""The gate on the newest run. Its intervals hold the drift that the earlier runs showed."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from droidbench.analysis.checks.handicaps import handicap
from droidbench.analysis.history.series import Recall, Series, usual_error
from droidbench.analysis.history.steps import LASTING, Fit, Level
from droidbench.analysis.history.tracks import Night, Point
from droidbench.analysis.verdicts.changes import changes
from droidbench.analysis.verdicts.gate import Decision
from droidbench.analysis.verdicts.intervals import Difference, Interval, exceeds
from droidbench.record.plan import MIN_LAUNCHES

EARLIER_RUNS = 3  # that it takes to see any drift
RECENT_RUNS = 7  # for so many a lasting change is held against the newest. After that it is the usual level
_ORDER = ("pass", "undecided", "regression")


@dataclass(frozen=True, kw_only=True)
class Judgement:
    series: Series
    decision: Decision
    base: tuple[Point, ...] = ()  # the last few runs of the level that it is held to
    usual: float | None = None  # that level
    ratio: float | None = None
    ci95: Interval | None = None
    since: Night | None = None  # the first run after a lasting change, where that is what is judged
    reason: str | None = None  # why there is no interval, or why it decides nothing
    differences: tuple[str, ...] = ()

    @property
    def at_most(self) -> float:
        """How many times worse it may be."""
        low, high = self.ci95 or (0, math.inf)
        return 1 / max(low, 1e-300) if self.series.metric.higher_is_better else high


def _judged(series: Series, fit: Fit, level: Level, gap: Difference, limit: float, since: Night | None) -> Judgement:
    """One night seldom rules out a limit near the drift. It need only rule out twice that: later nights check again."""
    worse = replace(gap, mean=-gap.mean) if series.metric.higher_is_better else gap
    low, high = worse.bounds()
    unsure = exceeds(worse.ratio, limit) or exceeds(high, 2 * limit)
    return Judgement(
        series=series,
        decision="regression" if exceeds(low, limit) else "undecided" if unsure else "pass",
        base=tuple(series.points[index] for index in fit.usual(level)[-LASTING:]),
        usual=level.value,
        ratio=gap.ratio,
        ci95=gap.bounds(),
        since=since,
    )


def _alone(series: Series, fit: Fit, level: Level) -> Difference:
    """The newest run against a level. If its launches agree less than usual, that adds to the drift."""
    *earlier, newest = series.points
    own = max(newest.error**2 - usual_error(earlier) ** 2, 0)
    error = math.sqrt(fit.variance * (1 + fit.inflation / level.nights) + own)
    return Difference(newest.log - level.mean, error, fit.df, 1)


def _candidates(series: Series, limit: float) -> Iterator[Judgement]:
    """The newest against its own level, and against each level that ended of late."""
    points, whole = series.points, series.fit
    earlier = series.fit_of(points[:-1])
    yield _judged(series, earlier, earlier.levels[-1], _alone(series, earlier, earlier.levels[-1]), limit, None)
    for level in whole.levels[:-1]:
        if len(points) - level.end <= RECENT_RUNS:
            has_moved_on = len(points) - 1 in whole.odd
            gap = _alone(series, whole, level) if has_moved_on else whole.step(level, whole.levels[-1])
            yield _judged(series, whole, level, gap, limit, None if has_moved_on else points[level.end].night)


def by_values(series: Series, limit: float) -> Judgement:
    """The worst. Of equals, a pass speaks of the newest run, and anything else of the lasting change."""

    def severity(each: Judgement) -> tuple[int, bool]:
        return _ORDER.index(each.decision), (each.since is None) == (each.decision == "pass")

    return max(_candidates(series, limit), key=severity)


def _fair(judgement: Judgement, recall: Recall) -> Judgement:
    """As in `compare`: a base that its phone held back passes nothing, and a held-back run is no regression."""
    new, olds = recall(judgement.series.points[-1]), list(map(recall, judgement.base))
    judgement = replace(judgement, differences=tuple(changes(olds[-1], new)))
    if any(each.is_simulated(judgement.series.metric) for each in (new, *olds)):
        return replace(judgement, decision="undecided", reason="it is simulated")
    sides = (
        ("the runs before it were held back: one", "regression", [handicap(old, new) for old in olds]),
        ("the newest run", "pass", [handicap(new, old) for old in olds]),
    )
    for side, sure, handicaps in sides if judgement.series.metric.field != "exact" else ():
        if judgement.decision != sure and 2 * len(why := [each for each in handicaps if each]) > len(olds):
            return replace(judgement, decision="undecided", reason=f"{side} {why[-1]}")
    return judgement


def judge(series: Series, limit: float, recall: Recall) -> Judgement:
    """The series' last point is the newest run's."""
    *earlier, newest = series.points
    if len(earlier) < EARLIER_RUNS:
        return Judgement(series=series, decision="undecided", reason=f"under {EARLIER_RUNS} earlier runs")
    usual = statistics.median_high(point.launches for point in earlier[-RECENT_RUNS:])
    if newest.launches < min(MIN_LAUNCHES, usual) and series.metric.field != "exact":
        return Judgement(series=series, decision="undecided", reason=f"under {MIN_LAUNCHES} launches")
    if limit < series.margin:  # a step that matters to the gate must not pass for drift
        series = replace(series, margin=limit)
    return _fair(by_values(series, limit), recall)
