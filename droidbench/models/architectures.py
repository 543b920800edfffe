"""The networks that droidbench generates, with seeded random weights."""

import numpy as np

from droidbench.models.network import (
    BatchNorm,
    Conv,
    Dense,
    Floats,
    GlobalAveragePool,
    Layer,
    MaxPool,
    Network,
    Relu,
    Softmax,
)

# The channels and stride of each depthwise separable block.
_MOBILENET_BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))
# The mean and variance of relu(z + 1), for a standard normal z.
_RELU_MEAN, _RELU_VARIANCE = 1.083, 0.751


def _filters(random: np.random.Generator, *shape: int) -> Floats:
    """Filters of unit length, which keep their input's variance."""
    weights = random.standard_normal(shape)
    return np.asarray(weights / np.sqrt((weights**2).sum(axis=tuple(range(1, len(shape))), keepdims=True)), np.float32)


def _biased(random: np.random.Generator, *shape: int, depthwise: bool = False) -> Conv:
    return Conv(_filters(random, *shape), random.uniform(0, 0.2, shape[0]).astype(np.float32), depthwise=depthwise)


def _normalised(conv: Conv, mean: float, variance: float) -> list[Layer]:
    """Add the batch norm that training would leave, for an input of this mean and variance, and a ReLU.

    Without it, 27 random layers forget their input. Its offset of 1 keeps most units active: at 0 each layer would
    magnify rounding errors, until fp16 gave another answer.
    """
    ones = np.ones(len(conv.weights), np.float32)
    means = np.asarray(conv.weights.sum(axis=(1, 2, 3)) * mean, np.float32)
    return [conv, BatchNorm(scale=ones, offset=ones, mean=means, variance=ones * np.float32(variance)), Relu()]


def mobilenet_v1() -> Network:
    """MobileNetV1 1.0 224, for 1000 classes."""
    random = np.random.default_rng(1)
    channels = 32
    layers = _normalised(Conv(_filters(random, channels, 3, 3, 3), stride=2), 0, 1 / 3)
    for width, stride in _MOBILENET_BLOCKS:
        depthwise = Conv(_filters(random, channels, 1, 3, 3), stride=stride, depthwise=True)
        for conv in (depthwise, Conv(_filters(random, width, channels, 1, 1))):
            layers += _normalised(conv, _RELU_MEAN, _RELU_VARIANCE)
        channels = width
    weights = _filters(random, 1000, channels).T * np.float32(3)
    classifier = Dense(weights, np.asarray(-_RELU_MEAN * weights.sum(axis=0), np.float32))
    return Network((-1, 3, 224, 224), (*layers, GlobalAveragePool(), classifier, Softmax()))


def mnist() -> Network:
    random = np.random.default_rng(2)
    first, second = _biased(random, 8, 1, 5, 5), _biased(random, 16, 8, 5, 5)
    classifier = Dense(_filters(random, 10, 16 * 7 * 7).T, np.zeros(10, np.float32))
    return Network((1, 1, 28, 28), (first, Relu(), MaxPool(), second, Relu(), MaxPool(), classifier))


def tiny() -> Network:
    """Only layers that every OpenCL backend has. No two outputs are alike, so a mixed-up layout shows."""
    random = np.random.default_rng(3)
    first, depthwise = _biased(random, 8, 3, 3, 3), _biased(random, 8, 1, 3, 3, depthwise=True)
    pointwise, last = _biased(random, 16, 8, 1, 1), _biased(random, 4, 16, 3, 3)
    return Network((-1, 3, 32, 32), (first, Relu(), MaxPool(), depthwise, pointwise, Relu(), last))
