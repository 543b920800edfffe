"""A history for other programs: JSON, CSV, and the newest run for the services that keep a history of their own."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from droidbench.analysis.history.newest import Judgement
from droidbench.analysis.history.series import Change, Series
from droidbench.analysis.history.tracks import Night, Point
from droidbench.analysis.history.whole import History
from droidbench.errors import UsageError
from droidbench.record.metrics import LATENCY
from droidbench.record.run import FORMAT
from droidbench.report import words
from droidbench.report.files.csv_file import csv_text
from droidbench.report.history.findings import findings

_CSV = ("name", "phone", "metric", "unit", "run", "label", "time", "value", "ci95_low", "ci95_high", "level", "change")
_NS_PER_MS = 1e6


class NoSuchMetric(UsageError):
    """An export would be empty, as the one for rates is without a language model."""


def _night(night: Night) -> dict[str, Any]:
    return {"run": night.folder, "label": night.label, "time": night.time}


def _change(change: Change) -> dict[str, Any]:
    return {
        **_night(change.night),
        "ratio": change.ratio,
        "ci95": list(change.ci95),
        "before": change.before,
        "after": change.after,
        "worse": change.series.is_worse(change.ratio),
        "earliest_run": change.earliest.folder,
        "latest_run": change.latest.folder,
        "previous_run": change.previous.folder,
        "previous_label": change.previous.label,
        "differences": list(change.differences),
    }


def _series(series: Series, changes: list[Change]) -> dict[str, Any]:
    odd = set(series.fit.odd)
    points = [
        {**_night(it.night), "id": it.result_id, "value": it.value, "ci95": it.ci95 and [*it.ci95], "odd": at in odd}
        for at, it in enumerate(series.points)
    ]
    return {
        "name": series.name,
        "phone": series.phone or None,
        "metric": series.metric.name,
        "unit": series.metric.unit,
        "drift": series.drift,
        "points": points,
        "changes": list(map(_change, changes)),
        "gaps": [{**_night(night), "status": status} for night, status in series.gaps],
    }


def _judgement(each: Judgement) -> dict[str, Any]:
    return {
        "name": each.series.name,
        "id": each.series.points[-1].result_id,
        "gate": each.decision,
        "usual": each.usual,
        "value": each.series.points[-1].value,
        "ratio": each.ratio,
        "ci95": each.ci95 and list(each.ci95),
        "since": each.since and each.since.folder,
        "reason": each.reason,
        "differences": list(each.differences),
    }


def document(history: History) -> dict[str, Any]:
    """Plain dictionaries and lists, as `json.loads` would give them."""
    changes: defaultdict[Series, list[Change]] = defaultdict(list)
    for change in reversed(history.changes):
        changes[change.series].append(change)
    gate, first = history.gate, findings(history)[0]
    return {
        "format": FORMAT,
        "runs": list(map(_night, history.nights)),
        "left_out": [{"run": each.folder, "reason": each.reason} for each in history.left_out],
        "series": [_series(series, changes[series]) for series in history.series],
        "never_measured": list(history.never_measured),
        "renamed": [{"from": old, "to": new} for old, new in history.renamed],
        "rank_by": history.metric.name,
        "fail_slower": gate and gate.limit,
        "newest": gate and list(map(_judgement, gate.judgements)),
        "unmeasured": gate and [{"name": name, "status": status} for name, status in gate.unmeasured],
        "absent": gate and list(gate.absent),
        "conclusion": f"{first.sentence} {first.rest}".strip(),
        "exit_status": history.exit_status,
    }


def json_text(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"


def _rows(series: Series) -> Iterator[tuple[object, ...]]:
    subject, before = (series.name, series.phone, series.metric.name, series.metric.unit), None
    for level in series.fit.levels:
        for index, point in enumerate(series.points[level.start : level.end]):
            change = level.value / before if before and not index else None
            yield (
                *subject,
                *_night(point.night).values(),
                point.value,
                *(point.ci95 or (None, None)),
                level.value,
                change,
            )
        before = level.value


def csv(history: History) -> str:
    return csv_text([_CSV, *(row for series in history.series for row in _rows(series))])


def _newest(history: History) -> list[tuple[str, Series, Point]]:
    """These services file what they are given under the commit at hand, so no older run may stand in."""
    if lost := history.lost:
        raise UsageError(f"The newest run, {lost.folder}, cannot be exported. {lost.reason}", "Name another run.")
    current = [each for each in history.series if each.points[-1].night == history.nights[-1]]
    if not current:
        raise UsageError(f"The newest run, {history.nights[-1].folder}, measured nothing.", "Name another run.")
    return [(history.lasting_names[each.name], each, each.points[-1]) for each in current]


def bencher(history: History) -> str:
    """Bencher Metric Format. Its own measure `latency` is in nanoseconds; the others' names end in their units."""
    benchmarks: defaultdict[str, dict[str, dict[str, float]]] = defaultdict(dict)
    for name, series, point in _newest(history):
        measure, scale = ("latency", _NS_PER_MS) if series.metric is LATENCY else (series.metric.name, 1)
        values = zip(("value", "lower_value", "upper_value"), (point.value, *(point.ci95 or ())), strict=False)
        benchmarks[name][measure] = {key: value * scale for key, value in values}
    return json_text(benchmarks)


def github(history: History, *, bigger: bool) -> str:
    """For github-action-benchmark, whose customSmallerIsBetter and customBiggerIsBetter each take a file."""
    entries = [
        {
            "name": f"{name} · {series.metric.name}",
            "unit": series.metric.unit or series.metric.name,
            "value": point.value,
            **({"range": f"± {words.number((point.ci95[1] - point.ci95[0]) / 2)}"} if point.ci95 else {}),
            "extra": "\n".join(filter(None, (point.night.label, point.night.time))),
        }
        for name, series, point in _newest(history)
        if series.metric.higher_is_better == bigger
    ]
    if not entries:
        word, other = ("bigger", "smaller") if bigger else ("smaller", "bigger")
        raise NoSuchMetric(f"The newest run has no metric for which {word} is better.", f"Use --format github-{other}.")
    return json_text(entries)
