"""More cores than this machine has. The phone's calls for affinity are answered here, through seccomp.

Whatever the answer, everything runs on the machine's own cores. A thread's mask is kept in its timer slack, which the
kernel hands on to new threads and processes as it does a real mask.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import queue
import select
import struct
import threading
from pathlib import Path

from tests.testphone.cache import Failure

SET, GET, SECCOMP = 203, 204, 317  # x86-64's numbers; qemu passes an arm64 program's calls on as these
RECEIVE, SEND = 0xC0502100, 0xC0182101
ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000
PLAIN_SLACK_NS = 50_000
libc = ctypes.CDLL(None, use_errno=True)


def _listen():
    """Have this thread's future children ask us."""
    code = [(0x20, 0, 0, 0), (0x15, 2, 0, SET), (0x15, 1, 0, GET), (0x06, 0, 0, ALLOW), (0x06, 0, 0, NOTIFY)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
    listener = libc.syscall(SECCOMP, 1, 8, struct.pack("HP", len(code), ctypes.addressof(program)))
    if listener < 0:
        raise Failure(f"cannot answer for the phone's cores: {os.strerror(ctypes.get_errno())}")
    return listener


def _threads_beside(caller):
    """The phone's threads: their numbers there and here, and their states."""
    space = Path(f"/proc/{caller}/ns/pid").readlink()
    for task in Path("/proc").glob("[0-9]*/task/*"):
        with contextlib.suppress(OSError):
            if (task / "ns/pid").readlink() == space:
                status = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
                yield int(status["NSpid"].split()[-1]), int(task.name), status["State"].split()[0]


class Cores:
    def __init__(self, character, folder):
        self._character, self._folder = character, folder
        self._all = (1 << character.cores) - 1
        self._session, self._asleep = None, 0

    def start(self, launch):
        """Call `launch`, which starts the phone, and answer its processes for as long as there are any."""
        result = queue.Queue()

        def serve():
            try:
                listener = _listen()
                result.put(launch())
            except (Failure, OSError) as error:
                result.put(error)
                return
            while select.select([listener], [], []):
                with contextlib.suppress(OSError):  # the caller was killed
                    self._answer(listener)

        threading.Thread(target=serve, daemon=True).start()
        if isinstance(process := result.get(), Exception):
            raise process
        return process

    def _answer(self, listener):
        request = bytearray(80)
        fcntl.ioctl(listener, RECEIVE, request)
        key, caller, _, call, _, _, thread, size, address = struct.unpack_from("QIIiIQQQQ", request)
        try:
            if thread & 0xFFFFFFFF:
                [thread] = (ours for theirs, ours, _ in _threads_beside(caller) if theirs == thread & 0xFFFFFFFF)
            slack = Path(f"/proc/{thread or caller}/timerslack_ns")
            with Path(f"/proc/{caller}/mem").open("r+b", buffering=0) as memory:
                memory.seek(address)
                if call == GET:
                    value = memory.write(struct.pack("Q", int(slack.read_text()) - PLAIN_SLACK_NS or self._all))
                else:
                    wanted = int.from_bytes(memory.read(min(size, 8)), "little")
                    slack.write_text(str(PLAIN_SLACK_NS + self._granted(caller, wanted)))
                    value = 0
            reply = (value, 0)
        except (OSError, ValueError) as error:
            reply = (0, -getattr(error, "errno", errno.ESRCH))
        fcntl.ioctl(listener, SEND, struct.pack("QqiI", key, *reply, 0))

    def _granted(self, caller, wanted):
        """As Linux does, it narrows a mask without a word, and refuses one that has nothing left."""
        if (session := os.getsid(caller)) != self._session:  # each launch finds the cores parked again
            self._session, self._asleep = session, sum(1 << cpu for cpu in self._character.parked)
        elif self._asleep and any(state == "R" and ours != caller for _, ours, state in _threads_beside(caller)):
            self._asleep = 0
        granted = wanted & self._all & ~self._asleep & ~sum(1 << cpu for cpu in self._character.refused)
        if not granted:
            raise OSError(errno.EINVAL, "no core is left")
        for policy, khz in self._character.caps_under_load.items():
            (self._folder / f"sys/devices/system/cpu/cpufreq/policy{policy}/scaling_max_freq").write_text(f"{khz}\n")
        return granted
