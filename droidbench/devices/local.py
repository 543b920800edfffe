"""This computer, as a device."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from droidbench.devices.base import EXIT, STDERR, STDOUT, Bundle, Device, Shell
from droidbench.errors import UsageError
from droidbench.progress import Reporter

LOCAL = "local"


class _LocalShell(Shell):
    def __init__(self, bash: str, script: str) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [bash, "-c", script], stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        assert self._process.stdout and self._process.stderr
        self._streams = selectors.DefaultSelector()
        self._streams.register(self._process.stdout, selectors.EVENT_READ, STDOUT)
        self._streams.register(self._process.stderr, selectors.EVENT_READ, STDERR)

    def read(self, timeout_s: float) -> tuple[int, bytes] | None:
        while self._streams.get_map() and (ready := self._streams.select(timeout_s)):
            stream = ready[0][0]
            if data := os.read(stream.fd, 1 << 16):
                return stream.data, data
            self._streams.unregister(stream.fileobj)
        # A program's own daemon may keep the pipes open after the shell has ended.
        status = self._process.poll() if self._streams.get_map() else self._process.wait()
        if status is None or (self._streams.get_map() and self._streams.select(0)):
            return None
        return EXIT, bytes([status if status >= 0 else 128 - status])

    def write(self, data: bytes) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(data)

    def close(self) -> None:
        with self._process, self._streams:
            if self._process.poll() is None:
                with contextlib.suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)


class LocalDevice(Device):
    id = LOCAL
    is_phone = False

    def __init__(self) -> None:
        super().__init__()
        bash = shutil.which("bash")
        if not bash or sys.platform == "win32":
            raise UsageError("`local` needs Linux or macOS, with bash.", "Use a phone, or run droidbench under WSL.")
        self._bash = bash
        self.root = f"{tempfile.gettempdir()}/droidbench-{uuid.uuid4().hex[:12]}"

    def open_shell(self, script: str) -> Shell:
        return _LocalShell(self._bash, script)

    def place(self, bundles: Sequence[Bundle], reporter: Reporter) -> None:
        """Link each file, so that programs see the same layout and safe names as on a phone."""
        Path(self.root).mkdir(mode=0o700, exist_ok=True)
        for bundle in bundles:
            for file in bundle.files:
                target = Path(self.folder(bundle), file.name)
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    if len(bundle.files) == 1:
                        target.symlink_to(file.source)
                    else:  # ONNX Runtime refuses weights that are behind a link
                        shutil.copy(file.source, target)

    def has(self, bundles: Sequence[Bundle]) -> bool:
        return all(Path(self.folder(bundle), file.name).exists() for bundle in bundles for file in bundle.files)

    def list_files(self, folder: str) -> list[str]:
        return [path.name for path in Path(folder).glob("*") if path.is_file()]

    def read_file(self, path: str, write: Callable[[bytes], object]) -> None:
        with Path(path).open("rb") as file:
            while chunk := file.read(1 << 20):
                write(chunk)

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)
