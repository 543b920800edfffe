"""`droidbench inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from droidbench.cli.console import Json, new_app, print_json, reporter
from droidbench.paths import typed_path

app = new_app()


@app.command(no_args_is_help=True)
def inspect(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file, a folder, or a name from `toolchain list`.")],
    params: Annotated[
        Path | None, typer.Option(parser=typed_path, metavar="FILE", help="A .pdmodel's weights, if elsewhere.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a model's inputs, outputs, operators and precision, and the backend that a .nb was made for.

    \b
    Example:
      droidbench inspect MobileNetV1/
    """
    from droidbench.runtimes import description
    from droidbench.runtimes.catalogue import model_path
    from droidbench.runtimes.models import read_model
    from droidbench.text import printable

    info = read_model(model_path(model, reporter()), params)
    if as_json:
        print_json(description.document(info))
    else:
        print("\n".join(printable(line).replace("\n", " ") for line in description.lines(info)))
