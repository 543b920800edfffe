"""An image as a tensor."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from droidbench.errors import UsageError
from droidbench.plan.pixels import Pixels
from droidbench.record.base import Shape
from droidbench.record.model import TensorInfo
from droidbench.text import shape_text
from droidbench.workloads.pipeline import image_files

Size = tuple[int, int]  # height and width


@dataclass(frozen=True)
class Layout:
    rank: int
    channels: int
    channels_first: bool

    def sides(self, shape: Shape) -> Size:
        height, width = shape[-2:] if self.channels_first else shape[-3:-1]
        return height, width


def layout_of(tensor: TensorInfo) -> Layout | None:
    """None unless the input takes one image, and its shape shows where the channels are."""
    shape = tensor.shape or ()
    if len(shape) not in (3, 4) or (len(shape) == 4 and shape[0] not in (1, -1)):
        return None
    first, last = shape[-3], shape[-1]
    if last == 3 or (last == 1 and first != 3):
        return None if first == last == 3 else Layout(len(shape), last, False)
    return Layout(len(shape), first, True) if first in (1, 3) else None


def takes_raw_pixels(tensor: TensorInfo) -> bool:
    return tensor.dtype == "uint8" and tensor.scale is None


def image_tensor(path: Path, tensor: TensorInfo, size: Size | None, pixels: Pixels) -> NDArray[Any]:
    """It is stretched to the sides that the input fixes, else to `size`. The values are real, and not yet quantised."""
    layout, is_real = layout_of(tensor), tensor.scale or "float" in (tensor.dtype or "float32")
    if not layout or not (is_real or takes_raw_pixels(tensor)):
        declared = f"{tensor.dtype} {'of no fixed rank' if tensor.shape is None else shape_text(tensor.shape)}"
        raise UsageError(
            f"The sample {path} is an image, and the input {tensor.name} is {declared}.",
            "An image needs 1 or 3 channels, first or last, and a batch of 1. Otherwise save each sample as a .npy.",
        )
    if len(pixels.mean) > layout.channels or len(pixels.std) > layout.channels:
        raise UsageError(f"--pixels has three channels, and the input {tensor.name} has one.", "Give one mean and std.")
    image = image_files.load(path)
    fixed, wanted = layout.sides(tensor.shape or ()), size or (image.height, image.width)
    height, width = (side if side > 0 else other for side, other in zip(fixed, wanted, strict=True))
    image_files.check_size(f"The input {tensor.name}", width, height)
    image = image.convert("RGB" if layout.channels == 3 else "L").resize((width, height), Image.Resampling.BILINEAR)
    array: NDArray[Any] = np.asarray(image).reshape(height, width, -1)[..., :: -1 if pixels.bgr else 1]
    if is_real:
        mean, std = (np.array(each, np.float32) for each in (pixels.mean, pixels.std))
        array = (array.astype(np.float32) * (pixels.high - pixels.low) / 255 + pixels.low - mean) / std
    array = array.transpose(2, 0, 1) if layout.channels_first else array
    return array[None] if layout.rank == 4 else array
