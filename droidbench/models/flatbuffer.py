"""FlatBuffers' tables, which .tflite and .nb use. The library's Python reader checks no bounds; this one does."""

from collections.abc import Iterator
from struct import calcsize

from droidbench.models.binary import Binary


class Table:
    """The fields of one table, by slot. An absent table reads as an empty one."""

    def __init__(self, file: Binary, at: int | None) -> None:
        self._file, self._at = file, at or 0
        self._slots = self._slots_size = 0
        if at is not None:
            self._slots = at - file.number("i", at)
            self._slots_size = file.number("H", self._slots)

    @classmethod
    def root(cls, file: Binary, at: int = 0) -> "Table":
        return cls(file, at + file.number("I", at))

    def _field(self, slot: int) -> int | None:
        entry = 4 + 2 * slot
        offset = self._file.number("H", self._slots + entry) if entry < self._slots_size else 0
        return self._at + offset if offset else None

    def _follow(self, at: int) -> int:
        return at + self._file.number("I", at)

    def _string(self, at: int) -> str:
        start = self._follow(at)
        return self._file.text(start + 4, self._file.number("I", start))

    def places(self, slot: int, item_bytes: int = 4) -> range:
        """Where a vector's items lie."""
        at = self._field(slot)
        if at is None:
            return range(0)
        start = self._follow(at)
        length = self._file.number("I", start) * item_bytes
        self._file.require(start + 4, length)
        return range(start + 4, start + 4 + length, item_bytes)

    def has(self, slot: int) -> bool:
        return self._field(slot) is not None

    def number(self, slot: int, code: str = "i") -> int:
        at = self._field(slot)
        return 0 if at is None else self._file.number(code, at)

    def numbers(self, slot: int, code: str = "i") -> list[int]:
        return [self._file.number(code, at) for at in self.places(slot, calcsize("<" + code))]

    def raw(self, slot: int, item_bytes: int = 1) -> bytes:
        """A short vector's bytes."""
        places = self.places(slot, item_bytes)
        self._file.spend(len(places))
        return self._file.data[places.start : places.stop]

    def text(self, slot: int) -> str:
        at = self._field(slot)
        return "" if at is None else self._string(at)

    def texts(self, slot: int) -> Iterator[str]:
        return (self._string(at) for at in self.places(slot))

    def table(self, slot: int) -> "Table":
        at = self._field(slot)
        return Table(self._file, None if at is None else self._follow(at))

    def table_at(self, slot: int, index: int) -> "Table":
        return Table(self._file, self._follow(self.places(slot)[index]))

    def tables(self, slot: int) -> Iterator["Table"]:
        return (Table(self._file, self._follow(at)) for at in self.places(slot))
