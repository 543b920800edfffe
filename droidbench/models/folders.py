"""Find the one model in a folder."""

from pathlib import Path

from droidbench.errors import UsageError


def files_in(folder: Path) -> list[Path]:
    """Archives made on macOS hold a hidden ._NAME beside each file."""
    return sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())


def only_model(graphs: list[Path]) -> Path | None:
    if len(graphs) > 1:
        names = ", ".join(file.name for file in graphs[:8]) + (", ..." if len(graphs) > 8 else "")
        raise UsageError(f"{graphs[0].parent} holds several models: {names}.", "Name the file that you mean.")
    return next(iter(graphs), None)
