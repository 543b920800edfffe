"""Whole runs on a phone whose caps or screen change, played through the schedule and then summarised."""

import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.session.schedule import Schedule
from droidbench.session.throttling import Throttling
from tests.records import case, codes, launch, only, reading, record, steady


def play(mhz=lambda n: 2800, screen=lambda n: True, cases=1, launches=8, **plan):
    """`mhz` and `screen` give the nth reading. A launch lies between two, and takes 10 ms at 2800 MHz."""
    threads = {f"t{count}": count for count in range(1, cases + 1)}
    run = record([case(name, threads=count) for name, count in threads.items()], [], launches=launches, **plan)
    purposes, throttling, done = (
        {name: ["timed"] for name in threads},
        Throttling({each.id: each.configuration for each in run.header.cases}),
        [],
    )
    schedule = Schedule(run.header, "A1", purposes)
    for n, step in enumerate(schedule.steps()):
        before, after = (reading(cap_khz=round(mhz(at) * 1000), screen_on=screen(at)) for at in (n, n + 1))
        fields = {"before": before, "after": after, "clusters": (1,), "attempt": step.attempt}
        ms = 56_000 / (mhz(n) + mhz(n + 1))
        each = launch(step.case, [ms], step.block, **fields)
        done.append(replace(each, throttled=throttling.observe(each)))
        schedule.add(done[-1])
    assert Schedule(run.header, "A1", purposes, done).is_complete()
    return summarise(replace(run, launches=tuple(done)))


def said(result):
    return " ".join(notice.message for notice in result.warnings)


@pytest.mark.parametrize("step", [0.99, 0.96])
@pytest.mark.parametrize(("cases", "launches"), [(3, 3), (8, 3)])
def test_a_cap_that_sinks_launch_by_launch_is_heat(step, cases, launches):
    results = play(lambda n: 2800 * step**n, cases=cases, launches=launches).results
    assert all("throttled" in codes(result) for result in results)


@pytest.mark.parametrize("cases", [1, 3])
@pytest.mark.parametrize("lifts_in_block", [1, 4, 5.5])
def test_launches_under_a_cap_that_lifts_are_redone(cases, lifts_in_block):
    for result in play(lambda n: 1750 if n < cases * lifts_in_block else 2800, cases=cases).results:
        assert list(result.timing.launch_ms.values()) == [10] * 8
        assert "cap_changed" in codes(result) and not {"clock_cap", "screen_changed", "redone"} & set(codes(result))


@pytest.mark.parametrize("at", range(1, 26))
def test_whenever_a_cap_lifts_every_result_has_one_speed_and_all_have_the_same(at):
    results = play(lambda n: 1750 if n < at else 2800, cases=3).results
    assert len({ms for result in results for ms in result.timing.launch_ms.values()}) == 1


def test_a_cap_that_lifts_for_a_moment_is_the_rarer_state():
    (result,) = play(lambda n: 2800 if n in (4, 5) else 1750).results
    assert 10 not in result.timing.launch_ms.values() and codes(result) == ["cap_changed", "clock_cap"]
    assert "first launches" not in said(result)


def test_blocks_that_are_lost_to_the_screen_are_not_advised_a_resume_that_has_nothing_to_do():
    summary = play(screen=lambda n: n < 3 or n % 2 == 0, cases=1, launches=6)
    (result,) = summary.results
    assert (len(result.launches), result.blocks) == (2, 6) and "incomplete" not in codes(result)
    assert "leaves 2 of 6" in said(result) and "--resume" not in said(result)


@pytest.mark.parametrize("screen_on", [True, None])
def test_a_screen_that_was_not_seen_to_go_off_when_asked_is_warned_of(screen_on):
    result = only(steady("c", 10, before=reading(screen_on=screen_on)), plan={"screen_off": True})
    assert codes(result) == ["screen_on"]


@pytest.mark.parametrize("launches", [1, 8])
def test_with_screen_off_no_warning_advises_keeping_it_on(launches):
    (result,) = play(screen=lambda n: n == 1, launches=launches, quick=launches == 1, screen_off=True).results
    assert "screen_changed" in codes(result) and "Stay awake" not in said(result) and "power button" in said(result)
