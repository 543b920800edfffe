"""The shape of each input: what was typed, set against what the model declares."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.plan.toml_file import suggestion
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo

_SIZES = r"\s*(?P<sizes>scalar|[\[(]?\s*[0-9]{1,10}(?:\s*[,xX*\u00d7\uff0c]\s*[0-9]{1,10}){0,15}\s*,?[\])]?)\s*(?::|$)"
_PLAIN = re.compile(_SIZES)
_NAMED = re.compile(r"(?P<name>[^=]{1,999})=" + _SIZES)  # a name may hold colons, as TensorFlow's do


def shape_text(shape: Shape) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape) or "scalar"


def parse_shapes(text: str) -> list[tuple[str | None, Shape]]:
    """Read `1,3,224,224:1,5`, `1x3x224x224` or `name=1,3,224,224`."""
    shapes: list[tuple[str | None, Shape]] = []
    at = 0
    while at < len(text) or not shapes:
        found = _PLAIN.match(text, at) or _NAMED.match(text, at)
        shape = tuple(map(int, re.findall("[0-9]+", found["sizes"]))) if found else (0,)
        if not found or 0 in shape:
            raise UsageError(
                f"{text!r:.80} is not a shape.",
                "Write sizes of 1 or more, like 1,3,224,224 or image=1x3x224x224, with a colon between inputs.",
            )
        shapes.append((found.groupdict().get("name", "").strip() or None, shape))
        at = found.end()
    return shapes


def split_input(text: str, folder: Path = Path()) -> tuple[str | None, str]:
    """Split `[NAME=]FILE.npy`. A file that exists keeps the `=` in its name."""
    name, equals, path = text.partition("=")
    return (name, path) if equals and not (folder / text).exists() else (None, text)


def assign(names: Sequence[str | None], info: ModelInfo, what: str) -> list[int]:
    """The position of the input that each given thing is for. Those without a name take the others in order."""
    known = [tensor.name for tensor in info.inputs]
    for name in filter(None, names):
        if name not in known:
            raise UsageError(f"{info.name} has no input named {name!r}.", suggestion(name, known))
        if names.count(name) > 1:
            raise UsageError(f"The input {name} is given two {what}.", "Keep one.")
    if len(names) > len(known):
        message = f"{len(names)} {what} are given, and {info.name} has {len(known)} input{'s' * (len(known) != 1)}."
        raise UsageError(message, "`droidbench inspect` lists its inputs.")
    others = (position for position, name in enumerate(known) if name not in names)
    return [known.index(name) if name else next(others) for name in names]


def resolve_shapes(
    info: ModelInfo, typed: str | None, data: Mapping[int, Shape], batch: int | None
) -> tuple[Shape, ...] | None:
    """Every input's shape. `data` has the shapes of the files given with --input, by position."""
    parsed = parse_shapes(typed) if typed else []
    if not info.inputs:  # unread, so nothing can be checked
        return tuple((batch, *shape[1:]) if batch and shape else shape for _, shape in parsed) or None
    positions = assign([name for name, _ in parsed], info, "shapes")
    given = {**data, **dict(zip(positions, (shape for _, shape in parsed), strict=True))}
    shapes = [_resolve(info, tensor, given.get(position)) for position, tensor in enumerate(info.inputs)]
    free = [tensor.shape is None or tensor.shape[:1] == (-1,) for tensor in info.inputs]
    # A free batch that nobody gave follows the others.
    wanted = batch or next((shape[0] for i, shape in given.items() if free[i] and len(shape) > 1), 1)
    shapes = [
        (wanted, *shape[1:]) if free[position] and shape and (batch or position not in given) else shape
        for position, shape in enumerate(shapes)
    ]
    if batch and batch_of(shapes) != batch:
        raise UsageError(
            f"The batch of {info.name} is fixed at {batch_of(shapes)}, so it cannot run a batch of {batch}.",
            "Export it with a free first dimension, or leave out --batch.",
        )
    return tuple(shapes)


def batch_of(shapes: Sequence[Shape]) -> int:
    return next((shape[0] for shape in shapes if len(shape) > 1), 1)


def _resolve(info: ModelInfo, tensor: TensorInfo, given: Shape | None) -> Shape:
    declared = tensor.shape
    if given is None:
        if declared is None or any(size < 0 for size in declared[1:]):
            example = ",".join(
                str(size if size >= 0 else "N" if i else 1) for i, size in enumerate(declared or (1, -1))
            )
            raise UsageError(
                f"The input {tensor.name} of {info.name} has "
                + (f"free dimensions: {shape_text(declared)}." if declared else "no declared shape."),
                f"Give the size that you use, in place of each N: --input-shape {tensor.name}={example}",
            )
        return tuple(1 if size < 0 else size for size in declared)
    if declared is not None and (
        len(given) != len(declared) or any(0 <= size != typed for size, typed in zip(declared, given, strict=True))
    ):
        raise UsageError(
            f"The input {tensor.name} of {info.name} is {shape_text(declared)}, not {shape_text(given)}.",
            "Give a shape that fits, or none: a runtime may time a wrong shape without complaint.",
        )
    return given
