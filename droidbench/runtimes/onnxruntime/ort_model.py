"""Read a .ort, ONNX Runtime's own format for phones. The numbers are the slots of its schema's tables."""

from pathlib import Path

from droidbench.models.binary import Binary, Malformed
from droidbench.models.flatbuffer import Table
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.onnxruntime.graph import (
    Census,
    check_nesting,
    has_bodies,
    one_number,
    tensor_info,
    with_scales,
)

_TENSOR, _SIZED = 1, 1  # among the kinds of type, and of dimension


def is_ort(head: bytes) -> bool:
    return head[4:8] == b"ORTM"


def read_ort(file: Binary, path: Path) -> ModelInfo:
    if not is_ort(file.data[:8]):
        raise Malformed("it lacks the ORTM mark of ONNX Runtime's format")
    model = Table.root(file).table(1)
    # These are written first, and so lie at the end of the file: reading them shows that it is whole.
    for table, slot in ((Table.root(file), 0), (model, 2), *((each, 0) for each in model.tables(1))):
        table.places(slot, 1)
    graph, census = model.table(7), Census()
    _count(graph, census)
    constants = {tensor.text(0): tensor for tensor in _initializers(graph)}
    values = {value.text(0): value for value in graph.tables(1)}
    try:
        inputs = [_tensor(values[name]) for name in graph.texts(5) if name not in constants]
        outputs = [_tensor(values[name]) for name in graph.texts(6)]
    except KeyError:
        raise Malformed("it refers to a tensor that it does not have") from None
    if not outputs:
        raise Malformed("its graph has no outputs")
    nodes = ((node.text(5), list(node.texts(8)), list(node.texts(9))) for node in graph.tables(2))
    ends = with_scales([*inputs, *outputs], nodes, lambda name: _number(constants.get(name)))
    return ModelInfo(
        name=path.stem,
        format="ort",
        path=str(path),
        files=(str(path),),
        runtime=ONNXRUNTIME,
        inputs=ends[: len(inputs)],
        outputs=ends[len(inputs) :],
        operators=dict(census.operators),
        precision=census.precision,
    )


def _initializers(graph: Table) -> list[Table]:
    return [*graph.tables(0), *(sparse.table(0) for sparse in graph.tables(7))]


def _count(graph: Table, census: Census, depth: int = 0) -> None:
    check_nesting(depth)
    for tensor in _initializers(graph):
        census.add_constant(tensor.number(3), tensor.numbers(2, "q"))
    for node in graph.tables(2):
        kind = node.text(5)
        census.add_operator(kind, ((each.text(0), each.number(4, "q")) for each in node.tables(10)))
        for attribute in node.tables(10) if has_bodies(kind) else ():
            if attribute.has(7):
                _count(attribute.table(7), census, depth + 1)


def _number(tensor: Table | None) -> float | None:
    return one_number(tensor.number(3), tensor.raw(4)) if tensor and len(tensor.places(4, 1)) <= 4 else None


def _tensor(value: Table) -> TensorInfo:
    if value.table(2).number(1, "B") != _TENSOR:
        return TensorInfo(name=value.text(0))
    kind = value.table(2).table(2)
    sizes = (dimension.table(0) for dimension in kind.table(1).tables(0))
    dimensions = [(size.number(1, "q") if size.number(0, "b") == _SIZED else -1, size.text(2)) for size in sizes]
    return tensor_info(value.text(0), kind.number(0), dimensions if kind.has(1) else None)
