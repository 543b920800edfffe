"""An executable with its libraries, ready to be pushed or run."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Build:
    path: Path
    libs: tuple[Path, ...] = ()  # files, each under the name by which it is loaded
    version: str | None = None  # of the runtime
    interpreter: tuple[str, ...] = ()  # the words before `path`, for a script that runs on this computer
    env: dict[str, str] = field(default_factory=dict)
    converter: str | None = None  # the version of the model converter that goes with it
