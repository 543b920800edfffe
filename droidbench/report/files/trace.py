"""Operators and stages in the Trace Event format, which ui.perfetto.dev opens.

A slice is as long as its mean time. Slices lie end to end in order of execution: their starts were not measured.
"""

from collections.abc import Iterator

from droidbench.analysis.labels import shapes_text
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.stages import spans

Event = dict[str, object]
_OPERATORS, _STAGES = 1, 2


def _us(time_ms: float) -> float:
    # Eighths are exact both as floats and as nanoseconds, so no slice overlaps the next, which would drop it.
    return round(time_ms * 8000) / 8


def _slice(name: str, kind: str, start_ms: float, end_ms: float, details: Event) -> Event:
    known = {key: value for key, value in details.items() if value not in (None, "")}
    return {
        "ph": "X",
        "name": name,
        "cat": kind,
        "ts": _us(start_ms),
        "dur": _us(end_ms) - _us(start_ms),
        "args": known,
    }


def _operators(result: Result) -> Iterator[Event]:
    start_ms = 0.0
    for op in result.ops:
        end_ms = start_ms + max(op.mean_ms or 0, 0)
        details: Event = {"kernel": op.kernel, "backend": op.backend, "calls": op.calls, "mean_ms": op.mean_ms}
        yield _slice(
            op.name, op.type or "operator", start_ms, end_ms, {**details, "inputs": shapes_text(op.input_shapes)}
        )
        start_ms = end_ms


def _stages(result: Result) -> Iterator[Event]:
    for span in spans(result.stages):
        details: Event = {"mean_ms": span.stage.mean_ms, "source": span.stage.source}
        yield _slice(span.stage.name, "stage", span.start_ms, span.start_ms + span.width_ms, details)


def trace(summary: Summary) -> dict[str, object]:
    """A process for each result, with a track for its operators and one for its stages."""
    events: list[Event] = []
    for pid, result in enumerate((each for each in summary.results if each.ops or each.stages), 1):
        events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": result.full_name}})
        for track, title, slices in ((_OPERATORS, "operators", _operators), (_STAGES, "stages", _stages)):
            place = {"pid": pid, "tid": 100_000 * track + pid}  # Perfetto takes equal thread ids for one thread
            if found := [{**event, **place} for event in slices(result)]:
                events += [{"ph": "M", "name": "thread_name", **place, "args": {"name": f"{title} (means)"}}, *found]
    return {"traceEvents": events, "displayTimeUnit": "ms"}
