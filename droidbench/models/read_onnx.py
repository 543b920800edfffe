"""Read an ONNX model. The numbers are the fields of onnx.proto."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from droidbench.models.binary import Binary, Malformed, as_shape
from droidbench.models.protobuf import Message
from droidbench.models.weights import beside
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.model import ModelInfo, TensorInfo

_DTYPES = {
    1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64", 8: "str", 9: "bool",
    10: "float16", 11: "float64", 12: "uint32", 13: "uint64", 14: "complex64", 15: "complex128", 16: "bfloat16",
}  # fmt: skip
_QUANTISED = (
    "QuantizeLinear", "DequantizeLinear", "DynamicQuantize", "QLinear", "QGemm", "QAttention", "ConvInteger",
    "MatMulInteger", "MatMulNBits",
)  # fmt: skip
_MAX_NESTING = 32


def read_onnx(file: Binary, path: Path, name: str) -> ModelInfo:
    model = Message(file)
    if not (model.has(7) and model.has(8)):
        raise Malformed("it has no graph or no operator set, so it is cut short or is not an ONNX model")
    graph = model.message(7)
    operators: Counter[str] = Counter()
    weights: Counter[str | None] = Counter()
    files = {str(path): None}
    for tensor in _walk(graph, operators):
        weights[_DTYPES.get(tensor.integer(2))] += math.prod(as_shape(tensor.integers(1)))
        if tensor.integer(14) == 1:
            files[str(_external_file(tensor, path))] = None
    # Before IR version 4 every weight is listed among the inputs too.
    constants = {tensor.text(8) for tensor in _initializers(graph)}
    outputs = tuple(_tensor(value) for value in graph.messages(12))
    if not outputs:
        raise Malformed("its graph has no outputs")
    quantised = any(kind.startswith(_QUANTISED) for kind in operators)
    return ModelInfo(
        name=name,
        format="onnx",
        path=str(path),
        files=tuple(files),
        runtime=ONNXRUNTIME,
        inputs=tuple(_tensor(value) for value in graph.messages(11) if value.text(1) not in constants),
        outputs=outputs,
        operators=dict(operators),
        precision="int8" if quantised else "fp16" if weights["float16"] > weights["float32"] else "fp32",
    )


def _initializers(graph: Message) -> Iterator[Message]:
    yield from graph.messages(5)
    yield from (sparse.message(1) for sparse in graph.messages(15))


def _walk(graph: Message, operators: Counter[str], depth: int = 0) -> Iterator[Message]:
    """Yield every constant tensor and count every operator, those in the bodies of If and Loop too."""
    if depth > _MAX_NESTING:
        raise Malformed(f"its graphs are nested past the limit of {_MAX_NESTING}")
    yield from _initializers(graph)
    for node in graph.messages(1):
        kind = node.text(4)
        operators[kind] += 1
        # Other operators' attributes hold no tensors, and those of tree ensembles are very long.
        if kind in ("Constant", "ConstantOfShape", "If", "Loop", "Scan", "SequenceMap") or kind.endswith("Search"):
            for attribute in node.messages(5):
                yield from attribute.messages(5)
                for body in attribute.messages(6):
                    yield from _walk(body, operators, depth + 1)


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
