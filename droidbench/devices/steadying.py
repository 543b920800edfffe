"""Opt-in settings that steady a phone's clocks."""

import shlex
from collections.abc import Callable

from droidbench.devices import dumps
from droidbench.devices.base import Device, script
from droidbench.devices.conditions import Sensors
from droidbench.devices.holding import Hold
from droidbench.errors import Failed

_FIXED_PERFORMANCE = "cmd power set-fixed-performance-mode-enabled"
# A clock at about half of the peak can be held without a cooling plate.
_SHARE_OF_PEAK = 0.5
_WAYS_TO_ROOT = ("sh -c", "su -c", "su 0 sh -c")  # adb root; Magisk; AOSP's own su


def fix_performance(device: Device, hold: Hold) -> None:
    reply = hold.change(f"{_FIXED_PERFORMANCE} true", f"{_FIXED_PERFORMANCE} false; true")
    if reply.status or reply.text:
        raise Failed(
            "permission",
            f"{device.id} has no fixed-performance mode: {reply.text.splitlines()[0] if reply.text else reply.status}.",
            "It needs Android 11 and the vendor's support: leave out --fixed-performance.",
        )


def _as_root(device: Device) -> Callable[[str], str]:
    way = next((way for way in _WAYS_TO_ROOT if device.run(f"{way} 'id -u' </dev/null").stdout.strip() == "0"), None)
    if way is None:
        raise Failed(
            "permission",
            f"--lock-clocks needs root, which {device.id} does not give.",
            "Run `adb root` or grant su to the shell; without root, try --fixed-performance.",
        )
    return lambda command: f"{way} {shlex.quote(command)} </dev/null"


def lock_clocks(device: Device, hold: Hold, sensors: Sensors) -> None:
    """Pin each cluster's clock, and read it back."""
    as_root = _as_root(device)
    cure = "Leave out --lock-clocks, or stop whatever sets the clocks on this phone."
    undo: list[object] = []
    lock: list[object] = []
    for folder in filter(None, sensors.clocks):
        names = ("cpuinfo_min_freq", "cpuinfo_max_freq")
        limits = device.run(as_root(f"cd {folder} && cat {' '.join(names)}")).stdout.split()
        listed = device.run(as_root(f"cd {folder} && cat scaling_available_frequencies stats/time_in_state")).stdout
        if len(limits) != len(names) or not all(map(str.isdecimal, limits)):
            raise Failed("permission", f"The clocks in {folder} cannot be read.", cure)
        floor, peak = map(int, limits)
        rows = [row.split() for row in listed.splitlines()]
        words = [word for row in rows for word in (row[:1] if len(row) == 2 else row)]  # time_in_state has two columns
        steps = [step for word in words if (step := dumps.integer(word)) and peak * _SHARE_OF_PEAK <= step <= peak]
        pinned = min(steps, default=peak)
        # The limits in force may be a passing cap or boost. Written back, they would outlast their cause.
        undo += [folder, floor, floor, peak]
        lock += [folder, floor, pinned, pinned]
    if not lock:
        raise Failed("permission", f"{device.id} shows no CPU clocks to lock.", cure)
    reply = hold.change(as_root(script("clocks", "exact", *lock)), as_root(script("clocks", "unchecked", *undo)))
    if reply.status:
        raise Failed("permission", f"The clocks did not stay locked: {reply.text}.", cure)
