"""The table that a report leads with: a row for each model, with its best configuration."""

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
    names = Names(summary.results, summary.devices)
    for number, ranking in enumerate(summary.rankings):
        models: defaultdict[str | None, list[Result]] = defaultdict(list)
        for result in sorted(ranking.results, key=lambda result: result.status == "skipped"):
            models[result.configuration.model].append(result)
        for own in models.values():
            label = names.labels(own)[0] if len(models) > 1 else own[0].label
            yield _Row(ranking, number, names.subject(own), label, own[0])


def _standing(row: _Row) -> Cell | None:
    """Of the best against its own rivals; of another model against the best."""
    ranking, best = row.ranking, row.best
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


def lead(summary: Summary, most: int | None = None) -> Table:
    """Where no model has two configurations, it is the only table of results, and has all of their columns."""
    metric, rows = summary.metric, list(_rows(summary))
    contested = set(map(id, result_tables.contests(summary)))

    def model(row: _Row) -> Cell:
        return Cell(row.model, link=f"ranking-{row.number}" if id(row.ranking) in contested else None)

    def label(row: _Row) -> Cell | None:
        return None if row.best.status == "skipped" else Cell(row.label, flags=result_tables.flags(row.best))

    def per_item(row: _Row) -> Cell | None:
        items = row.best.score.items
        return result_tables.score_cell(row.best, items) if items > 1 else None

    columns: list[Column[_Row]] = [
        Column("model", model),
        Column("best configuration" if contested else "configuration", label),
        Column(result_tables.score_title(metric), lambda row: result_tables.score_cell(row.best), numeric=True),
        _of_best(result_tables.INTERVAL, spare=int(bool(contested))),
        Column(f"{metric.unit}/item", per_item, numeric=True, spare=int(not any(row.ranking.per_item for row in rows))),
        *(_of_best(column, 0) for column in result_tables.facts(metric)),
        Column("verdict", _standing),
        *(_of_best(column, column.spare) for column in result_tables.details(metric) if not contested),
    ]
    title = "The best of each model" if contested else "Results"
    backends = {result.configuration.backend for result in summary.results if result.status != "skipped"}
    place = f"All are on {backends.pop()}. " if contested and len(backends) == 1 < len(rows) and all(backends) else ""
    return table(title, rows, columns, (place + result_tables.note([row.best for row in rows])).strip(), most)
