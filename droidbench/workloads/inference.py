"""A round is one inference of one model."""

import shlex
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.record.model import ModelInfo
from droidbench.record.plan import ModelSpec
from droidbench.runtimes.catalogue import model_path
from droidbench.runtimes.formats import Loadable
from droidbench.runtimes.models import opaque, read_model
from droidbench.runtimes.table import runtime_named
from droidbench.workloads.base import Convert, Workload


class Inference(Workload):
    runner_flag = "--model"

    def read(self, spec: ModelSpec, program: Program, reporter: Reporter) -> ModelInfo:
        path, params = model_path(spec.path, reporter), Path(spec.params) if spec.params else None
        info = opaque(path) if program.formats == {"opaque"} else read_model(path, params)
        if runtime_named(info.runtime).only_generates:
            raise UsageError(
                f"{info.name} is a language model.", f"Time it with: droidbench llm {shlex.quote(spec.path)}"
            )
        return info

    def prepare(self, info: ModelInfo, convert: Convert) -> Loadable:
        return convert(info, may_use_device=True)
