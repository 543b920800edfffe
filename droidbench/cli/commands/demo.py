"""droidbench demo"""

from typing import Annotated

import typer

from droidbench.cli.console import Json, Yes, new_app, say
from droidbench.errors import UsageError

app = new_app()


@app.command()
def demo(
    out: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="The run's folder. Default: under results/.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One launch; no plots or verdict.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Sweep a generated MobileNetV1 over threads on this computer, with ONNX Runtime, and write its report.

    \b
    Example:
      droidbench demo
    """
    from droidbench.devices.local import LocalDevice

    try:
        LocalDevice()
    except UsageError:
        raise UsageError(
            "The demo times this computer, which needs Linux or macOS, with bash.",
            "Plug in a phone and run `droidbench doctor --self-test`, or run the demo under WSL.",
        ) from None
    from droidbench import api
    from droidbench.cli.outcome import finish

    say("Timing a generated MobileNetV1 on this computer. Its weights are random; its layers and its times are real.")
    finish(api.demo({"out": out, "quick": quick or None, "yes": yes}), as_json)
