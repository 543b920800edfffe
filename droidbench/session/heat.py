"""Wait for a device to cool."""

import time
from collections.abc import Callable

from droidbench.progress import Task
from droidbench.record.device import Conditions
from droidbench.record.plan import Plan

ABOVE_START_C = 3.0  # a chip's sensor wanders by a degree or two at rest
POLL_S = 1.0
# The temperature has stopped falling when it has not dropped by FALL_C in this share of --cooldown.
FALL_C, PLATEAU_SHARE = 0.3, 1 / 6

Throttled = Callable[[Conditions], str | None]  # the evidence in a reading


class Heat:
    """One device's heat through a run."""

    def __init__(self, plan: Plan, start: Conditions, launches: int) -> None:
        self._longest_s = plan.cooldown_s
        self._budget_s = plan.cooldown_s * max(5, launches / 4)
        self._goal_c = plan.max_temp_c or (None if start.temperature_c is None else start.temperature_c + ABOVE_START_C)
        self._limit_c, self._tolerates_throttling = self._goal_c, False
        self.latest = start
        self.gave_up: str | None = None  # why a launch began warmer than was wanted

    def _too_hot(self, throttled: Throttled) -> str | None:
        degrees = self.latest.temperature_c
        if degrees is not None and self._limit_c is not None and degrees > self._limit_c:
            return f"{degrees:.1f} C, over {self._limit_c:.1f}"
        return None if self._tolerates_throttling else throttled(self.latest)

    def try_again(self) -> None:
        """Before a block is redone, aim for the first temperature once more."""
        self._limit_c, self._tolerates_throttling = self._goal_c, False

    def cool(
        self,
        read: Callable[[], Conditions],
        throttled: Throttled,
        pause: Callable[[float], None],
        task: Task,
        at_most_s: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> float:
        """Wait until the device is cool or will not get cooler, and return the seconds that it took."""
        if not self._longest_s or not self._too_hot(throttled):
            return 0
        longest_s = min(self._longest_s, self._budget_s, at_most_s)
        began = fell = clock()
        lowest = self.latest.temperature_c
        while reason := self._too_hot(throttled):
            now, degrees = clock(), self.latest.temperature_c
            if degrees is not None and (lowest is None or degrees <= lowest - FALL_C):
                lowest, fell = degrees, now
            # The thermal status follows the skin, which goes on cooling long after the chip has settled.
            awaits_skin = self.latest.thermal_status and not self._tolerates_throttling
            settled = degrees is not None and not awaits_skin and now - fell >= PLATEAU_SHARE * self._longest_s
            if settled or now - began >= longest_s:
                self._give_up(reason, settled, bool(throttled(self.latest)))
                break
            task.update(status=f"cooling: {reason}")
            pause(min(POLL_S, longest_s - (now - began)))
            self.latest = read()
        self._budget_s -= (waited_s := clock() - began)
        return waited_s

    def _give_up(self, reason: str, settled: bool, is_throttled: bool) -> None:
        why = "the temperature stopped falling" if settled else "the time allowed for waiting ran out"
        self.gave_up, self._tolerates_throttling = f"{reason}: {why}", is_throttled
        if settled and self.latest.temperature_c is not None and self._limit_c is not None:
            self._limit_c = max(self._limit_c, self.latest.temperature_c + 1)  # or every launch would wait in vain
