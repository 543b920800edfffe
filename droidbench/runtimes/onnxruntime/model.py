"""Read an ONNX model. The numbers are the fields of onnx.proto."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from droidbench.models.binary import Binary, Malformed
from droidbench.models.protobuf import Message
from droidbench.models.weights import beside
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.onnxruntime import decoder
from droidbench.runtimes.onnxruntime.graph import (
    Census,
    Node,
    check_nesting,
    has_bodies,
    one_number,
    tensor_info,
    with_scales,
)

COMPILED_PART = "EPContext"


def read_onnx(file: Binary, path: Path) -> ModelInfo:
    model = Message(file)
    if not (model.has(7) and model.has(8)):
        raise Malformed("it has no graph or no operator set, so it is cut short or is not an ONNX model")
    graph, census, files = model.message(7), Census(), {str(path): None}
    for tensor in _walk(graph, census):
        census.add_constant(tensor.integer(2), tensor.integers(1))
        if tensor.integer(14) == 1:
            files[str(_external_file(tensor, path))] = None
    files |= dict.fromkeys(str(beside(path, name)) for name in _compiled_files(graph))
    # Before IR version 4 every weight is listed among the inputs too.
    constants = {tensor.text(8): tensor for tensor in _initializers(graph)}
    inputs = [_tensor(value) for value in graph.messages(11) if value.text(1) not in constants]
    outputs = [_tensor(value) for value in graph.messages(12)]
    if not outputs:
        raise Malformed("its graph has no outputs")
    ends = with_scales([*inputs, *outputs], map(_node, graph.messages(1)), lambda name: _number(constants.get(name)))
    info = ModelInfo(
        name=path.stem,
        format="onnx",
        path=str(path),
        files=tuple(files),
        runtime=ONNXRUNTIME,
        inputs=ends[: len(inputs)],
        outputs=ends[len(inputs) :],
        operators=dict(census.operators),
        precision=census.precision,
    )
    return replace(info, language=decoder.language(info)) if decoder.is_decoder(info) else info


def _initializers(graph: Message) -> Iterator[Message]:
    yield from graph.messages(5)
    yield from (sparse.message(1) for sparse in graph.messages(15))


def _walk(graph: Message, census: Census, depth: int = 0) -> Iterator[Message]:
    """Yield every constant tensor and count every operator, in If and Loop too."""
    check_nesting(depth)
    yield from _initializers(graph)
    for node in graph.messages(1):
        kind = node.text(4)
        census.add_operator(kind, ((each.text(1), each.integer(3)) for each in node.messages(5)))
        for attribute in node.messages(5) if has_bodies(kind) else ():
            yield from attribute.messages(5)
            for body in attribute.messages(6):
                yield from _walk(body, census, depth + 1)


def _compiled_files(graph: Message) -> Iterator[str]:
    """A part that was compiled for an NPU may lie in a file beside the graph."""
    for node in (node for node in graph.messages(1) if node.text(4) == COMPILED_PART):
        given = {attribute.text(1): attribute for attribute in node.messages(5)}
        is_apart = "embed_mode" in given and not given["embed_mode"].integer(3) and "ep_cache_context" in given
        if is_apart and (name := given["ep_cache_context"].text(4)):
            yield name


def _node(node: Message) -> Node:
    inputs, outputs = ([name.decode(errors="replace") for name in node.raw(side)] for side in (1, 2))
    return node.text(4), inputs, outputs


def _number(tensor: Message | None) -> float | None:
    """It is saved as bytes, as packed floats, or as an integer, which for a float16 holds its bits."""
    if tensor is None or any(size != 1 for size in tensor.integers(1)):
        return None
    kind = tensor.integer(2)
    if not tensor.has(5):
        return one_number(kind, b"".join(tensor.raw(9) or tensor.raw(4)))
    return one_number(kind, (tensor.integer(5) & 0xFFFF).to_bytes(2, "little")) if kind == 10 else tensor.integer(5)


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
    dimensions = [(each.integer(1, default=-1), each.text(2)) for each in kind.message(2).messages(1)]
    return tensor_info(value.text(1), kind.integer(1), dimensions if kind.has(2) else None)
