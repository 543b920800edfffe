"""A CSV file with a column of latencies, or just a number on each line."""

import re
from itertools import pairwise

from droidbench.errors import UsageError
from droidbench.programs import rounds, row_groups, sheet
from droidbench.programs.log import MS_PER_UNIT, Finding, Log, count_in, scaled
from droidbench.programs.sheet import Row

_WHOLE_LINE = "\0"  # as a delimiter: there is one column, so a comma is part of its numbers
# A column's name says that it holds latencies, plainly or perhaps. The escapes are Chinese for the same words.
_PLAINLY = re.compile(r"latenc|\blat\b|\u5ef6\u8fdf|\u65f6\u5ef6|\u8017\u65f6")
_PERHAPS = re.compile(r"\b(time|times|duration|elapsed|cost|inference|ms|us)\b|\u65f6\u95f4")
_NOT_A_TIME = re.compile(r"\b(round|run|iter|iteration|index|idx|id|no|step|frame|timestamp|date|start|started)\b")
_ALONE = re.compile(r"infer|forward|predict|invoke|runtime|took|delay|\bt\b|\u63a8\u7406")  # enough for a lone column
_RATE = re.compile(
    r"\b([fqi]ps|throughput|hz|per s(ec|econd)?|(frames|items|images|inferences|it) s(ec)?)\b|\u5e27\u7387"
)
_OTHER = re.compile(
    r"\b(timestamp|date|datetime|epoch|unix|start|started|end|ended|count|std|stddev|percent|pct|temp|temperature"
    r"|memory|[kmg]b|bytes|energy|power|mj|mw|accuracy|score)\b|\u65f6\u95f4\u6233"
)
_EPOCH = 1e9  # Unix time passed this many seconds in 2001
_RISING_ROWS = 8  # latencies rise this often in a row once in 40,000 times
_UNITS = {
    "ns": r"ns|nanos(econds?)?",
    "us": r"[u\u00b5\u03bc]s(ec)?|micros(econds?)?|\u5fae\u79d2",
    "ms": r"ms(ec)?|millis(econds?)?|\u6beb\u79d2",
    "s": r"s|secs?|seconds?|\u79d2",
}
_WITH_UNIT = re.compile(rf"(.*[0-9]) ?({'|'.join(MS_PER_UNIT)})")
_SUMMARY = re.compile(r"(grand )?total|sum|mean|avg|average|median|min|max|std\w*|p\d\d|\u5e73\u5747\w?|\u5408\u8ba1")
_END_CHARS = 20_000
_IF_SO = "Give a table of the time that each round took. If this column is that, name it with --column."
_CHOOSE = "Name the one to read with --column."


def read(log: Log, column: str | None = None) -> list[Finding]:
    """A result for each configuration in the table, or none if the text is no table of numbers."""
    delimiter = _delimiter(log)
    head = sheet.sample(log, delimiter)
    first = next((index for index, row in enumerate(head) if any(map(_is_time, row.cells))), None)
    if first is None or sum(any(map(_is_time, row.cells)) for row in head[first:]) < 0.6 * len(head[first:]):
        return []
    header = head[first - 1] if first and len(head[first - 1].cells) >= len(head[first].cells) else None
    names = [_words(cell) for cell in header.cells] if header else []
    if first > 5 or (first and not header and delimiter == _WHOLE_LINE):
        return []
    deaths = frozenset(log.deaths)
    body = [
        row
        for row in sheet.rows(log, delimiter)
        if row.line >= head[first].line and row.line not in deaths and not _is_aside(row, names, len(head[first].cells))
    ]
    rounds.check_rounds(body)
    if len(body) < (1 if header else 2):  # one number, unnamed, could be anything
        return []
    index = _choose(names, body[: sheet.SAMPLE_LINES], column)
    if wide := next((row for row in body if names and len(row.cells) > len(names)), None):
        raise UsageError(f"Line {wide.line + 1} has more cells than the header.", "Quote cells that hold a comma.")
    cells = [_split_unit(row.cells[index] if index < len(row.cells) else "") for row in body]
    texts = sheet.numbers([(row.line, text) for row, (text, _) in zip(body, cells, strict=True)], delimiter)
    name = names[index] if names else ""
    unit = next((unit for unit, spelt in _UNITS.items() if re.search(rf"\b({spelt})\b", name)), "ms")
    times = [scaled(text, MS_PER_UNIT[own or unit]) for text, (_, own) in zip(texts, cells, strict=True)]
    if column is None and _is_clock([float(text) for text in texts], name, unit, names):
        raise UsageError(
            f"The column {name or index + 1!r} only rises, as a clock does: it holds no latencies.", _IF_SO
        )
    return row_groups.findings(names, body, index, times)


def check_length(text: str) -> None:
    """Refuse, without reading each line, a table that has too many rows."""
    rows = text.count("\n") - 2 * text.count("\n\n") - sheet.SAMPLE_LINES
    if rows > rounds.MAX_ROUNDS:
        ends = text[:_END_CHARS].rpartition("\n")[0], text[-_END_CHARS:].partition("\n")[2]
        sample = list(sheet.rows(log := Log("\n".join(ends)), _delimiter(log)))
        if sum(any(map(_is_time, row.cells)) for row in sample) > 0.9 * len(sample):
            rounds.check_rounds(range(rows))


def _is_clock(values: list[float], name: str, unit: str, names: list[str]) -> bool:
    if _PLAINLY.search(name) or any(after < before for before, after in pairwise(values)):
        return False
    if values[0] >= _EPOCH * (1000 if unit == "ns" else 1):
        return True
    rises = all(after > before for before, after in pairwise(values)) and not any(map(row_groups.is_axis, names))
    return rises and (len(values) >= _RISING_ROWS or values[0] == 0)


def _words(cell: str) -> str:
    return " ".join(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", cell).lower())).strip()


def _split_unit(cell: str) -> tuple[str, str | None]:
    found = _WITH_UNIT.fullmatch(cell.strip()) if cell.rstrip().endswith("s") else None
    return (found[1], found[2]) if found else (cell, None)


def _is_time(cell: str) -> bool:
    return sheet.is_numeric(_split_unit(cell)[0])


def _is_aside(row: Row, names: list[str], width: int) -> bool:
    """A repeated header, a row of totals, or a note under a table of several columns."""
    if all(map(sheet.is_numeric, row.cells)):
        return False
    words = [_words(cell) for cell in row.cells]
    note = width > 1 and len(words) == 1 and " " in words[0]
    return words == names or note or bool(_SUMMARY.fullmatch(next(filter(None, words), "")))


def _delimiter(log: Log) -> str:
    lines = [row.cells[0] for row in sheet.sample(log, _WHOLE_LINE)]
    for delimiter in "\t;":
        if 2 * sum(delimiter in line.strip() for line in lines) > len(lines):
            return delimiter
    rows = sheet.sample(log, ",")
    data = [row for row in rows if any(map(_is_time, row.cells))]
    if not data:
        return ","
    above = [row for row in rows if row.line < data[0].line]
    if above and len(above[-1].cells) > 1:
        return ","
    # 12,5 is one number, unless the left-hand sides count up.
    pairs = all(re.fullmatch(r"\s*[0-9.]+,[0-9]+|\s*[0-9]+", ",".join(row.cells).rstrip()) for row in data)
    split = any(len(row.cells) > 1 for row in data)
    return _WHOLE_LINE if split and (above or (pairs and not _counts_up(data, 0))) else ","


def _counts_up(rows: list[Row], index: int) -> bool:
    values = [count_in(row.cells[index].strip()) if index < len(row.cells) else None for row in rows]
    steps = [
        after is not None and before is not None and after in (before + 1, 0, 1) for before, after in pairwise(values)
    ]
    return values[0] in (0, 1) and all(steps)


def _choose(names: list[str], rows: list[Row], column: str | None) -> int:
    width = max(len(names), *(len(row.cells) for row in rows))
    listing = ", ".join(repr(name) for name in names) or f"1 to {width}"
    if column is not None:
        if _words(column) in names and _RATE.search(_words(column)):
            raise UsageError(f"The column {column!r} holds rates, not latencies.", "Add a column of times in ms.")
        if _words(column) in names:
            return names.index(_words(column))
        if 1 <= (count_in(column) or 0) <= width:
            return int(column) - 1
        raise UsageError(f"There is no column {column!r}.", f"The columns are {listing}.")
    numeric = [i for i in range(width) if 2 * sum(i < len(r.cells) and _is_time(r.cells[i]) for r in rows) >= len(rows)]
    candidates = [index for index in numeric if width == 1 or not _counts_up(rows, index)]
    if names:
        numbers = [index for index in candidates if index < len(names)]
        named = [index for index in numbers if not _RATE.search(names[index]) and not _OTHER.search(names[index])]
        plainly = [index for index in named if _PLAINLY.search(names[index])]
        perhaps = [index for index in named if _PERHAPS.search(names[index])]
        surer = [index for index in perhaps if not _NOT_A_TIME.search(names[index])]
        units = "|".join(_UNITS.values())
        alone = [index for index in named if _ALONE.search(names[index]) or re.search(rf"\b({units})\b", names[index])]
        candidates = plainly or surer or perhaps or (alone if len(named) == 1 else [])
        if not candidates:
            raise UsageError(f"No column is named as latencies are: it has {listing}.", _IF_SO)
    if len(candidates) != 1:
        raise UsageError(f"It is ambiguous which column holds the latencies: there are {listing}.", _CHOOSE)
    return candidates[0]
