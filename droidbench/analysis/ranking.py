"""The verdict: which configuration is best, and how each of the others stands against it.

The best is picked from the data, so plain intervals against it would cry wolf in half of all runs. These are Tukey's,
with the larger of the pooled and the paired standard error, which also holds when some configurations are noisier.
"""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from droidbench.analysis.distributions import t_quantile, tukey_quantile
from droidbench.analysis.intervals import MIN_LAUNCHES, Difference, difference, logs
from droidbench.analysis.result import Result, Verdict, Versus

_BEST = Versus(verdict="best", ratio=1.0, ci95=(1.0, 1.0), at_most=1.0)
_MOST_LAUNCHES = 500  # past this, more launches are no advice


def _pooled_error(series: Sequence[dict[int, float]]) -> float:
    """The standard error of a difference, from what neither configuration nor block explains."""
    table = np.array([[values[block] for block in series[0]] for values in series])
    residuals = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    count, blocks = table.shape
    return math.sqrt(2 * float((residuals**2).sum()) / ((count - 1) * (blocks - 1)) / blocks)


def _more_launches(gap: Difference, half_width: float, df: int, margin: float) -> int | None:
    """How many more would make the case slower or equivalent, were the ratio and the noise to stay as they are."""
    for launches in range(gap.launches + 1, _MOST_LAUNCHES):
        shrink, growth = math.sqrt(gap.launches / launches), (launches - 1) / (gap.launches - 1)
        # Tukey's quantile falls with the degrees of freedom much as Student's does.
        adjusted = half_width * shrink * t_quantile(round(df * growth)) / t_quantile(df)
        plain = gap.error * shrink * t_quantile(round(gap.df * growth))
        if gap.mean > adjusted or gap.mean + plain <= math.log1p(margin):
            return launches - gap.launches
    return None


def _versus(gap: Difference, error: float, count: int, df: int, margin: float) -> Versus:
    half_width = error * tukey_quantile(count, df)
    at_most = gap.bounds()[1]
    verdict: Verdict = "equivalent" if at_most <= 1 + margin else "slower" if gap.mean > half_width else "inconclusive"
    more = _more_launches(gap, half_width, df, margin) if verdict == "inconclusive" else None
    return Versus(verdict=verdict, ratio=gap.ratio, ci95=gap.bounds(half_width), at_most=at_most, more_launches=more)


def verdicts(results: Sequence[Result], margin: float) -> dict[str, Versus]:
    """Judge the results that compete, by id. Only those that are ok take part."""
    usable = {result.id: result for result in results if result.usable}
    series = {id_: logs(result.timing.launch_ms, result.items) for id_, result in usable.items()}
    series = {id_: values for id_, values in series.items() if values}
    if not series:
        return {}
    first = usable[next(iter(series))]
    interleaved = all(first.interleaved_with(usable[id_]) for id_ in series)
    if interleaved:  # a block that was cut short is left out: only some configurations met its conditions
        whole = sorted(set.intersection(*map(set, series.values())))
        series = {id_: {block: values[block] for block in whole} for id_, values in series.items()}
    series = {id_: values for id_, values in series.items() if len(values) >= MIN_LAUNCHES}
    if not series or (len(series) == 1 and len(usable) > 1):
        return {}
    best = min(series, key=lambda id_: statistics.fmean(series[id_].values()))
    count, found = len(series), {best: _BEST}
    pooled = _pooled_error(list(series.values())) if interleaved and count > 1 else 0.0
    for id_, values in series.items():
        gap = difference(series[best], values, paired=usable[id_].interleaved_with(usable[best]))
        if gap and id_ != best:
            df = (count - 1) * gap.df if interleaved else gap.df
            found[id_] = _versus(gap, max(gap.error, pooled), count, df, margin)
    return found
