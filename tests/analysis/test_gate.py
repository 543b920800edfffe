import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.record.base import Notice
from droidbench.record.run import Artifact
from droidbench.report import comparison
from tests.records import CRASH, PHONE, case, launch, reading, record, steady, sweep


def compare(base, new, **options):
    return gate.compare(summarise(base), summarise(new), **{"fail_slower": 0.05, **options})


@pytest.mark.parametrize(
    ("new_ms", "verdict", "status"),
    [(8, "faster", 0), (10, "equivalent", 0), (10.4, "slower", 0), (10.5, "slower", 4), (11, "slower", 3)],
)
def test_the_gate_decides_by_the_interval(new_ms, verdict, status):
    compared = compare(sweep([10]), sweep([new_ms], seed=1))
    (pair,) = compared.pairs
    assert pair.ci95[0] < new_ms / 10 < pair.ci95[1]
    assert (pair.verdict, compared.exit_status) == (verdict, status)


def test_without_a_limit_a_slowdown_is_only_reported():
    assert compare(sweep([10]), sweep([20]), fail_slower=None).exit_status == 0


def test_too_few_launches_cannot_pass_or_fail():
    compared = compare(sweep([10]), sweep([20], launches=1))
    assert (compared.exit_status, compared.pairs[0].ci95) == (4, None)


def test_configurations_are_matched_by_their_settings_not_their_order():
    new = record([case("x", threads=2), case("y", threads=4)], steady("x", 20) + steady("y", 1))
    compared = compare(sweep([10, 20]), new)
    assert [(pair.base.id, pair.new.id) for pair in compared.pairs] == [("t2", "x")]
    assert ([each.id for each in compared.only_base], [each.id for each in compared.only_new]) == (["t1"], ["y"])


def test_the_first_releases_provider_option_is_matched_with_the_backend_that_it_now_gives():
    old = record([case("old", options={"provider": "xnnpack"})], steady("old", 10))
    new = record([case("cpu"), case("new", backend="xnnpack")], steady("cpu", 30) + steady("new", 10))
    assert [(pair.base.id, pair.new.id) for pair in compare(old, new).pairs] == [("old", "new")]
    assert [(pair.base.id, pair.new.id) for pair in compare(old, old).pairs] == [("old", "old")]


def test_a_simulators_time_passes_no_gate_and_meets_no_budget():
    cases = [replace(case("c"), notices=(Notice("simulated", "It is no NPU's."),))]
    compared = compare(record(cases, steady("c", 10)), record(cases, steady("c", 5)))
    assert (compared.exit_status, compared.pairs[0].reason) == (4, "the new result is simulated")
    assert "More launches" not in comparison.sentence(compared)
    assert gate.exit_status(summarise(record(cases, steady("c", 5), budgets={"latency_ms": 100}))) == 4


def test_other_models_match_only_when_asked():
    assert compare(sweep([10]), sweep([10], model="other"), fail_slower=None).exit_status == 4
    assert compare(sweep([10]), sweep([10], model="other"), compare_models=True).exit_status == 0


def test_a_new_result_that_failed_does_not_pass():
    assert compare(sweep([10]), record([case("t1")], [launch("t1", failure=CRASH)])).exit_status == 1


def test_every_difference_in_device_binary_and_conditions_is_named():
    def run(device, digit, temperature_c):
        binary = Artifact(role="binary", name="runner", sha256=digit * 64, size=1)
        cases = [case("c", device=device.id, artifacts=(binary,))]
        return record(cases, steady("c", 10, before=reading(temperature_c)), devices=[device])

    (pair,) = compare(run(PHONE, "1", 30), run(replace(PHONE, id="B2", android="15"), "2", 41)).pairs
    assert pair.differences == (
        "device id: A1 → B2",
        "device android: 14 → 15",
        "binary file: 111111111111 → 222222222222",
        "temperature (°C): 30 → 41",
    )


@pytest.mark.parametrize(("ratio", "status"), [(1.02, 0), (1.08, 3)])
def test_an_interleaved_baseline_is_paired_so_drift_cancels(ratio, status):
    every = [
        launch(id_, [ms * 1.1**block], block) for block in range(8) for id_, ms in (("old", 10), ("new", 10 * ratio))
    ]
    summary = summarise(record([case("old", model="v1", baseline=True), case("new")], every, fail_slower=0.05))
    assert gate.against_baseline(summary).pairs[0].ratio == pytest.approx(ratio)
    assert gate.exit_status(summary) == status


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"after": reading(cap_khz=1_750_000)}, "capped at 1750 MHz"),
        ({"after": reading(screen_on=False)}, "screen off"),
        ({"after": reading(), "throttled": "thermal status 2"}, "throttled"),
    ],
)
def test_a_run_that_the_phone_held_back_can_neither_pass_nor_fail_the_other(state, reason):
    def run(ms, **fields):
        return record([case("c")], steady("c", ms, **fields or {"after": reading(screen_on=True)}))

    for base, new, side in ((run(16, **state), run(15), "base"), (run(10), run(16, **state), "new")):
        compared = compare(base, new)
        assert compared.exit_status == 4 and reason in compared.pairs[0].reason and side in compared.pairs[0].reason
        assert "More launches" not in comparison.sentence(compared)
    assert compare(run(16, **state), run(30)).exit_status == 3
    assert compare(run(16), run(16, **state)).exit_status == compare(run(9, **state), run(9, **state)).exit_status == 0


def test_the_rounds_that_fit_in_the_default_warm_up_are_no_difference():
    def differences(*sides):
        runs = (record([case("c")], steady("c", 10, warmup=ran), warmup=asked) for asked, ran in sides)
        return compare(*runs).pairs[0].differences

    assert differences((None, 12987), (None, 12756)) == ()
    assert differences((None, 12987), (5, 5)) == ("warm-up rounds: default → 5",)
