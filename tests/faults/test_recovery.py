import pytest

from droidbench.devices.base import Disconnected
from droidbench.errors import UsageError
from droidbench.session import worker
from droidbench.session.launcher import Launcher
from droidbench.session.ledger import exclusive
from tests.faults.trial import FAULTS, RACK, SETTINGS, trial
from tests.support import document
from tests.sweeps import codes, measure, results, resume, scripted


@pytest.mark.parametrize("seed", range(len(FAULTS)), ids=list(FAULTS))
def test_a_fault_loses_nothing_and_leaves_nothing(make_rack, tmp_path, seed):
    assert trial(make_rack(**RACK), tmp_path, seed)[0] == list(FAULTS)[seed]


@pytest.fixture
def cut_short(rack, tmp_path):
    """A run of three launches, of which the record has one and half of the next."""
    run = measure(tmp_path, **scripted(tmp_path), launches=3)
    lines = (run.folder / "launches.jsonl").read_bytes().splitlines(keepends=True)
    (run.folder / "launches.jsonl").write_bytes(lines[0] + lines[1][:50])
    return run.folder


def test_resume_completes_the_plan_from_any_folder_and_then_needs_no_phone(rack, cut_short):
    assert document("run", "--resume", cut_short, cwd="/")["results"][0]["launches"] == 3
    rack.unplug()
    assert [launch.block for launch in resume(cut_short).record.launches] == [0, 1, 2]


@pytest.mark.parametrize(
    ("changed", "said"), [("net.bin", "model net.bin has changed"), ("program.sh", "binary program.sh has changed")]
)
def test_resume_refuses_a_changed_file(cut_short, tmp_path, changed, said):
    record = [(cut_short / name).read_bytes() for name in ("run.json", "launches.jsonl")]
    (tmp_path / changed).write_bytes((tmp_path / changed).read_bytes() + b"\n")
    with pytest.raises(UsageError, match=said):
        resume(cut_short)
    assert [(cut_short / name).read_bytes() for name in ("run.json", "launches.jsonl")] == record


@pytest.mark.parametrize(("old", "said"), [("TESTPHONE000", "hardware serial"), ("TEST/1", "fingerprint")])
def test_resume_refuses_another_phone_or_an_updated_one(rack, cut_short, old, said):
    props = rack.files() / "fake/props"
    props.write_text(props.read_text().replace(old, "OTHER"))
    with pytest.raises(UsageError, match=said):
        resume(cut_short)


def test_resume_finds_the_phone_at_a_new_address(cut_short, make_rack):
    moved = make_rack(phones=2)
    moved.unplug(0)
    moved.power_off(0)
    props = moved.files(1) / "fake/props"
    props.write_text(props.read_text().replace("TESTPHONE001", "TESTPHONE000"))
    assert results(resume(cut_short))[0]["launches"] == 3


def test_a_run_has_one_writer(cut_short):
    with exclusive(cut_short), pytest.raises(UsageError, match="being written"):
        resume(cut_short)


def test_a_link_that_keeps_dropping_is_given_up_and_can_be_resumed(rack, tmp_path, monkeypatch):
    tries = []

    def drop(*_, **__):
        tries.append(1)
        raise Disconnected("The cable is bad.")

    with monkeypatch.context() as patch:
        patch.setattr(Launcher, "launch", drop)
        run = measure(tmp_path, **scripted(tmp_path), launches=2)
    assert (results(run)[0]["failure"]["cause"], len(tries)) == ("disconnected", worker.MAX_RETRIES + 1)
    assert results(resume(run.folder))[0]["status"] == "ok"


def test_a_crash_is_not_retried_even_by_resume(rack, tmp_path):
    run = measure(tmp_path, **scripted(tmp_path, "echo >>/fake/calls; kill -SEGV $$"), launches=3)
    assert results(resume(run.folder))[0]["failure"]["cause"] == "crash"
    assert (rack.files() / "fake/calls").read_text() == "\n"


def test_one_kill_is_retried_with_a_warning_and_both_logs(rack, tmp_path):
    once = "echo >>/fake/calls; [ $(wc -l </fake/calls) != 2 ] || kill -KILL $$"
    run = measure(tmp_path, **scripted(tmp_path, once), launches=3)
    (result,) = results(run)
    assert (result["status"], result["launches"], "retried" in codes(result)) == ("ok", 3, True)
    assert len({launch.log for launch in run.record.launches}) == 4


def test_a_timeout_is_tried_again_only_with_more_time(rack, tmp_path):
    run = measure(tmp_path, **scripted(tmp_path, "[ -e /fake/go ] || sleep 600"), launches=1, timeout=1)
    (rack.files() / "fake/go").touch()
    assert [results(resume(run.folder, timeout=each))[0]["status"] for each in (None, 60)] == ["failed", "ok"]


def test_files_that_vanish_are_pushed_again_and_settings_are_still_put_back(make_rack, tmp_path):
    rack = make_rack(**RACK)
    wipe = "[ -e /fake/wiped ] || { touch /fake/wiped; rm -rf /data/local/tmp/*; }"
    run = measure(tmp_path, **scripted(tmp_path, wipe), launches=3, lock_clocks=True)
    assert [(launch.block, launch.failure) for launch in run.record.launches] == [(0, None), (1, None), (2, None)]
    assert (rack.files() / SETTINGS[0]).read_text().strip() == "2800000"


def test_a_program_s_daemon_is_not_left_behind(rack, tmp_path):
    daemon = "setsid sh -c 'touch ready; exec sleep 600' >/dev/null 2>&1 & until [ -e ready ]; do sleep 0.01; done"
    assert results(measure(tmp_path, **scripted(tmp_path, daemon), launches=2))[0]["status"] == "ok"
    assert rack.processes() == []


def test_max_time_ends_a_launch_without_blaming_it(rack, tmp_path):
    run = measure(tmp_path, **scripted(tmp_path, "[ -e /fake/go ] || sleep 600"), launches=2, max_time=1)
    assert not run.record.launches and [notice.code for notice in run.record.header.cases[0].notices] == ["max_time"]
    assert rack.processes() == []
    (rack.files() / "fake/go").touch()
    run = resume(run.folder, max_time="1h")
    assert (results(run)[0]["launches"], run.record.header.cases[0].notices) == (2, ())
