"""The table that a report leads with: a row for each model, with its best configuration."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from droidbench.analysis.names import Names
from droidbench.analysis.result import Ranking, Result, Summary
from droidbench.report import words
from droidbench.report.tables import result_tables
from droidbench.report.tables.table import Cell, Column, Table, table


@dataclass(frozen=True)
class _Row:
    ranking: Ranking
    number: int  # of the ranking
    model: str
    label: str
    best: Result


def _rows(summary: Summary) -> Iterator[_Row]:
    names = functools.cache(lambda: Names(summary.results, summary.devices))
    for number, ranking in enumerate(summary.rankings):
        models: defaultdict[str | None, list[Result]] = defaultdict(list)
        for result in sorted(ranking.results, key=lambda result: result.status == "skipped"):
            models[result.configuration.model].append(result)
        if len(models) == 1:
            [(best, *_)] = models.values()
            yield _Row(ranking, number, ranking.subject, best.label, best)
            continue
        settings = dict(zip((each.id for each in ranking.results), names().settings(ranking.results), strict=True))
        for best, *_ in models.values():
            yield _Row(ranking, number, names().subject([best]), names().or_usual(settings[best.id], best), best)


def _standing(row: _Row) -> Cell | None:
    """Of the best against its own rivals; of another model against the best."""
    ranking, best = row.ranking, row.best
    if best.competes and any(best is each for each in ranking.undecided):
        return Cell("undecided", best.versus.ratio if best.versus else None, "warn")
    if not best.competes or (best.versus and best.versus.verdict != "best"):
        return result_tables.standing(best)
    if sum(result.competes for result in ranking.results) == 1:
        return None
    if not best.versus:
        return Cell("no verdict", tone="muted")
    if ranking.undecided:
        return Cell("best so far", tone="warn")
    if same := len(ranking.called("equivalent") + ranking.called("inconclusive")):
        return Cell(f"tied with {same}", tone="good")
    ratios = [result.versus.ratio for result in ranking.called("slower") if result.versus]
    return Cell(f"best by {words.excess(min(ratios))}" if ratios else "best", tone="good")


def _of_best(column: Column[Result], spare: int) -> Column[_Row]:
    return Column(column.title, lambda row: column.cell(row.best), column.numeric, spare)


def _shared(summary: Summary, labels: set[str]) -> str:
    if len(labels) == 1:
        return f"All have the configuration {min(labels)}."
    backends = {result.configuration.backend for result in summary.results if result.status != "skipped"}
    return f"All are on {backends.pop()}." if len(backends) == 1 and all(backends) else ""


def lead(summary: Summary, most: int | None = None) -> Table:
    """Where no model has two configurations, it is the only table of results, and has all of their columns."""
    metric, rows = summary.metric, list(_rows(summary))
    contested = set(map(id, result_tables.contests(summary)))
    alike = {row.label for row in rows if row.best.status != "skipped"} if not contested and rows[1:] else set()
    longest = max((row.best.score.value or 0 for row in rows if row.best.competes), default=0)
    has_bars = len(summary.rankings) == 1 < len(rows) and not summary.rankings[0].per_item

    def model(row: _Row) -> Cell:
        flags = result_tables.flags(row.best) if len(alike) == 1 and row.best.status != "skipped" else ()
        return Cell(row.model, flags=flags, link=f"ranking-{row.number}" if id(row.ranking) in contested else None)

    def label(row: _Row) -> Cell | None:
        is_telling = len(alike) != 1 and row.best.status != "skipped"
        return Cell(row.label, flags=result_tables.flags(row.best)) if is_telling else None

    def score(row: _Row) -> Cell | None:
        return result_tables.score_cell(row.best, 1, longest * has_bars)

    def per_item(row: _Row) -> Cell | None:
        items = row.best.score.items
        return result_tables.score_cell(row.best, items) if items > 1 else None

    columns: list[Column[_Row]] = [
        Column("model", model),
        Column("best configuration" if contested else "configuration", label),
        Column(result_tables.score_title(metric), score, numeric=True),
        _of_best(result_tables.INTERVAL, spare=1),
        Column(f"{metric.unit}/item", per_item, numeric=True, spare=int(not any(row.ranking.per_item for row in rows))),
        *(_of_best(column, 0) for column in result_tables.facts(metric)),
        Column("verdict", _standing),
        *(_of_best(column, column.spare) for column in result_tables.details(metric) if not contested),
    ]
    notes = (_shared(summary, alike) * (len(rows) > 1), result_tables.note([row.best for row in rows]))
    return table(
        "The best of each model" if contested else "Results", rows, columns, " ".join(filter(None, notes)), most
    )
