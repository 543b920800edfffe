"""One device's share of a run, over a device that answers at once."""

import time

import pytest

from droidbench.devices.base import Disconnected
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.session import sweep
from tests.toy import FakeDevice, ready_on, toy_model


@pytest.fixture
def work(toy, tmp_path):
    def run(device, began=None, **settings):
        ready = ready_on([device], toy_model(tmp_path), **{"launches": 3, "cooldown": 0, **settings})
        folder = store.RunFolder.create(ready.header, tmp_path / "run", "net")
        sweep.carry_out(ready, folder, time.monotonic() if began is None else began, Reporter())
        return store.read(folder.path)

    return run


def error(cause):
    return [{"type": "start"}, {"type": "error", "cause": cause, "message": "It broke."}]


def test_all_is_pushed_first_and_each_block_has_every_case_once(work):
    record = work(device := FakeDevice(), backend="cpu,dsp")
    assert "place" not in device.events[device.events.index("launch") :]
    assert [launch.block for launch in record.launches] == [0, 0, 1, 1, 2, 2]
    assert len({(launch.block, launch.case) for launch in record.launches}) == 6


def test_outputs_are_checked_once_against_a_launch_that_stays_out_of_the_journal(work):
    record = work(device := FakeDevice(), backend="dsp")
    assert [launch.check and launch.check.verdict for launch in record.launches] == ["match", None, None]
    assert [argv[argv.index("--backend") + 1] for argv in device.launched] == ["cpu", "dsp", "dsp", "dsp"]


def test_a_fault_that_may_pass_is_tried_again(work):
    (device := FakeDevice()).faults = {2: error("out_of_memory")}
    launches = work(device).launches
    assert [(each.block, bool(each.failure)) for each in launches] == [(0, False), (1, True), (1, False), (2, False)]


def test_a_crash_ends_its_case_alone(work):
    (device := FakeDevice()).faults = {1: error("crash")}
    failed, *others = work(device, threads=1, power_mode="high,low").launches
    assert failed.failure.cause == "crash"
    assert [(each.case != failed.case, each.failure) for each in others] == [(True, None)] * 3


def test_a_lost_device_is_noted_on_the_case_and_not_in_the_journal(work):
    (device := FakeDevice()).faults = {2: Disconnected("The cable is out.")}
    record = work(device)
    [case] = record.header.cases
    assert (len(record.launches), case.failure.cause) == (1, "disconnected")
    assert "--resume" in case.failure.hint


def test_nothing_is_launched_once_the_time_is_up(work):
    record = work(device := FakeDevice(), began=time.monotonic() - 100, max_time=10)
    assert not device.launched
    assert [notice.code for notice in record.header.cases[0].notices] == ["max_time"]
