"""Launch the samples on a device, and hold their outputs to the reference's. Outputs wait on disk, never in memory."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, cast

from msgspec.structs import replace

from droidbench.analysis.checks.agreement import Agreement
from droidbench.devices.base import Disconnected
from droidbench.errors import Failed
from droidbench.prepare.launchable import Launchable
from droidbench.programs.runner_lines import samples_done
from droidbench.programs.sample_files import read_outputs
from droidbench.progress import Reporter
from droidbench.record.launch import Launch, Measurement
from droidbench.record.model import ModelInfo, TensorInfo, by_name
from droidbench.record.store import RunFolder
from droidbench.session.launcher import Launcher, Outcome
from droidbench.session.schedule import Step

_TAIL_BYTES = 512  # holds a whole line of progress


@dataclass(frozen=True)
class _Outputs:
    file: BinaryIO
    measurement: Measurement
    tensors: list[TensorInfo]


def _described(measurement: Measurement, info: ModelInfo) -> list[TensorInfo]:
    """The outputs in the runtime's order, with what the model's file says of each. A conversion may rename them."""
    named = by_name(info.outputs)
    if len(info.outputs) == len(measurement.outputs) and not any(each.name in named for each in measurement.outputs):
        return list(info.outputs)
    return [named.get(each.name) or TensorInfo(name=each.name) for each in measurement.outputs]


class Examiner:
    def __init__(
        self, launcher: Launcher, folder: RunFolder, time_left_s: Callable[[], float], reporter: Reporter
    ) -> None:
        """`time_left_s` raises once the run's time is up."""
        self._launcher, self._folder, self._time_left_s, self._reporter = launcher, folder, time_left_s, reporter
        self._references: dict[object, _Outputs | Failed] = {}
        self._files = contextlib.ExitStack()

    def close(self) -> None:
        self._files.close()

    def launch(self, own: Launchable, reference: Launchable, step: Step) -> Outcome | Failed:
        """Failed: the reference did, or the outputs could not be fetched. Neither is the case's own fault."""
        if isinstance(theirs := self._outputs_of(reference, step.case), Failed):
            return theirs
        outcome = self._launch(own, step, f"Samples: {own.info.name}")
        if not (measurement := outcome.launch.measurement):
            return outcome
        try:
            with self._new_file() as file:
                ours = self._pull(own, measurement, file)
                launch = self._judged(outcome.launch, own, ours, theirs, reference.info.name)
        except Disconnected:
            raise
        except Failed as error:
            return error
        return Outcome(launch, outcome.log, outcome.files)

    def _launch(self, launchable: Launchable, step: Step, label: str) -> Outcome:
        with self._reporter.task(label, len(launchable.sample_names)) as task:
            tail, shown = b"", 0

            def follow(data: bytes) -> None:
                nonlocal tail, shown
                tail = tail[-_TAIL_BYTES:] + data
                done = max(shown, samples_done(tail.decode(errors="replace")) or 0)
                task.advance(done - shown)
                shown = done

            job = launchable.job("samples")
            return self._launcher.launch(launchable, job, step, at_most_s=self._time_left_s(), follow=follow)

    def _outputs_of(self, reference: Launchable, case: str) -> _Outputs | Failed:
        if (
            key := (repr(reference.configuration), reference.info.signature, *reference.bundles)
        ) not in self._references:
            try:
                self._references[key] = self._launch_reference(self._launcher.place(reference), case)
            except Disconnected:
                raise
            except Failed as error:
                self._time_left_s()  # a launch that --max-time cut short shows nothing
                message = f"The reference {reference.info.name} failed. {error.message}"
                self._references[key] = Failed(error.cause, message, error.hint, error.log)
        return self._references[key]

    def _launch_reference(self, reference: Launchable, case: str) -> _Outputs:
        outcome = self._launch(reference, Step(case, "samples"), f"Reference: {reference.info.name}")
        if failure := outcome.launch.failure:
            raise Failed(failure.cause, failure.message, failure.hint, outcome.log)
        self._folder.write_log(f"{case}-samples-reference", outcome.log)
        measurement = outcome.launch.measurement or Measurement()
        return self._pull(reference, measurement, self._files.enter_context(self._new_file()))

    @contextlib.contextmanager
    def _new_file(self) -> Iterator[BinaryIO]:
        """Beside the run, since the system's folder for such files may be in memory."""
        with self._folder.writing():
            file = tempfile.TemporaryFile(dir=self._folder.path)  # noqa: SIM115
        with file:
            yield cast(BinaryIO, file)

    def _pull(self, launchable: Launchable, measurement: Measurement, file: BinaryIO) -> _Outputs:
        def write(data: bytes) -> None:
            with self._folder.writing():
                file.write(data)
            launchable.device.pause(0)
            task.advance(len(data))

        device = launchable.device
        try:
            with self._reporter.task("Fetching outputs", in_bytes=True) as task:
                device.read_file(f"{device.scratch}/{measurement.samples_file}", write)
        except FileNotFoundError:
            raise Failed("no_result", "The samples' outputs are gone from the device.", "Try again.") from None
        return _Outputs(file, measurement, _described(measurement, launchable.info))

    def _judged(self, launch: Launch, own: Launchable, ours: _Outputs, theirs: _Outputs, reference: str) -> Launch:
        agreement = Agreement(ours.tensors, theirs.tensors, reference)
        for side in (ours, theirs):
            with self._folder.writing():
                side.file.seek(0)
        left, right = (read_outputs(side.file, side.measurement) for side in (ours, theirs))
        with self._reporter.task("Comparing outputs", len(own.sample_names)) as task:
            for name, mine, its in zip(own.sample_names, left, right, strict=True):
                agreement.add(name, mine, its)
                own.device.pause(0)
                task.advance()
        notices = (*ours.measurement.notices, *agreement.notices())
        return replace(launch, measurement=replace(ours.measurement, notices=notices), accuracy=agreement.result())
