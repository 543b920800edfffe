"""Stage times in the layout that PaddleX's users know: detail.csv, summary.csv, and where each step is defined."""

from collections.abc import Sequence
from pathlib import Path

from droidbench.analysis.stages import levels, locations
from droidbench.record.launch import Stage
from droidbench.report.files.csv_file import write_csv

DETAIL = ("Step", "Operation", "Time")
SUMMARY = ("Level", "Operation", "Time")
LOCATIONS = ("Operation", "Source Code Location")

# A step's number or a level, which only a level's first row has; a name; milliseconds. All None between two levels.
Row = tuple[int | None, str | None, float | None]


def detail_rows(stages: Sequence[Stage]) -> list[Row]:
    return [
        (step, f"{'    ' * (stage.level - 1)}-> {stage.name}" if stage.level > 1 else stage.name, stage.mean_ms)
        for step, stage in enumerate(stages, 1)
    ]


def summary_rows(stages: Sequence[Stage]) -> list[Row]:
    rows: list[Row] = []
    for index, level in enumerate(levels(stages)):
        lines = list(level.operations.items())
        if index:
            rows.append((None, None, None))
            lines[:0] = [("Layer", level.layer_ms), ("Core", level.core_ms), ("Other", level.other_ms)]
        rows += [(None if position else level.level, *line) for position, line in enumerate(lines)]
    return rows


def write(stages: Sequence[Stage], folder: Path) -> None:
    """Write detail.csv and summary.csv, and locations.csv if any stage says where it is defined."""
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "detail.csv", DETAIL, detail_rows(stages))
    write_csv(folder / "summary.csv", SUMMARY, summary_rows(stages))
    if any(stage.source for stage in stages):
        write_csv(folder / "locations.csv", LOCATIONS, locations(stages))
