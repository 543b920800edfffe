"""Well-formed times beside an error, a crash or an idle delegate, in `import` and under --command."""

import pytest

from droidbench.errors import Failed, UsageError
from droidbench.importing.outcomes import outcomes
from droidbench.programs.base import Output
from droidbench.programs.command import Command
from tests.programs import jobs, samples

ONE_ROW = samples.BENCHNCNN.rpartition("           beta")[0]
SINGLE = {
    "benchmark_bin": samples.BENCHMARK_BIN,
    "benchmark_model": samples.BENCHMARK_MODEL,
    "benchncnn": ONE_ROW,
    "mnn": samples.MNN,
    "perf_test": samples.PERF_TEST.partition("Runs")[0],
    "rounds": samples.ROUNDS,
}
ERRORS = {
    "vkWaitForFences failed -4": "delegate_failed",
    "vkAllocateMemory failed -2": "out_of_memory",
    "CL ERROR CODE : -5, info:run3d": "delegate_failed",
    "ERROR: Node number 7 (TfLiteGpuDelegateV2) failed to invoke.": "delegate_failed",
    "ERROR: Node number 7 (GATHER) failed to invoke.": "unsupported_op",
    "Can't run session because not resized": "bad_shape",
}
HARMLESS = """dlopen failed: library "libOpenCL-pixel.so" not found
vkCreateInstance failed -9
CL ERROR CODE : -54, info:conv_2d
ERROR: File cache.bin couldn't be opened for reading: No such file or directory
[W  1/ 2 model_parser.cc:9 Load] warning: the version of opt that transformed this model is not consistent
"""
LOGCAT = "03-09 21:00:01.123  {0}  {0} F {1}: "


def ends(text):
    return [each.failure and each.failure.cause for each in outcomes(text)]


def codes(measurement):
    return [notice.code for notice in measurement.notices]


def logged(text, pid, tag="native"):
    return "".join(f"{LOGCAT.format(pid, tag)}{line}\n" for line in text.splitlines())


def tombstone(pid, program):
    return logged(f"pid: {pid}, tid: {pid}, name: bench  >>> {program} <<<\nbacktrace:\n#00 pc 0001f0", 900, "DEBUG")


def before_last_line(text, lines):
    head, _, last = text.rstrip().rpartition("\n")
    return f"{head}\n{lines}\n{last}\n"


@pytest.fixture
def launch(tmp_path):
    def run(stdout, stderr="", template="x", backend=None):
        output = Output(stdout=stdout, stderr=stderr, exit_status=0)
        return Command(template).read(output, jobs.job(tmp_path, backend=backend))

    return run


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize(("error", "cause"), ERRORS.items())
def test_a_failed_inference_fails_its_own_result_and_no_other(launch, name, error, cause):
    good = SINGLE[name]
    assert ends(good + before_last_line(good, error) + good) == [None, cause, None]
    with pytest.raises(Failed) as raised:
        launch(good, stderr=error)
    assert raised.value.cause == cause and error in raised.value.message


@pytest.mark.parametrize("name", SINGLE)
def test_harmless_errors_fail_nothing(launch, name):
    good = SINGLE[name]
    assert ends(HARMLESS + before_last_line(good, HARMLESS) + HARMLESS) == [None]
    assert ends(f"$ grep 'vkQueueSubmit failed' old.log\n{good}") == [None]
    assert launch(good, stderr=HARMLESS) == launch(good)


def test_an_error_after_a_list_of_models_is_the_next_model_s():
    lost = "vkQueueSubmit failed -4\n"
    assert ends(ONE_ROW + lost) == [None, "delegate_failed"]
    assert ends(ONE_ROW + lost + ONE_ROW) == [None, "delegate_failed", None]


def test_an_error_from_a_stream_that_was_saved_last_fails_the_times_above_it():
    assert ends(f"{samples.PERF_TEST}Non-zero status code returned while running Add node.\n") == ["unsupported_op"]
    errors = "E/MNNJNI  : Can't run session because not resized\n" * 3
    assert ends(samples.MNN * 2 + samples.MNN.splitlines(True)[-1] + errors) == [None, "bad_shape", "bad_shape"]


@pytest.mark.parametrize(
    "crash", ["**Segmentation fault**\n", "**Aborted**\n", logged("backtrace:", 900, "DEBUG"), tombstone(7, "./bench")]
)
def test_a_crash_is_seen_however_it_is_told(launch, crash):
    assert ends(ONE_ROW + crash) == [None, "crash"]
    for unfinished in (ONE_ROW, "round: 0, lat: 2.5\n"):
        with pytest.raises(Failed) as raised:
            launch(unfinished + crash)
        assert raised.value.cause == "crash"
    [whole] = outcomes(samples.BENCHMARK_MODEL + crash)
    assert codes(whole.measurement) == codes(launch(samples.BENCHMARK_MODEL + crash)) == ["crashed_afterwards"]


def test_a_crash_s_report_belongs_to_the_process_that_it_names():
    rounds = "round: 0, lat: 2.5\nround: 1, lat: 2.5\n"
    assert ends(logged(rounds, 7) + logged(rounds, 8) + tombstone(7, "./bench")) == ["crash", None]
    assert ends(logged(rounds, 7) + tombstone(5, "com.example.game")) == [None]
    assert ends(ONE_ROW + logged("awake", 6) + tombstone(5, "/data/local/tmp/benchncnn")) == [None, "crash"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vkCreateDevice failed -3\nSegmentation fault\n", "delegate_failed"),
        (f"{HARMLESS.splitlines()[-1]}\n[F  1/ 2 program.cc:9 Build] Check failed: found\nAborted\n", "model_version"),
        ("[F  1/ 2 model_parser.cc:9 Load] It has upgraded the naive-buffer model format.\nAborted\n", "model_version"),
        ("I tflite  : Log parameter values verbosely: [0]\nI tflite  : Graph: [hand.tflite]\n", "no_result"),
    ],
)
def test_a_process_that_stops_before_its_times_has_its_true_cause(text, cause):
    assert ends(text) == [cause]


@pytest.mark.parametrize(
    ("delegate", "asking", "asked"),
    [
        ("GPU", "Use gpu: [1]", "gpu"),
        ("NNAPI", "Replacing 9 out of 9 node(s) with delegate (TfLiteNnapiDelegate) node", "nnapi"),
        ("EXTERNAL", "External delegate path: [/data/local/tmp/libQnnTFLiteDelegate.so]", "qnn"),
        ("EXTERNAL", "External delegate path: [libmine.so]", "external"),
    ],
)
def test_a_delegate_that_took_nothing_is_a_fallback(launch, delegate, asking, asked):
    text = samples.took_nothing(delegate, asking)
    [outcome] = outcomes(text)
    assert (outcome.configuration.backend, outcome.measurement.effective.backend) == (asked, "cpu")
    [notice] = launch(text).notices
    assert (notice.code, notice.message.split()[0]) == ("backend_fallback", asked)


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Created TensorFlow Lite delegate for GPU.\nRestored original execution plan after a failure.\n", "gpu"),
        ("Can't Find type=7 backend, use 0 instead\n", "vulkan"),
        ("Created TensorFlow Lite delegate for NNAPI.\nCreated TensorFlow Lite XNNPACK delegate for CPU.\n", None),
    ],
)
def test_a_runtime_s_fallback_is_heard_beside_any_program_s_rounds(launch, said, asked):
    found = outcomes(said + samples.ROUNDS + samples.ROUNDS)
    assert [each.configuration.backend for each in found] == [asked, None]
    assert codes(launch(samples.ROUNDS, stderr=said)) == (["backend_fallback"] if asked else [])


def test_an_idle_delegate_behind_a_busy_one_is_no_fallback():
    idle = samples.took_nothing("NNAPI", "").splitlines()[3]
    [outcome] = outcomes(samples.BENCHMARK_MODEL.replace("INFO: Initialized s", f"{idle}\nINFO: Initialized s"))
    assert (outcome.configuration.backend, outcome.measurement.effective.backend) == ("opencl", "opencl")


def test_a_gpu_that_only_the_command_line_asks_for_is_a_fallback_too():
    ran = f"Created TensorFlow Lite XNNPACK delegate for CPU.\n{samples.LITERT_SUMMARY}"
    found = outcomes(f"$ ./benchmark_model --use_gpu=true\nSTARTING!\n{ran}$ ./benchmark_model --use_gpu=false\n{ran}")
    backends = [(each.configuration.backend, each.measurement.effective.backend) for each in found]
    assert backends == [("gpu", "cpu"), ("xnnpack", "xnnpack")]


def test_a_command_s_backend_is_what_its_output_shows(launch):
    def on_opencl(text):
        got = launch(text, template="x {backend}", backend="opencl")
        return got.effective.backend, codes(got)

    assert on_opencl(samples.BENCHMARK_MODEL) == ("opencl", [])
    assert on_opencl(samples.ROUNDS) == on_opencl(samples.MNN) == (None, ["backend_unproven"])
    assert on_opencl(samples.MNN.replace("OpenCL", "CPU")) == ("cpu", [])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./onnxruntime_perf_test -r 3 -x 4 -e nnapi m/hand.onnx out.csv", ("m/hand.onnx", "nnapi", 4)),
        ("adb shell './onnxruntime_perf_test -I hand.ort'", ("hand.ort", "cpu", None)),
        ("./onnxruntime_perf_test -e qnn \\\n> -x 2 hand.onnx", ("hand.onnx", "qnn", 2)),
        ("./onnxruntime_perf_test -e $provider -x $n $name.onnx", (None, None, None)),
        ("./onnxruntime_perf_test -e qnn a.onnx; ./onnxruntime_perf_test -x 1 b.onnx", (None, None, None)),
        ("./onnxruntime_perf_test -e qnn a.onnx\n$ ./run.sh", (None, None, None)),
    ],
)
def test_perf_test_s_result_takes_the_settings_of_its_command(command, expected):
    [outcome] = outcomes(f"$ {command}\n" + samples.PERF_TEST.partition("\n")[2])
    assert (outcome.configuration.model, outcome.configuration.backend, outcome.configuration.threads) == expected


def test_a_provider_that_took_nothing_is_a_fallback():
    [outcome] = outcomes(f"nodes in the graph: 9 number of nodes supported by NNAPI: 0\n{samples.PERF_TEST}")
    assert (outcome.configuration.backend, outcome.measurement.effective.backend) == ("nnapi", "cpu")


def test_the_table_of_performance_options_repeats_no_run():
    def rows(text):
        found = [(each.configuration, each.measurement) for each in outcomes(text)]
        return [(asked.backend, asked.threads, asked.precision, got and got.aggregate.mean_ms) for asked, got in found]

    others = [("nnapi", None, None, 9.3), ("xnnpack", 4, None, 12.4)]
    assert rows(samples.OPTIONS_TABLE) == [("gpu", None, "fp16", 8.2505), *others]
    assert rows(samples.BENCHMARK_MODEL + samples.OPTIONS_TABLE) == [("opencl", 3, "fp16", 8.2505), *others]
    assert rows("   dsp w/ hexagon:  failed!\ncpu w/ 1 threads: count=1 curr=7500\n") == [
        ("hexagon", None, None, None),
        ("cpu", 1, None, 7.5),
    ]


@pytest.mark.parametrize("name", ["benchncnn", "mnn", "benchmark_model", "paddle_legacy", "perf_test"])
def test_markdown_s_bold_changes_nothing(name):
    text = samples.LOGS[name]
    for bold in ("".join(f"**{line}**\n" for line in text.splitlines()), text.replace("max =", "**max =")):
        assert outcomes(bold) == outcomes(text)


def test_a_word_processor_s_punctuation_hides_nothing():
    for said in ("Can't Find type=3 backend, use 0 instead", "Can't run session because not resized"):
        text = before_last_line(samples.MNN, said)
        [curled], [plain] = outcomes(text.replace("'", "\u2019").replace(" - ", " \u2013 ")), outcomes(text)
        assert (curled.configuration, curled.measurement) == (plain.configuration, plain.measurement)


def wrapped(text, width):
    return "".join(f"{line[at : at + width]}\n" for line in text.splitlines() for at in range(0, len(line) or 1, width))


@pytest.mark.parametrize("name", samples.LOGS)
def test_a_log_wrapped_at_any_width_never_gives_a_wrong_time(name):
    text = samples.LOGS[name]
    right = [each.measurement.aggregate for each in outcomes(text) if each.measurement.aggregate]
    for width in range(40, 130):
        try:
            found = [each.measurement for each in outcomes(wrapped(text, width))]
        except UsageError:
            continue
        for got in (each.aggregate for each in found if each and each.aggregate):
            for field in ("mean_ms", "min_ms", "max_ms", "median_ms"):
                assert getattr(got, field) in (None, *(getattr(each, field) for each in right)), (width, field)


def test_a_wrapped_mean_is_taken_from_the_line_that_has_it_whole():
    for width in range(90, 120):
        [outcome] = outcomes(wrapped(samples.BENCHMARK_MODEL, width))
        assert outcome.measurement.aggregate.mean_ms == 8.2505, width
