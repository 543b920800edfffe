"""The data that a model is fed. It is made on the host, so every device, runtime and launch gets the same bytes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.text import shape_text
from droidbench.workloads.arrays import open_array
from droidbench.workloads.given import fed_type

_FILE = "input.bin"


def shapes_of(files: Mapping[int, Path], info: ModelInfo) -> dict[int, Shape]:
    """A single number fills its input, and so gives no shape."""
    shapes = {position: open_array(path).shape for position, path in files.items()}
    return {position: shape for position, shape in shapes.items() if shape or info.inputs[position].shape is None}


def check_sizes(info: ModelInfo, sweep: Iterable[Sequence[Shape]]) -> None:
    """Refuse before the first file is written. Each shape of a sweep has files of its own."""
    tensors = {(position, shape) for shapes in sweep for position, shape in enumerate(shapes) if info.inputs}
    sizes = [math.prod(shape) * fed_type(info.inputs[i]).itemsize for i, shape in tensors]
    limits.check(
        max(sizes, default=0), limits.INPUT_BYTES, f"bytes in an input of {info.name}", "Give a smaller shape."
    )
    limits.check(sum(sizes), limits.SWEEP_BYTES, f"bytes of inputs for {info.name}", "Sweep fewer shapes or batches.")


def _generated(dtype: np.dtype[Any], shape: Shape, position: int) -> NDArray[Any]:
    random = np.random.default_rng(position)
    if dtype.kind == "f":
        return random.random(shape, dtype=np.float32).astype(dtype, copy=False)
    if dtype.kind in "iu" and dtype.itemsize == 1:  # quantised values or pixels
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype=dtype, endpoint=True)
    return np.ones(shape, dtype)  # safe as an index, a length and a mask


def _fitted(path: Path, name: str, dtype: np.dtype[Any], shape: Shape) -> NDArray[Any]:
    """The file's data. For a larger batch its items repeat, and a single number fills all."""
    array = open_array(path)
    if array.ndim and (array.shape[1:] != shape[1:] or array.ndim != len(shape)):
        message = f"The data for {name} is {shape_text(array.shape)}, and the input is to be {shape_text(shape)}."
        raise UsageError(message, "Leave out --input-shape, --dim and --vary: the file gives the shape.")
    with np.errstate(all="ignore"):
        converted = np.resize(array, shape).astype(dtype)
    kept = np.isinf if dtype.kind == "f" else np.asarray
    if not np.array_equal(kept(converted), kept(np.resize(array, shape))):
        message = f"The data for {name} has values that do not fit in {dtype.name}."
        raise UsageError(message, "Give it as the model takes it.")
    return converted


def input_file(tensor: TensorInfo, position: int, shape: Shape, given: Path | None) -> Path:
    """A file of raw little-endian data."""
    dtype = fed_type(tensor).newbyteorder("<")

    def write(folder: Path) -> None:
        (_fitted(given, tensor.name, dtype, shape) if given else _generated(dtype, shape, position)).tofile(
            folder / _FILE
        )

    return cached("inputs", "tensor", (dtype.str, shape, sha256(given) if given else position), write) / _FILE
