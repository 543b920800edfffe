"""What is typed for a model's inputs: the forms of --input, and which input each name means."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.plan.toml_file import suggestion
from droidbench.record.model import ModelInfo, by_name
from droidbench.text import count_of

_NUMBER = r"\s*(?:[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|true|false)\s*"
_NUMBERS = re.compile(rf"\[?{_NUMBER}(?:[,\uff0c]{_NUMBER})*\]?", re.IGNORECASE)


def split_input(text: str, folder: Path = Path()) -> tuple[str | None, str | list[str]]:
    """Split `[NAME=]FILE` or `[NAME=]1,2,3` into the name, and the path or the numbers. A file that exists is one."""
    name, equals, data = text.partition("=")
    if not equals or os.path.exists(folder / text):  # noqa: PTH110  Path.exists raises for a long list of numbers
        name, data = "", text
    is_inline = _NUMBERS.fullmatch(data) and not os.path.isfile(folder / data)  # noqa: PTH113
    return name or None, re.findall(r"[^][,\uff0c\s]+", data.lower()) if is_inline else data


def located_input(text: str, folder: Path, locate: Callable[[str], Path]) -> str:
    """The same, with an absolute path."""
    name, data = split_input(text, folder)
    return f"{name or ''}={locate(data).absolute()}".removeprefix("=") if isinstance(data, str) else text


def is_elsewhere(name: str | None, info: ModelInfo) -> bool:
    """Whether it is an input of another of the model's signatures, and not of this one."""
    others = (by_name(each.inputs) for each in info.signatures)
    return bool(info.signature) and name not in by_name(info.inputs) and any(name in each for each in others)


def assign(names: Sequence[str | None], info: ModelInfo, what: str) -> list[int]:
    """The position of the input that each given thing is for. Those without a name take the others in order."""
    known, meant = [tensor.name for tensor in info.inputs], by_name(info.inputs)
    names = [meant[name].name if name and name in meant else name for name in names]
    for name in filter(None, names):
        if name not in known:
            raise UsageError(f"{info.name} has no input named {name!r}.", suggestion(name, meant))
        if names.count(name) > 1:
            raise UsageError(f"The input {name} is given two {what}.", "Keep one.")
    if len(names) > len(known):
        message = f"{len(names)} {what} are given, and {info.name} has {count_of(len(known), 'input')}."
        raise UsageError(message, "`droidbench inspect` lists its inputs.")
    others = (position for position, name in enumerate(known) if name not in names)
    return [known.index(name) if name else next(others) for name in names]
