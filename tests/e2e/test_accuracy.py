"""Accuracy from real runtimes, against NumPy over their Python APIs."""

import contextlib
import json
import shutil

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

import droidbench
from droidbench.errors import UsageError
from droidbench.progress import Reporter, Task
from droidbench.runtimes import samples
from droidbench.runtimes.onnxruntime.sample import OnnxGraph
from tests import real_models
from tests.opencl.models import SHAPE, chain
from tests.support import document
from tests.sweeps import codes, host_runner, measure, results, resume

BRIEF = {"warmup": 0, "repeats": 1, "quick": True}
HERE = {"device": "local", **BRIEF}
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.normal(size=(16, 10)).astype(np.float32)
ROWS = [RANDOM.normal(size=(1 + number % 3, 16)).astype(np.float32) for number in range(12)]
SENTENCES = (
    "the phone was too hot to hold",
    "rain",
    "she left the small red book on the table near the open window",
    "which model should we ship",
    "a dog ran across the field",
)


def dense(path, weights=WEIGHTS):
    graph = OnnxGraph()
    graph.node("MatMul", graph.input("x", (-1, 16)), weights, name="y")
    return graph.save(path, {"y": (-1, 10)})


def folder_of(path, arrays):
    path.mkdir()
    for number, array in enumerate(arrays):
        np.save(path / f"{number:02}.npy", array)
    return path


def by_numpy(ours, theirs):
    pairs = [(x.astype(float).ravel(), y.astype(float).ravel()) for x, y in zip(ours, theirs, strict=True)]
    cosines = [x @ y / np.linalg.norm(x) / np.linalg.norm(y) for x, y in pairs]
    errors = [abs(x - y).max() for x, y in pairs]
    return {"cosine_mean": np.mean(cosines), "cosine_min": min(cosines), "max_abs_error": max(errors)}


def assert_figures(result, expected, tolerance=1e-5):
    assert {name: result["accuracy"][name] for name in expected} == pytest.approx(expected, abs=tolerance)


def test_a_published_int8_model_is_held_to_its_original_on_real_sentences(tmp_path):
    int8, fp32, tokenizer = map(real_models.minilm, ("onnx/model_quantized.onnx", "onnx/model.onnx", "tokenizer.json"))
    vocabulary, fed = json.loads(tokenizer.read_bytes())["model"]["vocab"], []  # each word here is one token
    for number, sentence in enumerate(SENTENCES):
        ids = np.array([[vocabulary[word] for word in ("[CLS]", *sentence.split(), "[SEP]")]])
        fed.append({"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids})
        np.savez(tmp_path / f"{number}.npz", **fed[-1])
    accuracy = ("--reference", fp32, "--samples", tmp_path, "--min-cosine", 0.9)
    printed = document("run", int8, *accuracy, "-d", "local", "--quick", "--out", tmp_path / "run")
    (result,), sessions = printed["results"], map(onnxruntime.InferenceSession, (int8, fp32))
    expected = by_numpy(*([session.run(None, each)[0] for each in fed] for session in sessions))
    assert_figures(result, expected | {"samples": 5, "top1_agreement": None}, 1e-4)
    assert 0.9 < result["accuracy"]["cosine_min"] < 0.9999
    assert (result["input_shapes"], round(result["model_mb"])) == ([[1, 8]] * 3, 23)


def test_on_a_phone_an_inaccurate_model_cannot_win_and_a_resumed_run_says_the_same(rack, tmp_path):
    near, far = WEIGHTS.round(1), WEIGHTS.round(0)
    for name, weights in (("near", near), ("far", far), ("original", WEIGHTS)):
        dense(tmp_path / f"{name}.onnx", weights)
    folder_of(tmp_path / "rows", ROWS)
    (plan := tmp_path / "plan.toml").write_text(
        'model = ["far.onnx", "near.onnx"]\nreference = "original.onnx"\nsamples = "rows"\nmin_cosine = 0.99\n'
    )
    first = measure(tmp_path, model=[], plan=plan, compare_models=True, **host_runner("onnxruntime"), **BRIEF)
    journal, was = first.folder / "launches.jsonl", results(first)
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    run = resume(first.folder)
    for result, before, weights in zip(results(run), was, (far, near), strict=True):
        same = np.concatenate([(x @ weights).argmax(1) == (x @ WEIGHTS).argmax(1) for x in ROWS])
        assert_figures(result, by_numpy([x @ weights for x in ROWS], [x @ WEIGHTS for x in ROWS]))
        assert (result["accuracy"], result["accuracy"]["top1_agreement"]) == (before["accuracy"], same.mean())
    assert [(each["status"], "inaccurate" in codes(each)) for each in was] == [("invalid", True), ("ok", False)]
    assert [each.purpose for each in run.record.launches] == ["samples", "samples", "timed", "timed"]
    assert (run.record.header.format, run.exit_status) == (2, 1)

    np.save(tmp_path / "rows/03.npy", ROWS[0])
    with pytest.raises(UsageError, match="The sample set rows has changed"):
        resume(run.folder, launches=2)
    pushed = sorted(rack.files().rglob("*"))
    np.save(tmp_path / "rows/05.npy", np.zeros((1, 15)))
    with pytest.raises(UsageError, match=r"05\.npy is 1x15"):
        measure(tmp_path, model=[], plan=plan, **host_runner("onnxruntime"), **BRIEF)
    assert sorted(rack.files().rglob("*")) == pushed


def test_a_tflite_s_quantised_ends_are_converted_by_their_scales(tmp_path):
    int8, fp32 = (chain(tmp_path / f"{name}.tflite", "conv", int8=name == "int8") for name in ("int8", "fp32"))
    fed = RANDOM.uniform(-2, 2, (4, *SHAPE)).astype(np.float32)

    def outputs(path):
        (interpreter := Interpreter(str(path))).allocate_tensors()
        (x,), (y,) = interpreter.get_input_details(), interpreter.get_output_details()
        scale = np.float32(x["quantization"][0] or 1)
        for each in fed:
            interpreter.set_tensor(x["index"], np.rint(each / scale).astype("int8") if path == int8 else each)
            interpreter.invoke()
            yield interpreter.get_tensor(y["index"]) * scale

    (result,) = results(droidbench.run(int8, reference=fp32, samples=fed, out=tmp_path / "run", quiet=True, **HERE))
    assert_figures(result, by_numpy(outputs(int8), outputs(fp32)))
    assert 0.99 < result["accuracy"]["cosine_min"] < 0.99999


def test_one_network_agrees_with_itself_across_the_three_runtimes_on_images(tmp_path):
    real_models.paddle_python()
    (images := tmp_path / "images").mkdir()
    for number, size in enumerate([(40, 30), (32, 32), (20, 50)]):
        Image.fromarray(RANDOM.integers(0, 256, (*size, 3), np.uint8)).save(images / f"{number}.png")
    models, reference = [samples.model("tiny.tflite"), samples.model("tiny.paddle")], samples.model("tiny.onnx")
    run = measure(tmp_path, model=models, reference=reference, samples=images, save_outputs=True, **HERE)
    for result in results(run):
        assert_figures(result, {"samples": 3, "cosine_min": 1, "max_abs_error": 0})
        assert "pixels_assumed" in codes(result)
    timed = np.asarray(Image.open(images / "1.png"), np.float32)[None] / 255
    (output,) = run.outputs[results(run)[0]["id"]].values()
    np.testing.assert_allclose(output, samples.expected("tiny.tflite", timed), atol=1e-5)


def test_without_samples_the_timed_input_serves_and_without_a_reference_the_model_does(tmp_path):
    original, negated = dense(tmp_path / "original.onnx"), dense(tmp_path / "negated.onnx", -WEIGHTS)
    (result,) = results(measure(tmp_path, model=negated, reference=original, min_agreement="50%", **HERE))
    assert_figures(result, {"samples": 1, "cosine_min": -1, "top1_agreement": 0})
    assert result["status"] == "invalid" and {"no_samples", "inaccurate"} <= codes(result)
    rows = folder_of(tmp_path / "rows", ROWS)
    for result in results(measure(tmp_path, model=[original, negated], samples=rows, **HERE)):
        assert (result["accuracy"]["reference"], result["accuracy"]["cosine_min"]) == (result["model"], 1)
        assert "no_reference" in codes(result)


def test_progress_counts_every_sample_and_a_reference_that_fails_names_its_sample(tmp_path):
    graph = OnnxGraph()
    graph.node("Gather", WEIGHTS, graph.input("ids", (-1,), "int64"), name="y")
    model, ids = graph.save(tmp_path / "table.onnx", {"y": (-1, 10)}), folder_of(tmp_path / "ids", [[1], [2, 3], [4]])
    counts = {}

    class Counting(Reporter, Task):
        def task(self, label, total=None, *, in_bytes=False):
            self.label = label
            return contextlib.nullcontext(self)

        def advance(self, amount=1):
            counts[self.label] = counts.get(self.label, 0) + amount

    measure(tmp_path, model=model, samples=ids, reporter=Counting(), **HERE)
    assert counts["Reference: table"] == counts["Samples: table"] == 3
    np.save(ids / "02.npy", [99])
    (result,) = results(
        measure(tmp_path, model=model, reference=shutil.copy(model, tmp_path / "ref.onnx"), samples=ids, **HERE)
    )
    assert result["status"] == "failed"
    assert result["failure"]["message"].startswith("The reference ref failed. On the sample 02.npy:")
