import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.record.run import Artifact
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
