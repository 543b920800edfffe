"""The verdict: which configuration is best, and how each of the others stands against it.

The best is picked from the data, so plain intervals against it would cry wolf in half of all runs. These are Tukey's,
with the larger of the pooled and the paired standard error, which also holds when some configurations are noisier.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from droidbench.analysis.result import Result, Verdict, Versus
from droidbench.analysis.verdicts import looks
from droidbench.analysis.verdicts.distributions import t_quantile, tukey_quantile
from droidbench.analysis.verdicts.forecast import more_launches
from droidbench.analysis.verdicts.intervals import Difference, difference, exceeds
from droidbench.analysis.verdicts.pooled_noise import Pool, Pooled
from droidbench.analysis.verdicts.twins import are_twins
from droidbench.record.plan import FIRM_LAUNCHES, MIN_LAUNCHES, Plan

Series = dict[int, float]
_MOST_CHALLENGES = 3
# Of the risk. Noise under drift, or with two speeds, is not normal: simulated, the whole 5% gives 5.3% false alarms.
_TAKEN = 0.9


def _versus(gap: Difference, pooled: Pooled, count: int, plan: Plan, blocks: set[int], margin: float) -> Versus:
    """`blocks` are those that both of the pair were launched in."""

    def half_width(then: Difference, risk: float) -> float:
        now = max(gap.error, pooled.error) * tukey_quantile(count, pooled.df, _TAKEN * risk)
        # Tukey's quantile falls with the degrees of freedom much as Student's does.
        fall = t_quantile(round(pooled.df * then.df / gap.df), risk) / t_quantile(pooled.df, risk)
        return now * fall * math.sqrt(gap.launches / then.launches)

    def judged(then: Difference, risk: float) -> Verdict:
        if not exceeds(then.bounds(risk)[1], margin):
            return "equivalent"
        return "slower" if then.mean > half_width(then, risk) else "inconclusive"

    done = max(blocks, default=0) + 1
    risk, more = looks.risk(plan, done), None
    if (verdict := judged(gap, risk)) == "inconclusive":
        more = more_launches(gap, plan, done, lambda then, later_risk: judged(then, later_risk) != "inconclusive")
    return Versus(
        verdict=verdict,
        ratio=gap.ratio,
        ci95=gap.within(half_width(gap, risk)),
        at_most=gap.bounds(risk)[1],
        more_launches=more,
    )


def _best_and_gaps(results: Mapping[str, Result], series: Mapping[str, Series]) -> tuple[str, dict[str, Difference]]:
    """Where two lack different blocks, their own means mislead, so the leader must also beat each in theirs."""

    def gaps_to(leader: str) -> dict[str, Difference]:
        paired = {id_: results[id_].interleaved_with(results[leader]) for id_ in series if id_ != leader}
        return {id_: gap for id_ in paired if (gap := difference(series[leader], series[id_], paired=paired[id_]))}

    best = min(series, key=lambda id_: statistics.fmean(series[id_].values()))
    gaps = gaps_to(best)
    for _ in range(_MOST_CHALLENGES):
        if not (ahead := [id_ for id_, gap in gaps.items() if gap.mean < 0]):
            break
        best = min(ahead, key=lambda id_: gaps[id_].mean)
        gaps = gaps_to(best)
    # Near ties can beat each other in a ring.
    return best, {id_: replace(gap, mean=max(gap.mean, 0)) for id_, gap in gaps.items()}


def verdicts(results: Sequence[Result], margin: float) -> dict[str, Versus]:
    """Judge the results that compete, by id. Only those that are ok take part."""
    usable = {result.id: result for result in results if result.competes}
    series = {id_: values for id_, result in usable.items() if (values := result.compared_logs())}
    if not series:
        return {}
    first, blocks = usable[next(iter(series))], {id_: {each.block for each in usable[id_].launches} for id_ in series}
    interleaved = all(first.interleaved_with(usable[id_]) for id_ in series)
    if interleaved and not first.header.plan.until_decided:
        # A block that was cut short is left out: only some configurations met its conditions.
        blocks = dict.fromkeys(series, whole := set.intersection(*blocks.values()))
        series = {id_: {block: values[block] for block in values if block in whole} for id_, values in series.items()}
    series = {id_: values for id_, values in series.items() if len(values) >= MIN_LAUNCHES}
    if not series or (len(series) == 1 and len(usable) > 1):
        return {}
    best, gaps = _best_and_gaps(usable, series)
    pool = Pool(series, {best: 0, **{id_: gap.mean for id_, gap in gaps.items()}}) if interleaved and gaps else None
    found = {best: Versus(verdict="best", ratio=1.0, ci95=(1.0, 1.0), at_most=1.0)}
    for id_, gap in gaps.items():
        pooled = pool.for_pair(best, id_, gap) if pool else Pooled(0, gap.df)
        shared = blocks[id_] & blocks[best] if interleaved else min(blocks[id_], blocks[best], key=len)
        found[id_] = _versus(gap, pooled, len(series), usable[id_].header.plan, shared, margin)
        if found[id_].verdict == "inconclusive" and are_twins(usable[id_], usable[best]):
            found[id_] = replace(found[id_], identical=True, more_launches=None)
    return {
        id_: replace(versus, provisional=min(len(blocks[id_]), len(blocks[best])) < FIRM_LAUNCHES)
        for id_, versus in found.items()
    }
