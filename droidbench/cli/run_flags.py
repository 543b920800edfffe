"""The flags that `run`, `profile`, `pipeline` and `llm` share: one for each setting, and a few of their own."""

from inspect import Parameter, Signature, signature
from typing import Annotated, Any, ClassVar, cast

import typer.core

from droidbench.cli.console import Json, Yes
from droidbench.errors import UsageError
from droidbench.plan.settings import SETTINGS, Setting, Settings, flag, is_for
from droidbench.programs.table import NAMES as PROGRAMS
from droidbench.record.plan import Kind

Many = list[str] | None
One = str | None


class Command(typer.core.TyperCommand):
    own_help: ClassVar[dict[str, str]] = {}  # for the settings that mean something else to it

    def get_params(self, ctx: Any) -> list[Any]:
        others = {name for name in SETTINGS if not is_for(name, self.name)}
        return [each for each in super().get_params(ctx) if each.name not in others]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for each in self.get_params(ctx):
            heading = SETTINGS[each.name].group if each.name in SETTINGS else f"{each.param_type_name.title()}s"
            flags, help = each.get_help_record(ctx)
            groups.setdefault(heading, []).append((flags, self.own_help.get(each.name, help)))
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _parameter(name: str, setting: Setting) -> Parameter:
    choices = PROGRAMS if name == "program" else setting.choices  # the plan knows no programs
    flags, help = (flag(name), *["-d"] * (name == "device")), setting.help.replace("{programs}", ", ".join(PROGRAMS))
    complete = (lambda: list(choices)) if choices else None
    option = typer.Option(*flags, help=help, metavar=setting.metavar, autocompletion=complete)
    repeatable = setting.axis or isinstance(setting.default, tuple | dict)
    taken: Any = bool | None if not setting.metavar else Many if repeatable else One
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[taken, option])


def _flag(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar)


def sweep(
    context: typer.Context,
    models: Annotated[Many, typer.Argument(metavar="FILE", help="What to time.", show_default=False)] = None,
    *,
    plan: Annotated[One, _flag("Settings from a TOML file; flags override it.", "FILE")] = None,
    resume: Annotated[One, _flag("Complete a run that was cut short, or raise its --launches.", "RUN")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List each launch's command, and run none.")] = False,
    out: Annotated[One, _flag("The run's folder. Default: results/<time>-<model>.", "FOLDER")] = None,
    yes: Yes = False,
    as_json: Json = False,
    **_: object,
) -> None:
    from droidbench import api
    from droidbench.cli.outcome import finish

    given = {name: value for name, value in context.params.items() if value not in (None, False, (), [])}
    settings = cast(Settings, {name: given[name] for name in given if name in Settings.__annotations__})
    kind = cast(Kind, context.command.name)
    if resume is not None and models:
        raise UsageError("--resume keeps the run's own models.", f"Leave out {models[0]}.")
    if dry_run:
        from droidbench.cli.dry_run import print_launches

        print_launches(api.rehearse(kind, models or (), resume, settings), as_json)
    else:
        finish(api.start(kind, models or (), settings) if resume is None else api.resume(resume, **settings), as_json)


# Typer makes the flags from the signature, in its order.
_OWN = list(signature(sweep).parameters.values())
cast(Any, sweep).__signature__ = Signature([*_OWN[:2], *map(_parameter, SETTINGS, SETTINGS.values()), *_OWN[2:-1]])
