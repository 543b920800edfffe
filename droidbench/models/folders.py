"""Find the one model in a folder, and name a model by its folder."""

import re
from pathlib import Path

from droidbench.errors import UsageError

_LAYOUT = re.compile(r"onnx|ort|tflite|litert|models?|export(s|ed)?|out(puts?)?|build|snapshots|[0-9a-f]{40}|\d", re.I)
_ANYTHING = ("", "tmp", "temp", "downloads", "desktop", "documents")


def files_in(folder: Path) -> list[Path]:
    """Archives made on macOS hold a hidden ._NAME beside each file."""
    return sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())


def only_model(graphs: list[Path]) -> Path | None:
    if len(graphs) > 1:
        names = ", ".join(file.name for file in graphs[:8]) + (", ..." if len(graphs) > 8 else "")
        raise UsageError(f"{graphs[0].parent} holds several models: {names}.", "Name the file that you mean.")
    return next(iter(graphs), None)


def telling_name(file: Path) -> str:
    """For a file that its exporter called "model": that of the nearest folder that says more."""
    folder = next(folder for folder in file.parents if not _LAYOUT.fullmatch(folder.name))
    if folder.name.lower() in _ANYTHING or folder == Path.home():
        return file.stem
    return folder.name.rpartition("--")[2] or folder.name  # a hub's cache has models--OWNER--NAME
