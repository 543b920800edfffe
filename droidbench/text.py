"""Text that every layer handles: files as people save them, and words on their way to a terminal."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence

from droidbench.errors import UsageError

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """A user's file as text, with every line ending made a line feed."""
    from charset_normalizer import from_bytes

    # With ASCII listed, the library stops at text that is good UTF-8.
    found = from_bytes(data, cp_isolation=["ascii", "utf_8", "utf_16", "gb18030", "cp1252"]).best()
    if found is None:
        raise UsageError(
            "It is not text in UTF-8, UTF-16, GB18030 or Windows-1252.",
            "Save it as UTF-8. Save a spreadsheet as CSV, and unpack an archive.",
        )
    return re.sub(r"\r\r*\n?", "\n", str(found))  # a fixed first character is found fast


def printable(text: str) -> str:
    """Replace the characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def did_you_mean(word: str, known: Collection[str]) -> str:
    """The start of a cure, with its space; empty if nothing is near."""
    return "".join(f"Did you mean {near}? " for near in difflib.get_close_matches(word, known, 1))


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


def span_of(fewest: int, most: int, noun: str) -> str:
    return f"{fewest:,} to {count_of(most, noun)}" if most > fewest else count_of(fewest, noun)


def shape_text(shape: Sequence[int]) -> str:
    """As in 1x3x?x?, where a free dimension is ?."""
    return "x".join("?" if size < 0 else str(size) for size in shape) or "scalar"


def options_text(options: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in sorted(options.items()))


def dims_text(dims: Mapping[str, int] | Mapping[str, tuple[int, ...]]) -> str:
    """As in "length 64" and, for sizes that take turns, "width 160/320"."""
    if not dims:
        return ""
    turns = {name: sizes if isinstance(sizes, tuple) else (sizes,) for name, sizes in dims.items()}
    return ", ".join(f"{name} {'/'.join(map(str, sizes))}" for name, sizes in sorted(turns.items()))
