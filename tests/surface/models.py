"""A one-operator model in each format. They are written here, so that no change to the product can change them."""

import struct

import flatbuffers
import numpy as np
from onnx import TensorProto, helper


def onnx(first="batch", operator="Relu"):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [first, 3, 8, 8]) for name in "xy")
    graph = helper.make_graph([helper.make_node(operator, ["x"], ["y"])], "net", [x], [y])
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def tflite():
    """A ReLU of 1x8x8x3. The numbers are the slots of schema.fbs."""
    builder = flatbuffers.Builder()

    def table(offsets, number=None):
        builder.StartObject(5)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        if number:
            builder.PrependInt32Slot(*number, 0)
        return builder.EndObject()

    def tables(*offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def integers(*values):
        return builder.CreateNumpyVector(np.array(values, np.int32))

    tensors = tables(*(table({0: integers(1, 8, 8, 3), 3: builder.CreateString(name)}) for name in "xy"))
    operators = tables(table({1: integers(0), 2: integers(1)}))
    graph = table({0: tensors, 1: integers(0), 2: integers(1), 3: operators})
    model = table({1: tables(table({}, (3, 19))), 2: tables(graph), 4: tables(table({}))}, (0, 3))
    builder.Finish(model, file_identifier=b"TFL3")
    return bytes(builder.Output())


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    """Protobuf, from pairs of a field's number and its value."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += _varint(number << 3) + _varint(value % 2**64)
        else:
            payload = value.encode() if isinstance(value, str) else value
            data += _varint(number << 3 | 2) + _varint(len(payload)) + payload
    return data


def paddle():
    """The graph and the weights of y = x + w, where x is ?x3x8x8. The numbers are the fields of framework.proto."""

    def floats(*shape):
        return _message((1, 5), *((2, size) for size in shape))

    def tensor(name, *shape):
        return _message((1, name), (2, _message((1, 7), (3, _message((1, floats(*shape)))))), (3, int(name == "w")))

    def operator(kind, inputs, output, key, value):
        slots = [(1, _message((1, slot), (2, name))) for slot, name in zip("XY", inputs, strict=False)]
        attribute = _message((1, key), (2, 0), (3, value))
        return _message(*slots, (2, _message((1, "Out"), (2, output))), (3, kind), (4, attribute))

    variables = [_message((1, name), (2, _message((1, kind))), (3, 1)) for name, kind in (("feed", 9), ("fetch", 10))]
    variables += [tensor("x", -1, 3, 8, 8), tensor("w", 8), tensor("y", -1, 3, 8, 8)]
    operators = [
        operator("feed", ["feed"], "x", "col", 0),
        operator("elementwise_add", ["x", "w"], "y", "axis", -1),
        operator("fetch", ["y"], "fetch", "col", 0),
    ]
    block = _message((1, 0), (2, -1), *((3, each) for each in variables), *((4, each) for each in operators))
    weights = struct.pack("<IQIi", 0, 0, 0, len(floats(8))) + floats(8) + bytes(8 * 4)
    return _message((1, block), (4, _message((1, 0)))), weights
