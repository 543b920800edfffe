"""A summary for the terminal. It fits the width that it is given, and users' text stays text."""

import os
import re
from dataclasses import replace

import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from droidbench.analysis.gate import Comparison, against_baseline
from droidbench.analysis.result import Summary
from droidbench.report import comparison, profile_tables, result_tables, words
from droidbench.report.table import Cell, Table
from droidbench.text import printable

_STYLES = {"good": "green", "warn": "yellow", "bad": "red", "muted": "dim", None: ""}
_GAP, _NARROWEST = 2, 12
_MOST_MESSAGES, _MOST_PROFILES = 3, 4


def new_console() -> Console:
    """With NO_COLOR there are no escape codes at all; rich alone would keep bold."""
    return Console(
        markup=False, highlight=False, emoji=False, color_system=None if os.environ.get("NO_COLOR") else "auto"
    )


def _text(text: str, style: str = "") -> Text:
    return Text(re.sub(r"[\t\n]+", " ", printable(text)), style)


def _say(console: Console, *parts: Text | str, indent: int = 0) -> None:
    text = Text.assemble(*(_text(part) if isinstance(part, str) else part for part in parts))
    for line in text.wrap(console, max(console.width - indent, 1)):
        line.rstrip()
        console.print(Padding(line, (0, 0, 0, indent), expand=False))


def _cell(cell: Cell) -> Text:
    return _text("  " * cell.indent + cell.text, _STYLES[cell.tone]) + Text(" *" * bool(cell.flags), "yellow")


def _widths(table: Table, cells: list[list[Text]], room: int, drop: bool) -> dict[int, int]:
    """Each kept column's width. Spare columns go first, and then the widest text is folded."""
    widths = {
        index: max(*map(cell_len, heading.title.split() or [""]), *(row[index].cell_len for row in cells))
        for index, heading in enumerate(table.headings)
    }

    def over(wanted: dict[int, int]) -> int:
        return sum(wanted.values()) + _GAP * (len(wanted) - 1) - room

    words_ = [index for index, heading in enumerate(table.headings) if not heading.numeric]
    for spare in sorted({heading.spare for heading in table.headings} - {0}, reverse=True):
        folded = {index: min(width, _NARROWEST) if index in words_ else width for index, width in widths.items()}
        if over(widths if drop else folded) > 0:
            widths = {index: width for index, width in widths.items() if table.headings[index].spare != spare}
    for index in words_:
        if index in widths:
            widths[index] = min(widths[index], room)
    while over(widths) > 0 and (wide := [index for index in words_ if widths.get(index, 0) > _NARROWEST]):
        widths[max(wide, key=lambda index: widths[index])] -= 1
    for index in widths:  # a title goes on one line if there is room left
        if 0 < (more := cell_len(table.headings[index].title) - widths[index]) <= -over(widths):
            widths[index] += more
    return widths


def print_table(console: Console, table: Table, *, drop: bool = True) -> None:
    """With `drop`, spare columns are left out before any text is folded."""
    if not table.rows:
        return
    cells = [[_cell(cell) for cell in row] for row in table.rows]
    widths = _widths(table, cells, console.width, drop)
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _GAP - 1, 0, 0))
    for index, width in widths.items():
        heading = table.headings[index]
        side = "right" if heading.numeric else "left"
        drawn.add_column(_text(heading.title), justify=side, width=width, overflow="fold", header_style="dim")  # type: ignore[arg-type]
    for row in cells:
        drawn.add_row(*(row[index] for index in widths))
    console.print()
    _say(console, _text(table.title, "bold"))
    console.print(drawn)
    if table.note:
        _say(console, _text(table.note, "dim"))


def _profiles(console: Console, summary: Summary) -> None:
    profiled = [result for result in summary.results if result.ops]
    staged = [result for result in summary.results if result.stages and not profile_tables.is_flat(result)]
    tables = [(each, table) for each in profiled[:_MOST_PROFILES] for table in profile_tables.of_operators(each)]
    tables += [(each, profile_tables.stages(each)) for each in staged[:_MOST_PROFILES]]
    for result, table in tables:
        title = f"{table.title}: {result.name}" if len(summary.results) > 1 else table.title
        print_table(console, replace(table, title=title), drop=False)
    for base, other in list(profile_tables.rivals(summary))[:_MOST_PROFILES]:
        print_table(console, profile_tables.difference(base, other))
    if max(len(profiled), len(staged)) > _MOST_PROFILES:
        _say(console, "The other configurations' operators and stages are in ops.csv and stages/.")
    # A sweep's upload and download are a detail, which the report has.
    if any(header.plan.kind != "run" for header in summary.headers) or len(summary.results) == 1:
        print_table(console, profile_tables.flat_stages(summary))


def _troubles(console: Console, summary: Summary) -> None:
    doubts, setbacks = words.doubts(summary), words.setbacks(summary)
    if doubts or setbacks:
        console.print()
    for doubt in doubts:
        code = _text(f"* {doubt.code}", "red" if doubt.invalidates else "yellow")
        for names, message in doubt.messages[:_MOST_MESSAGES]:
            _say(console, code, f" ({names})" if names else "")
            _say(console, message, indent=2)
        if (rest := len(doubt.messages) - _MOST_MESSAGES) > 0:
            _say(console, f"The report has {rest} more of this kind.", indent=2)
    for setback in setbacks:
        skipped = setback.cause == "skipped"
        _say(
            console,
            _text("skipped" if skipped else f"failed: {setback.cause}", "dim" if skipped else "red"),
            f" ({setback.names})",
        )
        for line in (*setback.message.splitlines(), setback.hint, setback.log and f"Log: {setback.log}"):
            if line:
                _say(console, line, indent=2)


def print_comparison(console: Console, compared: Comparison) -> None:
    print_table(console, comparison.pairs(compared), drop=False)
    for title, items in comparison.remarks(compared).items():
        console.print()
        _say(console, _text(title, "bold"))
        for item in items:
            _say(console, item, indent=2)
    console.print()
    _say(console, _text(comparison.sentence(compared), f"bold {_STYLES[comparison.tone(compared)]}"))


def print_summary(console: Console, summary: Summary) -> None:
    """The verdict comes last, where the eye is when a run ends."""
    for table in result_tables.results(summary):
        if len(table.headings) > 1:
            print_table(console, table)
    for table in (result_tables.start_up(summary, cold_only=True), *result_tables.loads(summary)):
        print_table(console, table)
    _profiles(console, summary)
    _troubles(console, summary)
    several = len(summary.rankings) > 1
    for ranking in summary.rankings:
        if len(ranking.results) > 1 or not several:
            answer, rest = words.verdict(ranking)
            console.print()
            _say(console, f"{ranking.title}: " * several, _text(answer, "bold"), f" {rest}")
    if compared := against_baseline(summary):
        print_comparison(console, compared)
