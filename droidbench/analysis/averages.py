"""Average operators and stages over the launches that report them."""

import statistics
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from msgspec.structs import replace

from droidbench.record.launch import Op, Stage


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None


def numbered(keys: Iterable[Hashable]) -> list[tuple[Hashable, int]]:
    """Make keys unique by counting their repeats: a pipeline may read an image twice."""
    seen: Counter[Hashable] = Counter()
    unique = []
    for key in keys:
        unique.append((key, seen[key]))
        seen[key] += 1
    return unique


def mean_ops(launches: Sequence[Sequence[Op]]) -> tuple[Op, ...]:
    matched: dict[Hashable, list[Op]] = {}
    for ops in filter(None, launches):
        for key, op in zip(numbered((op.name, op.type) for op in ops), ops, strict=True):
            matched.setdefault(key, []).append(op)
    return tuple(
        replace(
            same[0],
            calls=_mean(op.calls for op in same),
            mean_ms=_mean(op.mean_ms for op in same),
            host_ms=_mean(op.host_ms for op in same),
        )
        for same in matched.values()
    )


def mean_stages(launches: Sequence[Sequence[Stage]]) -> tuple[Stage, ...]:
    """Launches whose stages differ cannot be averaged without breaking the sums, so the commonest outline stands."""
    outlines: dict[Hashable, list[Sequence[Stage]]] = {}
    for stages in filter(None, launches):
        outlines.setdefault(tuple((stage.name, stage.level) for stage in stages), []).append(stages)
    alike: list[Sequence[Stage]] = max(outlines.values(), key=len, default=[])
    return tuple(replace(same[0], mean_ms=_mean(stage.mean_ms for stage in same)) for same in zip(*alike, strict=True))
