"""Data for inputs, as people give it, and what is said of the data that they leave out."""

import numpy as np
import pytest

from droidbench.analysis.checks.proof import cold_rounds
from droidbench.analysis.timing import timing
from droidbench.errors import UsageError
from droidbench.plan.plans import make_plan
from droidbench.record.launch import Launch, Measurement, OutputTensor
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.models import read_model
from droidbench.workloads import inputs, made_up, streams
from droidbench.workloads.given import as_files, given_files
from tests.runner.steppers import stepper_onnx


def tensor(name, dtype, *shape, **fields):
    return TensorInfo(name=name, dtype=dtype, shape=shape, **fields)


def model(*tensors, outputs=(), **operators):
    return ModelInfo(name="net", format="onnx", path="net", inputs=tensors, outputs=outputs, operators=operators)


SPEECH = model(tensor("ids", "int64", -1, -1), tensor("rate", "int64"), tensor("scales", "float32", 3))


def fed(typed, info=SPEECH):
    files = given_files(make_plan("run", ["net"], {"input": as_files(typed)}).models[0].inputs, info)
    shapes = {at: info.inputs[at].shape for at in files} | inputs.shapes_of(files, info)
    return {
        (it := info.inputs[at]).name: np.fromfile(inputs.input_file(it, at, shapes[at], file), it.dtype)
        .reshape(shapes[at])
        .tolist()
        for at, file in files.items()
    }


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("rate=16000", {"rate": 16000}),
        ("scales=0.5,1,2e0", {"scales": [0.5, 1, 2]}),
        ("scales=[0.5, 1, -2]", {"scales": [0.5, 1, -2]}),
        ("scales=2", {"scales": [2, 2, 2]}),
        ("ids=" + ",".join(["7"] * 500), {"ids": [[7] * 500]}),
        ({"rate": 8000, "scales": (1, 2, 3)}, {"rate": 8000, "scales": [1, 2, 3]}),
        ({"ids": [[1, 2], [3, 4]], "rate": np.int32(5)}, {"ids": [[1, 2], [3, 4]], "rate": 5}),
        (np.array([[4, 5]]), {"ids": [[4, 5]]}),
        ({"ids": np.zeros((1, 0), int)}, {"ids": [[]]}),
    ],
    ids=range(9),
)
def test_numbers_and_arrays_reach_their_inputs(typed, expected):
    assert fed(typed) == expected


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_one_file_gives_every_input_by_name_or_in_order(save, tmp_path):
    save(tmp_path / "named.npz", scales=np.ones(3), ids=np.array([[1, 2]], "int32"))
    save(tmp_path / "plain.npz", np.array([[3]]), np.array(9))
    assert fed([tmp_path / "named.npz", "rate=1"]) == {"ids": [[1, 2]], "scales": [1, 1, 1], "rate": 1}
    assert fed(tmp_path / "plain.npz") == {"ids": [[3]], "rate": 9}


def test_a_plan_file_takes_numbers_and_finds_its_files(tmp_path):
    for written in ('["rate=8000", "a.npz"]', "{ rate = 8000, ids = 'a.npy' }"):
        (tmp_path / "plan.toml").write_text(f'model = "net"\ninput = {written}\n')
        rate, file = make_plan("run", [], {}, tmp_path / "plan.toml").models[0].inputs
        assert rate == "rate=8000" and str(tmp_path / "a.np") in file


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("rate=0.5", "whole numbers"),
        ("rate=99999999999999999999999", "whole numbers"),
        ("scales=0,5", "2 numbers do not fill the input scales, which is 3"),
        ("rat=1", "Did you mean rate"),
        ("ids=all.npz", "names its inputs itself"),
        ("absent.npz", "Cannot read absent.npz"),
        ("torn.npz", "torn.npz is damaged"),
        ("floats.npz", "^floats.npz holds float64, and the input ids"),
        ("scales=1e99", "data for scales has values that do not fit"),
        (".", "Give a folder to --samples"),
        ("extra.npz", "no input named 'labels'"),
        ("objects.npz", "Python objects"),
        (["all.npz", "ids=1,2"], "given two"),
        ({"scales": np.array(["a"])}, "no numbers"),
        ({"ids": np.ones((1, 2))}, "holds float64"),
    ],
)
def test_data_that_does_not_fit_is_refused(typed, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("all.npz", ids=np.array([[1]]))
    np.savez("floats.npz", ids=np.ones((1, 2)))
    np.savez("extra.npz", labels=np.array([1]))
    np.savez("objects.npz", ids=np.array([None]))
    (tmp_path / "torn.npz").write_bytes((tmp_path / "all.npz").read_bytes()[:99])
    with pytest.raises(UsageError, match=said):
        fed(typed)


def test_a_tensor_goes_by_the_same_names_in_every_flag():
    """As TensorFlow's converter writes them, where a signature has no alias."""
    info = model(tensor("serving_default_past:0", "float32", 1), outputs=(tensor("present:0", "float32", 1),))
    assert fed("past=2", info) == {"serving_default_past:0": [2]}
    assert streams.carried({"present*": "past*"}, info) == {"present:0": "serving_default_past:0"}
    assert streams.audio_of({"present": 8000}, info).is_output


IDS = tensor("ids", "int64", -1, -1, dim_names=("batch", "length"))
IMAGE = tensor("image", "float32", 1, 3, 8, 8)


@pytest.mark.parametrize(
    ("info", "named"),
    [
        (model(IDS, outputs=(tensor("y", "float32", -1, -1, dim_names=("batch", "length")),), Where=1), None),
        (model(IDS, outputs=(tensor("y", "float32", -1, -1, dim_names=("batch", "time")),)), "ids with 1"),
        (model(IMAGE, tensor("sr", "int64"), If=1), "sr with 1"),
        (model(IMAGE, If=1), None),
        (model(IMAGE, outputs=(tensor("y", "float32", -1, 10),), Conv=1), None),
        (model(IMAGE, multiclass_nms3=1), "image with noise"),
    ],
)
def test_a_made_up_value_that_may_steer_the_work_is_named(info, named):
    shapes = [tuple(map(abs, each.shape)) for each in info.inputs]
    found = [notice.message for notice in made_up.doubts(info, shapes, ())]
    assert [f"filled {named}." in message and "--input" in message for message in found] == [True] * bool(named)
    assert not list(made_up.doubts(info, shapes, range(2)))


CACHED = model(
    *(tensor(f"past.{n}.key", "float32", 1, -1) for n in (0, 1)),
    outputs=(tensor("logits", "float32", 1, 9, 9), *(tensor(f"present.{n}.key", "float32", 1, -1) for n in (0, 1))),
)


def test_a_star_carries_every_layers_cache():
    assert streams.carried({"present.*": "past.*"}, CACHED) == {f"present.{n}.key": f"past.{n}.key" for n in (0, 1)}


@pytest.mark.parametrize(
    ("source", "target", "said"),
    [
        ("past.0.key", "present.0.key", "The output comes first"),
        ("present.*", "past.0.key", "alike on both sides"),
        ("present.*", "cache.*", "no input named 'cache.0.key'"),
        ("logits", "past.0.key", "two that agree"),
    ],
)
def test_a_carry_that_cannot_be_is_refused(source, target, said):
    with pytest.raises(UsageError, match=said):
        streams.carried({source: target}, CACHED)


@pytest.mark.parametrize(
    ("shape", "seconds"), [((1, 1, 1, 8000), 0.5), ((1, 8000, 2), 0.5), ((4, 8000), 2), ((8000,), 0.5)]
)
def test_the_real_time_factor_is_the_time_taken_for_a_second_of_audio(shape, seconds):
    outputs = (OutputTensor(name="y", dtype="float32", shape=shape),)
    found = streams.Audio(True, 0, 16000).measured(Measurement(rounds_ms=(90, 100, 900), outputs=outputs), [[]])
    assert found.metrics == {"audio_s": (seconds,), "real_time_factor": (pytest.approx(0.1 / seconds),)}


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("MiniLM/onnx", "MiniLM"),
        (f"models--Xenova--MiniLM-v2/snapshots/{'a' * 40}/onnx", "MiniLM-v2"),
        ("served/2", "served"),
        ("Downloads", "model"),
    ],
)
def test_a_file_called_model_is_named_by_its_folder(folder, name, tmp_path):
    (tmp_path / folder).mkdir(parents=True)
    assert read_model(stepper_onnx(tmp_path).rename(tmp_path / folder / "model.onnx")).name == name


def test_a_slow_shape_that_comes_first_is_no_cold_start():
    launch = Launch(case="a", measurement=Measurement(rounds_ms=(101, 1, 1, 100, 1, 1, 99, 1, 1), input_sets=3))
    assert not list(cold_rounds([launch], was_launched=True))
    assert timing([launch], []).latency_ms == 34
