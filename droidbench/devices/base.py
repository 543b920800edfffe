"""The one interface to a phone or this computer."""

import functools
import hashlib
import math
import shlex
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from droidbench.errors import Failed
from droidbench.progress import Reporter
from droidbench.record.device import DeviceFacts
from droidbench.shipped import shipped

if TYPE_CHECKING:
    from droidbench.devices.launching import Finished
    from droidbench.devices.probing import Probe

STDOUT, STDERR, EXIT = 1, 2, 3  # the frames of adb's shell protocol
# A phone that says nothing for this long to a simple request is frozen.
ANSWER_S = 25.0
PATIENCE_S = 4  # for one of Android's services; all that a reading asks must fit into ANSWER_S
# A script on the phone ends when it has heard no heartbeat for SILENCE_S.
HEARTBEAT_S, SILENCE_S = 5.0, 45
_SAMPLES_A_DURATION = 120


class Disconnected(Failed):
    """The way to the phone is lost. Unlike other failures this may pass, so it is retried."""

    def __init__(
        self, message: str, hint: str = "Check the cable or network, and that `adb devices` lists it."
    ) -> None:
        super().__init__("disconnected", message, hint)


class Tampered(Disconnected):
    """Files have gone from a device that still answers. It is retried in the same way."""


class Stopped(Exception):
    """The run is being ended from another thread."""


@dataclass(frozen=True)
class File:
    name: str  # within its bundle, with forward slashes
    source: Path
    sha256: str
    size: int


@dataclass(frozen=True)
class Bundle:
    """Files that go to a device together, into a folder that is named for their content."""

    files: tuple[File, ...]

    @functools.cached_property
    def key(self) -> str:
        return hashlib.sha256(repr([(file.name, file.sha256) for file in self.files]).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Reply:
    stdout: str
    stderr: str
    status: int

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).strip()


class Shell(ABC):
    """A script that is running on a device. Closing it hangs up."""

    @abstractmethod
    def read(self, timeout_s: float) -> tuple[int, bytes] | None:
        """The next frame, or None if there is none in time. An EXIT frame, of one byte, is the last."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Device(ABC):
    id: str
    root: str  # the folder under which all that droidbench puts on the device lies
    is_phone: bool
    probe: "Probe"  # once it has been surveyed
    failure: Failed | None = None  # it could not be probed, so `probe` has its name alone
    previous: "Finished | None" = None  # its last launch, while the readings after that still hold

    def __init__(self) -> None:
        self.stopping = threading.Event()

    @abstractmethod
    def open_shell(self, script: str) -> Shell:
        """Start a script in a process group of its own, with its stdin open."""

    @abstractmethod
    def place(self, bundles: Sequence[Bundle], reporter: Reporter) -> None:
        """See that each bundle is whole in its folder."""

    @abstractmethod
    def has(self, bundles: Sequence[Bundle]) -> bool:
        """Whether they are still as they were placed."""

    @abstractmethod
    def list_files(self, folder: str) -> list[str]: ...

    @abstractmethod
    def read_file(self, path: str, write: Callable[[bytes], object]) -> None: ...

    def launch(
        self,
        argv: Sequence[str],
        timeout_s: float,
        *,
        kernel_cache: str | None = None,
        cores: Sequence[int] = (),
        duration_s: float | None = None,
        follow: Callable[[bytes], None] | None = None,
    ) -> "Finished":
        """Run a program from the shell, with readings before, during and after."""
        from droidbench.devices.launching import SAMPLE_EVERY_S, launch

        battery = ((self.previous and self.previous.after) or self.probe.conditions).battery
        self.previous = launch(
            self,
            self.probe.sensors,
            argv,
            timeout_s=timeout_s,
            kernel_cache=kernel_cache,
            cores=cores if self.is_phone and "taskset" not in self.facts.missing_tools else (),
            spare_cores=[cpu for cluster in self.facts.clusters for cpu in cluster.cpus if cores and cpu not in cores],
            on_battery=battery.plugged is False,
            previous=self.previous,
            follow=follow,
            sample_every_s=min(SAMPLE_EVERY_S, max(1, (duration_s or math.inf) / _SAMPLES_A_DURATION)),
        )
        return self.previous

    def reconnect(self) -> None:  # noqa: B027
        """Try once to mend a lost connection."""

    def close(self) -> None:  # noqa: B027
        """Let go of whatever the device holds on this computer."""

    @property
    def facts(self) -> DeviceFacts:
        return self.probe.facts

    @property
    def scratch(self) -> str:
        return f"{self.root}/scratch"

    def folder(self, bundle: Bundle) -> str:
        return f"{self.root}/files/{bundle.key}"

    def pause(self, seconds: float) -> None:
        """Sleep, unless the run is being ended."""
        if self.stopping.wait(seconds):
            raise Stopped

    def run(self, script: str, timeout_s: float | None = None) -> Reply:
        """Run a short script to its end."""
        timeout_s = timeout_s or ANSWER_S
        deadline = time.monotonic() + timeout_s
        streams = {STDOUT: bytearray(), STDERR: bytearray()}
        with self.open_shell(script) as shell:
            while time.monotonic() < deadline:
                self.pause(0)
                if frame := shell.read(0.2):
                    if frame[0] == EXIT:
                        stdout, stderr = (data.decode(errors="replace") for data in streams.values())
                        return Reply(stdout, stderr, frame[1][0])
                    streams[frame[0]] += frame[1]
        raise Disconnected(f"{self.id} gave no answer for {timeout_s:.0f} s.", "It may be frozen: restart it.")


def mask(cores: Sequence[int]) -> str:
    """Cores as taskset takes them: bare hex."""
    return f"{sum(1 << core for core in cores):x}" if cores else ""


@functools.cache
def _source(name: str) -> str:
    lines = (line.strip() for line in (shipped("device_scripts") / f"{name}.sh").read_text("utf-8").splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def script(names: str, *arguments: object) -> str:
    """Scripts of device_scripts/, with their arguments quoted. They are sent whole, so a full phone runs them too."""
    return "\n".join([shlex.join(["set", "--", *map(str, arguments)]), *map(_source, names.split())])
