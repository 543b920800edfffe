"""Numbers and verdicts in words, the same in every format."""

import math
from collections.abc import Sequence
from decimal import Decimal

from droidbench.analysis.operators import total_ms
from droidbench.analysis.result import Ranking, Result, Score, Summary, Versus
from droidbench.analysis.verdicts.intervals import Interval
from droidbench.analysis.verdicts.shipping import is_a_choice
from droidbench.record.metrics import LATENCY, Metric
from droidbench.record.plan import FIRM_LAUNCHES, MIN_LAUNCHES
from droidbench.report import caveats, shipping
from droidbench.text import count_of

NO_VERDICT = f"No verdict: one needs {MIN_LAUNCHES} launches of each configuration."
_MOST_ANSWERS = 4  # of what to ship, where there are several rankings
_HUGE_RATIO = 1e6  # only the bound of a hopeless interval gets here


def significant(value: float, digits: int = 3) -> str:
    """Never with an exponent: 2,410 and 0.0000241."""
    return f"{Decimal(f'{value:.{digits}g}'):,f}"


def number(value: float | None) -> str:
    if value is None:
        return ""
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-5:
        return f"{value:.3g}"
    if 0 < size < 1:
        return f"{value:.{2 - math.floor(math.log10(size))}f}"
    return f"{value:,.0f}" if size >= 1000 else f"{value:.2f}"


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.1%}"


def seconds(time_s: float | None) -> str:
    if time_s is None:
        return ""
    minutes, rest = divmod(round(time_s), 60)
    return f"{significant(time_s)} s" if time_s < 100 else f"{minutes} min" + f" {rest} s" * bool(rest)


def times(ratio: float) -> str:
    if ratio >= _HUGE_RATIO:
        return f"over {_HUGE_RATIO:,.0f}"
    return f"{ratio:.3f}" if 0.01 <= ratio < 1000 or ratio < 1 / _HUGE_RATIO else significant(ratio)


def excess(ratio: float) -> str:
    """How far a ratio lies above 1."""
    if ratio >= 1.995:  # or it would round to 100%
        return f"{ratio:.1f}x" if ratio < 1000 else f"{times(ratio)}x"
    return f"{ratio - 1:.0%}" if ratio >= 1.1 else f"{ratio - 1:.1%}"


def interval(bounds: Interval | None) -> str:
    return f"{number(bounds[0])} to {number(bounds[1])}" if bounds else ""


def listed(names: Sequence[str], most: int = 3) -> str:
    """Names hold commas of their own, so semicolons part them."""
    rest = f"; and {len(names) - most} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def _undecided(versus: Versus, metric: Metric) -> str:
    bound = f"at most {excess(versus.at_most)}" if versus.at_most < _HUGE_RATIO else "perhaps far"
    return f"about {excess(versus.ratio)}, {bound} {metric.worse}"


def standing(result: Result) -> str:
    """A result's verdict, or why it has none."""
    versus, metric = result.versus, result.score.metric
    if result.status != "ok":
        return f"failed: {result.failure.cause}" if result.failure else result.status
    if not versus:
        return "" if result.competes or (metric is LATENCY and not result.usable) else "unranked"
    if versus.verdict == "inconclusive":
        return "identical to the best" if versus.identical else _undecided(versus, metric)
    return f"{excess(versus.ratio)} {metric.worse}" if versus.verdict == "slower" else versus.verdict


def _amount(score: Score, per_item: bool = False) -> str:
    return (
        f"{number((score.value or 0) / (score.items if per_item else 1))} {score.metric.unit}{' per item' * per_item}"
    )


def _advice(undecided: Sequence[Result]) -> str:
    if needs := [more for each in undecided if each.versus and (more := each.versus.more_launches)]:
        which = "it" if len(undecided) == 1 else "them" if len(needs) == len(undecided) else f"{len(needs)} of them"
        return f" About {count_of(max(needs), 'more launch')} of each would settle {which}."
    place = "computer" if undecided[0].case.device_id == "local" else "phone"
    return f" More launches are unlikely to settle it; a quieter {place} or a wider --margin may."


def _rivals(ranking: Ranking) -> list[str]:
    sentences = []
    if same := ranking.called("equivalent"):
        names = listed([result.label for result in same])
        sentences.append(f"Equivalent, within {ranking.margin * 100:g}%: {names}.")
    if twins := [result.label for result in ranking.results if result.versus and result.versus.identical]:
        sentences.append(f"Identical to it, so that any difference is noise: {listed(twins)}.")
    if open_ := [(result.label, result.versus) for result in ranking.undecided if result.versus]:
        names = listed([f"{label} ({_undecided(versus, ranking.metric)})" for label, versus in open_])
        sentences.append(f"Undecided: {names}.{_advice(ranking.undecided)}")
    if slower := sorted((each.versus.ratio, each.label) for each in ranking.called("slower") if each.versus):
        least, most = excess(slower[0][0]), excess(slower[-1][0])
        subject = slower[0][1] if len(slower) == 1 else f"{len(slower)} others"
        amounts = least if least == most else f"{least} to {most}"
        sentences.append(f"{ranking.metric.worse.capitalize()}: {subject}, by {amounts}.")
    return sentences


def _outputs(usable: Sequence[Result]) -> list[str]:
    return [f"{what}: {listed([each.label for each in whose])}." for what, whose in caveats.of_outputs(usable)]


def _provisional(results: Sequence[Result]) -> list[str]:
    judged = [result.versus.provisional for result in results if result.versus]
    which = "This is" if all(judged) else f"The verdict on {count_of(sum(judged), 'configuration')} is"
    return [f"{which} provisional: {caveats.PROVISIONAL}."] * any(judged)


def _wanted(ranking: Ranking) -> int:
    """Further launches: enough for each undecided case, and for a verdict that is not provisional."""
    best, *others = ranking.results
    totals = [
        min(each.blocks, best.blocks) + (each.versus.more_launches or 0)
        for each in others
        if each.versus and not each.versus.identical
    ]
    return max(FIRM_LAUNCHES, best.blocks, *totals) - best.blocks if totals else 0


def _untimed(ranking: Ranking) -> str:
    for result in ranking.results if ranking.metric is LATENCY else ():
        if result.status == "ok" and (sum_ms := total_ms(result.ops)):
            return f"{count_of(len(result.ops), 'layer')} take {number(sum_ms)} ms under the profiler."
        if result.status == "ok" and (sum_ms := sum(each.mean_ms or 0 for each in result.stages if each.level == 1)):
            return f"The stages take {number(sum_ms)} ms in all."
    return f"There is no usable {ranking.metric.title}."


def verdict(ranking: Ranking) -> tuple[str, str]:
    """The answer in a sentence, and the rest of it."""
    answer, rest = _by_metric(ranking)
    return shipping.with_accuracy(ranking, answer, rest, lambda result: _amount(result.score, ranking.per_item))


def _by_metric(ranking: Ranking) -> tuple[str, str]:
    usable, metric = [result for result in ranking.results if result.competes], ranking.metric
    states = [result.status if result.status != "ok" else standing(result) for result in ranking.results]
    out = [f"{states.count(each)} {each}" for each in ("invalid", "failed", "skipped", "unranked") if each in states]
    notes = _outputs(usable) + [f"Left out: {', '.join(out)}."] * bool(out)
    if not usable:
        return _untimed(ranking), " ".join(notes)
    first, notes = usable[0], [*filter(None, [metric.caveat]), *notes]
    amount = _amount(first.score, ranking.per_item)
    if len(usable) == 1:
        launches = count_of(len(first.score.launches), "launch")
        known = f"95% interval: {interval(first.score.ci95)} {metric.unit}, from {launches}."
        rest = [known if first.score.ci95 else "One launch gives no interval."]
        return f"The {metric.title} is {_amount(first.score)} ({first.label}).", " ".join(rest + notes)
    if not ranking.best:
        end = "highest" if metric.higher_is_better else "lowest"
        rest = [f"The {end} {metric.title} is {amount}, from {first.label}, but that may be chance."]
        return NO_VERDICT, " ".join(rest + notes)
    if few := sum(result.versus is None for result in usable):
        notes.append(f"{few} had under {MIN_LAUNCHES} launches, and so no verdict.")
    so_far = " so far" * bool(ranking.undecided)
    claim = f"best by {metric.title}" if metric is not LATENCY else "fastest" if so_far else "best"
    rest = [*_rivals(ranking), *notes, *caveats.set_aside(usable), *_provisional(usable)]
    rest += caveats.to_go_on(first, ranking.folder, _wanted(ranking))
    return f"The {claim}{so_far} is {first.label}: {amount}{caveats.of_own_output(first)}.", " ".join(rest)


def in_all(summary: Summary) -> str:
    """What holds for the verdicts of several rankings, said once."""
    contests = [ranking for ranking in summary.rankings if sum(result.competes for result in ranking.results) > 1]
    judged = [ranking for ranking in contests if ranking.best]
    usable = [result for result in summary.results if result.competes]
    said = [NO_VERDICT] * (len(judged) < len(contests)) + [*filter(None, [summary.metric.caveat])] * bool(usable)
    answers = [(each.subject, verdict(each)[0]) for each in summary.rankings if is_a_choice(each)]
    said[:0] = [f"{subject}: {answer}" for subject, answer in answers[:_MOST_ANSWERS] if answer != NO_VERDICT]
    said += [f"{what}: {listed([each.name for each in whose])}." for what, whose in caveats.of_outputs(usable)]
    if not judged:
        return " ".join(said)
    if undecided := [result for ranking in judged for result in ranking.undecided]:
        said.append(f"Undecided against the best: {count_of(len(undecided), 'configuration')}.{_advice(undecided)}")
    said += caveats.set_aside(usable) + _provisional(usable)
    best, more = max(
        ((each.results[0], _wanted(each)) for each in judged), key=lambda it: it[1] and it[0].blocks + it[1]
    )
    return " ".join(said + caveats.to_go_on(best, summary.folder, more))
