"""Results against fixed limits, such as a frame's time or an app's memory."""

from dataclasses import dataclass
from typing import Literal

from droidbench.analysis.result import Result, Summary
from droidbench.analysis.scores import rescored, stated
from droidbench.analysis.timing import geometric_mean
from droidbench.analysis.verdicts import looks
from droidbench.analysis.verdicts.intervals import Interval, exceeds, interval_of
from droidbench.record.metrics import Metric, metric_named
from droidbench.record.plan import MIN_LAUNCHES

Verdict = Literal["met", "missed", "doubtful", "unmeasured"]


@dataclass(frozen=True, kw_only=True)
class Check:
    result: Result
    metric: Metric
    limit: float  # the most or, where higher is better, the least
    value: float | None = None
    ci95: Interval | None = None
    verdict: Verdict
    reason: str | None = None  # why there is no interval


def limits(result: Result) -> dict[str, float]:
    """The plan's, under its own model's. A run lists its models in the plan's order."""
    plan, models = result.header.plan, result.header.models
    own = (spec.budgets for spec, info in zip(plan.models, models, strict=False) if info is result.model)
    return plan.budgets | next(own, {})


def _interval(scored: Result, value: float) -> Interval | None:
    """It holds both the launches' mean and the stated value, which may pool their rounds or be their largest."""
    every = scored.score.launches
    if scored.score.metric.field == "exact":
        return value, value
    kept = {block: each for block, each in every.items() if block not in scored.set_aside}
    if len(kept) < MIN_LAUNCHES or not (bounds := interval_of(kept, looks.risk(scored.header.plan, scored.blocks))):
        return None
    shift = value / (geometric_mean(every.values()) or value)
    ends = (value, *bounds, *(bound * shift for bound in bounds))
    return value if scored.score.metric.is_largest else min(ends), max(ends)


def _check(result: Result, metric: Metric, limit: float) -> Check:
    if result.status != "ok" or (value := stated(result, metric)) is None:
        state = {"ok": f"has no {metric.title}", "failed": "failed"}.get(result.status, f"is {result.status}")
        return Check(result=result, metric=metric, limit=limit, verdict="unmeasured", reason=f"the result {state}")
    if result.is_simulated(metric):
        return Check(result=result, metric=metric, limit=limit, verdict="unmeasured", reason="the result is simulated")

    def is_past(bound: float) -> bool:
        return not bound or exceeds(limit / bound, 0) if metric.higher_is_better else exceeds(bound / limit, 0)

    verdict: Verdict
    if bounds := _interval(rescored(result, metric), value):
        past = [is_past(bound) for bound in bounds]
        verdict, reason = "missed" if all(past) else "doubtful" if any(past) else "met", None
    elif metric.is_largest and is_past(value):
        verdict, reason = "missed", None
    else:
        verdict = "doubtful"
        reason = "it is measured once" if metric.field == "once" else f"under {MIN_LAUNCHES} launches"
    return Check(result=result, metric=metric, limit=limit, value=value, ci95=bounds, verdict=verdict, reason=reason)


def verdicts_on(result: Result) -> set[Verdict]:
    return {_check(result, metric_named(name), limit).verdict for name, limit in limits(result).items()}


def checks(summary: Summary) -> list[Check]:
    """Every result but a baseline is held to its budgets. A skipped one is spared, if its model ran in another way."""
    news = [each for each in summary.results if not each.configuration.baseline]
    ran = {(each.case.device_id, each.configuration.model) for each in news if each.status != "skipped"}
    held = [it for it in news if it.status != "skipped" or (it.case.device_id, it.configuration.model) not in ran]
    return [_check(each, metric_named(name), limit) for each in held for name, limit in limits(each).items()]
