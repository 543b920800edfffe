"""A run's budgets: their sentence, their table and their JSON."""

from collections.abc import Sequence

from droidbench.analysis.result import Summary
from droidbench.analysis.verdicts import budgets
from droidbench.analysis.verdicts.budgets import Check
from droidbench.record.plan import FIRM_LAUNCHES
from droidbench.report import caveats, words
from droidbench.report.finding import Finding
from droidbench.report.tables.table import Cell, Column, Table, Tone, figures, table
from droidbench.text import count_of

_TONES: dict[str, Tone] = {"missed": "bad", "unmeasured": "warn", "doubtful": "warn", "met": "good"}  # worst first


def _budget(check: Check) -> str:
    return f"{check.metric.name} {'at least' if check.metric.higher_is_better else 'at most'} {check.limit:,.10g}"


def _worst(checks: Sequence[Check]) -> list[Check]:
    return next(found for verdict in _TONES if (found := [each for each in checks if each.verdict == verdict]))


def _count(checks: Sequence[Check]) -> int:
    return len({check.result.id for check in checks})


def _sentence(checks: Sequence[Check]) -> str:
    worst = _worst(checks)
    lead = {"unmeasured": "Budget not measured"}.get(worst[0].verdict, f"Budget {worst[0].verdict}")
    named = words.listed(list(dict.fromkeys(map(_budget, worst))))
    return f"{lead} in {_count(worst)} of {count_of(_count(checks), 'configuration')}: {named}."


def _qualifications(checks: Sequence[Check], folder: str | None) -> str:
    """What follows the sentence. `folder` is the run's."""
    short = {check.result.id for check in checks if check.verdict != "met"}
    within = list({check.result.id: check.result.name for check in checks if check.result.id not in short}.values())
    said = [f"Within every budget: {words.listed(within)}."] if within and short else []
    said += dict.fromkeys(
        f"{it.metric.name}: {it.metric.caveat}" for it in checks if it.metric.caveat and it.verdict == "met"
    )
    if open_ := [
        check.result for check in _worst(checks) if check.verdict == "doubtful" and check.metric.field != "once"
    ]:
        furthest = max(open_, key=lambda result: result.blocks)
        said += [
            "More launches may settle it.",
            *caveats.to_go_on(furthest, folder, max(furthest.blocks, FIRM_LAUNCHES - 1)),
        ]
    return " ".join(said)


def _rows(checks: Sequence[Check]) -> Table:
    columns: list[Column[Check]] = [
        Column("configuration", lambda check: check.result.name),
        Column("budget", _budget),
        figures("measured", lambda check: check.value),
        Column("95% CI", lambda check: words.interval(None if check.metric.field == "exact" else check.ci95), True, 1),
        Column("verdict", lambda check: Cell(check.verdict, tone=_TONES[check.verdict])),
    ]
    reasons = (f"{it.metric.name} is {it.verdict}: {it.reason}." for it in checks if it.reason)
    return table("Budgets", checks, columns, " ".join(dict.fromkeys(reasons)))


def finding(summary: Summary) -> Finding | None:
    if not (checks := budgets.checks(summary)):
        return None
    rest, tone = _qualifications(checks, summary.folder), _TONES[_worst(checks)[0].verdict]
    return Finding(sentence=_sentence(checks), rest=rest, tone=tone, tables=[_rows(checks)])


def document(summary: Summary) -> list[dict[str, object]]:
    fields = ("limit", "value", "ci95", "verdict", "reason")
    return [
        {"id": check.result.id, "metric": check.metric.name, **{name: getattr(check, name) for name in fields}}
        for check in budgets.checks(summary)
    ]
