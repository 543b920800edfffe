"""droidbench compare"""

from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app, print_json
from droidbench.cli.outcome import Margin, RankBy, print_text
from droidbench.paths import typed_path

app = new_app()


@app.command()
def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The old run's folder.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The new run's folder, or `last`.")],
    fail_slower: Annotated[
        str | None,
        typer.Option(metavar="PERCENT", help="Exit with 3 if anything is shown to be worse by more than this."),
    ] = None,
    markdown: Annotated[
        Path | None,
        typer.Option(parser=typed_path, metavar="FILE", help="Write Markdown for a pull request; `-` is stdout."),
    ] = None,
    compare_models: Annotated[bool, typer.Option("--compare-models", help="Match models whose names differ.")] = False,
    margin: Margin = None,
    rank_by: RankBy = None,
    as_json: Json = False,
) -> None:
    """Compare two runs, configuration by configuration.

    Exit status: 0 passed; 1 something in NEW failed or is invalid; 3 a regression; 4 undecided, or nothing matched.

    \b
    Example:
      droidbench compare results/main last --fail-slower 5% --markdown comment.md
    """
    from droidbench.analysis.verdicts import gate
    from droidbench.errors import UsageError
    from droidbench.quantities import parse_percent
    from droidbench.report import comparison
    from droidbench.report.files import joined
    from droidbench.report.files.markdown import of_comparison
    from droidbench.report.terminal import printout
    from droidbench.results import load

    to_stdout = markdown == Path("-")
    if to_stdout and as_json:
        raise UsageError("--markdown - and --json would both print to stdout.", "Give --markdown a file.")
    limit = None if fail_slower is None else parse_percent(fail_slower, "--fail-slower")
    now = load(new, rank_by=rank_by)
    old = load(base, rank_by=now.rank_by)
    if now.record.is_copy_of(old.record):
        same = "are both" if old.folder.samefile(now.folder) else "are copies of one run,"
        raise UsageError(
            f"{base} and {new} {same} {now.folder}. A run against itself would pass any gate.",
            "Name the new run's folder. `last` is the run in results/ that was made last.",
        )
    within = now.record.header.plan.margin if margin is None else parse_percent(margin, "--margin")
    compared = gate.compare(old.analysis, now.analysis, fail_slower=limit, margin=within, compare_models=compare_models)
    if markdown and not to_stdout:
        joined.write_text(markdown, of_comparison(compared))
    if as_json:
        print_json({"base": str(old.folder), "new": str(now.folder), **comparison.document(compared)})
    elif to_stdout:
        print_text(of_comparison(compared))
    else:
        printout.print_comparison(printout.new_console(), compared)
    raise typer.Exit(compared.exit_status)
