"""Wild launches, noisy rivals, drift and repeated looks, each in one plain case."""

import re

import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate, looks
from droidbench.analysis.verdicts.distributions import tukey_quantile
from droidbench.record.plan import Plan
from droidbench.report import comparison, words
from tests.records import case, codes, launch, record, steady, sweep


def scaled(run, case_id, factors):
    """The run, with some of a case's launches slowed: `factors` is by block."""

    def slowed(each):
        factor = factors.get(each.block, 1) if each.case == case_id else 1
        return launch(each.case, [ms * factor for ms in each.measurement.rounds_ms], each.block)

    return replace(run, launches=tuple(map(slowed, run.launches)))


def gated(new_ms, **options):
    cases = [case("old", model="v1", baseline=True), case("new")]
    return record(cases, steady("old", 10, **options) + steady("new", new_ms, **options), fail_slower=0.05)


@pytest.mark.parametrize("factor", [5, 0.2])
@pytest.mark.parametrize("victim", ["t1", "t2", "t3"])
def test_a_wild_launch_anywhere_changes_no_verdict_and_is_named(victim, factor):
    summary = summarise(scaled(sweep([10, 11.5, 30]), victim, {3: factor}))
    assert [words.standing(each) for each in summary.rankings[0].results] == ["best", "15% slower", "3.0x slower"]
    (hit,) = [each for each in summary.results if codes(each) == ["outlying_launch"]]
    assert (hit.id, hit.set_aside, len(hit.launches)) == (victim, (3,), 8)
    assert float(re.search(r"launch 4 took (\S+)x", hit.warnings[0].message)[1]) == pytest.approx(factor, rel=0.02)
    assert "set aside 1 outlying launch" in words.verdict(summary.rankings[0])[1]


def test_the_latency_still_counts_a_wild_launch():
    result = summarise(scaled(sweep([10], noise=0), "t1", {0: 256})).results[0]
    assert (result.timing.latency_ms, result.timing.spread.max_ms) == (pytest.approx(20), 2560)


@pytest.mark.parametrize(("launches", "factors"), [(8, {1: 3, 5: 3}), (4, {1: 3})])
def test_launches_that_may_be_a_habit_all_count_and_cannot_pass_the_gate(launches, factors):
    summary = summarise(scaled(gated(10, launches=launches), "new", factors))
    assert (summary.results[1].set_aside, gate.exit_status(summary)) == ((), 4)
    assert "habit" in summary.results[1].warnings[0].message


def test_a_noisy_rival_does_not_blur_a_clean_gap():
    noisy = scaled(sweep([10, 11.5, 40]), "t3", dict(enumerate((1, 1.4, 0.6, 1.8, 0.7, 1.3, 0.5, 2))))
    assert summarise(noisy).results[1].versus.ci95 == pytest.approx((1.15, 1.15), rel=0.01)


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize("factor", [5, 0.2])
@pytest.mark.parametrize(("new_ms", "status"), [(10, 0), (11, 3)])
def test_a_wild_launch_on_either_side_changes_no_gate(side, factor, new_ms, status):
    assert gate.exit_status(summarise(scaled(gated(new_ms), side, {6: factor}))) == status
    base, new = (
        summarise(scaled(sweep([ms], seed=seed), "t1", {6: factor} if side == name else {}))
        for seed, (name, ms) in enumerate((("old", 10), ("new", new_ms)))
    )
    assert gate.compare(base, new, fail_slower=0.05).exit_status == status


def test_drift_is_no_difference_when_one_side_went_first_in_all_of_three_blocks():
    every = [launch("ab"[index % 2], [10 * 1.08**index], index // 2) for index in range(6)]
    assert summarise(record([case("a"), case("b", threads=2)], every)).results[1].versus.verdict == "inconclusive"


@pytest.mark.parametrize(("launches", "provisional"), [(3, True), (4, True), (5, False)])
def test_a_verdict_from_under_five_launches_says_that_it_is_provisional(launches, provisional):
    summary = summarise(sweep([10, 20], launches=launches), "my run")
    rest = words.verdict(summary.rankings[0])[1]
    assert (summary.results[1].versus.provisional, "provisional" in rest) == (provisional, provisional)
    assert rest.endswith("droidbench run --resume 'my run' --launches 5") == provisional
    compared = gate.against_baseline(summarise(gated(20, launches=launches)))
    assert ("provisional" in comparison.qualifications(compared)) == provisional


def test_the_advised_launches_settle_it_although_the_second_look_is_stricter():
    def run(blocks, plan):
        wobble = {block: 1.04 ** (-1) ** block for block in range(blocks)}
        made = scaled(sweep([10, 10.3], launches=blocks, noise=0), "t2", wobble)
        return summarise(replace(made, header=replace(made.header, plan=plan)), "here")

    first = run(8, Plan())
    total = 8 + first.results[1].versus.more_launches
    assert words.verdict(first.rankings[0])[1].endswith(f"droidbench run --resume here --launches {total}")
    totals = {"enough": total + total % 2, "short": 12}
    found = {name: run(n, looks.extended(Plan(), 8, n)).results[1].versus.verdict for name, n in totals.items()}
    assert found == {"enough": "slower", "short": "inconclusive"}
    assert run(12, Plan(launches=12)).results[1].versus.verdict == "slower"


def test_the_looks_share_the_risk_and_a_later_one_leaves_the_earlier_alone():
    plan = Plan(until_decided=True, launches=24)
    longer = looks.extended(plan, 24, 60)
    assert looks.looks(longer) == [3, 5, 8, 12, 18, 24, 36, 54, 60]
    risks = [looks.risk(longer, blocks) for blocks in looks.looks(longer)]
    assert risks[:6] == [looks.risk(plan, blocks) for blocks in looks.looks(plan)]
    assert sum(risks[:6]) == pytest.approx(0.05) and sum(risks[6:]) < 0.02
    assert looks.risk(looks.extended(Plan(launches=1, quick=True), 1, 8), 8) == 0.05  # one launch gave no verdict


@pytest.mark.parametrize(
    ("groups", "df", "risk"), [(3, 2, 0.005), (24, 2, 0.008), (24, 46, 0.008), (8, 105, 0.005), (24, 529, 0.0005)]
)
def test_tukeys_quantile_agrees_with_scipy_at_small_risks(groups, df, risk):
    from scipy.stats import studentized_range

    assert studentized_range.sf(tukey_quantile(groups, df, risk) * 2**0.5, groups, df) == pytest.approx(risk, rel=0.03)
