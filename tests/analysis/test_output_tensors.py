import numpy as np
import pytest

from droidbench.analysis.outputs import check_outputs
from droidbench.record.model import ModelInfo

RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(size=(1, 1000)).astype(np.float32)
# Random weights give probabilities that hardly differ, where a plain relative error would forgive anything.
FLAT = (0.001 + LOGITS * 5e-5).astype(np.float32)


def verdict(ours, reference, precision="fp32", operators=()):
    info = ModelInfo(name="net", format="onnx", path="", operators=dict.fromkeys(operators, 1))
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
