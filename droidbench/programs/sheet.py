"""A CSV file as spreadsheets save it: with commas, semicolons or tabs, and numbers in either convention."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from droidbench.errors import UsageError
from droidbench.programs.log import MAX_LINE_CHARS, NUMBER, Log

SAMPLE_LINES = 200  # in which a header, or the look of a table, must show
_NUMERIC = re.compile(r"\+?(?=[.,]?[0-9])[0-9.,' \u202f]{1,48}(?:[eE][-+]?[0-9]{1,2})?")
_GROUPED = {mark: re.compile(rf"[1-9][0-9]{{0,2}}(?:{re.escape(mark)}[0-9]{{3}})+") for mark in ".,"}
_GAP = re.compile(r"(?<=[0-9])[' \u202f](?=[0-9]{3}(?![0-9]))")


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # from 0
    cells: list[str]  # with their indentation


def rows(log: Log, delimiter: str) -> Iterator[Row]:
    """The rows that hold anything. Comments, Markdown's fences and a spreadsheet's `sep=` line are left out."""
    for number, line in enumerate(log.raw):
        if line.lstrip('" ').startswith(("#", "sep=", "```")):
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
    return bool(_NUMERIC.fullmatch(cell.strip()))


def numbers(cells: list[tuple[int, str]], delimiter: str) -> list[str]:
    """Rewrite a column's numbers with a decimal point. The column as a whole shows which mark is the decimal one."""
    texts = [_GAP.sub("", cell.strip().removeprefix("+")) for _, cell in cells]
    if any("," in text for text in texts) or delimiter == ";":
        texts = _with_points(texts, [line for line, _ in cells], delimiter)
    for (line, cell), text in zip(cells, texts, strict=True):
        if not re.fullmatch(NUMBER, text):
            raise UsageError(
                f"Line {line + 1} has {cell.strip()[:40]!r} where a time should be.", "Mend that line, or delete it."
            )
    return texts


def _with_points(texts: list[str], lines: list[int], delimiter: str) -> list[str]:
    marked = [(line, text) for line, text in zip(lines, texts, strict=True) if "," in text or "." in text]
    last_marks = [(text, max(".,", key=text.rfind)) for _, text in marked]
    sure = {mark for text, mark in last_marks if not _GROUPED[mark].fullmatch(text)}
    if not sure and len({mark for _, mark in last_marks}) == 1 and len(marked) == len(texts):
        sure = {last_marks[0][1]}  # three decimals throughout, as most programs print
    if not sure and delimiter == ";" and all(mark == "," for _, mark in last_marks):
        sure = {","}
    if len(sure) != 1:
        line, text = next((each for each in marked if "," in each[1]), marked[0])
        raise UsageError(
            f"Line {line + 1} has {text[:40]!r}, and the column does not show whether that is a decimal mark.",
            "Save the times with decimal points, and with no separator of thousands.",
        )
    decimal = sure.pop()
    grouping = "," if decimal == "." else "."

    def rewrite(text: str) -> str:
        whole, mark, fraction = text.partition(decimal)
        whole = whole.replace(grouping, "") if _GROUPED[grouping].fullmatch(whole) else whole
        return f"{whole}.{fraction}" if mark else whole

    return [rewrite(text) for text in texts]
