"""Write the parts of a Paddle graph. The numbers are the fields of framework.proto."""

import struct
from collections.abc import Mapping

from droidbench.models.protobuf import encode
from droidbench.record.base import Shape
from droidbench.runtimes.paddle.raw_model import DTYPES

Attribute = bool | int | float | str | list[int] | tuple[int, ...]  # a tuple is written as 64-bit integers
TYPE_NUMBERS = {name: number for number, (name, _) in DTYPES.items()}
_TENSOR = 7


def description(shape: Shape, dtype: str) -> bytes:
    return encode(1, TYPE_NUMBERS[dtype]) + b"".join(encode(2, size) for size in shape)


def variable(name: str, shape: Shape, dtype: str = "float32", *, weight: bool = False) -> bytes:
    kind = encode(1, _TENSOR) + encode(3, encode(1, description(shape, dtype)))
    return encode(1, name) + encode(2, kind) + encode(3, int(weight))


def operator(
    kind: str, inputs: Mapping[str, str], outputs: Mapping[str, str], attributes: Mapping[str, Attribute]
) -> bytes:
    """A slot whose tensor has no name is written empty, as Paddle writes those that an operator does not use."""
    data = b"".join(
        encode(field, encode(1, slot) + (encode(2, name) if name else b""))
        for field, slots in ((1, inputs), (2, outputs))
        for slot, name in slots.items()
    )
    values = (encode(4, encode(1, name) + _attribute(value)) for name, value in attributes.items())
    return data + encode(3, kind) + b"".join(values)


def _attribute(value: Attribute) -> bytes:
    if isinstance(value, bool):
        return encode(2, 6) + encode(10, int(value))
    if isinstance(value, int):
        return encode(2, 0) + encode(3, value)
    if isinstance(value, float):
        return encode(2, 1) + struct.pack("<Bf", 4 << 3 | 5, value)
    if isinstance(value, str):
        return encode(2, 2) + encode(5, value)
    if isinstance(value, tuple):
        return encode(2, 11) + b"".join(encode(15, item) for item in value)
    return encode(2, 3) + b"".join(encode(6, item) for item in value)
