"""Windows' limit on a path, which Wine lacks. Windows' Python loads this as its sitecustomize."""

import errno
import os
import sys

LONGEST_FILE, LONGEST_FOLDER = 259, 247
PATHS_GIVEN = {"open": 1, "os.rename": 2, **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.scandir"), 1)}


def refuse_long_paths(event, arguments):
    for path in arguments[: PATHS_GIVEN.get(event, 0)]:
        if isinstance(path, str | os.PathLike):
            whole = os.path.abspath(path)  # noqa: PTH100
            if len(whole) > (LONGEST_FOLDER if event == "os.mkdir" else LONGEST_FILE) and whole[:4] != "\\\\?\\":
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), whole)


sys.addaudithook(refuse_long_paths)
