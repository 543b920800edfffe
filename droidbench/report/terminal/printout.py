"""A summary for the terminal. It fits the width that it is given, and users' text stays text."""

import os
import re
import shlex
from dataclasses import replace
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from droidbench.analysis.result import Result, Summary
from droidbench.analysis.verdicts.gate import Comparison, against_baseline
from droidbench.record.plan import ALL_LAYERS
from droidbench.report import budgets, caveats, comparison, troubles, words
from droidbench.report.finding import Finding
from droidbench.report.tables import profile_tables, result_tables, shape_tables, token_tables
from droidbench.report.tables.lead import lead
from droidbench.report.tables.table import Cell, Table
from droidbench.text import printable

_STYLES = {"good": "green", "warn": "yellow", "bad": "red", "muted": "dim", None: ""}
_GAP = "  "
_NARROWEST, _ROOMY = 8, 24  # text is folded to the first at worst; under the second, headings are folded before it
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
        _print_line(console, Text(" " * indent) + line)


def _print_line(console: Console, line: Text) -> None:
    line.rstrip()
    console.print(line, soft_wrap=True)


def _cell(cell: Cell) -> Text:
    return Text.assemble(_text("  " * cell.indent + cell.text, _STYLES[cell.tone]), (" *" * bool(cell.flags), "yellow"))


def _widths(table: Table, rows: list[list[Text]], room: int) -> dict[int, int]:
    """Each kept column's width. Spare columns go first, and then the widest text is folded. No number is."""
    widths = {index: max(row[index].cell_len for row in rows) for index in range(len(table.headings))}
    texts = [index for index, heading in enumerate(table.headings) if not heading.numeric]

    def fits(narrowest: int) -> bool:
        least = [min(width, narrowest) if index in texts else width for index, width in widths.items()]
        return sum(least) + len(_GAP) * (len(least) - 1) <= room

    for spare in sorted({heading.spare for heading in table.headings} - {0}, reverse=True):
        if not fits(room):
            widths = {index: width for index, width in widths.items() if table.headings[index].spare != spare}
    for index in sorted(widths.keys() - texts, key=lambda index: -widths[index]):
        if not fits(_ROOMY):
            widths[index] = max(*(row[index].cell_len for row in rows[1:]), *map(len, rows[0][index].plain.split()))
    widest = next((width for width in range(room, _NARROWEST, -1) if fits(width)), _NARROWEST)
    return {index: min(width, widest) if index in texts else width for index, width in widths.items()}


def print_table(console: Console, table: Table, *, whole: bool = False) -> None:
    """Spare columns that do not fit are left out, or with `whole`, go on a line under their row."""
    if not table.rows:
        return
    rows = [[_text(each.title, "dim") for each in table.headings], *([_cell(c) for c in row] for row in table.rows)]
    widths = _widths(table, rows, console.width)
    rows.insert(1, [Text("-" * widths.get(index, 0), "dim") for index in range(len(table.headings))])
    console.print()
    _say(console, _text(table.title, "bold"))
    for number, row in enumerate(rows):
        folded = [
            row[index].wrap(console, width) if row[index].cell_len > width else [row[index]]
            for index, width in widths.items()
        ]
        for pieces in zip_longest(*folded):
            line = [piece or Text() for piece in pieces]
            for piece, (index, width) in zip(line, widths.items(), strict=True):
                piece.align("right" if table.headings[index].numeric else "left", width)
            _print_line(console, Text(_GAP).join(line))
        rest = [f"{rows[0][index]}: {cell}" for index, cell in enumerate(row) if index not in widths and cell.plain]
        if whole and rest and number > 1:
            _say(console, _text("; ".join(rest), "dim"), indent=4)
    if table.note:
        _say(console, _text(table.note, "dim"))


def _print_of(console: Console, summary: Summary, result: Result, table: Table, whole: bool) -> None:
    title = f"{table.title}: {result.name}" if len(summary.results) > 1 else table.title
    print_table(console, replace(table, title=title), whole=whole)


def _operators(console: Console, summary: Summary, top: int) -> None:
    profiled, is_whole = [result for result in summary.results if result.ops], top == ALL_LAYERS
    shown = profiled if is_whole else profile_tables.leading(summary)[:_MOST_PROFILES]
    for result in shown:
        for table in profile_tables.of_operators(result, top):
            _print_of(console, summary, result, table, is_whole)
    for base, other in list(profile_tables.rivals(summary))[: None if is_whole else _MOST_PROFILES]:
        print_table(console, profile_tables.difference(base, other, top))
    if profiled and not is_whole and (len(shown) < len(profiled) or any(len(each.ops) > top for each in shown)):
        console.print()
        _say(console, "The rest is in the report and ops.csv. To print it:")
        _print_line(console, _text("  " + shlex.join(["droidbench", "show", summary.folder or "RUN", "--top", "all"])))


def _stages(console: Console, summary: Summary) -> None:
    staged = [result for result in summary.results if result.stages and not profile_tables.is_flat(result)]
    for result in staged[:_MOST_PROFILES]:
        for table in profile_tables.of_stages(result):
            _print_of(console, summary, result, table, True)
    if len(staged) > _MOST_PROFILES:
        _say(console, "The other configurations' stages are in stages/.")
    # A sweep's upload and download are a detail, which the report has.
    if any(header.plan.kind not in ("run", "profile") for header in summary.headers) or len(summary.results) == 1:
        print_table(console, profile_tables.flat_stages(summary))


def _troubles(console: Console, summary: Summary) -> None:
    doubts, setbacks = troubles.doubts(summary), troubles.setbacks(summary)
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


def _conclude(console: Console, answer: Text, rest: str) -> None:
    """A command gets a line of its own, which is never folded, so that it can be pasted."""
    before, opening, command = rest.rpartition(caveats.BEFORE_COMMAND)
    console.print()
    _say(console, answer, " " * bool(answer) + (before + opening if opening else rest))
    if opening:
        _print_line(console, _text(f"  {command}"))


def _verdicts(console: Console, summary: Summary) -> None:
    if len(summary.rankings) == 1:
        answer, rest = words.verdict(summary.rankings[0])
        _conclude(console, _text(answer, "bold"), rest)
    elif rest := words.in_all(summary):
        _conclude(console, Text(), rest)


def print_finding(console: Console, finding: Finding) -> None:
    for table in finding.tables:
        print_table(console, table, whole=True)
    for title, items in finding.lists.items():
        console.print()
        _say(console, _text(title, "bold"))
        for item in items:
            _say(console, item, indent=2)
    _conclude(console, _text(finding.sentence, f"bold {_STYLES[finding.tone]}"), finding.rest)


def print_comparison(console: Console, compared: Comparison) -> None:
    print_table(console, comparison.pairs(compared), whole=True)
    print_table(console, comparison.others(compared))
    for title, items in comparison.remarks(compared).items():
        console.print()
        _say(console, _text(title, "bold"))
        for item in items:
            _say(console, item, indent=2)
    answer = _text(comparison.sentence(compared), f"bold {_STYLES[comparison.tone(compared)]}")
    _conclude(console, answer, comparison.qualifications(compared))


def print_summary(console: Console, summary: Summary, top: int | None = None) -> None:
    """The verdict comes last, where the eye is when a run ends. `top` replaces the run's own --top."""
    if summary.title:
        _say(console, _text(summary.title, "bold"))
    for note in summary.notes:
        _say(console, note)
    _operators(console, summary, top or summary.headers[0].plan.top)
    contests, is_one = result_tables.contests(summary), len(summary.rankings) == 1
    for ranking in summary.rankings if is_one else contests:
        table = result_tables.of_ranking(ranking)
        if len(table.headings) > 1:
            title = table.title.replace(ranking.subject, ranking.title, 1) if is_one else table.title
            print_table(console, replace(table, title=title))
    rows = lead(summary)
    if not is_one and not contests:
        print_table(console, rows)
    for table in (*token_tables.tables(summary), *shape_tables.tables(summary)):
        print_table(console, table)
    for table in (result_tables.cold_start(summary), *result_tables.loads(summary)):
        print_table(console, table)
    _stages(console, summary)
    _troubles(console, summary)
    if contests and len(rows.rows) > 1:
        print_table(console, rows)
    _verdicts(console, summary)
    if (held := budgets.finding(summary)) and held.tone == "good":
        print_finding(console, held)
    if compared := against_baseline(summary):
        print_comparison(console, compared)
    if held and held.tone != "good":
        print_finding(console, held)
