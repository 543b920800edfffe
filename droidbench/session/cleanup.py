"""Remove droidbench's own files from phones."""

import re
import shlex
from collections.abc import Sequence

from droidbench.devices.adb_sync import refusal
from droidbench.devices.base import Device
from droidbench.devices.holding import Hold
from droidbench.errors import DroidbenchError, UsageError
from droidbench.prepare import attached
from droidbench.progress import Reporter
from droidbench.record.base import Frozen

# The lock's file stays: without it, a second user could lock a new one while the first still holds the old.
_OURS = ("files", "kernels", "incoming", "scratch")


class Freed(Frozen, frozen=True, kw_only=True):
    id: str
    bytes: int = 0
    error: str | None = None


def _clean(device: Device, dry_run: bool) -> Freed:
    folders = shlex.join(f"{device.root}/{name}" for name in _OURS)
    try:
        kilobytes = re.findall(r"(?m)^(\d+)\s", device.run(f"du -sk {folders}", timeout_s=120).stdout)
        if not dry_run and not device.run(f"[ -e {device.root} ]").status:
            hold = Hold(device)  # which also puts back the settings that a dead run left
            try:
                reply = device.run(f"rm -rf {folders}", timeout_s=300)
            finally:
                restored = hold.release()
            if reply.status:
                raise refusal(f"Cannot clean {device.id}", reply.text)
            if not restored:
                raise DroidbenchError(f"The settings of {device.id} cannot be put back.", "Restart it.")
    except DroidbenchError as error:
        return Freed(id=device.id, error=str(error))
    return Freed(id=device.id, bytes=sum(map(int, kilobytes)) * 1024)


def clean_phones(names: Sequence[str], addresses: Sequence[str], dry_run: bool, reporter: Reporter) -> list[Freed]:
    """With no phone named, those that are attached, if any."""
    try:
        devices, left_out = attached.select_or_all(names, addresses, reporter)
    except UsageError as error:
        if names or addresses:
            raise
        devices, left_out = [], [f"No phone was cleaned. {error.message}"]
    for sentence in left_out:
        reporter.say(sentence)
    return attached.in_parallel(lambda device: _clean(device, dry_run), [each for each in devices if each.is_phone])
