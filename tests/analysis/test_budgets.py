"""Budgets, the other metrics of a comparison, a baseline for each model, and labels."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import droidbench
from benchmarks.simulated import Phone, Trouble
from droidbench.analysis.scores import stated
from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import budgets, gate
from droidbench.analysis.verdicts.contenders import contenders
from droidbench.errors import UsageError
from droidbench.plan.checkout import commit
from droidbench.plan.plans import make_plan
from droidbench.record import store
from droidbench.record.language import Tokens
from droidbench.record.launch import Aggregate, OutputCheck
from droidbench.record.metrics import METRICS, Metric
from droidbench.record.model import ModelInfo
from droidbench.record.plan import AXES, ModelSpec, Plan
from droidbench.record.run import Artifact
from droidbench.report.document import document
from tests.records import CRASH, case, everything, launch, record, steady, sweep
from tests.surface.conftest import command  # noqa: F401


def sized(megabytes):
    return (Artifact(role="model", name="net", sha256=f"{megabytes:064}", size=megabytes * 1_000_000),)


def held(launches, **limits):
    summary = summarise(record([case("c", artifacts=sized(5))], launches, budgets=limits))
    return [check.verdict for check in budgets.checks(summary)], gate.exit_status(summary)


@pytest.mark.parametrize(
    ("limits", "verdicts", "status"),
    [
        ({"latency_ms": 12, "p90_ms": 12, "items_per_s": 80, "model_mb": 5, "peak_rss_mb": 60}, ["met"] * 5, 0),
        ({"p90_ms": 9, "latency_ms": 10, "init_ms": 9}, ["missed", "doubtful", "unmeasured"], 3),
        ({"items_per_s": 120}, ["missed"], 3),
        ({"model_mb": 4.99}, ["missed"], 3),
        ({"latency_ms": 10}, ["doubtful"], 4),
        ({"latency_ms": 12, "init_ms": 1000}, ["met", "unmeasured"], 4),
    ],
)
def test_a_budget_is_judged_by_its_interval(limits, verdicts, status):
    assert held(steady("c", 10, noise=0.02, peak_rss_mb=60.0), **limits) == (verdicts, status)


def test_one_launch_decides_only_a_size_or_a_peak_that_is_passed():
    one = steady("c", 10, launches=1, peak_rss_mb=60.0)
    assert held(one, latency_ms=1, p90_ms=99, peak_rss_mb=99, model_mb=9)[0] == ["doubtful"] * 3 + ["met"]
    assert held(one, peak_rss_mb=59) == (["missed"], 3)


def test_memory_is_that_of_the_largest_launch():
    assert (
        held([*steady("c", 10, launches=7, peak_rss_mb=60.0), launch("c", [10], 7, peak_rss_mb=90.0)], peak_rss_mb=80)[
            1
        ]
        == 3
    )


@pytest.mark.parametrize(("limit", "verdict"), [(9, "missed"), (11, "doubtful"), (13, "met")])
def test_a_wild_launch_leaves_open_only_what_it_could_change(limit, verdict):
    assert held([*steady("c", 10, launches=7), launch("c", [50], 7)], latency_ms=limit)[0] == [verdict]


def test_a_percentile_that_a_program_does_not_give_is_not_made_up():
    every = [launch("c", block=block, aggregate=Aggregate(mean_ms=10, max_ms=11)) for block in range(4)]
    assert held(every, p90_ms=33, mean_ms=33)[0] == ["unmeasured", "met"]


def test_a_missed_budget_outranks_a_failure_and_spares_a_baseline():
    cases = [case("c"), case("d", threads=2), case("old", baseline=True), case("e", threads=3, skipped="No.")]
    every = [*steady("c", 10), launch("d", failure=CRASH), *steady("old", 50)]
    for limit, first, status in ((5, "missed", 3), (20, "met", 1)):
        summary = summarise(record(cases, every, budgets={"latency_ms": limit}))
        assert [check.verdict for check in budgets.checks(summary)] == [first, "unmeasured"]
        assert gate.exit_status(summary) == status


def test_any_metric_takes_a_budget_in_its_own_direction(monkeypatch):
    monkeypatch.setitem(
        METRICS, "words_per_s", Metric(name="words_per_s", title="rate", unit="", higher_is_better=True)
    )
    every = steady("c", 10, metrics={"words_per_s": (12.0,)})
    assert [held(every, words_per_s=limit)[1] for limit in (10, 12, 14)] == [0, 0, 3]


def requests(agreement=1.0):
    rates = {"first_token_ms": (50.0,) * 9, "prefill_tokens_per_s": (200.0,) * 9, "decode_tokens_per_s": (12.0,) * 9}
    check = OutputCheck(verdict="match", message="", token_agreement=agreement)
    made = {"tokens": Tokens(prompt=10, generated=12), "starts_s": tuple(map(float, range(9)))}
    return steady("c", 1000, metrics=rates, check=check, **made)


def test_a_language_models_figures_take_budgets():
    limits = {"decode_tokens_per_s": 10, "first_token_ms": 40, "sustained_decode_tokens_per_s": 13}
    assert held(requests(), **limits, token_agreement=1)[0] == ["met", "missed", "missed", "met"]
    assert held(requests(agreement=0.0), token_agreement=0.9)[0] == ["missed"]


@pytest.mark.parametrize("made", [everything(), record([case("c")], requests())], ids=["inference", "llm"])
def test_every_measured_number_of_a_result_is_a_metric_with_that_value(made):
    summary = summarise(made)
    counts = {*AXES, "warmup", "repeats", "launches", "discarded_launches", "score", "generated_tokens"}
    for result, fields in zip(summary.results, document(summary, "")["results"], strict=True):
        every = fields | (fields["llm"] or {})
        numbers = {name: it for name, it in every.items() if type(it) in (int, float) and name not in counts}
        assert numbers == {name: stated(result, METRICS[name]) for name in numbers}


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_can_rank(name):
    assert document(summarise(everything(), rank_by=name), "")["rank_by"] == name


@pytest.mark.parametrize("name", ["latency_ms", "p90_ms"])
def test_a_budget_right_on_the_true_value_is_seldom_decided(name):
    phone = Phone([1], Trouble(), 1)
    runs = [phone.run(Plan()) for _ in range(200)]
    truth = float(np.median([stated(summarise(each).results[0], METRICS[name]) for each in runs]))
    verdicts = [held([replace(it, case="c") for it in each.launches], **{name: truth})[0][0] for each in runs]
    assert max(verdicts.count("met"), verdicts.count("missed")) <= 0.04 * len(runs)


def test_until_decided_goes_on_with_a_loser_whose_budget_is_in_doubt():
    made = sweep([10, 20, 40], noise=0.02)
    doubtful = replace(made, header=replace(made.header, plan=Plan(budgets={"latency_ms": 20})))
    assert (contenders(made), contenders(doubtful)) == (set(), {"t2"})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("p90=33", "Did you mean p90_ms?"),
        ("p90_ms<=33", "Write it like p90_ms=33."),
        ("p90_ms", "Write it like p90_ms=33."),
        ("p90_ms=1s", "Give a number above zero, in ms."),
        ("p90_ms=0", "above zero"),
        ("p90_ms=nan", "above zero"),
        ("p90_ms=33,init_ms=5", "Repeat --budget"),
        (["p90_ms=33", "p90_ms=34"], "two values"),
    ],
)
def test_a_bad_budget_is_refused_before_anything_runs(given, message):
    with pytest.raises(UsageError) as caught:
        make_plan("run", ["net.onnx"], {"budget": given})
    assert message in str(caught.value)


def test_show_replaces_the_runs_budgets_and_every_form_has_them(tmp_path, command):  # noqa: F811
    folder = store.save(sweep([10, 20], budgets={"p90_ms": 15}), tmp_path / "run", "")
    done = command("show", folder)
    sentence = "Budget missed in 1 of 2 configurations: p90_ms at most 15."
    assert done.returncode == 3 and f"{sentence} Within every budget:" in " ".join(done.stdout.split())
    assert sentence in command("report", folder, "--format", "markdown").stdout
    done = command("show", folder, "--budget", "latency_ms=25 ms", "--json")
    assert done.returncode == 0
    assert [(it["id"], it["metric"], it["limit"], it["verdict"]) for it in json.loads(done.stdout)["budgets"]] == [
        (id_, "latency_ms", 25, "met") for id_ in ("t1", "t2")
    ]
    assert store.read(folder).header.format == 2


def test_compare_reports_memory_load_time_and_size_and_gates_on_any():
    def side(megabytes, memory, launches=8):
        every = steady("c", 10, launches=launches, init_ms=40.0, peak_rss_mb=memory)
        return record([case("c", artifacts=sized(megabytes))], every)

    def compared(old, new, metric):
        return gate.compare(summarise(old, rank_by=metric), summarise(new, rank_by=metric), fail_slower=0.05)

    old, new = side(10, 100.0), side(12, 80.0)
    others = gate.by_other_metrics(compared(old, new, None))
    assert {pair.new.score.metric.name: (round(pair.ratio, 3), pair.verdict) for pair in others} == {
        "init_ms": (1, "equivalent"),
        "peak_rss_mb": (0.8, "faster"),
        "model_mb": (1.2, "slower"),
    }
    assert [compared(old, new, name).exit_status for name in (None, "init_ms", "peak_rss_mb", "model_mb")] == [
        0,
        0,
        0,
        3,
    ]
    assert compared(side(10, 1.0, 1), side(12, 1.0, 1), "model_mb").exit_status == 3


PLAN = """
device = "local"
command = "sh {model}"
round_pattern = "took ([0-9]+)"
launches = 3
repeats = 1
cooldown = 0
fail_slower = "5%"
budgets = { latency_ms = 50 }
label = "nightly"
models = [
  { path = "new/eyes.sh", baseline = "old/eyes.sh" },
  { path = "new/ears.sh", baseline = "old/v1.sh", budgets = { latency_ms = 25 } },
  { path = "new/nose.sh" },
]
"""


def test_each_model_of_a_plan_meets_its_own_baseline_and_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("droidbench.report.files.folder.pictures", lambda *_: [])
    for name, ms in {"new/eyes": 40, "old/eyes": 40, "new/ears": 30, "old/v1": 20, "new/nose": 5}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.sh").write_text(f"echo took {ms}\n")
    (tmp_path / "plan.toml").write_text(PLAN)
    run = droidbench.run(plan=tmp_path / "plan.toml", out=tmp_path / "run", quiet=True)
    found = run.to_dict()
    pairs = [(round(it["base_ms"]), round(it["new_ms"]), it["gate"]) for it in found["comparison"]["pairs"]]
    assert pairs == [(40, 40, "pass"), (20, 30, "regression")]
    assert [(it["side"], it["id"][:4]) for it in found["comparison"]["unmatched"]] == [("new", "nose")]
    assert [(it["limit"], it["verdict"]) for it in found["budgets"]] == [(50, "met"), (25, "missed"), (50, "met")]
    assert (run.exit_status, run.record.header.format, found["label"]) == (3, 2, "nightly")
    assert "Budget missed" in (run.folder / "report.html").read_text(encoding="utf-8")
    assert run.record.header.plan.models[1].baseline == str(tmp_path / "old/v1.sh")
    overridden = make_plan("run", [], {"budget": "latency_ms=99"}, tmp_path / "plan.toml")
    assert (overridden.budgets, overridden.models[1].budgets) == ({"latency_ms": 99}, {})


def test_the_default_label_is_the_commit_and_says_if_it_was_changed(tmp_path, monkeypatch):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout.strip()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert commit() is None
    git("init")
    assert commit() is None
    Path("file").write_text("a")
    git("add", "file")
    git("commit", "-m", "a")
    git("tag", "-a", "v1", "-m", "v1")
    assert commit() == git("rev-parse", "--short=10", "HEAD")
    run = droidbench.run(
        "file", device="local", command="echo took 5 {model}", round_pattern="took (5)", repeats=1, quick=True
    )
    assert (run.to_dict()["label"], run.record.header.format) == (commit(), 1)
    Path("file").write_text("bb")
    assert commit() == git("rev-parse", "--short=10", "HEAD") + "-dirty"
    monkeypatch.setenv("PATH", "")
    assert commit() is None


def test_an_import_has_only_the_label_that_it_is_given(tmp_path, command, monkeypatch):  # noqa: F811
    monkeypatch.setattr("droidbench.report.files.folder.pictures", lambda *_: [])
    (log := tmp_path / "times.csv").write_text("latency_ms\n5\n6\n7\n")
    for name, words, label in (("plain", [], None), ("labelled", ["--label", "v2"], "v2")):
        assert json.loads(command("import", log, "--out", tmp_path / name, "--json", *words).stdout)["label"] == label


def test_a_model_that_never_ran_meets_no_budget():
    cases = [case("c"), case("d", model="big", skipped="No.")]
    summary = summarise(record(cases, steady("c", 10), budgets={"latency_ms": 12}))
    assert ([check.verdict for check in budgets.checks(summary)], gate.exit_status(summary)) == (
        ["met", "unmeasured"],
        4,
    )


@pytest.mark.parametrize("old", [{"batch": 4}, {"skipped": "No."}])
def test_a_model_that_never_met_its_baseline_does_not_pass(old):
    cases = [case(name, model=name) for name in "abc"]
    cases += [case("A", model="A", baseline=True), case("B", model="B", baseline=True, **old)]
    models = [ModelInfo(name=it, format="onnx", path=it, baseline_of={"A": "a", "B": "b"}.get(it)) for it in "abcAB"]
    made = record(cases, [one for it in cases if not it.skipped for one in steady(it.id, 10)], models=models)
    specs = (ModelSpec(path="a", baseline="A"), ModelSpec(path="b", baseline="B"), ModelSpec(path="c"))
    summary = summarise(replace(made, header=replace(made.header, plan=Plan(models=specs, fail_slower=0.05))))
    assert (gate.against_baseline(summary).unopposed, gate.exit_status(summary)) == (["b"], 4)


@pytest.mark.parametrize(
    ("given", "words"),
    [({"label": 2.10}, "not text"), ({"budget": ["first_token_ms=1", "llm.first_token_ms=2"]}, "two values")],
)
def test_a_label_or_a_budget_that_would_be_misread_is_refused(given, words):
    with pytest.raises(UsageError, match=words):
        make_plan("run", ["net.onnx"], given)
