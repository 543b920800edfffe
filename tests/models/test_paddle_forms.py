"""Every way in which people have a Paddle model, and every file that they mistake for a model."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from droidbench.errors import UsageError
from droidbench.models.architectures import mnist, tiny
from droidbench.record.model import TensorInfo
from droidbench.runtimes import models, samples
from droidbench.runtimes.models import opaque, read_model
from droidbench.runtimes.paddle.sample import PaddleGraph, write_paddle
from tests.real_models import tiny_nb

INPUT = TensorInfo(name="input", dtype="float32", shape=(-1, 3, 32, 32))
PIR = '{"base_code":{"magic":"pir","trainable":false,"version":1},"program":{}}'


@pytest.fixture
def folder(tmp_path):
    write_paddle(tiny(), tmp_path / "我的 net")
    return tmp_path / "我的 net"


@pytest.mark.parametrize(
    ("graph", "weights", "typed", "name"),
    [
        ("inference.pdmodel", "inference.pdiparams", ".", "我的 net"),
        ("inference.pdmodel", "inference.pdiparams", "inference.pdmodel", "我的 net"),
        ("inference.pdmodel", "inference.pdiparams", "inference.pdiparams", "我的 net"),
        ("inference.pdmodel", "inference.pdiparams", "inference", "我的 net"),
        ("det.v2.pdmodel", "det.v2.pdiparams", "det.v2", "det.v2"),
        ("model.pdmodel", "model.pdiparams", ".", "我的 net"),
        ("__model__", "__params__", ".", "我的 net"),
        ("__model__", "params", "__model__", "我的 net"),
        ("model", "params", "params", "我的 net"),
    ],
)
def test_a_pair_is_found_from_any_of_its_names(folder, graph, weights, typed, name):
    (folder / "inference.pdmodel").rename(folder / graph)
    (folder / "inference.pdiparams").rename(folder / weights)
    for litter in ("._inference.pdmodel", "inference.pdiparams.info", "opt.nb", "inference.yml"):
        (folder / litter).write_bytes(b"litter")
    info = read_model(folder / typed)
    assert (info.name, info.format, info.inputs, info.precision) == (name, "paddle", (INPUT,), "fp32")
    assert info.files == (info.path, info.params) == (str(folder / graph), str(folder / weights))
    assert info.outputs == (TensorInfo(name="output", dtype="float32", shape=(-1, 4, 16, 16)),)
    assert info.operators == {"conv2d": 3, "depthwise_conv2d": 1, "elementwise_add": 4, "pool2d": 1, "relu": 2}


def test_a_file_for_each_weight(tmp_path):
    write_paddle(tiny(), tmp_path, combined=False)
    info = read_model(tmp_path)
    assert (info.params, info.inputs) == (None, (INPUT,))
    assert set(info.files) == set(map(str, tmp_path.iterdir()))
    Path(info.files[-1]).unlink()
    with pytest.raises(UsageError, match=f"{Path(info.files[-1]).name}' of .* is missing"):
        read_model(tmp_path)


def test_weights_elsewhere_are_named(folder, tmp_path):
    weights = (folder / "inference.pdiparams").rename(tmp_path / "w.bin")
    with pytest.raises(UsageError, match=r"Put inference\.pdiparams beside it"):
        read_model(folder)
    assert read_model(folder, weights).params == str(weights)


def test_links_keep_their_names(folder, tmp_path):
    for number, file in enumerate(sorted(folder.iterdir())):
        file.symlink_to(file.rename(tmp_path / f"blob{number}"))
    assert read_model(folder / "inference.pdmodel").params == str(folder / "inference.pdiparams")


def test_inputs_are_in_the_order_of_their_positions(tmp_path):
    graph = PaddleGraph()
    inputs = [("z", "float32", (-1, 3, -1, -1)), ("a", "int64", (1, 5)), ("m", "bool", ())]
    names = [graph.input(name, shape, dtype) for name, dtype, shape in inputs]
    info = read_model(graph.save(tmp_path, names))
    assert [(tensor.name, tensor.dtype, tensor.shape) for tensor in info.inputs] == inputs


@pytest.mark.parametrize("kind", ["fake_quantize_moving_average_abs_max", "quantize_linear"])
def test_a_quantised_graph_is_int8(tmp_path, kind):
    graph = PaddleGraph()
    y = graph.operator(kind, {"X": graph.input("x", (1, 4))}, {"Out": graph.variable((1, 4))})
    assert read_model(graph.save(tmp_path, [y])).precision == "int8"


def test_weights_that_are_short_or_anothers_are_refused(folder, tmp_path):
    weights = folder / "inference.pdiparams"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(UsageError, match=r"weights .* cut short"):
        read_model(folder)
    write_paddle(mnist(), tmp_path / "other")
    with pytest.raises(UsageError, match=r"holds 6 tensors, but inference\.pdmodel needs 8"):
        read_model(folder, tmp_path / "other/inference.pdiparams")


def test_a_weight_outside_the_folder_is_refused(tmp_path):
    graph = PaddleGraph()
    graph.variable((1,), name="../secret", weight=True)
    folder = graph.save(tmp_path / "m", [graph.constant(np.ones(1, np.float32))], combined=False)
    (tmp_path / "secret").write_bytes(b"x")
    with pytest.raises(UsageError, match="outside its folder"):
        read_model(folder)


@pytest.mark.parametrize("typed", [".", "inference.json", "inference.pdiparams", "inference"])
def test_paddle_3_gets_the_export_advice(folder, typed):
    (folder / "inference.pdmodel").unlink()
    (folder / "inference.json").write_text(PIR, encoding="utf-8")
    with pytest.raises(UsageError, match=r"Paddle 3.*FLAGS_enable_pir_api=0"):
        read_model(folder / typed)


def test_an_export_made_on_that_advice_is_preferred(folder):
    (folder / "inference.json").write_text(PIR, encoding="utf-8")
    assert read_model(folder).inputs == (INPUT,)


def test_an_unclear_folder_is_not_guessed_at(folder):
    with pytest.raises(UsageError, match="Name the folder that does, such as"):
        read_model(folder.parent)
    shutil.copy(folder / "inference.pdmodel", folder / "second.pdmodel")
    with pytest.raises(UsageError, match=r"several models: inference\.pdmodel, second\.pdmodel"):
        read_model(folder)


@pytest.mark.parametrize("name", ["m.onnx", "m.tflite", "m.nb", "m.pdmodel", "m"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html><html>", "a web page"),
        (gzip.compress(b"x", mtime=0), "Unpack it"),
        (b"PK\3\4" + bytes(30), "PyTorch checkpoint"),
        (b"\x80\4\x95" + bytes(30), "training checkpoint"),
        (b"7767517\n1 1\n", "--program benchncnn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_people_have_in_place_of_a_model_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UsageError, match=message):
        read_model(tmp_path / name)


@pytest.mark.parametrize("format", ["onnx", "tflite", "nb"])
def test_a_format_is_known_without_its_suffix_and_a_wrong_suffix_is_refused(tmp_path, format):
    model = tiny_nb() if format == "nb" else samples.model(f"tiny.{format}")
    assert read_model(Path(shutil.copy(model, tmp_path / "download"))).format == format
    assert read_model(Path(shutil.copy(model, tmp_path / f"M.{format.upper()}"))).format == format
    for wrong in {"onnx", "tflite", "nb", "pdmodel"} - {format}:
        with pytest.raises(UsageError, match=rf"Rename it to end in \.{format}"):
            read_model(Path(shutil.copy(model, tmp_path / f"m.{wrong}")))


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "m.onnx")
    with pytest.raises(UsageError, match="is not a file"):
        read_model(tmp_path / "m.onnx")


def test_any_folder_can_go_unread_up_to_a_limit(folder, monkeypatch):
    assert opaque(folder).files == tuple(sorted(map(str, folder.iterdir())))
    assert opaque(folder / "inference.pdiparams").format == "opaque"
    with pytest.raises(UsageError, match="no model at"):
        opaque(folder / "absent")
    monkeypatch.setattr(models, "MAX_OPAQUE_FILES", 1)
    with pytest.raises(UsageError, match="past the limit"):
        opaque(folder)
