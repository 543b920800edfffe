"""`history --fail-slower`."""

import shutil
from pathlib import Path

import pytest

import droidbench
from droidbench.record.metrics import METRICS, Metric
from droidbench.record.run import Artifact
from tests.records import CRASH, case, launch, record, steady

STEADY = (10, 10.05, 9.95, 10, 10.05, 9.95)
DRIFTING = (10, 10.8, 9.3, 10.5, 9.6, 11, 9.2, 10.1)


def gate(**options):
    found = droidbench.history(**{"fail_slower": "5%", **options}).to_dict()
    return found["exit_status"], found["conclusion"]


@pytest.mark.parametrize(
    ("earlier", "newest", "status", "words"),
    [
        (STEADY, [10.1], 0, "Passed"),
        (STEADY, [7], 0, "Passed"),
        (STEADY, [11], 3, "a bad night may be the cause"),
        (STEADY, [10.55], 4, "neither shown nor ruled out"),
        (DRIFTING, [11], 4, "neither shown nor ruled out"),  # which `compare` would call a regression
        (DRIFTING, [10], 4, "neither shown nor ruled out"),
        (DRIFTING, [14], 3, "Regression"),
        (STEADY, [12, 12], 3, "Regression"),
        (STEADY, [12] * 7, 3, "lasted since night-6 (c6)"),
        (STEADY, [12] * 8, 0, "Passed"),
        (STEADY, [12, 12, 12, 10], 0, "Passed"),
        (STEADY, [20, 20, 20, 13], 3, "Regression"),
        (STEADY, [5, 5, 5, 5, 10], 3, "Regression"),
        (STEADY, [30, 10], 0, "Passed"),
        (STEADY[:2], [30], 4, "under 3 earlier runs"),
    ],
)
def test_the_newest_run_is_held_to_its_level_and_its_drift(nights, earlier, newest, status, words):
    nights.add(*earlier, *newest)
    found, conclusion = gate()
    assert found == status and words in conclusion, conclusion
    assert gate(fail_slower=None)[0] == 0


def test_a_pass_says_what_drift_could_hide(nights):
    nights.add(10, 10.2, 9.8, 10.1, 9.9, 10.2, 9.8, 10, 10.3)
    status, conclusion = gate()
    assert status == 0 and "Drift could hide up to 7." in conclusion


def test_the_gate_takes_any_metric_and_by_default_the_newest_runs(nights, monkeypatch):
    monkeypatch.setitem(
        METRICS, "words_per_s", Metric(name="words_per_s", title="rate", unit="", higher_is_better=True)
    )
    for rate in (*STEADY, 8):
        size = (Artifact(role="model", name="net", sha256="a" * 64, size=1000 if rate > 8 else 1001),)
        fields = {"metrics": {"words_per_s": (rate,)}, "peak_rss_mb": rate}
        nights.add(10, fields=fields, artifacts=size, plan={"rank_by": "words_per_s"})
    statuses = [gate(rank_by=name)[0] for name in (None, "latency_ms", "peak_rss_mb", "model_mb", "init_ms")]
    assert statuses == [3, 0, 0, 0, 4]
    assert gate(rank_by="model_mb", fail_slower=0)[0] == 3


def test_a_run_that_its_phone_held_back_decides_nothing(nights):
    nights.add(*STEADY)
    nights.add(14, fields={"throttled": "hot"})
    assert gate() == (4, "Undecided in 1 of 1 configuration: the newest run was throttled.")
    nights.add(*[14] * 9, fields={"throttled": "hot"})
    nights.add(14)
    assert gate() == (4, "Undecided in 1 of 1 configuration: the runs before it were held back: one was throttled.")


def test_a_quick_run_is_not_held_to_full_ones(nights):
    nights.add(*STEADY)
    for ms in (14, 10):
        nights.add(ms, launches=1)
        assert gate() == (4, "Undecided in 1 of 1 configuration: under 3 launches.")


def test_a_failure_in_the_newest_run_does_not_pass(nights):
    nights.add(*STEADY)
    nights.save(record([case("c")], [launch("c", failure=CRASH)]))
    assert gate() == (1, "The gate is not passed. Failed or invalid in the newest run: One · net · cpu, 1 thread.")


@pytest.mark.parametrize("fault", ["unfinished", "cut", "empty"])
def test_no_older_run_stands_in_for_the_newest(nights, fault):
    nights.add(*STEADY)
    folder = nights.save(record([case("c")], steady("c", 30, launches=3), launches=8))
    if fault != "unfinished":
        (folder / "run.json").write_bytes((folder / "run.json").read_bytes()[: 150 if fault == "cut" else 0])
    status, conclusion = gate()
    assert status == 4 and f"the newest run, {Path('results/night-6')}, is left out" in conclusion


def test_an_old_damaged_run_does_not_hold_up_the_gate(nights):
    folder = nights.add(10, fields={"started": 1.7e9})
    nights.add(*STEADY)
    (folder / "run.json").write_bytes(b"\0" * 100)
    assert gate()[0] == 0


def with_gpu(nights, count=1, **gpu):
    for _ in range(count):
        launches = [one for id_ in ("c" if gpu else "cg") for one in steady(id_, 10, seed=nights.count)]
        nights.save(record([case("c"), case("g", backend="opencl", **gpu)], launches))


def test_what_ran_before_and_is_skipped_now_does_not_pass_until_that_is_usual(nights):
    with_gpu(nights, 4)
    for count, status in ((1, 4), (6, 4), (1, 0)):
        with_gpu(nights, count, skipped="No GPU.")
        found, conclusion = gate()
        assert found == status and ("skipped One · net · opencl" in conclusion) == bool(status)


def test_what_is_always_skipped_is_in_no_history(nights):
    with_gpu(nights, 4, skipped="No GPU.")
    found = droidbench.history(fail_slower="5%").to_dict()
    assert (found["exit_status"], found["never_measured"], found["absent"]) == (0, [], [])


def test_what_the_newest_run_lacks_is_named(nights):
    with_gpu(nights, 4)
    nights.add(10)
    status, conclusion = gate()
    assert status == 0 and conclusion.endswith("the one before had: One · net · opencl, 1 thread.")


def test_a_run_from_the_future_does_not_stand_in_for_the_newest(nights):
    header = nights.add(*STEADY) / "run.json"
    header.write_text(header.read_text().replace("2025-03-06", "2925-03-06"))
    nights.add(20)
    status, conclusion = gate()
    assert status == 4 and "2925-03-06, is yet to come" in conclusion


def test_a_margin_above_the_limit_does_not_blunt_the_gate(nights):
    nights.add(*STEADY, 10.9, 10.9, 10.9)
    assert gate(margin="10%")[0] == 3


def test_taking_back_a_lasting_option_is_held_to_the_runs_with_it(nights):
    nights.add(*STEADY)
    nights.add(5, 5, 5, 5, options={"tune": "fast"})
    nights.add(10)
    assert gate()[0] == 3


def test_an_early_copy_of_the_newest_run_does_not_stand_in_for_it(nights):
    copy = shutil.copytree(nights.add(*STEADY, 20), nights.folder / "z")
    (copy / "launches.jsonl").write_text("")
    assert gate()[0] == 3


@pytest.mark.parametrize("last_ms", [10, 40])
def test_the_table_says_when_a_wild_launch_is_not_in_the_ratio(nights, command, last_ms):
    nights.add(*STEADY)
    nights.save(record([case("c")], [*steady("c", 10, launches=7), launch("c", [last_ms] * 9, 7)]))
    assert ("A wild launch" in command("history", "--fail-slower", "5%", "--format", "md").stdout) == (last_ms > 10)
