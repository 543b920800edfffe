"""A small network as plain layers, from which a model is written in any format and its output computed by NumPy."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from droidbench.record.base import Shape

Floats = NDArray[np.float32]
EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class Conv:
    """Padded by half the kernel. `weights` is (out, in, k, k), or (channels, 1, k, k) if depthwise."""

    weights: Floats
    bias: Floats | None = None
    stride: int = 1
    depthwise: bool = False

    @property
    def padding(self) -> int:
        return int(self.weights.shape[2]) // 2


@dataclass(frozen=True, eq=False)
class BatchNorm:
    scale: Floats
    offset: Floats
    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class Dense:
    """Flattens its input. `weights` is (in, out)."""

    weights: Floats
    bias: Floats


class Relu:
    pass


class MaxPool:
    """Halves height and width."""


class GlobalAveragePool:
    pass


class Softmax:
    pass


Layer = Conv | BatchNorm | Dense | Relu | MaxPool | GlobalAveragePool | Softmax


@dataclass(frozen=True)
class Network:
    input_shape: Shape  # NCHW; a batch of -1 is free
    layers: tuple[Layer, ...]

    def shapes(self) -> list[Shape]:
        """The shape that each layer puts out."""
        shapes = [self.input_shape]
        for layer in self.layers:
            shape = shapes[-1]
            if isinstance(layer, Conv):
                shape = (shape[0], len(layer.weights), *(-(-size // layer.stride) for size in shape[2:]))
            elif isinstance(layer, MaxPool):
                shape = (*shape[:2], shape[2] // 2, shape[3] // 2)
            elif isinstance(layer, GlobalAveragePool):
                shape = (*shape[:2], 1, 1)
            elif isinstance(layer, Dense):
                shape = (shape[0], len(layer.bias))
            shapes.append(shape)
        return shapes[1:]

    def run(self, x: Floats) -> Floats:
        for layer in self.layers:
            x = _apply(layer, x)
        return x


def _apply(layer: Layer, x: Floats) -> Floats:
    if isinstance(layer, Conv):
        padded = np.pad(x, [(0, 0), (0, 0), (layer.padding,) * 2, (layer.padding,) * 2])
        windows = sliding_window_view(padded, layer.weights.shape[2:], (2, 3))[:, :, :: layer.stride, :: layer.stride]
        formula = "nchwij,coij->nchw" if layer.depthwise else "nchwij,ocij->nohw"
        y = np.einsum(formula, windows, layer.weights, optimize=True)
        y = y if layer.bias is None else y + layer.bias[:, None, None]
    elif isinstance(layer, BatchNorm):
        gain = layer.scale / np.sqrt(layer.variance + EPSILON)
        y = (x - layer.mean[:, None, None]) * gain[:, None, None] + layer.offset[:, None, None]
    elif isinstance(layer, Dense):
        y = x.reshape(len(x), -1) @ layer.weights + layer.bias
    elif isinstance(layer, Relu):
        y = np.maximum(x, 0)
    elif isinstance(layer, MaxPool):
        y = sliding_window_view(x, (2, 2), (2, 3))[:, :, ::2, ::2].max(axis=(4, 5))
    elif isinstance(layer, GlobalAveragePool):
        y = x.mean(axis=(2, 3), keepdims=True)
    else:
        y = np.exp(x - x.max(axis=1, keepdims=True))
        y /= y.sum(axis=1, keepdims=True)
    return np.asarray(y, np.float32)
