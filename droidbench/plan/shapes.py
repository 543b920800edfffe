"""The shape of each input: what was typed, set against what the model declares."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.plan.toml_file import suggestion
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.text import count_of, shape_text

_SIZES = r"\s*(?P<sizes>scalar|[\[(]?\s*[0-9]{1,10}(?:\s*[,xX*\u00d7\uff0c]\s*[0-9]{1,10}){0,15}\s*,?[\])]?)\s*(?::|$)"
_PLAIN = re.compile(_SIZES)
_NAMED = re.compile(r"(?P<name>[^=]{1,999})=" + _SIZES)  # a name may hold colons, as TensorFlow's do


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
        message = f"{len(names)} {what} are given, and {info.name} has {count_of(len(known), 'input')}."
        raise UsageError(message, "`droidbench inspect` lists its inputs.")
    others = (position for position, name in enumerate(known) if name not in names)
    return [known.index(name) if name else next(others) for name in names]


def merged(typed: Sequence[str]) -> tuple[str, ...]:
    """Repeating the flag sweeps shapes, unless each one names other inputs: then they are parts of one."""
    names = [name for each in typed for name, _ in parse_shapes(each)]
    return (":".join(typed),) if len(typed) > 1 and all(names) and len(set(names)) == len(names) else tuple(typed)


def resolve_shapes(
    info: ModelInfo, typed: str | None, data: Mapping[int, Shape], batch: int | None
) -> tuple[Shape, ...] | None:
    """Every input's shape. `data` has the shapes of the files given with --input, by position."""
    parsed = parse_shapes(typed) if typed else []
    inputs = info.inputs or tuple(TensorInfo(name="") for _ in parsed)  # an unread model takes whatever is typed
    positions = assign([name for name, _ in parsed], info, "shapes") if info.inputs else range(len(parsed))
    given = {**data, **dict(zip(positions, (shape for _, shape in parsed), strict=True))}
    for position, shape in given.items():
        _check_fits(info, inputs[position], shape)
    known = [given.get(position, tensor.shape) for position, tensor in enumerate(inputs)]
    # The first dimension of the first input that has several is the batch. Other free ones that agree follow it.
    lead = next((position for position, shape in enumerate(known) if shape and len(shape) > 1), None)
    size = (known[lead] or (1,))[0] if lead is not None and _has_free_start(inputs[lead]) else None
    shapes = [
        (batch or abs(size), *shape[1:])
        if size and shape and _has_free_start(tensor) and shape[0] in (size, -1)
        else shape
        for tensor, shape in zip(inputs, known, strict=True)
    ]
    # Beside a fixed batch, a free one is 1; but a free length is not a batch.
    shapes = [(1, *shape[1:]) if shape and len(shape) > 1 and shape[0] < 0 else shape for shape in shapes]
    if unknown := [(t, shape) for t, shape in zip(inputs, shapes, strict=True) if shape is None or -1 in shape]:
        raise _ask_for(info, unknown)
    whole = tuple(shape for shape in shapes if shape is not None)
    if batch and whole and batch not in (fixed := batch_of(info, whole), 0 if lead is None else whole[lead][0]):
        raise UsageError(
            f"The batch of {info.name} is fixed at {fixed}, so it cannot run a batch of {batch}.",
            "Export it with a free first dimension, or leave out --batch.",
        )
    return whole or None


def _has_free_start(tensor: TensorInfo) -> bool:
    return tensor.shape is None or tensor.shape[:1] == (-1,)


def batch_of(info: ModelInfo, shapes: Sequence[Shape]) -> int:
    """A fixed first dimension is a batch only for images: in 224x224x3 or 77x512 it is something else."""
    for position, shape in enumerate(shapes):
        if len(shape) > 1:
            is_free = bool(info.inputs) and (info.inputs[position].shape or ())[:1] == (-1,)
            return shape[0] if is_free or len(shape) > 3 else 1
    return 1


def _ask_for(info: ModelInfo, unknown: Sequence[tuple[TensorInfo, Shape | None]]) -> UsageError:
    declared = ", ".join(f"{t.name} is {'undeclared' if t.shape is None else shape_text(t.shape)}" for t, _ in unknown)
    example = ":".join(
        f"{tensor.name}={','.join(str(size) if size >= 0 else 'N' for size in shape or (1, -1))}"
        for tensor, shape in unknown
    )
    return UsageError(
        f"{info.name} has free dimensions: {declared}.",
        f"Give the size that you use in place of each N: --input-shape {shlex.quote(example)}",
    )


def _check_fits(info: ModelInfo, tensor: TensorInfo, given: Shape) -> None:
    declared = tensor.shape
    if declared is not None and (
        len(given) != len(declared) or any(0 <= size != typed for size, typed in zip(declared, given, strict=True))
    ):
        raise UsageError(
            f"The input {tensor.name} of {info.name} is {shape_text(declared)}, not {shape_text(given)}.",
            "Give a shape that fits, or none: a runtime may time a wrong shape without complaint.",
        )
