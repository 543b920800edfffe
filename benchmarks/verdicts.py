"""How often the verdict is wrong, on simulated launches that go through the product's own schedule and analysis.

Run: python -m benchmarks.verdicts [RUNS [SEED]]
"""

import math
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from benchmarks.figure import Figure, show
from benchmarks.simulated import Phone, Trouble
from droidbench.analysis.result import Summary
from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate, looks
from droidbench.record.plan import Plan
from droidbench.record.run import Record

TYPICAL, WILD, NOISY_LAST, DRIFT = Trouble(), Trouble(wild_share=0.05), Trouble(last_spread=0.5), Trouble(drift=0.5)
TWO_SPEEDS = Trouble(wild_share=0.4, wild_factor=2)
DEFAULT, UNTIL_DECIDED = Plan(), Plan(until_decided=True, launches=24)
GATE = Plan(baseline="old", fail_slower=0.05)
SPREAD = np.geomspace(1, 4, 24).tolist()

Trial = Callable[[Phone], float]  # one run, and what came of it


def _among(count: int, first: float = 1) -> list[float]:
    return [first] + [1] * (count - 1)


def _any_slower(summary: Summary, rivals: int | None = None) -> bool:
    return any(each.versus and each.versus.verdict == "slower" for each in summary.results[:rivals])


def _alarm(plan: Plan = DEFAULT, rivals: int | None = None) -> Trial:
    """Any of the first `rivals` is called slower."""
    return lambda phone: _any_slower(summarise(phone.run(plan)), rivals)


def _miss(phone: Phone) -> bool:
    return not _any_slower(summarise(phone.run(DEFAULT)), 1)


def _alarm_at_either_look(phone: Phone) -> bool:
    record = phone.run(DEFAULT)
    header = replace(record.header, plan=looks.extended(record.header.plan, 8, 16))
    return _any_slower(summarise(record)) or _any_slower(summarise(phone.resume(replace(record, header=header))))


def _gate_exits(*statuses: int, plan: Plan = GATE) -> Trial:
    return lambda phone: gate.exit_status(summarise(phone.run(plan))) in statuses


def _compare_exits(*statuses: int) -> Trial:
    """The second configuration of one run is the base, and the first of another run is the new."""

    def side(record: Record, index: int) -> Summary:
        case = replace(record.header.cases[index], configuration=record.header.cases[0].configuration)
        launches = tuple(launch for launch in record.launches if launch.case == case.id)
        return summarise(Record(header=replace(record.header, cases=(case,)), launches=launches))

    def trial(phone: Phone) -> bool:
        base, new = side(phone.run(DEFAULT), 1), side(phone.run(DEFAULT), 0)
        return gate.compare(base, new, fail_slower=0.05).exit_status in statuses

    return trial


def _time_share(phone: Phone) -> float:
    short, whole = (sum(each.wall_s or 0 for each in phone.run(plan).launches) for plan in (UNTIL_DECIDED, DEFAULT))
    return short / whole


def _best_dropped(phone: Phone) -> bool:
    summary = summarise(phone.run(UNTIL_DECIDED))
    best = summary.results[0]
    return _any_slower(summary, 1) or len(best.launches) < max(each.blocks for each in summary.results)


def _mean(trial: Trial, factors: Sequence[float], trouble: Trouble, runs: int, seed: int) -> float:
    phone = Phone(factors, trouble, seed)
    return statistics.fmean(trial(phone) for _ in range(runs))


def _uncovered(runs: int, seed: int) -> float:
    """The true latency is what such a run gives on average, heat and all."""
    phone = Phone(_among(8), TYPICAL, seed)
    results = (each for _ in range(runs) for each in summarise(phone.run(DEFAULT)).results)
    intervals = [each.ci95_ms or (math.nan, math.nan) for each in results]
    true_ms = statistics.geometric_mean(bound for interval in intervals for bound in interval)
    return statistics.fmean(not low <= true_ms <= high for low, high in intervals)


class Promise(NamedTuple):
    what: str
    bound: float
    rate: Callable[[int, int], float]  # from so many runs, and a seed


def _promise(what: str, bound: float, trial: Trial, factors: Sequence[float], trouble: Trouble = TYPICAL) -> Promise:
    return Promise(what, bound, partial(_mean, trial, factors, trouble))


_NOT_CAUGHT = (0, gate.UNDECIDED)
PROMISES = {
    "alarm": _promise("one of 8 identical configurations is called slower", 0.05, _alarm(), _among(8)),
    "miss-5": _promise("a 5% slowdown among 8 is missed", 0.25, _miss, _among(8, 1.05)),
    "miss-10": _promise("a 10% slowdown among 8 is missed", 0.01, _miss, _among(8, 1.1)),
    "coverage": Promise("ci95_ms misses the true latency", 0.07, _uncovered),
    "wild-miss": _promise("wild launches: a 20% slowdown among 8 is missed", 0.15, _miss, _among(8, 1.2), WILD),
    "wild-miss-2": _promise("wild launches: a 20% slowdown among 2 is missed", 0.15, _miss, _among(2, 1.2), WILD),
    "wild-alarm": _promise("wild launches: one of 8 identical is called slower", 0.05, _alarm(), _among(8), WILD),
    "rival-miss": _promise("a slow, noisy rival: a 15% gap is missed", 0.05, _miss, [1.15, 1, 4], NOISY_LAST),
    "rival-alarm": _promise(
        "a slow, noisy rival: one of 7 identical is called slower", 0.05, _alarm(rivals=7), [*_among(7), 4], NOISY_LAST
    ),
    "drift-alarm-3": _promise(
        "50% drift, 3 launches: one of 2 identical is called slower", 0.1, _alarm(Plan(launches=3)), _among(2), DRIFT
    ),
    "drift-alarm-2": _promise("50% drift: one of 2 identical is called slower", 0.05, _alarm(), _among(2), DRIFT),
    "drift-alarm": _promise("50% drift: one of 8 identical is called slower", 0.05, _alarm(), _among(8), DRIFT),
    "two-speeds": _promise(
        "40% of launches 2x slow: one of 8 identical is called slower", 0.05, _alarm(), _among(8), TWO_SPEEDS
    ),
    "gate-miss": _promise(
        "wild launches: --baseline misses a 20% regression", 0.15, _gate_exits(*_NOT_CAUGHT), [1.2, 1], WILD
    ),
    "gate-pass": _promise("wild launches: --baseline passes a 10% regression", 0.005, _gate_exits(0), [1.1, 1], WILD),
    "compare-miss": _promise(
        "wild launches: compare misses a 20% regression", 0.15, _compare_exits(*_NOT_CAUGHT), [1.2, 1], WILD
    ),
    "compare-pass": _promise(
        "wild launches: compare passes a 10% regression", 0.005, _compare_exits(0), [1.1, 1], WILD
    ),
    "compare-days": _promise(
        "a 5% day-to-day shift: compare finds a false regression",
        0.2,
        _compare_exits(gate.REGRESSION),
        [1, 1],
        Trouble(day_shift=0.05),
    ),
    "second-look": _promise(
        "8 launches, then 16: one of 8 identical is called slower at either", 0.05, _alarm_at_either_look, _among(8)
    ),
    "until-time": _promise("--until-decided, 24 from 1x to 4x: the default's launch time", 0.5, _time_share, SPREAD),
    "until-best": _promise("--until-decided, 24 from 1x to 4x: the true best is dropped", 0.01, _best_dropped, SPREAD),
    "until-alarm": _promise(
        "--until-decided: one of 24 identical is called slower", 0.05, _alarm(UNTIL_DECIDED), _among(24)
    ),
    "until-alarm-2": _promise(
        "--until-decided: one of 2 identical is called slower", 0.05, _alarm(UNTIL_DECIDED), _among(2)
    ),
    "until-gate": _promise(
        "--until-decided: a slowdown of just the limit is called a regression",
        0.025,
        _gate_exits(gate.REGRESSION, plan=replace(GATE, until_decided=True, launches=24)),
        [1.05, 1],
    ),
}
LONG = ("until-time", "until-best", "until-alarm")  # these get a quarter of the runs


def measure(runs: int = 2000, seed: int = 1) -> Iterator[Figure]:
    for name, promise in PROMISES.items():
        count = math.ceil(runs / 4) if name in LONG else runs
        share = promise.rate(count, seed)
        detail = f"{share:.2%} in {count:,} simulated runs"
        yield Figure(promise.what, f"{promise.bound:.1%}", share / promise.bound, 1, detail)


if __name__ == "__main__":
    sys.exit(not show(measure(*map(int, sys.argv[1:3]))))
