"""The shape of each input: what was typed, set against what the model declares."""

import re
import shlex
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from droidbench.errors import UsageError
from droidbench.plan.inputs import assign, is_elsewhere
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.text import shape_text

_END = r"\s*,?[\])]?)\s*(?::|$)"
_SIZES = r"\s*(?P<sizes>scalar|[\[(]?\s*[0-9]{1,10}(?:\s*[,xX*\u00d7\uff0c]\s*[0-9]{1,10}){0,15}" + _END
_WORD = r"(?:[0-9]{1,10}|[A-Za-z_][\w.]{0,99})"
_WORDS = rf"\s*(?P<words>[\[(]?\s*{_WORD}(?:\s*[,\uff0c]\s*{_WORD}){{%d,15}}" + _END
_TENSOR = r"(?P<name>[^=]{1,999})="  # a name may hold colons, as TensorFlow's do
_FORMS = [re.compile(each) for each in (_SIZES, _WORDS % 1, _TENSOR + _SIZES, _TENSOR + _WORDS % 0, _WORDS % 0)]

Typed = tuple[int | str, ...]  # a shape, in which a word names a dimension


def parse_shapes(text: str) -> list[tuple[str | None, Typed]]:
    """Read `1,3,224,224:1,5`, `1x3x224x224`, `name=1,3,224,224` or `1,3,48,width`."""
    shapes: list[tuple[str | None, Typed]] = []
    at = 0
    while at < len(text) or not shapes:
        if not (found := next(filter(None, (form.match(text, at) for form in _FORMS)), None)):
            raise UsageError(
                f"{text!r:.80} is not a shape.",
                "Write it like 1,3,224,224, image=1x3x224x224 or 1,3,48,width, with a colon between inputs.",
            )
        parts = found.groupdict()
        words = re.findall(_WORD, parts["words"]) if "words" in parts else re.findall("[0-9]+", parts["sizes"])
        shapes.append((parts.get("name", "").strip() or None, tuple(int(it) if it.isdigit() else it for it in words)))
        at = found.end()
    return shapes


def merged(typed: Sequence[str]) -> tuple[str, ...]:
    """Repeating the flag sweeps shapes, unless each one names other inputs: then they are parts of one."""
    names = [name for each in typed for name, _ in parse_shapes(each)]
    return (":".join(typed),) if len(typed) > 1 and all(names) and len(set(names)) == len(names) else tuple(typed)


def _named(info: ModelInfo, typed: str | None) -> tuple[tuple[TensorInfo, ...], dict[int, Typed]]:
    """The inputs, and what is typed for them by position."""
    parsed = [each for each in (parse_shapes(typed) if typed else []) if not is_elsewhere(each[0], info)]
    inputs = info.inputs or tuple(TensorInfo(name="") for _ in parsed)  # an unread model takes whatever is typed
    positions = assign([name for name, _ in parsed], info, "shapes") if info.inputs else range(len(parsed))
    return inputs, dict(zip(positions, (shape for _, shape in parsed), strict=True))


def dimensions(info: ModelInfo, typed: str | None) -> dict[str, list[tuple[int, int]]]:
    """Where each named dimension is: its input's position, and its axis. The file and --input-shape name them."""
    inputs, given = _named(info, typed)
    found: dict[str, list[tuple[int, int]]] = {}
    for position, tensor in enumerate(inputs):
        for axis, name in (*enumerate(tensor.dim_names), *enumerate(given.get(position, ()))):
            if isinstance(name, str):
                found.setdefault(name, []).append((position, axis))
    return found


def _sized(
    info: ModelInfo, typed: str | None, data: Mapping[int, Shape], dims: Mapping[str, int]
) -> tuple[tuple[TensorInfo, ...], list[Shape | None]]:
    """The inputs, with their shapes as far as files, --input-shape and --dim give them."""
    inputs, given = _named(info, typed)
    shapes = [tensor.shape for tensor in inputs]
    for position, shape in {**data, **given}.items():
        if unset := [size for size in shape if isinstance(size, str) and size not in dims]:
            cure = f"Give it with --dim {unset[0]}=SIZE, or let it change with --vary {unset[0]}=A,B."
            raise UsageError(f"--input-shape names the dimension {unset[0]}, which has no size.", cure)
        shapes[position] = tuple(dims[size] if isinstance(size, str) else size for size in shape)
        _check_fits(info, inputs[position], shapes[position] or ())
    for name, places in dimensions(info, typed).items():
        # Dimensions of one name are equal, so one input's size is the others' too.
        sizes = {dims[name]} if name in dims else {(shapes[at] or ())[axis] for at, axis in places} - {-1}
        for at, axis in places if len(sizes) == 1 else ():
            shapes[at] = tuple(min(sizes) if (n, it) == (axis, -1) else it for n, it in enumerate(shapes[at] or ()))
    return inputs, shapes


def resolve_shapes(
    info: ModelInfo,
    typed: str | None,
    data: Mapping[int, Shape],
    batch: int | None,
    dims: Mapping[str, int] = MappingProxyType({}),
) -> tuple[Shape, ...] | None:
    """Every input's shape. `data` has the shapes of the files given with --input, by position."""
    inputs, known = _sized(info, typed, data, dims)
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
        raise _ask_for(info, unknown, typed)
    whole = tuple(shape for shape in shapes if shape is not None)
    if batch and whole and batch not in (fixed := batch_of(info, whole), 0 if lead is None else whole[lead][0]):
        raise UsageError(
            f"The batch of {info.name} is fixed at {fixed}, so it cannot run a batch of {batch}.",
            "Export it with a free first dimension, or leave out --batch.",
        )
    for name, places in dimensions(info, typed).items():
        if others := [whole[at][axis] for at, axis in places if whole[at][axis] != dims.get(name, whole[at][axis])]:
            message = f"{name} is set to {dims[name]}, and --input, --input-shape or --batch makes it {others[0]}."
            raise UsageError(message, "Give its size in one place.")
    if whole and all(0 in shape for shape in whole):
        raise UsageError(
            f"Every input of {info.name} would be empty, so there is nothing to time.", "Give a size over 0."
        )
    return whole or None


def _has_free_start(tensor: TensorInfo) -> bool:
    return tensor.shape is None or tensor.shape[:1] == (-1,)


def batch_of(info: ModelInfo, shapes: Sequence[Shape]) -> int:
    """A fixed first dimension is a batch only for images: in 224x224x3 or 77x512 it is something else."""
    for position, shape in enumerate(shapes):
        if len(shape) > 1:
            is_free = bool(info.inputs) and (info.inputs[position].shape or ())[:1] == (-1,)
            return shape[0] or 1 if is_free or len(shape) > 3 else 1
    return 1


def _ask_for(info: ModelInfo, unknown: Sequence[tuple[TensorInfo, Shape | None]], typed: str | None) -> UsageError:
    each = [f"{t.name} is {'undeclared' if t.shape is None else t.shape_text}" for t, _ in unknown]
    declared = ", ".join(each if len(each) <= 8 else [*each[:4], f"and {len(each) - 4} more inputs"])
    free = [
        (t.dim_names or [None] * 99)[n] for t, shape in unknown for n, size in enumerate(shape or (-1,)) if size < 0
    ]
    if all(free) and all(
        len(set(names)) == len(names) for names in (list(filter(None, t.dim_names)) for t, _ in unknown)
    ):
        flags = " ".join(f"--dim {shlex.quote(f'{name}=N')}" for name in dict.fromkeys(free))
        return UsageError(f"{info.name} has free dimensions: {declared}.", f"Give the size that you use for N: {flags}")
    example = ":".join(
        f"{tensor.name}={','.join(str(size) if size >= 0 else 'N' for size in shape or (1, -1))}"
        for tensor, shape in unknown
    )
    if typed:
        return UsageError(
            f"--input-shape {typed} leaves inputs of {info.name} with free dimensions: {declared}.",
            f"Add them to it, with a size in place of each N: --input-shape {shlex.quote(f'{typed}:{example}')}",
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
            f"Give a shape that fits{', or none' * (-1 not in declared[1:])}: "
            "a runtime may time a wrong shape without complaint.",
        )
