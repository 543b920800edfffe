"""What a verdict says of accuracy: what to ship, and what that costs."""

from collections.abc import Callable, Iterator, Sequence

from droidbench.analysis.checks.minimums import agreement_text, cosine_text
from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.verdicts.budgets import verdicts_on
from droidbench.analysis.verdicts.shipping import (
    closeness,
    has_minimum,
    is_a_choice,
    is_too_inaccurate,
    to_ship,
    within_budget,
)
from droidbench.text import count_of

Amount = Callable[[Result], str]  # its score, in words


def _figures(result: Result) -> str:
    found, said = result.accuracy, []
    if found and found.top1_agreement is not None:
        said.append(f"top-1 agreement {agreement_text(found.top1_agreement)}")
    if found and found.cosine_mean is not None and found.cosine_min is not None:
        mean, worst = cosine_text(found.cosine_mean), cosine_text(found.cosine_min)
        said.append(f"cosine {mean}" + f" (worst {worst})" * (worst != mean))
    return ", ".join(said)


def _cost(result: Result, amount: Amount) -> str:
    said = [amount(result)] if result.score.value else []
    if (size_mb := result.model_mb) and result.score.metric.name != "model_mb":
        said.append(f"{size_mb:,.1f} MB on disk" if size_mb >= 1 else f"{size_mb * 1000:.3g} kB on disk")
    return ", ".join(filter(None, (*said, _figures(result))))


def _may_lose_too_much(result: Result) -> bool:
    return not has_minimum(result) and bool(result.accuracy and result.accuracy.max_abs_error != 0)


def _against(result: Result) -> str:
    if not (found := result.accuracy):
        return ""
    whom = found.reference if result.header.plan.reference else "itself on the CPU"
    return f"against {whom}, on {count_of(found.samples, 'sample')}"


def _nearest(results: Sequence[Result]) -> Result | None:
    """Of equals, the first, which is the better by rank."""
    return max(filter(closeness, results), key=lambda result: closeness(result) or (), default=None)


def _others(ranking: Ranking, first: Result, amount: Amount) -> Iterator[str]:
    nearest = _nearest([result for result in ranking.results if result.competes])
    if nearest and _figures(nearest) != _figures(first):
        yield f"The most accurate is {nearest.label}: {_cost(nearest, amount)}."
    if barred := sorted(filter(is_too_inaccurate, ranking.results), key=lambda result: result.score.cost):
        more = f"; and {len(barred) - 1} more" * (len(barred) > 1)
        yield f"Not accurate enough: {barred[0].label}, with {_cost(barred[0], amount)}{more}."
    elif _may_lose_too_much(first) and sum(result.competes for result in ranking.results) > 1:
        yield "--min-cosine or --min-agreement would rule out those that lose too much."


def with_accuracy(ranking: Ranking, answer: str, rest: str, amount: Amount) -> tuple[str, str]:
    """`answer` and `rest` are the verdict by the metric alone."""
    first = next((result for result in ranking.results if result.competes), None)
    if first is None:
        barred = list(filter(is_too_inaccurate, ranking.results))
        if not (nearest := _nearest(barred)) or not is_a_choice(ranking):
            return answer, rest
        said = [f"The nearest is {nearest.label}: {_cost(nearest, amount)}, {_against(nearest)}."]
        answer = "Ship none of these: none is shown to be accurate enough."
    elif not closeness(first):
        return answer, rest
    elif chosen := to_ship(ranking):
        said = [f"That is {_against(chosen)}.", *_others(ranking, chosen, amount)]
        if chosen is not first:  # `rest` sets the others against the first
            said.append(f"{first.label} misses a budget. Budgets aside, {answer[0].lower()}{answer[1:]}")
        so_far = ", the best so far" * bool(within_budget(ranking).undecided)
        doubts = ["this is accurate enough"] * _may_lose_too_much(chosen)
        doubts += ["it meets its budget"] * bool(verdicts_on(chosen) - {"met"})
        condition = f", if {' and '.join(doubts)}" * bool(doubts)
        answer = f"Ship {chosen.label}{so_far}{condition}: {_cost(chosen, amount)}."
    elif is_a_choice(ranking) and not within_budget(ranking).results:
        said = [answer, f"{first.label} has {_figures(first)}, {_against(first)}.", *_others(ranking, first, amount)]
        answer = f"Ship none of these: each{' that is accurate enough' * has_minimum(first)} misses a budget."
    else:
        said = [f"{first.label} has {_figures(first)}, {_against(first)}."]
        said += _others(ranking, first, amount) if is_a_choice(ranking) else ()
    return answer, " ".join(filter(None, (*said, rest)))
