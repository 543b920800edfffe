"""Fetch a launch's whole outputs, and check them against one CPU thread's for the same input."""

from dataclasses import replace

import numpy as np

from droidbench.analysis.outputs import Tensor, check_outputs
from droidbench.devices.base import Disconnected
from droidbench.errors import Failed
from droidbench.record.launch import Measurement, OutputCheck
from droidbench.record.plan import Plan
from droidbench.record.store import RunFolder
from droidbench.session.cases import Work
from droidbench.session.launcher import Launcher
from droidbench.session.schedule import Step
from droidbench.session.setups import Setup, once


def _is_plain(setup: Setup, reference: Setup) -> bool:
    """Whether it differs from the reference in nothing but threads and cores."""
    ours, theirs = setup.configuration, reference.configuration
    return (ours.backend, ours.precision, ours.options) == (theirs.backend, theirs.precision, theirs.options)


def _key(reference: Setup) -> str:
    return repr(reference.configuration)


class Checker:
    def __init__(self, launcher: Launcher, plan: Plan, folder: RunFolder) -> None:
        self._launcher, self._plan, self._folder = launcher, plan, folder
        self._references: dict[str, list[Tensor] | str] = {}

    def _is_reference(self, work: Work, reference: Setup) -> bool:
        """On the plain CPU, a quick run does without the launch that would tell one thread from several."""
        timed = work.setups["timed"]
        return _is_plain(timed, reference) and (timed.configuration.threads == 1 or self._plan.quick)

    def get_reference(self, work: Work, at_most_s: float) -> None:
        """Launch the case's reference, if it needs one that is not known yet."""
        reference = work.reference
        if isinstance(reference, str) or self._is_reference(work, reference) or _key(reference) in self._references:
            return
        try:
            placed = self._launcher.place(reference)
            job = replace(once(placed.job(work.target, self._plan)), save_outputs=True)
            outcome = self._launcher.launch(placed, job, Step(work.case.id), at_most_s=at_most_s)
            log = self._folder.write_log(f"{work.case.id}-reference", outcome.log)
            if failure := outcome.launch.failure:
                raise Failed(failure.cause, f"{failure.message} See {log}.")
            self._references[_key(reference)] = self._pull(outcome.launch.measurement or Measurement())
        except Disconnected:
            raise
        except Failed as error:
            self._references[_key(reference)] = f"The reference on the CPU failed. {error.message}"

    def check(self, work: Work, measurement: Measurement) -> OutputCheck:
        """Call it straight after a launch that saved its outputs."""
        try:
            ours = self._pull(measurement)
        except Disconnected:
            raise
        except Failed as error:
            return OutputCheck(verdict="unchecked", message=error.message)
        if self._plan.save_outputs:
            self._save(work.case.id, ours)
        if isinstance(work.reference, str):
            return OutputCheck(verdict="unchecked", message=work.reference)
        if self._is_reference(work, work.reference):
            self._references.setdefault(_key(work.reference), ours)
            return OutputCheck(verdict="unchecked", message="The CPU at the model's own precision is the reference.")
        if isinstance(reference := self._references[_key(work.reference)], str):
            return OutputCheck(verdict="unchecked", message=reference)
        return check_outputs(ours, reference, work.case.configuration.precision, work.subject.info)

    def _pull(self, measurement: Measurement) -> list[Tensor]:
        tensors = []
        for tensor in measurement.outputs:
            try:
                if not tensor.file:
                    raise ValueError("it was not saved")
                data = np.frombuffer(self._launcher.pull(tensor.file), np.dtype(tensor.dtype).newbyteorder("<"))
                tensors.append((tensor.name, data.reshape(tensor.shape)))
            except (ValueError, TypeError, FileNotFoundError) as error:
                raise Failed("no_result", f"Output {tensor.name} cannot be read: {error}.") from None
        return tensors

    def _save(self, case: str, tensors: list[Tensor]) -> None:
        with self._folder.writing():
            (folder := self._folder.path / "outputs" / case).mkdir(parents=True, exist_ok=True)
            for number, (_, array) in enumerate(tensors):
                np.save(folder / f"{number}.npy", array)
