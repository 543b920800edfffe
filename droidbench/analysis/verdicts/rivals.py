"""Decide which results compete, name them, and rank each group."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from droidbench.analysis import labels
from droidbench.analysis.result import Ranking, Result
from droidbench.analysis.verdicts.ranking import verdicts
from droidbench.record.base import Notice
from droidbench.record.device import DeviceFacts


def _groups(results: Sequence[Result], compare_models: bool) -> list[list[Result]]:
    groups: defaultdict[Hashable, list[Result]] = defaultdict(list)
    shapes_seen: defaultdict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for result in results:
        asked = result.configuration
        place, shapes = (result.case.device_id, asked.baseline, labels.job_text(asked)), labels.item_shapes(asked)
        if compare_models:  # one network's shape differs between runtimes, so each model's nth shape meets the others'
            seen = shapes_seen[place, asked.model]
            groups[place, seen.setdefault(shapes, len(seen))].append(result)
        else:
            groups[place, asked.model, shapes].append(result)
    return list(groups.values())


def _unique(texts: Sequence[str], results: Sequence[Result]) -> list[str]:
    counts = Counter(texts)
    return [
        result.id if not text else text if counts[text] == 1 else f"{text} [{result.run or result.id}]"
        for text, result in zip(texts, results, strict=True)
    ]


def _distinct(texts: Sequence[str], results: Sequence[Result]) -> list[str]:
    """Tell equal names apart by their run, and failing that by their id."""
    named = _unique(texts, results)
    counts = Counter(named)
    return [text if counts[text] == 1 else f"{text} {result.id}" for text, result in zip(named, results, strict=True)]


def _several_shapes(results: Sequence[Result]) -> bool:
    pairs = {(each.configuration.model, labels.item_shapes(each.configuration)) for each in results}
    return len(pairs) > len({model for model, _ in pairs})


def _settings(result: Result, axes: Sequence[str]) -> str:
    """A log that names no model goes by its id, which holds its file's name."""
    nameless = result.header.plan.kind == "import" and not result.configuration.model
    return " · ".join(filter(None, (result.case.id if nameless else "", labels.settings(result.configuration, axes))))


def named(results: Sequence[Result], devices: Sequence[DeviceFacts]) -> list[Result]:
    """Give each result a name that no other has."""
    axes = labels.telling_axes([result.configuration for result in results])
    phones, with_shape = labels.device_names(devices), _several_shapes(results)
    places = [phones.get(result.case.device_id, "") for result in results]
    models = [labels.model_text(result.configuration, with_shape) for result in results]
    columns = [column for column in (places, models) if len(set(column)) > 1]
    columns.append([_settings(result, axes) for result in results])
    texts = [" · ".join(filter(None, parts)) or model for *parts, model in zip(*columns, models, strict=True)]
    return [replace(result, name=name) for result, name in zip(results, _distinct(texts, results), strict=True)]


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
    phones, with_shape, rankings = labels.device_names(devices), _several_shapes(results), []
    for group in _groups(results, compare_models):
        axes = labels.telling_axes([result.configuration for result in group])
        models = [labels.model_text(result.configuration, with_shape) for result in group]
        subjects = list(dict.fromkeys(models))
        texts = [
            " · ".join(filter(None, (model if len(subjects) > 1 else "", _settings(result, axes))))
            or result.configuration.program
            or model
            for result, model in zip(group, models, strict=True)
        ]
        found = verdicts(group, margin)
        doubts = tuple(_drift(group)) if found else ()
        judged = [
            replace(
                result,
                label=label,
                versus=found.get(result.id),
                warnings=result.warnings + doubts if result.id in found else result.warnings,
            )
            for result, label in zip(group, _distinct(texts, group), strict=True)
        ]
        subject = " and ".join(filter(None, subjects)) if len(subjects) <= 2 else f"{len(subjects)} models"
        subject = subject or {"timing": "Your code", "import": "Imported logs"}.get(
            group[0].header.plan.kind, "Results"
        )
        phone = phones.get(group[0].case.device_id, group[0].case.device_id)
        title = f"{subject} on {phone}" if phone else subject
        in_order = tuple(sorted(judged, key=_order))
        rankings.append(Ranking(title=title, results=in_order, metric=group[0].score.metric, margin=margin))
    return rankings
