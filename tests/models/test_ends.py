"""What the readers say of a model's inputs and outputs, beyond their types and shapes."""

import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from msgspec.structs import replace
from onnx import TensorProto, helper

from droidbench.errors import UsageError
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from tests.runner.small_models import as_ort, made, one_graph_tflite, onnx_model, tflite_schema, two_signatures_tflite

FLOATS = np.dtype("float32")
in_both_formats = pytest.mark.parametrize("convert", [lambda model, folder: model, as_ort], ids=["onnx", "ort"])


@in_both_formats
def test_free_dimensions_have_the_files_names_and_a_placeholder_is_none(convert, tmp_path):
    tensors = {"x": (FLOATS, ["batch", 3, "?", None, "宽"]), "scalar": (FLOATS, [])}
    model = onnx_model(tmp_path / "m.onnx", [helper.make_node("Mul", tensors, ["y"])], tensors, {"y": tensors["x"]})
    x, scalar = read_model(convert(model, tmp_path)).inputs
    assert (x.shape, x.dim_names) == ((-1, 3, -1, -1, -1), ("batch", None, None, None, "宽"))
    assert (scalar.shape, scalar.dim_names) == ((), ())


def test_a_ort_is_read_as_the_onnx_that_it_was_made_from(tmp_path):
    source = samples.model("tiny.onnx")
    wanted, info = read_model(source), read_model(as_ort(source, tmp_path))
    assert (info.format, info.runtime) == ("ort", "onnxruntime")
    assert replace(info, format="onnx", path=wanted.path, files=wanted.files, outputs=()) == replace(wanted, outputs=())
    assert [(each.name, each.shape) for each in info.outputs] == [(each.name, each.shape) for each in wanted.outputs]


@in_both_formats
def test_an_onnx_models_quantised_ends_have_their_operators_scales(convert, tmp_path):
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "half", "low"], ["real"]),
        helper.make_node("QuantizeLinear", ["real", "quarter"], ["y"]),
    ]
    ends = {"x": (np.dtype("int8"), [4])}, {"y": (np.dtype("uint8"), [4]), "real": (FLOATS, [4])}
    model = onnx.load(path := onnx_model(tmp_path / "m.onnx", nodes, *ends))
    model.graph.initializer.append(helper.make_tensor("half", TensorProto.FLOAT, [], [0.5]))
    model.graph.initializer.append(helper.make_tensor("low", TensorProto.INT8, [], [-7]))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(0.25, "float32"), "quarter"))
    onnx.save(model, path)
    info = read_model(convert(path, tmp_path))
    found = [(each.scale, each.zero_point) for each in (*info.inputs, *info.outputs)]
    assert found == [(0.5, -7), (0.25, 0), (None, None)]


def test_a_tflites_scales_are_those_that_litert_gives(tmp_path):
    quantisation = made("QuantizationParameters", scale=[0.1], zeroPoint=[-3])
    x = made("Tensor", name="x", shape=[4], type=tflite_schema().TensorType.INT8, quantization=quantisation)
    tensors = [x, made("Tensor", name="y", shape=[4])]
    model = one_graph_tflite(tmp_path / "m.tflite", tensors, [0], [1], [("DEQUANTIZE", [0], [1])])
    info, wanted = read_model(model), Interpreter(str(model)).get_input_details()[0]["quantization"]
    assert [(each.scale, each.zero_point) for each in (*info.inputs, *info.outputs)] == [wanted, (None, None)]


def test_signatures_are_those_that_litert_lists_and_one_can_be_chosen(tmp_path):
    model = two_signatures_tflite(tmp_path / "two.tflite")
    info = read_model(model)
    assert Interpreter(str(model)).get_signature_list() == {
        each.name: {"inputs": [end.alias for end in each.inputs], "outputs": [end.alias for end in each.outputs]}
        for each in info.signatures
    }
    chosen = info.with_signature("root")
    assert (info.signature, info.inputs[0].shape) == (None, (1, 8))
    assert (chosen.signature, chosen.inputs[0].name, chosen.outputs[0].shape) == ("root", "root_x:0", (1, 3))
    with pytest.raises(UsageError, match="no signature 'other'") as caught:
        info.with_signature("other")
    assert caught.value.hint == "Choose from: wave, root."
