"""Keep a phone's screen as it is for a whole run. Many phones cap their clocks when it goes off."""

import re

from droidbench.devices import base
from droidbench.devices.base import Device, Disconnected
from droidbench.devices.holding import Hold
from droidbench.errors import Failed

_WAKE_LOCK = "cmd power set-wakelock"
# On any charger, which holds on the lock screen too; and a day, for a phone on Wi-Fi.
_STAY_ON = {"global stay_on_while_plugged_in": 7, "system screen_off_timeout": 86_400_000}


def _limited(command: str) -> str:
    return f"timeout -s KILL {base.PATIENCE_S} {command} </dev/null"


def switch(device: Device, on: bool) -> None:
    """Some vendors refuse this. The readings then show it."""
    device.run(_limited(f"input keyevent {'KEYCODE_WAKEUP' if on else 'KEYCODE_SLEEP'}"))


def keep(device: Device, hold: Hold, on: bool) -> None:
    """A wake lock is preferred, since it changes no setting. With the screen off, it keeps the CPU from sleeping."""
    try:
        if not _take_wake_lock(device, hold, "SCREEN_BRIGHT_WAKE_LOCK" if on else "PARTIAL_WAKE_LOCK") and on:
            _lengthen_timeouts(device, hold)
    except Disconnected:
        raise
    except Failed:  # the phone is full, which the first push will say
        return


def _take_wake_lock(device: Device, hold: Hold, kind: str) -> bool:
    if "Wakelocks:" not in device.run(_limited(f"{_WAKE_LOCK} list")).stdout:
        return False
    undo = f"{_limited(f'{_WAKE_LOCK} release {kind}')}; true"  # a restart has released it already
    return not hold.change(_limited(f"{_WAKE_LOCK} acquire {kind}"), undo).status


def _lengthen_timeouts(device: Device, hold: Hold) -> None:
    for setting, value in _STAY_ON.items():
        if not re.fullmatch(r"\d+|null", old := device.run(_limited(f"settings get {setting}")).stdout.strip()):
            continue
        back = f"settings delete {setting}" if old == "null" else f"settings put {setting} {old}"
        # Where the shell may not change a setting it has not, and there is nothing to undo.
        undo = f'{_limited(back)} || [ "$({_limited(f"settings get {setting}")})" = {old} ]'
        hold.change(_limited(f"settings put {setting} {value}"), undo)
