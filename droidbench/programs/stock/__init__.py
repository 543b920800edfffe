"""What the programs that others wrote have in common."""

from abc import abstractmethod
from collections.abc import Sequence

from msgspec.structs import replace

from droidbench.errors import Failed, UsageError
from droidbench.programs.base import Job, Output, Program
from droidbench.programs.failures import crashed_afterwards, death, failed, hint, printed, spoiled
from droidbench.programs.log import Finding, Log
from droidbench.record.base import Notice, Shape
from droidbench.record.launch import Effective, Measurement
from droidbench.text import count_of


def threads(job: Job) -> int:
    return job.configuration.threads or 1


def shapes(job: Job) -> tuple[Shape, ...]:
    return tuple(tensor.shape for tensor in job.inputs) or job.configuration.input_shapes or ()


def shapes_word(input_shapes: Sequence[Shape]) -> str:
    """Write shapes as `1,3,224,224:1,5`. These programs have no way to write a scalar, so it is one element."""
    return ":".join(",".join(map(str, shape or (1,))) for shape in input_shapes)


def paddle_backend(job: Job) -> str:
    return "opencl" if job.configuration.backend == "opencl" else "arm" if job.arm else "x86"


def no_result(output: Output, message: str, cure: str = "") -> Failed:
    """The error for a result that is whole, but is not the one asked for."""
    return Failed("no_result", message, cure or hint("no_result"), printed(output))


def unproven(asked: str | None, effective: Effective) -> tuple[Notice, ...]:
    """The warning for an accelerator that was asked for, where the output does not show what ran."""
    if asked in (None, "cpu") or effective.backend:
        return ()
    message = f"Nothing in the program's output shows that it ran on {asked}. It may have fallen back without a word."
    return (Notice("backend_unproven", message),)


class Stock(Program):
    """A program whose result is read from its log."""

    stays_bound = True  # False: it may leave the cores that taskset gave it
    may_fall_back = True  # False: without the accelerator that was asked for, it stops

    @abstractmethod
    def measurement(self, output: Output, job: Job) -> Measurement:
        """As `read`."""

    def read(self, output: Output, job: Job) -> Measurement:
        try:
            measurement = self.measurement(output, job)
        except UsageError as error:  # output that cannot be read ends this configuration, and not the run
            raise failed(output, error.message) from None
        # These programs only echo their flags. What is known besides is which cores the power mode has.
        asked, cores, notices = job.configuration, len(job.cores), measurement.notices
        if asked.threads and 0 < cores < asked.threads:
            message = (
                f"{asked.threads} threads were asked for, and the power mode {asked.power_mode} has "
                f"{count_of(cores, 'core')} here. The program either cuts its threads down or makes them share."
            )
            notices += (Notice("threads_clamped", message),)
        bound = tuple(sorted(job.cores)) if self.needs_taskset(job) and self.stays_bound else None
        effective = replace(measurement.effective, cores=measurement.effective.cores or bound or None)
        return replace(measurement, effective=effective, notices=notices)

    def whole_result(self, log: Log, findings: Sequence[Finding], output: Output, job: Job) -> Measurement:
        """The one result of a launch, with all the rounds asked for behind it where the program says how many."""
        if not findings:
            raise failed(output)
        for finding in findings:
            if finding.lacking:
                raise failed(output, finding.lacking)
        if error := spoiled(log.raw):
            raise Failed(error.cause, error.message, error.hint, printed(output))
        if len(findings) > 1:
            raise no_result(
                output,
                f"The program printed {len(findings)} results, and a launch has one.",
                "Have it time one model in one configuration. `droidbench import` reads a log that holds several.",
            )
        measurement = findings[0].measurement or Measurement()
        done = len(measurement.rounds_ms) or measurement.repeats
        if self.takes_repeats and done is not None and done < job.repeats:
            raise failed(output, f"The program gave {done} of {job.repeats} rounds.")
        if died := death(log, 0, len(log.raw)):
            measurement = replace(measurement, notices=(*measurement.notices, crashed_afterwards(died)))
        return self._with_backend(measurement, findings[0].configuration.backend, job.configuration.backend)

    def _with_backend(self, measurement: Measurement, stated: str | None, asked: str | None) -> Measurement:
        """Hold the backend that the output states, and the one that it shows, against the one in the plan."""
        effective, notices = measurement.effective, measurement.notices
        on_accelerator = asked not in (None, "cpu")
        if effective.backend == "xnnpack" != asked or (on_accelerator and stated == "cpu"):
            effective = replace(effective, backend="cpu")
        elif on_accelerator and effective.backend == "gpu":  # which names no API
            effective = replace(effective, backend=None)
        if on_accelerator:
            notices = tuple(notice for notice in notices if notice.code != "backend_unproven")
            notices += unproven(asked, effective) if self.may_fall_back else ()
        elif effective.backend == "cpu" and stated not in (None, "cpu", "xnnpack"):  # --command or --option asked
            message = f"{stated} was asked for, but it all ran on cpu. The launch's log may say why."
            notices += (Notice("backend_fallback", message),)
        return replace(measurement, effective=effective, notices=notices)
