"""An adb server: where it is, what is attached to it, and connections to it."""

import os
import re
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from adbutils import AdbConnection, AdbError, adb_path

from droidbench.devices import base
from droidbench.devices.base import Disconnected
from droidbench.errors import Unavailable, UsageError

DEFAULT_PORT = 5037
MAX_REQUEST_BYTES = 65_000  # a request's length is four hexadecimal digits
_ADDRESS = re.compile(r"(?P<host>[^\s:@]+|\[[^\]]+\]):(?P<port>[0-9]{1,5})")
_CURES = {
    "unauthorized": "Unlock the phone and accept its USB debugging prompt. If there is none, plug it in again.",
    "authorizing": "Unlock the phone and accept its USB debugging prompt.",
    "offline": "Plug it in again, or run `adb reconnect offline`. Over Wi-Fi, repeat `adb connect`.",
    "no permissions": "Install Android's udev rules, join the plugdev group, then plug it in again.",
}


def cure(state: str) -> str:
    return _CURES.get(state, "Let the phone start Android, with USB debugging on.")


def is_address(text: str) -> bool:
    found = _ADDRESS.fullmatch(text)
    return bool(found and 0 < int(found["port"]) < 65536)


def installed_adb() -> str:
    try:
        return str(adb_path())
    except AdbError:
        raise Unavailable(
            "adb is not installed.", "Put Android's platform-tools on PATH, or run: droidbench toolchain fetch adb"
        ) from None


class _Connection(AdbConnection):  # type: ignore[misc]
    def _safe_connect(self) -> socket.socket:
        # adbutils answers a refusal by starting a server here, even when the address is another computer's.
        link: socket.socket = self._create_socket()
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.settimeout(base.ANSWER_S)
        return link


@dataclass(frozen=True)
class AdbServer:
    host: str
    port: int
    # Gives the adb that may start this server. None for one that may be a tunnel to another computer.
    starter: Callable[[], str] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str, source: str = "--adb-server") -> "AdbServer":
        if not is_address(text):
            raise UsageError(f"{source} gives {text!r}, which is not HOST:PORT.", "Write it like localhost:5038.")
        host, _, port = text.rpartition(":")
        return cls(host, int(port))

    @classmethod
    def from_environment(cls, starter: Callable[[], str]) -> "AdbServer":
        variables = os.environ
        if address := variables.get("ADB_SERVER_SOCKET"):
            host, _, port = address.removeprefix("tcp:").rpartition(":")
        else:
            host = variables.get("ANDROID_ADB_SERVER_ADDRESS") or variables.get("ANDROID_ADB_SERVER_HOST", "")
            port = variables.get("ANDROID_ADB_SERVER_PORT") or str(DEFAULT_PORT)
        server = cls.parse(f"{host or '127.0.0.1'}:{port}", "ADB_SERVER_SOCKET or ANDROID_ADB_SERVER_PORT")
        return server if host else cls(server.host, server.port, starter)

    def _connect(self) -> _Connection:
        try:
            return _Connection(self.host, self.port)
        except (AdbError, UnicodeError):
            raise Disconnected(
                f"No adb server answers at {self}.", "Start it there with `adb start-server`, and check the SSH tunnel."
            ) from None

    def start(self) -> None:
        """Start the server, if it is this computer's own and is not running."""
        if not self.starter:
            return
        try:
            self._connect().conn.close()
        except Disconnected:
            adb, quiet = self.starter(), subprocess.DEVNULL
            try:
                subprocess.run(
                    [adb, "-P", str(self.port), "start-server"], stdin=quiet, stdout=quiet, stderr=quiet, timeout=30
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise Unavailable(
                    f"{adb} cannot start a server: {error}.", "Check ADBUTILS_ADB_PATH and PATH."
                ) from None

    def open(self, *requests: str) -> socket.socket:
        """Connect, and have each request accepted in turn. Close the socket itself: adbutils sleeps on closing."""
        if any(len(request.encode()) > MAX_REQUEST_BYTES for request in requests):
            raise UsageError("The phone's command line is over 60 kB.", "Pass fewer or shorter arguments.")
        connection = self._connect()
        link: socket.socket = connection.conn
        try:
            with guarded(f"The adb server at {self}"):
                for request in requests:
                    connection.send_command(request)
                    connection.check_okay()
        except BaseException:
            link.close()
            raise
        return link

    def ask(self, request: str) -> str:
        with self.open(request) as link, guarded(f"The adb server at {self}"), link.makefile("rb") as reply:
            return reply.read(int(reply.read(4), 16)).decode(errors="replace")

    def devices(self) -> dict[str, str]:
        """Each serial's state, those that cannot be used included."""
        return parse_devices(self.ask("host:devices"))

    def connect(self, address: str) -> str:
        """Do as `adb connect`, and return its message, which is all that tells of a failure."""
        return self.ask(f"host:connect:{address}").strip()


def parse_devices(text: str) -> dict[str, str]:
    rows = (line.rpartition("\t") for line in text.splitlines())
    return {serial: re.split(r" \(|;", state)[0].strip() for serial, _, state in rows if serial}


@contextmanager
def guarded(who: str) -> Iterator[None]:
    """Turn the many ways in which a link fails into Disconnected."""
    try:
        yield
    except (AdbError, OSError, EOFError, ValueError) as error:
        reason = (str(error).strip().splitlines() or ["the connection was closed"])[0]
        raise Disconnected(f"{who} failed: {reason.rstrip('.')}.") from None
