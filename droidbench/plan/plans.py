"""Make a plan from flags, over a plan file if there is one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.plan import limits, values
from droidbench.plan.plan_file import Written, read_plan_file
from droidbench.plan.settings import SETTINGS, flag, is_for, read_flags
from droidbench.plan.shapes import merged
from droidbench.record.plan import FIRM_LAUNCHES, MIN_LAUNCHES, Kind, ModelSpec, Plan

_PROFILE_LAUNCHES, _UNTIL_DECIDED_LAUNCHES = 3, 24
# Of each pair, a flag overrides the other in a plan file. Given in one place, they contradict each other.
_RIVALS = (
    ("quick", "launches"),
    ("quick", "target_ci"),
    ("quick", "until_decided"),
    ("target_ci", "until_decided"),
    ("program", "command"),
    ("duration", "repeats"),
    ("prompt", "prompt_tokens"),
)
# What may differ when a run is resumed: none of these changes what is measured.
_ON_RESUME: tuple[str, ...] = (
    "launches",
    "device",
    "adb_server",
    "max_time",
    "timeout",
    "cooldown",
    "wait_lock",
    "reconnect",
)
_ON_RESUME += ("title", "note", "top")


def make_plan(kind: Kind, models: Sequence[object], given: Mapping[str, object], file: Path | None = None) -> Plan:
    written, flags = read_plan_file(file) if file else Written(), read_flags(given)
    settings = _merge(written.settings, flags)
    for name in settings:
        if not is_for(name, kind):
            raise UsageError(f"{flag(name)} is for `droidbench {SETTINGS[name].only_for or 'run'}`.", "Leave it out.")
    if settings.get("quick"):
        settings = {"cooldown": 0, **settings, "launches": 1}
    if settings.get("until_decided"):
        settings.setdefault("launches", _UNTIL_DECIDED_LAUNCHES)
    if kind == "llm":
        settings = _for_requests(settings) | settings
    settings.setdefault("launches", 1 if "duration" in settings else _PROFILE_LAUNCHES if kind == "profile" else 8)

    tables = [{"path": path} for path in values.words(models, "a model's path")] or written.models
    if not tables:
        what = "pipeline" if kind == "pipeline" else "model"
        raise UsageError(f"No {what} is given.", f"Name one, or see `droidbench {kind} --help`.")
    if kind == "run" and settings.get("reference") and len(tables) > 1:  # they stand in for one model, so are rivals
        settings.setdefault("compare_models", True)
    specs = [_with_own_gates(_model(written.settings | table | flags), table, flags) for table in tables]
    plan = Plan(kind=kind, models=tuple(specs), exclusions=tuple(written.exclusions), **_fields(settings))
    _check(plan)
    return replace(plan, abi=plan.abis[0]) if len(plan.abis) == 1 else plan


def amend_plan(plan: Plan, given: Mapping[str, object]) -> Plan:
    """The plan with which a run is resumed."""
    flags = read_flags(given)
    if refused := [flag(name) for name in flags if name not in _ON_RESUME]:
        raise UsageError(
            f"--resume keeps the run's own plan, so it cannot take {', '.join(refused)}.",
            f"It takes {', '.join(map(flag, _ON_RESUME))}. For anything else, start a new run.",
        )
    return replace(plan, **_fields(flags))


def _for_requests(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The defaults for rounds that take seconds."""
    lengths = {"new_tokens": (64,)} | ({} if "prompt" in settings else {"prompt_tokens": (128,)})
    return lengths | ({} if "duration" in settings else {"repeats": 3, "launches": FIRM_LAUNCHES})


def _fields(settings: Mapping[str, Any], of_model: bool = False) -> dict[str, Any]:
    return {it.field: settings[name] for name, it in SETTINGS.items() if name in settings and it.of_model == of_model}


def _merge(written: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    settings = written | flags
    settings |= {name: table | flags.get(name, {}) for name, table in written.items() if isinstance(table, dict)}
    for key in sorted(settings.get("option", {}).keys() & settings.get("sweep", {}).keys()):
        if (key in flags.get("option", {})) == (swept := key in flags.get("sweep", {})):
            raise UsageError(f"--option and --sweep both give {key}.", "Give it in one of them.")
        del settings["option" if swept else "sweep"][key]
    for one, other in _RIVALS:
        if settings.get(one) and settings.get(other):
            if (one in flags) != (other in flags):
                del settings[other if one in flags else one]
            elif (other, settings[other]) != ("launches", 1):
                raise UsageError(f"{flag(one)} and {flag(other)} contradict each other.", "Give one of them.")
    return settings


def _model(settings: Mapping[str, Any]) -> ModelSpec:
    spec = ModelSpec(path=settings["path"], name=settings.get("name"), **_fields(settings, of_model=True))
    return replace(spec, input_shapes=merged(spec.input_shapes))


def _with_own_gates(spec: ModelSpec, table: Mapping[str, Any], flags: Mapping[str, Any]) -> ModelSpec:
    """Those of its table in the plan file, unless a flag overrides them."""
    budgets = {name: limit for name, limit in table.get("budget", {}).items() if name not in flags.get("budget", {})}
    return replace(spec, baseline=None if "baseline" in flags else table.get("baseline"), budgets=budgets)


def _check(plan: Plan) -> None:
    excluded = {pair.partition("=")[0] for each in plan.exclusions for pair in each.get("options", ())}
    if strays := ", ".join(sorted(excluded - {*plan.sweeps, *plan.options})):
        raise UsageError(f"An [[exclude]] names {strays}, which the run does not sweep.", "Use a key of --sweep.")
    if both := sorted(plan.dims.keys() & plan.vary.keys()):
        raise UsageError(f"--dim and --vary both give {both[0]}.", "Give it in one of them.")
    if (turns := max(map(len, plan.vary.values()), default=0)) > plan.repeats and not plan.duration_s:
        raise UsageError(f"--vary has {turns} shapes, and a launch has {plan.repeats} rounds.", "Raise --repeats.")
    if plan.round_pattern and not plan.command:
        raise UsageError("--round-pattern is for --command.", "Add --command, or leave it out.")
    if plan.fail_slower is not None and not (
        plan.baseline or plan.baseline_libs or any(it.baseline for it in plan.models)
    ):
        cure = "Add --baseline OLD_MODEL or --baseline-lib OLD_LIBRARY, or use `droidbench compare`."
        raise UsageError("--fail-slower has nothing to compare with.", cure)
    if plan.baseline and len(plan.models) > 1:
        cure = "Name one new model, or give each of a plan's [[models]] a baseline of its own."
        raise UsageError("--baseline is the old side of one model.", cure)
    if plan.until_decided and plan.launches < MIN_LAUNCHES:
        cure = "Raise --launches, or leave it out."
        raise UsageError(f"With --until-decided, --launches is the limit, and a verdict needs {MIN_LAUNCHES}.", cure)
    if plan.until_decided and plan.kind == "profile":
        cure = "Leave out --until-decided, or use `droidbench run`."
        raise UsageError("A profile has a fixed number of launches.", cure)
    _check_accuracy(plan)
    if plan.target_ci == 0:
        raise UsageError("--target-ci 0 can never be reached.", "Try 2%.")
    if plan.kind == "profile" and (plan.duration_s or plan.rate_hz):
        cure = "Leave out --duration and --rate, or use `droidbench run`."
        raise UsageError("A profile has a fixed number of rounds, back to back.", cure)
    if plan.duration_s and plan.timeout_s and plan.timeout_s <= plan.duration_s:
        raise UsageError("--timeout would end each launch before its --duration.", "Raise --timeout, or leave it out.")
    if plan.duration_s and plan.max_time_s and plan.max_time_s <= plan.duration_s:
        raise UsageError("--max-time would end the run before one --duration.", "Raise --max-time, or leave it out.")
    limits.check(max(plan.new_tokens, default=0), limits.NEW_TOKENS, "new tokens", "For longer, use --duration.")
    rounds = plan.duration_s * (plan.rate_hz or 0) if plan.duration_s else plan.repeats
    limits.check(rounds + (plan.warmup or 0), limits.ROUNDS, "rounds in a launch", "Use more launches, each shorter.")


def _check_accuracy(plan: Plan) -> None:
    if plan.reference and plan.kind in ("profile", "pipeline"):
        raise UsageError(f"`droidbench {plan.kind}` measures no accuracy.", "Give --reference to `droidbench run`.")
    for name in ("min_cosine", "min_agreement"):
        if getattr(plan, name) is not None and not (plan.reference or plan.samples):
            raise UsageError(f"{flag(name)} has nothing to compare with.", "Add --reference MODEL --samples FOLDER.")
    if plan.pixels and not plan.samples:
        raise UsageError("--pixels is for the images of --samples.", "Add --samples FOLDER, or leave it out.")
