"""Paths as people type them, and as Windows needs them."""

import os
import re
import time
from pathlib import Path

WINDOWS = os.name == "nt"
_PAUSES_S = (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3, 4)


def typed_path(text: str | os.PathLike[str]) -> Path:
    """Expand ~, which a shell leaves alone after `--flag=`. Unlike Path.expanduser, leave an unknown ~name be."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def plain_name(name: str) -> str:
    """A file's name that no shell can misread."""
    return re.sub(r"^[-.]|[^A-Za-z0-9_.+-]", "_", name[-100:])


def rename(source: Path, target: Path) -> Path:
    """As Path.replace. Windows refuses while a virus scanner reads what was just written, so there it is retried."""
    for pause_s in _PAUSES_S if WINDOWS else ():
        try:
            return source.replace(target)
        except PermissionError:
            time.sleep(pause_s)
    return source.replace(target)


def unlimited(path: Path) -> Path:
    """The same path, in the form that Windows lets grow past 260 characters. Not for other programs or for messages."""
    text = os.path.abspath(path)  # noqa: PTH100
    if os.name != "nt" or text.startswith("\\\\?\\"):
        return path
    return Path(f"\\\\?\\UNC{text[1:]}" if text.startswith("\\\\") else f"\\\\?\\{text}")
