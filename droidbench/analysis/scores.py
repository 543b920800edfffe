"""A result by any metric, and not only by the one that ranks it."""

from dataclasses import replace

from droidbench.analysis.operators import total_ms
from droidbench.analysis.result import Result, Score
from droidbench.analysis.timing import geometric_mean, timing
from droidbench.analysis.verdicts import outliers
from droidbench.analysis.verdicts.intervals import interval_of
from droidbench.record.metrics import Metric


def stated(result: Result, metric: Metric) -> float | None:
    """The result's field of the metric's name, as tables and the JSON give it."""
    holder = next((it for it in (result, result.timing, result.timing.spread) if hasattr(it, metric.name)), None)
    if holder is None:
        return total_ms(result.ops) if metric.name == "ops_total_ms" else Score.of(metric, result.launches).value
    value: float | None = getattr(holder, metric.name)
    return value


def score(result: Result, metric: Metric) -> Score:
    if not metric.field:
        return Score.of(metric, result.launches, result.configuration.batch)
    if metric.field == "timed":
        alone = {each.block: replace(result, launches=(each,), timing=timing([each], [])) for each in result.launches}
        values = {block: stated(each, metric) for block, each in alone.items()}
    else:
        blocks = [each.block for each in result.launches] if metric.field == "exact" else []
        values = dict.fromkeys(blocks or [0], stated(result, metric))
    known = {block: value for block, value in values.items() if value is not None}
    return Score(metric, known, geometric_mean(known.values()), interval_of(known), 1)


def rescored(result: Result, metric: Metric) -> Result:
    """A launch that is wild by one metric need not be by another."""
    if result.score.metric is metric and result.score.launches:
        return result
    found = score(result, metric)
    return replace(result, score=found, set_aside=outliers.wild(found.launches), versus=None)
