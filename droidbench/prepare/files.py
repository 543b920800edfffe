"""Make a configuration's files ready on the host: the model in the form that its program loads, and its inputs."""

import os
from pathlib import Path
from typing import Literal

from droidbench.errors import Unavailable
from droidbench.plan.obstacles import is_arm
from droidbench.prepare import layout
from droidbench.prepare.attached import Target
from droidbench.prepare.builds import Kit, Toolbox
from droidbench.prepare.launchable import Setup
from droidbench.prepare.layout import Place
from droidbench.prepare.models import Subject
from droidbench.programs.base import JobInput
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes.paddle.conversion import all_of, convert, mended_graph, needs_of
from droidbench.runtimes.paddle.mends import Needs
from droidbench.workloads.inputs import input_file

NB = "model.nb"


def make_setup(
    subject: Subject, configuration: Configuration, kit: Kit, target: Target, toolbox: Toolbox, reporter: Reporter
) -> Setup:
    cpu: Literal["arm", "x86"] = "arm" if is_arm(configuration.abi) else "x86"

    def converted(model: ModelInfo, any_release: bool = True) -> Path:
        if model.format != "paddle":
            return Path(model.path)
        backend, fp16 = configuration.backend or "cpu", configuration.precision == "fp16"
        return toolbox.once(
            ("convert", model.files, backend, cpu, fp16, kit.converter, any_release),
            lambda: convert(
                model, backend=backend, target=cpu, fp16=fp16, reporter=reporter, version=kit.converter,
                any_release=any_release,
            ),
        )  # fmt: skip

    def somewhere(model: ModelInfo) -> Path | Kit:
        """The .nb, or the program that makes it on the phone, which is likelier to suit than an old converter here."""
        try:
            return converted(model, any_release=False)
        except Unavailable as error:
            if not target.device.is_phone:
                raise
            try:
                return _phones_converter(target, toolbox, error, reporter)
            except Unavailable as second:
                on_the_phone = Unavailable(f"Nor can the phone convert the model. {second.message}", second.hint)
        try:
            return converted(model)
        except Unavailable as error:
            raise all_of([error, on_the_phone]) from None

    info, params, converter = subject.info, None, None
    if info.format == "pipeline":
        from droidbench.workloads.pipeline.pack import pack

        folder = pack(info, converted)
        files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
        model = Place(layout.tree(folder, files), "")
    elif info.format != "paddle" or "nb" not in kit.program.formats:
        model, params = layout.model_places(info)
    elif kit.program.name == "benchmark_bin":  # its own converter is sure to match its runtime
        (model, params), converter = _raw(info, needs_of(cpu, kit.converter), reporter), kit
    elif isinstance(found := somewhere(info), Kit):
        (model, params), converter = _raw(info, needs_of(cpu, kit.converter, found.converter), reporter), found
    else:
        model = layout.single(found, NB)
    inputs = _inputs(subject, configuration, kit)
    return Setup(
        configuration=configuration, info=info, kit=kit, model=model, params=params, inputs=inputs, converter=converter
    )


def _phones_converter(target: Target, toolbox: Toolbox, why: Unavailable, reporter: Reporter) -> Kit:
    kit = toolbox.once(("converter", target.device), lambda: toolbox.converter(target))
    program = f"benchmark_bin {kit.version or ''}".rstrip()
    message = f"{why.message} So the phone converts the model, with {program}. To do without that: {why.hint}"
    toolbox.once(message, lambda: reporter.say(message))
    return kit


def _raw(info: ModelInfo, needs: Needs, reporter: Reporter) -> tuple[Place, Place | None]:
    """A raw model's places, with its graph mended for the phone's converter."""
    graph = mended_graph(info, needs, reporter)
    model, params = layout.model_places(info)
    assert model.bundle
    files = layout.bundle({file.name: graph if file.name == model.name else file.source for file in model.bundle.files})
    return Place(files, model.name), params and Place(files, params.name)


def _inputs(subject: Subject, configuration: Configuration, kit: Kit) -> tuple[tuple[JobInput, Place | None], ...]:
    found = []
    for position, shape in enumerate(configuration.input_shapes or ()):
        tensor = subject.info.inputs[position] if subject.info.inputs else TensorInfo(name=f"input{position}")
        file = (
            input_file(tensor, position, shape, subject.data.get(position)) if "input" in kit.program.features else None
        )
        described = JobInput(name=tensor.name, dtype=tensor.dtype or "float32", shape=shape)
        found.append((described, layout.single(file) if file else None))
    return tuple(found)


def conversion_key(setup: Setup) -> object:
    """All that decides what the phone's converter makes."""
    assert setup.converter and setup.model.bundle
    asked = setup.configuration
    fp16 = asked.backend != "opencl" and asked.precision == "fp16"
    return setup.model.bundle.key, [each.sha256 for each in setup.converter.artifacts], asked.backend, asked.abi, fp16


def converted_on_a_phone(setup: Setup) -> Path:
    """The cache's folder for that .nb."""
    return cache.entry("converted", "phone", conversion_key(setup))
