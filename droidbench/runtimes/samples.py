"""Models that need no download: real architectures with seeded random weights."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING

from droidbench import models
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.table import RUNTIMES, formats

if TYPE_CHECKING:
    from droidbench.models.network import Floats, Network

NAMES = ("mobilenet_v1.onnx", "mobilenet_v1.paddle", "mnist.onnx", "tiny.onnx", "tiny.tflite", "tiny.paddle")


def model(name: str) -> Path:
    """`name` is an architecture and a format. Returns the model's file, or its folder if the format needs one."""
    (stem, format), runtime = name.split("."), _runtime(name)
    file_name = name if f"*.{format}" in formats()[format].files else stem
    folders = (Path(models.__file__).parent, Path(inspect.getfile(type(runtime))).parent)
    recipe = [sha256(source) for folder in folders for source in sorted(folder.glob("*.py"))]
    return (
        cached("generated", name, recipe, lambda new: runtime.write_sample(_network(name), new / file_name)) / file_name
    )


def expected(name: str, x: "Floats") -> "Floats":
    """The model's output, by NumPy."""
    if _runtime(name).is_channels_last:
        return _network(name).run(x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    return _network(name).run(x)


def _runtime(name: str) -> Runtime:
    return next(runtime for runtime in RUNTIMES.values() if name.endswith(f".{runtime.formats[0].name}"))


def _network(name: str) -> "Network":
    from droidbench.models.architectures import mnist, mobilenet_v1, tiny

    return {"mobilenet_v1": mobilenet_v1, "mnist": mnist, "tiny": tiny}[name.partition(".")[0]]()
