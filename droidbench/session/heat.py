"""Notice throttling, and wait for a device to cool."""

import time
from collections.abc import Callable, Iterable, Sequence

from droidbench.progress import Task
from droidbench.record.device import THERMAL_STATUSES, Conditions
from droidbench.record.plan import Plan

ABOVE_START_C = 3.0  # a chip's sensor wanders by a degree or two at rest
POLL_S = 1.0
# The temperature has stopped falling when it has not dropped by this much for this long.
FALL_C, PLATEAU_S = 0.3, 10.0
_CAPPED_BELOW = 0.97  # of the highest cap seen
_FAR_BELOW_PEAK = 0.85  # vendors keep a step or two at the top for boosts


class Heat:
    """One device's heat through a run."""

    def __init__(self, plan: Plan, start: Conditions, launches: int, peaks_khz: Sequence[int | None] = ()) -> None:
        """`peaks_khz` are the clusters' top clocks, by which a cap that is there from the start is known."""
        self._longest_s = plan.cooldown_s
        self._budget_s = plan.cooldown_s * max(5, launches / 4)
        self._goal_c = plan.max_temp_c or (None if start.temperature_c is None else start.temperature_c + ABOVE_START_C)
        self._limit_c, self._tolerates_throttling = self._goal_c, False
        self._caps: dict[int, int] = {}
        self._peaks = {} if plan.lock_clocks or plan.fixed_performance else dict(enumerate(peaks_khz))
        self._latest = start
        self.gave_up: str | None = None  # why a launch began warmer than was wanted
        self.observe([start])

    def observe(self, readings: Iterable[Conditions | None]) -> str | None:
        """Take in a launch's readings, and return the evidence that it was throttled."""
        evidence = None
        for reading in filter(None, readings):
            evidence, self._latest = evidence or self._throttling(reading), reading
            for cluster, cap in enumerate(reading.caps_khz):
                self._caps[cluster] = max(cap or 0, self._caps.get(cluster, 0))
        return evidence

    def _throttling(self, reading: Conditions) -> str | None:
        if (status := reading.thermal_status or 0) > 0:
            return f"thermal status {status}, {THERMAL_STATUSES.get(status, 'unknown')}"
        for cluster, cap in enumerate(reading.caps_khz):  # clocks can be capped while the status is still 0
            if cap and cap < _CAPPED_BELOW * (usual := self._caps.get(cluster, 0)):
                return f"a cluster's clock was capped at {cap // 1000} MHz, down from {usual // 1000}"
            if cap and cap < _FAR_BELOW_PEAK * (peak := self._peaks.get(cluster) or 0):
                return f"a cluster's clock was capped at {cap // 1000} MHz, and its peak is {peak // 1000}"
        return None

    def _too_hot(self) -> str | None:
        degrees = self._latest.temperature_c
        if degrees is not None and self._limit_c is not None and degrees > self._limit_c:
            return f"{degrees:.1f} C, over {self._limit_c:.1f}"
        return None if self._tolerates_throttling else self._throttling(self._latest)

    def try_again(self) -> None:
        """Before a block is redone, aim for the first temperature once more."""
        self._limit_c, self._tolerates_throttling = self._goal_c, False

    def cool(
        self,
        read: Callable[[], Conditions],
        pause: Callable[[float], None],
        task: Task,
        at_most_s: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> float:
        """Wait until the device is cool or will not get cooler, and return the seconds that it took."""
        if not self._longest_s or not self._too_hot():
            return 0
        longest_s = min(self._longest_s, self._budget_s, at_most_s)
        began = fell = clock()
        lowest = self._latest.temperature_c
        while reason := self._too_hot():
            now, degrees = clock(), self._latest.temperature_c
            if degrees is not None and (lowest is None or degrees <= lowest - FALL_C):
                lowest, fell = degrees, now
            settled = degrees is not None and now - fell >= PLATEAU_S
            if settled or now - began >= longest_s:
                self._give_up(reason, settled)
                break
            task.update(status=f"cooling: {reason}")
            pause(min(POLL_S, longest_s - (now - began)))
            self.observe([read()])
        self._budget_s -= (waited_s := clock() - began)
        return waited_s

    def _give_up(self, reason: str, settled: bool) -> None:
        why = "the temperature stopped falling" if settled else "the time allowed for waiting ran out"
        self.gave_up = f"{reason}: {why}"
        self._tolerates_throttling = bool(self._throttling(self._latest))
        if settled and self._latest.temperature_c is not None and self._limit_c is not None:
            self._limit_c = max(self._limit_c, self._latest.temperature_c + 1)  # or every launch would wait in vain
