"""Nested stage times, summed by level as PaddleX's benchmark does, and laid out on a time axis."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from droidbench.record.base import Frozen
from droidbench.record.launch import Stage


class Level(Frozen, frozen=True, kw_only=True):
    """All the stages at one depth. The outermost level has no parents, so it has no layer, core or other."""

    level: int
    layer_ms: float | None  # the parents' total: those stages one level up that have children
    core_ms: float | None  # the total of this level's stages
    other_ms: float | None  # what the parents spent outside them; a stage with no time of its own lies in here
    operations: dict[str, float | None]  # summed by name, in order of first execution


class Span(Frozen, frozen=True, kw_only=True):
    """A stage's place in a flame chart. Only its width was measured: children start at their parent's left edge."""

    stage: Stage
    start_ms: float
    width_ms: float


def _total(times_ms: Iterable[float | None]) -> float | None:
    # Added one by one, as PaddleX does: since Python 3.12 `sum` compensates, which changes the last digit.
    total = None
    for time_ms in times_ms:
        if time_ms is not None:
            total = time_ms if total is None else total + time_ms
    return total


def _by_name(stages: Iterable[Stage]) -> dict[str, float | None]:
    totals: dict[str, float | None] = {}
    for stage in stages:
        totals[stage.name] = _total((totals.get(stage.name), stage.mean_ms))
    return totals


def parents(stages: Sequence[Stage]) -> list[int | None]:
    """The index of each stage's parent: the nearest earlier stage that lies further out."""
    found: list[int | None] = []
    open_stages: list[int] = []
    for index, stage in enumerate(stages):
        while open_stages and stages[open_stages[-1]].level >= stage.level:
            open_stages.pop()
        found.append(open_stages[-1] if open_stages else None)
        open_stages.append(index)
    return found


def levels(stages: Sequence[Stage]) -> list[Level]:
    """Sum the stages of each level, outermost first."""
    members: dict[int, list[Stage]] = {}
    owners: dict[int, dict[int, Stage]] = {}
    for stage, parent in zip(stages, parents(stages), strict=True):
        members.setdefault(stage.level, []).append(stage)
        if parent is not None:
            owners.setdefault(stage.level, {})[parent] = stages[parent]
    summary = []
    for level in sorted(members):
        operations = _by_name(members[level])
        owner_times = [owner.mean_ms for owner in owners.get(level, {}).values()]
        layer = None if None in owner_times else _total(owner_times)
        if members[level][0].layer_ms is not None:  # an imported summary states it, and names no parents
            layer = members[level][0].layer_ms
        core = _total(operations.values()) if owner_times else None
        other = None if layer is None or core is None else layer - core
        summary.append(Level(level=level, layer_ms=layer, core_ms=core, other_ms=other, operations=operations))
    return summary


def folded(stages: Sequence[Stage]) -> list[Stage]:
    """For a short table: siblings of one name and source become a single stage, "name x6", with their total time."""
    paths: list[tuple[int, ...]] = []  # by stage: the indexes of its ancestors' first calls, and of its own
    firsts: dict[object, tuple[int, ...]] = {}
    calls: dict[tuple[int, ...], list[Stage]] = {}
    for index, (stage, parent) in enumerate(zip(stages, parents(stages), strict=True)):
        above = () if parent is None else paths[parent]
        paths.append(firsts.setdefault((above, stage.name, stage.source), (*above, index)))
        calls.setdefault(paths[-1], []).append(stage)
    return [
        replace(
            same[0],
            name=same[0].name + f" x{len(same)}" * (len(same) > 1),
            mean_ms=_total(call.mean_ms for call in same),
        )
        for _, same in sorted(calls.items())
    ]


def locations(stages: Iterable[Stage]) -> list[tuple[str, str | None]]:
    """Each operation and where it is defined. A name that is defined in several places is listed for each."""
    return list(dict.fromkeys((stage.name, stage.source) for stage in stages))


def spans(stages: Sequence[Stage]) -> list[Span]:
    """Put siblings side by side in order of execution.

    A stage with no time of its own is as wide as its children. Children that ran at once, and so add up to more than
    their parent, are narrowed to fit under it.
    """
    parent_of = parents(stages)
    widths, below = [0.0] * len(stages), [0.0] * len(stages)
    for index in reversed(range(len(stages))):
        time_ms = stages[index].mean_ms
        widths[index] = below[index] if time_ms is None else max(time_ms, 0.0)
        if (parent := parent_of[index]) is not None:
            below[parent] += widths[index]
    next_start: dict[int | None, float] = {None: 0.0}
    placed: list[Span] = []
    for index, (stage, parent, width) in enumerate(zip(stages, parent_of, widths, strict=True)):
        if parent is not None and below[parent] > placed[parent].width_ms:
            width *= placed[parent].width_ms / below[parent]
        next_start[index] = start = next_start[parent]
        next_start[parent] += width
        placed.append(Span(stage=stage, start_ms=start, width_ms=width))
    return placed
