"""One sample as one model's inputs: which array is whose, in what shape, and of what type."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.plan import pixels
from droidbench.record.base import Notice
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.text import shape_text
from droidbench.workloads.arrays import UNNAMED, Arrays, read_arrays
from droidbench.workloads.samples import images
from droidbench.workloads.samples.folder import Sample

_CLIPPED_SHARE = 0.02  # a range that was calibrated on other data clips a few values
_USED_SHARE = 1 / 16


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides a sample's tensors, besides the sample and the model."""

    pixels: str | None = None
    size: images.Size | None = None  # of an image, where the model leaves it free. None: the image's own
    given: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # by --input, for inputs that samples leave out
    quantised: Sequence[ModelInfo] = ()  # the run's models with such inputs, whose integers a sample may hold


@dataclass
class _Levels:
    """How the samples use a quantised input's range."""

    count: int = 0
    clipped: int = 0
    low: float = math.inf
    high: float = -math.inf


class Fitter:
    def __init__(self, info: ModelInfo, recipe: Recipe) -> None:
        self._info, self._recipe = info, recipe
        self._pixels = pixels.parse_pixels(recipe.pixels or pixels.DEFAULT)
        self._said: dict[Notice, None] = {}
        self._levels: dict[TensorInfo, _Levels] = {}

    def fit(self, sample: Sample) -> list[NDArray[Any]]:
        """An array for each input, in the model's order."""
        pairs = list(zip(self._info.inputs, self._matched(sample, self._read(sample)), strict=True))
        shaped = {it: self._shaped(sample, it, array) for it, array in pairs if not self._fills(it, array)}
        sizes = _shared_sizes(sample, shaped)
        return [
            self._typed(sample, it, shaped[it] if it in shaped else _filled(it, array, sizes)) for it, array in pairs
        ]

    def notices(self) -> Iterator[Notice]:
        """Of all the samples so far."""
        yield from self._said
        for tensor, seen in self._levels.items():
            ends = np.iinfo(str(tensor.dtype))
            low, high = (float(tensor.real(np.array(end))) for end in (ends.min, ends.max))
            clipped = seen.clipped / seen.count
            if clipped > _CLIPPED_SHARE or seen.high - seen.low < _USED_SHARE * (high - low):
                yield Notice(
                    "samples_out_of_range",
                    f"The samples run from {seen.low:.3g} to {seen.high:.3g}, and the quantised input {tensor.name} "
                    f"from {low:.3g} to {high:.3g}. That costs accuracy: check how they are normalised.",
                )

    def _say(self, code: str, message: str) -> None:
        self._said[Notice(code, message)] = None

    def _fills(self, tensor: TensorInfo, array: NDArray[Any]) -> bool:
        return not array.ndim and any(array is self._recipe.given.get(name) for name in tensor.names)

    def _only_input(self, sample: Sample) -> TensorInfo:
        inputs = self._info.inputs
        left = [each for each in inputs if len(inputs) == 1 or each.names.isdisjoint(self._recipe.given)]
        if len(left) != 1:
            raise UsageError(
                f"The sample {sample.path} is one array, and {self._info.name} has the inputs {self._input_names}.",
                "Save each sample as a .npz, with an array for each input.",
            )
        return left[0]

    @property
    def _input_names(self) -> str:
        return ", ".join(each.alias or each.name for each in self._info.inputs)

    def _read(self, sample: Sample) -> Arrays:
        if not sample.is_image:
            arrays = read_arrays(sample.path)
            is_lone = UNNAMED in arrays or len(arrays) == len(self._info.inputs) == 1
            return {self._only_input(sample).name: next(iter(arrays.values()))} if is_lone else arrays
        tensor = self._only_input(sample)
        if not self._recipe.pixels and not images.takes_raw_pixels(tensor):
            self._say(
                "pixels_assumed",
                f"Images were fed as RGB from 0 to 1, since a model's file does not say what it was trained on. "
                f"Say it with --pixels: {', '.join(pixels.EXAMPLES)}, or your own.",
            )
        return {tensor.name: images.image_tensor(sample.path, tensor, self._recipe.size, self._pixels)}

    def _matched(self, sample: Sample, arrays: Arrays) -> Iterator[NDArray[Any]]:
        unused = dict(arrays)
        for position, tensor in enumerate(self._info.inputs):
            names = (tensor.name, *sorted(tensor.names), f"arr_{position}")  # numpy.savez's, for one without a name
            found = next((each[name] for each in (arrays, self._recipe.given) for name in names if name in each), None)
            if found is None:
                raise UsageError(
                    f"The sample {sample.path} has no array for the input {tensor.alias or tensor.name} of "
                    f"{self._info.name}. It holds {', '.join(arrays)[:200]}.",
                    f"Name its arrays {self._input_names}.",
                )
            unused = {name: array for name, array in unused.items() if name not in names}
            yield found
        for name in unused:
            self._say("samples_adapted", f"The samples' array {name} is fed to no input.")

    def _shaped(self, sample: Sample, tensor: TensorInfo, array: NDArray[Any]) -> NDArray[Any]:
        """A sample may lack its batch of 1, and have its channels where another runtime's model has them."""
        if (declared := tensor.shape) is None:
            return array
        whole = array[None] if array.ndim == len(declared) - 1 else array
        whole = whole.reshape(()) if whole.size == 1 and not declared else whole
        moved = [np.moveaxis(whole, 1, -1), np.moveaxis(whole, -1, 1)] if whole.ndim == len(declared) == 4 else []
        for each in (whole, *moved):
            if each.ndim == len(declared) and all(
                size in (-1, it) for size, it in zip(declared, each.shape, strict=True)
            ):
                if each is not whole:
                    where = "last" if each is moved[0] else "first"
                    self._say(
                        "samples_adapted", f"The samples' channels were moved {where} for the input {tensor.name}."
                    )
                return each
        raise self._refusal(sample, tensor, f"is {shape_text(array.shape)}", shape_text(declared))

    def _refusal(self, sample: Sample, tensor: TensorInfo, fault: str, wanted: str) -> UsageError:
        return UsageError(
            f"The sample {sample.path} {fault}, and the input {tensor.name} of {self._info.name} takes {wanted}.",
            "Save it as the model takes it, or remove it.",
        )

    def _typed(self, sample: Sample, tensor: TensorInfo, array: NDArray[Any]) -> NDArray[Any]:
        dtype = np.dtype(tensor.dtype or "float32")
        is_real = dtype.kind == "f" or tensor.scale is not None
        if is_real and array.dtype.kind in "iu":
            array = self._real(sample, tensor, array)
        if array.dtype.kind not in ("f" if is_real else "biu"):
            raise self._refusal(sample, tensor, f"holds {array.dtype.name}", "floats" if is_real else dtype.name)
        if is_real and np.isnan(array).any():
            raise self._refusal(sample, tensor, "holds NaN", "numbers")
        with np.errstate(all="ignore"):
            if tensor.scale is not None:
                return self._quantised(tensor, array)
            converted = array.astype(dtype, copy=False)
        if (np.isinf(array) != np.isinf(converted) if is_real else array != converted).any():
            raise self._refusal(sample, tensor, f"runs from {array.min():g} to {array.max():g}", dtype.name)
        return converted

    def _real(self, sample: Sample, tensor: TensorInfo, array: NDArray[Any]) -> NDArray[Any]:
        """Integers that were quantised for one of the run's models are turned back by that model's scale."""
        owners = {
            (each.scale, each.zero_point): each
            for info in self._recipe.quantised
            for each in info.inputs
            if each.scale and each.dtype == array.dtype.name and (len(info.inputs) == 1 or each.names & tensor.names)
        }
        if len(owners) > 1:
            raise UsageError(
                f"The sample {sample.path} holds {array.dtype.name}, and the models quantise it by different scales.",
                "Save real values, as floats: droidbench quantises them for each model.",
            )
        return next((owner.real(array) for owner in owners.values()), array)

    def _quantised(self, tensor: TensorInfo, array: NDArray[Any]) -> NDArray[Any]:
        ends, seen = np.iinfo(str(tensor.dtype)), self._levels.get(tensor, _Levels())
        levels = np.rint(array.astype(np.float32) / np.float32(tensor.scale)) + (tensor.zero_point or 0)
        if array.size:
            seen.count += array.size
            seen.clipped += int(np.count_nonzero((levels < ends.min - 1) | (levels > ends.max + 1)))
            seen.low, seen.high = min(seen.low, float(array.min())), max(seen.high, float(array.max()))
            self._levels[tensor] = seen
        return np.asarray(np.clip(levels, ends.min, ends.max), ends.dtype)


def _shared_sizes(sample: Sample, arrays: Mapping[TensorInfo, NDArray[Any]]) -> dict[str | None, int]:
    """By name. Inputs that give a dimension one name have one size there."""
    known: dict[str | None, tuple[str, int]] = {}
    for tensor, array in arrays.items():
        for name, size in zip(tensor.dim_names, array.shape, strict=False):
            if name and tensor.dim_names.count(name) == 1:
                other, its_size = known.setdefault(name, (tensor.name, size))
                if its_size != size:
                    raise UsageError(
                        f"The sample {sample.path} has {name} {its_size} in {other}, and {size} in {tensor.name}.",
                        "Make them agree, or remove it.",
                    )
    return {name: size for name, (_, size) in known.items()}


def _filled(tensor: TensorInfo, value: NDArray[Any], sizes: Mapping[str | None, int]) -> NDArray[Any]:
    """A free dimension has the sample's size of that name. Otherwise one alone is taken for the batch."""
    declared = tensor.shape or ()
    shape = [sizes.get(name, size) for size, name in zip_longest(declared, tensor.dim_names)]
    if shape.count(-1) > 1:
        raise UsageError(
            f"--input gives {tensor.name} one number, and the samples do not show its shape, {shape_text(declared)}.",
            "Give it a .npy, or put it in each sample.",
        )
    return np.full([abs(size) for size in shape], value)
