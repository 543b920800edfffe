"""A GPU that fails, or computes something else, gets its true cause."""

import shutil

import pytest

from tests.opencl import gpu
from tests.opencl.models import pipeline
from tests.sweeps import codes, host_runner, results


def warning(row, code):
    return next(each["message"] for each in row["warnings"] if each["code"] == code)


def runner_that(folder, pattern, command):
    """The real runner, which first runs a shell command if its arguments match."""
    script, real = folder / "runner.sh", host_runner("litert")["binary"]
    script.write_text(f'#!/bin/sh\ncase "$*" in {pattern}) {command} ;; esac\nexec "{real}" "$@"\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    ("steps", "fault", "cause", "said"),
    [
        ("cpu", None, "unsupported_op", "LOCAL_RESPONSE_NORMALIZATION: Operation is not supported"),
        ("conv", "no-egl", "delegate_failed", "eglBindAPI failed"),
        ("conv", "no-compiler", "delegate_failed", "Failed to build program"),
        ("conv", "no-fp16", "no_opencl", "has no fp16"),
    ],
)
def test_a_model_that_does_not_reach_the_gpu_gets_the_reason(model, run_on_gpu, steps, fault, cause, said):
    (row,) = results(run_on_gpu(model(steps), fault))
    assert (row["failure"]["cause"], row["latency_ms"]) == (cause, None)
    assert said in row["failure"]["message"] and "doctor" not in row["failure"]["hint"]


def test_a_batch_that_the_graph_cannot_take_is_not_blamed_on_the_gpu(model, run_on_gpu):
    (row,) = results(run_on_gpu(model("conv flatten", free_batch=True), batch=2))
    assert row["failure"]["cause"] == "bad_shape"


def test_a_quantised_output_that_is_never_written_is_wrong(model, run_on_gpu):
    run = run_on_gpu(model("conv", int8=True))
    (row,) = results(run)
    assert (row["status"], run.exit_status) == ("invalid", 1)
    assert "never wrote the int8 output" in warning(row, "wrong_output")
    assert run.record.launches[0].check.verdict == "wrong"  # the comparison with the CPU sees it too


@pytest.mark.parametrize("kind", ["run", "pipeline"])
def test_a_gpu_that_runs_no_kernel_is_wrong_at_both_precisions(model, run_on_gpu, kind):
    net = model("conv")
    (row,) = results(run_on_gpu(pipeline(net) if kind == "pipeline" else net, "idle", kind=kind))
    assert row["status"] == "invalid" and "wrong at fp32 too" in warning(row, "wrong_output")


def test_an_output_that_only_fp16_spoils_is_doubtful(model, run_on_gpu):
    run = run_on_gpu(model("faint faint loud loud"))
    (row,) = results(run)
    assert (row["status"], run.exit_status, len(run.record.launches)) == ("ok", 0, 1)
    assert "At fp32 the same GPU agrees with the CPU" in warning(row, "output_differs")


def test_a_library_is_not_blamed_for_what_fp16_did_to_the_old_one_too(model, run_on_gpu):
    rows = results(run_on_gpu(model("faint faint loud loud"), baseline_lib=gpu.libraries()))
    assert [row["status"] for row in rows] == ["ok", "ok"]


def test_a_new_library_that_breaks_fp16_alone_is_invalid(model, run_on_gpu, tmp_path):
    old = shutil.copytree(gpu.libraries(), tmp_path / "old")
    runner = runner_that(tmp_path, f'*"{gpu.libraries()}"*fp16*', "export TEST_GPU_FAULT=idle")
    new, base = results(run_on_gpu(model("conv"), binary=runner, baseline_lib=old))
    assert (new["status"], base["status"]) == ("invalid", "ok")
    assert "the old library's" in warning(new, "wrong_output")


def test_the_cure_for_nan_fits_the_precision(model, run_on_gpu):
    fp16, fp32 = results(run_on_gpu(model("loud " * 12), precision="fp16,fp32"))
    assert "Try --precision fp32" in warning(fp16, "nan_output")
    assert "--precision" not in warning(fp32, "nan_output")


def test_a_first_launch_that_is_retried_is_still_checked(model, run_on_gpu, tmp_path):
    killed_once = runner_that(tmp_path, "*opencl*--save-outputs*", f'mkdir "{tmp_path}/once" && exit 137')
    (row,) = results(run_on_gpu(model("conv"), "idle", binary=killed_once, quick=False, launches=2))
    assert row["status"] == "invalid" and {"retried", "wrong_output"} <= codes(row)
