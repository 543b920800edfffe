"""What the columns of a CSV file say about its rows."""

import pytest

from droidbench.analysis.summary import summarise
from droidbench.errors import UsageError
from droidbench.importing.importer import import_logs
from droidbench.importing.outcomes import outcomes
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
