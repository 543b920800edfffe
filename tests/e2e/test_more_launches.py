"""--until-decided and --resume --launches, on the test phone."""

import shlex

import pytest

from droidbench.errors import UsageError
from droidbench.progress import Reporter
from tests.sweeps import measure, results, resume, scripted


def test_until_decided_drops_the_losers_and_keeps_older_readers_out(rack, tmp_path):
    reporter, said = Reporter(), []
    reporter.say = said.append
    run = measure(tmp_path, **scripted(tmp_path), threads=[1, 2], until_decided=True, reporter=reporter)
    assert said[0].startswith("6 to 48 launches of") and said[1].endswith("for the other 4 to 46 launches.")
    found = [(each["launches"], each["versus_best"]["verdict"], each["status"]) for each in results(run)]
    assert found == [(3, "slower", "ok"), (5, "best", "ok")]
    assert "incomplete" not in str(results(run))
    assert (run.record.header.format, run.to_dict()["format"]) == (2, 1)
    assert resume(run.folder).record == run.record


def test_the_advised_total_adds_launches_and_records_the_look(rack, tmp_path):
    first = measure(tmp_path, **scripted(tmp_path), threads=[1, 2], launches=3)
    assert first.record.header.format == 1
    command = shlex.split(first.verdict.partition("To go on: ")[2])
    assert command == ["droidbench", "run", "--resume", str(first.folder), "--launches", "5"]
    run = resume(first.folder, launches=5)
    assert "provisional" not in run.verdict
    assert resume(first.folder, launches=5).record == run.record
    assert run.record.launches[:6] == first.record.launches
    assert [each["launches"] for each in results(run)] == [5, 5]
    assert (run.record.header.format, run.record.header.plan.earlier_launches) == (2, (3,))
    with pytest.raises(UsageError, match=r"total.*For 2 more, give --launches 7"):
        resume(run.folder, launches=2)


def test_a_quick_run_grows_into_one_with_a_verdict(rack, tmp_path):
    run = resume(measure(tmp_path, **scripted(tmp_path), threads=[1, 2], quick=True).folder, launches=3)
    assert ([each["versus_best"]["verdict"] for each in results(run)], run.record.header.format) == (
        ["slower", "best"],
        1,
    )
