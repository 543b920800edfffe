"""The noise that interleaved configurations have in common.

A pair's few launches can agree by luck, so the other configurations lend it their evidence of the noise. One that is
far noisier says nothing of that pair, and is left out of its pool. A pair that is far noisier than most stands alone.
"""

import statistics
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from droidbench.analysis.verdicts.intervals import Difference

# Ratios of variances that are rarely chance. Leaving one out narrows an interval, so it takes more evidence.
_LEFT_OUT, _ALONE = 16, 9


class Pooled(NamedTuple):
    error: float  # standard, of a pair's difference
    df: int


class Pool:
    def __init__(self, series: Mapping[str, Mapping[int, float]], levels: Mapping[str, float]) -> None:
        """`levels` says how far each of the series of logarithms lies above the others."""
        blocks = sorted(set().union(*series.values()))
        table = np.array([[series[id_].get(block, np.nan) - levels[id_] for block in blocks] for id_ in levels])
        table = table[:, ~np.isnan(table).all(axis=0)]
        table -= [statistics.median(column[~np.isnan(column)].tolist()) for column in table.T]
        noise = np.nanvar(table, axis=1, ddof=1)
        self._noise, order = dict(zip(levels, noise.tolist(), strict=True)), noise.argsort()
        self._sorted_noise = noise[order]
        # Row k is for the quietest k + 1 configurations: what neither configuration nor block explains.
        known, counts = np.nan_to_num(table[order]), (~np.isnan(table[order])).cumsum(axis=0)
        self._squares = ((known**2).cumsum(axis=0) - known.cumsum(axis=0) ** 2 / counts.clip(1)).sum(axis=1).clip(0)
        self._dfs = (counts - 1).clip(0).sum(axis=1) - np.arange(len(order))

    def for_pair(self, one: str, other: str, gap: Difference) -> Pooled:
        own = gap.error**2 * gap.launches / 2
        loudest = max(_LEFT_OUT * own, self._noise[one], self._noise[other])
        row = int(self._sorted_noise.searchsorted(loudest, side="right")) - 1
        if own > _ALONE * self._sorted_noise[row // 2]:
            return Pooled(0, gap.df)
        df = max(int(self._dfs[row]), gap.df)
        return Pooled(float(np.sqrt(2 * self._squares[row] / df / gap.launches)), df)
