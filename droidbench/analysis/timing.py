"""A configuration's times, from its launches."""

import itertools
import math
import statistics
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from droidbench.record.launch import Aggregate, Launch, Measurement
from droidbench.record.metrics import FIRST, LATENCY, Metric

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Timing:
    latency_ms: float | None = None
    estimator: Literal["median", "mean"] | None = None
    launch_ms: dict[int, float]  # each launch's median or mean, by block
    spread: Aggregate  # over the measured rounds of all launches
    init_ms: float | None = None
    first_ms: float | None = None
    cold_init_ms: float | None = None  # with an empty kernel cache, so it includes compiling
    cold_first_ms: float | None = None
    peak_rss_mb: float | None = None


def measurements(launches: Iterable[Launch]) -> list[Measurement]:
    return [launch.measurement for launch in launches if launch.measurement]


def median_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def by_turn(measurement: Measurement) -> list[tuple[float, ...]]:
    """The rounds of each shape of --vary."""
    turns = measurement.input_sets or 1
    return [measurement.rounds_ms[turn::turns] for turn in range(turns)]


def levelled(measurement: Measurement) -> tuple[float, ...]:
    """The rounds, scaled so that every shape of --vary has the launch's median. The change over time is left."""
    if not measurement.input_sets or not all(turns := by_turn(measurement)):
        return measurement.rounds_ms
    medians = [statistics.median(each) or 1 for each in turns]
    scales = [statistics.fmean(medians) / each for each in medians]
    return tuple(ms * scale for ms, scale in zip(measurement.rounds_ms, itertools.cycle(scales)))


def _median_ms(measurement: Measurement) -> float | None:
    if measurement.rounds_ms and not measurement.input_sets:
        return statistics.median(measurement.rounds_ms)
    if measurement.rounds_ms:  # where shapes take turns, one median would be the middle shape's alone
        return statistics.fmean(statistics.median(each) for each in by_turn(measurement) if each)
    stated = measurement.aggregate
    return stated.median_ms if stated and stated.mean_ms is None else None


def _mean_ms(measurement: Measurement) -> float | None:
    if measurement.rounds_ms:
        return statistics.fmean(measurement.rounds_ms)
    return measurement.aggregate.mean_ms if measurement.aggregate else None


def _of_rounds(rounds_ms: Iterable[float]) -> Aggregate:
    ordered = sorted(rounds_ms)

    def quantile(share: float) -> float:
        """As NumPy's, which on a few rounds takes ten times as long."""
        index, part = divmod(share * (len(ordered) - 1), 1)
        low, high = ordered[int(index)], ordered[int(index) + bool(part)]
        return low + part * (high - low)

    return Aggregate(
        mean_ms=statistics.fmean(ordered),
        min_ms=ordered[0],
        max_ms=ordered[-1],
        median_ms=quantile(0.5),
        p90_ms=quantile(0.9),
        p99_ms=quantile(0.99),
    )


def _spread(timed: Sequence[Measurement]) -> Aggregate:
    if not timed:
        return Aggregate()
    if all(each.rounds_ms for each in timed):
        return _of_rounds(itertools.chain.from_iterable(each.rounds_ms for each in timed))
    parts = [_of_rounds(each.rounds_ms) if each.rounds_ms else each.aggregate or Aggregate() for each in timed]
    if len(parts) == 1:
        return parts[0]
    # Percentiles of several summaries cannot be put together, and an extreme needs every launch's.
    lows = [part.min_ms for part in parts if part.min_ms is not None]
    highs = [part.max_ms for part in parts if part.max_ms is not None]
    means = [part.mean_ms for part in parts if part.mean_ms is not None]
    counts = [len(each.rounds_ms) or each.repeats or 0 for each in timed]
    return Aggregate(
        min_ms=min(lows) if len(lows) == len(parts) else None,
        max_ms=max(highs) if len(highs) == len(parts) else None,
        mean_ms=statistics.fmean(means, counts if all(counts) else None) if len(means) == len(parts) else None,
    )


def geometric_mean(values: Collection[float]) -> float | None:
    if min(values, default=0) <= 0 or min(values) == max(values):
        return median_of(values)  # a timer that reads zero has no logarithm, and equal values stay exact
    return math.exp(statistics.fmean(map(math.log, values)))


def _latencies(launches: Sequence[Launch]) -> tuple[Literal["median", "mean"] | None, dict[int, float]]:
    """Reduce each launch to one number: its median, or its mean unless all launches have a median above zero."""
    measured = {launch.block: launch.measurement for launch in launches if launch.measurement}
    medians = {block: ms for block, each in measured.items() if (ms := _median_ms(each)) is not None}
    if medians and len(medians) == len(measured) and all(medians.values()):
        return "median", medians
    means = {block: ms for block, each in measured.items() if (ms := _mean_ms(each)) is not None}
    if medians and len(medians) >= len(means) and (all(medians.values()) or not means):
        return "median", medians
    return "mean" if means else None, means


def _warm(timed: Sequence[Launch]) -> Sequence[Launch]:
    return [launch for launch in timed if launch.kernel_cache != "cold"] or timed


def by_block(metric: Metric, timed: Sequence[Launch]) -> dict[int, float]:
    """The value of each launch that has one. Compiling kernels spares the rounds, but not the load or the memory."""
    if metric is LATENCY:
        return _latencies(timed)[1]
    values = {launch.block: metric.of(launch.measurement) for launch in _warm(timed) if launch.measurement}
    return {block: value for block, value in values.items() if value is not None}


def timing(timed: Sequence[Launch], cold: Sequence[Launch]) -> Timing:
    estimator, launch_ms = _latencies(timed)
    every, warm = measurements(timed), measurements(_warm(timed))
    colds = measurements([*cold, *(launch for launch in timed if launch.kernel_cache == "cold")])
    return Timing(
        latency_ms=geometric_mean(launch_ms.values()),
        estimator=estimator,
        launch_ms=launch_ms,
        spread=_spread([each for each in every if each.rounds_ms or each.aggregate]),
        init_ms=median_of(each.init_ms for each in warm),
        first_ms=median_of(map(FIRST.of, warm)),
        cold_init_ms=median_of(each.init_ms for each in colds),
        cold_first_ms=median_of(map(FIRST.of, colds)),
        peak_rss_mb=max((each.peak_rss_mb for each in every if each.peak_rss_mb is not None), default=None),
    )
