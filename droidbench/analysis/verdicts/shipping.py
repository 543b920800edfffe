"""Which result to ship, where accuracy was measured."""

from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.verdicts.budgets import misses_one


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


def to_ship(ranking: Ranking) -> Result | None:
    """The best of those that are accurate enough, or the only one. None that misses a budget is."""
    usable = [result for result in ranking.results if result.competes]
    chosen = usable[0] if len(usable) == 1 else ranking.best
    return chosen if chosen and closeness(chosen) and is_a_choice(ranking) and not misses_one(chosen) else None
