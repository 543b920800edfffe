"""The weights files that a graph names."""

from pathlib import Path, PureWindowsPath

from droidbench.errors import UsageError
from droidbench.models.binary import Malformed


def beside(graph: Path, name: str) -> Path:
    """Find a file that the graph names. It is pushed to phones, so it must lie within the graph's folder."""
    relative = PureWindowsPath(name)  # knows both separators, and drives
    if not relative.parts or relative.anchor or ".." in relative.parts:
        raise Malformed(f"it names a weights file outside its folder, {name!r}")
    file = graph.parent.joinpath(*relative.parts)
    if not file.is_file():
        raise UsageError(f"The weights file {name!r} of {graph} is missing.", f"Put it at {file}.")
    return file
