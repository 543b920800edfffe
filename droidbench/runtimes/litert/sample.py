"""Write .tflite models of convolutions, ReLUs and pools. Their layout is NHWC, and their batch is 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import flatbuffers
import numpy as np

from droidbench.models import network as layers
from droidbench.record.base import Shape
from droidbench.runtimes.litert.operators import BUILTIN_OPERATORS

_OPERATORS = ("CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "RELU")
# For each of them, the type of its options' table, and that table's integers: strides of 1, or a window of 2 by 2.
_OPTIONS: Sequence[tuple[int, dict[int, int]]] = (
    (1, {1: 1, 2: 1}),
    (2, {1: 1, 2: 1, 3: 1}),
    (5, {1: 2, 2: 2, 3: 2, 4: 2}),
    (0, {}),
)


class _Writer:
    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()
        self.tensors: list[int] = []
        self.buffers = [self.table()]  # the first is empty, by convention

    def table(
        self,
        offsets: Mapping[int, int] | None = None,
        ints: Mapping[int, int] | None = None,
        small: Mapping[int, int] | None = None,
    ) -> int:
        """Write a table from its slots: those that point elsewhere, those of 32 bits, and those of 8."""
        self.builder.StartObject(8)
        for slot, value in (offsets or {}).items():
            self.builder.PrependUOffsetTRelativeSlot(slot, value, 0)
        for slot, value in (ints or {}).items():
            self.builder.PrependInt32Slot(slot, value, 0)
        for slot, value in (small or {}).items():
            self.builder.PrependInt8Slot(slot, value, 0)
        return int(self.builder.EndObject())

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def integers(self, values: Sequence[int]) -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, np.int32)))

    def tensor(self, name: str, shape: Shape, data: layers.Floats | None = None) -> int:
        if data is not None:
            self.builder.Prep(16, data.nbytes)  # the schema asks for this alignment
            self.buffers.append(self.table({0: self.builder.CreateByteVector(data.astype("<f4").tobytes())}))
        offsets = {0: self.integers(shape), 3: self.builder.CreateString(name)}
        self.tensors.append(self.table(offsets, {2: 0 if data is None else len(self.buffers) - 1}))
        return len(self.tensors) - 1

    def operator(self, layer: layers.Layer, x: int, y: int) -> int:
        inputs = [x]
        if isinstance(layer, layers.Conv) and layer.stride == 1 and layer.bias is not None:
            kind = "DEPTHWISE_CONV_2D" if layer.depthwise else "CONV_2D"
            weights = layer.weights.transpose((1, 2, 3, 0) if layer.depthwise else (0, 2, 3, 1))
            inputs += [self.tensor(f"weight{len(self.tensors)}", each.shape, each) for each in (weights, layer.bias)]
        elif isinstance(layer, layers.MaxPool | layers.Relu):
            kind = "MAX_POOL_2D" if isinstance(layer, layers.MaxPool) else "RELU"
        else:
            raise ValueError(f"no .tflite form for this {type(layer).__name__}")
        options_type, options = _OPTIONS[_OPERATORS.index(kind)]
        offsets = {1: self.integers(inputs), 2: self.integers([y])}
        if options_type:
            offsets[4] = self.table(ints=options)
        return self.table(offsets, {0: _OPERATORS.index(kind)}, {3: options_type})


def write_tflite(network: layers.Network, path: Path) -> None:
    writer = _Writer()
    shapes = [(1, *shape[2:], shape[1]) for shape in (network.input_shape, *network.shapes())]
    names = ["input", *(f"layer{index}" for index in range(1, len(network.layers))), "output"]
    ends = [writer.tensor(name, shape) for name, shape in zip(names, shapes, strict=True)]
    operators = [writer.operator(layer, *ends[index : index + 2]) for index, layer in enumerate(network.layers)]
    tensors, inputs, outputs = writer.tables(writer.tensors), writer.integers(ends[:1]), writer.integers(ends[-1:])
    graph = writer.table({0: tensors, 1: inputs, 2: outputs, 3: writer.tables(operators)})
    codes = [writer.table(ints={3: code}, small={0: code}) for code in map(BUILTIN_OPERATORS.index, _OPERATORS)]
    model = writer.table({1: writer.tables(codes), 2: writer.tables([graph]), 4: writer.tables(writer.buffers)}, {0: 3})
    writer.builder.Finish(model, file_identifier=b"TFL3")
    path.write_bytes(writer.builder.Output())
