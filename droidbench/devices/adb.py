"""A phone, through an adb server."""

import contextlib
import socket
import struct
from collections.abc import Callable, Sequence

from droidbench.devices.adb_server import AdbServer, guarded, is_address
from droidbench.devices.adb_sync import Sync
from droidbench.devices.base import Bundle, Device, Disconnected, Shell
from droidbench.devices.pushing import missing_files, push_missing
from droidbench.errors import UsageError
from droidbench.progress import Reporter

_FRAME = struct.Struct("<BI")
_STDIN = 0


class _AdbShell(Shell):
    """Shell protocol v2, which has true exit codes. adbutils can only wait for all of its output."""

    def __init__(self, link: socket.socket, who: str) -> None:
        self._link, self._who, self._buffer = link, who, bytearray()

    def read(self, timeout_s: float) -> tuple[int, bytes] | None:
        while True:
            if len(self._buffer) >= _FRAME.size:
                kind, length = _FRAME.unpack_from(self._buffer)
                if len(self._buffer) >= (end := _FRAME.size + length):
                    data = bytes(self._buffer[_FRAME.size : end])
                    del self._buffer[:end]
                    return kind, data
            with guarded(self._who):
                self._link.settimeout(timeout_s)
                try:
                    received = self._link.recv(1 << 16)
                except (TimeoutError, BlockingIOError):
                    return None
                if not received:
                    raise EOFError
            self._buffer += received

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # the next read tells whether the script ended or the link did
            self._link.sendall(_FRAME.pack(_STDIN, len(data)) + data)

    def close(self) -> None:
        self._link.close()


class AdbDevice(Device):
    root = "/data/local/tmp/droidbench"
    is_phone = True

    def __init__(self, server: AdbServer, serial: str, id: str | None = None) -> None:
        super().__init__()
        self.server, self.serial, self.id = server, serial, id or serial
        self._who = f"The connection to {self.id}"

    def _open(self, service: str) -> socket.socket:
        self.pause(0)
        return self.server.open(f"host:transport:{self.serial}", service)

    def open_shell(self, script: str) -> Shell:
        try:
            return _AdbShell(self._open(f"shell,v2,raw:{script}"), self._who)
        except Disconnected as error:
            if error.message.endswith(": closed.") and self._too_old():
                raise UsageError(f"{self.id} has no shell protocol v2.", "Use Android 8 or later.") from None
            raise

    def _too_old(self) -> bool:
        return "shell_v2" not in self.server.ask(f"host-serial:{self.serial}:features")

    def sync(self) -> Sync:
        return Sync(self._open("sync:"), self._who)

    def place(self, bundles: Sequence[Bundle], reporter: Reporter) -> None:
        push_missing(self, self.sync, bundles, reporter)

    def has(self, bundles: Sequence[Bundle]) -> bool:
        return not missing_files(self, bundles)

    def list_files(self, folder: str) -> list[str]:
        with self.sync() as sync:
            return sync.list_files(folder)

    def read_file(self, path: str, write: Callable[[bytes], object]) -> None:
        with self.sync() as sync:
            sync.receive(path, write)

    def reconnect(self) -> None:
        self.server.start()
        if is_address(self.serial) and self.server.devices().get(self.serial) != "device":
            self.server.connect(self.serial)
