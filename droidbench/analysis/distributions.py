"""The quantiles that 95% intervals need."""

import functools
import math

import numpy as np


@functools.cache
def t_quantile(df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, 0.975))


@functools.cache
def tukey_quantile(groups: int, df: int) -> float:
    """What takes the place of t when any pair of `groups` may be compared: the studentized range over root 2.

    scipy.stats has it, but takes seconds to import and to integrate it. The tests hold this to scipy's values.
    """
    if groups <= 2:
        return t_quantile(df)
    from scipy.special import chdtri, ndtr

    nodes, weights = np.polynomial.legendre.leggauss(96)
    z, z_weights = nodes * 8, weights * 8 * np.exp(-((nodes * 8) ** 2) / 2) / math.sqrt(2 * math.pi)
    shares = (nodes + 1) / 2
    # The estimated deviation over the true one, at quantiles that crowd into the small values, which make the tail.
    scales, scale_weights = np.sqrt(chdtri(df, 1 - shares**2) / df), weights * shares
    low, high = 0.0, 64.0
    for _ in range(24):
        middle = (low + high) / 2
        within = groups * (ndtr(z) - ndtr(z - middle * scales[:, None])) ** (groups - 1) @ z_weights
        low, high = (middle, high) if within @ scale_weights < 0.95 else (low, middle)
    return high / math.sqrt(2)
