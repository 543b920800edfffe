"""droidbench history"""

from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app, print_json, say
from droidbench.cli.outcome import RankBy, print_text
from droidbench.paths import typed_path

app = new_app()


@app.command(no_args_is_help=False)
def history(
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="RUN...", help="Runs, or folders of them. Default: results.")
    ] = None,
    fail_slower: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="Exit with 3 if the newest run is this much worse than usual.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            parser=typed_path,
            metavar="PATH",
            help="One file (.html, .md, .csv or .json), or a folder for every format.",
        ),
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="Write html, markdown, csv, json, bencher, github-smaller or github-bigger, to stdout or --out.",
        ),
    ] = None,
    margin: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="A smaller step is no change. Default: the newest run's.")
    ] = None,
    rank_by: RankBy = None,
    as_json: Json = False,
) -> None:
    """Show each configuration over many runs, and find the run in which a lasting change came in.

    Exit status with --fail-slower: 0 passed; 1 something in the newest run failed; 3 a regression; 4 undecided.

    \b
    Examples:
      droidbench history results/ --out history.html
      droidbench history results/ --fail-slower 5%
    """
    from droidbench.errors import UsageError
    from droidbench.report.history import data, files, findings
    from droidbench.report.history.runs import read
    from droidbench.report.terminal import printout

    name = files.format_of(format_, out)
    if name and as_json and not out:
        raise UsageError("--format and --json would both print to stdout.", "Add --out FILE, or drop one of them.")
    found = read(runs or (), rank_by=rank_by, margin=margin, fail_slower=fail_slower)
    written = out and files.write(found, name, out, say)
    if as_json:
        print_json(data.document(found))
    elif name and not out:
        print_text(files.FORMATS[name][0](found))
    else:
        console = printout.new_console()
        for finding in reversed(findings.findings(found, trend=console.encoding.startswith("utf"))):
            printout.print_finding(console, finding)
    if as_json or (name and not out):
        for each in found.left_out:
            say(f"warning: {each.folder} is left out. {each.reason}")
    if written:
        say(f"\nHistory: {written}")
    raise typer.Exit(found.exit_status)
