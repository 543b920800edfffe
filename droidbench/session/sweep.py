"""A whole run: get it ready, then carry it out on all of its devices at once."""

import contextlib
import math
import platform
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from droidbench.devices.base import Stopped
from droidbench.errors import Failed, UsageError
from droidbench.paths import typed_path
from droidbench.prepare import attached, cases
from droidbench.prepare.builds import Toolbox, choose_program
from droidbench.prepare.cases import Work
from droidbench.prepare.models import Subject, read_subjects
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.base import Notice
from droidbench.record.launch import Launch
from droidbench.record.plan import Plan
from droidbench.record.run import Header
from droidbench.session.ledger import Ledger, exclusive
from droidbench.session.worker import Worker
from droidbench.text import count_of
from droidbench.version import __version__


@dataclass(frozen=True)
class Ready:
    """A run with its tools built and its models converted. No device has been changed."""

    header: Header
    works: list[Work]
    done: Sequence[Launch] = ()

    def by_device(self) -> list[list[Work]]:
        """The works that have launches."""
        groups: dict[str, list[Work]] = {}
        for work in self.works:
            if work.setups:
                groups.setdefault(work.target.device.id, []).append(work)
        return list(groups.values())


def read_plan(plan: Plan, reporter: Reporter) -> tuple[Plan, Program, list[Subject]]:
    """Read all that a plan names on this computer. The plan comes back with absolute paths."""

    def absolute(path: str) -> str:
        return str(typed_path(path).absolute())

    libs, baseline_libs = (tuple(map(absolute, paths)) for paths in (plan.libs, plan.baseline_libs))
    plan = replace(plan, binary=plan.binary and absolute(plan.binary), libs=libs, baseline_libs=baseline_libs)
    program = choose_program(plan)
    subjects = read_subjects(plan, program, reporter)
    names = [subject.info.name for subject in subjects]
    known = {name for subject in subjects for name in subject.names}
    for name in (name for exclusion in plan.exclusions for name in exclusion.get("model", ())):
        if name not in known:
            reporter.say(f"warning: an exclusion names the model {name}, and the run has only {', '.join(names)}.")
    models = tuple(subject.spec for subject in subjects[: len(plan.models)])
    return replace(plan, models=models, baseline=plan.baseline and subjects[-1].spec.path), program, subjects


def get_ready(plan: Plan, command: Sequence[str], reporter: Reporter) -> Ready:
    plan, program, subjects = read_plan(plan, reporter)
    toolbox = Toolbox(plan, program, reporter)
    devices, left_out = attached.select(plan.devices, plan.adb_servers, reporter)
    if (plan.fixed_performance or plan.lock_clocks or plan.screen_off) and not all(
        device.is_phone for device in devices
    ):
        raise UsageError(
            "--fixed-performance, --lock-clocks and --screen-off are for phones.", "Leave them out with -d local."
        )
    for sentence in left_out:
        reporter.say(f"warning: {sentence}")
    found = attached.survey(devices)
    works = cases.prepare(plan, program, subjects, found, toolbox, [device.id for device in devices], reporter)
    cases.check_something_is_left(works)
    header = Header(
        droidbench=__version__,
        created=store.now(),
        command=tuple(command),
        host=f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        plan=plan,
        devices=tuple(target.facts for target in found),
        models=tuple({subject.info.name: subject.info for subject in subjects}.values()),
        cases=tuple(work.case for work in works),
        notices=tuple(Notice("left_out", sentence) for sentence in left_out),
    )
    return Ready(header, works)


def start(plan: Plan, command: Sequence[str], out: Path | None, reporter: Reporter) -> Path:
    """Run a plan, and return its folder."""
    began = time.monotonic()
    if out:
        store.check_unused(out)
    ready = get_ready(plan, command, reporter)
    folder = store.RunFolder.create(ready.header, out, ready.header.models[0].name)
    with exclusive(folder.path):
        carry_out(ready, folder, began, reporter)
    return folder.path


def carry_out(ready: Ready, folder: store.RunFolder, began: float, reporter: Reporter) -> None:
    ledger, plan = Ledger(folder, ready.header), ready.header.plan
    for work in ready.works:
        if isinstance(work.error, Failed) and work.error.log:
            folder.write_log(f"{work.case.id}-setup", work.error.log)
    deadline = began + (plan.max_time_s or math.inf)
    workers = [Worker(works, ledger, ready.done, deadline, reporter) for works in ready.by_device()]
    if launches := sum(worker.schedule.count_left() for worker in workers):
        configurations = count_of(sum(len(worker.schedule.unfinished()) for worker in workers), "configuration")
        where = workers[0].device.id if len(workers) == 1 else count_of(len(workers), "device")
        reporter.say(f"{count_of(launches, 'launch')} of {configurations} on {where}, into {folder.path}")
    try:
        _run_all(workers)
    except KeyboardInterrupt:
        reporter.say(f"Interrupted. Every finished launch is kept. Go on with: {ledger.resume_command}")
        raise


def _run_all(workers: Sequence[Worker]) -> None:
    """A device's own failures stay in its thread. Anything else, such as a full disk here, stops them all."""
    errors: list[Exception] = []

    def stop() -> None:
        for worker in workers:
            worker.device.stopping.set()

    def run(worker: Worker, ended: threading.Event) -> None:
        try:
            with contextlib.suppress(Stopped), contextlib.closing(worker.device):
                worker.run()
        except Exception as error:
            errors.append(error)
            stop()
        finally:
            ended.set()

    # Events, since a join that Ctrl-C interrupts takes its thread for ended. Daemons, so that a second one is obeyed.
    running: list[threading.Event] = []
    try:
        for worker in workers:
            threading.Thread(target=run, args=(worker, ended := threading.Event()), daemon=True).start()
            running.append(ended)
        _wait(running)
    except KeyboardInterrupt:
        stop()
        _wait(running)
        raise
    if errors:
        raise errors[0]


def _wait(events: Sequence[threading.Event]) -> None:
    for event in events:
        while not event.wait(0.2):  # on Windows, an endless wait is deaf to Ctrl-C
            pass
