"""What the columns of a CSV file say about its rows."""

import pytest

from droidbench.analysis.summary import summarise
from droidbench.errors import UsageError
from droidbench.importing.importer import import_logs
from droidbench.importing.outcomes import outcomes
from droidbench.programs.log import Choices
from droidbench.report.tidy import write_rounds
from droidbench.results import load
from tests.records import case, record, steady


def table(name, *values):
    rows = zip(values, (80.5, 81.5, 7.5, 8.5), strict=True)
    return f"{name},latency\n" + "".join(f"{value},{time_ms}\n" for value, time_ms in rows)


@pytest.mark.parametrize(
    ("name", "one", "other", "field", "expected"),
    [
        ("num_threads", 1, 4, "threads", [1, 4]),
        ("Thread count", "1.0", "4.0", "threads", [1, 4]),
        ("batchSize", 8, 1, "batch", [8, 1]),
        ("cpu_power_mode", 1, "LITE_POWER_NO_BIND", "power_mode", ["low", "no-bind"]),
        ("Model name", "a", "b", "model", ["a", "b"]),
        ("device", "CPU", "GPU", "backend", ["cpu", "gpu"]),
        ("delegate", "arm", "OpenCL", "backend", ["cpu", "opencl"]),
        ("threads", "auto", 2, "options", [{"threads": "auto"}, {}]),
        ("build", "old", "new", "options", [{"build": "old"}, {"build": "new"}]),
        ("phase", "prefill", "decode", "options", [{"phase": "prefill"}, {"phase": "decode"}]),
        ("image_size", 640, 160, "options", [{"image size": "640"}, {"image size": "160"}]),
        ("file", "a.nb", "b.nb", "options", [{"file": "a.nb"}, {"file": "b.nb"}]),
        ("label", "old", "new", "options", [{"label": "old"}, {"label": "new"}]),
        ("run", "plain", "tuned", "options", [{"run": "plain"}, {"run": "tuned"}]),
        ("start", "cold", "hot", "options", [{"start": "cold"}, {"start": "hot"}]),
        ("side", 640, 160, "options", [{"side": "640"}, {"side": "160"}]),
    ],
)
def test_a_setting_separates_results(name, one, other, field, expected):
    found = outcomes(table(name, one, one, other, other))
    assert [each.measurement.rounds_ms for each in found] == [(80.5, 81.5), (7.5, 8.5)]
    assert [getattr(each.configuration, field) for each in found] == expected


def test_phones_are_separate_devices():
    assert [each.device.id for each in outcomes(table("phone", "Heron", "Heron", "Egret", "Egret"))] == [
        "Heron",
        "Egret",
    ]


@pytest.mark.parametrize(
    "text",
    [
        table("temperature", 40, 40, 31, 31),
        table("image", "a.jpg", "b.jpg", "a.jpg", "b.jpg"),
        table("boxes", 3, 5, 5, 3),
        table("file", "a.jpg", "b.jpg", "c.jpg", "d.jpg"),
        table("", 7, 2, 9, 4),
        table("run", 1, 2, 3, 4),
        table("batch", 0, 1, 2, 3),
        table("warmup", 1, 1, 1, 1),
    ],
)
def test_what_is_no_setting_separates_nothing(text):
    assert [len(each.measurement.rounds_ms) for each in outcomes(text)] == [4]


@pytest.mark.parametrize(
    ("name", "warm", "timed"),
    [("phase", "warmup", "measured"), ("kind", "Warm-up", "real"), ("is_warmup", True, False)],
)
def test_warm_up_rows_are_not_measured(name, warm, timed):
    [outcome] = outcomes(table(name, warm, warm, timed, timed))
    assert (outcome.measurement.warmup_ms, outcome.measurement.rounds_ms) == ((80.5, 81.5), (7.5, 8.5))
    assert outcomes(table("phase", *["warmup"] * 4))[0].failure.cause == "no_result"


def test_a_runs_own_rounds_give_its_latencies(tmp_path):
    cases = [case("a", model="-net"), case("b", threads=2), case("c", threads=2, options={"tune": "on"})]
    launches = [
        one
        for at, each in enumerate(cases)
        for one in steady(each.id, 9 + at, launches=3, noise=0.1, warmup_ms=(99.0,))
    ]
    launches += steady("a", 5, launches=1, attempt=1)  # so the first attempt is discarded
    summary = summarise(record(cases, launches))
    write_rounds(summary, tmp_path / "rounds.csv")
    imported = load(import_logs([tmp_path / "rounds.csv"], out=tmp_path / "run")).analysis

    def figures(results):
        return [(each.configuration.model, len(each.launches), round(each.timing.latency_ms, 9)) for each in results]

    assert figures(imported.results) == figures(summary.results)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("FPS\n59.5\n60.5\n", "fps"),
        ("i,inferences/s\n1,59.5\n2,60.5\n", "inferences s"),
        ("voltage\n3.9\n3.8\n", "voltage"),
        ("start_time,load\n12.5,3\n14.5,2\n", "start time"),
        ("time,battery\n1930000000,80\n1930000005,79\n", "time"),
        ("elapsed_s,battery\n0,80\n5,79\n10,79\n", "elapsed s"),
    ],
)
def test_a_column_of_something_else_is_refused_by_name(text, name):
    with pytest.raises(UsageError, match=f"'{name}'"):
        outcomes(text)


def test_an_unknown_column_can_be_named_but_a_rate_cannot():
    assert outcomes("hand\n3.5\n2.5\n", column="hand")[0].measurement.rounds_ms == (3.5, 2.5)
    with pytest.raises(UsageError, match="'fps' holds rates"):
        outcomes("fps\n59.5\n60.5\n", column="fps")


def times(text, column=None, **choices):
    return [each.measurement.rounds_ms for each in outcomes(text, None, column, Choices(**choices))]


@pytest.mark.parametrize(
    ("heading", "ms"),
    [
        *((name, 1.5) for name in ("latency_usecs", "latencyUS", "latency_uS", "耗时us", "Time (micro seconds)")),
        *((name, 0.0015) for name in ("latency_nsec", "InferenceTimeNs", "延迟（纳秒）")),
        *((name, 1500) for name in ("latency", "latency mSec", "latencyms", "yolo_latency", "time taken")),
        ("耗时/秒", 1_500_000),
    ],
)
def test_a_heading_s_unit_is_read_however_it_is_spelt(heading, ms):
    assert times(f"model,{heading}\nnet,1500\n") == [(ms,)]


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"model,{name}\nnet,1500\n"
            for name in ("latency_cycles", "latency (min)", "time (10 us)", "yolo_s_latency")
        ),
        *(f"model,latency ({sign})\nnet,1500\n" for sign in ("?s", "\ufffds", "Âµs", "碌s", "祍")),
        "model,latency,unit\nnet,1500,jiffy\n",
        "model,latency\nnet,1500 cycles\n",
        "Times in microseconds\nmodel,latency\nnet,1500\n",
        "# latency_us\n1500\n1500\n",
        "latency\n1500 us\n1500\n",
    ],
)
def test_an_unknown_unit_is_refused_until_it_is_given(text):
    with pytest.raises(UsageError, match=r"unit .* is unknown.*--unit"):
        outcomes(text)
    assert set(times(text, unit="us")[0]) == {1.5}


def test_a_unit_may_have_a_column_or_a_row():
    assert times("model,latency,unit\na,1500,us\na,2.5,ms\n") == [(1.5, 2.5)]
    assert times("model,latency\n,(us)\na,1500\nb,2500\n") == [(1.5,), (2.5,)]
    with pytest.raises(UsageError, match="'latency ms' is in us"):
        outcomes("latency_ms,unit\n1500,us\n")


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("load_latency_ms,inference_time_ms", 7.5),
        ("preprocess_time,forward", 7.5),
        ("latency_ms,cpu_time_ms", 80.5),
        ("queue_latency,duration", 7.5),
    ],
)
def test_another_step_s_time_is_not_the_latency(heading, expected):
    assert times(f"{heading}\n80.5,7.5\n") == [(expected,)]


@pytest.mark.parametrize("heading", ["latency,latency", "resize_ms,detector", "nms_latency,inference_ms", "load_ms,x"])
def test_a_doubtful_column_must_be_named(heading):
    with pytest.raises(UsageError, match="--column"):
        outcomes(f"{heading}\n80.5,7.5\n")


@pytest.mark.parametrize(
    "names", [("P30", "P40", "Nova"), ("stdc2", "max", "min"), ("mean", "mean", "x"), ("reduce_mean", "reduce_sum")]
)
def test_a_name_that_looks_like_a_statistic_is_kept(names):
    found = outcomes("model,latency\n" + "".join(f"{name},2.5\n" for name in names))
    assert [each.configuration.model for each in found for _ in each.measurement.rounds_ms] == list(names)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("phone,latency\nP30,1.5\nP30,2.5\nAverage,2\n", "4"),
        ("model,latency\na,1.5\na,2.5\nMin,1.5\nMax,2.5\nMean,2\nP95,2.4\n", "4, 5, 6, 7"),
        ("model,run,latency\na,1,1.5\na,2,2.5\na,max,2.5\n", "4"),
        ("image,latency\na.jpg,1.5\nb.jpg,2.5\nMax,2.5\n", "4"),
        ("Lab,2031\nmodel,i,latency\na,0,1.5\n# a,1,9\nmodel,i,latency\na,0,2.5\n", "1, 4, 5"),
        (",0\n0,1.5\n1,2.5\n", "1"),
        ("0\n1.5\n2.5\n", "1"),
    ],
)
def test_the_rows_that_are_left_out_are_named(text, lines):
    [outcome] = outcomes(text)
    assert outcome.measurement.rounds_ms == (1.5, 2.5)
    assert outcome.read_as.endswith(f"statistics: {lines}.")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n_prompt", (512, 64, 8, 0)),
        ("width", (0.25, 0.5, 0.75, 1.0)),
        ("cores", (1, 2, 3, 4)),
        ("label", "abab"),
        ("x", "abcd"),
    ],
)
def test_rows_that_may_be_different_things_are_pooled_only_when_asked(name, values):
    text = table(name, *values)
    with pytest.raises(UsageError, match=f"--group-by '{name.replace('_', ' ')}'"):
        outcomes(text)
    assert len(times(text, group_by=(name,))) == len(set(values))
    [pooled] = outcomes(text, choices=Choices(group_by=()))
    assert f"one result; pooled over '{name.replace('_', ' ')}'" in pooled.read_as


def test_a_table_with_no_header_is_grouped_too():
    assert times("a,1.5\na,2.5\nb,7.5\nb,8.5\n") == [(1.5, 2.5), (7.5, 8.5)]


@pytest.mark.parametrize(
    "labels", [("a,1", ",", "b,1", ","), ("a,1", "a,", "a,4", "a,"), ("a,1", ",1", "b,2", ",2")], ids=str
)
def test_merged_cells_are_filled_when_asked(labels):
    text = table("model,threads", *labels)
    with pytest.raises(UsageError, match=r"Line 3 has a blank.*--blanks above"):
        outcomes(text)
    assert times(text, blanks="above") == [(80.5, 81.5), (7.5, 8.5)]
    assert times(text, blanks="empty")[0] == (80.5,)


def test_a_setting_that_does_not_apply_is_no_merged_cell():
    found = outcomes(table("backend,threads", "cpu,4", "cpu,4", "gpu,", "gpu,"))
    assert [each.configuration.threads for each in found] == [4, None]


def test_google_benchmark_s_repetitions_are_rounds_and_its_aggregates_are_not():
    header = (
        "Run on (8 X 2000 MHz CPU s)\nLoad Average: 0.5, 0.4, 0.3\nname,iterations,real_time,cpu_time,time_unit,label\n"
    )
    rows = '"Conv",90,7e+06,6e+06,ns,\n"Conv",90,9e+06,8e+06,ns,\n'
    sums = "".join(f'"Conv_{word}",2,8e+06,7e+06,ns,\n' for word in ("mean", "median", "stddev", "cv"))
    assert times(f'{header}{rows}{sums}"Pool",400,1.5,1.4,ms,\n', "real_time") == [(7, 9), (1.5,)]
    with pytest.raises(UsageError, match="statistics alone"):
        times(header + sums, "real_time")


def test_hyperfine_s_seconds_are_not_taken_for_milliseconds():
    text = "command,mean,stddev,user\n./a,0.25,0.01,0.2\n./b,0.5,0.02,0.4\n"
    with pytest.raises(UsageError, match="--unit"):
        times(text, "mean")
    assert times(text, "mean", unit="s") == [(250,), (500,)]
