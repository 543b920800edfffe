"""What a description names as `generated:...`: drawn images, and small networks with seeded random weights."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from droidbench.models.network import Conv, Dense, Floats, GlobalAveragePool, Relu
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.runtimes import samples

if TYPE_CHECKING:
    from droidbench.runtimes.onnxruntime.sample import OnnxGraph

_CHARACTERS = 6625  # as many as PP-OCR's Chinese recogniser tells apart


def image(width: int, height: int, seed: int) -> Path:
    """A picture of boxes on a gradient."""

    def draw(folder: Path) -> None:
        random = np.random.default_rng(seed)
        corners = Image.fromarray(random.integers(0, 256, (2, 2, 3), dtype=np.uint8))
        picture = corners.resize((width, height), Image.Resampling.BILINEAR)
        for _ in range(60):
            left, top = random.integers(width), random.integers(height)
            right, bottom = left + 1 + random.integers(1 + width // 6), top + 1 + random.integers(1 + height // 6)
            picture.paste(tuple(random.integers(0, 256, 3).tolist()), (int(left), int(top), int(right), int(bottom)))
        picture.save(folder / name, compress_level=1)

    name = f"generated-{width}x{height}.png"
    return cached("generated", "image", (width, height, seed, sha256(Path(__file__))), draw) / name


def _weights(random: np.random.Generator, *shape: int, gain: float = 2) -> Floats:
    """With a gain of 2, a layer and its ReLU keep the size of their input."""
    return np.asarray(random.standard_normal(shape) * np.sqrt(gain / np.prod(shape[1:])), np.float32)


def _backbone(graph: "OnnxGraph", random: np.random.Generator, x: str, blocks: Sequence[tuple[int, int]]) -> str:
    """A convolution of stride 2, then a depthwise separable block for each pair of channels and stride."""
    channels, convolutions = 16, [Conv(_weights(random, 16, 3, 3, 3), stride=2)]
    for width, stride in blocks:
        convolutions.append(Conv(_weights(random, channels, 1, 3, 3), stride=stride, depthwise=True))
        convolutions.append(Conv(_weights(random, width, channels, 1, 1)))
        channels = width
    for convolution in convolutions:
        x = graph.layer(Relu(), graph.layer(convolution, x))
    return x


def _text_detector(graph: "OnnxGraph", random: np.random.Generator, path: Path) -> None:
    x = _backbone(graph, random, graph.input("x", (-1, 3, -1, -1)), [(32, 2), (48, 1), (48, 1)])
    x = graph.node("DepthToSpace", graph.layer(Conv(_weights(random, 16, 48, 1, 1)), x), blocksize=4)
    graph.save(path, {graph.node("Sigmoid", x, name="text_map"): (-1, 1, -1, -1)})


def _text_orienter(graph: "OnnxGraph", random: np.random.Generator, path: Path) -> None:
    x = _backbone(graph, random, graph.input("x", (-1, 3, 48, 192)), [(32, 2), (64, 2), (64, 1)])
    x = graph.layer(Dense(_weights(random, 2, 64).T, np.zeros(2, np.float32)), graph.layer(GlobalAveragePool(), x))
    graph.save(path, {graph.node("Softmax", x, name="orientation"): (-1, 2)})


def _text_recogniser(graph: "OnnxGraph", random: np.random.Generator, path: Path) -> None:
    x = _backbone(graph, random, graph.input("x", (-1, 3, 48, 320)), [(32, 1), (64, 2), (96, 2), (96, 1)])
    columns = graph.node("Transpose", graph.node("ReduceMean", x, axes=[2], keepdims=0), perm=[0, 2, 1])
    # What all columns share would make one character win everywhere.
    columns = graph.node("Sub", columns, graph.node("ReduceMean", columns, axes=[1]))
    x = graph.node("MatMul", columns, _weights(random, _CHARACTERS, 96, gain=16).T)
    graph.save(path, {graph.node("Softmax", x, name="characters", axis=2): (-1, 40, _CHARACTERS)})


def _centernet(graph: "OnnxGraph", random: np.random.Generator, path: Path) -> None:
    x = _backbone(graph, random, graph.input("x", (-1, 3, 512, 512)), [(32, 2), (48, 1), (48, 1)])
    # Channels, gain and bias, such that a few dozen cells are detections, with boxes of a likely size.
    heads = {"heat": (1, 2, -2.9), "offsets": (2, 0.02, 0.5), "sizes": (2, 2, 12), "landmarks": (10, 0.02, 0.5)}
    for name, (channels, gain, bias) in heads.items():
        graph.layer(Conv(_weights(random, channels, 48, 1, 1, gain=gain), np.full(channels, bias, np.float32)), x, name)
    graph.save(path, {name: (-1, channels, 128, 128) for name, (channels, _, _) in heads.items()})


_NETWORKS: dict[str, Callable[["OnnxGraph", np.random.Generator, Path], None]] = {
    "text_detector.onnx": _text_detector,
    "text_orienter.onnx": _text_orienter,
    "text_recogniser.onnx": _text_recogniser,
    "centernet.onnx": _centernet,
}
MODELS = (*samples.NAMES, *_NETWORKS)


def model(name: str) -> Path:
    def write(folder: Path) -> None:
        from droidbench.runtimes.onnxruntime.sample import OnnxGraph

        _NETWORKS[name](OnnxGraph(), np.random.default_rng(5), folder / name)

    if name in samples.NAMES:
        return samples.model(name)
    return cached("generated", name, sha256(Path(__file__)), write) / name
