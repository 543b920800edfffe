"""Warnings, failures and skipped configurations, each said once, with whom it concerns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from droidbench.analysis import labels
from droidbench.analysis.result import Result, Summary
from droidbench.report.words import listed
from droidbench.text import count_of


@dataclass(frozen=True)
class Doubt:
    """A kind of warning, with each of its messages and whom that concerns."""

    code: str
    invalidates: bool
    messages: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Setback:
    """Results that failed, or were skipped, for one reason."""

    cause: str
    names: str
    count: int
    message: str
    hint: str
    log: str | None


class _Among:
    """Names some of these results: by what sets them apart from the rest, if anything does."""

    def __init__(self, results: Sequence[Result], summary: Summary) -> None:
        self._results, self._phones = results, labels.device_names(summary.devices)

    def _traits(self, result: Result) -> list[str]:
        asked = result.configuration
        axes = (labels.AXES[axis](asked) for axis in ("backend", *labels.AXES))
        return list(filter(None, (self._phones.get(result.case.device_id), asked.model, *axes)))

    @cached_property
    def _holders(self) -> dict[str, set[str]]:
        holders = defaultdict(set)
        for result in self._results:
            for trait in self._traits(result):
                holders[trait].add(result.id)
        return holders

    def name(self, some: Sequence[Result]) -> str:
        if len(some) > 2:
            every, ids = f"all {count_of(len(some), 'configuration')}", {result.id for result in some}
            if len(some) == len(self._results):
                return every
            shared = [trait for trait in self._traits(some[0]) if ids <= self._holders[trait]]
            said = sorted(shared, key=lambda trait: len(self._holders[trait]))[:1]
            left = self._holders[said[0]] if said else set()
            for trait in shared:
                if not left <= self._holders[trait]:
                    left, said = left & self._holders[trait], [*said, trait]
            if left == ids:
                return f"{', '.join(said)}: {every}"
        return listed([result.name for result in some])


def doubts(summary: Summary) -> list[Doubt]:
    """Those that make a result invalid come first. One that concerns all that ran names nobody."""
    kinds: defaultdict[str, defaultdict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    ran, fatal = [result for result in summary.results if result.status != "skipped"], set()
    for result in ran:
        for notice in result.warnings:
            kinds[notice.code][notice.message].append(result)
            if result.status == "invalid" and notice.message in (result.reason or ""):
                fatal.add(notice.code)
    among = _Among(ran, summary)
    found = [
        Doubt(code, code in fatal, tuple((among.name(it) * (len(it) < len(ran)), text) for text, it in texts.items()))
        for code, texts in kinds.items()
    ]
    return sorted(found, key=lambda doubt: not doubt.invalidates)


def _reason(result: Result) -> str:
    """Without the model's name, which would make a reason of its own for each model."""
    reason, model = result.reason or "", result.configuration.model
    return f"The model{reason.removeprefix(model)}" if model and reason.startswith(f"{model} ") else reason


def setbacks(summary: Summary) -> list[Setback]:
    alike: defaultdict[tuple[str, str, str], list[Result]] = defaultdict(list)
    for result in sorted(summary.results, key=lambda result: result.status == "skipped"):
        if result.failure:
            alike[result.failure.cause, result.failure.message, result.failure.hint].append(result)
        elif result.status == "skipped":
            alike["skipped", _reason(result), ""].append(result)
    among = _Among(summary.results, summary)
    return [
        Setback(cause, among.name(results), len(results), message, hint, results[0].log)
        for (cause, message, hint), results in alike.items()
    ]
