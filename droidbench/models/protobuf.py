"""Protocol Buffers' wire format, which ONNX and Paddle use.

The protobuf library would copy every weight into memory. This reads one level at a time and steps over the rest.
"""

from collections.abc import Iterator

from droidbench.models.binary import Binary, Malformed

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5
_MAX_REPEATS = 500_000

Span = tuple[int, int]


class Message:
    """The fields of one message, by number. An absent message reads as an empty one."""

    def __init__(self, file: Binary, span: Span | None = None) -> None:
        self._file = file
        self._fields: dict[int, list[int | Span]] = {}
        at, end = span or (0, file.size)
        count = 0
        while at < end:
            file.spend()
            count += 1
            if count > _MAX_REPEATS:
                raise Malformed(f"it has a list past the limit of {_MAX_REPEATS:,} items")
            key, at = self._varint(at, end)
            number, kind = key >> 3, key & 7
            if not number or kind not in (_VARINT, _FIXED64, _BYTES, _FIXED32):
                raise Malformed("it is damaged, or in another format")
            if kind == _VARINT:
                value, at = self._varint(at, end)
                self._fields.setdefault(number, []).append(value)
            elif kind == _BYTES:
                length, at = self._varint(at, end)
                self._fields.setdefault(number, []).append((at, at + length))
                at += length
            else:
                at += 8 if kind == _FIXED64 else 4
        if at > end:
            raise Malformed("it is cut short or damaged")

    def _varint(self, at: int, end: int) -> tuple[int, int]:
        data, value = self._file.data, 0
        for shift in range(0, 70, 7):
            if at >= end:
                break
            byte = data[at]
            at += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value, at
        raise Malformed("it is cut short or damaged")

    def _spans(self, number: int) -> list[Span]:
        return [value for value in self._fields.get(number, ()) if isinstance(value, tuple)]

    def has(self, number: int) -> bool:
        return number in self._fields

    def integers(self, number: int) -> list[int]:
        """Signed values, packed or not."""
        values = []
        for value in self._fields.get(number, ()):
            if isinstance(value, int):
                values.append(value)
                continue
            at, end = value
            while at < end:
                self._file.spend()
                item, at = self._varint(at, end)
                values.append(item)
        return [(value + (1 << 63)) % (1 << 64) - (1 << 63) for value in values]

    def integer(self, number: int, default: int = 0) -> int:
        return (self.integers(number) or [default])[-1]

    def text(self, number: int) -> str:
        start, end = (self._spans(number) or [(0, 0)])[-1]
        return self._file.text(start, end - start)

    def messages(self, number: int) -> Iterator["Message"]:
        return (Message(self._file, span) for span in self._spans(number))

    def message(self, number: int) -> "Message":
        return Message(self._file, (self._spans(number) or [(0, 0)])[-1])

    def raw(self, number: int) -> list[bytes]:
        return [self._file.data[start:end] for start, end in self._spans(number)]

    def without(self, number: int) -> bytes:
        """Write the message again, less one field and any of fixed width."""
        return b"".join(
            encode(key, value if isinstance(value, int) else self._file.data[value[0] : value[1]])
            for key, values in self._fields.items()
            for value in values
            if key != number
        )


def encode(number: int, value: int | str | bytes) -> bytes:
    """Write one field. A message is its fields, joined."""
    if isinstance(value, int):
        return _encode_varint(number << 3 | _VARINT) + _encode_varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _encode_varint(number << 3 | _BYTES) + _encode_varint(len(data)) + data


def _encode_varint(value: int) -> bytes:
    value %= 1 << 64
    data = bytearray()
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    return bytes([*data, value])
