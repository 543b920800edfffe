"""NumPy's files, for --input and --samples alike."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.plan import limits

Arrays = dict[str, NDArray[Any]]
UNNAMED = ""  # the key of a .npy's one array
_CURE = "Save arrays of numbers with numpy.save or numpy.savez."


def read_arrays(path: Path) -> Arrays:
    """A .npy is mapped, so that its shape costs nothing to read."""
    try:
        with path.open("rb") as file:
            if (start := file.read(6)) == b"\x93NUMPY":
                _check_size(path, path.stat().st_size)
                arrays: Arrays = {UNNAMED: np.load(path, mmap_mode="r", allow_pickle=False)}
            elif start.startswith(b"PK"):
                file.seek(0)
                archive = np.load(file, allow_pickle=False)
                _check_size(path, sum(member.file_size for member in archive.zip.infolist()))
                limits.check(len(archive), limits.INPUTS, f"arrays in {path}", "Save each sample in its own file.")
                arrays = dict(archive)
            else:
                raise UsageError(f"{path} is not a NumPy file.", _CURE)
    except UsageError:
        raise
    except OSError as error:
        cure = "Give a folder to --samples." if isinstance(error, IsADirectoryError) else "Check the path."
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.", cure) from None
    except Exception as error:  # NumPy and zipfile fail in many ways
        raise UsageError(f"{path} is damaged, or holds Python objects: {error}.", _CURE) from None
    if not arrays or not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise UsageError(f"{path} holds no arrays.", _CURE)
    return arrays


def _check_size(path: Path, size: int) -> None:
    limits.check(size, limits.INPUT_BYTES, f"bytes in {path}", "Save each sample in its own file.")


def open_array(path: Path) -> NDArray[Any]:
    """Of a file that is known to be a .npy."""
    return read_arrays(path)[UNNAMED]
