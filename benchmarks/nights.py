"""How often `history` is wrong, on simulated nights that go through the product's own analysis.

Run: python -m benchmarks.nights [SERIES [SEED]]
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.figure import Figure, show
from benchmarks.simulated import LAUNCH_SPREAD, ROUND_MS
from droidbench.analysis.history.newest import by_values
from droidbench.analysis.history.series import Series
from droidbench.analysis.history.tracks import Night, Point
from droidbench.record.metrics import LATENCY
from droidbench.record.plan import Plan

NIGHTS, DRIFT, LIMIT = 30, 0.03, 0.05
Random = np.random.Generator
Shape = Callable[[Random], Sequence[float]]  # what multiplies each night's latency


def series(factors: Sequence[float], random: Random, memory: float = 0) -> Series:
    """`memory` is the correlation between one night's drift and the next's."""
    plan, drift = Plan(), random.normal(0, DRIFT, len(factors))
    for night in range(1, len(drift)):
        drift[night] = memory * drift[night - 1] + math.sqrt(1 - memory**2) * drift[night]
    launches = (
        np.log(factors) + drift + random.normal(math.log(ROUND_MS), LAUNCH_SPREAD, (plan.launches, len(drift)))
    ).T
    means, errors = launches.mean(axis=1).tolist(), (launches.std(axis=1, ddof=1) / math.sqrt(plan.launches)).tolist()
    points = tuple(
        Point(Night(order, str(order), None, ""), "net", math.exp(mean), None, mean, error, plan.launches)
        for order, (mean, error) in enumerate(zip(means, errors, strict=True))
    )
    return Series(phone="", configuration="net", metric=LATENCY, points=points, gaps=(), margin=plan.margin)


def _step(factor: float, after: int, nights: int = NIGHTS) -> Shape:
    return lambda _: [1] * (nights - after) + [factor] * after


def _bad_night(low: float, high: float) -> Shape:
    return lambda random: np.where(np.arange(NIGHTS) == random.integers(NIGHTS), random.uniform(low, high), 1).tolist()


def _changes(found: Series) -> bool:
    return len(found.fit.levels) > 1


def _misses(after: int) -> Callable[[Series], bool]:
    """It must find one change, within a night of the true one."""

    def missed(found: Series) -> bool:
        levels = found.fit.levels
        return len(levels) != 2 or abs(levels[1].start - (len(found.points) - after)) > 1

    return missed


def _gate(*decisions: str) -> Callable[[Series], bool]:
    return lambda found: by_values(found, LIMIT).decision in decisions


class Promise(NamedTuple):
    what: str
    bound: float
    shape: Shape
    happens: Callable[[Series], bool]
    memory: float = 0

    def rate(self, count: int, seed: int) -> float:
        random = np.random.default_rng(seed)
        return sum(self.happens(series(self.shape(random), random, self.memory)) for _ in range(count)) / count


FLAT = _step(1, 0)
PROMISES = {
    "flat": Promise("a flat series shows a change", 0.05, FLAT, _changes),
    "flat-10": Promise("a flat series of 10 nights does", 0.05, _step(1, 0, 10), _changes),
    "flat-memory": Promise("one whose drift lasts for nights (correlation 0.5) does", 0.15, FLAT, _changes, 0.5),
    "bad-night": Promise("one night that is 10% to 30% slow is a change", 0.05, _bad_night(1.1, 1.3), _changes),
    "wild-night": Promise("one night that is 1.3 to 5 times slow is a change", 0.05, _bad_night(1.3, 5), _changes),
    "step": Promise("a 15% step with 5 nights after it is not found within a night", 0.1, _step(1.15, 5), _misses(5)),
    "step-10": Promise("the same, in 10 nights", 0.15, _step(1.15, 5, 10), _misses(5)),
    "small-step": Promise("the same for a 10% step, in 30", 0.15, _step(1.1, 5), _misses(5)),
    "gate-alarm": Promise("a 5% gate calls an unchanged night a regression", 0.01, FLAT, _gate("regression")),
    "gate-open": Promise("it is undecided on an unchanged night", 0.25, FLAT, _gate("undecided")),
    "gate-limit": Promise("it calls a first night of just 5% a regression", 0.04, _step(1.05, 1), _gate("regression")),
    "gate-pass": Promise("it passes the first night of a 10% step", 0.04, _step(1.1, 1), _gate("pass")),
    "gate-miss": Promise(
        "it does not fail the first night of a 20% step", 0.05, _step(1.2, 1), _gate("pass", "undecided")
    ),
    "gate-late": Promise(
        "it does not fail the fifth night of a 15% step", 0.05, _step(1.15, 5), _gate("pass", "undecided")
    ),
}


def measure(count: int = 4000, seed: int = 1) -> Iterator[Figure]:
    for promise in PROMISES.values():
        share = promise.rate(count, seed)
        yield Figure(promise.what, f"{promise.bound:.1%}", share / promise.bound, 1, f"{share:.2%} of {count:,} series")


if __name__ == "__main__":
    sys.exit(not show(measure(*map(int, sys.argv[1:3]))))
