"""Paths as people type them."""

import os
from pathlib import Path


def typed_path(text: str | os.PathLike[str]) -> Path:
    """Expand ~, which a shell leaves alone after `--flag=`. Unlike Path.expanduser, leave an unknown ~name be."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
