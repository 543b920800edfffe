"""What LiteRT's engine does beyond the contract."""

import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from droidbench.errors import Failed
from droidbench.progress import Reporter
from droidbench.record.backends import OPENCL
from droidbench.runtimes import samples
from droidbench.runtimes.executables import runner_for
from droidbench.runtimes.models import read_model
from tests.real_models import face_tflite, tflite_folder
from tests.runner import builds
from tests.runner.engines import ENGINES, FACE, assert_as_python, sanitized
from tests.runner.launching import launch, noise
from tests.runner.small_models import keeping_tflite, looping_tflite, two_signatures_tflite, two_way_tflite
from tests.support import need

# Put before the real library, this makes a release that has no delegation figures, and logs what it is told to.
WITHOUT_FIGURES = """
#include <stdio.h>
#include <stdlib.h>
int LiteRtCompiledModelGetDelegationMetrics(void) { return fputs(getenv("SCRIPTED_LOG"), stderr), 1; }
"""


@pytest.fixture
def runner():
    return sanitized("litert")


def test_tensors_keep_the_graphs_order_whatever_the_signatures_and_a_free_batch_is_resized(runner, tmp_path):
    inputs = {"a": noise(3, 2, 2, 4), "z": noise(3, 2, 2, 4, seed=1)}
    less, rank = launch(runner, two_way_tflite(tmp_path / "two.tflite"), inputs, tmp_path).arrays
    np.testing.assert_array_equal(less, inputs["z"] - inputs["a"], strict=True)
    np.testing.assert_array_equal(rank, np.int32(4), strict=True)


def test_outputs_whose_size_depends_on_the_data_follow_each_sample(runner, tmp_path):
    samples = [{"scores": noise(50) + shift} for shift in (0, -2, 2, -0.5)]
    done = launch(runner, keeping_tflite(tmp_path / "keep.tflite"), samples[0], tmp_path, samples=samples)
    for (places, kept), sample in zip(done.each, samples, strict=True):
        np.testing.assert_array_equal(places, np.argwhere(sample["scores"] > 0), strict=True)
        np.testing.assert_array_equal(kept, sample["scores"][sample["scores"] > 0], strict=True)
    assert done.measurement.peak_rss_mb < 200  # the spare room of one output is 256 MiB


def test_a_signature_is_chosen_by_name(runner, tmp_path):
    model, x = two_signatures_tflite(tmp_path / "two.tflite"), np.float32([[4, 9, 16]])
    info = read_model(model).with_signature("root")
    done = launch(runner, model, {info.inputs[0].name: x}, tmp_path, info=info)
    np.testing.assert_allclose(done.arrays[0], [[2, 3, 4]], rtol=1e-5)
    with pytest.raises(Failed, match="no signature 'absent'"):
        launch(runner, model, {"": x}, tmp_path, words=("--signature", "absent"))


def test_an_operator_that_xnnpack_leaves_is_profiled_too(runner, tmp_path):
    inputs = {"z": noise(1, 2, 2, 4), "a": noise(1, 2, 2, 4)}
    ops = launch(runner, two_way_tflite(tmp_path / "two.tflite"), inputs, tmp_path, profile=True).measurement.ops
    assert [(op.name, op.type, op.kernel) for op in ops] == [
        ("less", "Subtract", "Subtract (ND)"),
        ("rank", "RANK", "builtin"),
    ]


def test_a_loop_and_its_body_are_not_both_counted(runner, tmp_path):
    inputs = {"count": np.zeros(1, np.int32), "x": noise(256, 256)}
    done = launch(runner, looping_tflite(tmp_path / "loop.tflite", times=20), inputs, tmp_path, profile=True)
    ops = done.measurement.ops
    assert [(op.calls, op.mean_ms is None) for op in ops if op.type in ("WHILE", "Cosine")] == [(1, True), (20, False)]
    assert 0 < sum(op.mean_ms or 0 for op in ops) <= np.mean(done.measurement.rounds_ms)


def test_fp16_on_the_cpu_runs_fp16_kernels(runner, tmp_path):
    done = launch(runner, face_tflite(), FACE, tmp_path, precision="fp16", profile=True)
    assert done.measurement.effective.precision is None  # no API tells it
    assert all("F16" in op.kernel for op in done.measurement.ops if "Convolution" in op.type)


def test_opencl_fails_without_its_library(tmp_path):
    tool, env = runner_for("litert", "host", Reporter(), backend=OPENCL), {"DROIDBENCH_OPENCL_LIBRARY": "libabsent.so"}
    with pytest.raises(Failed) as caught:
        launch(tool, face_tflite(), FACE, tmp_path, backend="opencl", precision="fp32", env=env)
    assert caught.value.cause == "no_opencl"


@pytest.mark.skipif(sys.platform != "linux", reason="the library is linked as ELF")
def test_without_delegation_figures_a_graph_with_both_ends_on_the_cpu_is_judged_by_the_log(tmp_path):
    tool, library = runner_for("litert", "host", Reporter(), backend=OPENCL), tmp_path / "libLiteRt-older.so"
    real = Path(shutil.copy(tool.libs[0], tmp_path))  # away from its WebGPU accelerator
    argv = [*builds.host().cc, "-shared", "-fPIC", "-Wl,--no-as-needed", real, "-xc", "-", "-o", library]
    subprocess.run(argv, input=WITHOUT_FIGURES, text=True, check=True)
    tool = dataclasses.replace(tool, libs=(library,))

    def effective(log):
        env = {"SCRIPTED_LOG": log}
        done = launch(tool, face_tflite(), FACE, tmp_path, backend="opencl", precision="fp32", env=env)
        return done.measurement.effective.backend, done.measurement.effective.cpu_op_share

    replaced = "VERBOSE: Replacing 6 out of 8 node(s) with delegate ({}) node\n".format
    offered = "6 operations will run on the GPU, and the remaining 2 operations will run on the CPU.\n"
    assert effective(replaced("LITERT_CL")) == ("opencl", 0.25)
    assert effective(f"{offered}Initializing OpenCL-based API from graph.\n") == ("opencl", 0.25)
    for log in (replaced("TfLiteXNNPackDelegate"), offered + replaced("LITERT_WEBGPU")):
        with pytest.raises(Failed, match="no sign of having used OpenCL") as caught:
            effective(log)
        assert caught.value.cause == "no_opencl"


def test_each_failure_has_its_cause(runner, tmp_path):
    def cause(model, inputs, **settings):
        with pytest.raises(Failed) as caught:
            launch(runner, model, inputs, tmp_path, **settings)
        return caught.value.cause

    custom = tflite_folder() / "face_landmark_with_attention.tflite"
    assert (
        cause(custom, {tensor.name: noise(*tensor.shape) for tensor in read_model(custom).inputs}) == "unsupported_op"
    )
    assert cause(samples.model("tiny.onnx"), FACE, info=read_model(face_tflite())) == "bad_model"
    assert cause(face_tflite(), {"input": FACE["input"].astype("uint8")}) == "bad_shape"
    assert cause(face_tflite(), {"other": FACE["input"]}) == "bad_shape"


def test_a_build_without_the_ndk_runs_googles_android_library_on_the_arm64_phone(make_rack, monkeypatch, tmp_path):
    need(shutil.which("clang") and shutil.which("ld.lld"), "clang and lld")
    monkeypatch.setenv("DROIDBENCH_COMPILER", "clang")
    tool, rack = runner_for("litert", "arm64-v8a", Reporter()), make_rack(abi="arm64-v8a")
    done = launch(tool, face_tflite(), FACE, tmp_path, rack=rack, threads=2, warmup=0, repeats=1, profile=True)
    assert_as_python(ENGINES["litert"], done)
    assert done.measurement.effective.threads == 2
    assert done.measurement.ops[0].name == "conv2d"
