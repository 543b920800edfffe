"""JSON, CSV, the trace, Markdown and the terminal."""

import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.cells import cell_len
from rich.console import Console

from droidbench.analysis.summary import summarise
from droidbench.errors import DroidbenchError
from droidbench.record.launch import Aggregate
from droidbench.record.plan import ALL_LAYERS
from droidbench.report import words
from droidbench.report.document import document
from droidbench.report.files import markdown, page
from droidbench.report.files.folder import write_derived
from droidbench.report.tables import result_tables
from droidbench.report.terminal import printout
from droidbench.text import printable
from tests.records import HOSTILE, STAGES, case, everything, launch, record, soak, sweep, two_hundred

FIELDS = {
    *("id", "device_id", "model", "input_shapes", "runtime", "runtime_version", "program", "abi", "backend", "threads"),
    *("power_mode", "precision", "batch", "options", "effective", "warmup", "repeats", "launches", "status"),
    *("latency_ms", "estimator", "ci95_ms", "init_ms", "first_ms", "min_ms", "max_ms", "mean_ms", "median_ms"),
    *(
        "p90_ms",
        "p99_ms",
        "peak_rss_mb",
        "rounds_ms",
        "warmup_ms",
        "versus_best",
        "ops",
        "stages",
        "warnings",
        "failure",
    ),
}
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("derived")
    write_derived(everything(HOSTILE), path, plots=False)
    return path


def test_the_json_has_the_fields_that_scripts_rely_on():
    whole = document(summarise(everything()), "here")
    assert (whole["format"], whole["run"]) == (1, "here")
    assert {"id", "brand", "phone_model", "codename", "android", "api_level", "abi", "soc"} <= whole["devices"][
        0
    ].keys()
    assert [each["id"] for each in whole["results"]] == [
        "cpu1",
        "cpu2",
        "cpu4",
        "cpu8",
        "gpu",
        "wrong",
        "crash",
        "half",
    ]
    assert all(each.keys() >= FIELDS for each in whole["results"])
    best, clamped, _, _, crash, skipped = whole["results"][2:]
    assert (best["launches"], len(best["rounds_ms"][0]), len(best["warmup_ms"][7])) == (8, 20, 10)
    assert (best["versus_best"]["verdict"], best["versus_best"]["ci95"]) == ("best", [1, 1])
    assert best["ops"][0]["input_shapes"] == [[1, 1, 28, 28]]
    assert (clamped["threads"], clamped["effective"]["threads"], clamped["status"]) == (8, 4, "ok")
    assert (crash["failure"]["cause"], crash["failure"]["hint"], crash["latency_ms"]) == (
        "crash",
        "Try another build.",
        None,
    )
    assert (skipped["status"], skipped["reason"]) == ("skipped", "This CPU has no fp16 arithmetic.")


def test_what_a_program_does_not_report_is_null():
    (result,) = document(summarise(record([case("c")], [launch("c", aggregate=Aggregate(mean_ms=5))])), "")["results"]
    assert (result["latency_ms"], result["estimator"]) == (5, "mean")
    for name in ("rounds_ms", "warmup_ms", "median_ms", "p90_ms", "ci95_ms", "versus_best", "ops", "stages", "init_ms"):
        assert result[name] is None


def test_rounds_csv_has_every_round_with_its_phase(tmp_path):
    every = [launch("c", [9]), launch("c", [1.25, 2], attempt=1, warmup_ms=(7.0,), starts_s=(0.5, 0.6))]
    write_derived(record([case("c", model='a,"b"\nc')], every), tmp_path, plots=False)
    found = rows(tmp_path / "rounds.csv")
    assert {row["model"] for row in found} == {'a,"b"\nc'}
    assert [(row["phase"], row["round"], row["latency_ms"], row["start_s"]) for row in found] == [
        ("warmup", "0", "7.0", ""),
        ("measured", "0", "1.25", "0.5"),
        ("measured", "1", "2.0", "0.6"),
        ("discarded", "0", "9.0", ""),
    ]


def test_summary_csv_has_a_row_for_each_result(folder):
    found = rows(folder / "summary.csv")
    assert [row["verdict"] or row["status"] for row in found] == [
        *("slower", "slower", "best", "equivalent", "slower", "invalid", "failed", "skipped")
    ]
    assert float(found[2]["ci95_low_ms"]) < float(found[2]["latency_ms"]) < float(found[2]["ci95_high_ms"])


def test_no_csv_cell_is_a_formula(folder):
    cells = [cell for path in folder.glob("*.csv") for row in rows(path) for cell in row.values()]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith(("=", "+", "@")) or "\x1b" in cell for cell in cells)


def test_the_trace_lays_layers_end_to_end_and_nests_stages(folder):
    events = json.loads((folder / "trace.json").read_bytes())["traceEvents"]
    slices = [(each["cat"], each["ts"], each["dur"]) for each in events if each["ph"] == "X" and each["pid"] == 2]
    assert slices[:4] == [
        ("FusedConv", 0, 2000),
        ("MaxPool", 2000, 500),
        ("FusedConv", 2500, 6000),
        ("Gemm", 8500, 1500),
    ]
    assert [each[1:] for each in slices[4:]] == [(0, 12000), (0, 1500), (1500, 10000), (11500, 250)]


def test_an_edited_id_cannot_lead_out_of_the_folder(tmp_path):
    write_derived(record([case("../../x")], [launch("../../x", [1], stages=STAGES)]), tmp_path / "run", plots=False)
    assert [path.parent.parent for path in tmp_path.rglob("detail.csv")] == [tmp_path / "run/stages"]


def test_a_folder_that_cannot_be_written_gets_a_cure(tmp_path):
    (tmp_path / "summary.csv").mkdir()
    with pytest.raises(DroidbenchError, match="The record is safe"):
        write_derived(sweep([1]), tmp_path)


@given(st.text(st.sampled_from("\\`*_[]()<>|#~$&;!:/@-+=.1a 模\n\x1b"), min_size=1, max_size=12))
def test_any_text_in_markdown_is_read_back_as_that_text(text):
    safe = markdown.escaped(text)
    for tokens in (RENDERER.parse(f"| {safe} |\n| --- |\n"), RENDERER.parse(safe)):
        assert {token.tag for token in tokens} <= {"", "p", "table", "thead", "tr", "th"}
        children = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in children} <= {"text"}
        assert "".join(child.content for child in children) == " ".join(printable(text).split())


def test_the_markdown_report_has_its_tables_and_none_of_a_users_markup(folder):
    html = RENDERER.render((folder / "report.md").read_text(encoding="utf-8"))
    assert "<strong>The best is cpu, 4 threads" in html
    assert '<td style="text-align:right">19.50</td>' in html
    assert not re.search("<img|</script|<em|<a ", html)


def printed(run, width=80, top=None):
    text = io.StringIO()
    printout.print_summary(Console(file=text, width=width), summarise(run), top)
    return text.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: everything(HOSTILE),
        lambda: everything("模型" * 60),
        two_hundred,
        lambda: record([case("c", model="m" * 200)], [soak("c")], duration_s=600),
        lambda: record(
            [case(id_, model=id_ * 90, batch=8) for id_ in "ab"],
            [launch(id_, [123456.7], block) for id_ in "ab" for block in range(3)],
            compare_models=True,
        ),
    ],
)
def test_the_terminal_fits_80_columns_with_no_escape_code(make):
    text = printed(make())
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_the_terminal_gives_the_table_the_doubts_and_the_verdict():
    text = printed(everything("[red]net[/red]"))
    assert "[red]net[/red] on One" in text
    assert re.search(r"cpu, 4 threads, fp32 +19\.50 +±2\.3% +best", text)
    assert re.search(r"opencl, fp32 \* +\(9\.17\) +invalid", text)
    for expected in ("* threads_clamped", "Try another build.", "cold first", "winograd to im2col", "The best is"):
        assert expected in text
    assert re.search(r"2  Layer +12\.000\n +Core +11\.750\n +Other +0\.250\n +resize +1\.500", text)
    assert "peak MB" in printed(everything(), 160)


def test_a_batch_sweep_keeps_time_per_item_and_throughput_in_80_columns():
    cases = [case(f"b{batch}", batch=batch, threads=batch, precision=f"fp{batch}") for batch in (16, 32)]
    launches = [launch(each.id, [64 * 2**block], block) for each in cases for block in range(3)]
    text = printed(record(cases, launches))
    assert re.search(r"ms/item +items/s", text) and re.search(r" 4\.00 +250\.00", text)
    assert max(map(cell_len, text.splitlines())) <= 80


def test_long_layer_names_push_no_column_out_of_the_terminal():
    text = printed(everything("n" * 40), top=ALL_LAYERS)
    assert "kernel: im2col; inputs: 1x1x28x28" in text


def test_the_page_leaves_out_rows_past_its_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(result_tables, "MOST_ROWS", 3)
    html = page.page(summarise(sweep([5, 4, 3, 2, 1]))).partition("</section>")[0]
    assert "first 3 of 5 rows" in html
    assert "<td>5 threads" in html
    assert "<td>1 thread" not in html


def test_a_wide_interval_shows_both_of_its_sides():
    assert "-82%/+459%" in printed(record([case("c")], [launch("c", [5.5 * 2**block], block) for block in range(3)]))


def test_a_run_with_nothing_in_it_is_still_reported(tmp_path):
    empty = record([], [], devices=())
    write_derived(replace(empty, header=replace(empty.header, command=())), tmp_path)
    assert rows(tmp_path / "summary.csv") == []
    assert "Results" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0.00"), (0.012345, "0.0123"), (0.5, "0.500"), (44, "44.00"), (12345.6, "12,346"), (None, "")],
)
def test_a_number_keeps_three_figures(value, text):
    assert words.number(value) == text
