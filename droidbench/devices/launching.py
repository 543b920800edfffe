"""Run one program on a device, under a deadline that the device itself keeps."""

import math
import re
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from droidbench.devices import base
from droidbench.devices.base import EXIT, HEARTBEAT_S, SILENCE_S, STDERR, STDOUT, Device, Disconnected, mask, script
from droidbench.devices.conditions import SERVICES, Sensors, busy_share, with_paging
from droidbench.record.device import Conditions

MAX_OUTPUT_BYTES = 256 << 20
# Reading conditions starts processes on the phone, so a short launch is left in peace.
SAMPLE_EVERY_S = 5.0
_SAMPLES_A_STATUS = 4  # asking a service takes up to 0.1 s of the phone's time, so most samples read files alone
_FRESH_S = 0.5
_LINGER_S = 0.5
_MARKS = re.compile(rb"(@[0-9a-f]{16}) (\w+)[^@\n]*\n")


@dataclass(frozen=True, kw_only=True)
class Finished:
    stdout: str
    stderr: str
    exit_status: int | None  # None: it was killed, for its deadline or the size of its output, or never started
    overflowed: bool
    cores_refused: bool
    wall_s: float
    ended: float  # by the monotonic clock
    services: str  # what dumpsys printed afterwards
    cache_was_warm: bool
    before: Conditions | None
    during: tuple[Conditions, ...]
    after: Conditions | None


class _Transcript:
    """What the script has printed so far, and when each of its marks came."""

    def __init__(self) -> None:
        self.mark = f"@{secrets.token_hex(8)}"
        self.streams = {STDOUT: bytearray(), STDERR: bytearray()}
        self.times = {"opened": time.monotonic()}

    def add(self, stream: int, data: bytes) -> None:
        start = max(0, len(self.streams[stream]) - 64)  # a mark may be split between frames
        self.streams[stream] += data
        for found in _MARKS.finditer(self.streams[stream], start):
            if found[1].decode() == self.mark:
                self.times.setdefault(found[2].decode(), time.monotonic())

    @property
    def is_running(self) -> bool:
        return "start" in self.times and self.times.keys().isdisjoint(("exit", "timeout", "over"))

    @property
    def over_since(self) -> float | None:
        """When the end had been said on both streams. Either may come first."""
        last = self.times.keys() & {"end", "timeout", "abandoned", "refused"}
        return max(self.times[mark] for mark in ("over", *last)) if last and "over" in self.times else None

    @property
    def overflowed(self) -> bool:
        return sum(map(len, self.streams.values())) > MAX_OUTPUT_BYTES

    def parts(self) -> dict[str, tuple[str, str]]:
        """For each mark on stdout, the rest of its line and the text that follows."""
        pieces = self.streams[STDOUT].decode(errors="replace").split(f"{self.mark} ")[1:]
        lines = (piece.partition("\n") for piece in pieces)
        return {head.partition(" ")[0]: (head.partition(" ")[2], text) for head, _, text in lines}

    def errors(self) -> str:
        text = self.streams[STDERR].decode(errors="replace").partition(f"{self.mark} over")[0]
        # bash names its own script when a program is killed.
        return re.sub(r'(?m)^\S*bash: line \d+: +\d+ (.{1,60}?) +"\$@" 3<?>?&-$', r"\1", text)


def launch(
    device: Device,
    sensors: Sensors,
    argv: Sequence[str],
    *,
    timeout_s: float,
    kernel_cache: str | None = None,
    cores: Sequence[int] = (),
    spare_cores: Sequence[int] = (),
    on_battery: bool = False,
    sample_every_s: float = SAMPLE_EVERY_S,
    previous: Finished | None = None,
    follow: Callable[[bytes], None] | None = None,
) -> Finished:
    """`cores` are woken first, and samples are taken on `spare_cores`. `on_battery` samples the gauge, for energy.

    Straight after a `previous` launch, its last word from Android's services is this one's first. `follow` is given
    its stdout as that comes.
    """
    services = previous.services if previous and time.monotonic() - previous.ended < _FRESH_S else ""
    said, samples, status = _Transcript(), list[Conditions](), None
    source = script(
        "readings launch",
        *(said.mark, math.ceil(timeout_s), SILENCE_S, device.scratch, kernel_cache or "", mask(cores)),
        *(" ".join(sensors.files), sensors.asking(() if services else SERVICES), sensors.asking(), *argv),
    )
    beaten = sampled = said.times["opened"]
    with device.open_shell(source) as shell:
        while status is None and not said.overflowed:
            frame, now = shell.read(0.2), time.monotonic()
            if frame and frame[0] == EXIT:
                status = frame[1][0]
            elif frame:
                said.add(*frame)
                if follow and frame[0] == STDOUT:
                    follow(frame[1])
            elif said.over_since is None and now - max(said.times.values()) > _longest_s(said, timeout_s):
                raise Disconnected(f"{device.id} stopped answering.", "It may be frozen: restart it.")
            if status is None and said.over_since is not None and now - said.over_since > _LINGER_S:
                device.run(f'{script("strays", device.scratch)}\nend_strays "$1"')
                break
            if device.stopping.is_set() and status is None:
                raise base.Stopped
            if now - beaten > HEARTBEAT_S:
                beaten = now
                shell.write(b"\n")
            # This also finds a frozen phone long before the deadline.
            if status is None and said.is_running and now - max(sampled, said.times["start"]) > sample_every_s:
                is_due = (len(samples) + 1) % _SAMPLES_A_STATUS == 0
                asks_screen = (len(samples) + 1) % max(1, int(SAMPLE_EVERY_S / sample_every_s)) == 0
                wanted = ("thermal",) * is_due + ("power",) * asks_screen + ("battery", "current") * on_battery
                samples.append(sensors.read(device, round(now - said.times["start"], 3), wanted, spare_cores))
                sampled = time.monotonic()
    if "abandoned" in said.times:
        raise Disconnected(f"{device.id} heard nothing from this computer for {SILENCE_S} s, and ended the launch.")
    return _finished(said, sensors, status, services, samples)


def _longest_s(said: _Transcript, timeout_s: float) -> float:
    """How long the next mark may take."""
    return base.ANSWER_S + (timeout_s if said.is_running else len(SERVICES) * base.PATIENCE_S)


def _finished(
    said: _Transcript, sensors: Sensors, status: int | None, services: str, samples: Sequence[Conditions]
) -> Finished:
    ended, parts, times = time.monotonic(), said.parts(), said.times
    before, (exit_status, after) = parts.get("before", ("", ""))[1], parts.get("exit", ("", ""))
    after = after if "end" in parts else ""
    for text in (before, after):
        sensors.note_silences(text)
    ran_s = times.get("exit", ended) - times.get("start", ended)
    last = sensors.parse(after, round(ran_s, 3), busy_share(before, after))
    return Finished(
        stdout=parts.get("start", ("", ""))[1],
        stderr=said.errors(),
        exit_status=int(exit_status) if exit_status else None if parts.keys() & {"timeout", "refused"} else status,
        overflowed=said.overflowed,
        cores_refused="refused" in parts,
        wall_s=ended - times["opened"],
        ended=ended,
        services="".join(after.partition("@@files")[2].partition("@@")[1:]),
        cache_was_warm="warm" in parts,
        before=sensors.parse(before + services, 0.0) if before else None,
        during=tuple(samples),
        after=with_paging(last, before, after, sensors.page_bytes) if after else None,
    )
