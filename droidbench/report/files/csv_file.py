"""CSV in which text stays text: no cell is one that a spreadsheet would run as a formula."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from droidbench.text import printable

# A nested stage's "    -> " is no formula: it starts with spaces, and no expression starts with "->".
_FORMULA = re.compile(r"(?! +-> )(?:\t|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


@functools.lru_cache(1024)
def _text(value: str) -> str:
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Give numbers as numbers, or a negative one is taken for text. None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_text(it) if isinstance(it, str) else it for it in row] for row in rows
    )
    return text.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    data = csv_text([header, *rows]).encode()
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        # Writing over a file can wait for the disk, and a report that is written again has thousands that are the same.
        if path.read_bytes() != data:
            path.write_bytes(data)
