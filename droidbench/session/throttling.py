"""Tell throttling from the caps that a phone has when it is cool."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from droidbench.analysis.checks import caps
from droidbench.record.device import THERMAL_STATUSES, Conditions
from droidbench.record.launch import Launch
from droidbench.record.screen import screen_states

# A vendor's cap comes down in steps, and some swing, so one short launch may not see all of it.
_LESSONS_OF_A_MOVING_CAP = 3


class Throttling:
    """Learns one device's usual caps from each case's first launch. Only a later drop is throttling."""

    def __init__(self) -> None:
        self._usual = defaultdict[bool, caps.Caps](dict)  # with the screen on, and off
        self._lessons = Counter[tuple[str, str, bool]]()
        self._caps_under_load = False

    def at_rest(self, reading: Conditions, clusters: Sequence[int] | None) -> str | None:
        """The evidence that a launch on these clusters would begin throttled."""
        usual = self._usual[reading.screen_on is not False]
        return _status([reading]) or caps.drop(caps.lowest([reading], clusters), usual)

    def observe(self, launch: Launch) -> str | None:
        """Take in a launch, and return the evidence that it was throttled."""
        if len(states := screen_states(launch)) > 1:  # its caps changed with the screen
            return _status(launch.readings)
        screen = False not in states
        usual, before = self._usual[screen], caps.lowest([launch.before], launch.clusters)
        lesson = (launch.case, launch.purpose, screen)
        is_cool = not _status(launch.readings[:2]) and not caps.drop(before, usual)
        if is_cool and self._lessons[lesson] < (_LESSONS_OF_A_MOVING_CAP if self._caps_under_load else 1):
            self._lessons[lesson] += 1
            opening = caps.opening(launch)
            self._caps_under_load |= bool(caps.drop(opening, before))
            usual |= {cluster: min(cap, usual.get(cluster, cap)) for cluster, cap in opening.items()}
        return _status(launch.readings) or caps.drop(caps.lowest(launch.readings, launch.clusters), usual)


def _status(readings: Sequence[Conditions]) -> str | None:
    status = next((each.thermal_status for each in readings if (each.thermal_status or 0) > 0), None)
    return f"thermal status {status}, {THERMAL_STATUSES.get(status, 'unknown')}" if status else None
