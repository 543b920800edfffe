"""What a verdict or a gate must say of itself, since many read no further."""

import shlex
from collections.abc import Iterator, Sequence

from droidbench.analysis.result import Result
from droidbench.record.metrics import LATENCY
from droidbench.record.plan import FIRM_LAUNCHES
from droidbench.text import count_of

BEFORE_COMMAND = "To go on: "  # the command ends the text, so that the terminal can keep it on one line
PROVISIONAL = f"under {FIRM_LAUNCHES} launches can miss a configuration that has two speeds"
_OUTPUTS = {"output_differs": "Outputs differ", "not_compared": "Outputs were not compared"}


def _has(result: Result, code: str) -> bool:
    return any(notice.code == code for notice in result.warnings)


def of_outputs(results: Sequence[Result]) -> Iterator[tuple[str, list[Result]]]:
    """Each statement, and the results that it concerns."""
    for code, statement in _OUTPUTS.items():
        if concerned := [result for result in results if _has(result, code)]:
            yield f"{statement} ({code})", concerned


def of_own_output(result: Result) -> str:
    """A clause to follow its name in a headline."""
    if _has(result, "output_differs"):
        return ", but its output differs"
    return ", but its output was not compared" * _has(result, "not_compared")


def set_aside(results: Sequence[Result]) -> list[str]:
    count = sum(len(result.set_aside) for result in {id(result): result for result in results}.values())
    figures = "latencies" if results[0].score.metric is LATENCY else "values"
    return [f"The ratios set aside {count_of(count, 'outlying launch')}, which the {figures} include."] * bool(count)


def to_go_on(result: Result, folder: str | None, more: int) -> list[str]:
    """The command that gives this result's run `more` launches, where there is one."""
    plan = result.header.plan
    if not more or result.run or plan.kind in ("import", "timing") or plan.rank_by != result.score.metric.name:
        return []
    total = max(result.blocks + more, plan.launches)
    return [BEFORE_COMMAND + shlex.join(["droidbench", "run", "--resume", folder or "RUN", "--launches", str(total)])]
