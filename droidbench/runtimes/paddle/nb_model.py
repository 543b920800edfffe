"""Read a converted Paddle Lite model. Its kernels were chosen at conversion, so the file decides where it runs."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed
from droidbench.models.flatbuffer import Table
from droidbench.record.base import PADDLE_LITE
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.paddle.raw_model import in_order, tensor_info

_GRAPH_AT = 26
# Paddle Lite's TargetType and PrecisionType.
_CPUS = {1: None, 2: "x86", 4: "arm", 6: None}
_ACCELERATORS = {3: "cuda", 5: "opencl", 8: "npu", 9: "xpu", 17: "metal", 18: "nnadapter"}
_INT8, _FP16 = 2, 5
# The converter inserts these between kernels; they are no part of the network.
_PLUMBING = ("feed", "fetch", "io_copy", "io_copy_once", "layout", "layout_once", "calib", "calib_once")


@dataclass(frozen=True)
class _Kernel:
    operator: str
    target: int
    precision: int


def is_nb(head: bytes) -> bool:
    """Whether a file starts with a format number and a converter's version."""
    version = head[2:18].partition(b"\0")[0]
    return head[:2] in (b"\1\0", b"\2\0") and version.isascii() and version.decode().isprintable() and len(head) >= 18


def read_nb(file: Binary, path: Path) -> ModelInfo:
    if not is_nb(file.data[:18]):
        raise Malformed("it lacks the header of a Paddle Lite .nb")
    if file.number("H", 0) != 2:
        raise UsageError(f"{path} is in an early .nb format.", "Give the raw Paddle model, which droidbench converts.")
    _check_weights(file, _GRAPH_AT + file.number("Q", 18))
    tensors: dict[str, TensorInfo] = {}
    ends: dict[str, list[tuple[int, str]]] = {"feed": [], "fetch": []}
    kernels = []
    for index, block in enumerate(Table.root(file, _GRAPH_AT).tables(0)):
        for variable in block.tables(2) if index == 0 else ():
            if (kind := variable.table(1)).has(2):
                description, label = kind.table(2).table(0), variable.text(0)
                tensors[label] = tensor_info(label, description.number(0), description.numbers(1, "q"))
        for operator in block.tables(3):
            attributes = {attribute.text(0): attribute for attribute in operator.tables(3)}
            kernels.append(kernel := _kernel(operator.text(0), attributes))
            if index == 0 and kernel.operator in ends:
                column = attributes["col"].number(2) if "col" in attributes else 0
                slots = operator.tables(2 if kernel.operator == "feed" else 1)
                ends[kernel.operator].append((column, next((text for slot in slots for text in slot.texts(1)), "")))
    if not ends["fetch"]:
        raise Malformed("its graph has no outputs")
    work = [kernel for kernel in kernels if kernel.operator not in _PLUMBING]
    elsewhere = Counter(kernel.target for kernel in work if kernel.target not in _CPUS)
    on_cpu = {kernel.precision for kernel in work if kernel.target in _CPUS}
    return ModelInfo(
        name=path.stem,
        format="nb",
        path=str(path),
        files=(str(path),),
        runtime=PADDLE_LITE,
        inputs=in_order(ends["feed"], tensors),
        outputs=tuple(_output(tensor) for tensor in in_order(ends["fetch"], tensors)),
        operators=dict(Counter(kernel.operator for kernel in kernels if kernel.operator not in ends)),
        precision="int8" if _INT8 in on_cpu else "fp16" if _FP16 in on_cpu else "fp32",
        backend=_ACCELERATORS.get(elsewhere.most_common(1)[0][0], "accelerator") if elsewhere else "cpu",
        target=next(filter(None, (_CPUS.get(kernel.target) for kernel in kernels)), None),
        cpu_op_share=1 - elsewhere.total() / len(work) if work else 1.0,
        converter_version=file.data[2:18].partition(b"\0")[0].decode() or None,
    )


def _output(tensor: TensorInfo) -> TensorInfo:
    """A tensor that the converter inserted has no dimensions written, which is not to say that it is a scalar."""
    return tensor if tensor.shape else TensorInfo(name=tensor.name)


def _kernel(operator: str, attributes: dict[str, Table]) -> _Kernel:
    try:
        *_, target, precision, _ = attributes["__@kernel_type_attr@__"].text(4).split("/")
        return _Kernel(operator, int(target), int(precision))
    except (KeyError, ValueError):
        raise Malformed(f"its operator {operator!r} names no kernel") from None


def _check_weights(file: Binary, at: int) -> None:
    """After the graph come two headers, each led by its size, and then each weight, led by its own."""
    at += 4 + file.number("H", at + 2)
    count = file.number("H", at + 2)
    at += 2 + file.number("H", at)
    for _ in range(count):
        at += 4 + file.number("I", at)
    file.require(0, at)
