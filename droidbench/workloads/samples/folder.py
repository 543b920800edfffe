"""A folder of samples."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.progress import Reporter
from droidbench.provision.hashes import sha256
from droidbench.record.run import Artifact
from droidbench.text import count_of, printable
from droidbench.workloads.arrays import read_arrays
from droidbench.workloads.pipeline import image_files

_IMAGES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".gif", ".ppm", ".pgm")
_KINDS = "a .npz for each sample or, for a model with one input, a .npy, JPEG or PNG"


@dataclass(frozen=True, slots=True)
class Sample:
    name: str  # within its folder
    path: Path
    size: int  # its elements, or its pixels

    @property
    def is_image(self) -> bool:
        return _is_image(self.path)


@dataclass(frozen=True)
class SampleSet:
    samples: tuple[Sample, ...]
    artifact: Artifact  # its hash is of every name and file

    @cached_property
    def has_images(self) -> bool:
        return any(each.is_image for each in self.samples)

    @cached_property
    def typical(self) -> Sample:
        """The one of median size. Among equals, the first."""
        size = sorted(each.size for each in self.samples)[len(self.samples) // 2]
        return next(each for each in self.samples if each.size == size)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in _IMAGES


def _files(root: Path) -> Iterator[Path]:
    """Those in its subfolders too, as data sets have one for each class. Hidden ones are left out."""

    def refuse(error: OSError) -> None:
        raise error

    count = 0
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        count += len(names) + len(folders)
        limits.check(count, limits.SAMPLES, f"files or more in {root}", "Give a folder with fewer samples.")
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def read_folder(root: Path, reporter: Reporter) -> SampleSet:
    if not root.exists():
        raise UsageError(f"There is no folder of samples at {root}.", f"Give --samples a folder with {_KINDS}.")
    samples, digest, size = [], hashlib.sha256(), 0
    try:
        files = list(_files(root)) if root.is_dir() else [root]
        others = {path.name for path in files if not _is_image(path) and path.suffix.lower() not in (".npy", ".npz")}
        with reporter.task("Reading samples", len(files)) as task:
            for path in (path for path in files if path.name not in others):
                if not path.is_file():
                    raise UsageError(f"The sample {path} is not a file.", "Remove it, or mend the link.")
                name = printable(path.relative_to(root).as_posix() if root.is_dir() else path.name)
                digest.update(f"{sha256(path)}  {name}\n".encode())
                samples.append(Sample(name, path, _size(path)))
                size += path.stat().st_size
                task.advance()
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.", "Check its permissions.") from None
    if not samples:
        raise UsageError(f"{root} holds no samples.", f"Give --samples a folder with {_KINDS}.")
    if others:
        reporter.say(
            f"warning: left out of the samples: {count_of(len(files) - len(samples), 'file')}, such as {min(others)}."
        )
    artifact = Artifact(role="sample set", name=printable(root.name), sha256=digest.hexdigest(), size=size)
    return SampleSet(tuple(samples), artifact)


def _size(path: Path) -> int:
    return image_files.stored_pixels(path) if _is_image(path) else sum(each.size for each in read_arrays(path).values())
