"""Find the folders that lie beside the package in a checkout, and inside it in a wheel."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["device_scripts", "toolchain"]) -> Path:
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
