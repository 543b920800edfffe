"""Which launches ran with the screen and the clocks' caps in the same state. No others are pooled."""

import functools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from droidbench.record.device import Conditions
from droidbench.record.launch import Launch

SAME_CAP = 0.97  # a cap of this share of another is as good as it

Caps = dict[int, int]  # kHz, by the cluster's position


def _lowest(every: Iterable[Sequence[int | None]], clusters: Sequence[int] | None) -> Caps:
    caps: Caps = {}
    for caps_khz in every:
        for cluster, cap in enumerate(caps_khz):
            if cap and (clusters is None or cluster in clusters):
                caps[cluster] = min(cap, caps.get(cluster, cap))
    return caps


def lowest_caps(readings: Iterable[Conditions | None], clusters: Sequence[int] | None) -> Caps:
    """`clusters` is None for all of them."""
    return _lowest((reading.caps_khz for reading in readings if reading), clusters)


def screen_states(launch: Launch) -> frozenset[bool]:
    """Whether the screen was on: nothing where that is unknown, and both if it changed."""
    return frozenset(each.screen_on for each in launch.readings if each.screen_on is not None)


@functools.lru_cache(256)
def _level(every: tuple[tuple[int | None, ...], ...], clusters: tuple[int, ...] | None) -> tuple[int, ...]:
    """A launch's lowest caps and its last ones, which differ if a cap lifted while it ran."""
    return (*_lowest(every, clusters).values(), *_lowest(every[-1:], clusters).values())


def _level_of(launch: Launch) -> tuple[int, ...]:
    return _level(tuple([each.caps_khz for each in launch.readings]), launch.clusters)


def _is_unusual(level: tuple[int, ...], levels: Counter[tuple[int, ...]]) -> bool:
    if len(levels) == (level in levels):  # it is the only one
        return False
    usual = max(levels, key=lambda each: (levels[each], each))
    return any(min(caps) < SAME_CAP * max(caps) for caps in zip(level, usual, strict=False))


class States:
    """The states that one device's timed launches ran in. The usual one is that in which most did."""

    def __init__(self, launches: Iterable[Launch] = ()) -> None:
        self._screens = Counter[frozenset[bool]]()
        self._levels = defaultdict[Hashable, Counter[tuple[int, ...]]](Counter)
        self.changed = False
        for launch in launches:
            self.add(launch)

    def _levels_like(self, launch: Launch, screens: frozenset[bool]) -> Counter[tuple[int, ...]]:
        """A vendor's cap depends on the load, so each case has its own. Throttling is dealt with as heat."""
        return Counter() if launch.throttled else self._levels[launch.case, launch.clusters, screens]

    def add(self, launch: Launch) -> None:
        if launch.purpose == "timed" and not launch.failure:
            screens, level = screen_states(launch), _level_of(launch)
            levels = self._levels_like(launch, screens)
            self.changed |= _is_unusual(level, levels)
            self._screens[screens] += 1
            levels[level] += 1
            self.changed |= len(frozenset().union(*self._screens)) > 1

    def apart(self, launch: Launch) -> Literal["screen", "cap"] | None:
        """What was not as usual in this launch."""
        if not self.changed or launch.purpose != "timed" or launch.failure:
            return None
        if not screen_states(launch) <= {self._screens[frozenset([True])] >= self._screens[frozenset([False])]}:
            return "screen"
        return "cap" if _is_unusual(_level_of(launch), self._levels_like(launch, screen_states(launch))) else None
