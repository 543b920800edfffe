"""One model in each format, for inputs that change. Its rows are free, and `gain` is a scalar."""

import numpy as np
from onnx import helper

from droidbench.models.protobuf import encode
from droidbench.runtimes.paddle.sample import PaddleGraph
from tests.runner.launching import noise
from tests.runner.small_models import made, one_graph_tflite, onnx_model, tflite_schema


def step_inputs(rows=1, state_rows=2, seed=0):
    return {"x": noise(rows, 4, seed=seed), "state": noise(state_rows, 4, seed=seed + 9), "gain": np.array(3, "f4")}


def by_numpy(x, state, gain):
    """The outputs `scaled`, `doubled` and `grown`."""
    return [x * gain, state + state, np.concatenate([state, x])]


def stepper_onnx(folder):
    nodes = [
        helper.make_node("Mul", ["x", "gain"], ["scaled"]),
        helper.make_node("Add", ["state", "state"], ["doubled"]),
        helper.make_node("Concat", ["state", "x"], ["grown"], axis=0),
    ]
    floats = np.dtype("float32")
    inputs = {"x": (floats, ["rows", 4]), "state": (floats, ["past", 4]), "gain": (floats, [])}
    outputs = dict.fromkeys(("scaled", "doubled", "grown"), (floats, [None, 4]))
    return onnx_model(folder / "stepper.onnx", nodes, inputs, outputs)


def stepper_tflite(folder):
    def rows(*names):
        return [made("Tensor", name=name, shape=[1, 4], shapeSignature=[-1, 4]) for name in names]

    def options(kind):
        return {"builtinOptions": made(kind), "builtinOptionsType": getattr(tflite_schema().BuiltinOptions, kind)}

    tensors = [*rows("x", "state"), made("Tensor", name="gain", shape=[]), *rows("scaled", "doubled", "grown")]
    tensors[-1].shape = [2, 4]
    operators = [
        ("MUL", [0, 2], [3], options("MulOptions")),
        ("ADD", [1, 1], [4], options("AddOptions")),
        ("CONCATENATION", [1, 0], [5], options("ConcatenationOptions")),
    ]
    return one_graph_tflite(folder / "stepper.tflite", tensors, [0, 1, 2], [3, 4, 5], operators)


def stepper_paddle(folder):
    graph = PaddleGraph()
    x, state, gain = graph.input("x", (-1, 4)), graph.input("state", (-1, 4)), graph.input("gain", (1,))
    outputs = scaled, doubled, grown = [graph.variable((-1, 4), name=name) for name in ("scaled", "doubled", "grown")]
    graph.operator("elementwise_mul", {"X": x, "Y": gain}, {"Out": scaled}, axis=-1)
    graph.operator("elementwise_add", {"X": state, "Y": state}, {"Out": doubled}, axis=-1)
    graph.operator("concat", {}, {"Out": grown}, axis=0)
    graph._operators[-1] += encode(1, encode(1, "X") + encode(2, state) + encode(2, x))  # two tensors in one slot
    return graph.save(folder / "stepper", outputs, combined=False)
