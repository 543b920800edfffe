"""Which configurations --until-decided goes on launching: those whose verdict, or gate, is still open.

It is the report's own verdict that decides, so none is dropped for a reason that the report would not show. It is taken
afresh at each look: one that lost to a leader which has since failed comes back.
"""

from collections.abc import Iterator

from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import budgets
from droidbench.analysis.verdicts.gate import Pair, against_baseline
from droidbench.record.run import Record


def _is_open(result: Result) -> bool:
    versus = result.versus
    return not versus or versus.verdict == "inconclusive" or (versus.provisional and versus.verdict != "slower")


def _in_ranking(ranking: Ranking) -> Iterator[Result]:
    if open_ := [result for result in ranking.results if result.competes and _is_open(result)]:
        yield from open_
        yield from ranking.called("best")


def _is_open_pair(pair: Pair) -> bool:
    undecided = pair.decision == "undecided" if pair.decision else pair.verdict == "inconclusive"
    return pair.base.competes and pair.new.competes and (undecided or pair.provisional)


def contenders(record: Record) -> set[str]:
    summary = summarise(record)
    found = [each for ranking in summary.rankings for each in _in_ranking(ranking) if not each.configuration.baseline]
    if compared := against_baseline(summary):
        found += [side for pair in compared.pairs if _is_open_pair(pair) for side in (pair.base, pair.new)]
    found += [check.result for check in budgets.checks(summary) if check.verdict == "doubtful" and check.ci95]
    return {result.id for result in found}
