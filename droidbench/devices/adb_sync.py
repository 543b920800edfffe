"""adb's file transfer. adbutils' own has no timeout, loses the reason for a refusal, and sends 4 kB at a time."""

import contextlib
import socket
import stat
import struct
from collections.abc import Callable
from typing import BinaryIO, Self

from droidbench.devices.adb_server import guarded
from droidbench.errors import Failed

_HEAD = struct.Struct("<4sI")
_CHUNK_BYTES = 64 * 1024  # the protocol's largest
_MODE = stat.S_IFREG | 0o755

NO_SPACE_CURE = "Free some space on the phone; `droidbench clean` removes droidbench's own files."


def refusal(what: str, reason: str) -> Failed:
    """The failure for something that the phone's file system refused."""
    message = f"{what}: {reason.strip().rstrip('.')}."
    if "No space" in reason or "uota" in reason:
        return Failed("no_space", message, NO_SPACE_CURE)
    return Failed("permission", message, "The shell must own /data/local/tmp/droidbench: remove it if root made it.")


class Sync:
    def __init__(self, link: socket.socket, who: str) -> None:
        self._link, self._reader, self._who = link, link.makefile("rb"), who

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._link.close()

    def _write(self, kind: bytes, data: bytes) -> None:
        with guarded(self._who):
            self._link.sendall(_HEAD.pack(kind, len(data)) + data)

    def _read(self, count: int) -> bytes:
        with guarded(self._who):
            if len(data := self._reader.read(count)) < count:
                raise EOFError
        return data

    def _reply(self, what: str) -> tuple[bytes, int]:
        kind, number = _HEAD.unpack(self._read(_HEAD.size))
        if kind == b"FAIL":
            raise refusal(what, self._read(number).decode(errors="replace"))
        return kind, number

    def send(self, source: BinaryIO, path: str, mtime: int, sent: Callable[[int], None]) -> None:
        """After a failure adbd reads on to the file's end, and only then hangs up."""
        self._write(b"SEND", f"{path},{_MODE}".encode())
        while chunk := source.read(_CHUNK_BYTES):
            self._write(b"DATA", chunk)
            sent(len(chunk))
        with contextlib.suppress(OSError):
            self._link.sendall(_HEAD.pack(b"DONE", mtime))
        self._reply("The phone refused a file")

    def receive(self, path: str, write: Callable[[bytes], object]) -> None:
        self._write(b"RECV", path.encode())
        while (reply := self._reply(f"Cannot read {path}"))[0] == b"DATA":
            write(self._read(reply[1]))

    def list_files(self, folder: str) -> list[str]:
        self._write(b"LIST", folder.encode())
        names: list[str] = []
        while True:
            kind, mode, _, _, length = struct.unpack("<4sIIII", self._read(20))
            if kind != b"DENT":
                return names
            name = self._read(length).decode(errors="replace")
            if stat.S_ISREG(mode):
                names.append(name)
