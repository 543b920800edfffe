import numpy as np
import pytest

from droidbench.analysis.checks.outputs import check_outputs, compare_models
from droidbench.record.model import ModelInfo

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(size=(1, 1000)).astype(np.float32)
# Random weights give probabilities that hardly differ, where a plain relative error would forgive anything.
FLAT = (0.001 + LOGITS * 5e-5).astype(np.float32)


def verdict(ours, reference, precision="fp32", operators=(), held=None, format="onnx"):
    info = ModelInfo(name="net", format=format, path="", operators=dict.fromkeys(operators, 1), precision=held)
    return check_outputs([("y", ours)], [("y", reference)], precision, info).verdict


@pytest.mark.parametrize("reference", [LOGITS, FLAT, LOGITS + 20, LOGITS[:, :4]])
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_rounding_passes_and_a_permutation_fails(reference, precision):
    rounded = reference.astype(np.float16 if precision != "fp32" else np.float32)
    assert verdict(rounded, reference, precision) == "match"
    assert verdict(np.roll(reference, 1), reference, precision) == "wrong"


def test_the_tolerance_fits_the_precision():
    noisy = LOGITS + RANDOM.normal(0, 0.02, LOGITS.shape)
    assert (verdict(noisy, LOGITS, "fp32"), verdict(noisy, LOGITS, "fp16")) == ("wrong", "match")


def test_two_swapped_elements_of_a_large_tensor_fail():
    reference = RANDOM.normal(size=1_000_000)
    ours, ends = reference.copy(), [reference.argmin(), reference.argmax()]
    ours[ends] = reference[ends[::-1]]
    assert verdict(ours, reference, "fp16") == "wrong"


@pytest.mark.parametrize("ours", [LOGITS * 0, LOGITS * np.nan, LOGITS * np.inf, LOGITS[:, :10]])
def test_zeros_nan_and_another_shape_fail(ours):
    assert verdict(ours, LOGITS, "fp16") == "wrong"


def test_integers_and_detection_lists_only_warn():
    assert verdict(np.array([1, 2]), np.array([2, 1])) == "doubtful"
    assert verdict(np.array([1000, 2]), np.array([1001, 2]), "fp16") == "doubtful"
    assert verdict(LOGITS[:, :10], LOGITS, operators=["multiclass_nms3"]) == "doubtful"


def test_equal_tensors_match_even_when_empty_constant_or_infinite():
    for tensor in (np.zeros((0, 6)), np.zeros(9), np.array([-np.inf, 1.0])):
        assert verdict(tensor, tensor) == "match"


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_a_quantised_output_may_be_rounded_otherwise_but_not_be_garbage(precision):
    levels = (LOGITS * 30).astype(np.int8)
    sparse = np.where(LOGITS > 2, -127, -128).astype(np.int8)  # a softmax over many classes
    assert verdict(levels + RANDOM.integers(-3, 4, levels.shape, np.int8), levels, precision, held="int8") == "match"
    assert verdict(np.full_like(sparse, -128), sparse, precision, held="int8") == "match"
    assert verdict((levels * 0.6).astype(np.int8), levels, precision, held="int8") == "doubtful"
    for garbage in (levels * 0, np.full_like(levels, 85), np.roll(levels, 1)):
        assert verdict(garbage, levels, precision, held="int8") == "wrong"
    assert verdict(sparse * 0, sparse, precision, held="int8") == "wrong"


def test_a_quantised_model_on_a_gpu_at_fp32_keeps_its_own_tolerance():
    assert verdict(LOGITS + RANDOM.normal(0, 0.05, LOGITS.shape), LOGITS, "fp32", held="int8") == "match"


def test_bytes_from_a_float_model_are_garbage_only_if_they_are_not_indexes():
    pixels = RANDOM.integers(0, 255, 1000, np.uint8)
    assert [verdict(ours, pixels) for ours in (pixels, pixels + 1, pixels * 0)] == ["match", "doubtful", "wrong"]
    assert verdict(pixels * 0, pixels, operators=["ARG_MAX"]) == "doubtful"


def test_a_pipeline_that_ends_in_a_model_is_checked_as_strictly_as_the_model():
    assert verdict(LOGITS * 0, LOGITS, format="pipeline") == "wrong"


def test_two_models_outputs_are_paired_by_name_or_else_by_shape():
    def compared(ours, theirs):
        info = ModelInfo(name="net", format="onnx", path="")
        return compare_models(list(ours.items()), list(theirs.items()), ["fp32"], info, "other").verdict

    boxes = LOGITS[:, :40]
    assert compared({"a": LOGITS, "b": FLAT}, {"b": FLAT, "a": LOGITS}) == "match"
    assert compared({"a": LOGITS, "b": boxes}, {"Identity": boxes, "Identity_1": LOGITS}) == "match"
    assert compared({"a": LOGITS, "pooled": boxes}, {"a": LOGITS}) == "match"
    assert compared({"a": LOGITS, "b": -boxes}, {"a": LOGITS, "c": boxes}) == "doubtful"
    assert compared({"a": LOGITS}, {"a": boxes}) == compared({"a": LOGITS}, {"a": LOGITS.astype("i1")}) == "unchecked"
