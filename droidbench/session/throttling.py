"""Tell throttling from the caps that a phone has when it is cool."""

from collections.abc import Hashable, Mapping, Sequence

from droidbench.analysis.checks import caps
from droidbench.record.device import THERMAL_STATUSES, Conditions
from droidbench.record.launch import Launch
from droidbench.record.plan import Configuration
from droidbench.record.states import Caps, lowest_caps, screen_states

_STEEP = 0.85  # heat does not take a cool phone's cap so far down at once


class Throttling:
    """Learns one device's usual caps from the first cool launch of each load. Only a later drop is throttling."""

    def __init__(self, asked: Mapping[str, Configuration]) -> None:
        self._asked = asked  # by case
        self._usual: dict[bool, dict[Hashable, Caps]] = {True: {}, False: {}}  # with the screen on and off, by load
        self._is_falling: dict[Hashable, bool] = {}

    def _highest(self, screen: bool) -> Caps:
        """No launch that begins under these teaches, or each load would take the last one's heat for usual."""
        return dict(sorted(cap for usual in self._usual[screen].values() for cap in usual.items()))

    def at_rest(self, reading: Conditions, clusters: Sequence[int] | None) -> str | None:
        """The evidence that a launch on these clusters would begin throttled."""
        highest = self._highest(reading.screen_on is not False)
        return _status([reading]) or caps.drop(lowest_caps([reading], clusters), highest)

    def observe(self, launch: Launch) -> str | None:
        """Take in a launch, and return the evidence that it was throttled."""
        if len(states := screen_states(launch)) > 1:  # its caps changed with the screen
            return _status(launch.readings)
        asked, screen = self._asked[launch.case], False not in states
        load = (screen, launch.purpose, launch.clusters, asked.backend, asked.threads)
        usual, highest = self._usual[screen], self._highest(screen)
        before, opening = lowest_caps([launch.before], launch.clusters), caps.opening(launch)
        is_cool = not _status(launch.readings[:2]) and not caps.drop(before, highest)
        if is_cool and not launch.failure and self._is_falling.get(load, True):
            # A vendor's cap comes down in steps, and one short launch may end before the last.
            self._is_falling[load] = load not in usual and bool(caps.drop(opening, before, _STEEP))
            usual[load] = {cluster: min(cap, usual.get(load, {}).get(cluster, cap)) for cluster, cap in opening.items()}
        seen = lowest_caps(launch.readings, launch.clusters)
        return _status(launch.readings) or caps.drop(seen, usual.get(load, highest))


def _status(readings: Sequence[Conditions]) -> str | None:
    status = next((each.thermal_status for each in readings if (each.thermal_status or 0) > 0), None)
    return f"thermal status {status}, {THERMAL_STATUSES.get(status, 'unknown')}" if status else None
