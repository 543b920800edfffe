"""The formats of a history, and their files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from droidbench.analysis.history.whole import History
from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.report.files import markdown
from droidbench.report.files.joined import write_text
from droidbench.report.history import data, findings, page
from droidbench.text import did_you_mean

# Each one's writer, and its file in a folder.
FORMATS: dict[str, tuple[Callable[[History], str], str]] = {
    "html": (page.page, "history.html"),
    "markdown": (lambda history: markdown.of_findings(findings.findings(history)), "history.md"),
    "csv": (data.csv, "history.csv"),
    "json": (lambda history: data.json_text(data.document(history)), "history.json"),
    "bencher": (data.bencher, "bencher.json"),
    "github-smaller": (partial(data.github, bigger=False), "github-smaller.json"),
    "github-bigger": (partial(data.github, bigger=True), "github-bigger.json"),
}
_ENDINGS = {".html": "html", ".htm": "html", ".md": "markdown", ".csv": "csv", ".json": "json"}


def format_of(named: str | None, out: Path | None) -> str | None:
    """The format that was named, or that a file's name implies. None means all of them, in a folder."""
    if out and out.name in (store.HEADER, store.JOURNAL):
        raise UsageError(f"{out} has the name of a run's record.", "Name another file.")
    if named is not None:
        if (name := _ENDINGS.get(f".{named.lower()}", named.lower())) not in FORMATS:
            cure = f"{did_you_mean(name, FORMATS)}Give one of: {', '.join(FORMATS)}."
            raise UsageError(f"There is no history format named {named!r:.60}.", cure)
        return name
    ending = out.suffix.lower() if out and not out.is_dir() else ""
    if ending not in _ENDINGS and out and (ending[1:].isalpha() or out.is_file()):
        cure = "Give a folder, or a file that ends in .html, .md, .csv or .json, or add --format."
        raise UsageError(f"The name {out} tells no format of a history.", cure)
    return _ENDINGS.get(ending)


def write(history: History, name: str | None, out: Path, warn: Callable[[str], None]) -> Path:
    """Write one format to a file, or all to a folder. Returns what to open."""
    if name and not out.is_dir():
        write_text(out, FORMATS[name][0](history))
        return out
    if name:
        return write(history, name, out / FORMATS[name][1], warn)
    for text, file in FORMATS.values():
        (out / file).unlink(missing_ok=True)  # an export that cannot be made must not leave an older run's behind
        try:
            write_text(out / file, text(history))
        except data.NoSuchMetric:
            continue
        except UsageError as error:
            warn(f"warning: {out / file} is not written. {error.message}")
    return out / FORMATS["html"][1]
