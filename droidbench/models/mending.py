"""Mend a Paddle graph that the converter would crash on. What it computes stays the same."""

from pathlib import Path

from droidbench.models.binary import mapped
from droidbench.models.protobuf import Message, encode

FLATTEN = "flatten_contiguous_range"
_FLOAT_TENSOR = encode(1, 7) + encode(3, encode(1, encode(1, 5)))


def with_xshapes(graph: Path) -> bytes:
    """Give each flatten the XShape output that Paddle 2.6 drops on export, and that converter 2.13 reads for x86."""
    with mapped(graph) as file:
        program = Message(file)
        blocks = [_mended(block, index) for index, block in enumerate(program.messages(1))]
        return b"".join(encode(1, block) for block in blocks) + program.without(1)


def _mended(block: Message, index: int) -> bytes:
    fields = [block.without(4)]
    for position, (operator, data) in enumerate(zip(block.messages(4), block.raw(4), strict=True)):
        has_xshape = any(slot.text(1) == "XShape" and slot.has(2) for slot in operator.messages(2))
        if operator.text(3) == FLATTEN and not has_xshape:
            name = f"droidbench_xshape_{index}_{position}"
            fields.append(encode(3, encode(1, name) + encode(2, _FLOAT_TENSOR)))
            data = encode(2, encode(1, "XShape") + encode(2, name)) + data  # of two such slots, the first is read
        fields.append(encode(4, data))
    return b"".join(fields)
