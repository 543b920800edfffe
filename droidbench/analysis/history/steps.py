"""Where a series of logarithms steps to another level, and how much it drifts from one night to the next.

No library fits. ruptures gives only the search, which is `_partition`, and does not install past Python 3.13. Apache
Otava pins NumPy, and brings the clients of BigQuery and Slack.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from droidbench.analysis.timing import Floats
from droidbench.analysis.verdicts.distributions import t_quantile
from droidbench.analysis.verdicts.intervals import Difference

LASTING = 3  # nights; anything shorter is a bad night
_RISK = 0.01  # of a false change in a series. A history has hundreds of them
_ODD = 4  # deviations from its neighbours, beyond which a night is set aside
_MOST_MEMORY = 0.6  # a higher correlation between nights is a slope, which should show as changes
_ROUNDING = 1e-6
_AS_LIKELY = 7.35  # variances of extra squared error, within which a step's true place lies 95% of the time


@dataclass(frozen=True)
class Level:
    start: int
    end: int  # one past its last night
    mean: float
    nights: int  # those that count

    @property
    def value(self) -> float:
        return math.exp(self.mean)


@dataclass(frozen=True)
class Fit:
    levels: tuple[Level, ...]
    odd: tuple[int, ...]  # the nights that are set aside
    drift: float  # the standard deviation of a night about its level
    df: int
    inflation: float  # of a mean's variance, where one night's luck lasts into the next

    @property
    def variance(self) -> float:
        return self.drift**2 if self.drift > _ROUNDING else 0

    def step(self, before: Level, after: Level) -> Difference:
        error = math.sqrt(self.variance * self.inflation * (1 / before.nights + 1 / after.nights))
        return Difference(after.mean - before.mean, error, self.df, min(before.nights, after.nights))

    def usual(self, level: Level) -> list[int]:
        return sorted(set(range(level.start, level.end)) - set(self.odd))

    def span(self, logs: Floats, before: Level, after: Level) -> tuple[int, int]:
        """The last night that is surely before a step, and the first that is surely after it."""
        nights = self.usual(before) + self.usual(after)
        cost = np.cumsum((logs[nights] - before.mean) ** 2 - (logs[nights] - after.mean) ** 2)[:-1]
        likely = np.flatnonzero(cost <= cost[before.nights - 1] + _AS_LIKELY * self.variance)
        return nights[likely[0]], nights[likely[-1] + 1]


def _rough_drift(logs: Floats, floor: float) -> float:
    """From the smaller four fifths of the moves between nights, which steps and bad nights leave alone."""
    moves = np.sort(np.abs(np.diff(logs)))
    smaller = moves[: max(math.floor(0.8 * len(moves)), 1)]
    return max(math.sqrt(np.mean(smaller**2) / 0.875), floor)  # 0.875 is that mean for normal noise of deviation 1


def _is_usual(logs: Floats, drift: float) -> NDArray[np.bool_]:
    """A running median follows a step that lasts, and passes over anything shorter."""
    width = min(2 * LASTING - 1, len(logs))
    medians = np.median(np.lib.stride_tricks.sliding_window_view(logs, width), axis=1)
    around = medians[np.clip(np.arange(len(logs)) - width // 2, 0, len(medians) - 1)]
    usual = np.abs(logs - around) <= _ODD * drift
    return usual if usual.sum() >= LASTING else np.ones_like(usual)


def _partition(values: Floats, penalty: float) -> list[int]:
    """The edges of the levels that leave the least squared error, where each level costs `penalty`."""
    count, sums = len(values), np.concatenate(([0], np.cumsum(values - values[0])))
    gain, previous, places = np.full(count + 1, -np.inf), [0] * (count + 1), np.arange(count + 1)
    gain[0] = 0
    for end in range(LASTING, count + 1):
        starts = slice(end - LASTING + 1)
        gains = gain[starts] + (sums[end] - sums[starts]) ** 2 / (end - places[starts])
        previous[end] = int(gains.argmax())
        gain[end] = gains[previous[end]] - penalty
    edges = [count]
    while edges[-1]:
        edges.append(previous[edges[-1]])
    return edges[::-1]


def _best_split(values: Floats) -> int:
    places = np.arange(LASTING, len(values) - LASTING + 1)
    sums = np.cumsum(values - values.mean())[places - 1]
    return int(places[np.argmax(sums**2 / (places * (len(values) - places)))])


def _fitted(logs: Floats, usual: NDArray[np.bool_], edges: list[int], floor: float) -> Fit:
    """`edges` count the usual nights alone."""
    values, places = logs[usual], [0, *np.flatnonzero(usual)[1:].tolist(), len(logs)]
    counts = np.diff(edges)
    means = np.add.reduceat(values, edges[:-1]) / counts
    rest, df = values - np.repeat(means, counts), max(len(values) - len(means), 1)
    drift = max(math.sqrt(rest @ rest / df), floor)
    # Taking a mean out of each level lowers the correlation that is left, by about this much.
    memory = float(rest[1:] @ rest[:-1]) / (df * drift**2) + len(means) / len(values)
    memory = min(max(memory, 0), _MOST_MEMORY)
    spans = zip(pairwise(edges), means.tolist(), strict=True)
    levels = tuple(Level(places[start], places[end], mean, end - start) for (start, end), mean in spans)
    return Fit(levels, tuple(np.flatnonzero(~usual).tolist()), drift, df, (1 + memory) / (1 - memory))


def _lasts(logs: Floats, one: Level, other: Level) -> bool:
    """Two bad nights and an ordinary one are no level, whatever their mean."""
    nights = logs[one.start : one.end]
    return bool(np.sum(np.abs(nights - one.mean) < np.abs(nights - other.mean)) >= LASTING)


def _strength(logs: Floats, found: Fit, before: Level, after: Level, needed: float, smallest: float) -> float:
    """Above 1, the step stands."""
    step = found.step(before, after)
    strength = abs(step.mean) / max(needed * step.error, smallest, _ROUNDING)
    return strength if _lasts(logs, before, after) and _lasts(logs, after, before) else min(strength, 1)


def fit(logs: Floats, floor: float = 0, smallest: float = 0) -> Fit:
    """`floor` is the least that the drift can be, and `smallest` the least step that matters."""
    floor = max(floor, _ROUNDING)
    if len(logs) <= LASTING:
        return _fitted(logs, np.ones(len(logs), bool), [0, len(logs)], floor)
    usual = _is_usual(logs, max(rough := _rough_drift(logs, floor), smallest / _ODD))
    count = int(usual.sum())
    edges = _partition(logs[usual], 2 * math.log(count) * rough**2 + smallest**2)
    # The search is generous. Each step must then beat the drift, with the risk shared by all the places that it tried.
    while len((found := _fitted(logs, usual, edges, floor)).levels) > 1:
        needed = t_quantile(found.df, _RISK / (count - 2 * LASTING + 1))
        strengths = [_strength(logs, found, *pair, needed, smallest) for pair in pairwise(found.levels)]
        if min(strengths) > 1:
            break
        del edges[weakest := strengths.index(min(strengths)) + 1]
        for index in range(max(weakest - 1, 1), min(weakest + 1, len(edges) - 1)):  # its neighbours have more room now
            edges[index] = edges[index - 1] + _best_split(logs[usual][edges[index - 1] : edges[index + 1]])
    return found
