"""Markdown for a pull request or a wiki, in which users' text stays text."""

import re
from collections.abc import Iterator

from droidbench.analysis.result import Summary
from droidbench.analysis.verdicts.gate import Comparison, against_baseline
from droidbench.report import comparison, words
from droidbench.report.tables import profile_tables, provenance, result_tables
from droidbench.report.tables.table import Cell, Table
from droidbench.text import printable

# An underscore inside a word is no emphasis. A colon or a dot may begin a link or an emoji, and @ a mention.
_SPECIAL = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})
_MOST_PROFILES = 8


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(printable(text).split())).translate(_ENTITIES)


def _cell(cell: Cell) -> str:
    text = "&emsp;" * cell.indent + escaped(cell.text)
    if cell.flags:
        text += f" ({escaped(', '.join(cell.flags))})"
    return f"**{text}**" if cell.tone == "bad" and text else text


def _table(table: Table, subject: str = "") -> Iterator[str]:
    kept = [index for index in range(len(table.headings)) if any(row[index].text for row in table.rows)]
    if len(kept) < 2:
        return
    lines = [
        [escaped(table.headings[index].title) for index in kept],
        ["---:" if table.headings[index].numeric else "---" for index in kept],
        *([_cell(row[index]) for index in kept] for row in table.rows),
    ]
    yield f"### {escaped(f'{table.title}: {subject}' if subject else table.title)}"
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if table.note:
        yield escaped(table.note)


def _list(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"### {title}"
        yield "\n".join(f"- {item}" for item in items)


def _comparison(compared: Comparison) -> Iterator[str]:
    yield f"**{escaped(comparison.sentence(compared))}** {escaped(comparison.qualifications(compared))}".strip()
    yield from _table(comparison.pairs(compared))
    for title, items in comparison.remarks(compared).items():
        yield from _list(title, [escaped(item) for item in items])


def _troubles(summary: Summary) -> Iterator[str]:
    doubts = [
        f"**{escaped(doubt.code)}**{f' ({escaped(names)})' * bool(names)}: {escaped(message)}"
        for doubt in words.doubts(summary)
        for names, message in doubt.messages
    ]
    yield from _list("Warnings", doubts)
    setbacks = [
        f"**{each.cause}** ({escaped(each.names)}): {escaped(f'{each.message} {each.hint}')}"
        for each in words.setbacks(summary)
    ]
    yield from _list("Not measured", setbacks)


def _summary(summary: Summary) -> Iterator[str]:
    yield f"## {escaped(provenance.title(summary))}"
    if compared := against_baseline(summary):
        yield from _comparison(compared)
    for ranking in summary.rankings:
        answer, rest = words.verdict(ranking)
        subject = f"{escaped(ranking.title)}: " if len(summary.rankings) > 1 else ""
        yield f"{subject}**{escaped(answer)}** {escaped(rest)}".strip()
    for table in (
        *result_tables.results(summary),
        result_tables.start_up(summary, cold_only=True),
        *result_tables.loads(summary),
    ):
        yield from _table(table)
    yield from _troubles(summary)
    yield from _table(result_tables.proof(summary))
    yield from _table(profile_tables.flat_stages(summary))
    for result in [each for each in summary.results if each.ops][:_MOST_PROFILES]:
        for table in profile_tables.of_operators(result):
            yield from _table(table, result.name)
    for base, other in list(profile_tables.rivals(summary))[:_MOST_PROFILES]:
        yield from _table(profile_tables.difference(base, other))
    nested = [each for each in summary.results if each.stages and not profile_tables.is_flat(each)]
    for result in nested[:_MOST_PROFILES]:
        for table in profile_tables.of_stages(result):
            yield from _table(table, result.name)
    for table in provenance.tables(summary):
        yield from _table(table)
    if commands := printable("\n".join(filter(None, map(provenance.command, summary.headers)))):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", commands)), default=0))
        yield f"{fence}sh\n{commands}\n{fence}"


def of_summary(summary: Summary) -> str:
    return "\n\n".join(_summary(summary)) + "\n"


def of_comparison(compared: Comparison) -> str:
    return "\n\n".join(_comparison(compared)) + "\n"
