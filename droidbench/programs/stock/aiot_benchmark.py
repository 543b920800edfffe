"""aiot_benchmark: a small program around Paddle Lite's full API that prints every round."""

import posixpath

from msgspec.structs import replace

from droidbench.errors import Unsupported, UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import printed
from droidbench.programs.log import Log
from droidbench.programs.logs import paddle_profile, rounds
from droidbench.programs.stock import paddle_cores
from droidbench.record.backends import CPU, OPENCL
from droidbench.record.base import PADDLE_LITE, Notice
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_COLD = 1.2  # a published CPU run's first round takes 1.22 times the slowest of the rest
_NO_WARMUP = Notice(
    "warmup_ignored",
    "The first round is cold although warm-up was asked for. aiot_benchmark, as published, takes that flag and runs "
    "no warm-up, so go by the median, or use --program runner.",
)


class AiotBenchmark(paddle_cores.PaddleProgram):
    name = "aiot_benchmark"
    runtime = PADDLE_LITE
    formats = frozenset({"paddle"})  # it converts a folder as it starts, and cannot load a .nb
    backends = (CPU, OPENCL)
    features = frozenset({"backend", "threads", "power_mode", "batch", "input_shape", "warmup"})

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        if len(configuration.input_shapes or info.inputs) > 1:
            raise UsageError(f"aiot_benchmark feeds one input, and {info.name} has more.", "Use --program runner.")
        for tensor in info.inputs:
            if tensor.dtype not in (None, "float32"):
                raise Unsupported(
                    f"aiot_benchmark cannot feed {tensor.dtype} to the input {tensor.name}.", "Use --program runner."
                )

    def invocation(self, job: Job) -> Invocation:
        return Invocation(
            argv=(
                job.binary,
                f"--graph={posixpath.dirname(job.model)}",
                "--graph_is_dir=true",
                f"--nums_warmnup={job.warmup}",  # spelt so
                f"--nums_run={job.repeats}",
                f"--num_threads={paddle_cores.threads(job)}",
                f"--cpu_power_mode={paddle_cores.power_mode(job)}",
                f"--backend={'opencl' if job.configuration.backend == 'opencl' else 'arm'}",  # it knows no x86
                f"--input_shape={stock.shapes_word(stock.shapes(job))}",
            )
        )

    def measurement(self, output: Output, job: Job) -> Measurement:
        text = printed(output)
        log = Log(text)
        measurement = self.whole_result(log, rounds.settled(rounds.read(log), job.repeats), output, job)
        first, *rest = measurement.rounds_ms
        cold = job.warmup and rest and first > _COLD * max(rest)
        return replace(
            measurement,
            ops=paddle_profile.read_ops(text),
            profiled=paddle_profile.has_tables(text),
            notices=(*measurement.notices, *((_NO_WARMUP,) if cold else ())),
        )
