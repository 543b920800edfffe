"""A report of runs that are already on disk, one or several."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from droidbench.analysis.result import Summary
from droidbench.analysis.summary import join
from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.record import store
from droidbench.report import tidy
from droidbench.report.files import folder, markdown, page
from droidbench.report.files.csv_file import csv_text


def _csv(summary: Summary) -> str:
    columns, rows = tidy.summary_rows(summary)
    return csv_text([columns, *rows])


# Formats that are one text, and the endings of their files.
FORMATS: dict[str, Callable[[Summary], str]] = {
    "html": lambda summary: page.page(summary, folder.pictures(summary, None)),
    "markdown": markdown.of_summary,
    "csv": _csv,
}
_ENDINGS = {".html": "html", ".htm": "html", ".md": "markdown", ".csv": "csv"}
_NOT_TEXT = (".pdf", ".png", ".jpg", ".svg", ".docx", ".xlsx", ".pptx", ".zip", ".parquet")


def locate(runs: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """Each run's folder, once however often it is named."""
    return list({path.resolve(): path for path in map(store.locate, map(typed_path, runs))}.values())


def summary_of(
    paths: Sequence[Path], *, margin: float | None = None, rank_by: str | None = None, compare_models: bool = False
) -> Summary:
    counts = Counter(path.resolve().name for path in paths)
    records = {name if counts[name := path.resolve().name] == 1 else str(path): store.read(path) for path in paths}
    only = None if paths[1:] else str(paths[0])
    return join(records, margin=margin, rank_by=rank_by, compare_models=compare_models, folder=only)


def format_of(named: str | None, out: Path | None) -> str | None:
    """The format that was named, or that a file's name implies. None means a whole folder."""
    ending = out.suffix.lower() if out and not out.is_dir() else ""
    if ending in _NOT_TEXT or (named is None and ending not in _ENDINGS and re.fullmatch(r"\.[a-z]{2,4}", ending)):
        raise UsageError(
            f"A report cannot be written as {ending}.",
            "Give a folder, or a file that ends in .html, .md or .csv. For a PDF, print the page from a browser.",
        )
    if named is None:
        return _ENDINGS.get(ending)
    name = _ENDINGS.get(f".{named.lower()}", named.lower())
    if name not in FORMATS:
        raise UsageError(f"There is no report format named {named!r}.", f"Give one of: {', '.join(FORMATS)}.")
    return name


def write_text(path: Path, text: str) -> None:
    """Write a report to a file that the user named, which must be no part of a record."""
    if path.is_dir() or (path.name in (store.HEADER, store.JOURNAL) and path.exists()):
        what = "a folder" if path.is_dir() else "part of a run's record"
        raise UsageError(f"{path} is {what}.", "Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def destination(paths: Sequence[Path], out: Path | None, *, as_recorded: bool) -> Path:
    """A run's folder holds that run's own report alone, so any other view of it goes elsewhere."""
    own = len(paths) == 1 and as_recorded
    if out is None:
        return paths[0] if own else store.RESULTS / f"{datetime.now():%Y%m%d-%H%M%S}-report"
    if (out / store.HEADER).exists() and not (own and out.samefile(paths[0])):
        raise UsageError(f"{out} holds a run, whose own report this would replace.", "Give another --out.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file.", "Give a folder, or a file that ends in .html, .md or .csv.")
    return out
