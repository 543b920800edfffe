"""The quantiles that intervals need."""

import functools
import math

import numpy as np

RISK = 0.05  # that an interval misses
_EXACT_DF = 64  # above it Tukey's quantile hardly moves, and is worth no more integrals


@functools.cache
def t_quantile(df: float, risk: float = RISK) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, 1 - risk / 2))


def tukey_quantile(groups: int, df: int, risk: float = RISK) -> float:
    """What takes the place of t when any pair of `groups` may be compared: the studentized range over root 2.

    scipy.stats has it, but takes seconds to import and to integrate it. The tests hold this to scipy's values.
    """
    if groups <= 2:
        return t_quantile(df, risk)
    return _studentized_range(groups, df if df < _EXACT_DF else df - df % 2 ** (df.bit_length() - 4), risk) / math.sqrt(
        2
    )


@functools.cache
def _studentized_range(groups: int, df: int, risk: float) -> float:
    from scipy.special import chdtri, ndtr

    nodes, weights = np.polynomial.legendre.leggauss(96)
    z, z_weights = nodes * 8, weights * 8 * np.exp(-((nodes * 8) ** 2) / 2) / math.sqrt(2 * math.pi)
    shares = (nodes + 1) / 2
    # The estimated deviation over the true one, at quantiles that crowd into the small values, which make the tail.
    scales, scale_weights = np.sqrt(chdtri(df, 1 - shares**2) / df), weights * shares
    low, high = 1.0, 4096.0
    for _ in range(18):
        middle = math.sqrt(low * high)
        within = groups * (ndtr(z) - ndtr(z - middle * scales[:, None])) ** (groups - 1) @ z_weights
        low, high = (middle, high) if within @ scale_weights < 1 - risk else (low, middle)
    return high
