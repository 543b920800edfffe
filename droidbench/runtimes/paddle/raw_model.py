"""Read a raw Paddle model: a graph, and its weights in one file or in one each. The numbers are framework.proto's."""

import math
from collections import Counter
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed, as_shape, mapped
from droidbench.models.protobuf import Message
from droidbench.models.weights import beside
from droidbench.record.base import PADDLE_LITE
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.paddle.locations import model_name, weights_of

# Paddle's number: NumPy's name, and the bytes of an element.
DTYPES = {
    0: ("bool", 1), 1: ("int16", 2), 2: ("int32", 4), 3: ("int64", 8), 4: ("float16", 2), 5: ("float32", 4),
    6: ("float64", 8), 20: ("uint8", 1), 21: ("int8", 1), 22: ("bfloat16", 2),
}  # fmt: skip
_TENSOR = 7
_QUANTISED = ("fake_quantize", "fake_dequantize", "fake_channel_wise", "quantize_linear", "dequantize_linear")


def tensor_info(name: str, dtype: int, sizes: list[int]) -> TensorInfo:
    return TensorInfo(name=name, dtype=DTYPES[dtype][0] if dtype in DTYPES else None, shape=as_shape(sizes))


def in_order(ends: list[tuple[int, str]], tensors: dict[str, TensorInfo]) -> tuple[TensorInfo, ...]:
    """Order a graph's inputs or outputs by their `col` attribute, which is not always the file's order."""
    return tuple(tensors.get(name, TensorInfo(name=name)) for _, name in sorted(ends))


def read_paddle(file: Binary, path: Path, params: Path | None = None) -> ModelInfo:
    params = params or weights_of(path)
    tensors: dict[str, TensorInfo] = {}
    weights: dict[str, str | None] = {}
    ends: dict[str, list[tuple[int, str]]] = {"feed": [], "fetch": []}
    operators: Counter[str] = Counter()
    for index, block in enumerate(Message(file).messages(1)):
        for variable in block.messages(3) if index == 0 else ():
            kind = variable.message(2)
            if kind.integer(1) == _TENSOR:
                description = kind.message(3).message(1)
                tensor = tensor_info(variable.text(1), description.integer(1), description.integers(2))
                tensors[tensor.name] = tensor
                if variable.integer(3):
                    weights[tensor.name] = tensor.dtype
        for operator in block.messages(4):
            if (type_name := operator.text(3)) not in ends:
                operators[type_name] += 1
            elif index == 0:
                column = next((each.integer(3) for each in operator.messages(4) if each.text(1) == "col"), 0)
                ends[type_name].append((column, operator.message(2 if type_name == "feed" else 1).text(2)))
    if not ends["fetch"]:
        raise Malformed("it has no outputs, so it is not a Paddle model exported for inference")
    types = Counter(weights.values())
    quantised = any(kind.startswith(_QUANTISED) for kind in operators)
    return ModelInfo(
        name=model_name(path),
        format="paddle",
        path=str(path),
        params=str(params) if params else None,
        files=tuple(map(str, (path, *_weights_files(path, params, sorted(weights))))),
        runtime=PADDLE_LITE,
        inputs=in_order(ends["feed"], tensors),
        outputs=in_order(ends["fetch"], tensors),
        operators=dict(operators),
        precision="int8" if quantised else "fp16" if types["float16"] > types["float32"] else "fp32",
    )


def _weights_files(graph: Path, params: Path | None, names: list[str]) -> list[Path]:
    if params:
        _check_weights(params, len(names), graph)
        return [params]
    if names and not any((graph.parent / name).is_file() for name in names):
        raise UsageError(
            f"The weights of {graph} are missing.",
            f"Put {graph.stem + '.pdiparams' if graph.suffix else '__params__'} beside it, or name them with --params.",
        )
    files = [beside(graph, name) for name in names]
    for file in files:
        _check_weights(file, 1, graph)
    return files


def _check_weights(path: Path, expected: int, graph: Path) -> None:
    """Step from tensor to tensor. On a file that is cut short or is another model's, Paddle Lite only aborts."""
    found = at = 0
    if expected or path.stat().st_size:
        try:
            with mapped(path) as file:
                while at < file.size:
                    at = _after_tensor(file, at)
                    found += 1
        except Malformed as fault:
            raise UsageError(f"Cannot read the weights {path}: {fault}.", "Copy or export the model again.") from None
    if found != expected:
        raise UsageError(
            f"{path} holds {found} tensors, but {graph.name} needs {expected}.",
            "Use the whole weights file that was exported with this graph.",
        )


def _after_tensor(file: Binary, at: int) -> int:
    if file.number("I", at):
        raise Malformed("it is damaged, or holds no Paddle inference weights")
    levels = file.number("Q", at + 4)
    at += 12
    for _ in range(levels):
        at += 8 + file.number("Q", at)
    length = file.number("i", at + 4)
    at += 8
    file.require(at, length)
    description = Message(file, (at, at + length))
    if description.integer(1) not in DTYPES:
        raise Malformed("it has a tensor of an unknown type")
    size = DTYPES[description.integer(1)][1] * math.prod(as_shape(description.integers(2)))
    file.require(at + length, size)
    return at + length + size
