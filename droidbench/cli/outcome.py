"""How a command that has a run ends."""

import sys
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from droidbench.cli.console import print_json, say

if TYPE_CHECKING:
    from droidbench.results import Run

Margin = Annotated[
    str | None, typer.Option(metavar="PERCENT", help="Differences within this are equivalent. Default: the run's.")
]
RankBy = Annotated[
    str | None,
    typer.Option(metavar="METRIC", help="Judge by this, such as init_ms or peak_rss_mb. Default: the run's."),
]


def print_text(text: str) -> None:
    """Print a document as UTF-8, whatever the terminal's encoding: it is bound for a file."""
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def print_run(run: "Run", as_json: bool, top: int | None = None) -> None:
    if as_json:
        print_json(run.to_dict())
        return
    from droidbench.report.files.folder import PAGE
    from droidbench.report.terminal import printout

    printout.print_summary(printout.new_console(), run.analysis, top)
    say(f"\nReport: {run.folder / PAGE}" if (run.folder / PAGE).exists() else f"\nRun: {run.folder}")


def finish(run: "Run", as_json: bool, top: int | None = None) -> NoReturn:
    """Print the results, with the gate if the run has a baseline, and exit with the run's status."""
    print_run(run, as_json, top)
    raise typer.Exit(run.exit_status)
