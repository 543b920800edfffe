"""The tables of where the time goes: layers, types, the graph, differences and stages."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from droidbench.analysis import operators
from droidbench.analysis.labels import shapes_text
from droidbench.analysis.operators import Change, GraphRow, TypeRow
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.stages import folded
from droidbench.record.launch import Op, Stage
from droidbench.record.plan import ALL_LAYERS
from droidbench.report import words
from droidbench.report.tables import stage_tables
from droidbench.report.tables.table import Cell, Column, Table, detail_rows, figures, table
from droidbench.text import count_of

_MOST_CHANGES = 15
_SUMS = ("Layer", "Core", "Other")


def _share(fraction: float | None) -> Cell | None:
    return None if fraction is None else Cell(words.percent(fraction), fraction, bar=min(max(fraction, 0), 1))


def _ms(time_ms: float) -> str:
    return f"{time_ms:,.3f}"


def against_latency(result: Result) -> str:
    """The operators' sum, set against the latency with no profiler."""
    sum_ms, latency_ms = operators.total_ms(result.ops), result.timing.latency_ms
    text = f"The sum over {count_of(len(result.ops), 'layer')} is {words.number(sum_ms)} ms"
    if sum_ms is None:
        return "The profile gives no times."
    if not (result.usable and latency_ms):
        return f"{text}. There is no unprofiled latency to set it against."
    text = f"{text}: {sum_ms / latency_ms:.0%} of the unprofiled latency, {words.number(latency_ms)} ms."
    if sum_ms > 1.1 * latency_ms:
        return f"{text} Profiling slows layers down, so trust the shares more than the times."
    return f"{text} The rest was spent between layers, or is noise." if sum_ms < 0.9 * latency_ms else text


def _layer_columns(result: Result) -> list[Column[tuple[int, Op]]]:
    whole_ms = operators.total_ms(result.ops)
    return [
        figures("#", lambda row: row[0], str),
        Column("layer", lambda row: row[1].name),
        Column("type", lambda row: row[1].type),
        Column("kernel", lambda row: row[1].kernel, spare=3),
        Column("on", lambda row: row[1].backend),
        Column("inputs", lambda row: shapes_text(row[1].input_shapes).replace(":", ", "), spare=2),
        figures("calls", lambda row: row[1].calls, lambda count: words.significant(count, 6)),
        figures("ms", lambda row: row[1].mean_ms, _ms),
        figures("host ms", lambda row: row[1].host_ms, _ms, spare=1),
        Column("share", lambda row: _share(operators.share(row[1].mean_ms, whole_ms)), numeric=True),
    ]


def layers(result: Result) -> Table:
    note = "Calls and times are per inference."
    return table("Layers in order of execution", enumerate(result.ops, 1), _layer_columns(result), note)


def slowest(result: Result, top: int) -> Table:
    rows = sorted(enumerate(result.ops, 1), key=lambda row: -(row[1].mean_ms or 0))[:top]
    telling = {"on": len({op.backend for op in result.ops}) > 1, "calls": any(op.calls != 1 for _, op in rows)}
    columns = [column for column in _layer_columns(result) if telling.get(column.title, True)]
    share = operators.share(operators.total_ms([op for _, op in rows]), operators.total_ms(result.ops))
    note = "# is the order of execution."
    if share is not None and len(rows) < len(result.ops):
        note = f"These {len(rows):,} of {len(result.ops):,} take {share:.0%} of the time. {note}"
    return table("Slowest layers", rows, columns, note)


def types(result: Result, top: int = ALL_LAYERS) -> Table:
    columns: list[Column[TypeRow]] = [
        Column("type", lambda row: row.type),
        figures("layers", lambda row: row.layers, str),
        figures("calls", lambda row: row.calls, lambda count: words.significant(count, 6)),
        figures("ms", lambda row: row.mean_ms, _ms),
        Column("share", lambda row: _share(row.share), numeric=True),
    ]
    rows = operators.by_type(result.ops)
    if len(rest := {row.type for row in rows[top:]}) > 1:
        others = [replace(op, type=f"{len(rest)} other types") for op in result.ops if (op.type or "unknown") in rest]
        [row] = operators.by_type(others)
        share = operators.share(row.mean_ms, operators.total_ms(result.ops))
        rows = [*rows[:top], dataclasses.replace(row, share=share)]
    return table("By type", rows, columns, against_latency(result))


def graph(result: Result) -> Table:
    columns: list[Column[GraphRow]] = [
        Column("type", lambda row: row.type),
        figures("in graph", lambda row: row.in_graph, str),
        figures("ran", lambda row: row.ran, lambda count: words.significant(count, 6)),
        Column("likely reason", lambda row: row.note),
    ]
    rows = operators.against_graph(result.ops, result.model.operators if result.model else {})
    return table("Against the model's graph", rows, columns)


def of_operators(result: Result, top: int) -> list[Table]:
    """The answer comes first."""
    rest = (layers(result), graph(result)) if top == ALL_LAYERS else (slowest(result, top),)
    return [each for each in (types(result, top), *rest) if each.rows]


def leading(summary: Summary) -> list[Result]:
    """The first profile of each ranking. The others are told as differences from it."""
    return [first for each in summary.rankings if (first := next((it for it in each.results if it.ops), None))]


def rivals(summary: Summary) -> Iterator[tuple[Result, Result]]:
    """Pairs of profiles: each ranking's first against its others, or the only two that there are."""
    profiled = [result for result in summary.results if result.ops]
    groups = [[result for result in ranking.results if result.ops] for ranking in summary.rankings]
    if len(profiled) == 2 and all(len(group) < 2 for group in groups):
        groups = [profiled]
    for group in groups:
        yield from ((group[0], other) for other in group[1:])


def difference(base: Result, other: Result, top: int = _MOST_CHANGES) -> Table:
    level, changes = operators.what_changed(base.ops, other.ops)
    added_ms = sum(change.added_ms for change in changes)
    changes = [change for change in changes if change.added_ms]

    def kernels(change: Change) -> str:
        changed = change.base_kernel and change.other_kernel and change.base_kernel != change.other_kernel
        return f"{change.base_kernel} to {change.other_kernel}" if changed else ""

    columns: list[Column[Change]] = [
        Column(level, lambda change: change.name),
        figures("A ms", lambda change: change.base_ms, _ms),
        figures("B ms", lambda change: change.other_ms, _ms),
        figures("B - A", lambda change: change.added_ms, "{:+,.3f}".format),
        figures("of the gap", lambda change: operators.share(change.added_ms, added_ms), "{:.0%}".format),
        Column("kernel", kernels, spare=1),
    ]
    note = f"A is {base.name}, and B is {other.name}. B's layers take {added_ms:+,.3f} ms in all."
    if len(changes) > top:
        note += f" These are the {top} largest of {len(changes)} differences."
    return table(f"Which {level}s made the difference", changes[:top], columns, note)


def stages(result: Result) -> Table:
    whole_ms = sum(stage.mean_ms or 0 for stage in result.stages if stage.level == 1)
    columns: list[Column[Stage]] = [
        Column("stage", lambda stage: Cell(stage.name, indent=min(max(stage.level - 1, 0), 16))),
        figures("ms", lambda stage: stage.mean_ms, _ms),
        Column("share", lambda stage: _share(operators.share(stage.mean_ms, whole_ms)), numeric=True),
        Column("defined at", lambda stage: stage.source, spare=1),
    ]
    hidden = any(stage.mean_ms is None for stage in result.stages)
    return table("Stages", folded(result.stages), columns, "A stage with no time could not be timed apart." * hidden)


def levels(result: Result) -> Table:
    """Empty where the stages have one level."""
    columns: list[Column[stage_tables.Row]] = [
        figures("level", lambda row: row[0], str),
        Column("operation", lambda row: Cell(row[1] or "", indent=int(row[0] is None and row[1] not in _SUMS))),
        figures("ms", lambda row: row[2], _ms),
    ]
    nested = any(stage.level > 1 for stage in result.stages)
    rows = [row for row in stage_tables.summary_rows(result.stages) if nested and row[1] is not None]
    note = "Layer is the parents' total, Core is this level's, and Other is the rest. Operations are summed by name."
    return table("Stages by level", rows, columns, note)


def of_stages(result: Result) -> list[Table]:
    return [each for each in (stages(result), levels(result)) if each.rows]


def is_flat(result: Result) -> bool:
    """Whether its stages are a few steps in a row, as the runner's upload, forward and download are."""
    names = {stage.name for stage in result.stages}
    return 0 < len(names) == len(result.stages) <= 5 and all(stage.level == 1 for stage in result.stages)


def flat_stages(summary: Summary) -> Table:
    """Results whose stages are flat share one table, with a column for each stage."""
    results = [result for ranking in summary.rankings for result in ranking.results if is_flat(result)]

    def column(name: str) -> Column[Result]:
        return figures(name, lambda r: next((stage.mean_ms for stage in r.stages if stage.name == name), None))

    names = dict.fromkeys(stage.name for result in results for stage in result.stages)
    hidden = any(stage.mean_ms is None for result in results for stage in result.stages)
    note = "Means, in ms." + " A stage that the runtime hides inside its run call has no time of its own." * hidden
    return table(
        "Stages of a round",
        results,
        [Column("configuration", lambda r: r.name), *map(column, names)],
        note,
        detail_rows(len(summary.results)),
    )
