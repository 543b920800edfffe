"""From a pipeline's description to the self-contained folder that the runner takes as --pipeline."""

import math
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

import numpy as np

from droidbench.errors import UsageError
from droidbench.plan.toml_file import TomlFile, Where, suggestion
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.record.base import ONNXRUNTIME, Shape
from droidbench.record.model import ModelInfo
from droidbench.runtimes.formats import Loadable
from droidbench.runtimes.models import format_by_name, read_model
from droidbench.runtimes.table import formats, runtime_named
from droidbench.shipped import shipped
from droidbench.workloads.pipeline import example_files, image_files
from droidbench.workloads.pipeline.description import Description, read_description
from droidbench.workloads.pipeline.instructions import Constant, Flat, flatten
from droidbench.workloads.pipeline.program import MAX_MODELS, PROGRAM_FILE
from droidbench.workloads.pipeline.steps import Model

_GENERATED = "generated:"
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class _Pipeline:
    description: Description
    images: tuple[Path, ...]
    models: dict[str, ModelInfo]  # by their paths as written
    packed: dict[str, str]  # likewise: each model's file within the pack
    flat: Flat


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted((shipped("toolchain") / "examples").glob("*.toml"))}


def describe(file: str, reporter: Reporter) -> ModelInfo:
    """Read a description, its images and its models, and check that they fit together."""
    path = _locate(file)
    pipeline = _read(path, reporter)
    models = list(pipeline.models.values())
    random = any(written.startswith(_GENERATED) for written in pipeline.models)
    files = [path, *pipeline.images, *(file for model in models for file in model.files)]
    return ModelInfo(
        name=pipeline.description.root.name + " (random weights)" * random,
        format="pipeline",
        path=str(path),
        files=tuple(dict.fromkeys(map(str, files))),
        runtime=models[0].runtime if models else ONNXRUNTIME,  # with no model, any runner serves
        outputs=pipeline.flat.outputs,
        operators=dict(sum((Counter(model.operators) for model in models), Counter[str]())),
        precision=_common([model.precision for model in models]),
        backend=_common([model.backend for model in models if model.backend]),
        target=_common([model.target for model in models if model.target]),
        converter_version=_common([model.converter_version for model in models if model.converter_version]),
    )


def pack(info: ModelInfo, convert: Callable[[ModelInfo, tuple[Shape, ...] | None], Loadable]) -> Path:
    """The folder to push."""
    pipeline = _read(Path(info.path), Reporter())
    copies: dict[str, Path] = {}
    for written, model in pipeline.models.items():
        shapes = _common([tuple(shape for _, shape in fed) for path, fed in pipeline.flat.loads if path == written])
        packed, loadable = PurePosixPath(pipeline.packed[written]), convert(model, shapes)
        for name, file in loadable.files.items():
            copies[str(packed if name == loadable.model else packed.parent / name)] = file

    def write(folder: Path) -> None:
        (folder / PROGRAM_FILE).write_bytes(pipeline.flat.program.encode())
        for name, source in pipeline.flat.data.items():
            if isinstance(source, Constant):
                np.resize(np.array(source.values).astype(source.dtype), source.shape).tofile(folder / name)
            else:
                (folder / name).write_bytes(image_files.pixels(pipeline.images[source.image], source.color))
        for name, file in copies.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / name)

    hashes = [sha256(file) for file in (*pipeline.images, *copies.values())]
    return cached("inputs", "pipeline", (pipeline.flat.program, pipeline.flat.data, list(copies), hashes), write)


def _common(values: list[_Value]) -> _Value | None:
    return values[0] if len(set(values)) == 1 else None


def _locate(file: str) -> Path:
    path, shipped_ones = Path(file), examples()
    if not path.is_file() and file in shipped_ones:
        return shipped_ones[file]
    if not path.exists() or path.is_dir():
        raise UsageError(
            f"{file} is not a file or an example.", f"Name a TOML description, or one of: {', '.join(shipped_ones)}."
        )
    if format_by_name(path) or path.suffix.lower() == ".pdiparams":
        raise UsageError(f"{file} is a model, not a pipeline's description.", "Time it with `droidbench run`.")
    return path.absolute()


@contextmanager
def _at_line(file: TomlFile, where: Where) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise file.error(where, error.message, error.hint) from None


def _drawn_size(written: str) -> tuple[int, int] | None:
    """The width and height of a generated image."""
    if not written.startswith(_GENERATED):
        return None
    if not (size := re.fullmatch(r"([0-9]{1,9})x([0-9]{1,9})", written.removeprefix(_GENERATED))):
        raise UsageError(f"{written!r} gives no size.", 'Write it like "generated:640x480".')
    image_files.check_size(written, int(size[1]), int(size[2]))
    return int(size[1]), int(size[2])


def _images(description: Description) -> Iterator[tuple[Path, tuple[int, int]]]:
    """Each image's file, height and width. None is decoded or drawn until all are known to be within the limit."""
    file, total = description.file, 0
    for index, written in enumerate(description.images):
        with _at_line(file, ("image", index)):
            drawn = _drawn_size(written)
            total += math.prod(drawn) if drawn else image_files.stored_pixels(file.resolve(written))
            if total > image_files.MAX_PIXELS:
                limit = image_files.MAX_PIXELS // 1_000_000
                raise UsageError(f"the images have over {limit} megapixels together.", "Use fewer or smaller ones.")
    for index, written in enumerate(description.images):
        with _at_line(file, ("image", index)):
            drawn = _drawn_size(written)
            path = example_files.image(*drawn, seed=index) if drawn else file.resolve(written)
            width, height = drawn or image_files.load(path).size
        yield path, (height, width)


def _model(file: TomlFile, written: str, reporter: Reporter) -> Path:
    if written.startswith(_GENERATED):
        if (name := written.removeprefix(_GENERATED)) not in example_files.MODELS:
            raise UsageError(f"no generated model is named {name!r}.", suggestion(name, example_files.MODELS))
        return example_files.model(name)
    path = file.resolve(written)
    return downloads.fetch(written, reporter) if written in manifest.model_names() and not path.exists() else path


def _check_agrees(model: ModelInfo, earlier: list[ModelInfo]) -> None:
    if runtime_named(model.runtime).only_generates:
        raise UsageError(f"{model.name} is a language model.", "Time it apart, with `droidbench llm`.")
    if len(earlier) == MAX_MODELS:
        raise UsageError(f"the pipeline has over {MAX_MODELS} models.", "Time a part of it.")
    for other in earlier:
        for field in ("runtime", "backend", "target"):
            ours, theirs = getattr(model, field), getattr(other, field)
            if ours and theirs and ours != theirs:
                raise UsageError(
                    f"{model.name} is for {ours}, and {other.name} for {theirs}.",
                    f"One {field} serves a whole pipeline: convert one of them, or time them apart.",
                )


def _packed_name(number: int, model: ModelInfo) -> str:
    converted = formats()[model.format].converts_to
    name = f"model{number}.{converted or model.format}"
    # A model finds its external weights by their names, which two models may share.
    return f"model{number}/{name}" if not converted and len(model.files) > 1 else name


def _read(path: Path, reporter: Reporter) -> _Pipeline:
    description = read_description(path)
    file = description.file
    images, sizes = zip(*_images(description), strict=True)
    models: dict[str, ModelInfo] = {}
    for step in description.root.walk():
        if isinstance(step.operation, Model) and step.operation.path not in models:
            with _at_line(file, (*step.where, "path")):
                model = read_model(_model(file, step.operation.path, reporter))
                _check_agrees(model, list(models.values()))
            models[step.operation.path] = model
    packed = {written: _packed_name(number, model) for number, (written, model) in enumerate(models.items())}
    return _Pipeline(description, images, models, packed, flatten(description, sizes, models, packed))
