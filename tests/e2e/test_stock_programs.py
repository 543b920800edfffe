"""The stock programs' stand-ins, and --command, on the test phone. Their times are made up: see tests/scripted."""

import uuid
from pathlib import Path

import pytest

import droidbench
from droidbench.errors import UsageError
from droidbench.runtimes import samples as generated
from droidbench.runtimes.models import read_model
from tests.programs import samples
from tests.scripted import script
from tests.support import document

CALLS = "SCRIPTED_CALLS=/data/local/tmp/calls"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_for(program):
    if suffix := {"benchncnn": "param", "mnn": "mnn"}.get(program):
        (path := Path(f"my net's.{suffix}")).write_text("never read", encoding="utf-8")
        return path
    kinds = {"benchmark_model": "tflite", "onnxruntime_perf_test": "onnx"}
    return generated.model(f"tiny.{kinds.get(program, 'paddle')}")


def run(program, start=droidbench.run, **settings):
    shape = {"input_shape": "1,3,8,8"} if program == "benchncnn" else {}
    settings = {"program": program, "binary": script(program), "quick": True, **shape, **settings}
    return start(model_for(program), **settings).to_dict()["results"]


def calls(rack):
    return (rack.files() / "tmp/calls").read_text(encoding="utf-8").splitlines()


def warnings(result):
    """Less `busy`: the test phone shares its cores with other tests."""
    return [warning["code"] for warning in result["warnings"] if warning["code"] != "busy"]


@pytest.mark.parametrize(
    "program", ["benchmark_bin", "aiot_benchmark", "benchmark_model", "benchncnn", "mnn", "onnxruntime_perf_test"]
)
def test_each_program_is_swept(rack, program):
    results = run(program, threads=[1, 2], power_mode="high" if program == "mnn" else "full", repeats=5)
    assert [(each["status"], each["threads"], each["latency_ms"], each["repeats"]) for each in results] == [
        ("ok", 1, 12, 5),
        ("ok", 2, 6, 5),
    ]


def test_a_raw_model_is_converted_once_for_each_backend_and_a_verdict_follows(rack):
    # A binary that no earlier run has seen, so that the cache holds nothing that it converted.
    binary = Path("benchmark_bin")
    binary.write_text(f"{script(binary.name).read_text(encoding='utf-8')}# {uuid.uuid4()}\n", encoding="utf-8")
    settings = {"binary": binary, "backend": "arm,opencl", "threads": [1, 2], "power_mode": "full", "env": CALLS}
    one, two, gpu = run("benchmark_bin", **settings, quick=False, launches=3, cooldown=0)
    assert [each["versus_best"]["verdict"] for each in (one, two, gpu)] == ["slower", "slower", "best"]
    assert (gpu["estimator"], gpu["ci95_ms"], gpu["init_ms"]) == ("mean", [2, 2], 5.5)
    two, _ = run("benchmark_bin", **settings | {"threads": 2, "power_mode": "high"})
    assert (two["effective"]["threads"], warnings(two)) == (None, ["threads_clamped"])  # the phone has one big core
    assert sum("--model_file" in call for call in calls(rack)) == 2


def test_a_failure_keeps_its_log_and_does_not_stop_the_others(rack):
    cpu, gpu = run("benchmark_model", backend="cpu,opencl", env="SCRIPTED_FAULT=no_gpu")
    assert (cpu["status"], gpu["status"], gpu["effective"]["backend"]) == ("ok", "invalid", "cpu")
    cpu, gpu = run("benchmark_bin", backend="cpu,opencl", env="SCRIPTED_FAULT=no_opencl", out="run")
    assert (cpu["status"], gpu["status"], gpu["failure"]["cause"]) == ("ok", "failed", "no_opencl")
    assert any("Check opencl env" in log.read_text(encoding="utf-8") for log in Path("run/logs").iterdir())


def test_a_profiling_build_gives_operators_and_no_valid_time(rack):
    [timed] = run("benchmark_bin", env="SCRIPTED_FAULT=profile")
    assert (timed["status"], warnings(timed)) == ("invalid", ["profiled"])
    [profiled] = run("benchmark_bin", droidbench.profile, env="SCRIPTED_FAULT=profile")
    assert (profiled["status"], profiled["latency_ms"]) == ("ok", None)
    assert [(op["type"], op["mean_ms"]) for op in profiled["ops"]] == [("conv2d", 9), ("softmax", 3)]


def test_benchmark_model_is_profiled_apart_from_its_timed_launch(rack):
    [result] = run("benchmark_model", droidbench.profile)
    assert (result["status"], result["latency_ms"], len(result["ops"])) == ("ok", 12, 2)


def test_benchmark_bin_s_command_line_can_be_pasted(rack):
    model = generated.model("tiny.paddle")
    shape = ",".join(str(abs(size)) for size in read_model(model).inputs[0].shape)
    pasted = (
        f"--input_shape={shape} --warmup=4 --repeats=7 --backend=opencl,x86 --gpu_precision=fp32 --power_mode=1 "
        "--enable_memory_profile=true"
    )
    [result] = document(
        "run", f"--model_file={model}/inference.pdmodel", f"--param_file={model}/inference.pdiparams", *pasted.split(),
        "--binary", script("benchmark_bin"), "--quick", "--env", CALLS,
    )["results"]  # fmt: skip
    assert (result["backend"], result["power_mode"], result["peak_rss_mb"]) == ("opencl", "low", 48.5)
    assert set(pasted.split()) <= set(calls(rack)[-1].split())


def test_aiot_benchmark_s_command_line_can_be_pasted_and_its_libraries_are_found(rack):
    model = generated.model("tiny.paddle")
    pasted = "--graph_is_dir=true --nums_warmnup=10 --nums_run=15 --num_threads=1 --cpu_power_mode=0 --backend=opencl"
    Path("libpaddle_full_api_shared.so").write_text("never loaded", encoding="utf-8")
    [result] = document(
        "run", f"--graph={model}", *pasted.split(), "--binary", script("aiot_benchmark"), "--quick",
        "--lib", "libpaddle_full_api_shared.so", "--env", CALLS, "--env", "SCRIPTED_FAULT=needs_library",
    )["results"]  # fmt: skip
    assert result["rounds_ms"] == [[40] + [2] * 14]
    assert {"cold_rounds", "warmup_ignored"} <= set(warnings(result))
    assert set(pasted.split()) <= set(calls(rack)[-1].split())


@pytest.mark.parametrize(
    ("program", "axis"),
    [
        ("onnxruntime_perf_test", {"warmup": 5}),
        ("benchncnn", {"precision": "fp16"}),
        ("mnn", {"batch": 2}),
        ("aiot_benchmark", {"rate": 30}),
    ],
)
def test_an_axis_that_a_program_lacks_is_refused(program, axis):
    with pytest.raises(UsageError, match=f"--{next(iter(axis))}"):
        run(program, device="local", **axis)


def test_any_program_gives_rounds_and_stages_by_command(rack):
    Path("my $(model)").mkdir()
    Path("my $(model)/stages.txt").write_text(samples.RUNNER_STAGES, encoding="utf-8")
    Path("my app.sh").write_text(
        '#!/bin/sh\nfor i in $(seq "$3"); do echo "took $((8000 / $2 + i)) us"; done\ncat "$1/stages.txt"\n',
        encoding="utf-8",
    )
    settings = {"binary": "my app.sh", "round_pattern": r"took (?P<us>\d+)", "quick": True, "threads": [1, 2]}
    command = "{binary} {model} {threads} {repeats} | grep -v chatter"
    one, two = droidbench.run("my $(model)", command=command, repeats=2, power_mode="full", **settings).to_dict()[
        "results"
    ]
    assert (one["rounds_ms"], two["rounds_ms"]) == ([[8.001, 8.002]], [[4.001, 4.002]])
    assert [(stage["name"], stage["level"]) for stage in two["stages"]] == [("frame", 1), ("decode", 2)]
    with pytest.raises(UsageError, match="--threads"):
        droidbench.run("my $(model)", command="{binary} {model}", **settings)


def test_a_command_s_lost_gpu_or_idle_delegate_is_not_passed_over(rack):
    def result_of(text, status):
        Path("output.txt").write_text(text, encoding="utf-8")
        return document("run", "output.txt", "--command", "cat {model}", "--quick", status=status)["results"][0]

    assert result_of(samples.GPU_LOST, 1)["failure"]["cause"] == "delegate_failed"
    idle = result_of(samples.took_nothing("NNAPI", "Use NNAPI: [1]"), 1)
    assert idle["status"] == "invalid"
    assert (idle["effective"]["backend"], warnings(idle)) == ("cpu", ["backend_fallback"])


def test_a_command_is_bound_to_the_power_mode_s_cores(rack):
    Path("model.bin").write_bytes(b"never read")
    command, pattern = "grep Cpus_allowed: /proc/self/status", r"Cpus_allowed:\s*[0,]*(\d)"
    run = droidbench.run("model.bin", command=command, round_pattern=pattern, power_mode="low,high", quick=True)
    assert [(each["rounds_ms"], each["effective"]["cores"]) for each in run.to_dict()["results"]] == [
        ([[1]], [0]),
        ([[2]], [1]),
    ]
