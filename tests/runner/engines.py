"""The engines that test_contract.py holds to one contract. A new engine is one entry of ENGINES."""

import functools
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import onnxruntime
import pytest

from droidbench.progress import Reporter
from droidbench.record.model import ModelInfo
from droidbench.runtimes import samples
from droidbench.runtimes.executables import runner_for, runtime_libraries
from droidbench.runtimes.models import read_model
from droidbench.runtimes.paddle.conversion import convert
from tests import paddle_engine
from tests.real_models import face_tflite
from tests.runner import builds, steppers
from tests.runner.launching import noise

NOTHING = ModelInfo(name="nothing", format="opaque", path="nothing")
DIGIT = {"input": noise(1, 1, 28, 28)}
FACE = {"input": noise(1, 128, 128, 3)}
IMAGE = {"input": noise(1, 3, 16, 16)}
_BY_PADDLE = """
import sys, numpy
from paddlelite import lite
config = lite.MobileConfig()
config.set_model_from_file(sys.argv[1])
predictor = lite.create_paddle_predictor(config)
predictor.get_input(0).from_numpy(numpy.frombuffer(sys.stdin.buffer.read(), "float32").reshape(1, 3, 16, 16))
predictor.run()
output = predictor.get_output(0).numpy()
sys.stdout.buffer.write(numpy.array([output.ndim, *output.shape], "int32").tobytes() + output.tobytes())
"""


@dataclass(frozen=True, kw_only=True)
class Engine:
    build: Callable  # as users get it
    sanitized: Callable | None = None  # under ASan and UBSan, where its runtime allows
    model: Callable  # the file, for a backend
    inputs: Mapping
    by_python: Callable  # that model's outputs for those inputs, by the runtime's Python API
    tolerance: Mapping = field(default_factory=dict)  # none: they are equal
    misfit: tuple | None = None  # a shape that the model refuses; None for an engine that reads no model
    info: ModelInfo | None = None  # for a model that cannot be read
    absent: Mapping = field(default_factory=dict)  # its backends beside the CPU, each with how it fails here
    version: str | None = None
    precision: str | None = None  # the one that it can observe
    has_pool: bool = False  # it counts its pool, and not the threads that happen to be busy
    phone_cores: tuple = ()  # with these, the first test runs on the test phone
    stepper: Callable | None = None  # writes the model of steppers.py into a folder
    check_profile: Callable | None = None  # None: it has no profiler


@functools.cache
def plain(runtime):
    return runner_for(runtime, "host", Reporter())


@functools.cache
def sanitized(runtime):
    return builds.sanitized(runtime, runtime_libraries(runtime, "host", Reporter()))


def by_onnxruntime(model, inputs):
    return onnxruntime.InferenceSession(str(model)).run(None, inputs)


def _check_mnist_profile(ops):
    convolutions = [op for op in ops if op.type.endswith("Conv")]
    assert len(convolutions) == 2
    assert convolutions[0].input_shapes[0] == (1, 1, 28, 28)
    assert convolutions[0].kernel.startswith("CPUExecutionProvider")


@functools.cache
def _face_by_litert():
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(face_tflite()))
    interpreter.allocate_tensors()
    for tensor in interpreter.get_input_details():
        interpreter.set_tensor(tensor["index"], FACE[tensor["name"]])
    interpreter.invoke()
    return [interpreter.get_tensor(tensor["index"]) for tensor in interpreter.get_output_details()]


def _check_face_profile(ops):
    assert (ops[0].name, ops[0].type, ops[0].input_shapes[0]) == ("conv2d", "Convolution", (1, 128, 128, 3))
    assert sum("DWConv" in op.kernel for op in ops) == read_model(face_tflite()).operators["DEPTHWISE_CONV_2D"]


def _wheel_python():
    if sys.platform != "linux":
        pytest.skip("the engine is linked to the wheel on Linux alone")
    return paddle_engine.wheel_python()


@functools.cache
def nb(backend="cpu", cpu="x86"):
    _wheel_python()
    raw = read_model(samples.model("tiny.paddle"))
    return convert(raw, backend=backend, cpu=cpu, fp16=False, reporter=Reporter())


@functools.cache
def _image_by_paddle():
    argv = [_wheel_python(), "-I", "-c", _BY_PADDLE, nb()]
    done = subprocess.run(argv, input=IMAGE["input"].tobytes(), capture_output=True, check=True)
    words = np.frombuffer(done.stdout, "int32")
    shape, values = np.split(words[1:], words[:1])
    return [values.view("float32").reshape(shape)]


def _stepper_nb(folder):
    _wheel_python()
    return convert(
        read_model(steppers.stepper_paddle(folder)), backend="cpu", cpu="x86", fp16=False, reporter=Reporter()
    )


_PADDLE = {
    "stepper": _stepper_nb,
    "model": nb,
    "inputs": IMAGE,
    "by_python": _image_by_paddle,
    "misfit": (1, 3, 16),
    "absent": {"opencl": "no_opencl"},
    "precision": "fp32",
}
ENGINES = {
    "onnxruntime": Engine(
        build=lambda: plain("onnxruntime"),
        sanitized=lambda: sanitized("onnxruntime"),
        model=lambda backend: samples.model("mnist.onnx"),
        inputs=DIGIT,
        by_python=lambda: by_onnxruntime(samples.model("mnist.onnx"), DIGIT),
        tolerance={"atol": 1e-5, "rtol": 1e-7},
        misfit=(1, 3, 28, 28),
        absent={"xnnpack": "delegate_failed", "nnapi": "delegate_failed", "qnn": "missing_library"},
        version=onnxruntime.__version__,
        has_pool=True,
        phone_cores=(0, 1),
        stepper=steppers.stepper_onnx,
        check_profile=_check_mnist_profile,
    ),
    "litert": Engine(
        build=lambda: plain("litert"),
        sanitized=lambda: sanitized("litert"),
        model=lambda backend: face_tflite(),
        inputs=FACE,
        by_python=_face_by_litert,
        tolerance={"atol": 1e-3, "rtol": 1e-3},
        misfit=(2, 128, 128, 3),
        absent={"opencl": "no_opencl"},  # this computer's LiteRT has no accelerator for it, whatever the device
        has_pool=True,
        stepper=steppers.stepper_tflite,
        check_profile=_check_face_profile,
    ),
    "paddle": Engine(
        build=functools.cache(lambda: _wheel_python() and paddle_engine.build()),
        version="v2.13-rc",
        phone_cores=(0,),
        **_PADDLE,
    ),
    "hosted": Engine(build=lambda: _wheel_python() and plain("paddle-lite"), **_PADDLE),
    "empty": Engine(
        build=lambda: builds.sanitized("empty"),
        model=lambda backend: "nothing",
        info=NOTHING,
        inputs=IMAGE,
        by_python=IMAGE.values,
    ),
}


def assert_as_python(engine, done):
    for got, wanted in zip(done.arrays, engine.by_python(), strict=True):
        np.testing.assert_allclose(got, wanted, **{"atol": 0, "rtol": 0, **engine.tolerance}, strict=True)
