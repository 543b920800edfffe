"""Runs on a made-up phone, in the order that the product's own schedule gives.

The noise is an assumption about a typical phone, not a measurement of one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from droidbench.analysis.timing import Floats
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Case, Header, Record
from droidbench.session.schedule import Schedule

WARMUP, REPEATS, ROUND_MS = 10, 20, 30.0
LAUNCH_SPREAD = 0.02
ROUND_SPREAD, ROUND_CORRELATION = 0.04, 0.7
SPIKE_SHARE = 0.03  # of rounds, each at least 30% long, with a Pareto tail
HOT_SLOWDOWN, HEATING_S, COOLING_S, REST_S = 0.10, 20.0, 40.0, 1.0
_DRAWN_AT_ONCE = 4096


@dataclass(frozen=True, kw_only=True)
class Trouble:
    """What a phone has on top of the typical noise."""

    wild_share: float = 0  # of launches
    wild_factor: float = 5
    last_spread: float = 0  # between the launches of the last configuration
    drift: float = 0  # by how much it slows from the planned run's first launch to its last
    day_shift: float = 0  # the deviation of a whole run's level


def _typical_rounds(random: np.random.Generator) -> Iterator[Floats]:
    """The measured rounds of one launch after another, over their configuration's latency."""
    while True:
        wander = random.normal(0, ROUND_SPREAD, (REPEATS, _DRAWN_AT_ONCE))
        for index in range(1, REPEATS):
            wander[index] = ROUND_CORRELATION * wander[index - 1] + (1 - ROUND_CORRELATION**2) ** 0.5 * wander[index]
        spikes = np.where(random.random(wander.shape) < SPIKE_SHARE, 1.3 + 0.3 * random.pareto(2.5, wander.shape), 1)
        yield from (spikes * np.exp(wander + random.normal(0, LAUNCH_SPREAD, _DRAWN_AT_ONCE))).T


class Phone:
    def __init__(self, factors: Sequence[float], trouble: Trouble, seed: int) -> None:
        """A configuration for each of `factors`, which multiply its latency."""
        self._factors, self._trouble, self._random = factors, trouble, np.random.default_rng(seed)
        self._rounds = _typical_rounds(self._random)

    def run(self, plan: Plan) -> Record:
        """With a baseline in the plan, that is the second configuration."""
        asked = [Configuration(threads=index + 1) for index in range(len(self._factors))]
        if plan.baseline:
            asked[1] = replace(asked[0], baseline=True)
        cases = tuple(Case(id=str(index), device_id="phone", configuration=each) for index, each in enumerate(asked))
        plan = replace(plan, seed=int(self._random.integers(2**32)))
        return self.resume(Record(header=Header(droidbench="simulated", created="", plan=plan, cases=cases)))

    def resume(self, record: Record) -> Record:
        header, launches, trouble, random = record.header, list(record.launches), self._trouble, self._random
        schedule = Schedule(header, "phone", {case.id: ["timed"] for case in header.cases}, launches)
        heat, day = 0.0, random.normal(0, trouble.day_shift)
        for step in schedule.steps():
            is_last = step.case == header.cases[-1].id
            luck = day + HOT_SLOWDOWN * heat + random.normal(0, trouble.last_spread * is_last)
            drifted = 1 + trouble.drift * len(launches) / (len(header.cases) * header.plan.launches - 1)
            wild = trouble.wild_factor if random.random() < trouble.wild_share else 1
            level_ms = ROUND_MS * self._factors[int(step.case)] * math.exp(luck) * drifted * wild
            busy_s = level_ms * (WARMUP + REPEATS) / 1000
            heat = (1 - (1 - heat) * math.exp(-busy_s / HEATING_S)) * math.exp(-REST_S / COOLING_S)
            measurement = Measurement(rounds_ms=tuple((level_ms * next(self._rounds)).tolist()))
            launches.append(Launch(case=step.case, block=step.block, wall_s=busy_s, measurement=measurement))
            schedule.add(launches[-1])
        return Record(header=header, launches=tuple(launches))
