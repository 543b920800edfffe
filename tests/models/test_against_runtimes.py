"""The readers and the generated models, held to what ONNX, ONNX Runtime and LiteRT themselves say."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import Builder

from droidbench.errors import UsageError
from droidbench.runtimes import description, samples
from droidbench.runtimes.litert.operators import BUILTIN_OPERATORS
from droidbench.runtimes.models import read_model
from droidbench.runtimes.onnxruntime.sample import OnnxGraph
from tests.real_models import tflite_folder


def facts(tensors):
    return [(tensor.name, tensor.dtype, tensor.shape) for tensor in tensors]


def random_input(model, seed=0):
    shape = (1, *read_model(model).inputs[0].shape[1:])
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


@pytest.mark.parametrize("name", ["squeezenet", "resnet50", "shufflenet"])
def test_onnxs_own_models_are_read_as_onnx_reads_them(name):
    path = Path(onnx.__file__).parent / f"backend/test/data/light/light_{name}.onnx"
    graph, info = onnx.load(path).graph, read_model(path)
    weights = {tensor.name for tensor in graph.initializer}
    for found, values in ((info.inputs, graph.input), (info.outputs, graph.output)):
        shapes = {value.name: tuple(size.dim_value for size in value.type.tensor_type.shape.dim) for value in values}
        assert facts(found) == [(name, "float32", shape) for name, shape in shapes.items() if name not in weights]
    assert info.operators == Counter(node.op_type for node in graph.node)


def test_onnx_inputs_of_other_types_and_free_sizes(tmp_path):
    graph = OnnxGraph()
    inputs = [("ids", "int64", (-1, -1)), ("flag", "bool", ()), ("图", "uint8", (1, 0, 3))]
    names = [graph.input(name, shape, dtype) for name, dtype, shape in inputs]
    assert facts(read_model(graph.save(tmp_path / "m.onnx", {names[0]: (1,)})).inputs) == inputs


@pytest.mark.parametrize(
    ("kind", "dtype", "precision"),
    [("MatMul", "float32", "fp32"), ("MatMul", "float16", "fp16"), ("MatMulInteger", "uint8", "int8")],
)
def test_an_onnx_models_precision(tmp_path, kind, dtype, precision):
    graph = OnnxGraph()
    y = graph.node(kind, graph.input("x", (1, 4), dtype), np.ones((4, 4), dtype))
    assert read_model(graph.save(tmp_path / "m.onnx", {y: (1, 4)})).precision == precision


@pytest.mark.parametrize(
    ("kind", "attributes", "weights", "precision"),
    [
        ("MatMulNBits", {"bits": 4}, "UINT8", "int4"),
        ("MatMulNBits", {}, "UINT8", "int4"),
        ("MatMulNBits", {"bits": 8}, "UINT8", "int8"),
        ("MatMulNBits", {"bits": 2}, "UINT8", "int2"),
        ("GatherBlockQuantized", {}, "UINT4", "int4"),
        ("QMoE", {"expert_weight_bits": 8}, "UINT8", "int8"),
        ("MatMulBnb4", {}, "UINT8", "fp4"),
        ("DequantizeLinear", {}, "INT4", "int4"),
        ("DequantizeLinear", {}, "UINT4", "int4"),
        ("DequantizeLinear", {}, "INT8", "int8"),
        ("DequantizeLinear", {}, "FLOAT8E4M3FN", "fp8"),
    ],
)
def test_a_quantised_onnx_model_goes_by_the_width_of_its_weights(tmp_path, kind, attributes, weights, precision):
    graph, dtype = OnnxGraph(), onnx.helper.tensor_dtype_to_np_dtype(getattr(onnx.TensorProto, weights))
    y = graph.node(kind, graph.input("x", (1, 4)), np.ones((4, 4), dtype), **attributes)
    facts = description.document(read_model(graph.save(tmp_path / "m.onnx", {y: (1, 4)})))
    assert (facts["precision"], facts["quantised"]) == (precision, True)


def test_external_weights_belong_to_an_onnx_model(tmp_path):
    path, weights = tmp_path / "m.onnx", tmp_path / "m.data"
    model = onnx.load(samples.model("tiny.onnx"))
    onnx.save(model, path, save_as_external_data=True, location=weights.name, size_threshold=0)
    assert read_model(path).files == (str(path), str(weights))
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(UsageError, match=r"m\.data is cut short"):
        read_model(path)
    weights.unlink()
    with pytest.raises(UsageError, match="is missing"):
        read_model(path)


def test_mediapipes_models_are_read_as_litert_reads_them():
    paths = sorted(tflite_folder().iterdir())
    assert len(paths) == 14
    for path in paths:
        info, interpreter = read_model(path), Interpreter(str(path))
        ends = (info.inputs, interpreter.get_input_details()), (info.outputs, interpreter.get_output_details())
        for found, details in ends:
            assert facts(found) == [(d["name"], d["dtype"].__name__, tuple(d["shape_signature"])) for d in details]
        assert info.operators == Counter(operator["op_name"] for operator in interpreter._get_ops_details())
        assert info.precision == "fp32"


def test_litert_operators_have_the_schemas_names():
    names = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
    assert dict(enumerate(BUILTIN_OPERATORS)).items() <= names.items()


@pytest.mark.parametrize(
    ("types", "by_block", "precision"),
    [
        (["INT8"], False, "int8"),
        (["UINT8"], False, "int8"),
        (["INT8", "INT4"], False, "int4"),
        (["UINT4"], False, "int4"),
        (["INT4"], True, "int4"),
        (["INT4", "INT2"], False, "int2"),
    ],
)
def test_a_quantised_tflite_goes_by_its_narrowest_weights_and_a_free_batch_shows(tmp_path, types, by_block, precision):
    model = schema.ModelT.InitFromPackedBuf(samples.model("tiny.tflite").read_bytes())
    tensors = model.subgraphs[0].tensors
    tensors[0].shapeSignature = [-1, 32, 32, 3]
    for name, weight in zip(types, (tensor for tensor in tensors if tensor.buffer), strict=False):
        weight.type, weight.quantization = getattr(schema.TensorType, name), schema.QuantizationParametersT()
        if by_block:
            weight.quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
            weight.quantization.details = schema.BlockwiseQuantizationT()
        else:
            weight.quantization.scale = [0.5]
    builder = Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (tmp_path / "m.tflite").write_bytes(builder.Output())
    info = read_model(tmp_path / "m.tflite")
    assert (info.precision, info.inputs[0].shape) == (precision, (-1, 32, 32, 3))


@pytest.mark.parametrize("name", ["mobilenet_v1.onnx", "mnist.onnx", "tiny.onnx"])
def test_a_generated_onnx_model_computes_what_numpy_does_and_heeds_its_input(name):
    model, options = samples.model(name), onnxruntime.SessionOptions()
    onnx.checker.check_model(model, full_check=True)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    first, second = (session.run(None, {"input": random_input(model, seed)})[0] for seed in (0, 1))
    np.testing.assert_allclose(first, samples.expected(name, random_input(model)), rtol=2e-3, atol=1e-5)
    assert np.linalg.norm(first - second) > 0.1 * np.linalg.norm(first)


def test_the_generated_mobilenet_has_the_real_ones_weights_in_number():
    graph = onnx.load(samples.model("mobilenet_v1.onnx")).graph
    assert sum(np.prod(tensor.dims) for tensor in graph.initializer) == 4_253_864


def test_the_generated_tflite_computes_what_numpy_does():
    model = samples.model("tiny.tflite")
    interpreter, x = Interpreter(str(model)), random_input(model)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    y = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    np.testing.assert_allclose(y, samples.expected("tiny.tflite", x), atol=1e-5)
