"""The commit of the git checkout that a run is made in."""

import subprocess

_TIMEOUT_S = 10


def commit() -> str | None:
    """Its short hash, with `-dirty` if a tracked file has changed. None outside a checkout, or without git."""
    words = ["git", "describe", "--always", "--dirty", "--abbrev=10", "--exclude=*"]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip() or None
