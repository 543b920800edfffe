"""`droidbench import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app, reporter
from droidbench.paths import typed_path

app = new_app()


@app.command(no_args_is_help=False)
def import_(
    logs: Annotated[
        list[str] | None, typer.Argument(metavar="LOG...", help="Files or folders. Use - or a pipe for stdin.")
    ] = None,
    round_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Read each match as a round. Its group is the time, in ms.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The CSV column of latencies, by name or number.")
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option(metavar="ns|us|ms|s", help="The unit of a table's or a list's times, if it is unknown."),
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="point|comma", help="Their decimal mark, if 1,234 could be read either way.")
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="A,B|none", help="The CSV columns that separate results, beside known ones.")
    ] = None,
    blanks: Annotated[
        str | None, typer.Option(metavar="above|empty", help="What a blank label means. Merged cells need above.")
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Count runs of one configuration as its launches, which gives intervals.")
    ] = False,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model, where a log does not say.")] = None,
    device: Annotated[str | None, typer.Option(metavar="NAME", help="The phone, likewise.")] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="The backend, likewise.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, max=4096, metavar="N", help="The threads, likewise.")] = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="The commit or build, for history.")] = None,
    out: Annotated[Path | None, typer.Option(parser=typed_path, metavar="FOLDER", help="The run's folder.")] = None,
    as_json: Json = False,
) -> None:
    """Make a run, with its tables and report, from logs that you already have.

    \b
    Examples:
      droidbench import cpu.log opencl.log
      adb logcat -d -s tflite | droidbench import
      droidbench import app.log --round-pattern 'took ([0-9.]+) ms'
    """
    from droidbench.errors import UsageError
    from droidbench.importing.importer import Labels, import_logs
    from droidbench.plan.values import word

    if not logs and sys.stdin.isatty():
        raise UsageError("No log is given.", "Name files or folders, or pipe a log in.")
    folder = import_logs(
        logs or ["-"],
        out=out,
        round_pattern=round_pattern,
        column=column,
        unit=unit,
        decimal=decimal,
        group_by=group_by,
        blanks=blanks,
        merge=merge,
        labels=Labels(model=model, device=device, backend=backend, threads=threads),
        label=None if label is None else word(label, "--label"),
        command=("droidbench", *sys.argv[1:]),
        reporter=reporter(),
    )
    # Loaded only now, so that a log that is refused is refused at once.
    from droidbench.cli.outcome import finish
    from droidbench.results import load

    run = load(folder)
    run.report()
    finish(run, as_json)
