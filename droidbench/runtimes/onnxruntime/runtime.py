"""ONNX Runtime, as a Runtime."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from droidbench.errors import Failed
from droidbench.programs import runner_lines
from droidbench.programs.base import Job, Output
from droidbench.programs.options import Known
from droidbench.programs.runner_protocol import Node, Trace
from droidbench.progress import Reporter
from droidbench.provision.compilers import HOST
from droidbench.provision.libraries import Libraries, fetched, for_host
from droidbench.record.backends import Backend
from droidbench.record.base import ONNXRUNTIME, Notice
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.runtimes.base import Runtime, Use
from droidbench.runtimes.formats import Format, Loadable
from droidbench.runtimes.onnxruntime import decoder, npu_profile, providers, trace
from droidbench.runtimes.onnxruntime.fixed_shapes import fixed_for
from droidbench.runtimes.onnxruntime.model import COMPILED_PART, read_onnx
from droidbench.runtimes.onnxruntime.ort_model import is_ort, read_ort

if TYPE_CHECKING:
    from droidbench.models.network import Network

_SWITCH = ("true", "false")
_PRECOMPILED = Notice(
    "precompiled",
    "The model is compiled already. It runs at the precision that it was compiled for, whatever its label says, and "
    "its cold load includes no compiling.",
)


class OnnxRuntime(Runtime):
    name, title = ONNXRUNTIME, "ONNX Runtime"
    formats = (
        Format(name="onnx", title="ONNX", noun="ONNX", files=("*.onnx",), read=read_onnx, first_byte=0x08),
        Format(name="ort", title="ONNX Runtime .ort", noun="a .ort", files=("*.ort",), read=read_ort, has_mark=is_ort),
    )
    backends = tuple(providers.OPTIONS)
    for_other_backends = "On a phone, try --backend qnn, nnapi or xnnpack."
    lacks_on_host: ClassVar[Mapping[Backend, str]] = providers.LACKING_ON_HOST
    options: ClassVar[Known] = {
        "provider": tuple(backend.name for backend in backends),
        "graph_optimization": ("none", "basic", "extended", "all"),
        "execution_mode": ("sequential", "parallel"),
        "inter_op_threads": range(1, 1025),
        "memory_arena": _SWITCH,
        "memory_pattern": _SWITCH,
        **dict.fromkeys(("provider.", "session.", "optimization.", "mlas.", "ep."), ()),
    }
    library = r"(lib)?onnxruntime([.-][\w.-]+)?\.(so|dylib)[\d.]*"
    profile_files = (trace.FILES, npu_profile.FILES)

    def write_sample(self, network: "Network", path: Path) -> None:
        from droidbench.runtimes.onnxruntime.sample import write_onnx

        write_onnx(network, path)

    def loop_arguments(self, info: ModelInfo) -> tuple[str, ...]:
        return decoder.arguments(info)

    def libraries(self, abi: str, backend: Backend, reporter: Reporter) -> Libraries:
        if abi == HOST:
            return for_host("onnxruntime-host", reporter, pinned=False)
        return fetched("onnxruntime-android", reporter, f"jni/{abi}/libonnxruntime.so")

    def configurations(self, plan: Plan, expand: Callable[[Plan], list[Configuration]]) -> list[Configuration]:
        return providers.configurations(plan, expand)

    def convert(self, info: ModelInfo, use: Use) -> Loadable:
        loadable = fixed_for(use.configuration.runs_on, info, use.shapes)
        return dataclasses.replace(loadable, notices=(_PRECOMPILED,)) if COMPILED_PART in info.operators else loadable

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        if not job.profile:
            return replace(measurement, profiled=True) if providers.is_profiling(job.configuration) else measurement
        lines, rounds = runner_lines.one_process(output), (len(measurement.warmup_ms), len(measurement.rounds_ms))
        types, models = {node.name or node.op_type: node.op_type for node in lines.every(Node)}, []
        for number, line in enumerate(lines.every(Trace)):
            ops = trace.read_ops([output.files.get(line.file, b"")], *rounds)
            table = output.files.get(npu_profile.FILES.replace("*", str(number)), b"")
            models.append(npu_profile.with_npu_ops(ops, job.configuration.runs_on.name, table, types, *rounds))
        return replace(measurement, ops=sum(models, ()) if all(models) else ()) if models else measurement

    def cure(self, error: Failed, job: Job) -> str | None:
        return providers.cure(error, job.configuration)
