"""A whole run: get it ready, then carry it out on all of its devices at once."""

import contextlib
import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from droidbench.devices.base import Stopped
from droidbench.errors import Failed
from droidbench.prepare.ready import Ready, get_ready
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.plan import Plan
from droidbench.session.ledger import Ledger, exclusive
from droidbench.session.worker import Worker
from droidbench.text import count_of, span_of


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
    for each in ready.cases:
        if isinstance(each.error, Failed) and each.error.log:
            folder.write_log(f"{each.case.id}-setup", each.error.log)
    deadline = began + (plan.max_time_s or math.inf)
    workers = [Worker(cases, ledger, ready.done, deadline, reporter) for cases in ready.by_device()]
    if launches := sum(worker.schedule.count_left() for worker in workers):
        configurations = count_of(sum(len(worker.schedule.unfinished()) for worker in workers), "configuration")
        where = workers[0].device.id if len(workers) == 1 else count_of(len(workers), "device")
        most = sum(worker.schedule.count_most() for worker in workers)
        reporter.say(f"{span_of(launches, most, 'launch')} of {configurations} on {where}, into {folder.path}")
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
