"""A timer's tables as plain text."""

from collections.abc import Sequence

from rich.cells import cell_len

from droidbench.analysis.stages import locations
from droidbench.record.run import Record
from droidbench.report.tables import stage_tables
from droidbench.text import printable


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value)).replace("\n", " ").replace("\t", " ")


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (gap + cell if i == 2 else cell + gap for i, (cell, gap) in enumerate(zip(row, gaps, strict=True)))
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def tables(record: Record) -> str:
    parts = []
    for measurement in (launch.measurement for launch in record.launches if launch.measurement):
        stages, counts = measurement.stages, f"{measurement.repeats} measured, {measurement.warmup} warm-up"
        parts += [
            f"{_cell(stages[0].name)}: mean ms in a round ({counts})",
            _table(stage_tables.DETAIL, stage_tables.detail_rows(stages)),
            _table(stage_tables.SUMMARY, stage_tables.summary_rows(stages)),
            _table(stage_tables.LOCATIONS, locations(stages)),
            *(f"warning: {notice.message}" for notice in measurement.notices),
        ]
    return "\n\n".join([*parts, *(f"warning: {notice.message}" for notice in record.header.notices)])
