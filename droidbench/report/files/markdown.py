"""Markdown for a pull request or a wiki, in which users' text stays text."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from droidbench.analysis.result import Ranking, Summary
from droidbench.analysis.verdicts.gate import Comparison, against_baseline
from droidbench.record.plan import ALL_LAYERS
from droidbench.report import budgets, comparison, troubles, words
from droidbench.report.finding import Finding
from droidbench.report.tables import profile_tables, provenance, result_tables, shape_tables, token_tables
from droidbench.report.tables.lead import lead
from droidbench.report.tables.table import MOST_ROWS, Cell, Table
from droidbench.text import printable

# An underscore inside a word is no emphasis. A colon or a dot may begin a link or an emoji, and @ a mention.
_SPECIAL = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})
_MOST_PROFILES = 8


@functools.lru_cache(4096)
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
    if table.title:
        yield f"### {escaped(f'{table.title}: {subject}' if subject else table.title)}"
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if table.note:
        yield escaped(table.note)


def _list(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"### {title}"
        yield "\n".join(f"- {item}" for item in items)


def _finding(finding: Finding) -> Iterator[str]:
    yield f"**{escaped(finding.sentence)}** {escaped(finding.rest)}".strip()
    for table in finding.tables:
        yield from _table(table)
    for title, items in finding.lists.items():
        yield from _list(escaped(title), [escaped(item) for item in items])


def of_findings(findings: Iterable[Finding]) -> str:
    return "\n\n".join(part for finding in findings for part in _finding(finding)) + "\n"


def _comparison(compared: Comparison) -> Iterator[str]:
    yield f"**{escaped(comparison.sentence(compared))}** {escaped(comparison.qualifications(compared))}".strip()
    yield from _table(comparison.pairs(compared))
    yield from _table(comparison.others(compared))
    for title, items in comparison.remarks(compared).items():
        yield from _list(title, [escaped(item) for item in items])


def _folded(title: str, blocks: Iterable[str]) -> Iterator[str]:
    """`title` is HTML, and so never a user's text."""
    if blocks := list(blocks):
        yield from (f"<details><summary>{title}</summary>", *blocks, "</details>")


def _troubles(summary: Summary) -> Iterator[str]:
    doubts = []
    for doubt in troubles.doubts(summary):
        (names, message), more = doubt.messages[0], len(doubt.messages) - 1
        rest = f" The page and the JSON have {more:,} more of this kind." * bool(more)
        doubts.append(f"**{escaped(doubt.code)}**{f' ({escaped(names)})' * bool(names)}: {escaped(message)}{rest}")
    yield from _list("Warnings", doubts)
    setbacks = [
        f"**{each.cause}** ({escaped(each.names)}): {escaped(f'{each.message} {each.hint}')}"
        for each in troubles.setbacks(summary)
    ]
    yield from _list("Not measured", setbacks)


def _verdict(ranking: Ranking) -> str:
    answer, rest = words.verdict(ranking)
    return f"**{escaped(answer)}** {escaped(rest)}".strip()


def _rankings(summary: Summary) -> Iterator[str]:
    most = result_tables.share_of_rows(summary)
    for ranking in result_tables.contests(summary)[:MOST_ROWS]:
        yield from _table(result_tables.of_ranking(ranking, most))
        if len(summary.rankings) > 1:
            yield _verdict(ranking)


def _time(summary: Summary) -> Iterator[str]:
    top = summary.headers[0].plan.top
    for result in profile_tables.leading(summary)[:_MOST_PROFILES]:
        for table in profile_tables.of_operators(result, top):
            yield from _table(table, result.name)
    for base, other in list(profile_tables.rivals(summary))[:_MOST_PROFILES]:
        yield from _table(profile_tables.difference(base, other, top))
    nested = [each for each in summary.results if each.stages and not profile_tables.is_flat(each)]
    for result in nested[:_MOST_PROFILES]:
        for table in profile_tables.of_stages(result):
            yield from _table(table, result.name)


def _layers(summary: Summary) -> Iterator[str]:
    told = profile_tables.leading(summary) if summary.headers[0].plan.top == ALL_LAYERS else []
    for result in [each for each in summary.results if each.ops and not any(each is it for it in told)][
        :_MOST_PROFILES
    ]:
        for table in (profile_tables.layers(result), profile_tables.graph(result)):
            yield from _table(table, result.name)


def _provenance(summary: Summary) -> Iterator[str]:
    for table in provenance.tables(summary):
        yield from _table(table)
    if commands := printable("\n".join(filter(None, map(provenance.command, summary.headers)))):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", commands)), default=0))
        yield f"{fence}sh\n{commands}\n{fence}"


def _summary(summary: Summary) -> Iterator[str]:
    yield f"## {escaped(provenance.title(summary))}"
    if summary.title:
        yield escaped(provenance.subject(summary))
    yield from map(escaped, summary.notes)
    if (held := budgets.finding(summary)) and held.tone != "good":  # a pass must not come before a failure
        yield from _finding(held)
    if compared := against_baseline(summary):
        yield from _comparison(compared)
    if held and held.tone == "good":
        yield from _finding(held)
    if is_one := len(summary.rankings) == 1:
        yield _verdict(summary.rankings[0])
    first = lead(summary, MOST_ROWS)
    yield from _table(replace(first, title=""))
    if not is_one and (rest := words.in_all(summary)):
        yield escaped(rest)
    for table in token_tables.tables(summary):
        yield from _table(table)
    yield from _rankings(summary) if len(first.rows) == 1 else _folded("Every configuration", _rankings(summary))
    for table in (*shape_tables.tables(summary), *result_tables.loads(summary)):
        yield from _table(table)
    yield from _time(summary)
    yield from _troubles(summary)
    yield from _folded("Every layer", _layers(summary))
    proof = (result_tables.cold_start(summary), result_tables.proof(summary), profile_tables.flat_stages(summary))
    yield from _folded("Start-up and proof", chain.from_iterable(map(_table, proof)))
    yield from _folded("Reproduce", _provenance(summary))


def of_summary(summary: Summary) -> str:
    return "\n\n".join(_summary(summary)) + "\n"


def of_comparison(compared: Comparison) -> str:
    return "\n\n".join(_comparison(compared)) + "\n"
