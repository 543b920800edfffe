"""How samples become a model's inputs, and which are refused."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.plan.plans import make_plan
from droidbench.progress import Reporter
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.workloads.arrays import read_arrays
from droidbench.workloads.samples.feed import pack
from droidbench.workloads.samples.fitting import Fitter, Recipe
from droidbench.workloads.samples.folder import read_folder
from droidbench.workloads.samples.saving import save_samples

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
IDS = {"dtype": "int32", "shape": (-1, -1), "dim_names": ("batch", "length")}
GOOD = {"ids": [[1, 2]], "mask": [[1, 1]]}


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


def model(*inputs, **one):
    return ModelInfo(name="net", format="onnx", path="net", inputs=inputs or (TensorInfo(name="x", **one),))


TEXT = model(TensorInfo(name="serving_default_ids:0", **IDS), TensorInfo(name="input_1", alias="mask", **IDS))


def fitted(folder, info, **recipe):
    fitter = Fitter(info, Recipe(quantised=[info], **recipe))
    arrays = [fitter.fit(sample) for sample in read_folder(folder, Reporter()).samples]
    return arrays[0], {notice.code for notice in fitter.notices()}


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (None, PICTURE / 255),
        ("-1..1", PICTURE / 127.5 - 1),
        ("imagenet", (PICTURE / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]),
        ("0..255:bgr:mean=104,117,123", PICTURE[..., ::-1] - np.array([104, 117, 123])),
    ],
)
def test_pixels_are_normalised_as_asked_and_a_default_is_warned_of(tmp_path, pixels, expected):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    (first,), said = fitted(tmp_path, model(dtype="float32", shape=(-1, 3, -1, -1)), pixels=pixels)
    np.testing.assert_allclose(first, [expected.transpose(2, 0, 1)], atol=1e-5)
    assert (first.dtype, said) == (np.float32, set() if pixels else {"pixels_assumed"})


def test_an_image_takes_the_input_s_size_channels_and_type(tmp_path):
    (image := Image.fromarray(PICTURE)).save(tmp_path / "a.PNG")
    (raw,), said = fitted(tmp_path, model(dtype="uint8", shape=(1, 4, 5, 3)))
    assert np.array_equal(raw[0], image.resize((5, 4), Image.Resampling.BILINEAR)) and not said
    assert fitted(tmp_path, model(shape=(1, 1, 4, -1)), size=(9, 7))[0][0].shape == (1, 1, 4, 7)
    (levels,), _ = fitted(tmp_path, model(dtype="int8", shape=(1, 6, 8, 3), scale=1 / 255, zero_point=-128))
    assert np.array_equal(levels[0], PICTURE.astype(int) - 128)


@pytest.mark.parametrize(("scale", "is_warned"), [(0.01, False), (0.001, True), (1, True)])
def test_samples_that_miss_a_quantised_input_s_range_are_warned_of(tmp_path, scale, is_warned):
    np.save(tmp_path / "a.npy", values := np.linspace(-1, 1, 8))
    (levels,), said = fitted(tmp_path, model(dtype="uint8", shape=(1, 8), scale=scale, zero_point=128))
    assert np.array_equal(levels[0], np.clip(np.rint(values / scale) + 128, 0, 255))
    assert ("samples_out_of_range" in said) == is_warned


def test_quantised_samples_are_kept_for_their_model_and_turned_back_for_a_float_one(tmp_path):
    np.save(tmp_path / "a.npy", levels := np.array([[0, 100, 255]], np.uint8))
    quantised = model(dtype="uint8", shape=(1, 3), scale=0.3, zero_point=100)
    assert np.array_equal(fitted(tmp_path, quantised)[0][0], levels)
    sample, floats = read_folder(tmp_path, Reporter()).typical, model(shape=(1, 3))
    np.testing.assert_allclose(Fitter(floats, Recipe(quantised=[quantised])).fit(sample)[0], [[-30, 0, 46.5]])
    with pytest.raises(UsageError, match="different scales"):
        Fitter(floats, Recipe(quantised=[quantised, model(dtype="uint8", shape=(1, 3), scale=1)])).fit(sample)


def test_arrays_go_to_inputs_by_any_of_their_names_and_may_lack_a_batch(tmp_path):
    np.savez(tmp_path / "a.npz", mask=[1, 0], ids=[5, 6], label=3)
    (ids, mask), said = fitted(tmp_path, TEXT)
    assert (ids.tolist(), mask.tolist(), ids.dtype, said) == ([[5, 6]], [[1, 0]], np.int32, {"samples_adapted"})


def test_an_input_that_is_given_as_one_number_takes_each_sample_s_length(tmp_path):
    np.save(tmp_path / "a.npy", [5, 6, 7])
    assert [each.tolist() for each in fitted(tmp_path, TEXT, given={"mask": np.array(1)})[0]] == [
        [[5, 6, 7]],
        [[1] * 3],
    ]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": [[1, 2]]}, "no array for the input mask"),
        (GOOD | {"ids": [[1.5, 2]]}, "holds float64, .* takes int32"),
        (GOOD | {"ids": [[1, 2**40]]}, "runs from 1 to .* takes int32"),
        (GOOD | {"ids": [["a", "b"]]}, "holds str"),
        (GOOD | {"ids": [[[1, 2]]]}, "is 1x1x2"),
        (GOOD | {"ids": [[1, 2, 3]]}, "has length 3 in .* and 2 in"),
        (GOOD | {"ids": np.array([{}])}, "Python objects"),
        ({}, "holds no arrays"),
    ],
)
def test_a_bad_sample_is_refused_by_name(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **GOOD)
    np.savez(tmp_path / "bad one.npz", **arrays)
    with pytest.raises(UsageError, match=f"bad one.npz.* {message}"):
        pack(read_folder(tmp_path, Reporter()), TEXT, Recipe(), Reporter())


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("b.npy", lambda path: np.save(path, np.full((3, 6, 8), np.nan)), "holds NaN"),
        ("b.npy", lambda path: np.save(path, np.full((3, 6, 8), 1e6)), "takes float16"),
        ("b.npy", lambda path: np.save(path, PICTURE), "holds uint8"),
        ("b.npy", lambda path: path.write_bytes(b""), "not a NumPy file"),
        ("b.npy", lambda path: path.write_bytes(path.with_name("a.npy").read_bytes()[:-9]), "damaged"),
        ("b.jpg", lambda path: path.write_text("<html>"), "not an image"),
        ("b.png", lambda path: path.write_bytes(path.with_name("a.png").read_bytes()[:-60]), "cannot be decoded"),
        ("b.npy", lambda path: path.symlink_to("gone"), "not a file"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, name, write, message):
    np.save(tmp_path / "a.npy", PICTURE / 255)
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    write(tmp_path / name)
    with pytest.raises(UsageError, match=f"{name}.* {message}"):
        pack(read_folder(tmp_path, Reporter()), model(dtype="float16", shape=(1, 3, 6, 8)), Recipe(), Reporter())


def test_subfolders_are_read_and_the_typical_sample_is_of_median_size(tmp_path):
    for name, length in (("cat/a", 9), ("dog/a", 4), ("b", 1), (".hidden/a", 2), ("._b", 2)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / f"{name}.npy", np.zeros(length))
    (tmp_path / "labels.txt").touch()
    found = read_folder(tmp_path, Reporter())
    assert ([each.name for each in found.samples], found.typical.size) == (["b.npy", "cat/a.npy", "dog/a.npy"], 4)


def test_memory_does_not_grow_with_the_samples(tmp_path):
    def peak_bytes(count):
        tracemalloc.start()
        try:
            folder = save_samples(np.full((3, 64, 64), number, np.float32) for number in range(count))
            pack(read_folder(folder, Reporter()), model(shape=(1, 64, 64, 3)), Recipe(), Reporter())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(100) < peak_bytes(10) + 10 * 3 * 64 * 64 * 4


def test_too_many_bytes_are_refused_before_any_is_written(tmp_path, monkeypatch):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    monkeypatch.setattr(limits, "SWEEP_BYTES", 1000)
    with pytest.raises(UsageError, match="1,200 bytes of samples for net"):
        pack(read_folder(tmp_path, Reporter()), model(shape=(1, 3, 10, 10)), Recipe(), Reporter())


def test_python_s_rows_and_columns_give_one_folder():
    rows = save_samples(iter([{"file": [1], "mask": [2]}, {"file": [3, 4], "mask": [5, 6]}]))
    assert rows == save_samples({"file": [[1], [3, 4]], "mask": [[2], [5, 6]]})
    assert read_arrays(rows / "00001.npz")["file"].tolist() == [3, 4]
    assert read_arrays(save_samples(np.eye(3)) / "00002.npy")[""].tolist() == [0, 0, 1]


@pytest.mark.parametrize("samples", [[], 5, np.array(5), ["a.png"], [[[1], [2, 3]]], {"a": [1], "b": [1, 2]}, {"a": 1}])
def test_python_s_other_values_are_refused(samples):
    with pytest.raises(UsageError, match="Give a folder"):
        save_samples(samples)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("run", {"min_cosine": 0.9}, "nothing to compare with"),
        ("run", {"reference": "r", "min_agreement": 99}, "like 98%"),
        ("run", {"reference": "r", "min_cosine": "nan"}, "from 0 to 1"),
        ("run", {"pixels": "0..1"}, "for the images of --samples"),
        ("run", {"samples": "s", "pixels": "0-1"}, "Give one of"),
        ("run", {"samples": "s", "pixels": "mean=123,117,104"}, "Perhaps 0..255:mean"),
        ("profile", {"reference": "r"}, "measures no accuracy"),
        ("pipeline", {"samples": "s"}, "for `droidbench run`"),
    ],
)
def test_settings_that_mean_nothing_are_refused(kind, settings, message):
    with pytest.raises(UsageError, match=message):
        make_plan(kind, ["m"], settings)
