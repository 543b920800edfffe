"""A result by any metric, and not only by the one that ranks it."""

from collections.abc import Iterator
from dataclasses import replace

from droidbench.analysis.generation import generation
from droidbench.analysis.loads import energy
from droidbench.analysis.operators import total_ms
from droidbench.analysis.result import Result, Score
from droidbench.analysis.timing import geometric_mean, timing
from droidbench.analysis.verdicts import outliers
from droidbench.analysis.verdicts.intervals import interval_of
from droidbench.record.launch import Launch
from droidbench.record.metrics import Metric


def _holders(result: Result) -> Iterator[object]:
    yield from (result, result.timing, result.timing.spread)
    yield generation(result)


def stated(result: Result, metric: Metric) -> float | None:
    """The result's field of the metric's name, as tables and the JSON give it."""
    if metric.name == "ops_total_ms":
        return total_ms(result.ops)
    for holder in _holders(result):
        if hasattr(holder, metric.name):
            value: float | None = getattr(holder, metric.name)
            return value
    return Score.of(metric, result.launches).value


def _alone(result: Result, launch: Launch) -> Result:
    return replace(result, launches=(launch,), timing=timing([launch], []), energy=energy([launch]))


def score(result: Result, metric: Metric) -> Score:
    if not metric.field:
        return Score.of(metric, result.launches, result.configuration.batch)
    if metric.field == "timed":
        values = {each.block: stated(_alone(result, each), metric) for each in result.launches}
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
