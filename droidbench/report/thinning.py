"""Make a long or spiky series fit to draw, without hiding a spike."""

import numpy as np

from droidbench.analysis.timing import Floats


def thinned(values: Floats, points: int) -> tuple[Floats, Floats]:
    """The places and values of at most `points` of them: the lowest and the highest of each stretch, in order."""
    if len(values) <= points:
        return np.arange(len(values), dtype=float), values
    width = -(-len(values) // max(points // 2, 1))
    rows = np.append(values, [values[-1]] * (-len(values) % width)).reshape(-1, width)
    offsets = np.arange(len(rows)) * width
    places = np.unique([offsets + rows.argmin(1), offsets + rows.argmax(1)])
    return places.astype(float), values[places]


def ceiling(measured: Floats, every: Floats) -> float:
    """The top of a scale on which ordinary rounds stay readable: the highest round within twice the upper quartile."""
    ordinary = 2 * np.sort(measured)[(len(measured) - 1) * 3 // 4]
    if every.max() <= 1.2 * ordinary:  # cutting off so little would gain no room
        return float(every.max())
    return float(every[every <= max(ordinary, every.min())].max())
