"""What a report leads with, how it names things, and what its colours mean."""

import io
import re

import pytest
from matplotlib.colors import to_hex
from msgspec.structs import replace
from rich.console import Console

from droidbench.analysis.summary import summarise
from droidbench.errors import DroidbenchError
from droidbench.record.accuracy import Accuracy
from droidbench.record.launch import Op
from droidbench.record.plan import ALL_LAYERS
from droidbench.record.run import Artifact
from droidbench.report import colours, troubles
from droidbench.report.document import document
from droidbench.report.files import folder, markdown, page
from droidbench.report.plots import catalogue
from droidbench.report.tables.lead import lead
from droidbench.report.terminal import printout
from tests.records import HOSTILE, case, everything, launch, record, steady, two_hundred

MODELS = [f"network_{number}" for number in range(8)]


def eight(**plan):
    """Each model is fastest with 4 threads, and cannot run in fp16."""
    cases, every = [], []
    for number, model in enumerate(MODELS, 1):
        for threads in (1, 2, 4):
            cases.append(case(f"{model}-t{threads}", model=model, threads=threads, precision="fp32"))
            every += steady(cases[-1].id, 40.04 * number / threads, noise=0, launches=5, peak_rss_mb=100.0 / threads)
        cases.append(case(f"{model}-half", model=model, precision="fp16", skipped=f"{model} is fixed at fp32."))
    return summarise(record(cases, every, **plan))


def printed(summary, top=None):
    console = Console(file=io.StringIO(), width=80)
    printout.print_summary(console, summary, top)
    return console.file.getvalue()


def rows(table):
    return [{heading.title: cell.text for heading, cell in zip(table.headings, row, strict=True)} for row in table.rows]


def test_each_model_has_a_row_with_its_best_configuration():
    found = rows(lead(eight()))
    assert [row["model"] for row in found] == MODELS
    expected = {"best configuration": "4 threads", "latency ms": "30.03", "peak MB": "25", "verdict": "best by 2.0x"}
    assert found[2].items() >= expected.items()


def test_the_row_has_size_memory_and_accuracy_and_never_rounds_a_loss_away():
    files = (Artifact(role="model", name="net.onnx", sha256="ab" * 32, size=23_000_000),)
    accuracy = Accuracy(reference="fp32", samples=5000, cosine_mean=0.99997, top1_agreement=0.9998)
    summary = summarise(record([case("c", artifacts=files)], [launch("c", [5], peak_rss_mb=65.0, accuracy=accuracy)]))
    expected = {"size MB": "23", "peak MB": "65", "cosine": "0.9999", "top-1": "99.9%"}
    assert rows(lead(summary))[0].items() >= expected.items()
    for text in (markdown.of_summary(summary), page.page(summary).partition("</header>")[0]):
        assert "0.9999" in text and "against fp32" in text
    assert "size is 23 MB" in printed(summary)


def test_the_row_shows_the_metric_that_ranks_and_the_latency():
    first = rows(lead(eight(rank_by="peak_rss_mb")))[0]
    assert (first["peak memory MB"], first["latency ms"]) == ("25.00", "10.01")


def test_models_that_are_ranked_together_still_have_a_row_each():
    found = rows(lead(eight(compare_models=True)))
    assert [(row["model"], row["best configuration"]) for row in found] == [(model, "4 threads") for model in MODELS]
    assert [row["verdict"] for row in found[:3]] == ["best by 2.0x", "2.0x slower", "3.0x slower"]


def test_a_model_that_never_ran_keeps_its_row():
    cases = [case("a", model="a"), case("b", model="b", skipped="No."), case("c", model="c")]
    assert [row.get("verdict") for row in rows(lead(summarise(record(cases, steady("a", 1)))))] == [
        *("", "skipped", "failed: no_result")
    ]


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 844)])
def test_eight_models_fit_the_first_screen_and_a_click_opens_ones_detail(browser, tmp_path, width, height):
    (tmp_path / "report.html").write_text(page.page(eight()), encoding="utf-8")
    browser.open(tmp_path / "report.html", width=width, height=height)
    assert browser.evaluate("document.querySelector('.lead tbody').getBoundingClientRect().bottom") < height
    assert browser.evaluate("(box => box.scrollWidth <= box.clientWidth)(document.querySelector('.lead .scroll'))")
    assert browser.evaluate("document.documentElement.scrollHeight") < 2.5 * height
    assert "2 threads" not in browser.evaluate("document.body.innerText")
    browser.evaluate("document.querySelectorAll('.lead td a')[5].click()")
    assert "240.24" in browser.evaluate("document.body.innerText")


def test_markdown_leads_with_the_rows_and_the_terminal_ends_with_them():
    before = markdown.of_summary(eight()).partition("<details>")[0]
    assert all(f"| {model} | 4 threads |" in before for model in MODELS) and "2 threads" not in before
    assert re.search(r"network_7 +4 threads +80\.08 .*\nAll are on cpu\.\n$", printed(eight()))


def test_skipped_configurations_are_gathered_by_reason_and_are_in_no_table():
    (setback,) = troubles.setbacks(summary := eight())
    assert (setback.names, setback.message) == ("fp16: all 8 configurations", "The model is fixed at fp32.")
    for text in (printed(summary), markdown.of_summary(summary), page.page(summary).partition("<body>")[2]):
        assert text.count("fixed at fp32") == 1 and "thread, fp16" not in text


@pytest.mark.parametrize("together", [False, True])
def test_with_one_configuration_of_each_model_there_is_one_table_of_results(together):
    cases = [case(id_, model=id_) for id_ in "ab"]
    summary = summarise(record(cases, steady("a", 1) + steady("b", 2), compare_models=together))
    for text in (printed(summary), markdown.of_summary(summary), page.page(summary)):
        assert len(re.findall(r"(?<!title=\")95% CI", text)) == 1


@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        ([{"threads": 1}, {"threads": 2}], ["1 thread", "2 threads"]),
        ([{"precision": "fp32"}, {"precision": "fp16"}], ["fp32", "fp16"]),
        ([{"threads": 4}, {"backend": "opencl"}], ["cpu, 4 threads", "opencl"]),
        ([{"options": {"a": "1", "b": each}} for each in "xy"], ["b=x", "b=y"]),
        ([{}], ["cpu, 1 thread"]),
    ],
)
def test_a_label_holds_only_what_differs(axes, expected):
    summary = summarise(record([case(str(number), **each) for number, each in enumerate(axes)], []))
    assert [result.label for result in summary.results] == [result.name for result in summary.results] == expected


def test_what_follows_from_the_model_is_in_no_name_but_the_one_that_scripts_read():
    cases = [case("a", model="a", precision="int8"), case("b", model="b", runtime="onnxruntime", precision="fp32")]
    summary = summarise(record(cases, []))
    assert [result.name for result in summary.results] == ["a", "b"]
    assert document(summary, "")["results"][0]["name"] == "a · litert, cpu, 1 thread, int8"


def test_a_model_goes_by_the_part_of_its_job_that_differs():
    summary = summarise(record([case(str(size), prompt_tokens=size, new_tokens=16) for size in (32, 128)], []))
    assert [ranking.subject for ranking in summary.rankings] == ["net 32 in", "net 128 in"]
    assert "16 out" in summary.rankings[0].title


def test_a_large_report_has_every_file_whichever_process_wrote_it(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MOST_ROWS", 3)
    folder.write_derived(everything(), tmp_path, plots=False)
    assert len((tmp_path / "summary.csv").read_text(encoding="utf-8").splitlines()) == 9
    (tmp_path / "report.md").unlink()
    (tmp_path / "report.md").mkdir()
    with pytest.raises(DroidbenchError, match="The record is safe"):
        folder.write_derived(everything(), tmp_path, plots=False)


def legend(figure):
    (drawn,) = figure.legends
    fills = [getattr(each, "get_color", None) or each.get_facecolor for each in drawn.legend_handles]
    return {text.get_text().strip(): to_hex(fill()) for text, fill in zip(drawn.texts, fills, strict=True)}


def inks(figure):
    for axes in figure.axes:
        yield from (line.get_color() for line in axes.lines)
        yield from (patch.get_facecolor() for patch in axes.patches)
        yield from (fill for each in axes.collections for fill in each.get_facecolor())


def test_a_name_keeps_its_colour_in_every_plot_and_every_colour_is_in_its_legend():
    seen = {}
    for plot in catalogue.plots(summarise(everything())):
        keys = legend(figure := plot.draw())
        assert set(map(to_hex, inks(figure))) & set(colours.PALETTE) <= set(keys.values()), plot.name
        for name, colour in keys.items():
            assert seen.setdefault(re.sub(r" [\d.]+%", "", name), colour) == colour, (plot.name, name)
    assert [seen[name] for name in ("cpu, fp32", "opencl, fp16", "opencl, fp32")] == list(colours.PALETTE[:3])


def test_too_many_series_for_the_colours_are_gathered_by_backend_and_precision():
    results = summarise(two_hundred()).results
    named = {(each.series.name, colours.of_result(each)) for each in results}
    assert {name for name, _ in named} == {f"{on}, {bits}" for on in ("cpu", "opencl") for bits in ("fp32", "fp16")}
    assert len({colour for _, colour in named}) == len(named) == 4


def test_more_backends_than_colours_share_the_last():
    cases = [case(f"npu{number}", backend=f"npu{number}") for number in range(9)]
    results = summarise(record(cases, [launch(each.id, [1]) for each in cases])).results
    assert len({each.series for each in results}) == len({colours.of_result(each) for each in results}) == 7


def test_a_title_and_notes_head_every_format_as_text():
    summary = eight(title="Nightly <b>", notes=("On the *desk*.", HOSTILE))
    assert printed(summary).startswith("Nightly <b>\nOn the *desk*.\n")
    assert markdown.of_summary(summary).startswith("## Nightly &lt;b&gt;\n\n8 models on One\n\nOn the \\*desk\\*.\n")
    assert "<h1>Nightly &lt;b&gt;</h1>" in (html := page.page(summary)) and "<img" not in html
    assert (document(summary, "")["title"], document(summary, "")["notes"][0]) == ("Nightly <b>", "On the *desk*.")


def test_a_profile_starts_with_its_types_and_slowest_layers_and_leaves_the_rest_to_top():
    ops = tuple(Op(name=f"layer{n}", type=f"Type{n % 20}", calls=1.0, mean_ms=1.0 + n) for n in range(400))
    run = record([case("c")], [*steady("c", 5), launch("c", purpose="profile", ops=ops)], kind="profile")
    text = printed(summarise(run))
    lines = text.strip().splitlines()
    assert lines[0] == "By type" and lines[3].startswith("Type19") and len(lines) < 50
    assert re.search(r"10 other types +200 +200 +39,100\.000 +48\.8%", text)
    assert re.findall(r"layer(\d+)", text) == [str(n) for n in range(399, 389, -1)]
    asked = replace(run, header=replace(run.header, plan=replace(run.header.plan, top=3)))
    assert [len(re.findall(r"layer\d", printed(summarise(asked), top))) for top in (None, 25, ALL_LAYERS)] == [
        3,
        25,
        400,
    ]
