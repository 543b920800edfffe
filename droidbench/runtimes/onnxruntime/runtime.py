"""ONNX Runtime, as a Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from droidbench.errors import Failed
from droidbench.programs import runner_lines
from droidbench.programs.base import Job, Output
from droidbench.programs.options import Known
from droidbench.programs.runner_protocol import Trace
from droidbench.progress import Reporter
from droidbench.provision.compilers import HOST
from droidbench.provision.libraries import Libraries, fetched, for_host
from droidbench.record.backends import Backend
from droidbench.record.base import ONNXRUNTIME
from droidbench.record.launch import Measurement
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.onnxruntime import trace
from droidbench.runtimes.onnxruntime.model import read_onnx
from droidbench.runtimes.onnxruntime.ort_model import is_ort, read_ort

if TYPE_CHECKING:
    from droidbench.models.network import Network

_SWITCH = ("true", "false")


class OnnxRuntime(Runtime):
    name, title = ONNXRUNTIME, "ONNX Runtime"
    formats = (
        Format(name="onnx", title="ONNX", noun="ONNX", files=("*.onnx",), read=read_onnx, first_byte=0x08),
        Format(name="ort", title="ONNX Runtime .ort", noun="a .ort", files=("*.ort",), read=read_ort, has_mark=is_ort),
    )
    for_other_backends = "Try --option provider=nnapi."
    options: ClassVar[Known] = {
        "provider": ("cpu", "xnnpack", "nnapi", "qnn"),
        "graph_optimization": ("none", "basic", "extended", "all"),
        "execution_mode": ("sequential", "parallel"),
        "inter_op_threads": range(1, 1025),
        "memory_arena": _SWITCH,
        "memory_pattern": _SWITCH,
        **dict.fromkeys(("provider.", "session.", "optimization.", "mlas."), ()),
    }
    library = r"(lib)?onnxruntime([.-][\w.-]+)?\.(so|dylib)[\d.]*"
    profile_files = (trace.FILES,)

    def write_sample(self, network: "Network", path: Path) -> None:
        from droidbench.runtimes.onnxruntime.sample import write_onnx

        write_onnx(network, path)

    def libraries(self, abi: str, backend: Backend, reporter: Reporter) -> Libraries:
        if abi == HOST:
            return for_host("onnxruntime-host", reporter, pinned=False)
        return fetched("onnxruntime-android", reporter, f"jni/{abi}/libonnxruntime.so")

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        if not job.profile:
            return measurement
        traces = [output.files.get(line.file, b"") for line in runner_lines.one_process(output).every(Trace)]
        ops = (
            trace.read_ops(traces, len(measurement.warmup_ms), len(measurement.rounds_ms))
            if traces
            else measurement.ops
        )
        return replace(measurement, ops=ops)

    def cure(self, error: Failed, job: Job) -> str | None:
        if error.cause == "delegate_failed" and "provider" in job.configuration.options:
            return "Leave out --option provider, or give a build of the runtime that has that provider with --lib."
        return None
