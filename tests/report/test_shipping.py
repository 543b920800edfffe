"""What the verdict and the plot say of accuracy."""

from droidbench.analysis.summary import summarise
from droidbench.record.accuracy import Accuracy
from droidbench.record.run import Artifact
from droidbench.report import document, words
from droidbench.report.plots import catalogue
from tests.records import HOSTILE, case, launch, record, steady

# Latency, the worst cosine, and megabytes.
MODELS = {"int8": (4, 0.97, 23), "fp16": (8, 0.9995, 45), "fp32": (10, 1, 90)}


def summary(models=MODELS, *, launches=8, reference="fp32", **plan):
    cases, every = [], []
    for name, (ms, cosine, size_mb) in models.items():
        file = Artifact(role="model", name=name, sha256=name, size=size_mb * 10**6)
        cases.append(case(f"c{ms}", model=name, artifacts=(file,)))
        figures = {"cosine_mean": cosine, "cosine_min": cosine, "max_abs_error": 1 - cosine, "worst_sample": "7.npz"}
        accuracy = Accuracy(reference=reference or name, samples=100, **figures)
        every += [launch(f"c{ms}", purpose="samples", accuracy=accuracy)]
        every += steady(f"c{ms}", ms, launches=launches, peak_rss_mb=size_mb + 40.0)
    plan = {"samples": "rows", "reference": reference, "compare_models": True} | plan
    return summarise(record(cases, every, **plan))


def said(found):
    (ranking,) = document.document(found, "run")["rankings"]
    return ranking["ship"], ranking["verdict"]


def test_the_fastest_that_is_accurate_enough_is_shipped():
    ship, verdict = said(found := summary(min_cosine=0.98))
    assert (ship, [each.status for each in found.results]) == ("c8", ["invalid", "ok", "ok"])
    assert verdict.startswith("Ship fp16: 8.0") and "45.0 MB on disk, cosine 0.99950. That is against fp32" in verdict
    assert "The most accurate is fp32" in verdict and "Not accurate enough: int8, with " in verdict
    assert "0.9700 on 7.npz, and --min-cosine is 0.98" in found.results[0].reason


def test_a_minimum_that_is_just_met_is_met():
    assert said(summary(min_cosine=0.97))[0] == "c4"


def test_with_no_minimum_the_choice_is_the_reader_s():
    ship, verdict = said(summary())
    assert ship is None and verdict.startswith("Ship int8, if this is accurate enough:") and "--min-cosine" in verdict


def test_where_none_is_accurate_enough_the_nearest_is_named():
    ship, verdict = said(summary({name: MODELS[name] for name in ("int8", "fp16")}, min_cosine=0.9999))
    assert ship is None and verdict.startswith("Ship none") and "The nearest is fp16" in verdict


def test_a_minimum_with_no_figure_is_not_met():
    assert {each.status for each in summary(min_agreement=0.5).results} == {"invalid"}


def test_nothing_is_shipped_on_one_launch_a_made_up_input_or_no_common_reference():
    for doubt in ({"launches": 1}, {"samples": None}, {"reference": None}):
        ship, verdict = said(summary(min_cosine=0.9, **doubt))
        assert ship is None and "Ship" not in verdict and "int8 has cosine 0.9700" in verdict


def test_where_the_fastest_misses_a_budget_the_best_that_fits_is_shipped():
    models = {"big": (4, 1, 90), "small": (8, 0.99, 20), "tiny": (10, 0.99, 10)}
    ship, verdict = said(summary(models, min_cosine=0.9, budgets={"model_mb": 30}))
    assert ship == "c8" and verdict.startswith("Ship small: 8.0")
    assert "big misses a budget. Budgets aside, the best is big: 4.0" in verdict
    ship, verdict = said(summary(models, min_cosine=0.9, budgets={"model_mb": 5}))
    assert ship is None and verdict.startswith("Ship none of these: each that is accurate enough misses a budget.")


def test_a_budget_that_is_in_doubt_is_a_condition():
    assert said(summary(min_cosine=0.9, budgets={"latency_ms": 4}))[1].startswith("Ship int8, if it meets its budget:")


def test_several_rankings_each_say_what_to_ship():
    assert words.in_all(summary(min_cosine=0.98, compare_models=False)).count(": Ship ") == 3


def test_the_plot_shows_every_model_s_accuracy_latency_size_and_memory():
    found = summary({HOSTILE if name == "fp32" else name: each for name, each in MODELS.items()}, min_cosine=0.98)
    figure = next(plot for plot in catalogue.plots(found) if plot.kind == "accuracy").draw()
    scatter, disk, memory = figure.axes
    points = [line.get_xydata()[0] for line in scatter.lines if line.get_marker() == "o"]
    assert [(round(ms), cosine) for ms, cosine in points] == [(8, 0.9995), (10, 1), (4, 0.97)]
    assert [[bar.get_width() for bar in axes.patches] for axes in (disk, memory)] == [[45, 90, 23], [85, 130, 63]]
    assert disk.get_yticklabels()[0].get_text() == "1. fp16 (ship)"
