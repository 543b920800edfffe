"""Models that need no download: real architectures with seeded random weights."""

from pathlib import Path
from typing import TYPE_CHECKING

from droidbench import models
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256

if TYPE_CHECKING:
    from droidbench.models.network import Floats, Network

NAMES = ("mobilenet_v1.onnx", "mobilenet_v1.paddle", "mnist.onnx", "tiny.onnx", "tiny.tflite", "tiny.paddle")


def model(name: str) -> Path:
    """The model's file, or a Paddle model's folder."""
    assert name in NAMES, name
    stem, format = name.split(".")
    file_name = stem if format == "paddle" else name
    writer = {"onnx": "onnxruntime", "tflite": "litert", "paddle": "paddle"}[format]
    sources = ("models/architectures.py", "models/network.py", f"runtimes/{writer}/sample.py")
    recipe = [sha256(Path(models.__file__).parents[1] / source) for source in sources]
    return cached("generated", name, recipe, lambda folder: _write(name, folder / file_name)) / file_name


def expected(name: str, x: "Floats") -> "Floats":
    """The model's output, by NumPy. A .tflite takes and gives NHWC; the others, NCHW."""
    if name.endswith(".tflite"):
        return _network(name).run(x.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    return _network(name).run(x)


def _network(name: str) -> "Network":
    from droidbench.models.architectures import mnist, mobilenet_v1, tiny

    return {"mobilenet_v1": mobilenet_v1, "mnist": mnist, "tiny": tiny}[name.partition(".")[0]]()


def _write(name: str, path: Path) -> None:
    if name.endswith(".onnx"):
        from droidbench.runtimes.onnxruntime.sample import write_onnx

        write_onnx(_network(name), path)
    elif name.endswith(".tflite"):
        from droidbench.runtimes.litert.sample import write_tflite

        write_tflite(_network(name), path)
    else:
        from droidbench.runtimes.paddle.sample import write_paddle

        write_paddle(_network(name), path)
