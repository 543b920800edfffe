"""The command, and each form in which it gives a history."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import droidbench
from droidbench.record.metrics import METRICS, Metric
from tests.records import HOSTILE, case, record, steady
from tests.report.conftest import browser  # noqa: F401
from tests.support import need


@pytest.fixture
def stepped(nights):
    nights.add(10, 10.1, 9.9, 10, fields={"peak_rss_mb": 80.0})
    nights.add(12, 12.1, 11.9, 12, fields={"peak_rss_mb": 80.0})
    return nights


def test_the_terminal_ends_with_the_gate_and_exits_with_it(stepped, command):
    done = command("history", "--fail-slower", "5%")
    text = " ".join(done.stdout.split())
    assert done.returncode == 3
    assert "net · cpu, 1 thread 20% slower 2025-03-05 c4" in text
    assert "1 lasting change in 8 runs. It came in with night-4 (c4)" in text
    assert text.endswith("It has lasted since night-4 (c4), and fails the gate for 7 runs from there.")


def test_the_json_is_the_apis_and_names_what_is_left_out_on_stderr_too(stepped, command):
    (stepped.folder / "night-0/launches.jsonl").write_text("?\n")
    done = command("history", "results", "--json")
    assert json.loads(done.stdout) == droidbench.history("results").to_dict()
    found = droidbench.history(fail_slower=5)
    assert (found.exit_status, found.verdict[:10], found.points.shape) == (3, "Regression", (14, 7))
    assert done.returncode == 0 and "night-0 is left out" in done.stderr


def test_the_csv_has_a_row_for_each_point(stepped, command):
    rows = list(csv.DictReader(io.StringIO(command("history", "--format", "csv").stdout)))
    assert [row["metric"] for row in rows] == ["latency_ms"] * 8 + ["peak_rss_mb"] * 8
    assert [(row["label"], round(float(row["change"]), 2)) for row in rows if row["change"]] == [("c4", 1.2)]
    assert [round(float(row["level"])) for row in rows[:8]] == [10] * 4 + [12] * 4


def test_bencher_gets_the_newest_run_with_latency_in_nanoseconds(stepped, command):
    [(name, measures)] = json.loads(command("history", "--format", "bencher").stdout).items()
    assert name == "One · net · cpu, 1 thread"
    assert measures["peak_rss_mb"] == {"value": 80, "lower_value": 80, "upper_value": 80}
    latency = measures["latency"]
    assert latency["lower_value"] < latency["value"] == pytest.approx(12e6, rel=0.01)


def test_github_action_benchmark_gets_a_file_for_each_direction(nights, command, monkeypatch):
    rate = Metric(name="words_per_s", title="rate", unit="words/s", higher_is_better=True)
    monkeypatch.setitem(METRICS, rate.name, rate)
    nights.add(10, fields={"metrics": {rate.name: (7.0,)}})
    [smaller], [bigger] = (
        json.loads(command("history", "--format", f"github-{it}").stdout) for it in ("smaller", "bigger")
    )
    assert (smaller["name"], smaller["unit"]) == ("One · net · cpu, 1 thread · latency_ms", "ms")
    assert (bigger["value"], bigger["unit"], bigger.keys()) == (
        7,
        "words/s",
        {"name", "unit", "value", "range", "extra"},
    )


def test_an_exported_name_stays_when_the_plan_grows(nights, command):
    nights.add(10, precision="fp32")
    before = json.loads(command("history", "--format", "bencher").stdout).keys()
    cases = [case("a", precision="fp32"), *(case(it, precision="fp16", options={"k": it}) for it in "bc")]
    nights.save(record(cases, [one for each in cases for one in steady(each.id, 10, launches=3)]))
    after = json.loads(command("history", "--format", "bencher").stdout).keys()
    assert before < after and len(after) == 3


def test_a_folder_gets_every_format_and_no_stale_export(stepped, command):
    assert command("history", "--out", "site").returncode == 0
    whole = {"history.html", "history.md", "history.csv", "history.json"}
    assert {path.name for path in Path("site").iterdir()} == whole | {"bencher.json", "github-smaller.json"}
    stepped.add(10, launches=0)
    done = command("history", "--out", "site")
    assert {path.name for path in Path("site").iterdir()} == whole
    assert "bencher.json is not written" in done.stderr
    assert "cannot be exported" in command("history", "--format", "bencher").stderr


def test_users_text_stays_text_and_the_page_needs_no_network(nights, command):
    nights.add(10, 10, 10, 20, 20, 20, model=HOSTILE, plan={"label": HOSTILE})
    done = command("history", "--out", "site", "--fail-slower", "5%")
    html, text, table = (Path(f"site/history.{it}").read_text(encoding="utf-8") for it in ("html", "md", "csv"))
    assert all("\x1b" not in each for each in (done.stdout, html, text, table))
    assert "<img" not in html + text and html.count("</script>") == 1
    assert not re.search(r'(src|href)="(?!data:|#)|url\(|@import', html)
    assert html.count('<line class="step bad" x1="59.4%"') == 1
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(table)) for cell in row)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "There is no nowhere."),
        (["empty"], "There is no run in empty."),
        (["broken"], "No run can be used."),
        (["--format", "benchr"], "Did you mean bencher?"),
        (["--out", "history.pdf"], "tells no format"),
        (["--out", "results/night-0/run.json"], "a run's record"),
        (["--format", "csv", "--json"], "both print to stdout"),
        (["--format", "github-bigger"], "Use --format github-smaller."),
        (["--fail-slower", "0.05"], "ambiguous"),
        (["--rank-by", "p90"], "Did you mean p90_ms?"),
    ],
)
def test_bad_input_is_refused_with_a_cure(nights, command, words, message):
    nights.add(10)
    Path("empty").mkdir()
    Path("broken").mkdir()
    Path("broken/run.json").write_text("[]")
    done = command("history", *words)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr, done.stderr


def test_the_page_loads_alone_and_fits_a_phone(stepped, command, browser):  # noqa: F811
    command("history", "--fail-slower", "5%", "--out", page := Path("history.html").absolute())
    browser.open(page, width=360)
    urls = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [page.as_uri()]
    assert browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown") == []
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360
    assert browser.evaluate("document.querySelectorAll('.chart .dot').length") == 16


def test_the_manuals_workflow_passes_actionlint_and_uses_flags_that_exist(command):
    manual = (Path(__file__).parents[2] / "docs/history.md").read_text(encoding="utf-8")
    [workflow] = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    for name, rest in re.findall(r"droidbench (run|history) (.*)", workflow.replace("\\\n", "")):
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", command(name, "--help").stdout))
    need(shutil.which("actionlint"), "actionlint")
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
