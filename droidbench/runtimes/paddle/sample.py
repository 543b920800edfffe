"""Write raw Paddle models, without Paddle. The numbers are the fields of framework.proto."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

from droidbench.models import network as layers
from droidbench.models.protobuf import encode
from droidbench.record.base import Shape
from droidbench.runtimes.paddle import fields
from droidbench.runtimes.paddle.fields import Attribute

_FEED, _FETCH = 9, 10


class PaddleGraph:
    """Builds a graph, operator by operator. Methods return the name of the tensor that they add."""

    def __init__(self) -> None:
        ends = (("feed", _FEED), ("fetch", _FETCH))
        self._variables = [encode(1, name) + encode(2, encode(1, kind)) + encode(3, 1) for name, kind in ends]
        self._feeds: list[bytes] = []
        self._operators: list[bytes] = []
        self._weights: dict[str, bytes] = {}

    def variable(self, shape: Shape, dtype: str = "float32", name: str = "", *, weight: bool = False) -> str:
        name = name or f"{'weight' if weight else 'tensor'}_{len(self._variables)}"
        self._variables.append(fields.variable(name, shape, dtype, weight=weight))
        return name

    def input(self, name: str, shape: Shape, dtype: str = "float32") -> str:
        self.variable(shape, dtype, name)
        # Paddle too writes the last input first.
        self._feeds.insert(0, fields.operator("feed", {"X": "feed"}, {"Out": name}, {"col": len(self._feeds)}))
        return name

    def constant(self, value: layers.Floats) -> str:
        name, description = self.variable(value.shape, weight=True), fields.description(value.shape, "float32")
        header = struct.pack("<IQIi", 0, 0, 0, len(description)) + description
        self._weights[name] = header + value.astype("<f4").tobytes()
        return name

    def operator(self, kind: str, inputs: Mapping[str, str], outputs: Mapping[str, str], **values: Attribute) -> str:
        self._operators.append(fields.operator(kind, inputs, outputs, values))
        return next(iter(outputs.values()))

    def layer(self, layer: layers.Layer, x: str, shape: Shape, name: str = "") -> str:
        """Add a layer whose output has this shape."""
        y = self.variable(shape, name=name)
        if isinstance(layer, layers.Conv):
            product = self.operator(
                "depthwise_conv2d" if layer.depthwise else "conv2d",
                {"Input": x, "Filter": self.constant(layer.weights)},
                {"Output": y if layer.bias is None else self.variable(shape)},
                strides=[layer.stride] * 2,
                paddings=[layer.padding] * 2,
                dilations=[1, 1],
                groups=len(layer.weights) if layer.depthwise else 1,
            )
            return product if layer.bias is None else self._add(product, layer.bias, y)
        if isinstance(layer, layers.BatchNorm):
            arrays = {"Scale": layer.scale, "Bias": layer.offset, "Mean": layer.mean, "Variance": layer.variance}
            inputs = {"X": x} | {slot: self.constant(array) for slot, array in arrays.items()}
            outputs = {"Y": y, "MeanOut": inputs["Mean"], "VarianceOut": inputs["Variance"]}
            outputs |= {slot: self.variable(shape[1:2]) for slot in ("SavedMean", "SavedVariance")}
            return self.operator(
                "batch_norm", inputs, outputs,
                epsilon=layers.EPSILON, momentum=0.9, is_test=True, use_global_stats=True, data_layout="NCHW",
            )  # fmt: skip
        if isinstance(layer, layers.Dense):
            # `mul` flattens by itself; the 2.13 converter crashes on `flatten` for x86.
            operands, outputs = {"X": x, "Y": self.constant(layer.weights)}, {"Out": self.variable(shape)}
            return self._add(self.operator("mul", operands, outputs, x_num_col_dims=1, y_num_col_dims=1), layer.bias, y)
        if isinstance(layer, layers.Relu):
            return self.operator("relu", {"X": x}, {"Out": y})
        if isinstance(layer, layers.Softmax):
            return self.operator("softmax", {"X": x}, {"Out": y}, axis=-1)
        whole = isinstance(layer, layers.GlobalAveragePool)
        return self.operator(
            "pool2d", {"X": x}, {"Out": y}, pooling_type="avg" if whole else "max", global_pooling=whole,
            ksize=[1, 1] if whole else [2, 2], strides=[1, 1] if whole else [2, 2], paddings=[0, 0],
            exclusive=True, adaptive=False, ceil_mode=False,
        )  # fmt: skip

    def _add(self, x: str, bias: layers.Floats, y: str) -> str:
        return self.operator("elementwise_add", {"X": x, "Y": self.constant(bias)}, {"Out": y}, axis=1)

    def save(self, folder: Path, outputs: Sequence[str], *, combined: bool = True) -> Path:
        """Write inference.pdmodel and .pdiparams, or else __model__ and a file for each weight."""
        fetches = [fields.operator("fetch", {"X": x}, {"Out": "fetch"}, {"col": col}) for col, x in enumerate(outputs)]
        block = encode(1, 0) + encode(2, -1) + b"".join(encode(3, variable) for variable in self._variables)
        block += b"".join(encode(4, operator) for operator in (*self._feeds, *self._operators, *fetches))
        graph = encode(1, block) + encode(4, encode(1, 0))
        files = {"__model__": graph, **self._weights}
        if combined:
            weights = b"".join(self._weights[name] for name in sorted(self._weights))
            files = {"inference.pdmodel": graph, "inference.pdiparams": weights}
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            (folder / name).write_bytes(data)
        return folder


def write_paddle(network: layers.Network, folder: Path, *, combined: bool = True) -> None:
    graph = PaddleGraph()
    x = graph.input("input", network.input_shape)
    for index, (layer, shape) in enumerate(zip(network.layers, network.shapes(), strict=True), 1):
        x = graph.layer(layer, x, shape, "output" if index == len(network.layers) else "")
    graph.save(folder, [x], combined=combined)
