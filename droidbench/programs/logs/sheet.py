"""The rows of a CSV file as spreadsheets save it, with commas, semicolons or tabs."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from droidbench.programs.log import MAX_LINE_CHARS, Log

SAMPLE_LINES = 200  # in which a header, or the look of a table, must show
# A number, and what looks like a unit of time after it.
NUMERIC = re.compile(
    r"\s*([-+]?(?=[.,]?[0-9])[0-9.,' \u2019\u202f]{1,48}+(?:e[-+]?[0-9]{1,2})?+)"
    r" ?([^\W\d]{0,11}(?:s|sec|min|[^\0-~])|)\s*",
    re.IGNORECASE,
)
_NO_COMMENT = re.compile(r'"?#("?[,;\t]|N/A|[A-Z/0]+[!?])')  # a column headed #, or a spreadsheet's error


class Row(NamedTuple):
    line: int  # from 0
    cells: list[str]  # with their indentation

    def cell(self, index: int) -> str:
        return self.cells[index].strip() if index < len(self.cells) else ""


def rows(log: Log, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything. Comments, Markdown's fences and a spreadsheet's `sep=` line are left out."""
    for number, line in enumerate(log.raw):
        if line.lstrip('" ').startswith(("#", "sep=", "```")) and not _NO_COMMENT.match(line):
            continue
        if len(line) > MAX_LINE_CHARS:
            cells = ["(a line that is too long)"]
        elif '"' in line:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=f'{delimiter} "' in line))
        else:
            cells = line.split(delimiter)
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(number, cells)


def sample(log: Log, delimiter: str) -> list[Row]:
    return list(islice(rows(log, delimiter), SAMPLE_LINES))


def is_numeric(cell: str) -> bool:
    return bool(NUMERIC.fullmatch(cell))
