import math

import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import join, summarise
from droidbench.analysis.verdicts.distributions import tukey_quantile
from droidbench.analysis.verdicts.intervals import widest_ci
from droidbench.record.launch import Aggregate, OutputCheck
from droidbench.report import words
from tests.records import CRASH, PHONE, case, codes, launch, only, record, steady, sweep


def verdicts(summary):
    return [result.versus and result.versus.verdict for result in summary.results]


def test_latency_is_the_geometric_mean_of_the_launches_medians():
    result = only([launch("c", [1, 2, 900], 0), launch("c", [8, 8, 8], 1)])
    assert (result.timing.latency_ms, result.timing.estimator) == (pytest.approx(4), "median")
    assert (result.timing.spread.max_ms, result.timing.spread.mean_ms) == (900, 154.5)


def test_the_interval_is_students_over_launches_however_many_rounds_they_have():
    result = only([launch("c", [ms] * 500, block) for block, ms in enumerate((5, 10, 20))])
    half = 4.302653 * math.log(2) / math.sqrt(3)
    assert result.ci95_ms == pytest.approx((10 * math.exp(-half), 10 * math.exp(half)))


def test_a_program_without_rounds_gives_its_mean_and_no_percentiles():
    stated = [Aggregate(mean_ms=2, min_ms=1, max_ms=3), Aggregate(mean_ms=8, min_ms=7, max_ms=9)]
    timing = only([launch("c", block=block, aggregate=each) for block, each in enumerate(stated)]).timing
    assert (timing.latency_ms, timing.estimator) == (pytest.approx(4), "mean")
    assert timing.spread == Aggregate(mean_ms=5, min_ms=1, max_ms=9)


@pytest.mark.parametrize(
    ("groups", "df", "published"), [(3, 4, 5.040), (3, 10, 3.877), (8, 40, 4.521), (10, 20, 5.008), (20, 120, 5.126)]
)
def test_tukeys_quantile_agrees_with_the_tables(groups, df, published):
    assert tukey_quantile(groups, df) * math.sqrt(2) == pytest.approx(published, abs=0.002)


def test_each_configuration_is_best_equivalent_or_slower():
    summary = summarise(sweep([15, 10, 10.1]))
    assert verdicts(summary) == ["slower", "best", "equivalent"]
    assert summary.results[0].versus.ratio == pytest.approx(1.5, rel=0.01)
    answer, rest = words.verdict(summary.rankings[0])
    assert answer.startswith("The best is 2 threads: ")
    assert rest == "Equivalent, within 3%: 3 threads. Slower: 1 thread, by 50%."


def test_the_margin_decides_equivalence():
    assert verdicts(summarise(sweep([10, 10.5]))) == ["best", "slower"]
    assert verdicts(summarise(sweep([10, 10.5], margin=0.08))) == ["best", "equivalent"]


def alternating(blocks):
    slower = [launch("b", [10.2 * (1.05 if block % 2 else 1 / 1.05)], block) for block in range(blocks)]
    return summarise(record([case("a"), case("b", threads=2)], [*steady("a", 10, launches=blocks, noise=0), *slower]))


def test_an_undecided_case_gives_its_bound_and_the_launches_that_settle_it():
    result = alternating(8).results[1]
    assert words.standing(result) == "about 2.0%, at most 6.5% slower"
    settled = 8 + result.versus.more_launches
    assert verdicts(alternating(settled + settled % 2)) == ["best", "slower"]
    assert verdicts(alternating(settled // 2)) == ["best", "inconclusive"]


def test_under_three_launches_there_is_no_verdict():
    summary = summarise(sweep([10, 50], launches=2))
    assert verdicts(summary) == [None, None]
    assert words.verdict(summary.rankings[0])[0].startswith("No verdict")


def test_blocks_cancel_drift_that_both_configurations_share():
    every = [launch(id_, [ms * 1.1**block], block) for block in range(8) for id_, ms in (("a", 10), ("b", 10.5))]
    assert verdicts(summarise(record([case("a"), case("b", threads=2)], every))) == ["best", "slower"]


def test_an_invalid_or_failed_result_cannot_win():
    wrong = OutputCheck(verdict="wrong", message="It differs.")
    every = [*steady("a", 1, check=wrong), *steady("b", 2, launches=7), launch("b", block=7, failure=CRASH)]
    cases = [case(id_, threads=threads) for threads, id_ in enumerate("abcd", 1)]
    summary = summarise(record(cases, [*every, *steady("c", 10), *steady("d", 20)]))
    assert [result.status for result in summary.results] == ["invalid", "failed", "ok", "ok"]
    assert verdicts(summary) == [None, None, "best", "slower"]


def test_batches_compare_per_item():
    cases = [case(f"b{size}", batch=size, input_shapes=((size, 3),)) for size in (1, 4)]
    summary = summarise(record(cases, steady("b1", 10, noise=0) + steady("b4", 20, noise=0)))
    assert verdicts(summary) == ["slower", "best"]
    assert (summary.results[1].per_item_ms, summary.results[1].items_per_s) == (5, 200)


@pytest.mark.parametrize("other", [{"model": "other"}, {"device": "B2"}, {"input_shapes": ((1, 9),)}])
def test_each_device_model_and_shape_is_ranked_apart(other):
    run = record(
        [case("a"), case("b", **other)], steady("a", 10) + steady("b", 20), devices=[PHONE, replace(PHONE, id="B2")]
    )
    summary = summarise(run)
    assert verdicts(summary) == ["best", "best"]
    assert len({ranking.title for ranking in summary.rankings}) == 2


def test_compare_models_ranks_files_together_whatever_their_layout():
    cases = [case("a", input_shapes=((1, 3, 8, 8),)), case("b", model="net_int8", input_shapes=((1, 8, 8, 3),))]
    assert verdicts(summarise(record(cases, steady("a", 10) + steady("b", 5), compare_models=True))) == [
        "slower",
        "best",
    ]


def test_joined_runs_keep_distinct_names_and_warn_of_drift():
    summary = join({"monday": sweep([10]), "friday": sweep([12])})
    assert [result.label for result in summary.results] == ["monday", "friday"]
    assert [result.full_name for result in summary.results] == ["cpu, 1 thread [monday]", "cpu, 1 thread [friday]"]
    assert verdicts(summary) == ["best", "slower"]
    assert codes(summary.results[1]) == ["not_interleaved"]


def test_the_widest_interval_leaves_out_what_failed():
    every = [launch("a", [ms], block) for block, ms in enumerate((9.9, 10, 10.1))]
    every += [launch("b", [1], 0), launch("b", [50], 1), launch("b", block=2, failure=CRASH)]
    run = record([case("a"), case("b")], every)
    assert widest_ci(run, "A1") == pytest.approx(0.025, abs=0.001)
    assert widest_ci(run, "B2") is None
