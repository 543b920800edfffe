"""A model's format, and its files in the form that a program loads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from droidbench.models.binary import Binary
from droidbench.paths import plain_name
from droidbench.programs.base import Program
from droidbench.record.base import Notice
from droidbench.record.model import ModelInfo


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    title: str  # as `inspect` shows it
    noun: str  # as a sentence has it
    files: tuple[str, ...]  # patterns for its graph's file, in lower case
    read: Callable[[Binary, Path], ModelInfo]
    read_with_weights: Callable[[Binary, Path, Path | None], ModelInfo] | None = None  # if they can be named apart
    has_mark: Callable[[bytes], bool] = lambda head: False
    first_byte: int | None = None  # Protocol Buffers have no mark, so their first field is the best hint
    converts_to: str | None = None  # the format that the runtime loads, if it is another


@dataclass(frozen=True, kw_only=True)
class Loadable:
    """Files go by plain names on a device, since benchmark programs hand paths to shells."""

    files: Mapping[str, Path]
    model: str  # the one to load; empty for their folder
    params: str | None = None
    data: tuple[str, ...] = ()  # those that it is fed
    is_converted: bool = False
    converter: Program | None = None  # it is raw, and this converts it on the device first
    notices: tuple[Notice, ...] = ()  # of a change that the user should know of


def as_given(info: ModelInfo, name: str | None = None) -> Loadable:
    graph, files = Path(info.path), list(map(Path, info.files))
    if graph.is_dir():
        return Loadable(files={file.relative_to(graph).as_posix(): file for file in files}, model="")
    weights = {file.relative_to(graph.parent).as_posix(): file for file in files if file != graph}
    name = name or (plain_name(graph.name) if info.format == "opaque" else f"model.{info.format}")
    name = graph.name if name in weights else name
    return Loadable(files={name: graph, **weights}, model=name)
