"""The steps that a pipeline is made of, and their settings. A setting's description finishes "It must be ..."."""

from typing import Annotated, Literal

from msgspec import Meta

from droidbench.record.base import Frozen

MAX_SIDE = 16_384
MAX_KEPT = 10_000  # classes by top-k, and detections per image

_Finite = Annotated[float, Meta(ge=-1e9, le=1e9)]
_Side = Annotated[int, Meta(ge=1, le=MAX_SIDE, description=f"a whole number from 1 to {MAX_SIDE:,}")]
_Edge = Annotated[int, Meta(ge=0, le=MAX_SIDE, description=f"a whole number from 0 to {MAX_SIDE:,}")]
_Kept = Annotated[int, Meta(ge=1, le=MAX_KEPT, description=f"a whole number from 1 to {MAX_KEPT:,}")]
_Positive = Annotated[float, Meta(gt=0, le=1e9, description="a number above 0")]
_PerChannel = Annotated[_Finite | tuple[_Finite, ...], Meta(description="a number, or a list with one per channel")]


class Read(Frozen, frozen=True):
    """Copy the decoded images, and start from them."""

    color: Annotated[Literal["rgb", "bgr", "gray"], Meta(description='"rgb", "bgr" or "gray"')] = "rgb"


class Resize(Frozen, frozen=True):
    """To a width and a height, or to a short side with the aspect kept. 0 is not given."""

    width: _Side = 0
    height: _Side = 0
    short: _Side = 0


class Crop(Frozen, frozen=True):
    """A window, centred along an axis whose edge is -1. It moves by `shift` at each repetition."""

    width: _Side
    height: _Side
    x: _Edge = -1
    y: _Edge = -1
    shift: Annotated[tuple[int, int], Meta(description="two whole numbers, [x, y]")] = (0, 0)


class Normalize(Frozen, frozen=True):
    """(pixel * scale - mean) / std, as float32."""

    mean: _PerChannel = 0.0
    std: _PerChannel = 1.0
    scale: _Positive = 1 / 255


class ToChw(Frozen, frozen=True):
    """Move the channels from last to first, in images or in batches of them."""


class Batch(Frozen, frozen=True):
    """Stack tensors of one shape."""


class Model(Frozen, frozen=True):
    path: Annotated[str, Meta(min_length=1, description="a model's path")]
    constants: Annotated[
        dict[str, _Finite | tuple[_Finite, ...]], Meta(description="a table such as { scale_factor = [1.0, 1.0] }")
    ] = {}  # noqa: RUF012  msgspec copies it


class TopK(Frozen, frozen=True):
    k: _Kept = 5


class CtcDecode(Frozen, frozen=True):
    blank: Annotated[int, Meta(ge=-1, lt=1 << 31, description="the blank's class, or -1 for the last")] = 0


class CenternetDecode(Frozen, frozen=True):
    threshold: Annotated[float, Meta(gt=0, lt=1, description="a number between 0 and 1")] = 0.3
    stride: _Positive = 4.0
    max_detections: _Kept = 100
    backend: Annotated[Literal["cpu", "opencl"], Meta(description='"cpu" or "opencl"')] = "cpu"


Operation = Read | Resize | Crop | Normalize | ToChw | Batch | Model | TopK | CtcDecode | CenternetDecode
OPERATIONS: dict[str, type[Operation]] = {
    "read": Read,
    "resize": Resize,
    "crop": Crop,
    "normalize": Normalize,
    "to-chw": ToChw,
    "batch": Batch,
    "model": Model,
    "top-k": TopK,
    "ctc-decode": CtcDecode,
    "centernet-decode": CenternetDecode,
}
