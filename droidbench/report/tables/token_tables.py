"""The tables of language models: their rates, and their replies."""

import re
from collections.abc import Callable

from droidbench.analysis.generation import Generation, generation
from droidbench.analysis.result import Result, Summary
from droidbench.report import words
from droidbench.report.tables.table import MOST_ROWS, Cell, Column, Table, figures, table

Row = tuple[Result, Generation]
_REPLY_LETTERS = 160
_LENGTHS = re.compile(r"(?:^|,? )\d+ (?:in|out)(?=,| \(| \[|$)")  # which have columns
_NAME: Column[Row] = Column("configuration", lambda row: row[0].name)
_LOOPS = {
    "plain": "ONNX models run in a plain loop, which is slower than onnxruntime-genai's on a long prompt.",
    "litert-lm": "LiteRT-LM shows its first token a step late.",
    "llama-bench": "llama-bench does not time the first token.",
}


def _figure(title: str, value: Callable[[Generation], float | None], spare: int = 0) -> Column[Row]:
    def cell(row: Row) -> Cell | None:
        if (known := value(row[1])) is None:
            return None
        is_sound = row[0].status == "ok"
        return Cell(words.number(known), known) if is_sound else Cell(f"({words.number(known)})", tone="muted")

    return Column(title, cell, numeric=True, spare=spare)


def _name_less_lengths(row: Row) -> str:
    parts = (_LENGTHS.sub("", part) for part in row[0].name.split(" · "))
    return " · ".join(filter(None, parts)) or row[0].name


def _change(row: Row) -> float | None:
    opening, sustained = row[1].opening_decode_tokens_per_s, row[1].sustained_decode_tokens_per_s
    return sustained / opening - 1 if opening and sustained else None


def _reply(row: Row) -> str:
    text = row[1].text or "(none)"
    return repr(text[:_REPLY_LETTERS])[1:-1] + "..." * (len(text) > _REPLY_LETTERS)


def tables(summary: Summary) -> list[Table]:
    rows = [(it, made) for ranking in summary.rankings for it in ranking.results if (made := generation(it))]
    rates = [
        Column("configuration", _name_less_lengths),
        figures("prompt", lambda row: row[1].prompt_tokens, "{:,}".format),
        figures("new", lambda row: row[1].generated_tokens, "{:,}".format),
        _figure("1st token ms", lambda it: it.first_token_ms),
        _figure("prefill/s", lambda it: it.prefill_tokens_per_s),
        _figure("decode/s", lambda it: it.decode_tokens_per_s),
        figures("agree", lambda row: row[1].token_agreement, "{:.0%}".format),
        _figure("mJ/token", lambda it: it.energy_per_token_mj),
    ]
    over_time = [
        _NAME,
        _figure("opening decode/s", lambda it: it.opening_decode_tokens_per_s),
        _figure("sustained decode/s", lambda it: it.sustained_decode_tokens_per_s),
        figures("change", _change, "{:+.1%}".format),
    ]
    note = "The tokens really fed and made, the time to the first, and tokens a second."
    notes = [note, *(said for loop, said in _LOOPS.items() if any(made.loop == loop for _, made in rows))]
    long_runs = [row for row in rows if row[0].header.plan.duration_s and _change(row) is not None]
    found = [
        table("Tokens", rows, rates, " ".join(notes)),
        table("Tokens over time", long_runs, over_time),
        table("Replies", [row for row in rows if row[0].header.plan.prompt], [_NAME, Column("text", _reply)]),
    ]
    return [each.head(MOST_ROWS) for each in found if each.rows]
