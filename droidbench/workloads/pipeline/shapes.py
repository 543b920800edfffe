"""What each step makes of the tensors that reach it, and what is wrong when it cannot take them."""

from collections.abc import Sequence

from droidbench.record.base import Shape
from droidbench.record.model import TensorInfo
from droidbench.text import count_of
from droidbench.workloads.pipeline.program import Mistake, Tensor, shape_phrase
from droidbench.workloads.pipeline.steps import MAX_SIDE, Crop, Normalize, Resize

_HEADS = ("the heat map", "the offsets", "the sizes", "the landmarks")


def picture(tensor: Tensor, *, pixels: bool) -> tuple[int, int, int]:
    """The height, width and channels of one image. With `pixels`, it must not have been normalised."""
    if tensor.layout != "hwc" or tensor.shape is None or len(tensor.shape) != 3:
        raise Mistake(
            f"it takes single images with their channels last, and is given {tensor}.",
            'Put it before to-chw and batch, or start again from the images with { op = "read" }.',
        )
    if pixels and tensor.dtype != "uint8":
        raise Mistake(f"it takes 8-bit pixels, and is given {tensor}.", "Put it before normalize, which comes once.")
    height, width, channels = tensor.shape
    return height, width, channels


def resized(step: Resize, height: int, width: int) -> tuple[int, int]:
    if not step.short:
        return step.height, step.width
    scale = step.short / min(height, width)
    size = round(height * scale), round(width * scale)
    if max(size) > MAX_SIDE:
        raise Mistake(
            f"the long side would be {max(size):,}, over {MAX_SIDE:,}.", "Give a width and a height.", "short"
        )
    return size


def corner(step: Crop, height: int, width: int, repetition: int) -> tuple[int, int]:
    """The window's top and left."""
    top = ((height - step.height) // 2 if step.y < 0 else step.y) + repetition * step.shift[1]
    left = ((width - step.width) // 2 if step.x < 0 else step.x) + repetition * step.shift[0]
    if not (0 <= top <= height - step.height and 0 <= left <= width - step.width):
        raise Mistake(
            f"{f'at repetition {repetition + 1}, ' if repetition else ''}the window (width {step.width}, height "
            f"{step.height}, at x = {left}, y = {top}) leaves the image (width {width}, height {height}).",
            "Shift less, or repeat less." if repetition else "Resize first, or make the window smaller.",
        )
    return top, left


def gains_and_biases(step: Normalize, channels: int) -> list[float]:
    """For each channel, the a and b of a * pixel + b."""
    columns = []
    for key, value in (("mean", step.mean), ("std", step.std)):
        column = value if isinstance(value, tuple) else (value,) * channels
        if len(column) != channels:
            message = f"{key} has {len(column)} values, and the image has {count_of(channels, 'channel')}."
            raise Mistake(message, "Give one for each channel, or a single number.", key)
        columns.append(column)
    return [term for mean, std in zip(*columns, strict=True) for term in (step.scale / std, -mean / std)]


def channels_first(tensor: Tensor) -> Shape | None:
    if tensor.layout == "chw":
        raise Mistake(f"{tensor} has its channels first already.", "Remove this step.")
    if tensor.shape is None:
        return None
    if len(tensor.shape) not in (3, 4):
        raise Mistake(f"it takes HxWxC or NxHxWxC, and is given {tensor}.", "Choose another tensor with input.")
    return (*tensor.shape[:-3], tensor.shape[-1], *tensor.shape[-3:-1])


def stacked(tensors: Sequence[Tensor]) -> Shape | None:
    first = tensors[0]
    for other in tensors:
        if (other.dtype, other.shape) != (first.dtype, first.shape):
            raise Mistake(f"it cannot stack {first} with {other}.", "Resize or crop the images to one size first.")
    return None if first.shape is None else (len(tensors), *first.shape)


def _agree(one: Shape | None, other: Shape | None) -> bool:
    if one is None or other is None:
        return True
    return len(one) == len(other) and all(a == b or min(a, b) < 0 for a, b in zip(one, other, strict=True))


def _cure(given: Tensor, wanted: TensorInfo) -> str:
    if not _agree(given.shape, wanted.shape) and given.layout and given.shape and wanted.shape:
        if (len(given.shape), len(wanted.shape)) == (3, 4):
            return 'Put { op = "batch" } before the model.'
        if len(given.shape) != 4 or len(wanted.shape) != 4:
            return "Check that this is the right model."
        channel, other = (3, 1) if given.layout == "hwc" else (1, 3)
        if wanted.shape[channel] not in (1, 3) and wanted.shape[other] in (1, 3):
            return (
                'Put { op = "to-chw" } before batch.'
                if channel == 3
                else "Remove to-chw: the model has its channels last."
            )
        if not _agree(given.shape[:1], wanted.shape[:1]):
            return f"The model's batch is fixed at {wanted.shape[0]}: give it that many images."
        if wanted.shape[channel] not in (-1, given.shape[channel]):
            return 'Set the color of read: "gray" has 1 channel, and "rgb" and "bgr" have 3.'
        sides = zip(("height", "width"), wanted.shape[1:3] if channel == 3 else wanted.shape[2:], strict=True)
        return f"Resize or crop to {', '.join(f'{name} = {size}' for name, size in sides if size > 0)}."
    if given.layout and (given.dtype, wanted.dtype) == ("uint8", "float32"):
        return 'Put { op = "normalize" } before it.'
    if given.layout and (given.dtype, wanted.dtype) == ("float32", "uint8"):
        return "Remove normalize: the model takes the pixels as they are."
    return "Steps give images as uint8 or float32. Choose another tensor with input, or export the model for them."


def model_input(given: Tensor, wanted: TensorInfo) -> tuple[str, Shape]:
    """The type and shape with which the model is loaded."""
    if not _agree(given.shape, wanted.shape) or len({given.dtype, wanted.dtype} - {None}) > 1:
        raise Mistake(
            f"its input {wanted.name} takes {wanted.dtype or 'a tensor'} of {shape_phrase(wanted.shape)}, "
            f"and is given {given}.",
            _cure(given, wanted),
        )
    known = [shape for shape in (given.shape, wanted.shape) if shape is not None]
    shape = tuple(map(max, zip(*known, strict=True)))
    if not known or any(size < 0 for size in shape):
        raise Mistake(
            f"the shape of its input {wanted.name} is not known before the pipeline runs: it is given {given}.",
            "Export this model, or the one before it, with fixed shapes.",
        )
    return given.dtype or wanted.dtype or "float32", shape


def single(tensors: Sequence[Tensor], dtypes: Sequence[str], layout: str, ranks: range) -> Tensor:
    """The one tensor that a decoder takes."""
    if len(tensors) != 1:
        raise Mistake(f"it takes one tensor, and is given {len(tensors)}.", 'Choose one: input = "OUTPUT\'S NAME".')
    tensor = tensors[0]
    if tensor.dtype not in (None, *dtypes) or (tensor.shape is not None and len(tensor.shape) not in ranks):
        raise Mistake(
            f"it takes {' or '.join(dtypes)} of {layout}, and is given {tensor}.",
            "Put it after the model, or name the right output with input.",
        )
    return tensor


def check_heads(heads: Sequence[Tensor]) -> None:
    """CenterNet's heat map, offsets, sizes and optional landmarks."""
    order = 'Name the outputs in order: input = ["HEAT MAP", "OFFSETS", "SIZES"], and then any landmarks.'
    if len(heads) not in (3, 4):
        raise Mistake(f"it takes 3 or 4 tensors, and is given {len(heads)}.", order)
    grid = heads[0].shape if heads[0].shape and len(heads[0].shape) == 4 else (-1,) * 4
    for role, head, channels in zip(_HEADS, heads, (-1, 2, 2, -1), strict=False):
        wanted = (grid[0], channels, *grid[2:])
        if head.dtype not in (None, "float32") or not _agree(head.shape, wanted):
            cure = f'{order} Outputs with their channels last need {{ op = "to-chw" }} first.'
            raise Mistake(f"{role} must be float32 of {shape_phrase(wanted)} (NxCxHxW), not {head}.", cure)
    if len(heads) == 4 and heads[3].shape and heads[3].shape[1] > 0 and heads[3].shape[1] % 2:
        raise Mistake(f"the landmarks have {heads[3].shape[1]} channels, not an x and a y for each point.", order)
