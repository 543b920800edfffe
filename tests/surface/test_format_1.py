"""A folder that the first release wrote gives the JSON and the tables in format_1/. Fields and columns may be added."""

import csv
import io
import json
from pathlib import Path

import pytest

import droidbench

FOLDER = Path(__file__).parents[1] / "record/formats/1"
EXPECTED = Path(__file__).with_name("format_1")


def assert_kept(old, new, where=""):
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{where}.{key}"
            assert_kept(value, new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    else:
        assert new == (pytest.approx(old) if isinstance(old, float) else old), where


def rows(text):
    def cell(value):
        try:
            return float(value)
        except ValueError:
            return value

    return [{name: cell(value) for name, value in row.items()} for row in csv.DictReader(io.StringIO(text))]


def table(path):
    return rows(path.read_text(encoding="utf-8-sig"))


def test_the_command_and_the_api_give_its_document(command, monkeypatch):
    monkeypatch.chdir(FOLDER.parent)  # the verdict names the folder as it was typed
    printed = json.loads(command("show", "1", "--json").stdout)
    assert_kept(json.loads((EXPECTED / "show.json").read_bytes()), printed)
    run = droidbench.load("1")
    assert (run.to_dict(), run.folder.resolve(), run.exit_status) == (printed, FOLDER.resolve(), 1)


def test_its_report_has_the_same_tables(command, tmp_path):
    assert command("report", FOLDER, "--out", tmp_path).returncode == 0
    names = [path.relative_to(EXPECTED) for path in EXPECTED.rglob("*.csv")]
    assert len(names) == 5
    for name in names:
        assert_kept(table(EXPECTED / name), table(tmp_path / name), str(name))
    assert all((tmp_path / name).stat().st_size for name in ("report.html", "report.md", "plots/latency.svg"))
    assert rows(command("report", FOLDER, "--format", "csv").stdout) == table(tmp_path / "summary.csv")


@pytest.mark.parametrize("name", ["summary", "rounds", "ops"])
def test_its_frames_have_the_columns_and_rows_of_its_tables(name):
    frame, expected = getattr(droidbench.load(FOLDER), name), table(EXPECTED / f"{name}.csv")
    assert set(expected[0]) <= set(frame.columns)
    assert list(frame["id"]) == [row["id"] for row in expected]
