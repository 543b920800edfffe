"""One device's share of a run: stage its files, then cool, launch and record until its schedule is done."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from droidbench.analysis.labels import settings, telling_axes
from droidbench.devices.base import SILENCE_S, Disconnected
from droidbench.devices.holding import Busy
from droidbench.errors import Failed
from droidbench.prepare.cases import PreparedCase, as_failure
from droidbench.progress import Reporter, Task
from droidbench.provision.hashes import artifact
from droidbench.quantities import duration_text
from droidbench.record.launch import Launch
from droidbench.record.run import Artifact, Case
from droidbench.session.accuracy import Examiner
from droidbench.session.checker import Checker
from droidbench.session.launcher import Launcher
from droidbench.session.ledger import Ledger
from droidbench.session.occupation import await_return, occupied
from droidbench.session.schedule import Schedule, Step
from droidbench.session.token_checker import TokenChecker
from droidbench.session.watch import Watch
from droidbench.text import span_of
from droidbench.workloads.table import WORKLOADS

# How often the way to a phone may be lost with no launch finished in between.
MAX_RETRIES = 3
_ESTIMATE_BY_S = 10  # long launches give it sooner than after the third
_CHECKERS: dict[str, type[Checker | TokenChecker]] = {"outputs": Checker, "tokens": TokenChecker}
_NOT_ITS_OWN = ("no_space", "cores_refused")  # failures that say nothing of the configuration


class _OutOfTime(Exception):
    """--max-time has passed."""


class Worker:
    def __init__(
        self, cases: Sequence[PreparedCase], ledger: Ledger, done: Sequence[Launch], deadline: float, reporter: Reporter
    ) -> None:
        self._cases = {each.case.id: each for each in cases}
        self._ledger, self._deadline, self._reporter = ledger, deadline, reporter
        self.device, self._plan = cases[0].device, ledger.header.plan
        purposes = {each.case.id: list(each.launchables) for each in cases}
        self.schedule = Schedule(ledger.header, self.device.id, purposes, done)
        self._launcher = Launcher(self.device, reporter)
        self._checker = _CHECKERS[WORKLOADS[self._plan.kind].gives](self._launcher, ledger.folder, self._time_left_s)
        self._examiner = Examiner(self._launcher, ledger.folder, self._time_left_s, reporter)
        self._checked = {launch.case for launch in done if launch.check}
        asked = {each.case.id: each.case.configuration for each in cases}
        self._axes = telling_axes(list(asked.values()))
        self._watch = Watch(self.device, self._plan, asked, [launch for launch in done if launch.case in asked])
        self._finished = self._retries = 0
        self._has_estimated = False

    def run(self) -> None:
        label = self.device.facts.phone_model if len(self._ledger.header.devices) == 1 else None
        with self._reporter.task(label or self.device.id, self.schedule.count_left()) as task, closing(self._examiner):
            try:
                self._persist(task)
            except _OutOfTime:
                left = span_of(self.schedule.count_left(), self.schedule.count_most(), "launch")
                self._warn("max_time", f"--max-time ended the run on {self.device.id} with {left} to go.")
            except Failed as error:
                if isinstance(error, Busy) and error.twin and not self._finished:
                    reason = f"{self.device.id} is the same phone as {error.twin}, which has the results."
                    self._ledger.amend(self.schedule.unfinished(), lambda case: structs.replace(case, skipped=reason))
                else:
                    self._fail(self.schedule.unfinished(), error)
        if why := self._watch.began_warm:
            self._ledger.warn(set(self._cases), "not_cooled", f"Some launches on {self.device.id} began warm ({why}).")
        if (goal := self._plan.target_ci) and (width := self.schedule.width() or 0) > goal:
            self._warn("target_ci", f"On {self.device.id} the widest interval is still {width:.1%}, not {goal:.1%}.")

    def _warn(self, code: str, message: str) -> None:
        self._reporter.say(f"warning: {message}")
        self._ledger.warn(set(self._cases), code, message)

    def _time_left_s(self) -> float:
        if (left_s := self._deadline - time.monotonic()) <= 0:
            raise _OutOfTime
        return left_s

    def _persist(self, task: Task) -> None:
        """A lost connection may pass, so it is retried. The launch that it cut short was never recorded."""
        wait_s = self._plan.wait_lock_s
        while not self.schedule.is_complete():
            try:
                with occupied(self.device, self._plan, min(wait_s, self._time_left_s()), task, self._warn) as check:
                    self._watch.begin(self.schedule.count_most())
                    self._stage(task)
                    self._launch_all(task, check)
                return
            except Disconnected as lost:
                self._retries += 1
                if self._retries > MAX_RETRIES or not self._plan.reconnect_s or not self.device.is_phone:
                    raise
                self._reporter.say(f"{lost.message} Waiting up to {duration_text(self._plan.reconnect_s)} for it.")
                await_return(self.device, min(self._plan.reconnect_s, self._time_left_s()), task, lost)
                message = f"{lost.message} The run went on once {self.device.id} was back."
                self._ledger.warn(set(self._cases), "reconnected", message)
                self._launcher.forget_files()
                wait_s = max(wait_s, SILENCE_S + 5)  # the phone may not know yet that our own lock is dead

    def _fail(self, cases: set[str], error: Failed) -> None:
        """Record a failure that is not a launch's own. A resumed run tries these cases again."""
        if not cases:
            return
        failure = as_failure(error)
        if error.log:
            log = self._ledger.folder.write_log(f"{min(cases)}-setup", error.log)
            failure = structs.replace(failure, hint=f"{failure.hint} The log is {log}.")
        if error.cause in ("disconnected", *_NOT_ITS_OWN):
            failure = structs.replace(failure, hint=f"{failure.hint} Then: {self._ledger.resume_command}")
        self._ledger.amend(cases, lambda case: structs.replace(case, failure=failure))
        for case in cases:
            self.schedule.end(case)

    def _stage(self, task: Task) -> None:
        """All pushing comes first, so that none of it falls between timed launches."""
        refused: dict[object, tuple[Failed, set[str]]] = {}  # by what could not be placed
        converted: dict[str, Artifact] = {}
        for case, prepared in self._cases.items():
            task.update(status=f"preparing {prepared.model.info.name}")
            for purpose, launchable in list(prepared.launchables.items()):
                key = conversion.file if (conversion := launchable.conversion()) else tuple(launchable.bundles)
                try:
                    if key not in refused:
                        prepared.launchables[purpose] = self._launcher.place(launchable)
                except Disconnected:
                    raise
                except Failed as error:
                    refused[key] = error, set()
                if key in refused:
                    refused[key][1].add(case)
                elif isinstance(key, Path):
                    converted[case] = artifact("converted", key)
        for failure, cases in refused.values():
            self._fail(cases & self.schedule.unfinished(), failure)

        def with_converted(case: Case) -> Case:
            return structs.replace(case, artifacts=tuple(dict.fromkeys((*case.artifacts, converted[case.id]))))

        self._ledger.amend(set(converted), with_converted)

    def _launch_all(self, task: Task, check_lock: Callable[[], None]) -> None:
        block, began, count = None, time.monotonic(), 0
        for step in self.schedule.steps():
            if block != (step.block, step.attempt):
                block = (step.block, step.attempt)
                task.update(total=self._finished + self.schedule.count_left(step))
                if step.attempt:
                    why = f"its {what} changed" if (what := self.schedule.change_in(step.block)) else "it throttled"
                    self._reporter.say(f"{self.device.id}: redoing block {step.block + 1}, since {why}.")
                    self._watch.try_again()
            began += self._launch(step, task, check_lock)
            self._finished, self._retries = self._finished + 1, 0
            task.advance()
            # A launch over the samples is no guide to the others.
            count, began = (0, time.monotonic()) if step.purpose == "samples" else (count + 1, began)
            is_due = count == min(3, len(self._cases)) or (count and time.monotonic() - began > _ESTIMATE_BY_S)
            if is_due and not self._has_estimated and (left := self.schedule.count_left(step)):
                self._has_estimated = True
                counts, each_s = (left, max(left, self.schedule.count_most())), (time.monotonic() - began) / count
                estimate = " to ".join(dict.fromkeys(duration_text(max(1, number * each_s)) for number in counts))
                self._reporter.say(f"{self.device.id}: about {estimate} for the other {span_of(*counts, 'launch')}.")

    def _launch(self, step: Step, task: Task, check_lock: Callable[[], None]) -> float:
        """Return the seconds that went on checking its output, which a case's later launches are spared."""
        prepared, began = self._cases[step.case], time.monotonic()
        launchable, status = prepared.launchables[step.purpose], f"{prepared.model.info.name}: "
        checks = step.purpose == "timed" and step.case not in self._checked and launchable.gives_outputs
        if checks:
            task.update(status=status + "reference output")
            self._checker.get_references(prepared)
        checking_s = time.monotonic() - began
        job = replace(launchable.job(step.purpose, step.block), save_outputs=checks)
        is_untimed = step.purpose == "samples"
        waited_s = 0 if is_untimed else self._watch.cool(self._launcher.clusters_of(job), task, self._time_left_s())
        self._watch.mend_screen()
        task.update(status=status + settings(prepared.case.configuration, self._axes))
        check_lock()
        if prepared.held_to and is_untimed:
            outcome = self._examiner.launch(launchable, prepared.held_to, step)
        else:
            outcome = self._launcher.launch(launchable, job, step, at_most_s=self._time_left_s())
        if isinstance(outcome, Failed):
            check_lock()
            self._fail({step.case}, outcome)
            return checking_s
        launch = outcome.launch
        if failure := launch.failure:
            # None of these is the configuration's own fault, so none goes into the journal.
            check_lock()
            if failure.cause == "timeout":
                self._time_left_s()  # raises if it was --max-time that cut the launch short
            if failure.cause in _NOT_ITS_OWN:
                self._fail({step.case}, Failed(failure.cause, failure.message, failure.hint, outcome.log))
                return checking_s
            self._reporter.say(f"{step.case} failed: {failure.message}")
        name = f"{step.case}-{step.purpose}{step.block + 1}" + f"-redo{step.attempt}" * bool(step.attempt)
        name += f"-retry{self.schedule.failures[step]}" * (step in self.schedule.failures)
        began = time.monotonic()
        launch = structs.replace(
            self._watch.judged(launch),
            log=self._ledger.folder.write_log(name, outcome.log),
            waited_s=round(waited_s, 3),
            check=self._checker.check(prepared, launch.measurement) if checks and launch.measurement else None,
        )
        self.schedule.add(launch)
        self._ledger.append(launch, needs_format=2 if self.schedule.states.changed else 1)
        if launch.check:
            self._checked.add(step.case)
        return checking_s + time.monotonic() - began
