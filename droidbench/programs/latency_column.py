"""A CSV file with a column of latencies, or just a number on each line."""

import re
from itertools import pairwise

from droidbench.errors import UsageError
from droidbench.programs import sheet
from droidbench.programs.log import MS_PER_UNIT, Finding, Log, check_count, count_in, scaled
from droidbench.programs.rounds import check_rounds
from droidbench.programs.sheet import Row
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

_WHOLE_LINE = "\0"  # as a delimiter: there is one column, so a comma is part of its numbers
# A column's name says that it holds latencies, plainly or perhaps. The escapes are Chinese for the same words.
_PLAINLY = re.compile(r"latenc|\blat\b|\u5ef6\u8fdf|\u65f6\u5ef6|\u8017\u65f6")
_PERHAPS = re.compile(r"\b(time|times|duration|elapsed|cost|inference|ms|us)\b|\u65f6\u95f4")
_NOT_A_TIME = re.compile(r"\b(round|run|iter|iteration|index|idx|id|no|step|frame|timestamp|date|start|started)\b")
_UNITS = {
    "ns": r"ns|nanos(econds?)?",
    "us": r"[u\u00b5\u03bc]s(ec)?|micros(econds?)?|\u5fae\u79d2",
    "ms": r"ms(ec)?|millis(econds?)?|\u6beb\u79d2",
    "s": r"s|secs?|seconds?|\u79d2",
}
_WITH_UNIT = re.compile(rf"(.*[0-9]) ?({'|'.join(MS_PER_UNIT)})")
_SUMMARY = re.compile(r"(grand )?total|sum|mean|avg|average|median|min|max|std\w*|p\d\d|\u5e73\u5747\w?|\u5408\u8ba1")
_LABELS = ("model", "backend", "threads", "precision", "batch")  # rows that differ in these are separate results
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
    body = [
        row
        for row in sheet.rows(log, delimiter)
        if row.line >= head[first].line and not _is_aside(row, names, len(head[first].cells))
    ]
    check_rounds(body)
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
    return _findings(names, body, times)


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
        if _words(column) in names:
            return names.index(_words(column))
        if 1 <= (count_in(column) or 0) <= width:
            return int(column) - 1
        raise UsageError(f"There is no column {column!r}.", f"The columns are {listing}.")
    numeric = [i for i in range(width) if 2 * sum(i < len(r.cells) and _is_time(r.cells[i]) for r in rows) >= len(rows)]
    candidates = [index for index in numeric if width == 1 or not _counts_up(rows, index)]
    if names:
        named = [index for index in candidates if index < len(names)]
        plainly = [index for index in named if _PLAINLY.search(names[index])]
        perhaps = [index for index in named if _PERHAPS.search(names[index])]
        surer = [index for index in perhaps if not _NOT_A_TIME.search(names[index])]
        candidates = plainly or surer or perhaps or (named if width == 1 else [])
    if len(candidates) != 1:
        raise UsageError(f"It is ambiguous which column holds the latencies: there are {listing}.", _CHOOSE)
    return candidates[0]


def _findings(names: list[str], body: list[Row], times: list[float]) -> list[Finding]:
    labels = [(name, index) for index, name in enumerate(names) if name in _LABELS]
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, row in enumerate(body):
        groups.setdefault(tuple("".join(row.cells[index : index + 1]).strip() for _, index in labels), []).append(at)
        check_count(groups)
    findings = []
    for values, members in groups.items():
        label = {name: value for (name, _), value in zip(labels, values, strict=True) if value}
        configuration = Configuration(
            model=label.get("model"),
            backend=label.get("backend", "").lower() or None,
            threads=count_in(label.get("threads")),
            precision=label.get("precision", "").lower() or None,
            batch=count_in(label.get("batch")),
            repeats=len(members),
        )
        measurement = Measurement(rounds_ms=tuple(times[at] for at in members), repeats=len(members))
        line, end = body[members[0]].line, body[members[-1]].line
        findings.append(Finding(line=line, end=end, configuration=configuration, measurement=measurement))
    return findings
