"""Make a configuration's files ready on the host: the model in the form that its program loads, and its inputs."""

import os
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.plan.possible import is_arm
from droidbench.programs.base import JobInput
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.provision.convert import convert
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from droidbench.session import layout
from droidbench.session.inputs import input_file
from droidbench.session.kits import Kit, Toolbox
from droidbench.session.layout import Place
from droidbench.session.setups import Setup
from droidbench.session.subjects import Subject
from droidbench.session.targets import Target

NB = "model.nb"


def make_setup(
    subject: Subject, configuration: Configuration, kit: Kit, target: Target, toolbox: Toolbox, reporter: Reporter
) -> Setup:
    def converted(model: ModelInfo) -> Path:
        if model.format != "paddle":
            return Path(model.path)
        return convert(
            model,
            backend=configuration.backend or "cpu",
            target="arm" if is_arm(configuration.abi) else "x86",
            fp16=configuration.precision == "fp16",
            reporter=reporter,
            version=kit.converter,
        )

    info, params, converter = subject.info, None, None
    if info.format == "pipeline":
        from droidbench.session.pipelines import pack

        folder = pack(info, converted)
        files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
        model = Place(layout.tree(folder, files), "")
    elif info.format != "paddle" or "nb" not in kit.program.formats:
        model, params = layout.model_places(info)
    elif kit.program.name == "benchmark_bin":  # its own converter is sure to match its runtime
        (model, params), converter = layout.model_places(info), kit
    else:
        try:
            model = layout.single(converted(info), NB)
        except Unavailable as error:
            (model, params), converter = layout.model_places(info), _on_the_phone(target, toolbox, error)
    inputs = _inputs(subject, configuration, kit)
    return Setup(
        configuration=configuration, info=info, kit=kit, model=model, params=params, inputs=inputs, converter=converter
    )


def _on_the_phone(target: Target, toolbox: Toolbox, error: Unavailable) -> Kit:
    if not target.device.is_phone:
        raise error
    try:
        return toolbox.converter(target)
    except Unavailable as second:
        message = f"{error.message} Nor can the phone convert the model. {second.message}"
        raise Unavailable(message, f"{error.hint} Or give a .nb.") from None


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
