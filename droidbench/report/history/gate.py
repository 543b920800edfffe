"""The gate on a history's newest run, in words and a table."""

import math

from droidbench.analysis.history.newest import EARLIER_RUNS, RECENT_RUNS, Judgement
from droidbench.analysis.history.whole import Gate, History
from droidbench.analysis.verdicts.gate import UNDECIDED
from droidbench.analysis.verdicts.intervals import exceeds
from droidbench.report import words
from droidbench.report.finding import Finding
from droidbench.report.history.wording import called, day, gathered, name, ratios
from droidbench.report.tables.table import Cell, Column, Table, Tone, figures, table
from droidbench.text import count_of

_TONES: dict[str, Tone] = {"regression": "bad", "undecided": "warn", "pass": "good"}  # worst first


def _how_long(worse: list[Judgement]) -> str:
    if since := [each.since for each in worse if each.since]:
        return f"It has lasted since {called(min(since))}, and fails the gate for {RECENT_RUNS} runs from there."
    return "It is too new to be called lasting, so a bad night may be the cause."


def _undecided(open_: list[Judgement], limit: str, total: str) -> tuple[str, str]:
    if reasons := list(dict.fromkeys(each.reason for each in open_ if each.reason)):
        few = any(len(each.series.points) <= EARLIER_RUNS for each in open_)
        rest = "Drift is learned from earlier runs. Until there are enough, use `droidbench compare`."
        return f"Undecided in {len(open_)} of {total}: {words.listed(reasons)}.", rest * few
    rest = "Further runs may tell. To know now, interleave old and new: droidbench run NEW --baseline OLD"
    return f"Undecided: more than {limit} is neither shown nor ruled out in {len(open_)} of {total}.", rest


def _sentences(history: History, gate: Gate) -> tuple[str, str]:
    limit, judged = f"{gate.limit * 100:g}% {history.metric.worse}", gate.judgements
    total = count_of(len(judged) + len(gate.unmeasured), "configuration")
    failures = f"Failed or invalid in the newest run: {words.listed(gate.broken)}." * bool(gate.broken)
    if lost := history.lost:
        return f"Undecided: the newest run, {lost.folder}, is left out.", lost.reason
    if worse := gate.decided("regression"):
        return f"Regression: more than {limit} in {len(worse)} of {total}.", f"{_how_long(worse)} {failures}".strip()
    if gate.broken:
        return "The gate is not passed.", failures
    if skipped := [name for name, status in gate.unmeasured if status == "skipped"]:
        return (
            f"Undecided: the newest run skipped {words.listed(skipped)}.",
            "It ran before. `droidbench show` says why.",
        )
    if gate.unmeasured or not judged:
        whose = f" for {words.listed([name for name, _ in gate.unmeasured])}" * bool(judged)
        return f"Undecided: the newest run has no {history.metric.title}{whose}.", "Give another --rank-by."
    if open_ := gate.decided("undecided"):
        return _undecided(open_, limit, total)
    hidden = max(each.at_most for each in judged)
    rest = f"Drift could hide up to {words.excess(hidden)}, which later runs will check again."
    return f"Passed: measured at most {limit} in {len(judged)} of {total}.", rest * exceeds(hidden, gate.limit)


def _table(history: History, gate: Gate) -> Table:
    def decision(each: Judgement) -> Cell:
        return Cell(each.decision + f": {each.reason}" * bool(each.reason), tone=_TONES[each.decision])

    columns: list[Column[Judgement]] = [
        Column("configuration", lambda each: name(history, each.series)),
        Column("gate", decision),
        figures(f"usual {history.metric.unit}", lambda each: each.usual, spare=1),
        figures(f"newest {history.metric.unit}", lambda each: each.series.points[-1].value, spare=1),
        figures("ratio", lambda each: each.ratio, words.times),
        Column("95% CI", lambda each: ratios(each.ci95), numeric=True),
        Column("since", lambda each: (each.since.label or day(each.since)) if each.since else None),
    ]
    note = "The interval holds the drift between runs." * any(each.ci95 for each in gate.judgements)
    if any(each.since for each in gate.judgements):
        note += ' With "since", the ratio is that of all the runs from there.'
    newest = (each.series.points[-1] for each in gate.judgements if each.ci95)
    if any(not math.isclose(point.value, math.exp(point.log), rel_tol=1e-3) for point in newest):
        note += " A wild launch counts in the newest value, and not in the ratio."
    rows = sorted(gate.judgements, key=lambda each: list(_TONES).index(each.decision))
    return table(f"The newest run, {called(history.nights[-1])}, against the usual", rows, columns, note)


def finding(history: History, gate: Gate) -> Finding:
    differences = gathered(history, [(each.series, each.differences) for each in gate.judgements])
    sentence, rest = _sentences(history, gate)
    if gate.absent:
        rest = (
            f"{rest} Not gated, as the newest run lacks what the one before had: {words.listed(gate.absent)}.".strip()
        )
    tone: Tone = "good" if not gate.exit_status else "warn" if gate.exit_status == UNDECIDED else "bad"
    lists = {"What else differs": differences} if differences else {}
    return Finding(sentence=sentence, rest=rest, tone=tone, tables=[_table(history, gate)], lists=lists)
