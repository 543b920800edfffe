"""Which result to ship, where accuracy was measured."""

from dataclasses import replace

from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.verdicts.budgets import verdicts_on
from droidbench.analysis.verdicts.ranking import verdicts


def closeness(result: Result) -> tuple[float, float] | None:
    """Higher is nearer to the reference. What a user sees of a classifier is its top class, so that comes first."""
    found = result.accuracy
    if not found or (found.cosine_min is None and found.top1_agreement is None):
        return None
    return found.top1_agreement or 0, found.cosine_min or 0


def is_too_inaccurate(result: Result) -> bool:
    """Whether its time is sound, and only a minimum bars it."""
    said = [notice.message for notice in result.warnings if notice.code == "inaccurate"]
    return result.status == "invalid" and result.reason == " ".join(said)


def has_minimum(result: Result) -> bool:
    plan = result.header.plan
    return plan.min_cosine is not None or plan.min_agreement is not None


def is_a_choice(ranking: Ranking) -> bool:
    """Whether its results were held to one reference, on real samples."""
    measured = [result for result in ranking.results if result.accuracy]
    yardsticks = {
        (each.accuracy.reference, *(it.sha256 for it in each.case.artifacts if it.role in ("sample set", "reference")))
        for each in measured
        if each.accuracy
    }
    return len(yardsticks) == 1 and all(
        each.header.plan.samples and not each.configuration.baseline for each in measured
    )


def within_budget(ranking: Ranking) -> Ranking:
    """Those that may be shipped, judged among themselves."""
    usable = [result for result in ranking.results if result.competes]
    left = [result for result in usable if "missed" not in verdicts_on(result)]
    if len(left) < len(usable):
        found = verdicts(left, ranking.margin)
        left = [replace(result, versus=found.get(result.id)) for result in left]
    return replace(ranking, results=tuple(left))


def to_ship(ranking: Ranking) -> Result | None:
    """The best of those that are accurate enough and miss no budget, or the only one."""
    if not is_a_choice(ranking):
        return None
    left = within_budget(ranking)
    chosen = left.results[0] if len(left.results) == 1 else left.best
    return next((each for each in ranking.results if chosen and each.id == chosen.id and closeness(each)), None)
