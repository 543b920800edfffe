"""What ONNX Runtime's engine does beyond the contract."""

import dataclasses

import numpy as np
import pytest
from onnx.helper import make_graph, make_node, make_tensor_value_info

from droidbench.errors import Failed
from droidbench.runtimes import samples
from tests.runner.engines import DIGIT, by_onnxruntime, sanitized
from tests.runner.launching import launch, noise
from tests.runner.small_models import as_ort, onnx_model

FLOATS = np.dtype("float32")


@pytest.fixture
def runner():
    return sanitized("onnxruntime")


def test_inputs_go_by_name_and_an_outputs_shape_may_depend_on_the_data(runner, tmp_path):
    whole = np.dtype("int64")
    model = onnx_model(
        tmp_path / "two.onnx",
        [make_node("Gather", ["table", "ids"], ["rows"]), make_node("NonZero", ["ids"], ["where"])],
        {"table": (FLOATS, [5, 2]), "ids": (whole, ["n"])},
        {"rows": (FLOATS, ["n", 2]), "where": (whole, [1, "k"])},
    )
    inputs = {"ids": np.array([4, 0, 2], whole), "table": noise(5, 2)}
    for got, wanted in zip(launch(runner, model, inputs, tmp_path).arrays, by_onnxruntime(model, inputs), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_a_ort_gives_the_outputs_of_its_onnx(runner, tmp_path):
    source = samples.model("mnist.onnx")
    (got,) = launch(runner, as_ort(source, tmp_path), DIGIT, tmp_path).arrays
    np.testing.assert_allclose(got, by_onnxruntime(source, DIGIT)[0], atol=1e-4, strict=True)


def test_an_output_that_has_no_flat_form_keeps_its_place_among_a_samples(runner, tmp_path):
    nodes = [make_node("Cast", ["x"], ["text"], to=8), make_node("Neg", ["x"], ["y"])]
    outputs = {"text": (np.dtype(object), [2]), "y": (FLOATS, [2])}
    model, inputs = onnx_model(tmp_path / "m.onnx", nodes, {"x": (FLOATS, [2])}, outputs), {"x": noise(2)}
    ((text, y),) = launch(runner, model, inputs, tmp_path, samples=[inputs]).each
    assert (text, list(y)) == (None, list(-inputs["x"]))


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
    assert cause(odd, {"x": noise(1)}) == "unsupported_op"
    assert cause(mnist, options={"provider": "nnapi"}) == "delegate_failed"
    assert cause(mnist, tool=dataclasses.replace(runner, libs=())) == "missing_library"
