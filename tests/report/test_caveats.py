"""What a verdict says of itself, in every format."""

import io

import pytest
from msgspec.structs import replace
from rich.console import Console

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.record.base import Notice
from droidbench.report import comparison, document, words
from droidbench.report.files import markdown, page
from droidbench.report.terminal import printout
from tests.records import case, record, steady, sweep


def printed(summary, width=500):
    console = Console(file=io.StringIO(), width=width)
    printout.print_summary(console, summary)
    return console.file.getvalue()


def in_every_format(summary):
    return [printed(summary), markdown.of_summary(summary), page.page(summary), str(document.document(summary, "."))]


@pytest.mark.parametrize(
    ("code", "clause", "statement"),
    [
        ("output_differs", "but its output differs", "Outputs differ (output_differs): "),
        ("not_compared", "but its output was not compared", "Outputs were not compared (not_compared): "),
    ],
)
def test_the_verdict_and_the_gate_speak_of_outputs_and_stand(code, clause, statement):
    new, every = replace(case("new"), notices=(Notice(code, "Hm."),)), steady("old", 10) + steady("new", 5)
    ranked = summarise(record([case("old", model="v1"), new], every, compare_models=True))
    assert ranked.rankings[0].best.id == "new"
    assert all(clause in text and statement + "net" in text for text in in_every_format(ranked))

    gated = summarise(record([case("old", model="v1", baseline=True), new], every, fail_slower=0.05))
    conclusion = document.document(gated, ".")["comparison"]["conclusion"]
    assert conclusion.startswith(f"Passed: at most 5% slower in 1 of 1 configuration. {statement}net")
    assert gate.exit_status(gated) == 0
    for text in in_every_format(gated):
        assert statement in text.partition("Passed: ")[2][:150]
    assert "the new (net) against the base (v1)" in printed(gated)


@pytest.mark.parametrize(("new_ms", "limit", "warned"), [(11, 0.05, True), (11, None, True), (10.4, 0.05, False)])
def test_a_slowdown_between_separate_runs_names_the_shift_from_day_to_day(new_ms, limit, warned):
    compared = gate.compare(summarise(sweep([10])), summarise(sweep([new_ms], seed=1)), fail_slower=limit)
    for text in (comparison.document(compared)["conclusion"], markdown.of_comparison(compared).splitlines()[0]):
        assert ("day to day" in text and "--baseline" in text) == warned


def test_an_undecided_gate_gives_the_command_on_a_line_that_is_not_folded():
    cases = [case("old", model="v1", baseline=True), case("new")]
    run = record(cases, steady("old", 10, noise=0.05) + steady("new", 10, noise=0.05), fail_slower=0.02)
    summary = summarise(run, "results/20260102-030405-net")
    total = 8 + gate.against_baseline(summary).pairs[0].more_launches
    assert printed(summary, 40).endswith(f"\n  droidbench run --resume {summary.folder} --launches {total}\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (words.excess(2410.7), "2,410x"),
        (words.excess(1e300), "over 1,000,000x"),
        (words.times(1 / 2410), "0.000415"),
        (words.significant(999.7), "1,000"),
        (words.seconds(0.00002), "0.00002 s"),
    ],
)
def test_a_ratio_or_a_time_has_no_exponent(text, expected):
    assert text == expected
