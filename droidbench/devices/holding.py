"""The lock on a phone, which keeps two users from timing on it at once, and undoes what its holder changed."""

import contextlib
import getpass
import os
import re
import shlex
import socket
import threading
import time
from datetime import datetime

from droidbench.devices import base
from droidbench.devices.adb_sync import refusal
from droidbench.devices.base import EXIT, HEARTBEAT_S, SILENCE_S, Device, Disconnected, Reply, script
from droidbench.errors import Failed


class Busy(Failed):
    def __init__(self, device_id: str, holder: str) -> None:
        super().__init__(
            "permission",
            f"{device_id} is in use by {holder or 'another droidbench'}.",
            "Try again when it is free; `run --wait-lock 30m` waits for that.",
        )
        ours = re.fullmatch(rf"{re.escape(_process())}, as (.+), since .*", holder)
        # The id under which this very process holds the phone, if it is attached twice, as by USB and Wi-Fi.
        self.twin = ours[1] if ours and ours[1] != device_id else None


def _process() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "someone"
    return f"{user}@{socket.gethostname()} (process {os.getpid()}"


def _holder(device: Device) -> str:
    since = datetime.now().astimezone().isoformat(sep=" ", timespec="seconds")
    return f"{_process()}, as {device.id}, since {since})"


class Hold:
    """Held by an open connection, so it frees itself, and restores the phone, when its holder dies."""

    def __init__(self, device: Device) -> None:
        self._device, self._released, self._lock = device, threading.Event(), threading.Lock()
        self._shell = device.open_shell(script("strays hold", device.root, SILENCE_S, _holder(device)))
        try:
            said = self._listen(until="@@held")
            if "@@busy" in said:
                raise Busy(device.id, said.partition("@@busy")[2].strip())
            if "@@held" not in said:
                raise refusal(f"Cannot lock {device.id}", said)
        except BaseException:
            self._shell.close()
            raise
        threading.Thread(target=self._beat, daemon=True).start()

    def _listen(self, until: str | None = None) -> str:
        said, deadline = "", time.monotonic() + base.ANSWER_S
        while not (until and until in said):
            frame = self._shell.read(1)
            if frame and frame[0] == EXIT:
                break
            if time.monotonic() > deadline:
                raise Disconnected(f"{self._device.id} stopped answering.", "It may be frozen: restart it.")
            said += frame[1].decode(errors="replace") if frame else ""
        return said

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_S):
            with self._lock:
                self._shell.write(b"\n")

    def change(self, command: str, undo: str) -> Reply:
        """Change a setting. The phone first saves `undo`, which it runs when the lock is let go."""
        line = shlex.join((command, undo)).replace("\n", r"'$'\n''")
        with self._lock:
            self._shell.write(f"{line}\n".encode())
            said, done, _ = self._listen(until="@@done").partition("@@done")
        if not done:
            raise self._lapsed()
        if "@@unsaved" in said:
            reason = said.partition("@@unsaved")[0]
            raise refusal("The phone's settings were left alone, since their way back cannot be saved", reason)
        text, _, status = said.rpartition("@@status")
        return Reply(text, "", int(status))

    def _lapsed(self) -> Disconnected:
        return Disconnected(f"The lock on {self._device.id} lapsed.")

    def check(self) -> None:
        """Raise Disconnected if the lock has lapsed, as it does while this computer sleeps."""
        with self._lock:
            if self._shell.read(0):
                raise self._lapsed()

    def drop(self) -> None:
        """Hang up, and leave the phone to tidy itself."""
        self._released.set()
        with self._lock:
            self._shell.close()

    def release(self) -> bool:
        """Wait for the phone to be restored, and return whether that is known to have worked."""
        self._released.set()
        restored = False
        with self._lock, self._shell, contextlib.suppress(Disconnected):
            self._shell.write(b"release\n")
            restored = "@@unrestored" not in self._listen()
        return restored
