"""Models that work on a stream: a state that is carried from round to round, and audio."""

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.plan.toml_file import suggestion
from droidbench.record.base import Notice, Shape
from droidbench.record.launch import Measurement
from droidbench.record.metrics import REAL_TIME
from droidbench.record.model import ModelInfo, TensorInfo, by_name
from droidbench.record.plan import Configuration


def carried(typed: Mapping[str, str], info: ModelInfo) -> dict[str, str]:
    """The input that each output of --carry becomes."""
    outputs, inputs, found = by_name(info.outputs), by_name(info.inputs), dict[str, str]()
    for source, target in typed.items():
        if source.count("*") != target.count("*") or source.count("*") > 3:
            raise UsageError(
                f"--carry {source}={target} needs * alike on both sides.", "Write it like 'present.*=past.*'."
            )
        pattern = re.compile(re.escape(source).replace(r"\*", "(.*)"))
        if not (matches := list(filter(None, map(pattern.fullmatch, outputs)))):
            cure = "The output comes first: --carry OUTPUT=INPUT." if source in inputs else suggestion(source, outputs)
            raise UsageError(f"{info.name} has no output named {source!r}.", cure)
        wanted: dict[TensorInfo, list[str]] = {}  # an output may match under several of its names
        for match in matches:
            parts = zip(target.split("*"), (*match.groups(), ""), strict=True)
            wanted.setdefault(outputs[match[0]], []).append("".join(map("".join, parts)))
        for output, names in wanted.items():
            if (name := next((each for each in names if each in inputs), names[0])) not in inputs:
                raise UsageError(f"{info.name} has no input named {name!r}.", suggestion(name, inputs))
            _check_fits(output, inputs[name])
            if found.setdefault(output.name, inputs[name].name) != inputs[name].name:
                raise UsageError(f"--carry gives the output {output.name} to two inputs.", "Keep one.")
    if len(set(found.values())) < len(found):
        raise UsageError("--carry gives two outputs to one input.", "Keep one.")
    return found


def check_unvaried(asked: Configuration, info: ModelInfo) -> None:
    """A carried input has the shape of the last round's output, whatever --vary would call that round."""
    for tensor, *shapes in zip(info.inputs, asked.input_shapes or (), *asked.more_shapes, strict=False):
        if tensor.name in asked.carry.values() and len(set(shapes)) > 1:
            message = f"--vary changes the shape of {tensor.name}, which --carry takes from the last round."
            raise UsageError(message, "Use --dim for the size at which it starts, or leave out --carry.")


def _check_fits(output: TensorInfo, input: TensorInfo) -> None:
    sizes = list(zip(output.shape or (), input.shape or (), strict=False))
    ranks = {len(each.shape) for each in (output, input) if each.shape is not None}
    is_alike = (output.dtype, output.scale, output.zero_point) == (input.dtype, input.scale, input.zero_point)
    if not is_alike or len(ranks) > 1 or any(one != other and min(one, other) >= 0 for one, other in sizes):
        said = [
            f"{it.name} is {it.dtype} {it.shape_text}" + f" at a scale of {it.scale}" * bool(it.scale)
            for it in (output, input)
        ]
        raise UsageError(f"The output {said[0]}, and the input {said[1]}.", "--carry needs two that agree.")


@dataclass(frozen=True)
class Audio:
    is_output: bool
    position: int  # since a conversion may rename a tensor
    rate_hz: float

    def seconds(self, shape: Shape) -> float:
        """Time is the longest dimension. The first is a batch of clips, and any other holds channels."""
        if not math.prod(shape):
            return 0
        length = max(shape, default=1)
        return length * (shape[0] if len(shape) > 1 and shape[0] != length else 1) / self.rate_hz

    def measured(self, measurement: Measurement, inputs: Sequence[Sequence[Shape]]) -> Measurement:
        """Add the seconds of audio in a round, and the seconds that each of them took. `inputs` are each turn's."""
        outputs = [[it.shape for it in turn] for turn in measurement.outputs_by_set or [measurement.outputs]]
        turns = outputs if self.is_output else inputs
        rounds = [measurement.rounds_ms[turn :: len(turns)] for turn in range(len(turns))]
        if not all(rounds) or any(len(shapes) <= self.position for shapes in turns):
            return measurement
        if not (seconds := statistics.fmean(self.seconds(shapes[self.position]) for shapes in turns)):
            notice = Notice("no_audio", "The tensor of --audio is empty, so there is no real-time factor.")
            return replace(measurement, notices=(*measurement.notices, notice))
        factor = statistics.fmean(map(statistics.median, rounds)) / 1000 / seconds
        return replace(measurement, metrics={**measurement.metrics, "audio_s": (seconds,), REAL_TIME.name: (factor,)})


def audio_of(typed: Mapping[str, float], info: ModelInfo) -> Audio | None:
    for name, rate_hz in typed.items():
        for is_output, tensors in ((False, info.inputs), (True, info.outputs)):
            if tensor := by_name(tensors).get(name):
                return Audio(is_output, tensors.index(tensor), rate_hz)
        known = by_name((*info.inputs, *info.outputs))
        raise UsageError(f"{info.name} has no input or output named {name!r}.", suggestion(name, known))
    return None
