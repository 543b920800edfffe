"""Intervals come from launches, never from rounds: the rounds of one process share its luck."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from droidbench.analysis.checks.proof import faults
from droidbench.analysis.timing import by_block
from droidbench.analysis.verdicts.distributions import RISK, t_quantile
from droidbench.record.metrics import LATENCY, metric_named
from droidbench.record.plan import FIRM_LAUNCHES, MIN_LAUNCHES
from droidbench.record.run import Record

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """The logarithm of a ratio of costs: above zero is worse."""

    mean: float
    error: float  # standard
    df: int
    launches: int

    def bounds(self, risk: float = RISK) -> Interval:
        """Student's interval of the ratio."""
        return self.within(t_quantile(self.df, risk) * self.error)

    def within(self, half_width: float) -> Interval:
        return _exp(self.mean - half_width), _exp(self.mean + half_width)

    @property
    def ratio(self) -> float:
        return _exp(self.mean)


def _exp(power: float) -> float:
    return math.exp(min(power, 700))


def _mean_and_variance(values: Collection[float]) -> tuple[float, float]:
    """The mean, and the variance of that mean."""
    count = len(values)
    mean = math.fsum(values) / count
    return mean, math.fsum((value - mean) ** 2 for value in values) / (count - 1) / count


def exceeds(ratio: float, fraction: float) -> bool:
    """Values that repeat exactly can lie right on a limit, where rounding must not decide."""
    return ratio > 1 + fraction + 1e-12


def logs(launches: Mapping[int, float], items: int = 1) -> dict[int, float]:
    """Empty where one is zero."""
    if not all(value > 0 for value in launches.values()):
        return {}
    return {block: math.log(value) - math.log(items) for block, value in launches.items()}


def interval_of(launches: Mapping[int, float], risk: float = RISK) -> Interval | None:
    values = logs(launches).values()
    if len(values) < 2:
        return None
    if min(values) == max(values):
        return min(launches.values()), max(launches.values())
    mean, variance = _mean_and_variance(values)
    return Difference(mean, math.sqrt(variance), len(values) - 1, len(values)).bounds(risk)


def _drift_variance(base: Mapping[int, float], new: Mapping[int, float], shared: Collection[int]) -> float:
    """What drift within the blocks adds to a mean difference: one side runs up to half a block after the other.

    The differences show it once the order has varied, but in a few blocks the same side may have gone first each time.
    """
    first, last = min(shared), max(shared)
    per_block = (base[last] + new[last] - base[first] - new[first]) / 2 / (last - first)
    return (per_block / 2) ** 2 / len(shared)


def difference(base: Mapping[int, float], new: Mapping[int, float], *, paired: bool) -> Difference | None:
    """Compare two sets of `logs`: within blocks if they were interleaved, and otherwise by Welch's method."""
    if paired and len(shared := base.keys() & new.keys()) >= MIN_LAUNCHES:
        mean, variance = _mean_and_variance([new[block] - base[block] for block in shared])
        if len(shared) <= FIRM_LAUNCHES:
            variance = max(variance, _drift_variance(base, new, shared))
        return Difference(mean, math.sqrt(variance), len(shared) - 1, len(shared))
    if (fewest := min(len(base), len(new))) < MIN_LAUNCHES:
        return None
    base_mean, base_variance = _mean_and_variance(base.values())
    new_mean, new_variance = _mean_and_variance(new.values())
    variance = base_variance + new_variance
    unevenness = base_variance**2 / (len(base) - 1) + new_variance**2 / (len(new) - 1)
    df = int(variance**2 / unevenness + 1e-9) if unevenness else fewest - 1
    return Difference(new_mean - base_mean, math.sqrt(variance), max(df, fewest - 1), fewest)


def half_width(interval: Interval) -> float:
    """How far the upper bound lies above the estimate, as a fraction."""
    return math.sqrt(interval[1] / interval[0]) - 1 if interval[0] > 0 else math.inf


def widest_ci(record: Record, device_id: str | None) -> float | None:
    """The largest relative half-width among a device's sound cases. None while none has an interval."""
    counted, metric, widths = record.counted(), metric_named(record.header.plan.rank_by), []
    metric = LATENCY if metric.field else metric  # it follows from the times, or no launch narrows it
    for case in record.header.cases:
        launches = counted[case.id]
        if case.device_id != device_id or case.failure or any(launch.failure for launch in launches):
            continue
        if not faults(case.configuration, launches) and (interval := interval_of(by_block(metric, launches))):
            widths.append(half_width(interval))
    return max(widths, default=None)
