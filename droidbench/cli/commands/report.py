"""droidbench report"""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app, print_json, say
from droidbench.cli.outcome import Margin, RankBy, print_text
from droidbench.paths import typed_path

app = new_app()


@app.command()
def report(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs' folders, or `last`.")],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            parser=typed_path,
            metavar="PATH",
            help="A folder, or one file: .html, .md or .csv. Default: the run's own folder.",
        ),
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="Write only html, markdown or csv, to stdout or --out."),
    ] = None,
    compare_models: Annotated[bool, typer.Option("--compare-models", help="Rank different models together.")] = False,
    margin: Margin = None,
    rank_by: RankBy = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The heading. Default: the run's.")] = None,
    notes: Annotated[
        list[str] | None, typer.Option("--note", metavar="TEXT", help="A remark to add to the run's; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the page, plots and tables of one run again, or of several runs together.

    \b
    Example:
      droidbench report results/pixel results/redmi --out both
    """
    from droidbench.errors import UsageError
    from droidbench.plan.settings import read_flags
    from droidbench.quantities import parse_percent
    from droidbench.report import document
    from droidbench.report.files import folder, joined

    gc.set_threshold(200_000)  # at the usual 700, the collector would walk a large run again and again
    name, paths = joined.format_of(format_, out), joined.locate(runs)
    if name and as_json and not out:
        raise UsageError("--format and --json would both print to stdout.", "Add --out FILE, or drop one of them.")
    fraction = None if margin is None else parse_percent(margin, "--margin")
    given = read_flags({"title": title, "note": notes})
    summary = joined.summary_of(paths, margin=fraction, rank_by=rank_by, compare_models=compare_models)
    every_note = tuple(dict.fromkeys((*summary.notes, *given.get("note", ()))))
    summary = replace(summary, title=given.get("title", summary.title), notes=every_note)
    if name is None:
        as_recorded = margin is None and not compare_models and summary.metric.name == summary.headers[0].plan.rank_by
        place = joined.destination(paths, out, as_recorded=as_recorded)
        folder.write_summary(summary, place)
        written = place / folder.PAGE
    elif out:
        joined.write_text(written := out, joined.FORMATS[name](summary))
    else:
        print_text(joined.FORMATS[name](summary))
        return
    if as_json:
        print_json({**document.document(summary, str(paths[0])), "runs": list(map(str, paths)), "report": str(written)})
    say(f"Report: {written}")
