import itertools
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.errors import UsageError
from droidbench.plan.plans import make_plan
from droidbench.record.base import Failure
from droidbench.record.plan import Plan
from droidbench.record.run import Header
from droidbench.session.schedule import Schedule
from tests.records import case, launch

NAMES = ("a", "b", "c")
RIVALS = tuple(case(name, threads=threads) for threads, name in enumerate(NAMES, 1))


def play(latencies, *, spread=0.002, event=lambda step: {}, cases=RIVALS, done=(), stop=None, **plan):
    header = Header(droidbench="0", created="", plan=Plan(until_decided=True, launches=24, **plan), cases=cases)
    schedule, launches = Schedule(header, "A1", {name: ["timed"] for name in NAMES}, done), list(done)
    for step in itertools.islice(schedule.steps(), stop):
        assert step.attempt or step in list(schedule.left())
        ms = latencies[NAMES.index(step.case)] * random.Random(repr(step)).lognormvariate(0, spread)
        launches.append(launch(step.case, [ms], step.block, attempt=step.attempt, **event(step)))
        schedule.add(launches[-1])
    assert stop is not None or (schedule.is_complete() and not schedule.count_left())
    return launches


def counts(launches):
    return [Counter(each.case for each in launches)[name] for name in NAMES]


def test_a_clear_loser_gets_three_launches_and_the_best_and_its_equal_get_five():
    assert counts(play([10, 10, 30])) == [5, 5, 3]


def test_close_ones_go_on_to_the_limit():
    assert counts(play([10, 10, 90], spread=0.1)) == [24, 24, 3]


def test_those_that_lost_to_a_leader_come_back_when_it_fails():
    def event(step):
        return {"failure": Failure("crash", "", "")} if (step.case, step.block) == ("a", 4) else {}

    first, second, third = counts(play([1, 10, 10], spread=0.1, event=event))
    assert first == 5 and second == third > 8


def test_a_slow_configuration_goes_on_while_its_gate_is_open():
    cases = (case("a", model="v1", baseline=True), case("b"), case("c", threads=2))
    old, new, rival = counts(play([31, 31 * 1.05, 10], spread=0.02, cases=cases, fail_slower=0.05))
    assert (old, new, rival) == (24, 24, 5)
    assert counts(play([20, 30, 10], spread=0.02, cases=cases, fail_slower=0.05)) == [5, 5, 5]


@settings(max_examples=25)
@given(st.integers(0, 50), st.integers(0, 1000))
def test_a_run_that_is_cut_anywhere_resumes_to_the_same_launches(stop, seed):
    def event(step):
        luck = random.Random(f"{seed}{step}").random()
        return {"throttled": "hot"} if luck < 0.1 else {"failure": Failure("crash", "", "")} if luck > 0.98 else {}

    latencies, options = [10, 10.4, 11], {"spread": 0.03, "event": event, "seed": seed}
    assert play(latencies, done=play(latencies, stop=stop, **options), **options) == play(latencies, **options)


@pytest.mark.parametrize(
    ("plan", "counted"),
    [({"until_decided": True, "launches": 24}, (9, 72)), ({"target_ci": 0.02}, (24, 120)), ({}, (24, 24))],
)
def test_launches_that_may_come_are_counted_beside_those_that_will(plan, counted):
    header = Header(droidbench="0", created="", plan=Plan(**plan), cases=RIVALS)
    schedule = Schedule(header, "A1", {name: ["timed"] for name in NAMES})
    assert (schedule.count_left(), schedule.count_most()) == counted


def test_the_limit_is_24_unless_launches_gives_another(tmp_path):
    (tmp_path / "plan.toml").write_text("until-decided = true")
    plans = [make_plan("run", ["m"], given, tmp_path / "plan.toml") for given in ({}, {"launches": 9}, {"quick": True})]
    assert [(plan.until_decided, plan.launches) for plan in plans] == [(True, 24), (True, 9), (False, 1)]


@pytest.mark.parametrize(
    ("kind", "other", "message"),
    [
        ("run", {"quick": True}, "contradict"),
        ("run", {"target_ci": "2%"}, "contradict"),
        ("run", {"launches": 2}, "a verdict needs 3"),
        ("profile", {}, "fixed number"),
    ],
)
def test_what_cannot_go_with_it_is_refused(kind, other, message):
    with pytest.raises(UsageError, match=message):
        make_plan(kind, ["m"], {"until_decided": True, **other})
