"""Which results make a series, and which changes are found in it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import droidbench
from benchmarks.nights import PROMISES
from droidbench.analysis.history.steps import fit
from droidbench.record.launch import Stage
from droidbench.record.metrics import METRICS, Metric
from droidbench.record.model import ModelInfo
from droidbench.record.run import Artifact
from tests.records import CRASH, PHONE, case, launch, record, steady

FLAT = (10, 10.2, 9.9, 10.1, 9.8, 10)


def weights(digit, size=1_000_000):
    return (Artifact(role="model", name="net.tflite", sha256=digit * 64, size=size),)


def series(metric="latency_ms", **options):
    return {
        each["name"]: each for each in droidbench.history(**options).to_dict()["series"] if each["metric"] == metric
    }


def lengths():
    return {name: len(each["points"]) for name, each in series().items()}


@pytest.mark.parametrize("name", PROMISES)
def test_the_promise_holds(name):
    assert PROMISES[name].rate(200, 2) <= PROMISES[name].bound, PROMISES[name].what


@pytest.mark.parametrize(
    ("logs", "starts"),
    [
        ([0] * 9, []),
        ([0] * 7 + [1] * 2, []),
        ([1] * 2 + [0] * 7, []),
        ([0] * 6 + [1] * 3, [6]),
        ([0] * 6 + [1] * 4 + [0] * 6, [6, 10]),
        ([0] * 6 + [0.02] * 6, []),
        ([0, 1, 0, 1], []),
        ([0], []),
        (np.linspace(0, 0.3, 30), [15]),
    ],
)
def test_a_change_lasts_three_nights_and_passes_the_margin(logs, starts):
    assert [level.start for level in fit(np.array(logs, float), smallest=0.03).levels[1:]] == starts


def test_a_change_names_its_run_its_label_its_size_and_what_else_differed(nights):
    nights.add(*FLAT, artifacts=weights("a"))
    nights.add(*(1.2 * ms for ms in FLAT), artifacts=weights("b", 1_500_000), device=replace(PHONE, android="15"))
    [found] = series().values()
    [change] = found["changes"]
    assert (Path(change["run"]).name, change["label"], change["worse"]) == ("night-6", "c6", True)
    assert change["ci95"][0] < change["ratio"] == pytest.approx(1.2, rel=0.01)
    assert change["earliest_run"] == change["run"] == change["latest_run"]
    assert change["differences"] == ["device android: 14 → 15", f"model file: {'a' * 12} → {'b' * 12}"]
    assert found["drift"] == pytest.approx(0.014, abs=0.004)
    assert [point["label"] for point in found["points"]] == [f"c{number}" for number in range(12)]
    assert [each["ratio"] for each in series("model_mb")[found["name"]]["changes"]] == [pytest.approx(1.5)]


def test_a_night_between_two_levels_leaves_the_first_run_in_doubt(nights):
    nights.add(*FLAT, artifacts=weights("a"))
    nights.add(10.58, artifacts=weights("b"))
    nights.add(*(1.12 * ms for ms in FLAT), artifacts=weights("b"))
    [[change]] = [each["changes"] for each in series().values()]
    assert [Path(change[key]).name for key in ("earliest_run", "latest_run")] == ["night-6", "night-7"]
    assert change["differences"] == [f"model file: {'a' * 12} → {'b' * 12}"]


def test_one_bad_night_is_marked_and_is_no_change(nights):
    nights.add(*FLAT, 25, *FLAT)
    [found] = series().values()
    assert not found["changes"]
    assert [point["label"] for point in found["points"] if point["odd"]] == ["c6"]


def test_any_metric_is_followed_in_its_own_direction(nights, monkeypatch):
    monkeypatch.setitem(
        METRICS, "words_per_s", Metric(name="words_per_s", title="rate", unit="", higher_is_better=True)
    )
    for number, ms in enumerate(FLAT * 2):
        late = number >= 6
        rate = {"words_per_s": (ms * (0.5 if late else 1),)}
        nights.add(ms, fields={"init_ms": ms * (2 if late else 3), "peak_rss_mb": 80.0 + 20 * late, "metrics": rate})
    found = {each["metric"]: each["changes"] for each in droidbench.history().to_dict()["series"]}
    assert {name: [(round(it["ratio"], 2), it["worse"]) for it in changes] for name, changes in found.items()} == {
        "latency_ms": [],
        "init_ms": [(0.67, False)],
        "peak_rss_mb": [(1.25, True)],
        "words_per_s": [(0.5, True)],
    }
    assert droidbench.history(rank_by="p90_ms").to_dict()["series"][0]["metric"] == "p90_ms"


def test_each_model_of_phone_has_its_own_series_and_spares_share_one(nights):
    for _ in range(2):
        nights.add(10)
        nights.add(10, device=replace(PHONE, id="A2"))
        nights.add(30, device=replace(PHONE, id="B1", phone_model="Lite"))
    assert lengths() == {"Lite · net · cpu, 1 thread": 2, "One · net · cpu, 1 thread": 4}


def test_two_phones_of_one_model_that_run_together_stay_apart(nights):
    phones = [PHONE, replace(PHONE, id="A2")]
    for present in (phones, phones[1:], phones):
        every = [one for it in present for one in steady(it.id, 10 if it is PHONE else 20, launches=3)]
        nights.save(record([case(it.id, device=it.id) for it in present], every, devices=present))
    assert {name[-2:]: [round(it["value"]) for it in each["points"]] for name, each in series().items()} == {
        "A1": [10, 10],
        "A2": [20, 20, 20],
    }


def test_a_series_goes_on_through_what_compare_lets_differ(nights):
    nights.add(10, 10)
    nights.add(10, 10, options={"tune": "fast"})
    nights.add(10, options={"tune": "fast"}, program="benchmark_model")
    nights.add(10, threads=2)
    nights.add(10, precision="int8")
    assert sorted(lengths().values()) == [1, 1, 5]


@pytest.mark.parametrize("other", [{"runtime": "onnxruntime"}, {"options": {"a": "1"}}, {"plan": {"rate_hz": 30.0}}])
def test_two_jobs_that_take_turns_are_two_series(nights, other):
    for _ in range(3):
        nights.add(10)
        nights.add(20, **other)
    assert sorted({round(it["value"]) for it in each["points"]} == {10} for each in series().values()) == [False, True]
    assert list(lengths().values()) == [3, 3]


def test_every_axis_keeps_its_values_apart(nights):
    for _ in range(2):
        cases = [case(f"c{size}", dims={"n": size}, signature="main", prompt_tokens=8) for size in (1, 2)]
        cases += [case("s", dims={"n": 1}, signature="other", prompt_tokens=8)]
        cases += [case("p", dims={"n": 1}, signature="main", prompt_tokens=9)]
        nights.save(record(cases, [one for each in cases for one in steady(each.id, 10, launches=3)]))
    assert [{point["id"] for point in each["points"]} for each in series().values()] == [{it.id} for it in cases]


def test_a_baseline_is_in_no_series_and_a_failure_is_a_gap(nights):
    nights.save(record([case("c"), case("old", baseline=True)], [*steady("c", 10), *steady("old", 50)]))
    nights.save(record([case("c"), case("d", threads=2)], [launch(id_, failure=CRASH) for id_ in "cd"]))
    [found] = series().values()
    assert [round(point["value"]) for point in found["points"]] == [10]
    assert [(gap["label"], gap["status"]) for gap in found["gaps"]] == [("c1", "failed")]
    assert droidbench.history().to_dict()["never_measured"] == ["One · net · cpu, 2 threads"]


def test_a_damaged_an_unfinished_and_a_copied_run_are_named_and_left_out(nights):
    folders = [nights.add(10) for _ in range(6)]
    nights.add(10, plan={"kind": "run"}, launches=0)
    nights.save(record([case("c")], steady("c", 10, launches=3), launches=8))
    nights.add(10)
    (folders[0] / "run.json").write_bytes((folders[0] / "run.json").read_bytes()[:200])
    (folders[1] / "launches.jsonl").write_text("nonsense\n")
    (folders[2] / "launches.jsonl").unlink()
    (folders[3] / "run.json").write_text((folders[3] / "run.json").read_text().replace('"format": 1', '"format": 99'))
    shutil.copytree(folders[4], nights.folder / "kept/copy")
    found = droidbench.history().to_dict()
    reasons = {Path(each["run"]).name: each["reason"] for each in found["left_out"]}
    expected = {"night-0": "cannot be read", "night-1": "is damaged", "night-2": "cannot be read"}
    expected |= {"night-3": "format 99", "night-6": "unfinished", "night-7": "unfinished", "copy": "the same run as"}
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[name] for name, words in expected.items()), reasons
    assert [each["label"] for each in found["runs"]] == ["c4", "c5", "c8"]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(("ms", "stage_ms"), [(1e308, 1), (1, 1e308)])
def test_a_run_whose_numbers_overflow_is_left_out(nights, ms, stage_ms):
    every = [launch("c", [ms] * 2, block, stages=(Stage(name="all", mean_ms=stage_ms),)) for block in range(2)]
    nights.save(record([case("c")], every))
    nights.add(10)
    assert [each["reason"][:13] for each in droidbench.history().to_dict()["left_out"]] == ["It is damaged"]


def test_runs_go_by_their_own_time_and_nothing_is_written(nights):
    first, second = nights.add(10), nights.add(20)
    renamed = first.rename(first.with_name("z"))
    before = sorted(nights.folder.parent.rglob("*"))
    found = droidbench.history(second, renamed / "run.json", nights.folder, "last").to_dict()
    assert [round(point["value"]) for point in found["series"][0]["points"]] == [10, 20]
    assert not found["left_out"]
    assert sorted(nights.folder.parent.rglob("*")) == before


def test_real_folders_of_each_format_are_read():
    found = droidbench.history(Path(__file__).parents[1] / "record/formats").to_dict()
    assert not found["left_out"]
    first = droidbench.load(Path(__file__).parents[1] / "record/formats/1").to_dict()["results"][0]
    assert (found["series"][0]["points"][0]["value"], found["runs"][0]["label"]) == (first["latency_ms"], None)


def test_runs_within_a_runs_folder_are_found(nights):
    first = nights.add(10)
    nights.add(10, 10)
    for file in first.iterdir():
        file.rename(nights.folder / file.name)
    assert list(lengths().values()) == [3]


def by_folder(nights, *names):
    models = [ModelInfo(name=name, format="onnx", path=f"/{name.split('/')[0]}/model.onnx") for name in names]
    cases = [case(f"c{number}", model=name) for number, name in enumerate(names)]
    return nights.save(record(cases, [one for it in cases for one in steady(it.id, 10, launches=3)], models=models))


def test_the_first_releases_names_and_provider_label_are_followed(nights):
    old, new = by_folder(nights, "eyes/model", "ears/model"), by_folder(nights, "eyes", "ears")
    nights.add(10, options={"provider": "xnnpack"})
    nights.add(10, backend="xnnpack")
    assert list(lengths().values()) == [2, 2, 2]
    assert len(droidbench.compare(old, new).to_dict()["pairs"]) == 2
    assert not droidbench.history().to_dict()["renamed"]


def test_a_model_that_is_followed_into_another_folder_is_named(nights):
    by_folder(nights, "v1")
    by_folder(nights, "v2")
    assert list(lengths().values()) == [2]
    assert droidbench.history().to_dict()["renamed"] == [{"from": "v1", "to": "v2"}]


def test_each_prompt_has_a_name_of_its_own_in_an_export_too(nights, command):
    runs = [nights.add(10, plan={"prompt": text}) for text in ("Hello", "Goodbye")]
    assert list(lengths()) == ["One · net · cpu, 1 thread · prompt " + it for it in ("185f8d", "c015ad")]
    assert "prompt 185f8d" in command("history", str(runs[0]), "--format", "bencher").stdout
