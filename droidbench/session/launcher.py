"""Carry out single launches on one device, and turn what they print into records."""

import fnmatch
import io
import math
import shlex
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from droidbench.devices import launching
from droidbench.devices.base import Bundle, Device, Tampered
from droidbench.errors import Failed
from droidbench.prepare.launchable import Conversion, Launchable, uses_kernel_cache
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import hint, printed
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.record.base import Failure
from droidbench.record.launch import Launch, Measurement
from droidbench.session.schedule import Step

_BINDING_TRIES = 3
Follow = Callable[[bytes], None] | None  # is given stdout as it comes


@dataclass(frozen=True)
class Outcome:
    launch: Launch
    log: str
    files: dict[str, bytes]


class Launcher:
    def __init__(self, device: Device, reporter: Reporter) -> None:
        self._device, self._reporter = device, reporter
        self._placed: set[Bundle] = set()

    def forget_files(self) -> None:
        """After a lost connection, anything may have happened to the phone."""
        self._placed.clear()

    def place(self, launchable: Launchable) -> Launchable:
        """Push what is missing, and return it as it is launched: with its model converted."""
        if conversion := launchable.conversion():
            cache.cached("converted", "phone", conversion.key, lambda new: self._convert(conversion, new))
            launchable = launchable.converted(conversion.file)
        if missing := [bundle for bundle in launchable.bundles if bundle not in self._placed]:
            self._device.place(missing, self._reporter)
            self._placed.update(missing)
        return launchable

    def _convert(self, conversion: Conversion, folder: Path) -> None:
        raw = self.place(conversion.launchable)
        with self._reporter.task(f"Converting {raw.info.name} on {self._device.id}"):
            outcome = self.launch(raw, conversion.job, Step("conversion"), invocation=conversion.invocation)
        if failure := outcome.launch.failure:
            raise Failed(failure.cause, failure.message, failure.hint, outcome.log)
        if not (made := next(iter(outcome.files.values()), None)):
            message = f"{raw.build.program.name} wrote no converted model."
            raise Failed("no_result", message, f"Give a {conversion.file.suffix}.", outcome.log)
        (folder / conversion.file.name).write_bytes(made)

    def launch(
        self,
        launchable: Launchable,
        job: Job,
        step: Step,
        *,
        at_most_s: float = math.inf,
        invocation: Invocation | None = None,
        follow: Follow = None,
    ) -> Outcome:
        """A phone that refuses its cores may give them a moment later."""
        invocation, end = invocation or launchable.build.program.invocation(job), time.monotonic() + at_most_s
        for _ in range(_BINDING_TRIES):
            outcome = self._launch_once(launchable, job, step, invocation, max(0, end - time.monotonic()), follow)
            if not outcome.launch.failure or outcome.launch.failure.cause != "cores_refused":
                break
        return outcome

    def _launch_once(
        self, launchable: Launchable, job: Job, step: Step, invocation: Invocation, at_most_s: float, follow: Follow
    ) -> Outcome:
        argv, timeout_s = launchable.command(job, invocation), launchable.timeout_s(job)
        kernel_cache = job.kernel_cache if uses_kernel_cache(job, invocation) else None
        if step.purpose == "cold":
            self._device.run(shlex.join(["rm", "-rf", str(kernel_cache)]))
        started = time.time()
        finished = self._device.launch(
            argv, min(timeout_s, at_most_s), kernel_cache=kernel_cache, cores=job.cores, duration_s=job.duration_s,
            follow=follow,
        )  # fmt: skip
        files = self._collect(invocation.collect)
        output = Output(stdout=finished.stdout, stderr=finished.stderr, exit_status=finished.exit_status, files=files)
        result = _cut_short(finished, job, timeout_s) or launchable.read(output, job)
        if isinstance(result, Failure):
            self._check_device(launchable, shell_was_killed=finished.exit_status is not None and not finished.after)
        launch = Launch(
            **step._asdict(),
            started=round(started, 3),
            wall_s=round(finished.wall_s, 4),
            command=shlex.join(argv),
            exit_status=finished.exit_status,
            measurement=result if isinstance(result, Measurement) else None,
            failure=result if isinstance(result, Failure) else None,
            kernel_cache=("warm" if finished.cache_was_warm else "cold") if kernel_cache else None,
            before=finished.before,
            during=finished.during,
            after=finished.after,
            clusters=self.clusters_of(job),
        )
        return Outcome(launch, printed(output), files)

    def clusters_of(self, job: Job) -> tuple[int, ...] | None:
        clusters = enumerate(self._device.facts.clusters)
        return tuple(position for position, cluster in clusters if set(cluster.cpus) & set(job.cores)) or None

    def _check_device(self, launchable: Launchable, shell_was_killed: bool) -> None:
        """Raise Disconnected if a failure was the device's doing, and not the program's."""
        if shell_was_killed:  # as a phone does when it shuts down, shortly before the link goes
            self._device.pause(1)
        if not self._device.has(launchable.bundles):
            raise Tampered(
                f"Something removed or changed droidbench's files on {self._device.id}.",
                "Keep clean-up jobs away from the device while it runs.",
            )

    def _collect(self, patterns: tuple[str, ...]) -> dict[str, bytes]:
        names = self._device.list_files(self._device.scratch) if patterns else []
        return {name: self.pull(name) for name in names if any(fnmatch.fnmatchcase(name, each) for each in patterns)}

    def pull(self, name: str) -> bytes:
        """A file that the last launch wrote."""
        data = io.BytesIO()
        self._device.read_file(f"{self._device.scratch}/{name}", data.write)
        return data.getvalue()


def _cut_short(finished: launching.Finished, job: Job, timeout_s: float) -> Failure | None:
    if finished.overflowed:
        message = f"The program printed over {launching.MAX_OUTPUT_BYTES >> 20} MiB, and was stopped."
        return Failure("no_result", message, "Turn its logging down, or lower --repeats.")
    if finished.cores_refused:
        message = f"The phone refused cpu {', '.join(map(str, sorted(job.cores)))}, even under load."
        return Failure("cores_refused", message, hint("cores_refused"))
    if finished.exit_status is None:  # whatever it had printed by then, more may have been due
        message = f"The launch was stopped after {timeout_s:.0f} s."
        return Failure("timeout", message, "Resume the run with a longer --timeout. If it hangs, read its log.")
    return None
