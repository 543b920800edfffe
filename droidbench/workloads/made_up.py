"""Made-up data times most models truly. This finds the inputs whose values may decide how much work is done."""

import math
import re
import shlex
from collections.abc import Container, Iterator, Sequence

from droidbench.record.base import Notice, Shape
from droidbench.record.model import ModelInfo

_BRANCHES = re.compile(r"if|loop|scan|while|conditional_block", re.IGNORECASE)
# What follows these works on as many elements as passed a test. In LiteRT, WHERE is one, and in ONNX it is not.
_SELECTS = re.compile(
    r"WHERE|(?i:nonzero|where_index|masked_select|compress|unique|.*nms.*|non_?max_?suppr.*|.*proposal.*)"
)
_FEW = 4  # so few floats are settings, such as an image's size or a scale, and not a signal


def doubts(info: ModelInfo, shapes: Sequence[Shape], given: Container[int]) -> Iterator[Notice]:
    named = {name for tensor in info.inputs for name in tensor.dim_names if name}
    has_unexplained_size = any(
        size < 0 and name not in named
        for tensor in info.outputs
        for size, name in list(zip(tensor.shape or (), tensor.dim_names or [None] * 99, strict=False))[1:]
    )
    is_steered = has_unexplained_size or any(map(_BRANCHES.fullmatch, info.operators))
    selects = any(map(_SELECTS.fullmatch, info.operators))
    ones, noise = list[str](), list[str]()
    for position, (tensor, shape) in enumerate(zip(info.inputs, shapes, strict=False)):
        if position in given or 0 in shape:
            continue
        if re.fullmatch(r"bool|u?int(16|32|64)", tensor.dtype or ""):
            ones += [tensor.name] * (is_steered or selects or len(shape) < 2)
        else:
            noise += [tensor.name] * (selects or (is_steered and math.prod(shape) <= _FEW))
    if ones or noise:
        said = [f"{', '.join(names)} {how}" for names, how in ((ones, "with 1"), (noise, "with noise")) if names]
        first = shlex.quote(f"{(ones or noise)[0]}=VALUES")
        yield Notice(
            "made_up_input",
            f"droidbench filled {', and '.join(said)}. In this model such values may decide how much work is done, so "
            f"the time may be far from the real one. Give real ones with --input {first} or --input FILE.npz.",
        )
