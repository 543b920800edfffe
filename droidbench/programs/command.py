"""Any program, by --command. Its output is read as `droidbench import` reads a log."""

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs import formats, runner_lines, stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import failed, printed
from droidbench.programs.log import Log
from droidbench.programs.logs import paddle_profile, rounds
from droidbench.programs.template import Template
from droidbench.record.backends import BACKENDS, CPU, OPENCL
from droidbench.record.base import POWER_MODES
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

# Each placeholder, and the axis that it lets a user set.
PLACEHOLDERS = {
    "binary": None,
    "model": None,
    "repeats": None,
    "warmup": "warmup",
    "threads": "threads",
    "backend": "backend",
    "paddle_backend": "backend",
    "power_mode": "power_mode",
    "power_mode_name": "power_mode",
    "precision": "precision",
    "batch": "batch",
    "input_shape": "input_shape",
}


class Command(stock.Stock):
    name = "command"
    formats = frozenset({"opaque"})

    def __init__(self, template: str, round_pattern: str | None = None) -> None:
        self._template = Template(template, PLACEHOLDERS)
        self._pattern = None if round_pattern is None else rounds.RoundPattern(round_pattern)
        axes = {axis for name in self._template.names if (axis := PLACEHOLDERS[name])}
        self.features = frozenset({*axes, "power_mode", "profile"})
        self.backends = (CPU, OPENCL) if "paddle_backend" in self._template.names else tuple(BACKENDS.values())
        self.binds_cores = "power_mode" in axes
        self.default_warmup = 10 if "warmup" in axes else None
        self.needs_binary = "binary" in self._template.names
        self.takes_repeats = "repeats" in self._template.names

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        if "input_shape" in self.features and not configuration.input_shapes:
            raise UsageError("--command has {input_shape}, and it does not read the model.", "Give --input-shape.")

    def invocation(self, job: Job) -> Invocation:
        asked, shapes = job.configuration, stock.shapes(job)
        mode = asked.power_mode or "high"
        values = {
            "binary": job.binary,
            "model": job.model,
            "repeats": job.repeats,
            "warmup": job.warmup,
            "threads": stock.threads(job),
            "backend": asked.backend or "cpu",
            "paddle_backend": stock.paddle_backend(job),
            "power_mode": POWER_MODES.index(mode),
            "power_mode_name": mode,
            "precision": asked.precision or asked.runs_on.precision or "fp32",
            "batch": asked.batch or 1,
            "input_shape": stock.shapes_word(shapes),
        }
        return Invocation(argv=self._template.argv({name: str(value) for name, value in values.items()}))

    def measurement(self, output: Output, job: Job) -> Measurement:
        text = printed(output)
        log = Log(text)
        findings = formats.read(log, self._pattern, sheets_in=output.stdout)
        if not findings and self._pattern:
            raise failed(output, "No line that the program printed matches --round-pattern.")
        if runner_lines.looks_like(output.stdout) and any(finding.lacking for finding in findings):
            runner_lines.one_process(output)  # which raises the cause that an `error` line names
        asked = job.repeats if self.takes_repeats else None
        measurement = self.whole_result(log, rounds.settled(findings, asked) if asked else findings, output, job)
        done = len(measurement.rounds_ms)
        # Single lines do not show whether more were to come, so there the exit status has to.
        if output.exit_status and not measurement.aggregate and not (asked and done) and done < job.repeats:
            raise failed(output, f"The program stopped after {done} rounds.")
        # A crash in the output may be that of the next round or the next model, unless all are known to be done.
        died = log.deaths and log.deaths[-1] > findings[0].line
        if died and findings[0].ending != "marked" and not (asked and done):
            raise failed(output, "The program crashed before it showed that it had finished.")
        if job.profile and not (measurement.ops or measurement.stages):
            raise failed(output, "The program printed no operator table and no stages.")
        if asked and "warmup" in self.features and not measurement.warmup_ms and done == job.warmup + asked:
            warmup_ms, rounds_ms = measurement.rounds_ms[: job.warmup], measurement.rounds_ms[job.warmup :]
            measurement = replace(measurement, warmup_ms=warmup_ms, rounds_ms=rounds_ms, repeats=asked)
        if "warmup" in self.features and paddle_profile.has_tables(text):
            measurement = replace(measurement, ops=paddle_profile.read_ops(text, job.warmup))
        profiled = any(notice.code == "profiled" for notice in measurement.notices)
        return replace(measurement, profiled=measurement.profiled or profiled)
