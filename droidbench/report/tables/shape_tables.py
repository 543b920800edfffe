"""Tables for models whose shapes are free: each shape's time, audio, and what came out."""

from droidbench.analysis import labels, shapes
from droidbench.analysis.result import Result, Summary
from droidbench.report.tables.table import Column, Table, figures, table
from droidbench.text import dims_text, shape_text

_MOST_OUTPUTS = 4


def by_shape(summary: Summary) -> Table:
    rows = [(result, each) for result in summary.results if result.usable for each in shapes.by_shape(result)]
    columns: list[Column[tuple[Result, shapes.ShapeTime]]] = [
        Column("configuration", lambda row: row[0].name),
        Column("shape", lambda row: dims_text(row[1].dims)),
        figures("median ms", lambda row: row[1].median_ms),
    ]
    return table("Each shape", rows, columns, "Each round includes its resize. The latency is the mean of these.")


def audio(summary: Summary) -> Table:
    columns: list[Column[Result]] = [
        Column("configuration", lambda result: result.name),
        figures("audio s", shapes.audio_s),
        figures("real-time factor", shapes.real_time_factor),
    ]
    results = [result for result in summary.results if result.usable and shapes.real_time_factor(result)]
    return table("Audio", results, columns, "Below 1 is faster than real time.")


def _is_free(result: Result) -> bool:
    """A free first dimension is no news if it is just the batch."""
    pairs = zip(result.model.outputs if result.model else (), shapes.outputs(result), strict=False)
    return any(
        each.shape is None or -1 in (each.shape[1:] if found.shape[:1] == (result.items,) else each.shape)
        for each, found in pairs
    )


def _outputs_text(result: Result) -> str:
    texts = [f"{each.name} {shape_text(each.shape)}" for each in shapes.outputs(result)]
    return ", ".join(texts[:_MOST_OUTPUTS]) + f" and {len(texts) - _MOST_OUTPUTS} more" * (len(texts) > _MOST_OUTPUTS)


def outputs(summary: Summary) -> Table:
    """Where the model's file does not give them, they show how much work was done."""
    rows: dict[str, str] = {}
    for result in (result for result in summary.results if result.usable and _is_free(result)):
        if text := _outputs_text(result):
            batch = f", batch {result.items}" * (result.items > 1)
            rows.setdefault(labels.model_text(result.configuration, True) + batch, text)
    columns: list[Column[tuple[str, str]]] = [
        Column("model", lambda row: row[0]),
        Column("outputs", lambda row: row[1]),
    ]
    note = "These are for the first shape of --vary." * any(each.configuration.vary for each in summary.results)
    return table("Output shapes", rows.items(), columns, note)


def tables(summary: Summary) -> list[Table]:
    return [each for each in (by_shape(summary), audio(summary), outputs(summary)) if each.rows]
