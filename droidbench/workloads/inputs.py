"""The data that a model is fed. It is made on the host, so every device, runtime and launch gets the same bytes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.plan import limits
from droidbench.plan.shapes import assign, split_input
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.runner import DTYPES
from droidbench.text import shape_text

_FILE = "input.bin"


def _dtype(tensor: TensorInfo) -> np.dtype[Any]:
    """A type that cannot be fed, such as bfloat16, gets its configurations skipped before any data is made."""
    return np.dtype(tensor.dtype if tensor.dtype and tensor.dtype in DTYPES else "float32")


def _open(path: Path) -> NDArray[Any]:
    cure = "Save one array of numbers with numpy.save."
    try:
        with path.open("rb") as file:
            if file.read(6) != b"\x93NUMPY":
                raise UsageError(f"{path} is not a .npy file.", cure)
        array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.", "Check the path.") from None
    except UsageError:
        raise
    except Exception as error:  # NumPy evaluates the header, which fails in many ways
        raise UsageError(f"{path} is damaged, or holds Python objects: {error}.", cure) from None
    if array.dtype.kind not in "biuf" or not array.size:
        raise UsageError(f"{path} holds no numbers.", cure)
    return array


def given_files(typed: Sequence[str], info: ModelInfo) -> dict[int, Path]:
    """The files of --input, by the position of their input."""
    split = [split_input(each) for each in typed]
    positions = assign([name for name, _ in split], info, "--input files")
    files = {position: typed_path(path).absolute() for position, (_, path) in zip(positions, split, strict=True)}
    for position, path in files.items():
        held, wanted = _open(path).dtype, _dtype(info.inputs[position])
        # Pixels of 0 to 255 given to a float input, or floats cut down to integers, would time something else.
        if held.kind != wanted.kind and not (held.kind in "biu" and wanted.kind in "biu"):
            raise UsageError(
                f"{path} holds {held.name}, and the input {info.inputs[position].name} takes {wanted.name}.",
                f"Save it as the model takes it: array.astype('{wanted.name}').",
            )
    return files


def shapes_of(files: Mapping[int, Path]) -> dict[int, Shape]:
    return {position: _open(path).shape for position, path in files.items()}


def check_sizes(info: ModelInfo, sweep: Iterable[Sequence[Shape]]) -> None:
    """Refuse before the first file is written. Each shape of a sweep has files of its own."""
    tensors = {(position, shape) for shapes in sweep for position, shape in enumerate(shapes) if info.inputs}
    sizes = [math.prod(shape) * _dtype(info.inputs[i]).itemsize for i, shape in tensors]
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


def _fitted(path: Path, dtype: np.dtype[Any], shape: Shape) -> NDArray[Any]:
    """The file's data. For a larger batch its items repeat."""
    array = _open(path)
    if array.shape[1:] != shape[1:] or array.ndim != len(shape):
        message = f"{path} is {shape_text(array.shape)}, and --input-shape says {shape_text(shape)}."
        raise UsageError(message, "Leave out --input-shape: the file gives the shape.")
    with np.errstate(all="ignore"):
        converted = np.resize(array, shape).astype(dtype)
    if dtype.kind != "f" and not np.array_equal(converted, np.resize(array, shape)):
        raise UsageError(f"{path} has values that do not fit in {dtype.name}.", "Save it as the model takes it.")
    return converted


def input_file(tensor: TensorInfo, position: int, shape: Shape, given: Path | None) -> Path:
    """A file of raw little-endian data."""
    dtype = _dtype(tensor).newbyteorder("<")

    def write(folder: Path) -> None:
        (_fitted(given, dtype, shape) if given else _generated(dtype, shape, position)).tofile(folder / _FILE)

    return cached("inputs", "tensor", (dtype.str, shape, sha256(given) if given else position), write) / _FILE
