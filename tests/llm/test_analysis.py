"""What is derived from a language model's launches, and from any launch's paging."""

import pytest

from droidbench.analysis.checks import tokens
from droidbench.analysis.generation import generation
from droidbench.analysis.summary import join, summarise
from droidbench.devices.conditions import with_paging
from droidbench.record.device import Battery, Conditions
from droidbench.record.language import Tokens
from droidbench.report import tidy
from droidbench.report.files.markdown import of_summary
from droidbench.report.files.page import page
from droidbench.report.plots.catalogue import plots
from droidbench.report.tables import token_tables
from tests.records import HOSTILE, case, codes, launch, only, reading, record

THEIRS = Tokens(generated=10, ids=tuple(range(10)), text="abcdefghij")


def reply(*changed, text="other"):
    return Tokens(generated=10, ids=tuple(99 + at if at in changed else at for at in range(10)), text=text)


@pytest.mark.parametrize(
    ("ours", "fed", "same_weights", "expected"),
    [
        (THEIRS, None, True, ("match", 1)),
        (reply(7), None, True, ("match", 0.7)),
        (reply(1), None, True, ("doubtful", 0.1)),
        (reply(1), reply(1), True, ("match", 0.9)),
        (reply(1), reply(1, 2, 3), True, ("doubtful", 0.7)),
        (reply(1), reply(1, 2, 3), False, ("match", 0.7)),
        (reply(1), reply(*range(6)), True, ("wrong", 0.4)),
        (reply(1), reply(*range(6)), False, ("doubtful", 0.4)),
        (Tokens(generated=10, ids=(), text=""), None, True, ("wrong", 0)),
        (reply(0, text="\n" * 10), None, True, ("wrong", 0)),
    ],
)
def test_a_reply_is_held_to_the_reference_s(ours, fed, same_weights, expected):
    check = tokens.compare(ours, fed, THEIRS, "the CPU's", same_weights=same_weights)
    assert (check.verdict, check.token_agreement) == expected


@pytest.mark.parametrize(
    ("ids", "same_weights", "verdict"),
    [
        ((0,) * 10, True, "wrong"),  # as from a GPU that computes nothing
        ((0,) * 10, False, "doubtful"),
        ((5,) + (0,) * 9, True, "doubtful"),
        ((5,) + (7,) * 9, True, "match"),
    ],
)
def test_a_loop_in_the_cpu_s_reply_excuses_no_other_from_the_first_token(ids, same_weights, verdict):
    ours, theirs = Tokens(generated=10, ids=ids), Tokens(generated=10, ids=(5,) + (7,) * 9)
    assert tokens.compare(ours, None, theirs, "the CPU's", same_weights=same_weights).verdict == verdict


@pytest.mark.parametrize(
    ("text", "is_degenerate"),
    [
        ("\n" * 64, True),
        ("Paris." + "<pad>" * 40, True),
        ("It is" + " the" * 30, True),
        ("A heading\n" + "-" * 20 + "\nand then a long sentence that goes on as a reply should.", False),
        ("The capital of France is Paris, which lies on the Seine.", False),
    ],
)
def test_degenerate_text_is_told_from_prose(text, is_degenerate):
    assert bool(tokens.degenerate(Tokens(generated=64, text=text))) == is_degenerate


def request(case_id, block, prompt, decode, **fields):
    rates = {"first_token_ms": (prompt * 5.0,), "prefill_tokens_per_s": (200.0,), "decode_tokens_per_s": (decode,)}
    made = Tokens(prompt=prompt, generated=10, text=HOSTILE, step_ms=(1000 / decode,) * 9, loop="plain")
    return launch(case_id, [prompt * 5 + 9000 / decode], block, **{"metrics": rates, "tokens": made, **fields})


def test_the_highest_rate_wins_at_each_length_and_each_plot_is_drawn():
    axes = [(threads, prompt) for threads in (1, 2) for prompt in (16, 64)]
    cases = [case(f"t{t}p{p}", threads=t, prompt_tokens=p, new_tokens=10) for t, p in axes]
    launches = [request(f"t{t}p{p}", n, p, 10 * t + n / 100) for t, p in axes for n in range(5)]
    summary = summarise(record(cases, launches, kind="llm", rank_by="decode_tokens_per_s", prompt="?"))
    assert [ranking.best.id for ranking in summary.rankings] == ["t2p16", "t2p64"]
    names, rows = tidy.summary_rows(summary)
    assert rows[0][names.index("decode_tokens_per_s")] == pytest.approx(10.02, abs=0.001)
    drawn = {plot.kind: plot.draw() for plot in plots(summary) if plot.kind in ("prompts", "tokens")}
    assert [list(line.get_ydata()) for line in drawn["prompts"].axes[2].lines] == [[80, 320]] * 2
    assert list(drawn["tokens"].axes[0].lines[0].get_xdata()) == list(range(2, 11))
    assert "<img" not in page(summary) and "<img" not in of_summary(summary) and "Replies" in page(summary)


def test_a_long_run_gives_its_sustained_rate_and_energy_per_token():
    rates = tuple(20.0 if second < 100 else 10.0 for second in range(300))
    battery = Battery(plugged=False, voltage_mv=4000, current_ma=1000)
    during = tuple(reading(35 + at / 30, at_s=at, battery=battery) for at in range(5, 300, 5))
    fields = {"starts_s": tuple(map(float, range(300))), "metrics": {"decode_tokens_per_s": rates}, "during": during}
    soak = launch("c", [500] * 300, tokens=Tokens(prompt=8, generated=10), **fields)
    summary = summarise(record([case("c")], [soak], kind="llm", duration_s=300))
    made = generation(summary.results[0])
    assert (made.opening_decode_tokens_per_s, made.sustained_decode_tokens_per_s) == (20, 10)
    assert made.energy_per_token_mj == pytest.approx(4 * 500 / 10)
    [figure] = (plot.draw() for plot in plots(summary) if plot.kind == "decoding")
    assert [axes.get_ylabel() for axes in figure.axes[:2]] == ["tokens/s", "°C"]


def test_another_count_of_tokens_than_was_asked_for_is_invalid():
    for asked, code in (({"prompt_tokens": 17}, "wrong_length"), ({"new_tokens": 11}, "short_reply")):
        result = only([request("c", 0, 16, 10)], **asked)
        assert (result.status, codes(result)[0]) == ("invalid", code)


@pytest.mark.parametrize(
    ("launches", "warns"),
    [
        ([(100, 0), (100, 0), (400, 50_000)], True),
        ([(100, 50_000), (100, 0), (100, 0)], False),  # the first reads the model from storage
        ([(400, 50_000), (400, 50_000)], True),
        ([(100, 50_000)], False),
        ([(100, 0), (100, 0), (400, 100)], False),
    ],
)
def test_paging_warns_where_it_slowed_a_launch(launches, warns):
    made = [
        launch("c", [ms] * 3, block, wall_s=5, after=Conditions(major_faults=faults))
        for block, (ms, faults) in enumerate(launches)
    ]
    assert ("paging" in codes(only(made))) == warns


def test_faults_within_the_rounds_warn_even_in_one_launch():
    assert "paging" in codes(only([launch("c", [400] * 3, major_faults=5000)]))


def test_paging_is_read_from_the_shell_s_children_and_the_device():
    def said(faults, pages):
        return f"@@files\n/proc/7/stat=7 (s) h) S 1 7 7 0 -1 0 11 22 33 {faults} 1 2\npswpin={pages}\npswpout=0\n"

    after = with_paging(Conditions(), said(5, 100), said(905, 164), 16384)
    assert (after.major_faults, after.swapped_in_mb, after.swapped_out_mb) == (900, 1, 0)
    assert with_paging(Conditions(), "", "", 4096) == Conditions()


def test_runs_with_different_prompts_are_not_ranked_together():
    def run(prompt, length):
        launches = [request("c", block, length, 10 + block / 100) for block in range(5)]
        return record([case("c", new_tokens=10)], launches, kind="llm", prompt=prompt)

    summary = join({"a": run("Hi", 2), "b": run("A far longer one", 200), "c": run("Hi", 2)})
    assert [sorted(each.run for each in ranking.results) for ranking in summary.rankings] == [["a", "c"], ["b"]]
    assert summary.rankings[0].title == "net 10 out, prompt 3639ef on One"


def test_a_large_sweep_plots_each_length_and_its_table_gives_the_lengths_once():
    axes = [(threads, prompt) for threads in range(1, 9) for prompt in (16, 64)]
    cases = [case(f"t{t}p{p}", threads=t, prompt_tokens=p, new_tokens=10) for t, p in axes]
    summary = summarise(record(cases, [request(f"t{t}p{p}", 0, p, 10 * t) for t, p in axes], kind="llm"))
    [figure] = (plot.draw() for plot in plots(summary) if plot.kind == "tokens")
    named = {each.get_text().strip() for each in figure.legends[0].texts}
    assert {"net 16 in · 8 threads", "net 64 in · 8 threads"} <= named
    assert [cell.text for cell in token_tables.tables(summary)[0].rows[0][:3]] == ["net · 8 threads", "16", "10"]
