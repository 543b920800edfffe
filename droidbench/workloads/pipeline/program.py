"""A flattened pipeline: numbered tensors, and the instructions that the runner's pipeline/program.c reads."""

import math
import re
import struct
from dataclasses import dataclass, field
from typing import Literal

from droidbench.record.base import Shape
from droidbench.text import shape_text

PROGRAM_FILE, FIRST_LINE = "pipeline.txt", "droidbench-pipeline 1"

# The runner holds the same limits, in program.h.
MAX_TENSORS = 4096
MAX_INSTRUCTIONS = 100_000
MAX_MODELS = 32
MAX_DECODERS = 32
MAX_OPERANDS = 64  # the tensors that one step takes, or gives
MAX_RANK = 8
MAX_TENSOR_BYTES = 1 << 30
MAX_TOTAL_BYTES = 2 << 30

# No other type can pass between steps.
ITEM_BYTES = {
    "bool": 1,
    "int8": 1,
    "uint8": 1,
    "int16": 2,
    "float16": 2,
    "int32": 4,
    "float32": 4,
    "int64": 8,
    "float64": 8,
}


class Mistake(Exception):
    """A step cannot take what it is given. `key` names the setting at fault, for its line."""

    def __init__(self, message: str, hint: str, key: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.key = message, hint, key


def shape_phrase(shape: Shape | None) -> str:
    """What follows "float32 of" in a message."""
    return "any shape" if shape is None else shape_text(shape) if shape else "a scalar"


@dataclass(frozen=True, kw_only=True)
class Tensor:
    """What the host knows of a tensor. The runner learns the rest from the models, and checks again."""

    id: int
    dtype: str | None
    shape: Shape | None  # -1 is a size that only running will tell
    layout: Literal["hwc", "chw"] | None = None  # of pictures, batched or not

    def __str__(self) -> str:
        return f"{self.dtype or 'a tensor'} of {shape_phrase(self.shape)}"

    @property
    def fixed(self) -> bool:
        return self.shape is not None and all(size >= 0 for size in self.shape)


def float_bits(value: float) -> int:
    """A float32 as an integer, which the runner reads exactly and without libc."""
    try:
        return int(struct.unpack("<i", struct.pack("<f", value))[0])
    except OverflowError:
        raise Mistake(f"its settings give {value:g}, which float32 cannot hold.", "Check them.") from None


@dataclass
class Program:
    """The lines of pipeline.txt: a word, whole numbers, then any texts, each after a tab."""

    declarations: list[str] = field(default_factory=list)  # read once, at the start
    instructions: list[str] = field(default_factory=list)  # carried out in every round
    tensors: int = 0
    total_bytes: int = 0

    def tensor(self, dtype: str | None, shape: Shape | None, layout: Literal["hwc", "chw"] | None = None) -> Tensor:
        tensor = Tensor(id=self.tensors, dtype=dtype, shape=shape, layout=layout)
        size = math.prod(max(side, 1) for side in shape or ()) * ITEM_BYTES.get(dtype or "", 1)
        self.tensors += 1
        self.total_bytes += size
        if len(shape or ()) > MAX_RANK:
            raise Mistake(f"it gives {tensor}, of over {MAX_RANK} dimensions.", "Batch only once.")
        if size > MAX_TENSOR_BYTES or self.total_bytes > MAX_TOTAL_BYTES:
            raise Mistake(
                f"it gives {tensor}, which passes the limit of 1 GiB for a tensor or 2 GiB for all.",
                "Use smaller or fewer images.",
            )
        if self.tensors > MAX_TENSORS:
            raise Mistake(f"the pipeline has over {MAX_TENSORS:,} tensors.", "Use fewer images or steps.")
        return tensor

    def declare(self, word: str, *numbers: int, texts: tuple[str, ...] = ()) -> None:
        self.declarations.append(_line(word, numbers, texts))

    def emit(self, word: str, *numbers: int, texts: tuple[str, ...] = ()) -> None:
        self.instructions.append(_line(word, numbers, texts))
        if len(self.instructions) > MAX_INSTRUCTIONS:
            raise Mistake(
                f"the pipeline has over {MAX_INSTRUCTIONS:,} operations.", "Repeat less, or use fewer images."
            )

    def text(self) -> str:
        return "\n".join([FIRST_LINE, *self.declarations, *self.instructions, ""])


def _line(word: str, numbers: tuple[int, ...], texts: tuple[str, ...]) -> str:
    plain = (re.sub("[\x00-\x1f\ud800-\udfff]", "?", text) for text in texts)
    return "\t".join([" ".join([word, *map(str, numbers)]), *plain])
