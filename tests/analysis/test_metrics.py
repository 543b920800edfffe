"""One mechanism ranks, gates and schedules by any metric."""

import json

import pytest

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.analysis.verdicts.contenders import contenders
from droidbench.analysis.verdicts.intervals import widest_ci
from droidbench.errors import Failed, UsageError
from droidbench.plan.plans import make_plan
from droidbench.programs.runner_lines import read_lines
from droidbench.record import store
from droidbench.record.metrics import METRICS, Metric
from droidbench.report import comparison, document, tidy, words
from droidbench.report.files import markdown, page
from droidbench.report.plots import catalogue
from droidbench.results import load
from tests.records import case, codes, launch, record, steady

RATE = Metric(name="tokens_per_s", title="token rate", unit="tokens/s", higher_is_better=True)


@pytest.fixture(autouse=True)
def _own_metric(monkeypatch):
    monkeypatch.setitem(METRICS, RATE.name, RATE)


def rivals(rank_by, *fields, batches=None, **plan):
    """Cases t1, t2, ..., each slower than the one before, whose launches all have these fields."""
    cases = [case(f"t{n}", threads=n, batch=batch) for n, batch in enumerate(batches or [1] * len(fields), 1)]
    every = [one for n, own in enumerate(fields, 1) for one in steady(f"t{n}", 10 * n, **own)]
    return record(cases, every, rank_by=rank_by, **plan)


def gated(rank_by, old, new):
    cases = [case("old", baseline=True), case("new")]
    every = [*steady("old", 10, **old), *steady("new", 5, **new)]
    return gate.against_baseline(summarise(record(cases, every, rank_by=rank_by, fail_slower=0.05)))


def rate(*values):
    return {"metrics": {RATE.name: values}}


def test_memory_that_repeats_exactly_is_ranked_and_the_latencies_stay_latencies():
    summary = summarise(rivals("peak_rss_mb", {"peak_rss_mb": 60.0}, {"peak_rss_mb": 50.0}, {"peak_rss_mb": 50.0}))
    assert [words.standing(each) for each in summary.results] == ["20% more memory", "best", "equivalent"]
    assert words.verdict(summary.rankings[0])[0] == "The best by peak memory is 2 threads: 50.00 MB."
    printed = document.document(summary, "run")
    first = printed["results"][0]
    assert (printed["rank_by"], first["score"], first["score_ci95"]) == ("peak_rss_mb", 60, [60, 60])
    assert [first["latency_ms"], *first["ci95_ms"]] == pytest.approx([10, 10, 10], rel=0.01)
    assert first["versus_best"]["ci95"] == pytest.approx([1.2, 1.2])
    columns, rows = tidy.summary_rows(summary)
    assert rows[0][columns.index("score")] == 60
    for text in (markdown.of_summary(summary), page.page(summary)):
        assert "20% more memory" in text and "peak memory MB" in text and "slower" not in text.lower()
    plot = next(each for each in catalogue.plots(summary) if each.name == "ranking")
    assert plot.draw().axes[0].get_xlabel() == "peak memory (MB)"


@pytest.mark.parametrize("name", ["init_ms", "first_ms", "peak_rss_mb"])
def test_only_latency_is_divided_by_the_batch(name):
    run = rivals(name, {name: 50.0}, {name: 60.0}, batches=(1, 8))
    assert summarise(run).results[1].versus.ratio == pytest.approx(1.2)
    assert summarise(run, rank_by="latency_ms").rankings[0].best.id == "t2"


def test_where_higher_is_better_the_highest_wins():
    summary = summarise(rivals(RATE.name, rate(79, 80, 500), rate(100)))
    assert [words.standing(each) for each in summary.results] == ["25% worse", "best"]
    assert document.document(summary, "run")["results"][0]["metrics"] == {RATE.name: 80}
    few = summarise(rivals(RATE.name, {**rate(80), "launches": 1}, {**rate(100), "launches": 1}))
    assert "The highest token rate is 100.00 tokens/s" in words.verdict(few.rankings[0])[1]


@pytest.mark.parametrize("lacking", [{}, {"init_ms": 0.0}])
def test_a_result_that_lacks_the_metric_is_unranked_with_a_reason(lacking):
    summary = summarise(rivals("init_ms", lacking, {"init_ms": 9.0}, {"init_ms": 5.0}))
    assert [words.standing(each) for each in summary.rankings[0].results] == ["best", "80% slower to load", "unranked"]
    assert (summary.results[0].status, codes(summary.results[0])) == ("ok", ["unranked"])
    assert "Left out: 1 unranked." in words.verdict(summary.rankings[0])[1]


def test_a_cold_kernel_cache_is_no_part_of_the_load_time():
    every = [launch("c", [1], 0, init_ms=900.0, kernel_cache="cold"), launch("c", [1], 1, init_ms=9.0)]
    assert summarise(record([case("c")], every, rank_by="init_ms")).results[0].score.value == 9


@pytest.mark.parametrize(
    ("name", "old", "new", "ratio", "status", "said"),
    [
        ("peak_rss_mb", {"peak_rss_mb": 100.0}, {"peak_rss_mb": 106.0}, 1.06, 3, "more than 5% more memory"),
        ("peak_rss_mb", {"peak_rss_mb": 100.0}, {"peak_rss_mb": 105.0}, 1.05, 0, "at most 5% more memory"),
        ("peak_rss_mb", {"peak_rss_mb": 100.0}, {}, None, 4, "Undecided"),
        (RATE.name, rate(100), rate(80), 0.8, 3, "Regression"),
        (RATE.name, rate(100), rate(200), 2, 0, "Passed"),
    ],
)
def test_the_gate_follows_the_metric_and_its_direction(name, old, new, ratio, status, said):
    compared = gated(name, old, new)
    pair = comparison.document(compared)["pairs"][0]
    assert (pair["ratio"], compared.exit_status) == (pytest.approx(ratio), status)
    assert (pair["base_ms"], pair["new_ms"]) == pytest.approx((10, 5), rel=0.01)
    assert said in comparison.sentence(compared)


def test_the_schedule_follows_the_metric():
    every = [launch(f"t{n}", [10 * n], block, init_ms=5.0 + (block + n) % 2) for n in (1, 2) for block in range(6)]
    cases = [case("t1"), case("t2", threads=2)]
    by_latency, by_load = record(cases, every), record(cases, every, rank_by="init_ms")
    assert (contenders(by_latency), contenders(by_load)) == (set(), {"t1", "t2"})
    assert (widest_ci(by_latency, "A1"), widest_ci(by_load, "A1")) == (0, pytest.approx(0.11, abs=0.01))


def test_a_folder_keeps_its_metric_in_format_2_and_can_be_judged_by_another(tmp_path):
    fields = {"init_ms": 9.0}, {"init_ms": 5.0}
    usual, other = (store.save(rivals(name, *fields), tmp_path / name, "") for name in ("latency_ms", "init_ms"))
    assert [store.read(each).header.format for each in (usual, other)] == [1, 2]
    runs = load(usual), load(other), load(usual, rank_by="init_ms")
    assert [run.analysis.rankings[0].best.id for run in runs] == ["t1", "t2", "t2"]
    with pytest.raises(UsageError, match="own report"):
        runs[2].report(usual)
    with pytest.raises(UsageError, match="no metric named 'speed'") as refusal:
        load(usual, rank_by="speed")
    assert "latency_ms, init_ms, first_ms, peak_rss_mb" in refusal.value.hint


def test_a_plan_takes_any_known_metric_and_no_other(tmp_path):
    (file := tmp_path / "plan.toml").write_text('rank_by = "init_ms"')
    assert make_plan("run", ["m.onnx"], {}, file).rank_by == "init_ms"
    assert make_plan("run", ["m.onnx"], {"rank_by": RATE.name}, file).rank_by == RATE.name
    with pytest.raises(UsageError, match="no metric named 'memory'"):
        make_plan("run", ["m.onnx"], {"rank_by": "memory"})


def test_metric_lines_are_joined_by_name():
    def lines(*values):
        every = [{"type": "rounds", "ns": [1]}, *({"type": "metric", "name": "x_s", "values": it} for it in values)]
        return "\n".join(json.dumps({"droidbench": 1, **each}) for each in every)

    assert read_lines(lines([1, 2], [3])).metrics == {"x_s": (1, 2, 3)}
    with pytest.raises(Failed, match="Line 2"):
        read_lines(lines([-1]))
