"""`droidbench inspect`."""

from droidbench.runtimes import description
from droidbench.runtimes.models import read_model
from droidbench.runtimes.onnxruntime.sample import OnnxGraph
from tests.real_models import face_tflite, tiny_nb
from tests.support import document, droidbench


def test_the_document_of_a_tflite():
    printed = document("inspect", face_tflite())
    assert (printed["format"], printed["model_format"], printed["runtime"]) == (1, "tflite", "litert")
    assert printed["inputs"] == [{"name": "input", "dtype": "float32", "shape": [1, 128, 128, 3]}]
    assert (printed["quantised"], printed["size_bytes"], printed["operators"]["CONV_2D"]) == (False, 229_714, 21)


def test_a_nb_shows_its_true_backend():
    assert "backend    cpu (x86)" in description.lines(read_model(tiny_nb("cpu", "x86")))
    lines = description.lines(read_model(tiny_nb("opencl")))
    assert {"backend    opencl", "precision  chosen when it is run", "  input  float32  ?x3x32x32"} <= set(lines)


def test_names_stay_text(tmp_path):
    graph = OnnxGraph()
    x = graph.input("[red]\x1b[2J\nprecision  int8", (1, -1))
    graph.save(tmp_path / "-模型 $(a).onnx", {x: (1, -1)})
    printed = droidbench("inspect", "--", "-模型 $(a).onnx", cwd=tmp_path).stdout
    assert "model      -模型 $(a)\n" in printed
    assert "  [red]\ufffd[2J precision  int8  float32  1x?\n" in printed
    assert "--input-shape" in printed


def test_a_missing_model_is_bad_input(tmp_path):
    done = droidbench("inspect", tmp_path / "absent.onnx", "--json", status=2)
    assert "There is no model at" in done.stderr
    assert not done.stdout
