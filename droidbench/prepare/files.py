"""Make a configuration's files ready on the host: the model in the form that its program loads, and its inputs."""

from collections.abc import Iterator
from functools import partial

from droidbench.devices.base import Device
from droidbench.prepare import layout
from droidbench.prepare.builds import Builds, PlacedBuild
from droidbench.prepare.launchable import Launchable
from droidbench.prepare.layout import Place
from droidbench.prepare.models import Model
from droidbench.programs.base import JobInput, Program
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes.base import Use
from droidbench.runtimes.formats import Loadable
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import runtime_named
from droidbench.workloads.inputs import input_file
from droidbench.workloads.table import WORKLOADS


def make_launchable(
    model: Model, asked: Configuration, build: PlacedBuild, device: Device, builds: Builds
) -> Launchable:
    def convert(info: ModelInfo, *, may_use_device: bool, shapes: tuple[Shape, ...] | None = None) -> Loadable:
        shapes = (shapes or asked.input_shapes) if asked.runs_on.needs_fixed_shapes else None
        stock_build = partial(builds.stock, device, asked) if may_use_device and device.is_phone else None
        use = Use(
            configuration=asked, program=build.program, converter=build.converter, stock_build=stock_build,
            reporter=builds.reporter, shapes=shapes,
        )  # fmt: skip
        key = (info.files, asked.backend, asked.abi, asked.precision, build.program.name, build.converter, shapes)
        return builds.once(
            ("convert", *key, bool(stock_build)), lambda: runtime_named(asked.runtime).convert(info, use)
        )

    workload = WORKLOADS[builds.plan.kind]
    loadable = workload.prepare(model.info, convert)
    words = workload.arguments(asked, model.info, builds.plan) if isinstance(build.program, Runner) else ()
    files, converter = layout.bundle(loadable.files), None
    if program := loadable.converter:
        converter = build if program.name == build.program.name else builds.helper(device, asked, program)
    return Launchable(
        device=device,
        plan=builds.plan,
        configuration=asked,
        info=model.info,
        build=build,
        model=Place(files, loadable.model),
        params=Place(files, loadable.params) if loadable.params else None,
        data=loadable.data,
        inputs=tuple(_inputs(model, asked.input_shapes or (), build.program)),
        more_inputs=tuple(tuple(_inputs(model, shapes, build.program)) for shapes in asked.more_shapes),
        words=tuple(word if isinstance(word, str) else layout.single(word) for word in words),
        audio=model.audio,
        is_converted=loadable.is_converted,
        converter=converter,
        notices=loadable.notices,
    )


def _inputs(model: Model, shapes: tuple[Shape, ...], program: Program) -> Iterator[tuple[JobInput, Place | None]]:
    for position, shape in enumerate(shapes):
        tensor = model.info.inputs[position] if model.info.inputs else TensorInfo(name=f"input{position}")
        file = input_file(tensor, position, shape, model.data.get(position)) if "input" in program.features else None
        described = JobInput(name=tensor.name, dtype=tensor.dtype or "float32", shape=shape)
        yield described, layout.single(file) if file else None
