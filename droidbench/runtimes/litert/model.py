"""Read a .tflite model. The numbers are the slots of its schema's tables."""

import math
import struct
from collections import Counter
from pathlib import Path

from droidbench.models.binary import Binary, Malformed, as_shape
from droidbench.models.flatbuffer import Table
from droidbench.record.base import LITERT
from droidbench.record.model import ModelInfo, Signature, TensorInfo, narrowest_quantised
from droidbench.runtimes.litert.operators import BUILTIN_OPERATORS

_DTYPES = {
    0: "float32", 1: "float16", 2: "int32", 3: "uint8", 4: "int64", 5: "str", 6: "bool", 7: "int16", 8: "complex64",
    9: "int8", 10: "float64", 11: "complex128", 12: "uint64", 15: "uint32", 16: "uint16", 17: "int4", 18: "bfloat16",
    19: "int2", 20: "uint4",
}  # fmt: skip
_QUANTISED = {3: "int8", 9: "int8", 17: "int4", 19: "int2", 20: "int4", 21: "fp8", 22: "fp8"}


def read_tflite(file: Binary, path: Path) -> ModelInfo:
    if file.data[4:8] != b"TFL3":
        raise Malformed("it lacks the TFL3 mark of a LiteRT model")
    model = Table.root(file)
    filled = [_holds_data(file, buffer) for buffer in model.tables(4)]
    kinds = [_operator_name(code) for code in model.tables(1)]
    graphs = list(model.tables(2))
    try:
        signatures = tuple(_signature(graphs, each) for each in model.tables(7))
        first = signatures[0] if signatures else _signature(graphs, Table(file, None))
        operators = Counter(kinds[operator.number(0, "I")] for each in graphs for operator in each.tables(3))
        precision = _precision([tensor for each in graphs for tensor in each.tables(0)], filled)
    except IndexError:
        raise Malformed("it refers to a graph, tensor or operator that it does not have") from None
    if not first.outputs:
        raise Malformed("its graph has no outputs")
    return ModelInfo(
        name=path.stem,
        format="tflite",
        path=str(path),
        files=(str(path),),
        runtime=LITERT,
        inputs=first.inputs,
        outputs=first.outputs,
        signatures=signatures,
        operators=dict(operators),
        precision=precision,
    )


def _holds_data(file: Binary, buffer: Table) -> bool:
    # A model over 2 GB keeps its weights after the FlatBuffer, by offset and size.
    offset, size = buffer.number(1, "Q"), buffer.number(2, "Q")
    if offset > 1:
        file.require(offset, size)
    return offset > 1 or bool(buffer.places(0, 1))


def _operator_name(code: Table) -> str:
    number = max(code.number(0, "b"), code.number(3), 0)  # the byte came first, and ran out at 127
    builtin = BUILTIN_OPERATORS[number] if number < len(BUILTIN_OPERATORS) else f"BUILTIN_{number}"
    return (code.text(1) or builtin) if builtin == "CUSTOM" else builtin


def _signature(graphs: list[Table], signature: Table) -> Signature:
    graph = graphs[signature.number(4, "I")]
    tensors = list(graph.tables(0))

    def side(graph_slot: int, signature_slot: int) -> tuple[TensorInfo, ...]:
        aliases = {pair.number(1, "I"): pair.text(0) for pair in signature.tables(signature_slot)}
        return tuple(_tensor(tensors[index], aliases.get(index)) for index in graph.numbers(graph_slot, "I"))

    return Signature(name=signature.text(2), inputs=side(1, 0), outputs=side(2, 1))


def _scale_and_zero(tensor: Table) -> tuple[float, int] | tuple[None, None]:
    quantisation = tensor.table(4)
    if "int" not in _DTYPES.get(tensor.number(1, "b"), "") or len(quantisation.places(2)) != 1:
        return None, None
    (scale,) = struct.unpack("<f", quantisation.raw(2, 4))
    return (scale, next(iter(quantisation.numbers(3, "q")), 0)) if 0 < scale < math.inf else (None, None)


def _tensor(tensor: Table, alias: str | None) -> TensorInfo:
    shape = as_shape(tensor.numbers(7) or tensor.numbers(0))  # only the first tells which dimensions are free
    dtype, (scale, zero_point) = _DTYPES.get(tensor.number(1, "b")), _scale_and_zero(tensor)
    return TensorInfo(name=tensor.text(3), dtype=dtype, shape=shape, alias=alias, scale=scale, zero_point=zero_point)


def _precision(tensors: list[Table], filled: list[bool]) -> str:
    """Weights that are merely stored as fp16 are widened at load, so for floats the activations decide."""
    activations: Counter[str | None] = Counter()
    quantised = set()
    for tensor in tensors:
        kind, buffer = tensor.number(1, "b"), tensor.number(2, "I")
        if not (buffer and filled[buffer]):
            activations[_DTYPES.get(kind)] += 1
        elif kind in _QUANTISED and (tensor.table(4).places(2) or tensor.table(4).has(5)):  # scales, or blocks of them
            quantised.add(_QUANTISED[kind])
    return narrowest_quantised(quantised) or ("fp16" if activations["float16"] > activations["float32"] else "fp32")
