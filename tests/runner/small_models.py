"""Models with what the generated ones lack: several inputs, other types and a free batch."""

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


def two_way_tflite(path):
    """z and a go in; z - a and its rank (which XNNPACK and GPUs leave to the interpreter) come out.

    The signature lists both sides in the opposite order, and the batch is free.
    """
    try:
        from ai_edge_litert import schema_py_generated as schema
    except ImportError:
        need(False, "ai-edge-litert")

    def made(kind, **fields):
        thing = getattr(schema, f"{kind}T")()
        vars(thing).update(fields)
        return thing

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
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path
