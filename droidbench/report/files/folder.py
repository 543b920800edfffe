"""Write everything that is derived from a record. All of it can be written again from the record alone."""

import re
from functools import partial
from pathlib import Path

import msgspec

from droidbench.analysis.result import Result, Summary
from droidbench.analysis.summary import summarise
from droidbench.errors import DroidbenchError
from droidbench.record.run import Record
from droidbench.report import forks, tidy
from droidbench.report.files import markdown, page
from droidbench.report.files.csv_file import write_csv
from droidbench.report.files.trace import trace
from droidbench.report.tables import stage_tables
from droidbench.report.tables.table import MOST_ROWS

PAGE = "report.html"


def file_name(result: Result) -> str:
    """An id is safe as it stands, unless someone has edited run.json."""
    return re.sub(r"[^\w.+@=,-]|^\.|\.$", "_", result.id) or "_"


def _write_data(summary: Summary, folder: Path) -> None:
    write_csv(folder / "summary.csv", *tidy.summary_rows(summary))
    tidy.write_rounds(summary, folder / "rounds.csv")
    if any(result.ops for result in summary.results):
        write_csv(folder / "ops.csv", tidy.OPS, tidy.op_rows(summary))
    if any(result.ops or result.stages for result in summary.results):
        (folder / "trace.json").write_bytes(msgspec.json.encode(trace(summary)))
    stages = folder / "stages"
    for result in summary.results:
        if result.stages:
            stage_tables.write(result.stages, stages / file_name(result))
    (folder / "report.md").write_text(markdown.of_summary(summary), encoding="utf-8")


def pictures(summary: Summary, folder: Path | None) -> list[page.Picture]:
    """Draw the plots, and with a folder, save each in it as PNG and SVG."""
    from droidbench.report.plots import catalogue, picture_files, style

    plots = catalogue.plots(summary)
    svgs = picture_files.save_all(plots, folder) if folder else [style.svg(plot.draw(), plot.name) for plot in plots]
    return [
        page.Picture(plot.kind, plot.title, svg, plot.result.id if plot.result else None)
        for plot, svg in zip(plots, svgs, strict=True)
    ]


def write_summary(summary: Summary, folder: Path, *, plots: bool = True) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_data = partial(_write_data, summary, folder)
        if not (is_large := len(summary.results) > MOST_ROWS):
            write_data()
        with forks.meanwhile([write_data] * is_large):
            html = page.page(summary, pictures(summary, folder / "plots") if plots else ())
            (folder / PAGE).write_text(html, encoding="utf-8")
    except OSError as error:
        raise DroidbenchError(
            f"Cannot write the report in {folder}: {error.strerror}.",
            "The record is safe. Mend that, or give another folder: droidbench report RUN --out FOLDER",
        ) from None


def write_derived(record: Record, folder: Path, *, plots: bool = True) -> None:
    write_summary(summarise(record), folder, plots=plots)
