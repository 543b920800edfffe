"""Named, changing and carried shapes, through the real runtimes."""

import statistics

import numpy as np
import pytest
from onnx import helper

import droidbench
from droidbench.errors import UsageError
from droidbench.models.network import Conv
from droidbench.runtimes import samples
from droidbench.runtimes.paddle.sample import PaddleGraph
from tests.runner import steppers
from tests.runner.small_models import onnx_model, two_signatures_tflite
from tests.sweeps import codes, host_runner, measure, results, resume

BRIEF = {"device": "local", "launches": 1, "warmup": 1, "repeats": 4, "cooldown": 0}
FLOATS = np.dtype("float32")


def output_shapes(result):
    return [tuple(each["shape"]) for each in result["outputs"]]


@pytest.mark.parametrize("make", [steppers.stepper_onnx, steppers.stepper_tflite, steppers.stepper_paddle])
def test_each_runtime_takes_values_a_changing_shape_and_a_carried_state(make, tmp_path):
    settings = {"input_shape": "x=n,4:state=2,4", "vary": "n=1,300,5", "save_outputs": True, **BRIEF}
    settings |= {"model": make(tmp_path), "input": ["gain=3", "state=0.5", "x=2"]}
    run = measure(tmp_path, **settings)
    [result] = results(run)
    assert (result["status"], result["output_check"]["verdict"], result["repeats"]) == ("ok", "match", 6)
    [rounds] = result["rounds_ms"]
    medians = [statistics.median(rounds[turn::3]) for turn in range(3)]
    assert result["by_shape"] == [
        {"dims": {"n": n}, "median_ms": ms} for n, ms in zip((1, 300, 5), medians, strict=True)
    ]
    assert result["latency_ms"] == pytest.approx(statistics.fmean(medians))
    assert result["stages"][0]["name"] == "resize"
    run = measure(tmp_path, carry="doubled=state", threads=2, **settings)
    assert results(run)[0]["status"] == "ok" and "not_compared" in codes(results(run)[0])
    scaled, doubled, _ = (np.load(file) for file in sorted(run.folder.glob("outputs/*/*.npy")))
    assert scaled.tolist() == [[6] * 4] and doubled.min() > 1  # the state has been doubled more than once
    assert run.record.header.format == 2


def test_dimensions_are_swept_over_adb_resumed_and_matched(rack, tmp_path):
    model, settings = steppers.stepper_onnx(tmp_path), {**BRIEF, "device": None, **host_runner("onnxruntime")}
    run = measure(tmp_path, model=model, dim="past=0,7", audio="grown=4", input="gain=1", **settings)
    empty, longer = results(run := resume(run.folder, launches=2))
    assert [(each["dims"], output_shapes(each)[2], each["launches"]) for each in (empty, longer)] == [
        ({"past": 0}, (1, 4), 2),
        ({"past": 7}, (8, 4), 2),
    ]
    assert longer["name"].startswith("stepper past 7 ")
    assert longer["real_time_factor"] == pytest.approx(longer["latency_ms"] / 1000 / 2)
    assert len(run.analysis.rankings) == 2
    [line] = run.plot("dimension").axes[0].lines
    assert line.get_xydata().tolist() == [[0, empty["latency_ms"]], [7, longer["latency_ms"]]]


def test_outputs_that_go_wrong_after_a_change_of_shape_make_the_result_invalid(tmp_path):
    """Paddle Lite's x86 convolution keeps what it worked out for the first shape."""
    graph, weights = PaddleGraph(), np.random.default_rng(0).normal(size=(8, 3, 3, 3)).astype("f")
    y = graph.layer(Conv(weights), graph.input("x", (1, 3, -1, -1)), (1, 8, -1, -1))
    settings = {"model": graph.save(tmp_path / "net", [y]), "input_shape": "1,3,16,w", **BRIEF}
    [result] = results(measure(tmp_path, vary="w=16,32", **settings))
    assert result["status"] == "invalid"
    assert "After a change of shape to w 32" in result["reason"]


def test_a_model_that_draws_random_numbers_is_not_called_wrong(tmp_path):
    nodes = [helper.make_node("RandomNormalLike", ["x"], ["y"])]
    model = onnx_model(tmp_path / "noisy.onnx", nodes, {"x": (FLOATS, [1, 64])}, {"y": (FLOATS, [1, 64])})
    [result] = results(measure(tmp_path, model=model, threads=2, **BRIEF))
    assert (result["status"], result["output_check"]["verdict"]) == ("ok", "unchecked")
    assert "random numbers" in result["output_check"]["message"]


def test_a_signature_is_chosen_and_never_in_silence(tmp_path):
    model = two_signatures_tflite(tmp_path / "two.tflite")
    first, second = (each["name"] for each in droidbench.inspect(model)["signatures"])
    [unasked] = results(measure(tmp_path, model=model, **BRIEF))
    assert (unasked["signature"], "first_signature" in codes(unasked)) == (first, True)
    both = results(measure(tmp_path, model=model, signature=[first, second], **BRIEF))
    assert [each["signature"] for each in both] == [first, second]
    assert output_shapes(both[0]) == output_shapes(unasked) != output_shapes(both[1])
    with pytest.raises(UsageError, match=f"Choose from: {first}, {second}"):
        measure(tmp_path, model=model, signature="third", **BRIEF)


def test_a_name_that_no_model_has_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"No input .* named 'pats'.*Did you mean past"):
        measure(tmp_path, model=steppers.stepper_onnx(tmp_path), dim="pats=3", **BRIEF)


def test_a_file_called_model_is_compared_between_checkouts(tmp_path):
    runs = []
    for checkout in ("main", "branch"):
        (model := tmp_path / checkout / "model.onnx").parent.mkdir()
        model.write_bytes(samples.model("tiny.onnx").read_bytes())
        runs.append(measure(tmp_path, model=model, **BRIEF))
    assert [results(run)[0]["model"] for run in runs] == ["main", "branch"]
    assert len(droidbench.compare(*runs).to_dict()["pairs"]) == 1


def test_a_cache_that_grows_is_said_to_and_cannot_be_varied(tmp_path):
    settings = {"model": steppers.stepper_onnx(tmp_path), "input": "gain=1", "quick": True, **BRIEF}
    for carry, grows in (("grown=state", True), ("doubled=state", False)):
        [result] = results(measure(tmp_path, dim="past=2", carry=carry, **settings))
        assert ("state_grows" in codes(result)) == grows
    with pytest.raises(UsageError, match="--vary changes the shape of state"):
        measure(tmp_path, vary="past=0,5", carry="grown=state", **settings)
