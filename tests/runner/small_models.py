"""Models with what the generated ones lack: several inputs, other types, a free batch and a loop."""

import flatbuffers
import onnx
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
