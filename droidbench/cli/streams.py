"""stdout and stderr, when they lead to a file or a pipe."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_READER_HAS_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)  # the last is Windows' word for it


class _Outlet(io.FileIO):
    """Drops what nobody reads any more, as after `| head -1`: a run is worth more than its messages."""

    broken = False

    def write(self, data: Any) -> int:
        try:
            if not self.broken:
                return super().write(data)
        except OSError as error:
            self.broken = True  # so a full disk is reported once, and not again by the flush at exit
            if error.errno not in _READER_HAS_GONE:
                raise
        return memoryview(data).nbytes


def prepare() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO | None) -> TextIO:
    if isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(errors="replace")
        return stream
    # Windows would write its ANSI code page, which lacks most of the world's letters.
    encoding = stream.encoding if stream and os.environ.get("PYTHONIOENCODING") else "utf-8"
    outlet = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")  # as after `>&-`
    return io.TextIOWrapper(io.BufferedWriter(outlet), encoding, errors="replace", line_buffering=True)
