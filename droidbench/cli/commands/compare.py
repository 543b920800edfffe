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
    from droidbench import results
    from droidbench.errors import UsageError
    from droidbench.report.files import joined
    from droidbench.report.files.markdown import of_comparison
    from droidbench.report.terminal import printout

    to_stdout = markdown == Path("-")
    if to_stdout and as_json:
        raise UsageError("--markdown - and --json would both print to stdout.", "Give --markdown a file.")
    found = results.compare(
        base, new, fail_slower=fail_slower, margin=margin, rank_by=rank_by, compare_models=compare_models
    )
    compared = found.analysis
    if markdown and not to_stdout:
        joined.write_text(markdown, of_comparison(compared))
    if as_json:
        print_json(found.to_dict())
    elif to_stdout:
        print_text(of_comparison(compared))
    else:
        printout.print_comparison(printout.new_console(), compared)
    raise typer.Exit(compared.exit_status)
