"""The Program that drives the runner. tests/runner has real launches."""

import dataclasses
import json

import pytest

from droidbench.errors import Failed, Unsupported, UsageError
from droidbench.programs.base import Job, JobInput, Output
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes.onnxruntime.trace import read_ops
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import runtime_named

RUNTIMES = {"onnx": "onnxruntime", "tflite": "litert", "paddle": "paddle-lite", "nb": "paddle-lite"}


def model(format, precision="fp32", **fields):
    return ModelInfo(name="m", format=format, path="m", runtime=RUNTIMES[format], precision=precision, **fields)


def job(info, **axes):
    inputs = (JobInput(name="x; y", dtype="int64", shape=(1, 5), file="/d/0"),)
    return Job(
        configuration=Configuration(**axes), info=info, binary="/d/r", model="/d/m", scratch="/d/s", inputs=inputs,
        warmup=0, repeats=1,
    )  # fmt: skip


def printed(runtime, *objects, rounds=1):
    whole = [{"type": "start", "runtime": runtime}, {"type": "rounds", "ns": [5] * rounds}, *objects, {"type": "end"}]
    return "".join(json.dumps({"droidbench": 1, **each}) + "\n" for each in whole)


@pytest.mark.parametrize(
    ("info", "axes", "error", "said"),
    [
        (model("onnx"), {"precision": "fp16"}, Unsupported, "holds fp32"),
        (model("nb"), {"precision": "fp16"}, Unsupported, "holds fp32"),
        (model("tflite", "int8"), {"precision": "fp32"}, Unsupported, "holds int8"),
        (model("onnx", inputs=(TensorInfo(name="s", dtype="object"),)), {}, Unsupported, "input s"),
        (model("onnx"), {"options": {"provder": "cpu"}}, UsageError, "Did you mean provider"),
        (model("onnx"), {"options": {"provider": "cuda"}}, UsageError, "xnnpack"),
        (model("onnx"), {"options": {"inter_op_threads": "0"}}, UsageError, "1 to 1024"),
        (model("tflite"), {"options": {"opencl_tune": "rapid"}}, UsageError, "none"),
    ],
)
def test_what_cannot_take_effect_is_refused_beforehand(info, axes, error, said):
    with pytest.raises(error, match=said):
        Runner().check(Configuration(**axes), info)


@pytest.mark.parametrize(
    ("info", "backend", "precision", "passed"),
    [
        (model("tflite"), "cpu", "fp16", True),
        (model("tflite"), "cpu", "fp32", False),
        (model("tflite", "int8"), "cpu", "int8", False),
        (model("paddle"), "cpu", "fp16", True),
        (model("nb"), "opencl", "fp32", True),
    ],
)
def test_a_precision_is_passed_on_where_it_is_a_choice(info, backend, precision, passed):
    launch = job(info, backend=backend, precision=precision)
    Runner().check(launch.configuration, info)
    assert ("--precision" in Runner().invocation(launch).argv) == passed


def test_an_inputs_name_is_one_word():
    assert Runner().invocation(job(model("onnx"))).argv[-5:] == ("--input", "x; y", "int64", "1,5", "/d/0")


def test_the_runtimes_library_is_told_from_its_companions():
    libraries = ["/l/libonnxruntime_providers_shared.so", "/l/libLiteRtClGlAccelerator.so"]
    for runtime, name in [
        ("onnxruntime", "libonnxruntime.so.1.22.0"),
        ("onnxruntime", "libonnxruntime.1.22.0.dylib"),
        ("litert", "libLiteRt.so"),
        ("litert", "liblitert-lm.so"),
    ]:
        assert runtime_named(runtime).library_in([*libraries, f"/l/{name}"]) == f"/l/{name}"


def test_a_result_that_is_not_the_one_asked_for_fails():
    with pytest.raises(Failed, match="built for litert"):
        Runner().read(Output(stdout=printed("litert")), job(model("onnx")))
    with pytest.raises(Failed, match="2 of 1 rounds"):
        Runner().read(Output(stdout=printed("onnxruntime", rounds=2)), job(model("onnx")))


def test_litert_on_opencl_takes_the_cpus_share_from_its_log_and_warns_of_a_gpu_that_was_not_awaited():
    stdout = printed(
        "litert",
        {"type": "effective", "backend": "opencl"},
        {"type": "stage", "name": "forward", "mean_ms": 0.3},
        {"type": "stage", "name": "download", "mean_ms": 17},
    )
    stderr = "6 operations will run on the GPU, and the remaining 2 operations will run on the CPU."
    result = Runner().read(Output(stdout=stdout, stderr=stderr), job(model("tflite"), backend="opencl"))
    assert result.effective.cpu_op_share == 0.25
    assert [notice.code for notice in result.notices] == ["gpu_not_awaited"]


def trace(*layer_us):
    events = []
    for number, us in enumerate(layer_us):
        arguments = {"op_name": "Conv", "provider": "NnapiExecutionProvider", "input_type_shape": [{"float": [1, 2]}]}
        events.append({"cat": "Node", "name": "c_kernel_time", "ts": number, "dur": us, "args": arguments})
        events.append({"cat": "Session", "name": "model_run", "ts": number, "dur": us})
    return json.dumps(events).encode()


def test_onnxruntimes_trace_leaves_warm_up_out_even_when_a_round_runs_the_model_twice():
    (op,) = read_ops([trace(9000, 9000, 100, 200, 300, 400)], warmup=1, repeats=2)
    assert (op.name, op.backend, op.calls, op.mean_ms, op.input_shapes) == ("c", "nnapi", 2, 0.5, ((1, 2),))


@pytest.mark.parametrize("damaged", [b"", b"[{}]", trace(1, 1), trace(1, 1, 1)[:-9]])
def test_a_trace_that_is_not_whole_gives_no_operators(damaged):
    assert read_ops([trace(1, 1, 1), damaged], warmup=1, repeats=2) == ()


@pytest.mark.parametrize(
    ("format", "ran_on", "warned"),
    [
        ("onnx", [6, 7], False),
        ("onnx", [6], True),
        ("onnx", [0, 1, 6, 7], True),
        ("nb", [6, 7], False),
        ("nb", [4, 5], True),
        ("nb", [0, 1, 2], True),
    ],
)
def test_a_binding_that_did_not_take_is_warned_of(format, ran_on, warned):
    asked = dataclasses.replace(job(model(format), threads=2), cores=(7, 6))
    text = printed(RUNTIMES[format], {"type": "effective", "backend": "cpu", "cores": ran_on})
    assert [notice.code for notice in Runner().read(Output(stdout=text), asked).notices] == ["cores_differ"] * warned
