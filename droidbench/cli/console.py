"""What the commands share: stdout for data, and stderr for progress and messages."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from droidbench.progress import Reporter

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to large downloads.")]
Devices = Annotated[
    list[str] | None,
    typer.Option("--device", "-d", metavar="SERIAL", help="A serial, an address, all or local; repeatable."),
]
AdbServers = Annotated[
    list[str] | None, typer.Option("--adb-server", metavar="HOST:PORT", help="An adb server to use; repeatable.")
]


def say(text: str) -> None:
    from droidbench.text import printable

    print(printable(text), file=sys.stderr, flush=True)


def reporter(yes: bool = False) -> "Reporter":
    from droidbench.report.terminal.progress import TerminalReporter

    return TerminalReporter(yes=yes)


def print_json(document: dict[str, object]) -> None:
    """Print a document, adding `format`. It may hold records."""
    import msgspec

    from droidbench.record.run import FORMAT

    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode({"format": FORMAT, **document})) + b"\n")
    sys.stdout.flush()


def new_app() -> typer.Typer:
    """The `app` of a command's module. Its help is plain text, which is quick to print."""
    return typer.Typer(add_completion=False, rich_markup_mode=None, no_args_is_help=True)
