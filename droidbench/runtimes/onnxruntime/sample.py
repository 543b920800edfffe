"""Write ONNX models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from droidbench.models import network as layers
from droidbench.record.base import Shape


class OnnxGraph:
    """Builds a graph, node by node. Each method returns the name of the tensor that it adds."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str, shape: Shape, dtype: str = "float32") -> str:
        self._inputs.append(_value(name, shape, dtype))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        self._constants.append(onnx.numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def node(self, kind: str, *inputs: str | NDArray[Any], name: str | None = None, **attributes: Any) -> str:
        """Add an operator. An array among its inputs becomes a constant."""
        name = name or f"{kind.lower()}{1 + sum(node.op_type == kind for node in self._nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._nodes.append(onnx.helper.make_node(kind, names, [name], name=name, **attributes))
        return name

    def layer(self, layer: layers.Layer, x: str, name: str | None = None) -> str:
        if isinstance(layer, layers.Conv):
            operands = [layer.weights] if layer.bias is None else [layer.weights, layer.bias]
            window = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
            group = len(layer.weights) if layer.depthwise else 1
            return self.node("Conv", x, *operands, name=name, group=group, **window)
        if isinstance(layer, layers.BatchNorm):
            statistics = (layer.scale, layer.offset, layer.mean, layer.variance)
            return self.node("BatchNormalization", x, *statistics, name=name, epsilon=layers.EPSILON)
        if isinstance(layer, layers.Dense):
            return self.node("Gemm", self.node("Flatten", x), layer.weights, layer.bias, name=name)
        if isinstance(layer, layers.MaxPool):
            return self.node("MaxPool", x, name=name, kernel_shape=[2, 2], strides=[2, 2])
        return self.node(type(layer).__name__, x, name=name)

    def save(self, path: Path, outputs: Mapping[str, Shape], dtypes: Mapping[str, str] | None = None) -> Path:
        """Write the model. An output is float32 unless `dtypes` names it."""
        values = [_value(name, shape, (dtypes or {}).get(name, "float32")) for name, shape in outputs.items()]
        graph = onnx.helper.make_graph(self._nodes, path.stem, self._inputs, values, self._constants)
        # Old versions, which every ONNX Runtime for Android reads.
        versions: dict[str, Any] = {"ir_version": 8, "opset_imports": [onnx.helper.make_opsetid("", 13)]}
        path.write_bytes(onnx.helper.make_model(graph, producer_name="droidbench", **versions).SerializeToString())
        return path


def _value(name: str, shape: Shape, dtype: str) -> onnx.ValueInfoProto:
    sizes = [size if size >= 0 else None if axis else "batch" for axis, size in enumerate(shape)]
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), sizes)


def write_onnx(network: layers.Network, path: Path) -> None:
    graph = OnnxGraph()
    x = graph.input("input", network.input_shape)
    for index, layer in enumerate(network.layers, 1):
        x = graph.layer(layer, x, "output" if index == len(network.layers) else None)
    graph.save(path, {x: network.shapes()[-1]})
