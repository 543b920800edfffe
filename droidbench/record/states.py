"""Which launches ran with the screen and the clocks' caps in the same state. No others are pooled."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from droidbench.record.device import Conditions
from droidbench.record.launch import Launch

SAME_CAP = 0.97  # a cap of this share of another is as good as it

Caps = dict[int, int]  # kHz, by the cluster's position


def lowest_caps(readings: Iterable[Conditions | None], clusters: Sequence[int] | None) -> Caps:
    """`clusters` is None for all of them."""
    caps: Caps = {}
    for reading in filter(None, readings):
        for cluster, cap in enumerate(reading.caps_khz):
            if cap and (clusters is None or cluster in clusters):
                caps[cluster] = min(cap, caps.get(cluster, cap))
    return caps


def screen_states(launch: Launch) -> frozenset[bool]:
    """Whether the screen was on: nothing where that is unknown, and both if it changed."""
    return frozenset(each.screen_on for each in launch.readings if each.screen_on is not None)


def _level(launch: Launch) -> tuple[int, ...]:
    """Its lowest caps and its last ones, which differ if a cap lifted while it ran."""
    stretches = (launch.readings, launch.readings[-1:])
    return tuple(cap for readings in stretches for cap in lowest_caps(readings, launch.clusters).values())


class States:
    """The states that one device's timed launches ran in. The usual one is that in which most did."""

    def __init__(self, launches: Iterable[Launch] = ()) -> None:
        self._screens = Counter[frozenset[bool]]()
        self._levels = defaultdict[Hashable, Counter[tuple[int, ...]]](Counter)
        self.changed = False
        for launch in launches:
            self.add(launch)

    def _levels_like(self, launch: Launch) -> Counter[tuple[int, ...]]:
        """A vendor's cap depends on the load, so each case has its own. Throttling is dealt with as heat."""
        return Counter() if launch.throttled else self._levels[launch.case, launch.clusters, screen_states(launch)]

    def add(self, launch: Launch) -> None:
        if launch.purpose == "timed" and not launch.failure:
            self.changed |= self._has_other_caps(launch)
            self._screens[screen_states(launch)] += 1
            self._levels_like(launch)[_level(launch)] += 1
            self.changed |= len(frozenset().union(*self._screens)) > 1

    def _has_other_caps(self, launch: Launch) -> bool:
        levels = self._levels_like(launch)
        usual = max(levels, key=lambda level: (levels[level], level), default=())
        return any(min(caps) < SAME_CAP * max(caps) for caps in zip(_level(launch), usual, strict=False))

    def apart(self, launch: Launch) -> Literal["screen", "cap"] | None:
        """What was not as usual in this launch."""
        if not self.changed or launch.purpose != "timed" or launch.failure:
            return None
        if not screen_states(launch) <= {self._screens[frozenset([True])] >= self._screens[frozenset([False])]}:
            return "screen"
        return "cap" if self._has_other_caps(launch) else None
