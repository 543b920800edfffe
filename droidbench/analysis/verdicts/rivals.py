"""Decide which results compete, name them, and rank each group."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from droidbench.analysis import labels
from droidbench.analysis.names import Names
from droidbench.analysis.requests import request_text
from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.series import series_of
from droidbench.analysis.verdicts.ranking import verdicts
from droidbench.record.base import Notice
from droidbench.record.device import DeviceFacts


def _groups(results: Sequence[Result], compare_models: bool) -> list[list[Result]]:
    groups: defaultdict[Hashable, list[Result]] = defaultdict(list)
    shapes_seen: defaultdict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for result in results:
        asked = result.configuration
        place = result.case.device_id, asked.baseline, labels.job_text(asked), request_text(result)
        shapes = labels.item_shapes(asked)
        if compare_models:  # one network's shape differs between runtimes, so each model's nth shape meets the others'
            seen = shapes_seen[place, asked.model]
            groups[place, seen.setdefault(shapes, len(seen))].append(result)
        else:
            groups[place, asked.model, shapes].append(result)
    return list(groups.values())


def named(results: Sequence[Result], devices: Sequence[DeviceFacts]) -> dict[str, str]:
    """For each result's id, a name that no other has."""
    return Names(results, devices).within_report(_groups(results, False))


def _drift(group: Sequence[Result]) -> Iterator[Notice]:
    usable = [result for result in group if result.competes]
    if not all(usable[0].interleaved_with(result) for result in usable[1:]):
        message = "These launches were not interleaved, so the verdict cannot tell a difference from drift."
        yield Notice("not_interleaved", message)
    if len({result.timing.estimator for result in usable}) > 1:
        message = "Some latencies here are medians and others are means, which spikes raise."
        yield Notice("estimator_differs", message)


def _order(result: Result) -> tuple[bool, bool, float, float]:
    cost = result.score.cost if result.competes else math.inf
    best = result.versus is not None and result.versus.verdict == "best"
    return not best, result.status != "ok", result.versus.ratio if result.versus else math.inf, cost


def ranked(
    results: Sequence[Result], devices: Sequence[DeviceFacts], margin: float, compare_models: bool
) -> list[Ranking]:
    names, groups, rankings = Names(results, devices), _groups(results, compare_models), []
    short, full, series = (
        names.within_report(_groups(results, False) if compare_models else groups),
        names.in_files(),
        series_of(groups),
    )
    for group in groups:
        found = verdicts(group, margin)
        doubts = tuple(_drift(group)) if found else ()
        judged = [
            replace(
                result,
                label=label,
                name=short[result.id],
                full_name=full[result.id],
                series=series.get(result.id, result.series),
                versus=found.get(result.id),
                warnings=result.warnings + doubts if result.id in found else result.warnings,
            )
            for result, label in zip(group, names.labels(group), strict=True)
        ]
        ranking = Ranking(
            title=names.title(group),
            subject=names.subject(group),
            shared=names.shared(group),
            results=tuple(sorted(judged, key=_order)),
            metric=group[0].score.metric,
            margin=margin,
        )
        rankings.append(ranking)
    return rankings
