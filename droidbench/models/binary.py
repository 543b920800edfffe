"""A model's file, mapped and not loaded, so that its weights cost neither time nor memory."""

import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from droidbench.record.base import Shape

MAX_FILE_BYTES = 16 << 30
# Reading ResNet-50 visits about 10,000 fields.
MAX_FIELDS = 1_000_000
MAX_TEXT_BYTES = 4096
MAX_RANK = 64


class Malformed(Exception):
    """The bytes are not what the format calls for. The message completes "Cannot read FILE: ..."."""


class Binary:
    """Bytes whose every read is checked, and counted against a budget that no crafted file can outrun."""

    def __init__(self, data: bytes | mmap.mmap) -> None:
        self.data, self.size = data, len(data)
        self._budget = MAX_FIELDS

    def spend(self, fields: int = 1) -> None:
        self._budget -= fields
        if self._budget < 0:
            raise Malformed(f"its graph is past the limit of {MAX_FIELDS:,} fields")

    def require(self, start: int, length: int) -> None:
        if start < 0 or length < 0 or start + length > self.size:
            raise Malformed("it is cut short or damaged")

    def number(self, code: str, at: int) -> int:
        """Read a little-endian integer, by its `struct` code."""
        self.spend()
        self.require(at, struct.calcsize("<" + code))
        return int(struct.unpack_from("<" + code, self.data, at)[0])

    def text(self, start: int, length: int) -> str:
        self.require(start, length)
        if length > MAX_TEXT_BYTES:
            raise Malformed(f"it has a name past the limit of {MAX_TEXT_BYTES:,} bytes")
        self.spend(length // 32)
        return self.data[start : start + length].decode("utf-8", errors="replace").replace("\0", "\ufffd")


@contextmanager
def mapped(path: Path) -> Iterator[Binary]:
    size = path.stat().st_size
    if not size:
        raise Malformed("it is empty")
    if size > MAX_FILE_BYTES:
        raise Malformed(f"it is past the limit of {MAX_FILE_BYTES >> 30} GiB")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield Binary(data)


def as_shape(dimensions: list[int]) -> Shape:
    if len(dimensions) > MAX_RANK:
        raise Malformed(f"it has a tensor past the limit of {MAX_RANK} dimensions")
    return tuple(max(size, -1) for size in dimensions)
