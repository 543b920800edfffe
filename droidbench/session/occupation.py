"""Have a phone to oneself: its lock, its screen and clocks, and the wait for it to come back."""

import contextlib
import time
from collections.abc import Callable, Iterator

from droidbench.devices import screen, steadying
from droidbench.devices.base import Device, Disconnected, Tampered
from droidbench.devices.holding import Busy, Hold
from droidbench.devices.probing import probe
from droidbench.errors import Failed, Unavailable
from droidbench.progress import Task
from droidbench.record.device import DeviceFacts
from droidbench.record.plan import Plan

_POLL_S = 0.25


def _hold(device: Device, wait_s: float, task: Task) -> Hold:
    deadline = time.monotonic() + wait_s
    while True:
        try:
            return Hold(device)
        except Busy as busy:
            # A holder that has just died needs a moment to put the phone back.
            if busy.twin or time.monotonic() >= deadline + 4 * _POLL_S:
                raise
            task.update(status=f"waiting: {busy.message}")
            device.pause(_POLL_S)


@contextlib.contextmanager
def occupied(
    device: Device, plan: Plan, wait_s: float, task: Task, warn: Callable[[str, str], None]
) -> Iterator[Callable[[], None]]:
    """Hold the phone and apply the plan's settings. Gives a function that raises if the lock has lapsed."""
    if not device.is_phone:
        yield lambda: None
        return
    hold = _hold(device, wait_s, task)
    try:
        screen.keep(device, hold, on=not plan.screen_off)
        if plan.fixed_performance:
            steadying.fix_performance(device, hold)
        if plan.lock_clocks:
            steadying.lock_clocks(device, hold, device.probe.sensors)
        yield hold.check
    except BaseException as error:
        if isinstance(error, Disconnected) and not isinstance(error, Tampered):
            hold.drop()
        else:
            _release(hold, device, warn)
        raise
    _release(hold, device, warn)


def _release(hold: Hold, device: Device, warn: Callable[[str, str], None]) -> None:
    if not hold.release():
        message = f"The settings of {device.id} may not have been put back. Run `droidbench clean`, or restart it."
        warn("not_restored", message)


def difference(old: DeviceFacts, new: DeviceFacts) -> str | None:
    """How a phone differs from the one that a run began on."""
    for field in ("hardware_serial", "phone_model", "soc", "abi", "android", "fingerprint"):
        was, now = getattr(old, field), getattr(new, field)
        if was and now and was != now:
            return f"its {field.replace('_', ' ')} was {was}, and is now {now}"
    return None


def await_return(device: Device, wait_s: float, task: Task, lost: Disconnected) -> None:
    """Wait until the same phone answers again and has started up."""
    deadline = time.monotonic() + wait_s
    task.update(status="waiting for the phone to come back")
    while time.monotonic() < deadline:
        device.pause(_POLL_S)
        with contextlib.suppress(Disconnected, Unavailable):
            device.reconnect()
            if device.run("getprop sys.boot_completed").stdout.strip() == "1":
                if changed := difference(device.facts, probe(device).facts):
                    raise Failed("disconnected", f"{device.id} came back changed: {changed}.", "Start a new run.")
                return
    raise lost
