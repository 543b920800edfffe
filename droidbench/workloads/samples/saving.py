"""Samples that Python holds, saved as a folder in the cache, so that their run can be resumed like any other."""

import hashlib
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.provision import cache
from droidbench.workloads.arrays import UNNAMED, Arrays

_FORMS = "Give a folder, a list of arrays or of dicts of arrays, or a dict that has a list for each input."


def _rows(columns: Mapping[Any, Any]) -> Iterator[dict[Any, Any]]:
    try:
        lengths = {name: len(each) for name, each in columns.items() if isinstance(each, Sized)}
    except TypeError:  # an array of no dimensions
        lengths = {}
    if len(lengths) < len(columns) or len(set(lengths.values())) > 1:
        raise UsageError(f"The lists in `samples` do not have one length: {lengths!r:.200}.", _FORMS)
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _arrays(sample: object, number: int) -> Arrays:
    try:
        named = sample if isinstance(sample, Mapping) else {UNNAMED: sample}
        arrays = {str(name): np.asarray(value) for name, value in named.items()}
    except (ValueError, TypeError, RuntimeError):  # ragged, or a framework's tensor that needs detaching
        arrays = {}
    if not arrays or any(each.dtype.kind not in "biuf" for each in arrays.values()):
        raise UsageError(f"Sample {number} is not arrays of numbers: {sample!r:.60}.", _FORMS)
    return arrays


def _write(path: Path, arrays: Arrays) -> None:
    if UNNAMED in arrays:
        np.save(path.with_suffix(".npy"), arrays[UNNAMED])
    else:  # numpy.savez would take an input named `file` for its own argument
        with zipfile.ZipFile(path.with_suffix(".npz"), "w") as archive:
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array)


def save_samples(samples: object) -> Path:
    """Each file is named for its sample's position. An iterator is read once, a sample at a time."""
    samples = _rows(samples) if isinstance(samples, Mapping) else samples
    if not isinstance(samples, Iterable) or getattr(samples, "ndim", 1) == 0:
        raise UsageError(f"`samples` cannot be {samples!r:.60}.", _FORMS)
    digest, size = hashlib.sha256(), 0
    with tempfile.TemporaryDirectory(dir=cache.section("inputs")) as scratch:
        for number, sample in enumerate(samples):
            limits.check(number + 1, limits.SAMPLES, "samples or more", "Give fewer.")
            arrays = _arrays(sample, number)
            for name, array in arrays.items():
                digest.update(repr((number, name, array.dtype.str, array.shape)).encode() + array.tobytes())
                size += array.nbytes
            limits.check(size, limits.SWEEP_BYTES, "bytes of samples or more", "Give fewer.")
            _write(Path(scratch, f"{number:05}"), arrays)
        if not (files := list(Path(scratch).iterdir())):
            raise UsageError("`samples` is empty.", _FORMS)

        def move(folder: Path) -> None:
            for file in files:
                file.rename(folder / file.name)

        return cache.cached("inputs", "arrays", digest.hexdigest(), move)
