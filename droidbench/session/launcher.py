"""Carry out single launches on one device, and turn what they print into records."""

import fnmatch
import io
import math
import shlex
import time
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from droidbench.devices import launching
from droidbench.devices.base import Bundle, Tampered
from droidbench.errors import Failed
from droidbench.prepare import layout
from droidbench.prepare.attached import Target
from droidbench.prepare.files import NB, conversion_key
from droidbench.prepare.launchable import Setup, once, uses_kernel_cache
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import hint, printed
from droidbench.programs.stock.benchmark_bin import CONVERTED, BenchmarkBin
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.record.base import PADDLE_LITE, Failure
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Plan
from droidbench.session.schedule import Step

_SAMPLES_A_DURATION = 120
_BINDING_TRIES = 3


@dataclass(frozen=True)
class Outcome:
    launch: Launch
    log: str
    files: dict[str, bytes]


class Launcher:
    def __init__(self, target: Target, plan: Plan, reporter: Reporter) -> None:
        self._target, self._device, self._plan, self._reporter = target, target.device, plan, reporter
        self._placed: set[Bundle] = set()
        self._previous: launching.Finished | None = None

    def forget_files(self) -> None:
        """After a lost connection, anything may have happened to the phone."""
        self._placed.clear()

    def place(self, setup: Setup) -> Setup:
        """Push what is missing, and return the set-up as it is launched: with its model converted."""
        if setup.converter:
            raw = setup
            folder = cache.cached("converted", "phone", conversion_key(raw), lambda new: self._convert(raw, new / NB))
            setup = replace(setup, model=layout.single(folder / NB, NB), params=None, converter=None)
        if missing := [bundle for bundle in setup.bundles if bundle not in self._placed]:
            self._device.place(missing, self._reporter)
            self._placed.update(missing)
        return setup

    def _convert(self, setup: Setup, destination: Path) -> None:
        raw, job = conversion_setup(setup, self._target, self._plan)
        self.place(raw)
        with self._reporter.task(f"Converting {setup.info.name} on {self._device.id}"):
            outcome = self.launch(raw, job, Step("conversion"), invocation=BenchmarkBin().conversion(job))
        if failure := outcome.launch.failure:
            raise Failed(failure.cause, failure.message, failure.hint, outcome.log)
        if not outcome.files.get(CONVERTED):
            raise Failed("no_result", "benchmark_bin wrote no converted model.", "Give a .nb.", outcome.log)
        destination.write_bytes(outcome.files[CONVERTED])

    def launch(
        self,
        setup: Setup,
        job: Job,
        step: Step,
        *,
        at_most_s: float = math.inf,
        invocation: Invocation | None = None,
    ) -> Outcome:
        """A phone that refuses its cores may give them a moment later."""
        invocation, end = invocation or setup.kit.program.invocation(job), time.monotonic() + at_most_s
        for _ in range(_BINDING_TRIES):
            outcome = self._launch_once(setup, job, step, invocation, max(0, end - time.monotonic()))
            if not outcome.launch.failure or outcome.launch.failure.cause != "cores_refused":
                break
        return outcome

    def _launch_once(self, setup: Setup, job: Job, step: Step, invocation: Invocation, at_most_s: float) -> Outcome:
        argv, timeout_s = setup.command(job, invocation, self._plan), setup.timeout_s(job, self._plan)
        kernel_cache = job.kernel_cache if uses_kernel_cache(job, invocation) else None
        if step.purpose == "cold":
            self._device.run(shlex.join(["rm", "-rf", str(kernel_cache)]))
        sample_s = launching.SAMPLE_EVERY_S
        started, facts = time.time(), self._target.facts
        can_wake = self._device.is_phone and "taskset" not in facts.missing_tools
        spare = [cpu for cluster in facts.clusters for cpu in cluster.cpus if job.cores and cpu not in job.cores]
        battery = ((self._previous and self._previous.after) or self._target.probe.conditions).battery
        self._previous = finished = launching.launch(
            self._device,
            self._target.probe.sensors,
            argv,
            timeout_s=min(timeout_s, at_most_s),
            kernel_cache=kernel_cache,
            cores=job.cores if can_wake else (),
            spare_cores=spare,
            on_battery=battery.plugged is False,
            previous=self._previous,
            sample_every_s=min(sample_s, max(1, job.duration_s / _SAMPLES_A_DURATION)) if job.duration_s else sample_s,
        )
        files = self._collect(invocation.collect)
        output = Output(stdout=finished.stdout, stderr=finished.stderr, exit_status=finished.exit_status, files=files)
        result = _read(setup, job, output, finished, timeout_s)
        if isinstance(result, Failure):
            self._check_device(setup, shell_was_killed=finished.exit_status is not None and not finished.after)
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
        clusters = enumerate(self._target.facts.clusters)
        return tuple(position for position, cluster in clusters if set(cluster.cpus) & set(job.cores)) or None

    def forget_readings(self) -> None:
        self._previous = None

    def _check_device(self, setup: Setup, shell_was_killed: bool) -> None:
        """Raise Disconnected if a failure was the device's doing, and not the program's."""
        if shell_was_killed:  # as a phone does when it shuts down, shortly before the link goes
            self._device.pause(1)
        if not self._device.has(setup.bundles):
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


def conversion_setup(setup: Setup, target: Target, plan: Plan) -> tuple[Setup, Job]:
    """The launch of benchmark_bin that converts a raw model."""
    assert setup.converter
    asked = structs.replace(setup.configuration, options={})
    inputs = tuple((tensor, None) for tensor, _ in setup.inputs)
    raw = replace(setup, configuration=asked, kit=setup.converter, inputs=inputs, converter=None)
    return raw, replace(once(raw.job(target, plan)), kernel_cache=None)


def _read(
    setup: Setup, job: Job, output: Output, finished: launching.Finished, timeout_s: float
) -> Measurement | Failure:
    if finished.overflowed:
        message = f"The program printed over {launching.MAX_OUTPUT_BYTES >> 20} MiB, and was stopped."
        return Failure("no_result", message, "Turn its logging down, or lower --repeats.")
    if finished.cores_refused:
        message = f"The phone refused cpu {', '.join(map(str, sorted(job.cores)))}, even under load."
        return Failure("cores_refused", message, hint("cores_refused"))
    if finished.exit_status is None:  # whatever it had printed by then, more may have been due
        message = f"The launch was stopped after {timeout_s:.0f} s."
        return Failure("timeout", message, "Resume the run with a longer --timeout. If it hangs, read its log.")
    try:
        measurement = setup.kit.program.read(output, job)
        return structs.replace(measurement, runtime_version=measurement.runtime_version or setup.kit.version)
    except Failed as error:
        return Failure(error.cause, error.message, _fitting_cure(error, job))


def _fitting_cure(error: Failed, job: Job) -> str:
    """A log alone does not show what was being tried."""
    asked = job.configuration
    if error.cause == "delegate_failed" and "provider" in asked.options:
        return "Leave out --option provider, or give a build of the runtime that has that provider with --lib."
    if error.cause == "bad_shape" and job.info.format == "pipeline":
        return "Make the steps before the model give the shape that `droidbench inspect` shows for it."
    is_paddle_fp16 = (asked.runtime, asked.backend, asked.precision) == (PADDLE_LITE, "cpu", "fp16")
    if error.cause == "unsupported_op" and is_paddle_fp16:
        target = "sdk" if asked.program == "runner" else "benchmark_bin"
        return f"This build may lack fp16 kernels: droidbench toolchain build paddle-lite --target {target} --fp16"
    return error.hint
