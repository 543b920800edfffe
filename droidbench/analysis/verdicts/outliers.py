"""Launches that lie far from the rest of their configuration's: another app woke up, or the process met slow cores."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from droidbench.analysis.result import Result, Score
from droidbench.analysis.verdicts.intervals import logs
from droidbench.record.base import Notice
from droidbench.record.plan import MIN_LAUNCHES

# Anything nearer is ordinary noise. Setting that aside would narrow the intervals, and make false alarms.
_FAR, _DEVIATIONS = math.log(1.5), 5
_ONE_IN = 5  # any more, and it is the configuration's habit
_MOST_NAMED = 3


def _distances(values: Mapping[int, float]) -> dict[int, float]:
    """From the median, farthest first."""
    middle = statistics.median(values.values())
    return dict(sorted(((block, abs(value - middle)) for block, value in values.items()), key=lambda each: -each[1]))


def _are_near(launches: Mapping[int, float]) -> bool:
    """A quick way to see that none is far from another."""
    return max(launches.values(), default=0) < math.exp(_FAR) * min(launches.values(), default=0)


def wild(launches: Mapping[int, float]) -> tuple[int, ...]:
    """The blocks of the launches that are few, and far beyond the others' spread."""
    if _are_near(launches) or len(values := logs(launches)) < _ONE_IN:
        return ()
    distances = _distances(values)
    order = list(distances)
    far = sum(distance > _FAR for distance in distances.values())
    if not far:
        return ()
    nearest_first = np.array([values[block] - values[order[-1]] for block in reversed(order)])
    sums, squares = nearest_first.cumsum(), (nearest_first**2).cumsum()
    for count in range(min(far, len(values) // _ONE_IN), 0, -1):
        rest = len(values) - count
        variance = (squares[rest - 1] - sums[rest - 1] ** 2 / rest) / (rest - 1)
        if distances[order[count - 1]] ** 2 > _DEVIATIONS**2 * variance:
            return tuple(sorted(order[:count]))
    return ()


def _jumps_about(result: Result) -> bool:
    return (
        not _are_near(result.score.launches)
        and sum(abs(after - before) > _FAR for before, after in pairwise(result.compared_logs().values())) > 1
    )


def set_aside(results: Sequence[Result]) -> list[Result]:
    """Mark the wild launches. On a device where half of the configurations jump about, no jump is an accident."""
    marked = [replace(it, set_aside=far) if it.competes and (far := wild(it.score.launches)) else it for it in results]
    jumpy: defaultdict[str | None, list[bool]] = defaultdict(list)
    for result in marked:
        if result.competes and len(result.launches) >= _ONE_IN:
            jumpy[result.case.device_id].append(_jumps_about(result))
    restless = {device for device, each in jumpy.items() if statistics.fmean(each) >= 0.5}
    return [old if old.case.device_id in restless else new for old, new in zip(results, marked, strict=True)]


def _named(blocks: Collection[int], score: Score) -> str:
    launches, verb = score.launches, "gave" if score.metric.higher_is_better else "took"
    middle = statistics.median(launches.values())
    named = [f"launch {block + 1} {verb} {launches[block] / middle:,.2f}x" for block in sorted(blocks)[:_MOST_NAMED]]
    rest = f", and {len(blocks) - _MOST_NAMED} more lie far from it" * (len(blocks) > _MOST_NAMED)
    return f"Against the median launch, {', '.join(named)}{rest}."


def notices(result: Result) -> Iterator[Notice]:
    if _are_near(result.score.launches) or len(values := logs(result.score.launches)) < MIN_LAUNCHES:
        return
    if result.set_aside:
        fate = f"The {result.score.metric.title} includes that. Ratios and verdicts set it aside."
        yield Notice("outlying_launch", f"{_named(result.set_aside, result.score)} {fate}")
    elif far := [block for block, distance in _distances(values).items() if distance > _FAR]:
        fate = "That may be this configuration's habit, so all of its launches count."
        yield Notice("outlying_launch", f"{_named(far, result.score)} {fate}")
