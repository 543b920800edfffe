"""The arithmetic of accuracy, on outputs that are written out."""

import numpy as np
import pytest

from droidbench.analysis.checks.agreement import Agreement
from droidbench.analysis.checks.minimums import cosine_text
from droidbench.record.model import TensorInfo

RANDOM = np.random.default_rng(0)
SCORES = np.array([[0.1, 0.7, 0.2]], np.float32)


def judged(*samples, ours=(), theirs=()):
    """A sample is our outputs and the reference's, by name."""
    sides = [
        given or [TensorInfo(name=name) for name in side]
        for given, side in zip((ours, theirs), samples[0], strict=True)
    ]
    agreement = Agreement(*sides, "ref")
    for number, (left, right) in enumerate(samples):
        agreement.add(f"s{number}", list(left.values()), list(right.values()))
    return agreement.result(), {each.code: each.message for each in agreement.notices()}


def cosine(left, right):
    return float(np.vdot(left, right) / np.linalg.norm(left) / np.linalg.norm(right))


def test_each_figure_is_the_worst_output_s_over_samples_of_any_shape():
    truths = [{"a": RANDOM.normal(size=(1, n, 8)), "b": RANDOM.normal(size=(1, n, 8))} for n in (2, 5, 9)]
    noise = {"a": 0.01, "b": 0.3}
    ours = [{name: y + noise[name] * RANDOM.normal(size=y.shape) for name, y in each.items()} for each in truths]
    cosines = [cosine(left["b"], right["b"]) for left, right in zip(ours, truths, strict=True)]
    accuracy, said = judged(*zip(ours, truths, strict=True))
    assert (accuracy.cosine_mean, accuracy.cosine_min) == pytest.approx((np.mean(cosines), min(cosines)))
    assert accuracy.max_abs_error == max(abs(x["b"] - y["b"]).max() for x, y in zip(ours, truths, strict=True))
    assert (accuracy.worst_output, accuracy.worst_sample) == ("b", f"s{np.argmin(cosines)}")
    assert (accuracy.samples, accuracy.top1_agreement, said) == (3, None, {})


def test_a_quantised_output_is_converted_by_its_scale():
    levels = TensorInfo(name="y", dtype="int8", scale=0.1, zero_point=-128)
    accuracy, _ = judged(({"y": np.array([[-127, -121, -126]], np.int8)}, {"y": SCORES}), ours=[levels])
    assert (accuracy.cosine_min, accuracy.max_abs_error) == pytest.approx((1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "shape", "is_softmax", "agreement"),
    [
        ("y", (1, 10), False, 0.5),
        ("y", (4, 10), False, 0.5),
        ("y", (1, 10, 1, 1), False, 0.5),
        ("y", (1, 6, 10), True, 0.5),
        ("logits", (1, 6, 10), False, 0.5),
        ("y", (1, 6, 10), False, None),
        ("sentence_embedding", (1, 10), False, None),
        ("scores", (1, 896, 1), False, None),
        ("y", (1, 1, 6, 10), False, None),
        ("y", (4, 1), False, None),
    ],
)
def test_top_classes_are_compared_where_an_output_looks_like_class_scores(name, shape, is_softmax, agreement):
    truth = np.exp(RANDOM.normal(size=shape))
    truth = truth / truth.sum(-1, keepdims=True) if is_softmax else truth
    accuracy, _ = judged(({name: truth}, {name: truth}), ({name: -truth}, {name: truth}))
    assert accuracy.top1_agreement == agreement


def test_an_output_whose_length_changes_is_not_class_scores():
    assert judged(*(({"y": each}, {"y": each}) for each in (SCORES, SCORES.repeat(2, 1))))[0].top1_agreement is None


def test_labels_agree_or_do_not_and_have_no_cosine():
    accuracy, _ = judged(({"y": np.array([7, 8, 9, 0], np.int32)}, {"y": np.array([7, 8, 9, 1])}))
    assert (accuracy.top1_agreement, accuracy.cosine_min) == (0.75, None)


def test_outputs_are_matched_by_name_then_by_shape_with_their_channels_moved():
    a, b, image = RANDOM.normal(size=(1, 4)), RANDOM.normal(size=(1, 4)), RANDOM.normal(size=(1, 3, 5, 6))
    ours = {"Identity": image.transpose(0, 2, 3, 1), "b": b, "a": a.ravel()}
    accuracy, said = judged((ours, {"a": a, "b": b, "mask": image}))
    assert (accuracy.cosine_min, accuracy.max_abs_error, said) == (1, 0, {})


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ({"y": SCORES, "extra": SCORES.repeat(2)}, {"y": SCORES}, "leaves out extra"),
        ({"p": SCORES, "q": SCORES}, {"r": SCORES, "s": SCORES}, "by their order alone"),
        ({"y": SCORES[:, :1], "z": SCORES}, {"y": 2 * SCORES[:, :1], "z": SCORES}, "sees only its sign"),
    ],
)
def test_a_figure_that_tells_only_part_says_so(ours, theirs, message):
    accuracy, said = judged((ours, theirs))
    assert accuracy.cosine_min == pytest.approx(1) and message in said["accuracy_partial"]


@pytest.mark.parametrize(
    ("ours", "theirs", "code", "message"),
    [
        (SCORES[:, :2], SCORES, "accuracy_unknown", "s1, output y is 1x2, and 1x3 in ref"),
        (SCORES * np.nan, SCORES, "wrong_output", "s1, output y holds NaN"),
        (SCORES * np.inf, SCORES, "wrong_output", "s1, output y holds NaN or infinity"),
        (SCORES, SCORES * np.nan, "accuracy_unknown", "s1, the reference ref gives NaN"),
    ],
)
def test_one_sample_that_cannot_be_compared_leaves_no_figures(ours, theirs, code, message):
    same = ({"y": SCORES}, {"y": SCORES})
    accuracy, said = judged(same, ({"y": ours}, {"y": theirs}), same)
    assert (accuracy.samples, accuracy.cosine_mean, accuracy.top1_agreement) == (3, None, None)
    assert message in said[code]


def test_integers_with_no_scale_are_not_set_against_floats():
    accuracy, said = judged(({"y": (SCORES * 255).astype(np.uint8)}, {"y": SCORES}))
    assert accuracy.cosine_min is None and "no scale" in said["accuracy_unknown"]


def test_zeros_and_masked_values_have_a_cosine():
    masked = np.array([[1.0, -np.inf, 2.0]])
    assert judged(({"y": 0 * SCORES}, {"y": 0 * SCORES}), ({"y": masked}, {"y": masked}))[0].cosine_min == 1
    assert judged(({"y": 0 * SCORES}, {"y": SCORES}))[0].cosine_min == 0


def test_a_scalar_and_an_empty_output_are_compared():
    outputs = {"score": np.array(0.5), "cache": np.zeros((1, 0, 4))}
    assert judged((outputs | {"score": np.array(0.25)}, outputs))[0].max_abs_error == 0.25


def test_a_cosine_is_never_rounded_up_to_a_minimum():
    assert list(map(cosine_text, (0.97999, 0.98, 0.99999953, 1, -0.5))) == [
        *("0.9799", "0.9800", "0.9999995", "1.0000", "-0.5000")
    ]


def test_an_empty_output_is_no_sign_of_agreement():
    nothing, ours, theirs = {"y": np.zeros(0)}, {"y": np.array([1.0, 0])}, {"y": np.array([1.0, 1])}
    accuracy, said = judged((nothing, nothing))
    assert accuracy.cosine_min is None and "empty for every sample" in said["accuracy_partial"]
    assert judged((nothing, nothing), (ours, theirs))[0].cosine_mean == pytest.approx(0.5**0.5)


@pytest.mark.parametrize(("ours", "expected"), [(0.01, None), (0.99, 1), (-0.99, -1)])
def test_a_lone_number_of_the_right_sign_has_no_cosine_unless_it_is_exact(ours, expected):
    accuracy, _ = judged(({"y": np.array([[ours]])}, {"y": np.array([[0.99]])}))
    assert (accuracy.cosine_min, accuracy.max_abs_error) == (expected, pytest.approx(0.99 - ours))
