"""One device's state through a run: its heat, its screen, and the load of its other processes."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from droidbench.analysis.checks.conditions import BUSY
from droidbench.devices import screen
from droidbench.devices.base import Device
from droidbench.devices.conditions import busy_at_rest
from droidbench.progress import Task
from droidbench.record.device import Conditions
from droidbench.record.launch import Launch
from droidbench.record.plan import Configuration, Plan
from droidbench.session.heat import Heat
from droidbench.session.throttling import Throttling

_FRESH_S = 3
_SWITCH_S = 1.0  # for the screen to change, and the clocks with it
_MOST_VAIN_SWITCHES = 2
_REST_EVERY_S = 30


class Watch:
    def __init__(self, device: Device, plan: Plan, asked: Mapping[str, Configuration], done: Iterable[Launch]) -> None:
        self._device, self._plan = device, plan
        self._throttling = Throttling(asked)
        self._heat = Heat(plan, device.probe.conditions, 0)
        self._has_begun, self._vain_switches, self._busy_known = False, 0, -math.inf
        for launch in done:
            self._throttling.observe(launch)

    def _read(self) -> Conditions:
        return self._device.probe.sensors.read(self._device)

    def begin(self, launches: int) -> None:
        """Call it once the clocks are locked, which lowers their caps, and before pushing warms the phone."""
        changed = self._has_begun or self._plan.lock_clocks or self._plan.fixed_performance
        is_fresh = not changed and time.monotonic() - self._device.probe.taken < _FRESH_S
        now = self._device.probe.conditions if is_fresh else self._read()
        if not self._has_begun:
            self._heat, self._has_begun = Heat(self._plan, now, launches), True
        self._heat.latest = now
        self.mend_screen()

    @property
    def began_warm(self) -> str | None:
        return self._heat.gave_up

    def try_again(self) -> None:
        self._heat.try_again()

    def cool(self, clusters: Sequence[int] | None, task: Task, at_most_s: float) -> float:
        """Wait until a launch on these clusters would begin cool, and return the seconds that it took."""
        return self._heat.cool(
            self._read, lambda now: self._throttling.at_rest(now, clusters), self._device.pause, task, at_most_s
        )

    def mend_screen(self) -> None:
        """Switch the screen back if it is not as the plan wants it."""
        if self._heat.latest.screen_on is not self._plan.screen_off or self._vain_switches >= _MOST_VAIN_SWITCHES:
            return
        screen.switch(self._device, on=not self._plan.screen_off)
        self._device.pause(_SWITCH_S)
        self._heat.latest = self._read()
        self._vain_switches = self._vain_switches + 1 if self._heat.latest.screen_on is self._plan.screen_off else 0
        self._device.previous = None

    def judged(self, launch: Launch) -> Launch:
        """The launch, with what its readings show."""
        after = launch.after
        if after and after.cpu_busy is None and time.monotonic() - self._busy_known > _REST_EVERY_S:
            after = replace(after, cpu_busy=self._busy_at_rest())
            self._busy_known = time.monotonic()
        elif after and after.cpu_busy is not None:
            self._busy_known = time.monotonic()
        self._heat.latest = after or self._heat.latest
        return replace(launch, after=after, throttled=self._throttling.observe(launch))

    def _busy_at_rest(self) -> float | None:
        """A glance, and a longer look at whatever that shows."""
        cores = sum(len(cluster.cpus) for cluster in self._device.facts.clusters) or 1
        share = busy_at_rest(self._device, max(0.1, 0.6 / cores))
        return busy_at_rest(self._device, 0.5) if share and share > BUSY else share
