"""LiteRT's OpenCL accelerator computes what its CPU does, and droidbench says truly how it ran."""

import dataclasses
import re

import numpy as np
import pytest

from droidbench.analysis import operators
from droidbench.progress import Reporter
from droidbench.runtimes.executables import runtime_libraries
from tests.opencl import gpu
from tests.opencl.models import SHAPE, pipeline
from tests.runner import builds
from tests.runner.launching import launch, noise
from tests.support import document
from tests.sweeps import codes, results


def log_of(run, launch):
    return (run.folder / launch.log).read_text("utf-8")


def saved(run, result):
    return np.load(run.folder / "outputs" / result["id"] / "0.npy")


def test_the_readme_s_sweep_ranks_three_thread_counts_and_the_gpu(model, tmp_path):
    where = ["-d", "local", "--lib", gpu.libraries(), *(f"--env={k}={v}" for k, v in gpu.environment().items())]
    sweep = ["--backend", "cpu,opencl", "--threads", "1,2,4", "--power-mode", "no-bind"]
    brief = ["--launches", 3, "--warmup", 1, "--repeats", 3, "--cooldown", 0, "--out", tmp_path / "run"]
    rows = document("run", model("conv pool conv"), *where, *sweep, *brief)["results"]
    assert [(row["status"], row["effective"]["backend"], row["effective"]["threads"]) for row in rows] == [
        *(("ok", "cpu", threads) for threads in (1, 2, 4)),
        ("ok", "opencl", None),
    ]
    assert [row["versus_best"]["verdict"] for row in rows].count("best") == 1
    assert not codes(rows[3]) & {"unchecked", "output_differs", "partial_fallback"}
    assert [row["effective"]["precision"] for row in rows] == [None] * 4


def test_each_precision_gives_the_cpu_s_output_to_its_own_rounding(model, run_on_gpu):
    net = model("conv pool conv")
    on_cpu = run_on_gpu(net, backend="cpu", save_outputs=True)
    on_gpu = run_on_gpu(net, precision="fp32,fp16", save_outputs=True)
    fp32, fp16 = (abs(saved(on_gpu, row) - saved(on_cpu, results(on_cpu)[0])).max() for row in results(on_gpu))
    assert fp32 < 1e-5 < fp16 < 1e-2
    for each in on_gpu.record.launches:
        assert (each.check.verdict, each.measurement.effective.cpu_op_share) == ("match", 0)
        assert gpu.counts(log_of(on_gpu, each)).queued >= 3 * 3  # three layers in each of three rounds


def test_a_cold_launch_fills_the_kernel_cache_for_the_warm_ones(model, run_on_gpu):
    run = run_on_gpu(model("conv pool conv"), quick=False, launches=2)
    assert [each.kernel_cache for each in run.record.launches] == ["cold", "warm", "warm"]
    cold, *warm = (gpu.counts(log_of(run, each)).compiled for each in run.record.launches)
    assert cold > max(warm)


def test_one_kernel_cache_never_gives_another_model_s_or_shape_s_answers(model, tmp_path):
    tool = builds.sanitized("litert", runtime_libraries("litert", "host", Reporter()))
    on_gpu = dataclasses.replace(tool, libs=(gpu.libraries() / "libLiteRt.so",), env=tool.env | gpu.environment())
    (cache := tmp_path / "kernels").mkdir()
    first, second = (model("conv", free_batch=True, seed=seed) for seed in (0, 1))
    for net, batch in ((first, 1), (second, 1), (second, 2), (first, 1)):
        inputs = {"t0": noise(batch, *SHAPE[1:])}
        done = launch(on_gpu, net, inputs, tmp_path, backend="opencl", precision="fp32", kernel_cache=str(cache))
        np.testing.assert_allclose(done.arrays[0], launch(tool, net, inputs, tmp_path).arrays[0], atol=1e-5)
    assert len(list(cache.iterdir())) == 3


def test_a_batch_is_compiled_once(model, run_on_gpu):
    run = run_on_gpu(model("conv conv", free_batch=True), batch="1,2", save_outputs=True)
    assert [saved(run, row).shape[0] for row in results(run)] == [1, 2]
    for each in run.record.launches:
        assert each.check.verdict == "match"
        assert len(re.findall(r"Replacing .*LITERT_CL", log_of(run, each))) == 1


@pytest.mark.parametrize(
    ("kind", "networks", "share"),
    [
        ("run", ["conv cpu conv conv"], 0.5),
        ("run", ["cpu conv conv cpu"], 0.5),
        ("pipeline", ["conv", "conv conv"], 0),
        ("pipeline", ["conv cpu conv conv"], 0.5),
        ("pipeline", ["cpu conv conv cpu"], 0.5),
        ("pipeline", ["conv conv conv", "cpu"], 0.25),
    ],
)
def test_operators_that_stay_on_the_cpu_are_counted(model, run_on_gpu, kind, networks, share):
    models = list(map(model, networks))
    run = run_on_gpu(pipeline(*models) if kind == "pipeline" else models[0], kind=kind, precision="fp32")
    (row,) = results(run)
    assert (row["status"], row["effective"]["backend"], row["effective"]["cpu_op_share"]) == ("ok", "opencl", share)
    assert ("partial_fallback" in codes(row), run.record.launches[0].check.verdict) == (share > 0, "match")


def test_a_pipeline_with_nothing_for_the_gpu_is_not_timed_on_the_cpu(model, run_on_gpu):
    (row,) = results(run_on_gpu(pipeline(model("cpu"), model("cpu cpu")), kind="pipeline"))
    assert (row["failure"]["cause"], row["latency_ms"]) == ("unsupported_op", None)


@pytest.mark.parametrize(
    ("steps", "ran"),
    [
        ("conv pool concat", {"CONV_2D": 2, "MAX_POOL_2D": 1, "CONCATENATION": 1}),
        ("pool mean", {"MAX_POOL_2D": 1, "CONV_2D": 1, "ADD": 0, "AVERAGE_POOL_2D": 1}),
    ],
)
def test_a_profile_traces_the_gpu_s_kernels_to_the_graph(model, run_on_gpu, steps, ran):
    run = run_on_gpu(model(steps), kind="profile", precision="fp32")
    (ops,) = (each.measurement.ops for each in run.record.launches if each.purpose == "profile")
    assert {(op.backend, op.calls) for op in ops} == {("opencl", 1)}
    rows = operators.against_graph(ops, run.record.header.models[0].operators)
    assert {row.type: row.ran for row in rows if row.in_graph} == ran
    assert [row.note for row in rows if not row.in_graph] == ["added by the runtime to copy or convert data"] * 2
