"""What a result says of its tensors: the outputs' shapes, each shape's time, and audio."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from droidbench.analysis.result import Result, Score
from droidbench.analysis.timing import by_turn, geometric_mean, measurements
from droidbench.record.base import Notice, Shape
from droidbench.record.metrics import REAL_TIME, Metric
from droidbench.text import shape_text

_AUDIO = Metric(name="audio_s", title="audio", unit="s")


@dataclass(frozen=True)
class OutputShape:
    name: str
    dtype: str
    shape: Shape


@dataclass(frozen=True)
class ShapeTime:
    dims: dict[str, int]
    median_ms: float | None


def outputs(result: Result) -> list[OutputShape]:
    """As its first launch gave them."""
    first = next((each.outputs for each in measurements(result.launches) if each.outputs), ())
    return [OutputShape(each.name, each.dtype, each.shape) for each in first]


def growth(result: Result) -> Iterator[Notice]:
    """A cache that grows has the size of its label in the first round alone."""
    asked, info, found = result.configuration, result.model, outputs(result)
    if not (asked.carry and info):
        return
    info = info.with_signature(asked.signature) if asked.signature else info
    given = dict(zip((each.name for each in info.inputs), asked.input_shapes or (), strict=False))
    shapes = {each.name: it.shape for each, it in zip(info.outputs, found, strict=False)}
    shapes |= {each.name: each.shape for each in found}  # unless a conversion has renamed them
    if name := next((to for name, to in asked.carry.items() if shapes.get(name, given.get(to)) != given.get(to)), None):
        yield Notice(
            "state_grows",
            f"The carried {name} is {shape_text(given.get(name, ()))} in the first round alone, and then grows. The "
            f"latency is over {result.repeats} rounds of that, so it depends on --repeats. To time one size, leave "
            "out --carry.",
        )


def by_shape(result: Result) -> list[ShapeTime]:
    """With --vary. As with the latency, each launch gives its median, and their geometric mean is taken."""
    vary = result.configuration.vary
    turns = list(zip(*vary.values(), strict=True))
    medians: dict[tuple[int, ...], list[float]] = {turn: [] for turn in turns}
    for launch in (each for each in measurements(result.launches) if each.input_sets == len(turns)):
        rounds: defaultdict[tuple[int, ...], list[float]] = defaultdict(list)
        for turn, each in zip(turns, by_turn(launch), strict=True):
            rounds[turn] += each
        for turn in (turn for turn in rounds if rounds[turn]):
            medians[turn].append(statistics.median(rounds[turn]))
    return [ShapeTime(dict(zip(vary, turn, strict=True)), geometric_mean(each)) for turn, each in medians.items()]


def real_time_factor(result: Result) -> float | None:
    has_metrics = any(each.metrics for each in measurements(result.launches))
    return Score.of(REAL_TIME, result.launches).value if has_metrics else None


def audio_s(result: Result) -> float | None:
    return Score.of(_AUDIO, result.launches).value
