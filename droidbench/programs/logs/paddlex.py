"""The two tables of PaddleX's pipeline benchmark: detail.csv and summary.csv."""

import math
import re
from itertools import dropwhile

from droidbench.errors import UsageError
from droidbench.programs.log import Finding, Log, check_count, count_in
from droidbench.programs.logs import sheet
from droidbench.programs.logs.notation import times_ms
from droidbench.programs.logs.sheet import Row
from droidbench.record.base import Notice
from droidbench.record.launch import Aggregate, Measurement, Stage
from droidbench.record.plan import Configuration

MAX_STAGES = 100_000
_INDENT = 4
_COLUMNS = ("step", "level", "operation", "time")
_SUMS = ("Layer", "Core", "Other")
_RESTORE = "Import the file that PaddleX wrote, or restore the four spaces for each level."


def read(log: Log) -> list[Finding]:
    """A finding for each table. Columns are found by their names."""
    for delimiter in ",;\t":
        if any(map(_header, sheet.sample(log, delimiter))):
            break
    else:
        return []
    tables: list[tuple[Row, list[Row]]] = []
    for row in dropwhile(lambda row: not _header(row), sheet.rows(log, delimiter)):
        if _header(row):
            tables.append((row, []))
            check_count(tables)
        elif len(row.cells) > 1 or sheet.is_numeric(row.cells[0]):  # anything else is a note or a prompt
            tables[-1][1].append(row)
            if len(tables[-1][1]) > MAX_STAGES:
                raise UsageError(f"The table has more than {MAX_STAGES:,} stages.", "Import its summary.csv.")
    return [_finding(log, header, body, delimiter) for header, body in tables]


def _header(row: Row) -> dict[str, int] | None:
    names = [re.sub(r"\s*\(ms\)$", "", cell.strip().lower()) for cell in row.cells]
    if "operation" in names and "time" in names and ("step" in names or "level" in names):
        return {name: index for index, name in enumerate(names)}
    return None


def _is_aside(row: Row, columns: dict[str, int]) -> bool:
    """A row of units, or a blank one with something in a column of the user's own."""
    cells = [cell for name, at in columns.items() if name in _COLUMNS for cell in row.cells[at : at + 1]]
    return "".join(cells).strip(" ()[]-") in ("", "ms")


def _finding(log: Log, header: Row, body: list[Row], delimiter: str) -> Finding:
    columns = _header(header) or {}
    body = [row for row in body if not _is_aside(row, columns)]

    def column(name: str) -> list[tuple[int, str]]:
        return [(row.line, row.cells[columns[name]] if columns[name] < len(row.cells) else "") for row in body]

    if not body:
        raise UsageError(f"The table on line {header.line + 1} is cut short: it has no rows.", "Copy the whole file.")
    if len(body[-1].cells) <= max(columns["time"], columns["operation"]):
        raise UsageError(f"Line {body[-1].line + 1} is cut short: it has no time.", "Copy the whole file.")
    if wide := next((row for row in body if len(row.cells) > len(header.cells)), None):
        raise UsageError(f"Line {wide.line + 1} has more cells than the header.", "Quote cells that hold a comma.")
    # A stage that had no time of its own is blank, in droidbench's tables.
    timed = [cell for cell in column("time") if cell[1].strip()]
    signs = {line: -1 if cell.strip().startswith("-") else 1 for line, cell in timed}  # Other may be below zero
    cells = [(line, cell.strip().removeprefix("-"), "ms") for line, cell in timed]
    unsigned, _ = times_ms(cells, log.choices, comma=delimiter == ";")
    by_line = {line: sign * time_ms for (line, sign), time_ms in zip(signs.items(), unsigned, strict=True)}
    times = [by_line.get(row.line) for row in body]
    if "step" in columns:
        stages = _detail(column("step"), column("operation"), times)
    else:
        stages = _summary(column("level"), column("operation"), times)
    if negative := next((stage for stage in stages if (stage.mean_ms or 0) < 0), None):
        raise UsageError(f"The stage {negative.name!r} has a time below zero.", "Mend that line.")
    outermost = [stage for stage in stages if stage.level == 1]
    whole = outermost[0] if len(outermost) == 1 else None
    return Finding(
        line=header.line,
        end=body[-1].line,
        configuration=Configuration(model=whole.name if whole else None, program="paddlex"),
        measurement=Measurement(
            aggregate=Aggregate(mean_ms=whole.mean_ms) if whole and whole.mean_ms else None,
            stages=tuple(stages),
            notices=() if "step" in columns else (_SUMMED,),
        ),
    )


def _detail(steps: list[tuple[int, str]], operations: list[tuple[int, str]], times: list[float | None]) -> list[Stage]:
    stages: list[Stage] = []
    shift = None  # a space after each comma is no indentation
    for index, ((line, step), (_, cell), time_ms) in enumerate(zip(steps, operations, times, strict=True), 1):
        if count_in(step.strip().removesuffix(".0")) not in (index, None):
            raise UsageError(f"Line {line + 1} is step {step.strip()}, where step {index} should be.", _RESTORE)
        text = cell.expandtabs(_INDENT)
        indent, name = len(text) - len(text.lstrip()), text.strip().removeprefix("'")
        shift = indent if shift is None else shift
        depth, rest = divmod(indent - shift, _INDENT)
        if rest or depth < 0 or name.startswith("->") != bool(depth) or depth > (stages[-1].level if stages else 0):
            raise UsageError(
                f"Line {line + 1} has lost its indentation, so the nesting of {name.lstrip('-> ')!r} is ambiguous. "
                "Copying from a web page does this.",
                _RESTORE,
            )
        stages.append(Stage(name=name.removeprefix("->").strip(), level=depth + 1, mean_ms=time_ms))
    return stages


_SUMMED = Notice(
    "stages_summed",
    "These stages come from a summary: they are summed by name within each level, and their parents are unknown. "
    "Import detail.csv for their nesting.",
)


def _summary(
    levels: list[tuple[int, str]], operations: list[tuple[int, str]], times: list[float | None]
) -> list[Stage]:
    stages: list[Stage] = []
    level, sums = 1, dict[int, dict[str, float | None]]()
    for (line, stated), (_, cell), time_ms in zip(levels, operations, times, strict=True):
        if stated.strip():
            number = count_in(re.sub(r"[.,]0$", "", stated.strip()))  # pandas writes a column with blanks as 2.0
            if number is None or number not in (level, level + 1):
                raise UsageError(f"Line {line + 1} has the level {stated.strip()[:40]!r}.", "Copy the whole file.")
            level = number
        name, known = cell.strip(), sums.setdefault(level, {})
        if level > 1 and name in _SUMS and name not in known:
            known[name] = time_ms
        else:
            stages.append(Stage(name=name, level=level, mean_ms=time_ms, layer_ms=known.get("Layer")))
    totals = dict.fromkeys(sums, 0.0)
    counts = dict.fromkeys(sums, 1)
    for stage in stages:
        totals[stage.level] += stage.mean_ms or 0
        counts[stage.level] += 1
    for level, known in sums.items():
        core = known.get("Core")
        # A spreadsheet may have rounded each row to two decimals.
        if level > 1 and (core is None or not math.isclose(core, totals[level], abs_tol=0.005 * counts[level])):
            raise UsageError(
                f"The table is cut short: the operations of level {level} do not add up to its Core.",
                "Copy the whole file.",
            )
    return stages
