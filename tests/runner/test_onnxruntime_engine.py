"""Real inference in ONNX Runtime, checked against its Python API."""

import dataclasses

import numpy as np
import onnxruntime
import pytest
from onnx.helper import make_graph, make_node, make_tensor_value_info

from droidbench.errors import Failed
from droidbench.progress import Reporter
from droidbench.record.launch import Effective
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.runners import runner_for, runtime_libraries
from tests.runner import builds
from tests.runner.launching import launch, noise
from tests.runner.small_models import onnx_model

FLOATS = np.dtype("float32")
DIGIT = {"input": noise(1, 1, 28, 28)}


@pytest.fixture
def runner():
    return builds.sanitized("onnxruntime", runtime_libraries("onnxruntime", "host", Reporter()))


def by_python(model, inputs):
    return onnxruntime.InferenceSession(str(model)).run(None, inputs)


def test_on_a_phone_it_gives_the_python_apis_output_and_says_what_took_effect(rack, tmp_path):
    model, tool = samples.model("mnist.onnx"), runner_for("onnxruntime", "host", Reporter())
    done = launch(tool, model, DIGIT, tmp_path, rack=rack, threads=2, cores=(0, 1), warmup=2, repeats=3)
    np.testing.assert_allclose(done.arrays[0], by_python(model, DIGIT)[0], atol=1e-5)
    assert done.measurement.effective == Effective(backend="cpu", threads=2, cores=(0, 1))
    assert done.measurement.runtime_version == onnxruntime.__version__
    assert (len(done.measurement.warmup_ms), len(done.measurement.rounds_ms)) == (2, 3)


def test_inputs_go_by_name_and_an_outputs_shape_may_depend_on_the_data(runner, tmp_path):
    whole = np.dtype("int64")
    model = onnx_model(
        tmp_path / "two.onnx",
        [make_node("Gather", ["table", "ids"], ["rows"]), make_node("NonZero", ["ids"], ["where"])],
        {"table": (FLOATS, [5, 2]), "ids": (whole, ["n"])},
        {"rows": (FLOATS, ["n", 2]), "where": (whole, [1, "k"])},
    )
    inputs = {"ids": np.array([4, 0, 2], whole), "table": noise(5, 2)}
    for got, wanted in zip(launch(runner, model, inputs, tmp_path).arrays, by_python(model, inputs), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_a_branch_and_its_body_are_not_both_counted_however_deep(runner, tmp_path):
    def branch(depth, name):
        """`name` is computed from x."""
        if not depth:
            return make_node("Cos", ["x"], [name])
        bodies = {
            side: make_graph([branch(depth - 1, name + side)], side, [], [make_tensor_value_info(name + side, 1, None)])
            for side in ("then_branch", "else_branch")
        }
        return make_node("If", ["flag"], [name], name, **bodies)

    declared = {"x": (FLOATS, [1024, 1024]), "flag": (np.dtype("bool"), [])}
    model = onnx_model(tmp_path / "if.onnx", [branch(2, "y")], declared, {"y": declared["x"]})
    done = launch(runner, model, {"x": noise(1024, 1024), "flag": np.array(True)}, tmp_path, profile=True)
    ops = done.measurement.ops
    assert [(op.type, op.mean_ms is None) for op in ops] == [("If", True), ("If", True), ("Cos", False)]
    assert 0 < ops[2].mean_ms <= np.mean(done.measurement.rounds_ms)


def test_a_profile_counts_each_layer_once_per_measured_inference(runner, tmp_path):
    done = launch(runner, samples.model("mnist.onnx"), DIGIT, tmp_path, profile=True, warmup=3, repeats=4)
    convolutions = [op for op in done.measurement.ops if op.type.endswith("Conv")]
    assert [op.calls for op in convolutions] == [1, 1]
    assert convolutions[0].input_shapes[0] == (1, 1, 28, 28)
    assert convolutions[0].kernel.startswith("CPUExecutionProvider")
    assert 0 < sum(op.mean_ms for op in done.measurement.ops) < np.mean(done.measurement.rounds_ms)
    assert done.measurement.profiled


def test_options_reach_the_runtime(runner, tmp_path):
    options = {"graph_optimization": "none", "memory_arena": "false", "session.set_denormal_as_zero": "1"}
    done = launch(runner, samples.model("mnist.onnx"), DIGIT, tmp_path, profile=True, options=options)
    assert [op.type for op in done.measurement.ops].count("Relu") == 2  # they are fused otherwise


def test_each_failure_has_its_cause(runner, tmp_path):
    def cause(model, inputs=DIGIT, tool=runner, **settings):
        with pytest.raises(Failed) as caught:
            launch(tool, model, inputs, tmp_path, **settings)
        assert caught.value.hint
        return caught.value.cause

    mnist, one = samples.model("mnist.onnx"), {"x": (FLOATS, [1])}
    odd = onnx_model(tmp_path / "odd.onnx", [make_node("Odd", ["x"], ["y"], domain="elsewhere")], one, {"y": one["x"]})
    (torn := tmp_path / "torn.onnx").write_bytes(mnist.read_bytes()[:999])
    assert cause(odd, {"x": noise(1)}) == "unsupported_op"
    assert cause(torn, info=read_model(mnist)) == "bad_model"
    assert cause(mnist, {"input": noise(1, 3, 28, 28)}) == "bad_shape"
    assert cause(mnist, {}) == "bad_shape"
    assert cause(mnist, options={"provider": "nnapi"}) == "delegate_failed"
    assert cause(mnist, tool=dataclasses.replace(runner, libs=())) == "missing_library"
