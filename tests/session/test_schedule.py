import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.record.base import Failure
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Plan
from droidbench.record.run import Case, Header
from droidbench.session.schedule import Schedule

PURPOSES = {"a": ["timed"], "b": ["timed", "cold"], "c": ["timed"]}


def play(result=lambda step: {}, done=(), stop=None, **plan):
    cases = tuple(Case(id=name, device_id="p") for name in PURPOSES)
    header = Header(droidbench="0", created="", plan=Plan(**plan), cases=cases)
    schedule, launches = Schedule(header, "p", PURPOSES, done), list(done)
    for step in itertools.islice(schedule.steps(), stop):
        launches.append(Launch(**step._asdict(), **{"measurement": Measurement(rounds_ms=(10,)), **result(step)}))
        schedule.add(launches[-1])
        assert schedule.count_left() == len(list(schedule.left()))
    return launches


def order(launches):
    return "".join(launch.case for launch in launches if launch.purpose == "timed")


def test_each_block_launches_every_case_once_in_an_order_that_the_seed_decides():
    launches = play()
    blocks = [order(launches)[start : start + 3] for start in range(0, 24, 3)]
    assert all(sorted(block) == ["a", "b", "c"] for block in blocks) and len(set(blocks)) > 1
    assert order(launches) == order(play()) != order(play(seed=1))
    assert (launches[0].purpose, len(launches)) == ("cold", 25)


def test_a_case_that_fails_is_not_launched_again_and_the_others_go_on():
    launches = play(lambda step: {"failure": Failure("crash", "", "")} if step.case == "a" else {})
    assert [order(launches).count(case) for case in "abc"] == [1, 8, 8]


@pytest.mark.parametrize(
    ("cause", "failing", "launched"),
    [
        ("timeout", [2], 9),
        ("out_of_memory", [2, 3], 4),
        ("timeout", [1, 3, 5], 6),
        ("timeout", [0], 1),
        ("crash", [2], 3),
    ],
)
def test_a_kill_or_a_timeout_is_retried_within_bounds_once_a_case_has_worked(cause, failing, launched):
    calls = itertools.count()
    launches = play(
        lambda step: {"failure": Failure(cause, "", "")} if step.case == "a" and next(calls) in failing else {}
    )
    assert order(launches).count("a") == launched


def test_a_throttled_block_is_redone():
    launches = play(lambda step: {"throttled": "hot"} if step == ("a", "timed", 1, 0) else {}, launches=3)
    assert sorted((each.case, each.block) for each in launches if each.attempt) == [("a", 1), ("b", 1), ("c", 1)]


def test_if_the_heat_stays_the_run_goes_on_after_two_redos():
    launches = play(lambda step: {"throttled": "hot"}, launches=4)
    assert {(each.block, each.attempt) for each in launches} == {(0, 0), (0, 1), (0, 2), (1, 0), (2, 0), (3, 0)}
    assert not any(each.attempt for each in play(lambda step: {"throttled": "hot"}, duration_s=60))


def noisy(spread):
    return lambda step: {"measurement": Measurement(rounds_ms=(random.Random(repr(step)).lognormvariate(2, spread),))}


def test_target_ci_adds_blocks_by_width_from_8_to_40():
    blocks = [play(noisy(spread), target_ci=0.02, launches=3)[-1].block + 1 for spread in (0, 0.04, 0.5)]
    assert blocks[0] == 8 < blocks[1] < blocks[2] == 40


@given(st.integers(0, 60), st.integers(0, 1000))
def test_a_run_that_is_cut_anywhere_resumes_to_the_same_launches(stop, seed):
    def result(step):
        luck = random.Random(f"{seed}{step}").random()
        return (
            {"throttled": "hot"}
            if luck < 0.15
            else {"failure": Failure("crash", "", "")}
            if luck > 0.98
            else noisy(0.03)(step)
        )

    plan = {"launches": 4, "target_ci": 0.02, "seed": seed}
    assert play(result, done=play(result, stop=stop, **plan), **plan) == play(result, **plan)
