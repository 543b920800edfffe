"""Real inference through a real adb server, with outputs checked against each runtime's own Python API."""

import csv
import json
import os
from importlib.metadata import version

import numpy as np
import onnx
import onnxruntime
import pytest

from droidbench.errors import UsageError
from droidbench.progress import Reporter
from droidbench.provision import downloads
from droidbench.runtimes import samples
from tests import paddle_engine, real_models
from tests.support import document, in_time
from tests.sweeps import codes, host_runner, measure, results

SHORT = {"warmup": 1, "repeats": 3, "cooldown": 0}


def saved_input(folder, shape):
    np.save(folder / "x.npy", data := np.random.default_rng(1).random(shape, np.float32))
    return data


def output(run, result, number=0):
    return np.load(run.folder / "outputs" / result["id"] / f"{number}.npy")


def test_one_command_sweeps_an_onnx_model_on_a_phone_and_leaves_its_report(rack, tmp_path):
    model, runner = samples.model("mnist.onnx"), host_runner("onnxruntime")
    data = saved_input(tmp_path, (1, 1, 28, 28))
    printed = document(
        *("run", model, "--binary", runner["binary"], "--lib", runner["lib"][0], "--input", "x.npy", "--save-outputs"),
        *("--backend", "arm,opencl", "--threads", "1,2", "--power-mode", "full", "--launches", 3),
        *("--warmup", 10, "--repeats", 5),
        cwd=tmp_path,
    )
    one, two, gpu = printed["results"]
    folder = tmp_path / printed["run"]
    assert (one["status"], two["status"], gpu["status"]) == ("ok", "ok", "skipped")
    assert (one["effective"]["cores"], two["effective"]["threads"]) == ([1], 2)
    assert [len(rounds) for rounds in two["rounds_ms"] + two["warmup_ms"]] == [5] * 3 + [10] * 3
    assert two["ci95_ms"][0] <= two["latency_ms"] <= two["ci95_ms"][1]
    assert "best" in {one["versus_best"]["verdict"], two["versus_best"]["verdict"]}
    session = onnxruntime.InferenceSession(model)
    expected = session.run(None, {session.get_inputs()[0].name: data})[0]
    np.testing.assert_allclose(np.load(folder / "outputs" / two["id"] / "0.npy"), expected, rtol=1e-4, atol=1e-6)
    with (folder / "rounds.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 2 * 3 * 15
    assert all((folder / name).stat().st_size for name in ("report.html", "plots/rounds.png", "plots/threads.svg"))
    assert document("show", "last", cwd=tmp_path) == printed
    assert rack.processes() == []


def test_the_paddle_engine_runs_a_raw_model_on_a_phone_and_the_wheel_runs_it_here(rack, tmp_path):
    tool, model = paddle_engine.build(), samples.model("tiny.paddle")
    here = measure(tmp_path, model=model, device="local", quick=True, save_outputs=True)
    data = saved_input(tmp_path, results(here)[0]["input_shapes"][0])
    for where in ({"binary": tool.path, "lib": tool.libs}, {"device": "local"}):
        run = measure(tmp_path, model=model, input=tmp_path / "x.npy", save_outputs=True, launches=2, **where, **SHORT)
        (result,) = results(run)
        assert (result["status"], result["runtime"], result["launches"]) == ("ok", "paddle-lite", 2)
        np.testing.assert_allclose(output(run, result), samples.expected("tiny.paddle", data), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("backend", "said"), [("cpu", "converted for arm"), ("opencl", "converted for cpu")])
def test_a_nb_for_another_backend_is_never_timed(tmp_path, backend, said):
    with pytest.raises(UsageError, match=said):
        measure(tmp_path, model=real_models.tiny_nb("cpu", "arm"), device="local", backend=backend)
    assert not list(tmp_path.iterdir())


def test_a_tflite_model_needs_no_flag_on_an_arm64_phone_and_gives_the_host_s_output(make_rack, tmp_path):
    model = real_models.face_tflite()
    downloads.fetch("litert-wheel-arm64-v8a", Reporter())
    make_rack(abi="arm64-v8a")
    brief = ("--warmup", 0, "--repeats", 1, "--quick", "--save-outputs")
    phone = document("run", model, "--threads", "1,2", "--power-mode", "full", *brief, "--out", tmp_path / "phone")
    host = document("run", model, "-d", "local", *brief, "--out", tmp_path / "host")["results"][0]
    assert [(r["status"], r["abi"], r["effective"]["threads"]) for r in phone["results"]] == [
        ("ok", "arm64-v8a", 1),
        ("ok", "arm64-v8a", 2),
    ]
    artifacts = json.loads((tmp_path / "phone/run.json").read_text("utf-8"))["cases"][0]["artifacts"]
    assert "liblitert-lm.so" in [each["name"] for each in artifacts]
    for result, number in ((result, number) for result in phone["results"] for number in (0, 1)):
        expected = np.load(tmp_path / "host/outputs" / host["id"] / f"{number}.npy")
        ours = np.load(tmp_path / "phone/outputs" / result["id"] / f"{number}.npy")
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-3)


def test_opencl_on_a_phone_without_it_fails_and_is_not_timed_on_the_cpu(rack, tmp_path):
    run = measure(
        tmp_path, model=samples.model("tiny.tflite"), backend="cpu,opencl", launches=2, **host_runner("litert")
    )
    cpu, gpu = results(run)
    assert (cpu["status"], gpu["status"], gpu["latency_ms"]) == ("ok", "failed", None)
    assert (gpu["failure"]["cause"], run.exit_status) == ("no_opencl", 1)


def test_threads_beyond_the_power_mode_s_cores_are_clamped_with_a_warning(rack, tmp_path):
    run = measure(tmp_path, model=samples.model("tiny.onnx"), threads=4, launches=1, **host_runner("onnxruntime"))
    (result,) = results(run)
    assert (result["status"], result["threads"], result["effective"]["threads"]) == ("ok", 4, 1)
    assert "threads_clamped" in codes(result)
    assert run.record.launches[0].check.verdict == "match"


def test_a_permuted_output_is_invalid_and_cannot_win(rack, tmp_path):
    runner, wrapper = host_runner("onnxruntime"), tmp_path / "wrapper.sh"
    rack.adb("push", runner["binary"], "/data/local/tmp/real")
    swap = 'for f in *; do { tail -c +5 "$f"; head -c 4 "$f"; } >t; mv t "$f"; done'
    wrapper.write_text(f'#!/bin/sh\n/data/local/tmp/real "$@"\ncase "$*" in *"--threads 2"*) {swap} ;; esac\n')
    settings = {"binary": wrapper, "lib": runner["lib"], "threads": "1,2", "power_mode": "full", "launches": 3, **SHORT}
    run = measure(tmp_path, model=samples.model("mnist.onnx"), **settings)
    one, two = results(run)
    assert (one["status"], two["status"], two["launches"], run.exit_status) == ("ok", "invalid", 1, 1)
    assert "wrong_output" in codes(two) and not (two["versus_best"] or {}).get("verdict")


def test_a_profile_has_launches_of_its_own(rack, tmp_path):
    run = measure(tmp_path, kind="profile", model=samples.model("mnist.onnx"), **host_runner("onnxruntime"), **SHORT)
    (result,) = results(run)
    convolutions = [op for op in result["ops"] if "Conv" in op["type"]]
    assert [op["calls"] for op in convolutions] == [1, 1] and convolutions[0]["input_shapes"][0] == [1, 1, 28, 28]
    assert (result["status"], result["launches"], len(run.record.launches)) == ("ok", 3, 6)


def test_batches_are_swept_and_models_ranked_across_runtimes(tmp_path):
    run = measure(tmp_path, model=samples.model("tiny.onnx"), device="local", batch="1,4", launches=1, **SHORT)
    assert [(r["batch"], r["input_shapes"][0][0]) for r in results(run)] == [(1, 1), (4, 4)]
    models = [samples.model(name) for name in ("tiny.onnx", "tiny.tflite")]
    both = results(measure(tmp_path, model=models, device="local", compare_models=True, launches=3, **SHORT))
    assert [r["model"] for r in both] == ["tiny.onnx", "tiny.tflite"]
    assert [r["runtime_version"] for r in both] == [version("onnxruntime"), version("ai-edge-litert")]
    assert [r["versus_best"]["verdict"] for r in both].count("best") == 1


def test_a_slower_model_fails_the_gate_against_its_interleaved_baseline(tmp_path):
    new, old = samples.model("mobilenet_v1.onnx"), samples.model("mnist.onnx")
    settings = {"model": new, "baseline": old, "fail_slower": "5%", "device": "local", **SHORT}
    # A busy machine may leave four launches undecided, which is status 4.
    run = in_time(lambda factor: measure(tmp_path, **settings, launches=4 * factor), lambda run: run.exit_status != 4)
    assert run.exit_status == 3
    assert [launch.block for launch in run.record.launches] == sorted(2 * [*range(run.record.header.plan.launches)])


def test_a_baseline_library_is_the_one_that_the_old_side_loads(rack, tmp_path):
    runner = host_runner("onnxruntime")
    (old := tmp_path / "libonnxruntime.so").write_bytes(runner["lib"][0].read_bytes() + b"\0")
    run = measure(tmp_path, model=samples.model("tiny.onnx"), baseline_lib=old, launches=1, **runner, **SHORT)
    libraries = [[each.name for each in case.artifacts if each.role == "library"] for case in run.record.header.cases]
    assert libraries == [[runner["lib"][0].name], [old.name]]
    assert [result["status"] for result in results(run)] == ["ok", "ok"]
    assert sum("/libonnxruntime.so " in launch.command for launch in run.record.launches) == 1


def test_a_renamed_runtime_is_recognised_and_a_baseline_that_nothing_loads_is_refused(tmp_path):
    settings = {"model": samples.model("tiny.onnx"), "device": "local", "quick": True}
    (old := tmp_path / "old.so").write_bytes(host_runner("onnxruntime")["lib"][0].read_bytes() + b"\0")
    baseline = measure(tmp_path, baseline_lib=old, **settings).record.header.cases[1]
    assert [each.size for each in baseline.artifacts if each.role == "library"] == [old.stat().st_size]
    old.write_text("not a library")
    with pytest.raises(UsageError, match=r"Nothing would load old\.so"):
        measure(tmp_path, baseline_lib=old, **settings)


def test_a_paced_sustained_run_is_sampled(rack, tmp_path):
    settings = {"model": samples.model("tiny.onnx"), "rate": 20, **host_runner("onnxruntime")}
    run = in_time(
        lambda factor: measure(tmp_path, **settings, duration=f"{2.5 * factor}s"),
        lambda run: run.record.launches[0].during,
    )
    (launch,) = run.record.launches
    assert launch.measurement.deadlines == 20 * run.record.header.plan.duration_s
    assert len(launch.measurement.starts_s) == len(launch.measurement.rounds_ms)
    assert launch.during and launch.during[0].temperature_c == 38.4


@pytest.mark.parametrize(
    ("array", "said"),
    [
        (np.zeros((1, 28, 28, 1), np.float32), "not 1x28x28x1"),
        (np.zeros((1, 1, 28, 28), np.uint8), "astype"),
        (np.array(["text"]), "no numbers"),
        (np.array([{}]), "Python objects"),
    ],
)
def test_an_input_that_does_not_fit_is_refused(tmp_path, array, said):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(UsageError, match=said):
        measure(tmp_path, model=samples.model("mnist.onnx"), device="local", input=tmp_path / "x.npy")


@pytest.mark.parametrize("batch", ["1-3000", "65536"])
def test_inputs_that_would_fill_the_disk_are_refused_before_one_is_made(tmp_path, monkeypatch, batch):
    model = samples.model("mobilenet_v1.onnx")
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path))
    with pytest.raises(UsageError, match="the limit is"):
        measure(tmp_path, model=model, device="local", batch=batch)
    assert not (tmp_path / "inputs").exists()


@pytest.mark.parametrize("kind", [onnx.TensorProto.BFLOAT16, onnx.TensorProto.STRING])
def test_an_input_that_cannot_be_fed_is_named(tmp_path, kind):
    x, y = (onnx.helper.make_tensor_value_info(name, kind, [1, 4]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "g", [x], [y])
    onnx.save(onnx.helper.make_model(graph), tmp_path / "odd.onnx")
    with pytest.raises(UsageError, match="cannot feed the input x"):
        measure(tmp_path, model=tmp_path / "odd.onnx", device="local")


def test_a_gpu_s_driver_is_not_squeezed_onto_one_core(tmp_path):
    words = ("run", samples.model("tiny.tflite"), "-d", "local", "--backend", "cpu,opencl", "--power-mode", "full")
    listed = document(*words, "--quick", "--dry-run")["launches"]
    cores = {each["result_id"].split("-")[1]: each["command"].partition("--cores ")[2].split()[0] for each in listed}
    assert [len(cores[backend].split(",")) for backend in ("cpu", "opencl")] == [1, len(os.sched_getaffinity(0))]
