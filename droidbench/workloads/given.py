"""The data that users give for inputs. Numbers, arrays and the members of a .npz all become .npy files."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.paths import plain_name, typed_path
from droidbench.plan import values
from droidbench.plan.inputs import assign, is_elsewhere, split_input
from droidbench.provision.cache import cached
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.runner import DTYPES
from droidbench.workloads.arrays import UNNAMED, read_arrays


def fed_type(tensor: TensorInfo) -> np.dtype[Any]:
    """A type that cannot be fed, such as bfloat16, gets its configurations skipped before any data is made."""
    return np.dtype(tensor.dtype if tensor.dtype and tensor.dtype in DTYPES else "float32")


def saved(array: NDArray[Any], name: str) -> Path:
    file, data = f"{plain_name(name)}.npy", np.asarray(array, order="C")
    key = (file, data.dtype.str, data.shape, hashlib.sha256(data.reshape(-1).view(np.uint8).data).hexdigest())
    return cached("inputs", "array", key, lambda folder: np.save(folder / file, data, allow_pickle=False)) / file


def zero(tensor: TensorInfo) -> Path:
    return saved(np.array(tensor.zero_point or 0, fed_type(tensor)), tensor.name)


def as_files(given: object) -> object:
    """The value of `input` in Python, with a file in place of each array."""

    def stored(each: object, name: str) -> object:
        is_nested = isinstance(each, list | tuple) and any(isinstance(it, list | tuple) for it in each)
        if not (hasattr(each, "__array__") or is_nested):
            return each
        try:
            array = np.asarray(each)
        except (ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"The data for {name} is no array: {error}", "Give a NumPy array.") from None
        if array.dtype.kind not in "biuf":
            raise UsageError(f"The data for {name} holds no numbers.", "Give an array of numbers.")
        return saved(array, name)

    if isinstance(given, Mapping):
        return {name: stored(each, str(name)) for name, each in given.items()}
    return [stored(each, "input") for each in ([given] if hasattr(given, "__array__") else values.items(given))]


def _typed_numbers(words: Sequence[str], tensor: TensorInfo) -> Path:
    """One number fills the input. Several take its shape, whose last free dimension gives way."""
    dtype, numbers = fed_type(tensor), [{"true": "1", "false": "0"}.get(word, word) for word in words]
    if dtype.kind != "f" and not all(word.lstrip("+-").isdigit() and len(word) < 20 for word in numbers):
        raise UsageError(f"The input {tensor.name} takes {dtype.name}.", "Give it whole numbers.")
    array = np.array([float(word) if dtype.kind == "f" else int(word) for word in numbers])
    if len(array) == 1:
        return saved(array.reshape(()), tensor.name)
    shape = list(tensor.shape if tensor.shape is not None else (-1,))
    free = [axis for axis, size in enumerate(shape) if size < 0]
    shape = [1 if axis in free[:-1] else size for axis, size in enumerate(shape)]
    fixed = abs(math.prod(shape))
    if not fixed or (len(array) % fixed if free else len(array) != fixed):
        message = f"{len(array)} numbers do not fill the input {tensor.name}, which is {tensor.shape_text}."
        raise UsageError(message, "Give as many as it holds, or one for all. A comma parts them: write 0.5, not 0,5.")
    return saved(array.reshape(shape), tensor.name)


def _parts(text: str) -> Iterator[tuple[str | None, list[str] | tuple[Path, NDArray[Any]]]]:
    """For each input that one --input gives: its name, and its numbers or else a file with its array."""
    name, data = split_input(text)
    if not isinstance(data, str):
        yield name, data
    elif UNNAMED in (arrays := read_arrays(path := typed_path(data))):
        yield name, (path.absolute(), arrays[UNNAMED])
    elif name:
        raise UsageError(f"{data} names its inputs itself.", f"Leave out {name}=, or give it a .npy.")
    else:  # arrays that were saved without names go by position
        yield from ((None if key == f"arr_{n}" else key, (path, it)) for n, (key, it) in enumerate(arrays.items()))


def _checked_file(path: Path, array: NDArray[Any], tensor: TensorInfo) -> Path:
    has, wanted = array.dtype, fed_type(tensor)
    if has.kind not in "biuf":
        raise UsageError(f"{path.name} holds no numbers for the input {tensor.name}.", "Save an array of numbers.")
    # Pixels of 0 to 255 given to a float input, or floats cut down to integers, would time something else.
    if has.kind != wanted.kind and not (has.kind in "biu" and wanted.kind in "biu"):
        raise UsageError(
            f"{path.name} holds {has.name}, and the input {tensor.name} takes {wanted.name}.",
            f"Save it as the model takes it: array.astype('{wanted.name}').",
        )
    return path if isinstance(array, np.memmap) else saved(array, f"{path.stem}-{tensor.name}")


def given_files(typed: Sequence[str], info: ModelInfo) -> dict[int, Path]:
    """What --input gives, by the position of its input."""
    parts = [part for text in typed for part in _parts(text) if not is_elsewhere(part[0], info)]
    positions = assign([name for name, _ in parts], info, "sets of data")
    return {
        at: _typed_numbers(data, info.inputs[at]) if isinstance(data, list) else _checked_file(*data, info.inputs[at])
        for at, (_, data) in zip(positions, parts, strict=True)
    }
