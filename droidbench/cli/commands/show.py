"""droidbench show"""

from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app
from droidbench.cli.outcome import RankBy, finish

app = new_app()


@app.command()
def show(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run's folder, or `last`.")] = "last",
    rank_by: RankBy = None,
    top: Annotated[
        str | None, typer.Option(metavar="N", help="Of a profile, the types and layers to print, or all.")
    ] = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=VALUE", help="Exit with 3 if worse than this; repeatable. Replaces the run's."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a run's results, and exit as the run did. No phone is needed.

    \b
    Example:
      droidbench show last --json
    """
    from droidbench.plan.settings import read_flags
    from droidbench.results import load

    finish(load(run, rank_by=rank_by, budget=budget or None), as_json, read_flags({"top": top}).get("top"))
