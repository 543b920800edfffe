"""How often the verdict is wrong, on simulated launches that go through the product's own analysis.

The noise is an assumption about a typical phone, not a measurement of one. Run: python -m benchmarks.verdicts
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.figure import Figure, show
from droidbench.analysis.result import Summary
from droidbench.analysis.summary import summarise
from droidbench.analysis.timing import Floats
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Configuration
from droidbench.record.run import Case, Header, Record

CONFIGURATIONS, BLOCKS, WARMUP, REPEATS, ROUND_MS = 8, 8, 10, 20, 30.0
LAUNCH_SPREAD = 0.02
ROUND_SPREAD, ROUND_CORRELATION = 0.04, 0.7
SPIKE_SHARE = 0.03  # of rounds, each at least 30% long, with a Pareto tail
HOT_SLOWDOWN, HEATING_S, COOLING_S, REST_S = 0.10, 20.0, 40.0, 1.0


def _rounds(runs: int, slowdown: float, seed: int) -> Floats:
    """Measured rounds by run, configuration, block and round. The first configuration is slower by `slowdown`."""
    random, each_run = np.random.default_rng(seed), np.arange(runs)
    times_ms, heat = np.empty((runs, CONFIGURATIONS, BLOCKS, WARMUP + REPEATS)), np.zeros(runs)
    for block in range(BLOCKS):
        for which in random.random((CONFIGURATIONS, runs)).argsort(axis=0):
            level_ms = ROUND_MS * (1 + slowdown * (which == 0)) * random.lognormal(0, LAUNCH_SPREAD, runs)
            wander = random.normal(0, ROUND_SPREAD, runs)
            for index in range(WARMUP + REPEATS):
                fresh = random.normal(0, ROUND_SPREAD * (1 - ROUND_CORRELATION**2) ** 0.5, runs)
                wander = ROUND_CORRELATION * wander + fresh
                spikes = np.where(random.random(runs) < SPIKE_SHARE, 1.3 + 0.3 * random.pareto(2.5, runs), 1)
                now_ms = times_ms[each_run, which, block, index] = (
                    level_ms * spikes * np.exp(wander + HOT_SLOWDOWN * heat)
                )
                heat += (1 - heat) * -np.expm1(-now_ms / 1000 / HEATING_S)
            heat *= np.exp(-REST_S / COOLING_S)
    return times_ms[..., WARMUP:]


def _summaries(times_ms: Floats) -> Iterator[Summary]:
    cases = tuple(
        Case(id=str(index), configuration=Configuration(threads=index + 1)) for index in range(CONFIGURATIONS)
    )
    header = Header(droidbench="simulated", created="", cases=cases)
    for run in times_ms:
        launches = tuple(
            Launch(case=case.id, block=block, measurement=Measurement(rounds_ms=tuple(rounds_ms)))
            for case, blocks in zip(cases, run.tolist(), strict=True)
            for block, rounds_ms in enumerate(blocks)
        )
        yield summarise(Record(header=header, launches=launches))


@dataclass(frozen=True)
class Alike:
    false_alarms: float  # the share of runs in which any configuration is called slower
    coverage: float  # the share of intervals that hold the true latency


def among_identical(runs: int) -> Alike:
    times_ms = _rounds(runs, 0, seed=1)
    true_ms = np.exp(np.log(np.median(times_ms, axis=-1)).mean())  # what such a run gives on average, heat and all
    alarms = covered = 0
    for summary in _summaries(times_ms):
        alarms += bool(summary.rankings[0].called("slower"))
        covered += sum(bool(each.ci95_ms and each.ci95_ms[0] <= true_ms <= each.ci95_ms[1]) for each in summary.results)
    return Alike(alarms / runs, covered / runs / CONFIGURATIONS)


def found(slowdown: float, runs: int) -> float:
    """The share of runs in which the one slower configuration is called so."""
    verdicts = (summary.results[0].versus for summary in _summaries(_rounds(runs, slowdown, seed=2)))
    return sum(versus is not None and versus.verdict == "slower" for versus in verdicts) / runs


def measure(runs: int = 4000) -> list[Figure]:
    alike = among_identical(runs)
    errors = (
        ("one of 8 identical configurations is called slower", alike.false_alarms, 0.05),
        ("a 5% slowdown among 8 is missed", 1 - found(0.05, runs), 0.25),
        ("a 10% slowdown among 8 is missed", 1 - found(0.10, runs), 0.01),
        ("ci95_ms misses the true latency", 1 - alike.coverage, 0.07),
    )
    return [
        Figure(what, f"{allowed:.0%} of the time", share / allowed, 1, f"{share:.2%} in {runs:,} simulated runs")
        for what, share, allowed in errors
    ]


if __name__ == "__main__":
    sys.exit(not show(measure()))
