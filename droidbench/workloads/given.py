"""The data that users give for inputs. Numbers, arrays and the members of a .npz all become .npy files."""

import hashlib
import math
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.paths import plain_name, typed_path
from droidbench.plan import limits, values
from droidbench.plan.shapes import assign, is_elsewhere, split_input
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.runner import DTYPES


def fed_type(tensor: TensorInfo) -> np.dtype[Any]:
    """A type that cannot be fed, such as bfloat16, gets its configurations skipped before any data is made."""
    return np.dtype(tensor.dtype if tensor.dtype and tensor.dtype in DTYPES else "float32")


def open_array(path: Path) -> NDArray[Any]:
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
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{path} holds no numbers.", cure)
    return array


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


def _members(path: Path) -> Iterator[tuple[str | None, Path]]:
    """Arrays that were saved without names go by position."""

    def unpack(folder: Path) -> None:
        for member, (_, name) in zip(members, names, strict=True):
            with archive.open(member) as source, (folder / name).open("wb") as file:
                shutil.copyfileobj(source, file)

    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(member.file_size for member in members)
            limits.check(size, limits.SWEEP_BYTES, f"bytes in {path.name}", "Save one sample in it.")
            limits.check(len(members), limits.INPUTS, f"arrays in {path.name}", "Save one sample in it.")
            keys = [member.filename.removesuffix(".npy") for member in members]
            names = [(key, plain_name(f"{path.stem}-{n}-{key}.npy")) for n, key in enumerate(keys)]
            folder = cached("inputs", "npz", (sha256(path), names), unpack)
    except UsageError:
        raise
    except Exception as error:  # zipfile fails in many ways
        why = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"Cannot read {path}: {why}.", "Check the path, or save it again with numpy.savez.") from None
    if not names:
        raise UsageError(f"{path} holds no arrays.", "Save each input under its name, with numpy.savez.")
    return ((None if key == f"arr_{n}" else key, folder / name) for n, (key, name) in enumerate(names))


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


def given_files(typed: Sequence[str], info: ModelInfo) -> dict[int, Path]:
    """What --input gives, by the position of its input."""
    parts: list[tuple[str | None, Path | list[str]]] = []
    for name, data in map(split_input, typed):
        if isinstance(data, str) and data.lower().endswith(".npz"):
            if name:
                raise UsageError(f"{data} names its inputs itself.", f"Leave out {name}=, or give it a .npy.")
            parts += _members(typed_path(data))
        else:
            parts.append((name, typed_path(data).absolute() if isinstance(data, str) else data))
    parts = [part for part in parts if not is_elsewhere(part[0], info)]
    files = {}
    for position, (_, held) in zip(assign([name for name, _ in parts], info, "sets of data"), parts, strict=True):
        tensor = info.inputs[position]
        path = files[position] = held if isinstance(held, Path) else _typed_numbers(held, tensor)
        has, wanted = open_array(path).dtype, fed_type(tensor)
        # Pixels of 0 to 255 given to a float input, or floats cut down to integers, would time something else.
        if has.kind != wanted.kind and not (has.kind in "biu" and wanted.kind in "biu"):
            raise UsageError(
                f"{path.name} holds {has.name}, and the input {tensor.name} takes {wanted.name}.",
                f"Save it as the model takes it: array.astype('{wanted.name}').",
            )
    return files
