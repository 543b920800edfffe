"""Every step against NumPy, under ASan and UBSan."""

import numpy as np
import pytest
from PIL import Image

from tests import pipelines
from tests.pipelines import noise

IMAGES = [noise(1, 37, 53), noise(2, 64, 29), noise(3, 21, 21)]
ALIKE = [noise(seed, 11, 17) for seed in (4, 5, 6)]


@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
def test_read_gives_each_image_in_its_color(run, color):
    found = list(run(f'{{ op = "read", color = "{color}" }}', IMAGES).values())
    for result, image in zip(found, IMAGES, strict=True):
        if color == "gray":
            np.testing.assert_allclose(result, image @ [[0.299], [0.587], [0.114]], atol=0.51)
        else:
            np.testing.assert_array_equal(result, image[..., ::-1] if color == "bgr" else image)


@pytest.mark.parametrize(("height", "width"), [(16, 24), (100, 131), (1, 1), (21, 21), (3, 200), (200, 3)])
def test_resize_is_bilinear(run, height, width):
    images = [*IMAGES, noise(7, 1, 1), noise(8, 1, 9)]
    found = run(
        f'{{ op = "read" }}, {{ op = "resize", width = {width}, height = {height} }}, {{ op = "batch" }}', images
    )
    expected = np.stack([pipelines.resize(image, height, width) for image in images])
    np.testing.assert_allclose(found["batch"], expected, atol=0.63)  # a half for rounding, the rest for 11-bit weights


def test_enlarging_agrees_with_pillow(run):
    found = run('{ op = "read", color = "gray" }, { op = "resize", width = 90, height = 70 }', IMAGES[:1])
    expected = Image.fromarray(IMAGES[0]).convert("L").resize((90, 70), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(found["resize"][..., 0], np.asarray(expected, float), atol=1)


def test_resize_by_the_short_side_keeps_each_aspect(run):
    found = run('{ op = "read" }, { op = "resize", short = 10 }', IMAGES)
    for result, image, size in zip(found.values(), IMAGES, [(10, 14), (22, 10), (10, 10)], strict=True):
        np.testing.assert_allclose(result, pipelines.resize(image, *size), atol=0.63)


def test_crop_is_centred_on_each_image(run):
    found = run('{ op = "read" }, { op = "crop", width = 20, height = 9 }, { op = "batch" }', IMAGES)
    expected = [IMAGES[0][14:23, 16:36], IMAGES[1][27:36, 4:24], IMAGES[2][6:15, 0:20]]
    np.testing.assert_array_equal(found["batch"], expected)


def test_crop_moves_at_each_repetition(run):
    crop = '{ op = "crop", width = 5, height = 4, x = 1, y = 2, shift = [3, 5] }'
    steps = f'{{ op = "read" }}, {{ name = "lines", repeat = 4, steps = [{crop}, {{ op = "batch" }}] }}'
    np.testing.assert_array_equal(run(steps, IMAGES)["batch"], [image[17:21, 10:15] for image in IMAGES])


def test_crop_takes_floats(run):
    steps = '{ op = "read" }, { op = "normalize", scale = 1 }, { op = "crop", width = 4, height = 3, x = 13, y = 8 }'
    np.testing.assert_array_equal(run(steps, ALIKE[:1])["crop"], ALIKE[0][8:, 13:].astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("scale = 1", lambda x: x),
        ("mean = 0.5, std = 0.25", lambda x: (x / 255 - 0.5) / 0.25),
        ("mean = [0.1, 0.5, 0.9], std = [0.2, 0.3, 0.4]", lambda x: (x / 255 - [0.1, 0.5, 0.9]) / [0.2, 0.3, 0.4]),
        ("scale = 1, mean = [104, 117, 123]", lambda x: x - np.array([104, 117, 123])),
    ],
)
def test_normalize(run, settings, expected):
    found = run(f'{{ op = "read" }}, {{ op = "normalize", {settings} }}, {{ op = "batch" }}', ALIKE)["batch"]
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected(np.stack(ALIKE)), atol=1e-5)


@pytest.mark.parametrize("order", [("to-chw", "batch"), ("batch", "to-chw")])
@pytest.mark.parametrize("first", ["", '{ op = "normalize", scale = 1 },'])
def test_to_chw_and_batch_in_either_order(run, first, order):
    found = run(f'{{ op = "read" }}, {first} {{ op = "{order[0]}" }}, {{ op = "{order[1]}" }}', ALIKE)
    np.testing.assert_array_equal(found[order[1]], np.stack(ALIKE).transpose(0, 3, 1, 2))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64"])
def test_to_chw_takes_a_models_output(after_model, tmp_path, dtype):
    head = np.arange(2 * 3 * 4 * 5).reshape(2, 3, 4, 5).astype(dtype)
    found = pipelines.outputs(after_model('{ op = "to-chw" }', head), tmp_path)
    np.testing.assert_array_equal(found["to-chw"], head.transpose(0, 3, 1, 2), strict=True)


@pytest.mark.parametrize(
    ("dtype", "shape", "k"),
    [
        ("float32", (3, 1000), 5),
        ("float32", (9,), 9),
        ("float32", (2, 30, 1, 1), 1),
        ("uint8", (3, 999), 40),
        ("int8", (2, 300), 7),
    ],
)
def test_top_k_is_a_stable_sort(after_model, tmp_path, dtype, shape, k):
    scores = np.random.default_rng(0).uniform(-128 * (dtype != "uint8"), 127, shape).astype(dtype)
    found = pipelines.outputs(after_model(f'{{ op = "top-k", k = {k} }}', scores), tmp_path)
    rows = scores.reshape(len(scores) if scores.ndim > 1 else 1, -1).astype(float)
    classes = np.argsort(-rows, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(found["top-k.classes"], classes)
    np.testing.assert_array_equal(found["top-k.scores"], np.take_along_axis(rows, classes, axis=1))


@pytest.mark.parametrize("blank", [0, 2, -1])
def test_ctc_drops_repeats_and_blanks(after_model, tmp_path, blank):
    scores = np.random.default_rng(1).random((4, 30, 4), np.float32)
    scores[3, :, blank] = 2  # an empty line
    found = pipelines.outputs(after_model(f'{{ op = "ctc-decode", blank = {blank} }}', scores), tmp_path)
    for row, (labels, score) in enumerate(pipelines.ctc(scores, blank % 4)):
        assert found["ctc-decode.labels"][row].tolist() == labels + [-1] * (30 - len(labels))
        assert found["ctc-decode.scores"][row] == pytest.approx(score)


def test_ctc_keeps_a_letter_twice_across_a_blank(after_model, tmp_path):
    scores = np.eye(3, dtype=np.float32)[[[1, 1, 0, 1, 2, 2, 0]]]
    found = pipelines.outputs(after_model('{ op = "ctc-decode" }', scores), tmp_path)
    assert found["ctc-decode.labels"].tolist() == [[1, 1, 2, -1, -1, -1, -1]]


def test_a_decoder_does_not_hide_a_models_nans(after_model):
    scores = np.ones((1, 10), np.float32)
    scores[0, 9] = np.nan
    lines = after_model('{ op = "top-k", k = 2 }', scores)
    assert sum(line["nan_count"] for line in lines if line["type"] == "output") == 1


def test_two_steps_of_one_model_keep_their_own_outputs(run, tmp_path):
    pipelines.echo_model(tmp_path / "echo.onnx", x=((4, 4, 3), "uint8"))
    steps = """
        { op = "read" },
        { op = "crop", width = 4, height = 4, x = 0, y = 0 },
        { op = "model", name = "left", path = "echo.onnx" },
        { op = "crop", width = 4, height = 4, x = 9, y = 0, input = "read" },
        { op = "model", name = "right", path = "echo.onnx" },
        { op = "batch", input = ["left", "right"] },"""
    np.testing.assert_array_equal(run(steps, ALIKE[:1])["batch"], [ALIKE[0][:4, :4], ALIKE[0][:4, 9:13]])


def test_constants_fill_a_models_other_inputs(run, tmp_path):
    inputs = {"shape": ((-1, 2), "float32"), "x": ((-1, 11, 17, 3), "uint8"), "count": ((-1, 3), "int64")}
    pipelines.echo_model(tmp_path / "echo.onnx", **inputs)
    model = '{ op = "model", path = "echo.onnx", constants = { shape = [11, 17.5], count = 7 } }'
    found = run(f'{{ op = "read" }}, {{ op = "batch" }}, {model}', ALIKE)
    assert found["model.shape_out"].tolist() == [[11, 17.5]] * 3
    np.testing.assert_array_equal(found["model.count_out"], np.full((3, 3), 7, np.int64), strict=True)
    np.testing.assert_array_equal(found["model.x_out"], ALIKE)


def test_stages_come_in_order_and_the_outermost_is_the_round(runner, tmp_path):
    pipelines.echo_model(tmp_path / "echo.onnx", x=((6, 8, 3), "uint8"))
    steps = """
        { op = "read" },
        { name = "行 \\"1\\"", repeat = 2, steps = [
            { op = "model", path = "echo.onnx" },
            { op = "to-chw", repeat = 2 }] },"""
    folder = pipelines.packed(pipelines.write(tmp_path, steps))
    _, lines = pipelines.launch(runner, folder, tmp_path, "--option", "busy_us", "300")
    stages = [line for line in lines if line["type"] == "stage"]
    each = [("model", 3, 5), ("to-chw", 3, 6), ("to-chw", 3, 6)]
    expected = [("test", 1, 1), ("read", 2, 3), ('行 "1"', 2, 4), *each, *each]
    assert [(s["name"], s["level"], s["source"]) for s in stages] == [
        (n, v, f"test.toml:{at}") for n, v, at in expected
    ]
    (rounds,) = (line["ns"] for line in lines if line["type"] == "rounds")
    assert stages[0]["mean_ms"] == pytest.approx(np.mean(rounds) / 1e6)
    assert min(stages[3]["mean_ms"], stages[6]["mean_ms"]) >= 0.3
    assert sum(stage["mean_ms"] for stage in stages[3:]) <= stages[2]["mean_ms"] <= stages[0]["mean_ms"]
