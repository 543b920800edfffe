"""What an ONNX graph means, whether it is saved as a .onnx or as a .ort."""

import math
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.models.binary import Malformed, as_shape
from droidbench.record.model import TensorInfo, narrowest_quantised

_DTYPES = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 8: "str", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 14: "complex64", 15: "complex128", 16: "bfloat16",
}  # fmt: skip
# The types of tensor that only quantised weights have.
_NARROW_TYPES = {
    17: "fp8", 18: "fp8", 19: "fp8", 20: "fp8", 21: "int4", 22: "int4", 23: "fp4", 25: "int2", 26: "int2",
}  # fmt: skip
# Quantised operators, by the start of their names. Those under 8 bits pack their weights into tensors of bytes.
_QUANTISED = dict.fromkeys((
    "QuantizeLinear", "DequantizeLinear", "DynamicQuantize", "QLinear", "QGemm", "QAttention", "ConvInteger",
    "MatMulInteger",
), "int8") | {"MatMulBnb4": "fp4", "MatMulBlockQuantizedFp4": "fp4", "MatMulFpQ4": "int4"}  # fmt: skip
_WITH_BITS = ("MatMulNBits", "GatherBlockQuantized", "QMoE")  # an attribute gives their width, or else it is 4
_MAX_NESTING = 32
_PLACEHOLDERS = ("", "?", "None", "-1")  # exporters' words for a free dimension that has no name
# Where a quantised tensor's scale is among an operator's inputs. Its zero point follows.
_SCALE_OF_FIRST_INPUT = {"DequantizeLinear": 1, "QLinearConv": 1, "QLinearMatMul": 1}
_SCALE_OF_OUTPUT = {"QuantizeLinear": 1, "QLinearConv": 6, "QLinearMatMul": 6}
_NUMBER_CODES = {1: "<f", 2: "<B", 3: "<b", 4: "<H", 5: "<h", 10: "<e"}

Node = tuple[str, Sequence[str], Sequence[str]]  # its type, inputs and outputs


@dataclass
class Census:
    """Of a graph's operators and constants, in If and Loop too."""

    operators: Counter[str] = field(default_factory=Counter)
    _weights: Counter[str | None] = field(default_factory=Counter)
    _widths: set[str | None] = field(default_factory=set)

    def add_operator(self, kind: str, attributes: Iterable[tuple[str, int]]) -> None:
        self.operators[kind] += 1
        if kind.startswith(_WITH_BITS):
            bits = next((value for name, value in attributes if name in ("bits", "expert_weight_bits")), 4)
            self._widths.add("int2" if bits <= 2 else "int4" if bits <= 4 else "int8")

    def add_constant(self, type_number: int, dimensions: list[int]) -> None:
        self._widths.add(_NARROW_TYPES.get(type_number))
        self._weights[_DTYPES.get(type_number)] += math.prod(as_shape(dimensions))

    @property
    def precision(self) -> str:
        named = {width for start, width in _QUANTISED.items() for kind in self.operators if kind.startswith(start)}
        floats = "fp16" if self._weights["float16"] > self._weights["float32"] else "fp32"
        return narrowest_quantised(self._widths | named) or floats


def check_nesting(depth: int) -> None:
    if depth > _MAX_NESTING:
        raise Malformed(f"its graphs are nested past the limit of {_MAX_NESTING}")


def has_bodies(kind: str) -> bool:
    """Other operators' attributes hold no tensors or graphs, and those of tree ensembles are very long."""
    return kind in ("Constant", "ConstantOfShape", "If", "Loop", "Scan", "SequenceMap") or kind.endswith("Search")


def tensor_info(name: str, type_number: int, dimensions: list[tuple[int, str]] | None) -> TensorInfo:
    """A dimension is its size, or -1 and its name."""
    names = tuple(None if size >= 0 or text in _PLACEHOLDERS else text for size, text in dimensions or ())
    shape = None if dimensions is None else as_shape([size for size, _ in dimensions])
    return TensorInfo(name=name, dtype=_DTYPES.get(type_number), shape=shape, dim_names=names if any(names) else ())


def one_number(type_number: int, data: bytes) -> float | None:
    code = _NUMBER_CODES.get(type_number)
    return struct.unpack(code, data)[0] if code and len(data) == struct.calcsize(code) else None


def with_scales(
    tensors: Iterable[TensorInfo], nodes: Iterable[Node], constant: Callable[[str], float | None]
) -> tuple[TensorInfo, ...]:
    """ONNX gives a tensor no scale. The operator that makes or takes it has one, among its constants."""
    tensors = tuple(tensors)
    narrow = {each.name for each in tensors if each.dtype in ("int8", "uint8", "int16", "uint16")}
    operands: dict[str, Sequence[str]] = {}
    for kind, inputs, outputs in nodes if narrow else ():
        for names, places in ((inputs, _SCALE_OF_FIRST_INPUT), (outputs, _SCALE_OF_OUTPUT)):
            if kind in places and names and names[0] in narrow:
                operands[names[0]] = inputs[places[kind] :]

    def scaled(tensor: TensorInfo) -> TensorInfo:
        scale_name, zero_name, *_ = *operands.get(tensor.name, ()), "", ""
        scale, zero = constant(scale_name) if scale_name else None, constant(zero_name) if zero_name else 0
        if scale is None or zero is None or not 0 < scale < math.inf or not math.isfinite(zero):
            return tensor
        return replace(tensor, scale=float(scale), zero_point=int(zero))

    return tuple(map(scaled, tensors))
