"""Read an ONNX model. The numbers are the fields of onnx.proto."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from droidbench.models.binary import Binary, Malformed, as_shape
from droidbench.models.protobuf import Message
from droidbench.models.weights import beside
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.model import ModelInfo, TensorInfo, narrowest_quantised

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


def read_onnx(file: Binary, path: Path) -> ModelInfo:
    model = Message(file)
    if not (model.has(7) and model.has(8)):
        raise Malformed("it has no graph or no operator set, so it is cut short or is not an ONNX model")
    graph = model.message(7)
    operators: Counter[str] = Counter()
    weights: Counter[str | None] = Counter()
    quantised: set[str | None] = set()
    files = {str(path): None}
    for tensor in _walk(graph, operators, quantised):
        quantised.add(_NARROW_TYPES.get(tensor.integer(2)))
        weights[_DTYPES.get(tensor.integer(2))] += math.prod(as_shape(tensor.integers(1)))
        if tensor.integer(14) == 1:
            files[str(_external_file(tensor, path))] = None
    # Before IR version 4 every weight is listed among the inputs too.
    constants = {tensor.text(8) for tensor in _initializers(graph)}
    outputs = tuple(_tensor(value) for value in graph.messages(12))
    if not outputs:
        raise Malformed("its graph has no outputs")
    quantised |= {precision for start, precision in _QUANTISED.items() for kind in operators if kind.startswith(start)}
    return ModelInfo(
        name=path.stem,
        format="onnx",
        path=str(path),
        files=tuple(files),
        runtime=ONNXRUNTIME,
        inputs=tuple(_tensor(value) for value in graph.messages(11) if value.text(1) not in constants),
        outputs=outputs,
        operators=dict(operators),
        precision=narrowest_quantised(quantised) or ("fp16" if weights["float16"] > weights["float32"] else "fp32"),
    )


def _initializers(graph: Message) -> Iterator[Message]:
    yield from graph.messages(5)
    yield from (sparse.message(1) for sparse in graph.messages(15))


def _walk(graph: Message, operators: Counter[str], widths: set[str | None], depth: int = 0) -> Iterator[Message]:
    """Yield every constant tensor, count every operator and note the widths that they name, in If and Loop too."""
    if depth > _MAX_NESTING:
        raise Malformed(f"its graphs are nested past the limit of {_MAX_NESTING}")
    yield from _initializers(graph)
    for node in graph.messages(1):
        kind = node.text(4)
        operators[kind] += 1
        if kind.startswith(_WITH_BITS):
            given = (each.integer(3) for each in node.messages(5) if each.text(1) in ("bits", "expert_weight_bits"))
            bits = next(given, 4)
            widths.add("int2" if bits <= 2 else "int4" if bits <= 4 else "int8")
        # Other operators' attributes hold no tensors, and those of tree ensembles are very long.
        if kind in ("Constant", "ConstantOfShape", "If", "Loop", "Scan", "SequenceMap") or kind.endswith("Search"):
            for attribute in node.messages(5):
                yield from attribute.messages(5)
                for body in attribute.messages(6):
                    yield from _walk(body, operators, widths, depth + 1)


def _external_file(tensor: Message, model: Path) -> Path:
    where = {pair.text(1): pair.text(2) for pair in tensor.messages(13)}
    try:
        end = int(where.get("offset") or 0) + int(where.get("length") or 0)
    except ValueError:
        raise Malformed("the position of a weight in its external data is not a number") from None
    file = beside(model, where.get("location", ""))
    if file.stat().st_size < end:
        raise Malformed(f"its weights file {file.name} is cut short")
    return file


def _tensor(value: Message) -> TensorInfo:
    kind = value.message(2).message(1)
    sizes = [dimension.integer(1, default=-1) for dimension in kind.message(2).messages(1)]
    shape = as_shape(sizes) if kind.has(2) else None
    return TensorInfo(name=value.text(1), dtype=_DTYPES.get(kind.integer(1)), shape=shape)
