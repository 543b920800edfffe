"""A pipeline, as a Workload."""

from collections.abc import Mapping
from typing import ClassVar

from droidbench.errors import Cause, UsageError
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo
from droidbench.record.plan import ModelSpec
from droidbench.runtimes.formats import Loadable
from droidbench.workloads.base import Convert, Workload


class Pipeline(Workload):
    runner_flag = "--pipeline"
    cures: ClassVar[Mapping[Cause, str]] = {
        "bad_shape": "Make the steps before the model give the shape that `droidbench inspect` shows for it."
    }

    def check(self, spec: ModelSpec, has_batches: bool) -> None:
        if has_batches or spec.input_shapes or spec.inputs or spec.params:
            raise UsageError(
                "A pipeline's description gives its models' inputs and batches.",
                "Leave out --batch, --input, --input-shape and --params.",
            )

    def read(self, spec: ModelSpec, program: Program, reporter: Reporter) -> ModelInfo:
        from droidbench.workloads.pipeline.pack import describe

        return describe(spec.path, reporter)

    def prepare(self, info: ModelInfo, convert: Convert) -> Loadable:
        from droidbench.workloads.pipeline.pack import pack

        loadables = []

        def each(model: ModelInfo, shapes: tuple[Shape, ...] | None) -> Loadable:
            loadables.append(loadable := convert(model, may_use_device=False, shapes=shapes))
            return loadable

        folder = pack(info, each)
        files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
        data = tuple(sorted(name for name in files if name.startswith("data")))
        return Loadable(files=files, model="", data=data, notices=sum((it.notices for it in loadables), ()))
