"""The `droidbench` command. A command's module is imported only when it is used."""

import importlib
import os
import signal
import sys
from typing import Annotated, Any

import typer
import typer.core
import typer.main

from droidbench import paths
from droidbench.cli import streams
from droidbench.cli.console import say
from droidbench.errors import DroidbenchError

# Name: module, and the line that `--help` lists. Each module has a Typer `app`.
COMMANDS = {
    "demo": ("demo", "Run a real sweep on this computer; no phone is needed."),
    "devices": ("devices", "List the phones, with their hardware and state."),
    "doctor": ("doctor", "Find what is wrong with the set-up, and how to mend it."),
    "inspect": ("inspect", "Show a model's inputs, operators and precision."),
    "run": ("run", "Benchmark models across backends, threads and power modes."),
    "profile": ("profile", "Time each operator of a model."),
    "pipeline": ("pipeline", "Time each stage of a pipeline."),
    "llm": ("llm", "Benchmark language models: time to first token, and tokens a second."),
    "show": ("show", "Print a run's results."),
    "report": ("report", "Write the report of one run, or of several together."),
    "compare": ("compare", "Compare two runs, and gate on a regression."),
    "history": ("history", "Follow many runs over time, and find when something changed."),
    "import": ("import_", "Make a run from logs that you already have."),
    "toolchain": ("toolchain", "List, fetch and build binaries and models."),
    "clean": ("clean", "Remove what droidbench left on phones and in its cache."),
}


class LazyGroup(typer.core.TyperGroup):
    listing = False

    def list_commands(self, ctx: Any) -> list[str]:
        self.listing = True
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            self.commands = {name: typer.core.TyperCommand(name) for name in COMMANDS}  # for "Did you mean"
            return None
        module, summary = COMMANDS[cmd_name]
        if self.listing:
            return typer.core.TyperCommand(cmd_name, help=summary)
        command = typer.main.get_command(importlib.import_module(f"droidbench.cli.commands.{module}").app)
        command.name = cmd_name
        return command

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, words = super().resolve_command(ctx, args)
        if command and paths.WINDOWS:
            from droidbench.cli.wildcards import expanded

            words = expanded(words, command.params)
        return name, command, words


app = typer.Typer(
    cls=LazyGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from droidbench.version import __version__

        print(f"droidbench {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Benchmark ML models on Android phones.

    \b
    Example:
      droidbench run MobileNetV1 --backend cpu,opencl --threads 1,2,4
    """


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # `kill` cleans up as Ctrl-C does
    streams.prepare()
    try:
        app(prog_name="droidbench", windows_expand_args=False)  # Click would expand the phone's $PATH too
    except DroidbenchError as error:
        say(f"error: {error.message}" + (f"\n{error.hint}" if error.hint else ""))
        sys.exit(error.exit_status)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        say(f"error: {where}{error.strerror or error}.\nCheck the path, its permissions and the disk's free space.")
        sys.exit(1)
