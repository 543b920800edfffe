"""What all record types share."""

from typing import Literal

import msgspec

from droidbench.errors import Cause

Shape = tuple[int, ...]
PowerMode = Literal["high", "low", "full", "no-bind", "rand-high", "rand-low"]
# In the order of Paddle Lite's numbers, 0 to 5.
POWER_MODES: tuple[PowerMode, ...] = ("high", "low", "full", "no-bind", "rand-high", "rand-low")
PADDLE_LITE, ONNXRUNTIME, LITERT = "paddle-lite", "onnxruntime", "litert"
# A cure that names one of these is for it alone. LiteRT's are for LiteRT-LM too.
RUNTIME_TITLES = {PADDLE_LITE: "Paddle Lite", ONNXRUNTIME: "ONNX Runtime"}


class Frozen(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A record. Change one with `msgspec.structs.replace`. None is in a cycle, so the collector need not walk them."""


class Notice(Frozen, frozen=True):
    """A warning: something that makes a number doubtful."""

    code: str
    message: str


class Failure(Frozen, frozen=True):
    cause: Cause
    message: str
    hint: str
