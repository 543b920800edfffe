"""A CSV file with a column of latencies, or just a number on each line."""

import re
from dataclasses import replace
from itertools import pairwise, zip_longest
from statistics import mode

from droidbench.errors import UsageError
from droidbench.programs.log import Finding, Log, count_in, number_in
from droidbench.programs.logs import rounds, row_groups, sheet
from droidbench.programs.logs.notation import UNIT, times_ms, unit_in, words
from droidbench.programs.logs.row_groups import Columns, axis_of, counts_up
from droidbench.programs.logs.sheet import SAMPLE_LINES, Row, is_numeric

_WHOLE_LINE = "\0"  # as a delimiter: there is one column, so a comma is part of its numbers
_TIME = r"latency|latencies|lat|times?|duration|elapsed|cost|infer(ence)?|forward|predict|invoke|runtime|took|delay|t"
_SUM = r"(?:grand )?total|sum|mean|avg|average|median"
_PLAIN = rf"{_TIME}|{UNIT}|{_SUM}|e2e|wall|real|[cgn]pu|p?\d+|per|in|image|frame|run|round|iter|taken|value"
_THE_LATENCY = re.compile(rf"((inference|e2e|total) )?latency( {UNIT})?( \d+)?")
_STATISTIC = re.compile(rf"(.*_)?({_SUM}|min|max|count|std(?:d?ev)?|cv|p\d\d|\d\d%)")
_RATE = re.compile(r"\b([fqi]ps|throughput|hz|per s(ec|econd)?|(frames|items|images|inferences|it|tokens) s(ec)?)\b")
_NO_LATENCY = re.compile(
    r"\b(timestamp|date|epoch|unix|start\w*|(?<!to )end(?! to)|count|id|std\w*|percent|pct|memory|[kmg]b|energy|power"
    rf"|load\w*|init\w*|(pre|post)(proc\w*)?|warm\w*|first|compil\w*|setup|sleep|wait|queue)\b|{_RATE.pattern}"
)


def read(log: Log, column: str | None = None) -> list[Finding]:
    """A result for each configuration in the table, or none if the text is no table of numbers."""
    delimiter = _delimiter(log)
    head = sheet.sample(log, delimiter)
    heading, first = _header(head)
    if not head[first:] or sum(map(_has_number, head[first:])) < 0.6 * len(head[first:]):
        return []
    names = _names(heading or [""] * max(len(row.cells) for row in head[first:]), head[first])
    body = _data([row for row in sheet.rows(log, delimiter) if row.line >= head[first].line], heading, names, log)
    if len(body) < (1 if heading else 2):  # one number, unnamed, could be anything
        return []
    lines = [row.line for row in body]
    columns = {name: [row.cell(at) for row in body] for at, name in enumerate(names)}
    name = _choose(columns, bool(heading)) if column is None else _named(column, names)
    if _RATE.search(name):
        raise UsageError(f"The column {column!r} holds rates, not latencies.", "Add a column of times in ms.")
    used = {*lines, head[first - 1].line if heading else -1}
    aside = [line for line, text in enumerate(log.raw) if line not in used and text.strip(' ,;\t"')]
    cells = _take_times(columns, name, lines, remarks=" ".join(log.raw[line][:200] for line in aside[:20]))
    times, unit = times_ms(cells, log.choices, comma=delimiter == ";")
    asked = None if log.choices.group_by is None else [_named(each, names) for each in log.choices.group_by]
    findings, grouping = row_groups.findings(columns, lines, times, asked, log.choices.blanks)
    listed = ", ".join(str(line + 1) for line in aside[:10]) + f" and {len(aside) - 10:,} more" * (len(aside) > 10)
    said = f"Read {name!r} in {unit}; {grouping}" + f"; lines left out as notes or statistics: {listed}" * bool(aside)
    return [replace(finding, read_as=f"{said}.") for finding in findings]


def check_length(text: str) -> None:
    """Refuse, without reading each line, a table that has too many rows."""
    rows = text.count("\n") - 2 * text.count("\n\n") - SAMPLE_LINES
    if rows > rounds.MAX_ROUNDS:
        log = Log("\n".join((text[:20_000].rpartition("\n")[0], text[-20_000:].partition("\n")[2])))
        sample = list(sheet.rows(log, _delimiter(log)))
        if sum(map(_has_number, sample)) > 0.9 * len(sample):
            rounds.check_rounds(range(rows))


def _has_number(row: Row) -> bool:
    """Or what stands for one that is missing, which is then refused by its line."""
    return any(is_numeric(cell) or re.fullmatch(r"nan|inf|#?n/a|#.+[!?]", cell, re.IGNORECASE) for cell in row.cells)


def _delimiter(log: Log) -> str:
    lines = [row.cells[0].strip() for row in sheet.sample(log, _WHOLE_LINE)]
    for delimiter in "\t;":
        if 2 * sum(delimiter in line for line in lines) > len(lines):
            return delimiter
    heading, first = _header(rows := sheet.sample(log, ","))
    # 12,5 is one number, unless a header has two names or the left-hand sides count up.
    pairs = any(len(row.cells) == 2 and all(map(is_numeric, row.cells)) and row.cells[1].isdigit() for row in rows)
    counted = not heading and counts_up([row.cell(0) for row in rows[first:]])
    return _WHOLE_LINE if pairs and len(heading) < 2 and not counted else ","


def _header(head: list[Row]) -> tuple[list[str], int]:
    """The headings, with any row of units joined on, and where the data starts. Above them may be a title."""
    if head and head[0].cells in (["0"], ["", "0"]):  # as pandas heads a series that has no name
        return [], 1
    width = mode([len(row.cells) for row in head if _has_number(row)] or [0])
    for at, (row, below) in enumerate(pairwise(head[: 20 if width > 1 else 7])):
        if not _has_number(row) and _has_number(below) and (width > 1 or not _has_number(head[0])):
            if at and all(unit_in(cell) or not cell.strip(" -") for cell in row.cells):
                return [" ".join(pair) for pair in zip_longest(head[at - 1].cells, row.cells, fillvalue="")], at + 1
            if len(row.cells) >= width or (len(row.cells) > 1 and not _has_number(head[0])):
                return row.cells, at + 1
    return [], next((at for at, row in enumerate(head[:6]) if _has_number(row)), 0)


def _names(heading: list[str], first: Row) -> list[str]:
    """A name of its own for each column. pandas gives its index none."""
    names: list[str] = []
    for at, name in enumerate(map(words, heading)):
        if name.startswith("unnamed") or (not name and not at and any(heading)):
            name = "index" if is_numeric(first.cell(at)) else "name"
        names.append(f"{name} {at + 1}" if name in names else name or f"column {at + 1}")
    return names


def _data(rows: list[Row], heading: list[str], names: list[str], log: Log) -> list[Row]:
    """Leave out notes, repeated headers and statistics. Among names, P30 is a phone unless it follows a `Mean`."""
    rounds.check_rounds(rows)
    kept: list[Row] = []
    top = rows[0]  # which shows the columns that hold no names, so that any statistic's name in them is one
    counters = [at for at, name in enumerate(names) if is_numeric(top.cell(at)) and not axis_of(name)]
    counters += [0] * (row_groups.is_known(names[0]) and not axis_of(names[0]))
    labels = ["", *(_label(row, counters) or _first_filled(row) for row in rows), ""]
    said = {label: _STATISTIC.fullmatch(label if label.isascii() else words(label)) for label in set(labels)}
    deaths, summing = set(log.deaths), False
    for at, row in enumerate(rows, 1):
        found, alone = said[labels[at]], labels[at - 1] != labels[at] != labels[at + 1]
        near = " ".join(each[2] for label in labels[at : at + 4] if (each := said[label])) if found else ""
        opens = found and re.match(r"mean (median )?std" if found[1] else rf"((min|max|count) )*({_SUM})", near)
        summing = bool(found and alone and (summing or opens or _label(row, counters)))
        note = len(names) > 1 and len(row.cells) == 1 and " " in labels[at] and not _has_number(row)
        if not (summing or note or row.cells == heading or row.line in deaths):
            if len(row.cells) > len(names):
                raise UsageError(f"Line {row.line + 1} has more cells than the header.", "Quote cells with a comma.")
            kept.append(row)
    if summing and not kept:
        raise UsageError("The table holds statistics alone.", "Import the times that they were computed from.")
    return kept


def _label(row: Row, columns: list[int]) -> str:
    return next(filter(_STATISTIC.fullmatch, (row.cell(at).lower().rstrip(":") for at in columns)), "")


def _first_filled(row: Row) -> str:
    return next(filter(None, map(str.strip, row.cells))).lower().rstrip(":")


def _named(column: str, names: list[str]) -> str:
    if words(column) not in names and not 1 <= (count_in(column) or 0) <= len(names):
        raise UsageError(f"There is no column {column!r}.", f"The columns are {', '.join(map(repr, names))}.")
    return words(column) if words(column) in names else names[int(column) - 1]


def _choose(columns: Columns, headed: bool) -> str:
    head = {name: cells[:SAMPLE_LINES] for name, cells in columns.items()}
    found = [name for name, cells in head.items() if 2 * sum(map(is_numeric, cells)) >= len(cells)]
    found = [name for name in found if len(head) == 1 or "lat" in name or not counts_up(head[name])]
    found = rivals = [name for name in found if not _NO_LATENCY.search(name)]
    if headed:
        found = [name for name in found if re.search(rf"\b({_TIME}|{UNIT})\b", name) and not _is_clock(name, head)]
        found = [name for name in found if _THE_LATENCY.fullmatch(name)] or found
        if found and not re.fullmatch(rf"(({_PLAIN})\b ?)+", found[0]):  # resize_ms may be one step, beside `net`
            found += [name for name in rivals if not row_groups.is_known(name) and "." in "".join(head[name])]
    if len(set(found)) != 1:
        doubt = "It is ambiguous which column holds the latencies" if found else "No column is named as latencies are"
        raise UsageError(f"{doubt}: there are {', '.join(map(repr, head))}.", "Name the times of rounds with --column.")
    return found[0]


def _is_clock(name: str, head: Columns) -> bool:
    """Latencies rise eight times running once in 40,000 times. Unix time passed 1e9 seconds in 2001."""
    values = [value for cell in head[name] if (value := number_in(cell)) is not None]
    if "lat" in name or not values or values != sorted(values):
        return False
    rises = len(set(values)) == len(values) and not any(map(axis_of, head))
    return values[0] >= (1e12 if name.endswith("ns") else 1e9) or (rises and (len(values) >= 8 or values[0] == 0))


def _take_times(columns: Columns, name: str, lines: list[int], remarks: str) -> list[tuple[int, str, str]]:
    """Each row's line, number and unit. The unit is in its cell, in a column of units, or in the heading."""
    split = [found.groups() if (found := sheet.NUMERIC.fullmatch(cell)) else (cell, "") for cell in columns.pop(name)]
    headed, units = _unit_of(name, remarks), [""] * len(lines)
    beside = next((each for each in columns if re.fullmatch(rf"(({_TIME}) )?units?", each)), None)
    if beside and (not unit_in(headed) or unit_in(columns[beside][0])):
        units = columns.pop(beside)
    if unit_in(headed) and (other := {unit_in(unit) or unit for unit in set(units)} - {headed, ""}):
        raise UsageError(f"The column {name!r} is in {other.pop()}, by the column {beside!r}.", "Keep the true unit.")
    return [(at, number, own or unit or headed) for at, (number, own), unit in zip(lines, split, units, strict=True)]


def _unit_of(name: str, remarks: str) -> str:
    """The unit in a heading: nothing if there is plainly none, and the heading itself if that is in doubt."""
    units = {unit for word in name.split() if (unit := unit_in(word))}
    if len(units) > 1 or re.search(rf"\b(\d+ {UNIT}|x ?10+|s .*\b({_TIME}))\b", name):  # 10 us; YOLO-S latency
        return name
    plain = re.fullmatch(rf"(.*\b({_TIME})|(?!{_SUM}|min|max|lat|time)[a-z]+)( ({_PLAIN}))*", name)
    elsewhere = re.search(rf"\b(?!ms|milli|s\b){UNIT}\b", words(remarks)) or re.search(rounds.OTHER_UNIT, name)
    return units.pop() if units else "" if plain and not elsewhere else name
