"""Graphs in the form that Paddle 2.6 exports, through the real converter and its x86 kernels, against NumPy."""

import subprocess

import numpy as np
import pytest

from droidbench.models.network import BatchNorm, Conv, Dense, GlobalAveragePool, Network
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.paddle import mends, paddlelite
from droidbench.runtimes.paddle.conversion import convert, mended_graph, needs_of
from droidbench.runtimes.paddle.sample import PaddleGraph
from tests.provision.test_convert import RUN
from tests.real_models import paddle_python

SHAPE = (1, 4, 8, 8)
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-8, 8, SHAPE).astype("f")
GAIN = RANDOM.uniform(0.5, 2, 8).astype("f")


def normalised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def mobilenet_v2(graph, x):
    """One inverted residual block, and the head."""
    random, y, expected = np.random.default_rng(1), x, X

    def add(layer, shape):
        nonlocal y, expected
        y, expected = graph.layer(layer, y, shape), Network(expected.shape, (layer,)).run(expected)

    for size, depthwise in (((8, 4, 1, 1), False), ((8, 1, 3, 3), True), ((4, 8, 1, 1), False)):
        shape = (1, size[0], 8, 8)
        add(Conv(random.normal(0, 1, size).astype("f"), depthwise=depthwise), shape)
        add(BatchNorm(*random.uniform(0.5, 1.5, (4, size[0])).astype("f")), shape)
        if shape != SHAPE:
            assert expected.max() > 6
            y, expected = graph.operator("relu6", {"X": y}, {"Out": graph.variable(shape)}), expected.clip(0, 6)
    y = graph.operator("elementwise_add", {"X": x, "Y": y}, {"Out": graph.variable(SHAPE)}, axis=-1)
    expected = expected + X
    add(GlobalAveragePool(), (1, 4, 1, 1))
    y = graph.operator("flatten_contiguous_range", {"X": y}, {"Out": graph.variable((1, 4))}, start_axis=1, stop_axis=3)
    add(Dense(random.normal(0, 1, (4, 5)).astype("f"), np.ones(5, "f")), (1, 5))
    return y, expected


def swish(graph, x, kind="swish"):
    return graph.operator(kind, {"X": x}, {"Out": graph.variable(SHAPE)}), X / (1 + np.exp(-X))


def silu(graph, x):
    return swish(graph, x, "silu")


def layer_norm(graph, x, scale="", axis=2):
    outputs = {"Y": graph.variable(SHAPE), "Mean": graph.variable((-1,)), "Variance": graph.variable((-1,))}
    y = graph.operator("layer_norm", {"X": x, "Scale": scale, "Bias": ""}, outputs, begin_norm_axis=axis, epsilon=1e-5)
    return y, normalised(X, tuple(range(axis, 4))) * (GAIN if scale else 1)


def layer_norm_with_a_scale(graph, x):
    return layer_norm(graph, x, graph.constant(GAIN), axis=3)


def instance_norm(graph, x):
    inputs = {"X": x, "Scale": "", "Bias": ""}
    return graph.operator("instance_norm", inputs, {"Y": graph.variable(SHAPE)}, epsilon=1e-5), normalised(X, (2, 3))


def scalar(graph, x):
    two = graph.operator(
        "fill_constant", {}, {"Out": graph.variable(())}, dtype=5, shape=(), value=2.0, force_cpu=False
    )
    return graph.operator("elementwise_pow", {"X": x, "Y": two}, {"Out": graph.variable(SHAPE)}, axis=-1), X**2


def saved(build, folder):
    graph = PaddleGraph()
    y, expected = build(graph, graph.input("x", SHAPE))
    return read_model(graph.save(folder, [y], combined=False)), expected


@pytest.mark.parametrize(
    "build", [mobilenet_v2, swish, silu, layer_norm, layer_norm_with_a_scale, instance_norm, scalar]
)
def test_it_converts_for_every_target_and_computes_what_numpy_does(build, tmp_path, heard, request, monkeypatch):
    python = paddle_python()
    request.getfixturevalue("cache")
    monkeypatch.setattr(paddlelite, "python", lambda *_: python)
    info, expected = saved(build, tmp_path / "m")
    before = (tmp_path / "m/__model__").read_bytes()
    for backend in ("cpu", "opencl"):
        made = read_model(convert(info, backend=backend, cpu="arm", fp16=False, reporter=heard))
        assert "silu" not in made.operators  # which the OpenCL SDK, 2.12, would refuse
        assert ("fill_constant" in made.operators) <= (build is scalar)  # a phone is given no added work

    nb = convert(info, backend="cpu", cpu="x86", fp16=False, reporter=heard)
    np.save(tmp_path / "x.npy", X)
    subprocess.run([python, "-c", RUN, nb], cwd=tmp_path, check=True, capture_output=True)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, rtol=1e-4, atol=1e-5)
    assert "rewritten for Paddle Lite" in heard.said
    assert (tmp_path / "m/__model__").read_bytes() == before


def test_a_graph_that_lacks_nothing_is_used_as_it_is(cache, tmp_path, heard):
    def clipped_at_3(graph, x):
        return graph.operator("relu6", {"X": x}, {"Out": graph.variable(SHAPE)}, threshold=3.0), None

    models = [saved(build, tmp_path / build.__name__)[0] for build in (clipped_at_3, silu, scalar)]
    for info in (*models, read_model(samples.model("tiny.paddle"))):
        assert str(mended_graph(info, needs_of("arm", "2.14rc0"), heard)) == info.path
    assert not heard.said


def test_mending_twice_changes_nothing_more(tmp_path):
    needs, graph = needs_of("x86", "2.12"), tmp_path / "m/__model__"
    saved(mobilenet_v2, graph.parent)
    first = mends.mend(graph, needs)
    assert first.operators == ["flatten_contiguous_range", "relu6"]
    graph.write_bytes(first.graph)
    assert mends.mend(graph, needs).operators == []
