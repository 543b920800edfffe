"""Run one program on a device, under a deadline that the device itself keeps."""

import math
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from droidbench.devices import base
from droidbench.devices.base import EXIT, HEARTBEAT_S, SILENCE_S, STDERR, STDOUT, Device, Disconnected, script
from droidbench.devices.conditions import Sensors, busy_share
from droidbench.record.device import Conditions

MAX_OUTPUT_BYTES = 256 << 20
# Reading conditions starts processes on the phone, so a short launch is left in peace.
SAMPLE_EVERY_S = 5.0
_FRESH_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Finished:
    stdout: str
    stderr: str
    exit_status: int | None  # None: it was killed, for its deadline or the size of its output
    overflowed: bool
    wall_s: float
    ended: float  # by the monotonic clock
    services: str  # what dumpsys printed afterwards
    cache_was_warm: bool
    before: Conditions | None
    during: tuple[Conditions, ...]
    after: Conditions | None


def launch(
    device: Device,
    sensors: Sensors,
    argv: Sequence[str],
    *,
    timeout_s: float,
    kernel_cache: str | None = None,
    sample_every_s: float = SAMPLE_EVERY_S,
    previous: Finished | None = None,
) -> Finished:
    """Straight after a `previous` launch, its last word from Android's services is this one's first."""
    services = previous.services if previous and time.monotonic() - previous.ended < _FRESH_S else ""
    mark = f"@{secrets.token_hex(8)}"
    settings = (mark, math.ceil(timeout_s), SILENCE_S, device.scratch, kernel_cache or "", " ".join(sensors.files))
    source = script("readings launch", *settings, "read_files" if services else "conditions", *argv)
    start_line, streams = f"{mark} start\n".encode(), {STDOUT: bytearray(), STDERR: bytearray()}
    samples: list[Conditions] = []
    status, running = None, False
    opened = began = beaten = sampled = time.monotonic()
    with device.open_shell(source) as shell:
        while status is None and len(streams[STDOUT]) + len(streams[STDERR]) <= MAX_OUTPUT_BYTES:
            frame, now = shell.read(0.2), time.monotonic()
            if frame and frame[0] == EXIT:
                status = frame[1][0]
            elif frame:
                streams[frame[0]] += frame[1]
                if not running and start_line in streams[STDOUT]:
                    running, began, sampled = True, now, now
            elif now - began > timeout_s + base.ANSWER_S:
                raise Disconnected(f"{device.id} stopped answering.", "It may be frozen: restart it.")
            if device.stopping.is_set() and status is None:
                raise base.Stopped
            if now - beaten > HEARTBEAT_S:
                beaten = now
                shell.write(b"\n")
            if status is None and now - sampled > sample_every_s:  # also finds a frozen phone long before the deadline
                samples.append(sensors.read(device, round(now - began, 3)))
                sampled = time.monotonic()
    ended = time.monotonic()

    stdout, stderr = (data.decode(errors="replace") for data in streams.values())
    parts, numbers = {}, {}
    for piece in stdout.split(f"{mark} ")[1:]:
        heading, _, text = piece.partition("\n")
        name, _, number = heading.partition(" ")
        parts[name], numbers[name] = text, number
    if "abandoned" in parts:
        raise Disconnected(f"{device.id} heard nothing from this computer for {SILENCE_S} s, and ended the launch.")
    before, after = parts.get("before"), parts.get("exit") if "end" in parts else None
    return Finished(
        stdout=parts.get("start", ""),
        # bash names its own script when a program is killed.
        stderr=re.sub(r'(?m)^\S*bash: line \d+: +\d+ (.{1,60}?) +"\$@" 3<?>?&-$', r"\1", stderr),
        exit_status=int(numbers["exit"]) if "exit" in parts else None if "timeout" in parts else status,
        overflowed=status is None,
        wall_s=ended - opened,
        ended=ended,
        services="".join((after or "").partition("@@thermal")[1:]),
        cache_was_warm="warm" in parts,
        before=sensors.parse(before + services, 0.0) if before else None,
        during=tuple(samples),
        after=sensors.parse(after, round(ended - began, 3), busy_share(before or "", after)) if after else None,
    )
