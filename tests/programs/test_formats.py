"""Each format gives the values that its log states."""

import pytest

from droidbench.errors import UsageError
from droidbench.programs import formats
from droidbench.programs.log import Log
from droidbench.programs.logs import paddle_profile
from droidbench.programs.logs.rounds import RoundPattern
from droidbench.record.launch import Aggregate
from tests.programs import samples


def read(text, pattern=None):
    return formats.read(Log(text), pattern and RoundPattern(pattern))


def one(text, pattern=None):
    [finding] = read(text, pattern)
    assert finding.lacking is None
    return finding.configuration, finding.measurement


def test_benchmark_bin_is_read_by_section():
    asked, got = one(samples.BENCHMARK_BIN)
    assert (asked.model, asked.input_shapes) == ("模型/opt.nb", ((1, 3, 96, 96), (1, 5)))
    assert (asked.backend, asked.threads, asked.power_mode, asked.precision) == ("opencl", 2, "low", "fp16")
    assert (got.init_ms, got.first_ms, got.peak_rss_mb, got.runtime_version) == (11.25, 410.5, 64.5, "1a2b3c4")
    assert got.aggregate == Aggregate(mean_ms=8.25, min_ms=7.125, max_ms=9.875)
    assert got.rounds_ms == ()
    assert {name.split(".")[0] for name in got.details} == {"opt", "device", "model", "runtime", "backend", "memory"}
    device = read(samples.BENCHMARK_BIN)[0].device
    assert (device.brand, device.phone_model, device.api_level) == (None, "小鹭 3", 31)


def test_memory_that_an_older_benchmark_bin_does_not_report_is_null():
    text = samples.BENCHMARK_BIN.partition("Memory")[0] + "Memory Usage(unit: kB):\ninit  = Not supported yet\n"
    _, got = one(text + "avg   = Not supported yet\n")
    assert (got.init_ms, got.aggregate.mean_ms, got.peak_rss_mb) == (11.25, 8.25, None)


def test_the_one_line_form_has_its_extremes_put_right():
    first, second = read(samples.PADDLE_LEGACY)
    assert (first.configuration.model, first.configuration.abi) == ("alpha net", "armeabi-v7a")
    assert first.measurement.aggregate == Aggregate(mean_ms=20.75, min_ms=20.25, max_ms=21.5)
    assert (second.configuration.threads, second.measurement.aggregate) == (2, Aggregate(mean_ms=33.125))


def test_a_gpu_operator_gets_the_device_time():
    conv, softmax = one(samples.detailed_table())[1].ops
    assert (conv.kernel, conv.backend, conv.mean_ms, conv.host_ms) == ("conv2d_3x3_opt", "opencl", 3.0, 0.5)
    assert conv.input_shapes == ((1, 1, 28, 28),)
    assert (softmax.kernel, softmax.backend, softmax.mean_ms, softmax.host_ms) == (None, "cpu", 0.25, None)


def test_the_concise_dispatch_table_is_used_and_not_the_create_table():
    ops = one(samples.PADDLE_CONCISE)[1].ops
    assert [(op.type, op.calls, op.mean_ms) for op in ops] == [("conv2d", 2, 4.5), ("fc", 1, 0.5)]


def test_layers_are_preferred_to_the_concise_tables_of_the_same_process():
    ops = one(samples.detailed_table() * 3 + samples.PADDLE_CONCISE)[1].ops
    assert [op.type for op in ops] == ["conv2d", "softmax"]


def test_warm_up_is_taken_out_of_the_running_means():
    times = [500, 9, 6, 3, 3, 3]  # the tables always leave out the first
    means = [0, *(sum(times[1:count]) / (count - 1) for count in range(2, 7))]
    text = "".join(samples.detailed_table(device_ms=round(mean, 3)) for mean in means)
    assert paddle_profile.read_ops(text)[0].mean_ms == 4.8
    assert paddle_profile.read_ops(text, warmup=3)[0].mean_ms == 3


def test_profiler_tables_mark_their_own_report_alone():
    opt, title, rest = samples.BENCHMARK_BIN.partition("======= Device")
    profiled = opt + samples.detailed_table() * 2 + title + rest + samples.PADDLE_CONCISE
    found = read(samples.BENCHMARK_BIN + profiled + samples.BENCHMARK_BIN)
    assert [(each.measurement.profiled, len(each.measurement.ops)) for each in found] == [
        (False, 0),
        (True, 2),
        (False, 0),
    ]


def test_tables_from_another_command_stand_alone():
    report, tables = read(f"{samples.BENCHMARK_BIN}$ ./profiling_build\n{samples.PADDLE_CONCISE}")
    assert (report.measurement.profiled, len(tables.measurement.ops)) == (False, 2)


def test_benchmark_model_is_in_microseconds():
    asked, got = one(samples.BENCHMARK_MODEL)
    assert (asked.backend, asked.threads, asked.warmup, asked.repeats) == ("opencl", 3, 2, 40)
    assert (got.init_ms, got.first_ms, got.effective.cpu_op_share) == (250.5, 1500, 0.25)
    assert got.aggregate == Aggregate(mean_ms=8.2505, min_ms=8, max_ms=9.5, median_ms=8.2)


def test_a_delegate_that_failed_is_not_the_backend():
    restored = "ERROR: Restored original execution plan after delegate application failure."
    asked, got = one(samples.BENCHMARK_MODEL.replace("INFO: Initialized OpenCL-based API.", restored))
    assert (asked.backend, got.effective.backend, got.effective.cpu_op_share) == ("gpu", "cpu", None)


def test_settings_do_not_outlast_their_command():
    for text in (samples.BENCHNCNN, samples.MNN, samples.PADDLE_LEGACY):
        *_, last = read(f"{text}$ tail -1 other.log\n{text.splitlines()[-1]}\n")
        assert (last.configuration.threads, last.lacking) == (None, None)


def test_litert_s_summary_is_in_milliseconds():
    _, got = one(samples.LITERT_SUMMARY)
    assert (got.init_ms, got.first_ms, got.warmup, got.repeats) == (40.25, 19.5, 9, 60)
    assert got.aggregate == Aggregate(mean_ms=5.25, min_ms=5, max_ms=6.75)


def test_litert_s_operators_are_those_of_an_inference_in_run_order():
    _, got = one(samples.BENCHMARK_MODEL + samples.LITERT_TABLES)
    assert [(op.type, op.name, op.calls, op.mean_ms) for op in got.ops] == [
        ("Convolution (NHWC, F32) IGEMM", "[a b, c]:0", 2, 6),
        ("SOFTMAX", "[scores]:1", 1, 2),
    ]
    assert [notice.code for notice in got.notices] == ["profiled"]


def test_an_operator_with_a_very_long_name_is_kept():
    ops = one(samples.LITERT_TABLES.replace("a b, c", "tensor, " * 900))[1].ops
    assert [op.mean_ms for op in ops] == [6, 2]


def test_benchncnn_has_its_own_numbers_for_power_modes():
    first, second = read(samples.BENCHNCNN)
    assert (first.configuration.power_mode, first.configuration.backend) == ("high", "cpu")
    assert (second.configuration.model, second.measurement.aggregate.mean_ms) == ("beta_int8", 1005)


def test_mnn_prints_its_maximum_first():
    asked, got = one(samples.MNN)
    assert (asked.backend, asked.warmup, asked.repeats) == ("opencl", 2, 15)
    assert got.aggregate == Aggregate(mean_ms=7.5, min_ms=6.125, max_ms=9.75)


def test_perf_test_mixes_seconds_and_milliseconds():
    _, got = one(samples.PERF_TEST)
    assert (got.init_ms, got.first_ms, got.peak_rss_mb) == (125, 31, 50)
    assert got.aggregate == Aggregate(mean_ms=12.5, min_ms=11.5, max_ms=13.5, median_ms=12.5)


def test_perf_test_s_earliest_wording_is_read():
    _, got = one("Total time cost:0.5\nTotal iterations:20\nAverage time cost:25 ms\nMin Latency is 0.02sec\n")
    assert (got.repeats, got.aggregate) == (20, Aggregate(mean_ms=25, min_ms=20))


def test_perf_test_s_file_gives_rounds_and_joins_its_summary():
    _, got = one(samples.PERF_TEST + samples.PERF_TEST_FILE)
    assert (got.rounds_ms, got.init_ms) == ((11.5, 13.5, 12.5), 125)
    assert [each.measurement.rounds_ms for each in read(samples.PERF_TEST_FILE * 2)] == [(11.5, 13.5, 12.5)] * 2
    assert one(samples.PERF_TEST_FILE + "Total,0.0375,157286400,72,3\n")[1].rounds_ms == (11.5, 13.5, 12.5)
    assert one(samples.PERF_TEST_FILE.replace(",", ";").replace("0.0", "0,0"))[1].rounds_ms == (11.5, 13.5, 12.5)


def test_caffe_s_forward_pass_alone_is_inference():
    _, got = one(samples.CAFFE)
    assert (got.aggregate.mean_ms, got.rounds_ms) == (7.875, ())
    assert [(op.name, op.mean_ms) for op in got.ops] == [("front", 6.5), ("back", 1.25)]


def test_stage_lines_give_means_and_no_latency():
    _, got = one(samples.STAGE_LINES)
    assert [(stage.name, stage.mean_ms) for stage in got.stages] == [("cpDevice", 1), ("forward", 8.5), ("post", 0.5)]
    assert (got.rounds_ms, got.aggregate) == ((), None)


@pytest.mark.parametrize("stages", [samples.STAGE_LINES, samples.RUNNER_STAGES])
def test_stages_join_the_rounds_of_their_process(stages):
    _, got = one(samples.ROUNDS + stages)
    assert got.rounds_ms == (90.5, 11.25, 12.75)
    assert got.stages == one(stages)[1].stages != ()


def test_a_round_that_the_log_lost_is_said():
    _, got = one(samples.ROUNDS.replace("round: 1, lat: 11.250\n", ""))
    assert [notice.message for notice in got.notices] == ["The log lacks 1 of its 3 rounds."]


@pytest.mark.parametrize(
    ("pattern", "text", "times"),
    [
        (r"took ([\d.]+) ms", "a took 1.5 ms\nchatter\nb took 2.5 ms", [(1.5, 2.5)]),
        (r"^took (?P<us>\d+)", "I/app     ( 12): took 1500\nI/app     ( 12): took 2500", [(1.5, 2.5)]),
        (r"(a|b) (?P<s>[\d,]+)", "a 0,25\nb 1,5", [(250, 1500)]),
        (r"t=(\d+)", "$ ./x t=9\nt=1 t=2\n$ ./x\nt=3\nt=4\n", [(1, 2), (3, 4)]),
        (r"t=(\d+)", "$ ./x\nt=1\n$ ./x\nt=2\n", [(1, 2)]),
    ],
)
def test_a_pattern_gives_the_rounds_of_any_log(pattern, text, times):
    assert [finding.measurement.rounds_ms for finding in read(text, pattern)] == times


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("took (", "not a regular expression"), ("took", "0 groups"), ("(a)(b)", "2 groups"), (r"(\w+) ms", "'fast'")],
)
def test_a_bad_pattern_is_refused(pattern, message):
    with pytest.raises(UsageError, match=message):
        read("took fast ms", pattern)


def test_a_stage_line_is_read_in_its_own_unit_or_refused():
    _, got = one("batch forward is: 1,234 us\nbatch forward is: 986 us\n")
    assert got.stages[0].mean_ms == pytest.approx(1.11)
    with pytest.raises(UsageError, match="unit of the time on line 1"):
        one("batch forward is: 1234 cycles\n")
