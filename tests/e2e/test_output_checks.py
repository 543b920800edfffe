"""A new library is held to the old one's outputs, and a model's are set against its baseline's and its rivals'."""

import subprocess
import sys

import numpy as np
import pytest

from droidbench.runtimes import samples
from droidbench.runtimes.onnxruntime.sample import OnnxGraph
from tests.runner import builds
from tests.sweeps import host_runner, measure, results, resume, scripted

BRIEF = {"device": "local", "warmup": 0, "repeats": 1, "cooldown": 0}
# Seeds 0 and 1 put two cases in opposite orders.
WAYS = [{"launches": 1, "seed": 0}, {"launches": 1, "seed": 1}, {"quick": True, "seed": 0}, {"quick": True, "seed": 1}]
WEIGHTS = np.random.default_rng(0).normal(size=(16, 32)).astype(np.float32)


def dense(path, weights=WEIGHTS, rows=1):
    graph = OnnxGraph()
    y = graph.node("MatMul", graph.input("x", (rows, 16)), graph.constant(weights), name="y")
    return graph.save(path, {y: (rows, weights.shape[1])})


def said(result):
    wanted = ("wrong_output", "output_differs", "not_compared")
    return {each["code"]: each["message"] for each in result["warnings"] if each["code"] in wanted}


def interrupted(run):
    """The run as if it had stopped after its first launch, and been resumed."""
    journal = run.folder / "launches.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    return resume(run.folder)


@pytest.fixture(scope="module")
def idle_litert(tmp_path_factory):
    """The real library, but for a run call that does nothing. It is very fast."""
    if sys.platform != "linux":
        pytest.skip("the library is linked as ELF")
    (real,), path = host_runner("litert")["lib"], tmp_path_factory.mktemp("idle") / "libLiteRt-idle.so"
    link = ["-Wl,--no-as-needed", real, f"-Wl,-rpath,{real.parent}"]
    code = "int LiteRtRunCompiledModel(void) { return 0; }"
    argv = [*builds.host().cc, "-shared", "-fPIC", *link, "-xc", "-", "-o", path]
    subprocess.run(argv, input=code, text=True, check=True)
    return path


@pytest.mark.parametrize("way", WAYS)
def test_a_new_library_that_computes_something_else_is_invalid(tmp_path, idle_litert, way):
    libraries = {"lib": idle_litert, "baseline_lib": host_runner("litert")["lib"]}
    first = measure(tmp_path, model=samples.model("tiny.tflite"), fail_slower="5%", **libraries, **way, **BRIEF)
    for run in (first, interrupted(first)):
        new, old = results(run)
        assert (new["status"], old["status"], run.exit_status) == ("invalid", "ok", 1)
        assert "differs from the old library's" in said(new)["wrong_output"]


def test_a_new_library_that_agrees_with_the_old_gets_no_warning(tmp_path):
    settings = {"baseline_lib": host_runner("litert")["lib"], "threads": "1,2", "power_mode": "full", "quick": True}
    run = measure(tmp_path, model=samples.model("tiny.tflite"), **settings, **BRIEF)
    assert [(each["status"], said(each)) for each in results(run)] == [("ok", {})] * 4


@pytest.mark.parametrize("way", WAYS)
def test_a_model_with_shuffled_weights_differs_from_its_baseline_and_its_rival(tmp_path, way):
    good, shuffled = dense(tmp_path / "good.onnx"), dense(tmp_path / "shuffled.onnx", WEIGHTS[:, ::-1].copy())
    gated = measure(tmp_path, model=shuffled, baseline=good, **way, **BRIEF)
    for run in (gated, interrupted(gated)):
        new, old = results(run)
        assert (new["status"], list(said(new)), said(old)) == ("ok", ["output_differs"], {})
        assert "that of the baseline" in said(new)["output_differs"] and "cosine" in said(new)["output_differs"]
    ranked = measure(tmp_path, model=[shuffled, good], compare_models=True, **way, **BRIEF)
    for run in (ranked, interrupted(ranked)):
        one, other = (said(each)["output_differs"] for each in results(run))
        assert "that of good" in one and "that of shuffled" in other


def test_models_that_agree_get_no_warning_and_one_that_cannot_be_compared_says_why(tmp_path):
    models = [
        dense(tmp_path / "good.onnx"),
        dense(tmp_path / "rounded.onnx", WEIGHTS.astype(np.float16).astype(np.float32)),
        dense(tmp_path / "narrow.onnx", WEIGHTS[:, :8].copy()),
        dense(tmp_path / "tall.onnx", rows=3),
    ]
    good, rounded, narrow, tall = map(
        said, results(measure(tmp_path, model=models, compare_models=True, quick=True, **BRIEF))
    )
    assert good == rounded == {}
    assert "Its outputs differ from those of good in shape" in narrow["not_compared"]
    assert "Its inputs differ from those of good in shape" in tall["not_compared"]


def test_models_that_are_fed_different_data_are_not_compared(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1, 16), np.float32))
    dense(tmp_path / "a.onnx"), dense(tmp_path / "b.onnx")
    plan = tmp_path / "plan.toml"
    plan.write_text('[[models]]\npath = "a.onnx"\n[[models]]\npath = "b.onnx"\ninput = "x.npy"\n')
    for result in results(measure(tmp_path, model=[], plan=plan, compare_models=True, quick=True, **BRIEF)):
        assert list(said(result)) == ["not_compared"] and "fed other data" in said(result)["not_compared"]


def test_a_program_that_gives_no_outputs_says_that_nothing_was_compared(tmp_path):
    (old := tmp_path / "old.bin").write_bytes(b"old weights")
    new, base = results(measure(tmp_path, **scripted(tmp_path), baseline=old, device="local", quick=True))
    assert "does not give its outputs" in said(new)["not_compared"] and said(base) == {}
