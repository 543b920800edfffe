"""The way back from a change to a phone's settings. It is written on the phone first, and the phone's lock takes it."""

import shlex

from droidbench.devices.adb_sync import refusal
from droidbench.devices.base import Device


def note_undo(device: Device, command: str) -> None:
    """The newest change is undone first, and one that fails does not hold up the others."""
    step, undo = shlex.quote(f"( {command} ) || failed=1"), f"{device.root}/undo"
    reply = device.run(
        f"{{ printf '%s\\n' {step} && {{ cat {undo} 2>/dev/null || echo 'exit $failed'; }}; }} >{undo}.new"
        f" && {{ fsync {undo}.new 2>/dev/null; mv -f {undo}.new {undo}; }}"
    )
    if reply.status:
        raise refusal("The phone's settings were left alone, since their way back cannot be saved", reply.text)
