"""Which launches ran with the screen in the same state. Phones change their clocks with it, so no others are pooled."""

from collections import Counter
from collections.abc import Iterable

from droidbench.record.launch import Launch


def screen_states(launch: Launch) -> frozenset[bool]:
    """Whether the screen was on: nothing where that is unknown, and both if it changed."""
    return frozenset(each.screen_on for each in launch.readings if each.screen_on is not None)


class Screens:
    """The states that one device's timed launches ran in."""

    def __init__(self, launches: Iterable[Launch] = ()) -> None:
        self._counts = Counter[frozenset[bool]]()
        for launch in launches:
            self.add(launch)

    def add(self, launch: Launch) -> None:
        if launch.purpose == "timed" and not launch.failure:
            self._counts[screen_states(launch)] += 1

    @property
    def changed(self) -> bool:
        return len(frozenset().union(*self._counts)) > 1

    @property
    def usual(self) -> bool:
        """The state in which most ran from start to end."""
        return self._counts[frozenset([True])] >= self._counts[frozenset([False])]

    def is_apart(self, launch: Launch) -> bool:
        return launch.purpose == "timed" and not launch.failure and not screen_states(launch) <= {self.usual}
