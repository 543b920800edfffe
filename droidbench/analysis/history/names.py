"""What a configuration is called over many runs."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter

from droidbench.analysis import labels
from droidbench.analysis.requests import request_text
from droidbench.analysis.result import Result
from droidbench.record.plan import AXES

_MAY_CHANGE = ("runtime", "program", "abi", "options")  # without making it another configuration
_LAST_RESORTS: list[Callable[[Result], str | None]] = [
    *map(attrgetter, ("case.device_id", "case.id", "header.created"))
]


def phone(result: Result) -> str:
    return labels.device_names([result.device])[result.device.id] if result.device else result.case.device_id or ""


def _load(result: Result) -> str:
    seconds, rate = result.header.plan.duration_s, result.header.plan.rate_hz
    return (f"for {seconds:g} s" if seconds else "") + (f" at {rate:g} Hz" if rate else "")


def _distinct(results: Sequence[Result], names: list[str], *more: Callable[[Result], str | None]) -> list[str]:
    """Lengthen the names that are shared on one model of phone, by each of `more` that tells them apart."""
    for text in (*more, *_LAST_RESORTS):
        keys = list(zip(map(phone, results), names, strict=True))
        added = [text(result) for result in results]
        kinds = Counter(key for key, _ in set(zip(keys, added, strict=True)))
        names = [_joined(key[1], it) if kinds[key] > 1 else key[1] for key, it in zip(keys, added, strict=True)]
    return [name or result.case.id for name, result in zip(names, results, strict=True)]


def _joined(*parts: str | None) -> str:
    return " · ".join(part.strip() for part in parts if part)


def _name(result: Result, axes: Sequence[str], with_shape: bool) -> str:
    asked = result.configuration
    parts = labels.model_text(asked, with_shape), labels.settings(asked, axes), _load(result), request_text(result)
    return _joined(*parts)


def _text(axis: str, result: Result) -> str:
    return labels.settings(result.configuration, [axis])


def short(results: Sequence[Result]) -> list[str]:
    """For a reader, who is told the phone apart."""
    axes = labels.telling_axes([result.configuration for result in results])
    shapes = {(each.configuration.model, labels.item_shapes(each.configuration)) for each in results}
    counts = Counter(model for model, _ in shapes)
    return _distinct(results, [_name(each, axes, counts[each.configuration.model] > 1) for each in results])


def lasting(results: Sequence[Result]) -> list[str]:
    """For a service that keeps its own history by name: a name stays as it is when the plan gains a configuration."""
    axes = [name for name, axis in AXES.items() if axis.is_ranked and name not in _MAY_CHANGE]
    more = [partial(_text, axis) for axis in _MAY_CHANGE]
    names = _distinct(results, [_name(result, axes, True) for result in results], *more)
    return [_joined(phone(result), name) for result, name in zip(results, names, strict=True)]
