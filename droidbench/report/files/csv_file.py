"""CSV in which text stays text: no cell is one that a spreadsheet would run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from droidbench.text import printable

# A nested stage's "    -> " is no formula: it starts with spaces, and no expression starts with "->".
_FORMULA = re.compile(r"(?! +-> )(?:\t|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Give numbers as numbers, or a negative one is taken for text. None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.write_bytes(csv_text([header, *rows]).encode())
