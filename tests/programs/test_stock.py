"""Our axes, as each stock program's arguments; and what its output then means."""

import os

import pytest

from droidbench.errors import Failed, Unsupported, UsageError
from droidbench.programs import table
from droidbench.record.model import TensorInfo
from droidbench.record.plan import Configuration
from tests.programs import jobs
from tests.scripted import script

MODELS = {
    "benchmark_bin": "m.nb",
    "aiot_benchmark": "__model__",
    "benchmark_model": "m.tflite",
    "benchncnn": "m.param",
    "mnn": "m.mnn",
    "onnxruntime_perf_test": "m.onnx",
}


@pytest.fixture
def job(tmp_path):
    return lambda name, **axes: jobs.job(tmp_path, MODELS[name], script(name), **axes)


@pytest.fixture
def measure(tmp_path, job):
    def run(name, fault="", **axes):
        program, made = table.stock_program(name), job(name, **axes)
        program.check(made.configuration, made.info)
        return program.read(jobs.launch(program.invocation(made), tmp_path / "scratch", fault), made)

    return run


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_repeats_reach_the_program(measure, name):
    got = measure(name, threads=4)
    assert (got.rounds_ms[-1] if got.rounds_ms else got.aggregate.mean_ms, got.repeats) == (3, 3)
    assert bool(got.rounds_ms) == (name in ("aiot_benchmark", "onnxruntime_perf_test"))


@pytest.mark.parametrize("name", MODELS)
def test_more_threads_than_the_power_mode_has_cores_are_warned_of(measure, name):
    for threads, warned in ((8, True), (2, False)):
        got = measure(name, threads=threads, fields={"cores": (6, 7)})
        assert ("threads_clamped" in [notice.code for notice in got.notices], got.effective.threads) == (warned, None)


@pytest.mark.parametrize("name", ["benchmark_bin", "aiot_benchmark", "benchmark_model", "mnn"])
def test_opencl_reaches_the_program(measure, name):
    got = measure(name, backend="opencl")
    assert (got.rounds_ms[-1] if got.rounds_ms else got.aggregate.mean_ms) == 2


@pytest.mark.parametrize(
    ("name", "axes", "words"),
    [
        ("benchmark_bin", {"power_mode": "rand-low", "precision": "fp16"}, "mode=5 --backend=arm --cpu_precision=fp16"),
        ("benchmark_bin", {"backend": "opencl", "precision": "fp32"}, "--backend=opencl,arm --gpu_precision=fp32"),
        ("benchmark_bin", {"input_shapes": ((1, 3), (2,))}, "--input_shape=1,3:2"),
        ("aiot_benchmark", {}, "--nums_warmnup=2 --nums_run=3 --num_threads=1 --cpu_power_mode=0 --backend=arm"),
        ("benchmark_model", {"input_shapes": ((4, 3, 8, 8),)}, "--input_layer=image --input_layer_shape=4,3,8,8"),
        ("benchncnn", {"power_mode": "high", "threads": 2}, " 3 2 2 -1 0 param="),
        ("benchncnn", {"input_shapes": ((1, 3, 8, 16), (5,))}, "shape=[16,8,3],[5]"),
        ("mnn", {"threads": 2, "precision": "fp32"}, "/model 3 2 0 2 1"),
        ("mnn", {"backend": "opencl", "threads": 1}, "/model 3 2 3 4 2"),
        ("onnxruntime_perf_test", {"options": {"provider": "xnnpack"}}, "-m times -r 3 -x 1 -I -s -e xnnpack "),
    ],
)  # fmt: skip
def test_axes_are_spelt_as_the_program_spells_them(job, name, axes, words):
    assert words in " ".join(table.stock_program(name).invocation(job(name, **axes)).argv)


@pytest.mark.parametrize("combined", [True, False])
def test_benchmark_bin_converts_into_the_scratch_folder(tmp_path, job, combined):
    program = table.stock_program("benchmark_bin")
    made = job("benchmark_bin", backend="opencl", fields={"params": __file__ if combined else None})
    output = jobs.launch(program.conversion(made), tmp_path / "scratch")
    assert output.files == {"converted.nb": b"scripted: opencl,arm fp32\n"}
    assert [file.name for file in (tmp_path / "model").iterdir()] == ["m.nb"]


def test_a_whole_report_counts_whatever_the_exit_status(measure):
    assert measure("benchmark_bin", "crash_at_exit").aggregate.mean_ms == 12


@pytest.mark.parametrize("mean", ["nan", "inf"])
def test_benchmark_bin_s_memory_and_a_mean_that_is_not_finite_are_read(measure, mean):
    got = measure("benchmark_bin", mean, options={"enable_memory_profile": "true"})
    assert (got.peak_rss_mb, got.init_ms, got.outputs[0].nan_count) == (48.5, 5.5, 1)


def test_a_profiling_build_is_noticed(measure):
    got = measure("benchmark_bin", "profile")
    assert got.profiled
    assert [(op.kernel, op.mean_ms) for op in got.ops] == [("conv_3x3s1_winograd", 9), (None, 3)]


def codes(measurement):
    return [notice.code for notice in measurement.notices]


@pytest.fixture
def logcat(tmp_path, monkeypatch):
    """Android's log, in which another process has told of a fallback already."""
    (tmp_path / "logcat").symlink_to(script("logcat"))
    (tmp_path / "log").write_text("1 Can't Find type=3 backend, use 0 instead\n", encoding="utf-8")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("SCRIPTED_LOGCAT", str(tmp_path / "log"))


@pytest.mark.parametrize(
    ("name", "fault", "ran", "warned"),
    [
        ("benchmark_model", "", "opencl", []),
        ("benchmark_model", "tflite", "opencl", []),
        ("benchmark_model", "webgpu", "webgpu", []),
        ("benchmark_model", "no_gpu", "cpu", []),
        ("mnn", "no_gpu", "cpu", []),
        ("mnn", "", None, ["backend_unproven"]),
        ("benchmark_bin", "", None, []),
    ],
)
def test_the_effective_backend_is_the_one_that_the_output_shows(measure, logcat, name, fault, ran, warned):
    got = measure(name, fault, backend="opencl", precision="fp32")
    assert (got.effective.backend, got.effective.precision, codes(got)) == (ran, None, warned)


def test_without_logcat_mnn_s_backend_is_unproven(measure):
    got = measure("mnn", "no_gpu", backend="opencl")
    assert (got.effective.backend, codes(got)) == (None, ["backend_unproven"])


def test_mnn_s_cores_are_not_claimed(measure):
    assert measure("mnn", fields={"cores": (6, 7)}).effective.cores is None


@pytest.mark.parametrize("build", ["", "tflite", "allow_fp16"])
def test_each_build_of_benchmark_model_gets_the_precision(measure, build):
    times = [measure("benchmark_model", build, backend="opencl", precision=each) for each in ("fp16", "fp32")]
    assert [each.aggregate.mean_ms for each in times] == [2, 4]


def test_a_benchmark_model_with_no_precision_flag_still_serves_for_fp16(measure):
    assert measure("benchmark_model", "no_precision", backend="opencl", precision="fp16").aggregate.mean_ms == 2


def test_perf_test_s_summary_stands_without_its_file(measure):
    got = measure("onnxruntime_perf_test", "no_file")
    assert (got.rounds_ms, got.aggregate.mean_ms) == ((), 12)


@pytest.mark.parametrize(
    ("name", "fault", "axes", "cause", "message"),
    [
        ("benchmark_bin", "cut", {}, "no_result", "lacks min, max, avg"),
        ("benchmark_bin", "abort", {}, "crash", "without saying why"),
        ("benchmark_bin", "no_opencl", {"backend": "opencl"}, "no_opencl", "Check opencl env failed"),
        ("benchmark_bin", "", {"input_shapes": None}, "bad_shape", "Must set --input_shape"),
        ("benchmark_bin", "", {"fields": {"profile": True}}, "no_result", "without the profiler"),
        ("aiot_benchmark", "cut", {}, "crash", "SIGSEGV"),
        ("aiot_benchmark", "needs_library", {}, "missing_library", "libpaddle_full_api_shared.so"),
        ("benchmark_model", "invoke", {}, "no_result", "said that it had failed"),
        ("benchmark_model", "", {"options": {"use_xnpack": "true"}}, "no_result", "ignores --use_xnpack"),
        ("benchmark_model", "", {"options": {"gpu-fast": "true"}}, "no_result", "ignores --gpu-fast"),
        ("benchmark_model", "no_precision", {"backend": "opencl", "precision": "fp32"}, "no_result", "ran in fp16"),
        ("benchmark_model", "", {"input_shapes": ((4, 3, 8, 8),)}, "no_result", "model's own shape"),
        ("mnn", "not_resized", {}, "bad_shape", "not resized"),
        ("benchncnn", "no_blob", {}, "bad_model", "find_blob_index_by_name"),
        ("benchncnn", "old", {}, "no_result", "ignores param="),
        ("benchncnn", "unknown_layer", {}, "unsupported_op", "Mystery"),
    ],
)
def test_less_than_a_whole_result_fails_with_its_cause(measure, logcat, name, fault, axes, cause, message):
    with pytest.raises(Failed, match=message) as raised:
        measure(name, fault, **axes)
    assert raised.value.cause == cause
    assert raised.value.hint and raised.value.log


@pytest.mark.parametrize(
    ("name", "axes", "error", "message"),
    [
        ("benchmark_bin", {"options": {"tune": "none"}}, UsageError, "no option 'tune'"),
        ("benchmark_bin", {"options": {"opencl_tune": "fast"}}, UsageError, "rapid"),
        ("benchmark_model", {"options": {"num_threads": "2"}}, UsageError, "droidbench's flag"),
        ("benchmark_model", {"precision": "fp16"}, Unsupported, "fp16"),
        ("benchmark_model", {"options": {"gpu-precision": "fp32"}}, UsageError, "droidbench's flag"),
        ("mnn", {"power_mode": "low"}, UsageError, "fastest cores"),
        ("benchncnn", {"power_mode": "rand-high"}, UsageError, "no power mode"),
        ("benchncnn", {"input_shapes": ((2, 3, 8, 8),)}, UsageError, "no batches"),
        ("benchncnn", {"input_shapes": None}, UsageError, "--input-shape"),
    ],
)
def test_what_a_program_cannot_do_is_refused(measure, name, axes, error, message):
    with pytest.raises(error, match=message):
        measure(name, **axes)


@pytest.mark.parametrize("name", ["benchmark_bin", "aiot_benchmark"])
def test_an_input_that_would_be_fed_floats_is_refused(name):
    with pytest.raises(Unsupported, match="int32"):
        table.stock_program(name).check(Configuration(), jobs.info(inputs=(TensorInfo(name="ids", dtype="int32"),)))


def test_output_past_a_limit_fails_its_launch_alone(measure, monkeypatch):
    monkeypatch.setattr("droidbench.programs.logs.rounds.MAX_ROUNDS", 2)
    with pytest.raises(Failed, match="more than 2 rounds"):
        measure("aiot_benchmark")


def test_a_misspelt_program_names_the_nearest():
    with pytest.raises(UsageError, match="Did you mean benchncnn"):
        table.stock_program("benchcnn")
