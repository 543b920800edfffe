"""A cure fits what was tried."""

import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.errors import UsageError
from droidbench.plan.shapes import resolve_shapes
from droidbench.programs import failures
from droidbench.record.base import Failure
from droidbench.record.launch import Effective, OutputCheck, OutputTensor
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import ModelSpec
from droidbench.record.run import Artifact
from droidbench.report import comparison, words
from tests.records import case, launch, only, record, steady

FREE, FIXED = (-1, 3, -1, -1), (1, 3, 8, 8)
WEIGHTS = (Artifact(role="model", name="net.onnx", sha256="ab" * 32, size=1),)
BROADCAST = "Attempting to broadcast an axis by a dimension other than 1"


def cure(failure, declared=FREE, typed=(), **axes):
    info = ModelInfo(name="net", format="onnx", path="/net.onnx", inputs=(TensorInfo(name="x", shape=declared),))
    run = record([case("c", **axes)], [launch("c", failure=failure)], models=[info])
    plan = replace(run.header.plan, models=(ModelSpec(path="net.onnx", input_shapes=typed),))
    return summarise(replace(run, header=replace(run.header, plan=plan))).results[0].failure.hint


def test_a_shape_is_asked_only_of_someone_who_gave_none_and_can():
    failure = failures.diagnose(BROADCAST)
    assert "--input-shape" in cure(failure)
    given = cure(failure, typed=("1,3,161,97",), input_shapes=((1, 3, 161, 97),))
    assert "--input-shape" not in given and "1x3x161x97" in given
    assert "--input-shape" not in cure(failure, FIXED) + cure(failure, dims={"height": 161})


def test_a_shape_for_one_input_of_two_is_kept_in_the_example():
    inputs = tuple(TensorInfo(name=name, shape=(1, -1)) for name in ("ids", "mask"))
    with pytest.raises(UsageError) as caught:
        resolve_shapes(ModelInfo(name="net", format="onnx", path="/net.onnx", inputs=inputs), "1,16", {}, None)
    assert caught.value.hint.endswith("--input-shape 1,16:mask=1,N")


@pytest.mark.parametrize(
    ("log", "said", "fits", "misfits"),
    [
        ("Failed to apply GPU delegate", "--precision fp32", {"precision": "fp16"}, {"precision": "fp32"}),
        ("Failed to apply GPU delegate", "--backend cpu", {"backend": "opencl"}, {"backend": "cpu"}),
        ("Failed to apply GPU delegate", "fixed shapes", {}, {"declared": FIXED}),
        ("Illegal instruction", "--precision fp32", {"precision": "fp16"}, {"precision": "int8"}),
        ("uncaught exception of type std::exception", "Paddle", {"runtime": "paddle-lite"}, {"runtime": "litert"}),
        ("uncaught exception of type std::exception", "--program runner", {"program": "benchmark_bin"}, {}),
        ("cannot be smaller than system page size", "Paddle", {"runtime": "paddle-lite"}, {"runtime": "litert"}),
        ("std::bad_alloc", "--batch", {"batch": 8}, {"batch": 1}),
        ("Segmentation fault", "adb logcat", {}, {"device": "local"}),
        ("taskset: failed: Invalid argument", "--power-mode full", {"power_mode": "high"}, {"power_mode": "full"}),
    ],
)
def test_a_suggestion_is_made_only_where_it_fits(log, said, fits, misfits):
    failure = failures.diagnose(log)
    assert said in cure(failure, **fits)
    assert said not in (other := cure(failure, **misfits)) and other


def test_no_cure_for_any_cause_names_another_runtime_or_what_was_already_chosen():
    hints = [*failures._HINTS.values(), *filter(None, (sign.hint for sign in failures._SIGNS))]
    for hint in hints:
        text = cure(Failure("crash", "It failed.", hint), precision="fp32", power_mode="full")
        assert text
        for said in ("Paddle Lite", "--precision fp32", "--backend cpu", "--program runner", "--power-mode full"):
            assert said not in text


def test_an_imported_litert_log_gets_no_cure_for_paddle():
    assert "Paddle" not in failures.diagnose("ERROR: Encountered unresolved custom op: Foo.").hint
    assert "with_extra" in failures.diagnose("Error: This model is not supported, because 1 ops are not").hint


@pytest.mark.parametrize(("precision", "suggested"), [("fp16", True), ("fp32", False), ("int4", False)])
def test_a_warning_keeps_its_facts_and_loses_a_suggestion_that_does_not_fit(precision, suggested):
    check = OutputCheck(
        verdict="wrong", message="It differs at --precision fp32. Try another backend. Try --precision fp32."
    )
    result = only([launch("c", [1], check=check)], precision=precision)
    assert result.reason == result.warnings[0].message
    assert (
        result.reason == "It differs at --precision fp32. Try another backend." + " Try --precision fp32." * suggested
    )


def test_real_data_is_not_suggested_to_someone_who_gave_it():
    launches = [launch("c", [1], outputs=(OutputTensor(name="y", dtype="float32", shape=(3,), nan_count=3),))]
    data = (Artifact(role="input", name="x.npy", sha256="cd" * 32, size=1),)
    assert "--input" in only(launches).reason
    assert "--input" not in only(launches, artifacts=data).reason


@pytest.mark.parametrize(("threads_that_ran", "identical"), [(4, True), (8, False)])
def test_more_launches_are_not_suggested_for_two_that_ran_alike(threads_that_ran, identical):
    cases = [case(f"t{threads}", threads=threads, artifacts=WEIGHTS) for threads in (4, 8)]
    every = steady("t4", 10, noise=0.05, effective=Effective(threads=4))
    every += steady("t8", 10, noise=0.05, effective=Effective(threads=threads_that_ran))
    (ranking,) = summarise(record(cases, every, launches=8)).rankings
    text, versus = " ".join(words.verdict(ranking)), ranking.results[1].versus
    assert (versus.verdict, versus.identical, "Identical" in text) == ("inconclusive", identical, identical)
    assert {"more launches" in text, "--resume" in text, bool(versus.more_launches)} == {not identical}


def test_nor_for_a_gate_whose_sides_are_one_file():
    cases = [case("old", model="v1", baseline=True, artifacts=WEIGHTS), case("new", artifacts=WEIGHTS)]
    run = record(cases, steady("old", 10, noise=0.05) + steady("new", 10, noise=0.05), fail_slower=0.02)
    text = comparison.document(gate.against_baseline(summarise(run)))["conclusion"]
    assert text.startswith("Undecided") and "the same files" in text and "launches" not in text


@pytest.mark.parametrize(
    ("axes", "given", "suggested"),
    [({"model": "v2"}, False, True), ({"model": "v2", "threads": 2}, True, False), ({"threads": 2}, False, False)],
)
def test_compare_models_is_suggested_only_where_it_could_help(axes, given, suggested):
    old, new = (summarise(record([case("c", **each)], steady("c", 10))) for each in ({}, axes))
    assert ("--compare-models" in comparison.sentence(gate.compare(old, new, compare_models=given))) == suggested
