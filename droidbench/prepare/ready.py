"""A run with its programs built and its models converted. No device has been changed."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.prepare import attached
from droidbench.prepare.builds import Builds, choose_program
from droidbench.prepare.cases import PreparedCase, check_something_is_left, prepare
from droidbench.prepare.models import Model, read_models
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.base import Notice
from droidbench.record.launch import Launch
from droidbench.record.plan import Plan
from droidbench.record.run import Header
from droidbench.version import __version__


@dataclass(frozen=True)
class Ready:
    header: Header
    cases: list[PreparedCase]
    done: Sequence[Launch] = ()

    def by_device(self) -> list[list[PreparedCase]]:
        """The cases that have launches."""
        groups: dict[str, list[PreparedCase]] = {}
        for each in self.cases:
            if each.launchables:
                groups.setdefault(each.device.id, []).append(each)
        return list(groups.values())


def read_plan(plan: Plan, reporter: Reporter) -> tuple[Plan, Program, list[Model]]:
    """Read all that a plan names on this computer. The plan comes back with absolute paths."""

    def absolute(path: str) -> str:
        return str(typed_path(path).absolute())

    libs, baseline_libs = (tuple(map(absolute, paths)) for paths in (plan.libs, plan.baseline_libs))
    plan = replace(plan, binary=plan.binary and absolute(plan.binary), libs=libs, baseline_libs=baseline_libs)
    program = choose_program(plan := replace(plan, samples=plan.samples and absolute(plan.samples)))
    models = read_models(plan, program, reporter)
    names = [model.info.name for model in models]
    known = {name for model in models for name in model.names}
    for name in (name for exclusion in plan.exclusions for name in exclusion.get("model", ())):
        if name not in known:
            reporter.say(f"warning: an exclusion names the model {name}, and the run has only {', '.join(names)}.")
    if reference := models[0].reference:
        plan = replace(plan, reference=reference[0].path)
    specs = tuple(model.spec for model in models[: len(plan.models)])
    return replace(plan, models=specs, baseline=plan.baseline and models[-1].spec.path), program, models


def get_ready(plan: Plan, command: Sequence[str], reporter: Reporter) -> Ready:
    plan, program, models = read_plan(plan, reporter)
    builds = Builds(plan, program, reporter)
    devices, left_out = attached.select(plan.devices, plan.adb_servers, reporter)
    if (plan.fixed_performance or plan.lock_clocks or plan.screen_off) and not all(
        device.is_phone for device in devices
    ):
        raise UsageError(
            "--fixed-performance, --lock-clocks and --screen-off are for phones.", "Leave them out with -d local."
        )
    for sentence in left_out:
        reporter.say(f"warning: {sentence}")
    cases = prepare(models, attached.survey(devices), builds, [device.id for device in devices])
    check_something_is_left(cases)
    header = Header(
        droidbench=__version__,
        created=store.now(),
        command=tuple(command),
        host=f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        plan=plan,
        devices=tuple(device.facts for device in devices),
        models=tuple({model.info.name: model.info for model in models}.values()),
        cases=tuple(each.case for each in cases),
        notices=tuple(Notice("left_out", sentence) for sentence in left_out),
    )
    return Ready(header, cases)
