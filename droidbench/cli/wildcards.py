"""Expand * and ? in paths, which Windows' shells leave to each program."""

import glob
import os
from collections.abc import Iterable, Sequence
from typing import Any

_PATHS = ("FILE", "PATH", "FOLDER", "DIR", "MODEL", "RUN", "[NAME=]FILE.npy")  # how options that take one show it


def expanded(words: Sequence[str], parameters: Iterable[Any]) -> list[str]:
    """A command's words. The value of any other option stays as typed, since it may be bound for the phone's shell."""
    with_values = [each for each in parameters if each.param_type_name == "option" and not each.is_flag]
    take_text = {flag for each in with_values if each.metavar not in _PATHS for flag in each.opts}
    return [
        match
        for previous, word in zip(["", *words], words, strict=False)
        for match in ([word] if previous in take_text or word.startswith("-") else _matches(word))
    ]


def _matches(word: str) -> list[str]:
    """Brackets are common in Windows' file names, and are no wildcard there."""
    pattern = os.path.expanduser(word).replace("[", "[[]")  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True)) or [word]  # noqa: PTH207
