"""show, report and compare."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from droidbench.cli.main import app
from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.record.launch import Aggregate
from tests.records import case, launch, record, steady, sweep
from tests.support import droidbench


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store.save(sweep([10, 6]), tmp_path / "old", "net")
    store.save(sweep([10, 7], seed=1), tmp_path / "results/new", "net")
    means = [launch("c", block=block, aggregate=Aggregate(mean_ms=5 + block / 100)) for block in range(3)]
    for name in ("a", "b"):  # these have no rounds to plot, which is quick
        store.save(record([case("c", model=name)], means), tmp_path / name, name)


def invoke(*words, status=0):
    """In this process, which saves a second of imports."""
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def test_show_prints_plain_data_on_a_pipe_and_messages_apart():
    done = droidbench("show", "last")
    assert "The best is 2 threads" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stderr.strip() == f"Run: {os.path.join('results', 'new')}"  # noqa: PTH118


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, coloured):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([sys.executable, "-m", "droidbench", "show", "old"], stdout=theirs, env=env, check=True)
    assert (b"\x1b[" in os.read(ours, 1 << 16)) == coloured
    os.close(ours)
    os.close(theirs)


def test_a_report_takes_a_title_and_adds_notes_to_the_runs_own(tmp_path):
    store.save(sweep([10], title="Monday", notes=("Cold room.",)), tmp_path / "noted", "net")
    assert invoke("report", "noted", "--format", "md").startswith("## Monday\n")
    text = invoke("report", "noted", "--format", "md", "--title", "For review", "--note", "New cable, too.")
    assert text.startswith("## For review\n\nnet on One\n\nCold room.\n\nNew cable, too.\n")
    for words in (("report", "noted", "--title", " "), ("show", "noted", "--top", "0")):
        with pytest.raises(UsageError, match=words[2]):
            invoke(*words)


def test_a_run_with_a_baseline_prints_its_gate_and_exits_by_it(tmp_path):
    cases = [case("old", model="v1", baseline=True), case("new")]
    store.save(record(cases, steady("old", 10) + steady("new", 12), fail_slower=0.05), tmp_path / "gated", "net")
    assert "Regression: more than 5% slower" in invoke("show", "gated", status=3)
    assert json.loads(invoke("show", "gated", "--json", status=3))["comparison"]["pairs"][0]["gate"] == "regression"


def test_report_writes_a_runs_derived_files_and_leaves_its_record(tmp_path):
    before = (tmp_path / "a/launches.jsonl").read_bytes()
    invoke("report", "a")
    assert {"report.html", "report.md", "summary.csv", "rounds.csv"} <= set(os.listdir("a"))  # noqa: PTH208
    assert (tmp_path / "a/launches.jsonl").read_bytes() == before


def test_report_joins_runs_in_a_folder_of_its_own(tmp_path):
    whole = json.loads(invoke("report", "a", "b", "./a", "--json"))
    assert [each["id"] for each in whole["results"]] == ["1-c", "2-c"]
    assert "a and b on One" in (tmp_path / whole["report"]).read_text(encoding="utf-8")
    assert not (tmp_path / "a/report.html").exists()


def test_report_gives_one_format_on_stdout_or_by_a_files_ending(tmp_path):
    assert invoke("report", "old", "--format", "csv").startswith("id,device_id,model,")
    invoke("report", "old", "--out", "notes/out.md", "--margin", "80%")
    assert "Equivalent, within 80%" in (tmp_path / "notes/out.md").read_text(encoding="utf-8")
    invoke("report", "a", "--out", "a.html")
    assert (tmp_path / "a.html").read_text(encoding="utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("report a b --out old", "holds a run"),
        ("report a --format csv --out a/run.json", "part of a run's record"),
        ("report a --out a/launches.jsonl", "is a file"),
        ("report a --out a/run.json", "cannot be written as .json"),
        ("report a --out big.pdf", "cannot be written as .pdf"),
        ("report a --format html --out big.PDF", "cannot be written as .pdf"),
        ("report a --format pdf", "no report format"),
        ("report a --format csv --json", "both print"),
        ("report nowhere", "not a run"),
        ("compare a b --fail-slower much", "not a percentage"),
        ("compare a b --markdown old", "is a folder"),
    ],
)
def test_bad_usage_is_refused_with_its_cause(words, message):
    with pytest.raises(UsageError, match=message):
        invoke(*words.split())


def test_compare_gates_and_writes_markdown_for_a_pull_request(tmp_path):
    whole = json.loads(
        invoke("compare", "old", "last", "--fail-slower", "5%", "--markdown", "pr.md", "--json", status=3)
    )
    assert [(each["base"], each["new"], each["verdict"]) for each in whole["pairs"]] == [
        ("t1", "t1", "equivalent"),
        ("t2", "t2", "slower"),
    ]
    assert whole["pairs"][1]["ci95"] == pytest.approx([7 / 6, 7 / 6], rel=0.01)
    assert (whole["format"], whole["unmatched"]) == (1, [])
    text = (tmp_path / "pr.md").read_text(encoding="utf-8")
    assert text.startswith("**Regression: more than 5% slower in 1 of 2 configurations.**")
    assert "--baseline" in text
    for each in (text.replace("\\", ""), " ".join(invoke("compare", "old", "last").split())):
        assert "new, made 2026-01-02 03:04:05) against the base (old, made 2026-01-02 03:04:05)" in each


def test_last_is_the_run_that_was_made_last_although_an_older_one_was_restored_since(tmp_path):
    main = sweep([5, 3])
    # It reads later, and is earlier.
    store.save(
        replace(main, header=replace(main.header, created="2026-01-02T09:00:00+08:00")), tmp_path / "results/main", ""
    )
    invoke("compare", "results/main", "last", "--fail-slower", "5%", status=3)


def test_last_does_not_pass_over_a_damaged_run_that_may_be_the_newest(tmp_path):
    header = shutil.copytree("old", tmp_path / "results/torn") / "run.json"
    header.write_text("{")
    os.utime(header, (0, 0))
    assert store.locate("last").name == "new"
    os.utime(header, (2e9, 2e9))
    with pytest.raises(UsageError, match="cannot be read"):
        invoke("show", "last")


@pytest.mark.parametrize("base", ["results/new", "results/new/run.json", "last", "copy", "before-resuming"])
def test_a_run_against_itself_is_refused(base, tmp_path):
    shutil.copytree("results/new", "copy")
    journal = shutil.copytree("results/new", tmp_path / "before-resuming") / "launches.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-2]))
    with pytest.raises(UsageError, match="against itself"):
        invoke("compare", base, "last", "--fail-slower", "5%")


def test_compare_says_when_nothing_matched():
    assert "Nothing matched" in invoke("compare", "a", "b", status=4)
