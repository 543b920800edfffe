"""Write into a Paddle graph what Paddle 2.6 leaves out and Paddle Lite needs. What it computes stays the same."""

import math
from pathlib import Path
from typing import NamedTuple

from droidbench.models.binary import as_shape, mapped
from droidbench.models.protobuf import Message, encode
from droidbench.record.base import Shape
from droidbench.runtimes.paddle import fields

_Attributes = dict[str, fields.Attribute]

# Attributes that Paddle once wrote, and now takes for granted.
_DEFAULTS: dict[str, _Attributes] = {"relu6": {"threshold": 6.0}, "swish": {"beta": 1.0}}
# Outputs that only training reads. Paddle drops them on export, and Paddle Lite wants somewhere to put them.
_OUTPUTS = {"flatten_contiguous_range": ("XShape",), "instance_norm": ("SavedMean", "SavedVariance")}
# Optional weights. Paddle writes an empty slot for one that is absent, on which Paddle Lite crashes. Its x86 kernels
# cannot do without them at all, and get the value that has no effect.
_WEIGHTS = {"layer_norm": {"Scale": 1.0, "Bias": 0.0}}
# For releases before 2.14: another name of the same function, and the operator that makes a tensor of no dimensions.
_OLD_NAMES = {"silu": "swish"}
_CONSTANT = "fill_constant"
_INTEGER_LISTS = (6, 15)  # the fields of an attribute, for 32 and 64 bits
_SUSPECTS = {*_DEFAULTS, *_OUTPUTS, *_WEIGHTS, *_OLD_NAMES, _CONSTANT}


class Needs(NamedTuple):
    """What sets apart the Paddle Lite that a graph is mended for."""

    before_2_14: bool
    x86: bool


class Mended(NamedTuple):
    graph: bytes
    operators: list[str]  # the types that were changed


def mend(graph: Path, needs: Needs) -> Mended:
    changed: set[str] = set()
    shapes: dict[str, Shape] = {}
    blocks = []
    with mapped(graph) as file:
        program = Message(file)
        for index, block in enumerate(program.messages(1)):
            for variable in block.messages(3):
                shapes[variable.text(1)] = as_shape(variable.message(2).message(3).message(1).integers(2))
            parts = [block.without(4)]
            for position, (operator, data) in enumerate(zip(block.messages(4), block.raw(4), strict=True)):
                kind, prefix = operator.text(3), f"droidbench_{index}_{position}_"
                if new := kind in _SUSPECTS and _mended(operator, prefix, shapes, needs):
                    changed.add(kind)
                parts.append(new or encode(4, data))
            blocks.append(encode(1, b"".join(parts)))
        return Mended(b"".join(blocks) + program.without(1), sorted(changed))


def _mended(operator: Message, prefix: str, shapes: dict[str, Shape], needs: Needs) -> bytes | None:
    """The fields of a block that take an operator's place, if it lacks anything. New names start with `prefix`."""
    written = operator.text(3)
    kind = _OLD_NAMES.get(written, written) if needs.before_2_14 else written
    inputs, outputs = ({slot.text(1): slot.text(2) for slot in operator.messages(number)} for number in (1, 2))
    given = {attribute.text(1): attribute for attribute in operator.messages(4)}

    attributes = {name: value for name, value in _DEFAULTS.get(kind, {}).items() if name not in given}
    if (
        kind == _CONSTANT
        and needs.before_2_14
        and "shape" in given
        and not any(map(given["shape"].has, _INTEGER_LISTS))
    ):
        attributes["shape"] = (1,)

    new_outputs = {slot: prefix + slot for slot in _OUTPUTS.get(kind, ()) if not outputs.get(slot)}
    added = [encode(3, fields.variable(name, ())) for name in new_outputs.values()]

    absent = {slot: value for slot, value in _WEIGHTS.get(kind, {}).items() if not inputs.get(slot)}
    new_inputs = {}
    if absent and needs.x86 and "begin_norm_axis" in given:
        sizes = shapes.get(inputs.get("X", ""), ())[given["begin_norm_axis"].integer(3) :]
        if min(sizes, default=0) > 0:
            new_inputs = {slot: prefix + slot for slot in absent}
            added += [_constant(name, math.prod(sizes), absent[slot]) for slot, name in new_inputs.items()]

    if not (attributes or absent or new_outputs or kind != written):
        return None
    kept = (
        encode(number, data)
        for number, replaced in ((1, absent), (2, new_outputs), (4, attributes))
        for part, data in zip(operator.messages(number), operator.raw(number), strict=True)
        if part.text(1) not in replaced
    )
    return b"".join(added) + encode(4, b"".join(kept) + fields.operator(kind, new_inputs, new_outputs, attributes))


def _constant(name: str, size: int, value: float) -> bytes:
    """An operator makes it, so that the weights file needs no change."""
    values: _Attributes = {
        "dtype": fields.TYPE_NUMBERS["float32"],
        "shape": (size,),
        "value": value,
        "force_cpu": False,
    }
    maker = fields.operator(_CONSTANT, {}, {"Out": name}, values)
    return encode(3, fields.variable(name, (size,))) + encode(4, maker)
