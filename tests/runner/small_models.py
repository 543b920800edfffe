"""Models with what the generated ones lack: several inputs, other types, a free batch and a loop."""

import flatbuffers
import numpy as np
import onnx
import onnxruntime
from onnx import helper

from tests.support import need


def onnx_model(path, nodes, inputs, outputs):
    """`inputs` and `outputs` map each name to its NumPy dtype and shape."""

    def declare(tensors):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (dtype, shape) in tensors.items()
        ]

    graph = helper.make_graph(nodes, "small", declare(inputs), declare(outputs))
    opsets = [helper.make_opsetid("", 14), helper.make_opsetid("elsewhere", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def tflite_schema():
    try:
        from ai_edge_litert import schema_py_generated
    except ImportError:
        need(False, "ai-edge-litert")
    return schema_py_generated


def made(kind, **fields):
    """A table of the .tflite schema."""
    thing = getattr(tflite_schema(), f"{kind}T")()
    vars(thing).update(fields)
    return thing


def save_tflite(model, path):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


def one_graph_tflite(path, tensors, inputs, outputs, operators, buffers=()):
    """An operator is its kind's name, its inputs, its outputs, and perhaps a dict of its other fields."""
    codes = [getattr(tflite_schema().BuiltinOperator, kind) for kind, *_ in operators]
    tables = [
        made("Operator", opcodeIndex=index, inputs=taken, outputs=given, **dict(*fields))
        for index, (_, taken, given, *fields) in enumerate(operators)
    ]
    model = made(
        "Model",
        version=3,
        operatorCodes=[made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code) for code in codes],
        subgraphs=[made("SubGraph", tensors=tensors, inputs=inputs, outputs=outputs, operators=tables)],
        buffers=[made("Buffer"), *(made("Buffer", data=list(array.tobytes())) for array in buffers)],
    )
    return save_tflite(model, path)


def keeping_tflite(path):
    """Out come the places of the scores that are over 0, straight from WHERE, and then those scores."""
    types = tflite_schema().TensorType
    tensors = [
        made("Tensor", name="scores", shape=[50]),
        made("Tensor", name="least", shape=[1], buffer=1),
        made("Tensor", name="over", shape=[50], type=types.BOOL),
        made("Tensor", name="places", shape=[1, 1], shapeSignature=[-1, 1], type=types.INT64),
        made("Tensor", name="kept", shape=[1], shapeSignature=[-1]),
    ]
    operators = [("GREATER", [0, 1], [2]), ("WHERE", [2], [3]), ("GATHER_ND", [0, 3], [4])]
    return one_graph_tflite(path, tensors, [0], [3, 4], operators, [np.zeros(1, "float32")])


def two_signatures_tflite(path):
    """`wave` takes the cosine of 1x8, and `root` the square root of 1x3. Each calls its tensors x and y."""
    kinds, graphs, signatures = tflite_schema().BuiltinOperator, [], []
    for index, (name, size) in enumerate({"wave": 8, "root": 3}.items()):
        tensors = [made("Tensor", name=f"{name}_{end}:0", shape=[1, size]) for end in "xy"]
        operators = [made("Operator", opcodeIndex=index, inputs=[0], outputs=[1])]
        graphs.append(made("SubGraph", tensors=tensors, inputs=[0], outputs=[1], operators=operators))
        x, y = ([made("TensorMap", name=end, tensorIndex=at)] for at, end in enumerate("xy"))
        signatures.append(made("SignatureDef", signatureKey=name, subgraphIndex=index, inputs=x, outputs=y))
    codes = [made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code) for code in (kinds.COS, kinds.SQRT)]
    fields = {"operatorCodes": codes, "subgraphs": graphs, "buffers": [made("Buffer")], "signatureDefs": signatures}
    return save_tflite(made("Model", version=3, **fields), path)


def as_ort(model, folder):
    """As ONNX Runtime itself converts it."""
    options, path = onnxruntime.SessionOptions(), folder / f"{model.stem}.ort"
    options.optimized_model_filepath = str(path)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    onnxruntime.InferenceSession(str(model), options)
    return path


def two_way_tflite(path):
    """z and a go in; z - a and its rank (which XNNPACK and GPUs leave to the interpreter) come out.

    The signature lists both sides in the opposite order, and the batch is free.
    """
    schema = tflite_schema()

    def floats(name):
        return made("Tensor", name=name, shape=[1, 2, 2, 4], shapeSignature=[-1, 2, 2, 4])

    def mapped(*pairs):
        return [made("TensorMap", name=name, tensorIndex=index) for name, index in pairs]

    codes = (schema.BuiltinOperator.SUB, schema.BuiltinOperator.RANK)
    graph = made(
        "SubGraph",
        tensors=[*map(floats, ("z", "a", "less")), made("Tensor", name="rank", shape=[], type=schema.TensorType.INT32)],
        inputs=[0, 1],
        outputs=[2, 3],
        operators=[
            made("Operator", inputs=[0, 1], outputs=[2], builtinOptions=made("SubOptions"), builtinOptionsType=28),
            made("Operator", opcodeIndex=1, inputs=[2], outputs=[3]),
        ],
    )
    signature = made(
        "SignatureDef", signatureKey="serve", inputs=mapped(("i", 1), ("j", 0)), outputs=mapped(("o", 3), ("p", 2))
    )
    model = made(
        "Model",
        version=3,
        operatorCodes=[made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code) for code in codes],
        subgraphs=[graph],
        buffers=[made("Buffer")],
        signatureDefs=[signature],
    )
    return save_tflite(model, path)


def looping_tflite(path, times):
    """While count is under `times`: x = cos(x), and count += 1."""
    schema = tflite_schema()
    kinds, options = schema.BuiltinOperator, schema.BuiltinOptions
    codes = (kinds.WHILE, kinds.LESS, kinds.ADD, kinds.COS)

    def count(name="count", **fields):
        return made("Tensor", name=name, shape=[1], **{"type": schema.TensorType.INT32, **fields})

    def x(name="x"):
        return made("Tensor", name=name, shape=[256, 256])

    def graph(tensors, outputs, *operators):
        return made("SubGraph", tensors=[count(), x(), *tensors], inputs=[0, 1], outputs=outputs, operators=operators)

    def operator(kind, inputs, outputs, **fields):
        return made("Operator", opcodeIndex=codes.index(kind), inputs=inputs, outputs=outputs, **fields)

    loop = {"builtinOptions": made("WhileOptions", condSubgraphIndex=1, bodySubgraphIndex=2)}
    add = {"builtinOptions": made("AddOptions"), "builtinOptionsType": options.AddOptions}
    graphs = [
        graph(
            [count("counted"), x("y")],
            [2, 3],
            operator(kinds.WHILE, [0, 1], [2, 3], builtinOptionsType=options.WhileOptions, **loop),
        ),
        graph([count(buffer=1), count(type=schema.TensorType.BOOL)], [3], operator(kinds.LESS, [0, 2], [3])),
        graph(
            [count(buffer=2), count(), x()],
            [3, 4],
            operator(kinds.ADD, [0, 2], [3], **add),
            operator(kinds.COS, [1], [4]),
        ),
    ]
    model = made(
        "Model",
        version=3,
        operatorCodes=[made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code) for code in codes],
        subgraphs=graphs,
        buffers=[made("Buffer"), *(made("Buffer", data=list(each.to_bytes(4, "little"))) for each in (times, 1))],
    )
    return save_tflite(model, path)
