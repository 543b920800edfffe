"""All the samples in one file, as one model takes them. The cache keeps it."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.programs.sample_files import write_sample
from droidbench.progress import Reporter
from droidbench.provision import cache
from droidbench.record.base import Frozen, Notice, Shape
from droidbench.record.model import ModelInfo
from droidbench.version import __version__
from droidbench.workloads.samples.fitting import Fitter, Recipe
from droidbench.workloads.samples.folder import SampleSet

_SAMPLES, _FACTS = "samples.npys", "facts.json"


class Feed(Frozen, frozen=True):
    file: str
    largest: tuple[Shape, ...]  # the inputs' shapes in the sample that has the most elements
    has_one_shape: bool
    notices: tuple[Notice, ...]


def _cached(name: str, samples: SampleSet, info: ModelInfo, recipe: Recipe, make: Callable[[Path], None]) -> Path:
    """Models that take the same inputs share an entry."""
    given = {
        key: (it.dtype.str, it.shape, hashlib.sha256(it.tobytes()).hexdigest()) for key, it in recipe.given.items()
    }
    scales = {repr(each.inputs) for each in recipe.quantised}
    key = (__version__, samples.artifact.sha256, info.inputs, recipe.pixels, recipe.size, given, sorted(scales))
    try:
        return cache.cached("inputs", name, key, make)
    except OSError as error:
        raise UsageError(
            f"Cannot keep the samples in {cache.cache_root()}: {error.strerror}.",
            "Free some space, give fewer samples, or set DROIDBENCH_CACHE to another folder.",
        ) from None


def pack(samples: SampleSet, info: ModelInfo, recipe: Recipe, reporter: Reporter) -> Feed:
    """This is where a sample that does not fit the model is refused."""

    def make(folder: Path) -> None:
        fitter, count = Fitter(info, recipe), len(samples.samples)
        elements: dict[tuple[Shape, ...], int] = {}
        bytes_each = sum(each.nbytes for each in fitter.fit(samples.typical))
        what, cure = f"bytes of samples for {info.name}", "Give fewer samples."
        limits.check(bytes_each * count, limits.SWEEP_BYTES, what, cure)
        with (folder / _SAMPLES).open("wb") as file, reporter.task(f"Samples for {info.name}", count) as task:
            for sample in samples.samples:
                write_sample(file, arrays := fitter.fit(sample))
                limits.check(file.tell(), limits.SWEEP_BYTES, f"or more {what}", cure)
                elements[tuple(each.shape for each in arrays)] = sum(each.size for each in arrays)
                task.advance()
        feed = Feed(_SAMPLES, max(elements, key=elements.__getitem__), len(elements) == 1, tuple(fitter.notices()))
        (folder / _FACTS).write_bytes(msgspec.json.encode(feed))

    folder = _cached("samples", samples, info, recipe, make)
    feed = msgspec.json.decode((folder / _FACTS).read_bytes(), type=Feed)
    return msgspec.structs.replace(feed, file=str(folder / feed.file))


def typical_inputs(samples: SampleSet, info: ModelInfo, recipe: Recipe) -> dict[int, Path]:
    """A .npy for each input, by position, as --input would give them."""

    def make(folder: Path) -> None:
        for position, array in enumerate(Fitter(info, recipe).fit(samples.typical)):
            given = recipe.given.get(info.inputs[position].name)
            is_filled = given is not None and not given.ndim
            np.save(folder / f"sample-{position}.npy", np.full_like(array, given) if is_filled else array)

    folder = _cached("sample", samples, info, recipe, make)
    return {position: folder / f"sample-{position}.npy" for position in range(len(info.inputs))}
