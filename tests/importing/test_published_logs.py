"""Logs that people published give the values recorded beside them."""

import json

import pytest

from droidbench.importing.importer import import_logs
from droidbench.report.tables.stage_tables import write
from droidbench.results import load
from tests.support import document, droidbench

BACKENDS = {"arm": "cpu", "x86": "cpu"}
POWER_MODES = {"benchmark_bin": ("high",), "benchncnn": ("full", "low", "high")}


def stated(result, key):
    if key == "n_ops":
        return len(result["ops"])
    if key == "slowest_op_ms":  # which is recorded as the host saw it
        return max(op["mean_ms"] if op.get("host_ms") is None else op["host_ms"] for op in result["ops"])
    return result[key]


def test_every_log_gives_its_recorded_values(shared_logs, tmp_path):
    logs = [log for log in sorted(shared_logs.glob("*/*.log")) if log.parent.name != "device"]
    results = iter(document("import", *logs, "--out", tmp_path / "run", status=1)["results"])
    for log in logs:
        expect = json.loads(log.with_suffix(".json").read_text(encoding="utf-8"))["expect"]
        if "cause" in expect:
            result = next(results)
            assert (result["status"], result["failure"]["cause"]) == ("failed", expect["cause"]), log
        for values, result in zip(expect.get("results", ()), results, strict=False):
            assert result["status"] == "ok", log
            for key, value in values.items():
                if key == "backend":
                    value = BACKENDS.get(value, value.lower())
                elif key == "power_mode":
                    value = POWER_MODES[result["program"]][value]
                elif isinstance(value, float):
                    value = pytest.approx(value, abs=5e-5)
                assert stated(result, key) == value, (log, key)
    assert next(results, None) is None


@pytest.mark.parametrize("table", ["detail.csv", "summary.csv"])
def test_either_paddlex_table_gives_the_published_summary(shared_logs, tmp_path, table):
    [result] = load(import_logs([shared_logs / "paddlex" / table], out=tmp_path / "run")).analysis.results
    write(result.stages, tmp_path)
    ours, theirs = (folder / "summary.csv" for folder in (tmp_path, shared_logs / "paddlex"))
    assert ours.read_text(encoding="utf-8-sig").split() == theirs.read_text(encoding="utf-8").split()


def test_lost_indentation_is_named(shared_logs, tmp_path):
    done = droidbench("import", shared_logs / "paddlex/detail-indent-lost.csv", cwd=tmp_path, status=2)
    assert "lost its indentation" in done.stderr
