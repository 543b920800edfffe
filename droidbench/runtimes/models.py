"""What a model says about itself, read with no runtime and without loading its weights."""

import os
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed, mapped
from droidbench.models.folders import files_in, only_model, telling_name
from droidbench.paths import typed_path
from droidbench.record.model import ModelInfo
from droidbench.runtimes.formats import Format
from droidbench.runtimes.table import RUNTIMES, formats

MAX_OPAQUE_FILES = 10_000
_EXPORT = "Export it for inference, as a .pdmodel, .onnx or .tflite."
# What people have in place of a model: its first bytes, what it is, and the cure.
_MISTAKES: tuple[tuple[tuple[bytes, ...], str, str], ...] = (
    ((b"version https://git-lfs",), "a Git LFS pointer", "Fetch the model itself with `git lfs pull`."),
    ((b"<!doctype html", b"<html"), "a web page", "Download the model itself, by its raw link."),
    ((b"\x1f\x8b",), "an archive", "Unpack it, and name the model inside."),
    ((b"pk\3\4",), "a zip archive or a PyTorch checkpoint", f"Unpack an archive. A checkpoint: {_EXPORT.lower()}"),
    ((b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5", b"\x89hdf"), "a training checkpoint", _EXPORT),
    ((b"7767517",), "an ncnn model", "Run it with --program benchncnn."),
)


def read_model(path: Path, params: Path | None = None) -> ModelInfo:
    """Read a model, given by its folder or by any of its files. `params` is a weights file named apart."""
    graph = _absolute(path)
    try:
        graph, params = _locate(graph, _absolute(params) if params else None)
        with mapped(graph) as file:
            info = _read(file, graph, params)
            return replace(info, name=telling_name(graph)) if info.name.lower() == "model" else info
    except Malformed as fault:
        cure = "Run it unread, with --command." if "limit" in str(fault) else "Copy or export the model again."
        raise UsageError(f"Cannot read {graph}: {fault}.", cure) from None
    except OSError as error:
        raise _unreadable(error, graph) from None


def opaque(path: Path) -> ModelInfo:
    """Describe any file or folder, unread."""
    path = _absolute(path)
    files = [str(path)] if path.is_file() else []
    for folder, _, names in os.walk(path):
        files += [str(file) for name in names if (file := Path(folder, name)).is_file()]
        if len(files) > MAX_OPAQUE_FILES:
            raise UsageError(f"{path} is past the limit of {MAX_OPAQUE_FILES:,} files.", "Name the model's own folder.")
    if not files:
        raise UsageError(f"There is no model at {path}.", "Name a file, or a folder with files in it.")
    name = path.name if path.is_dir() else path.stem
    return ModelInfo(name=name, format="opaque", path=str(path), files=tuple(sorted(files)))


def _absolute(path: Path) -> Path:
    # Links are kept: a model hub's cache links each well-named file to a blob that is named by its hash.
    absolute = os.path.normpath(typed_path(path).absolute())
    if any("\ud800" <= character <= "\udfff" or character == "\0" for character in absolute):
        raise UsageError(f"The path {absolute!a} is not valid UTF-8.", "Rename the file or its folder.")
    return Path(absolute)


def _unreadable(error: OSError, graph: Path) -> UsageError:
    return UsageError(f"Cannot read {error.filename or graph}: {error.strerror}.", "Check the path and permissions.")


def _locate(path: Path, params: Path | None) -> tuple[Path, Path | None]:
    if found := next(filter(None, (runtime.locate(path, params) for runtime in RUNTIMES.values())), None):
        path, params = found
    elif not path.exists():
        raise UsageError(f"There is no model at {path}.", "Check the path; `droidbench toolchain list` names others.")
    elif path.is_dir():
        if not (graph := only_model([file for file in files_in(path) if format_by_name(file)])):
            _explain_mistake(b"", path)
            suffixes = ", ".join(format.files[0].removeprefix("*") for format in formats().values())
            raise UsageError(f"{path} holds no model.", f"Name a file or folder with one of: {suffixes}.")
        path = graph
    for file in filter(None, (path, params)):
        if not file.is_file():
            raise UsageError(f"{file} is not a file.", "Check the path.")
    return path, params


def format_by_name(file: Path) -> Format | None:
    return next((each for each in formats().values() if any(map(Path(file.name.lower()).match, each.files))), None)


def _read(file: Binary, graph: Path, params: Path | None) -> ModelInfo:
    head, known = file.data[:512], formats().values()
    named, marked = format_by_name(graph), next((each for each in known if each.has_mark(head)), None)
    likely = next((each for each in known if each.first_byte == head[0]), None)
    try:
        if format := named or marked or likely:
            if params and not format.read_with_weights:
                raise UsageError(
                    f"{graph} takes no separate weights file.", "Leave out --params: it is for a .pdmodel."
                )
            return (
                format.read_with_weights(file, graph, params) if format.read_with_weights else format.read(file, graph)
            )
    except Malformed:
        _explain_mistake(head, graph)
        if (true := marked or _if_whole(likely, file, graph)) and true != format:
            suffix = true.files[0].removeprefix("*")
            raise UsageError(f"{graph} holds a {suffix} model.", f"Rename it to end in {suffix}.") from None
        if named or marked:
            raise
    _explain_mistake(head, graph)
    *others, last = (runtime.formats[0].title for runtime in RUNTIMES.values())
    raise UsageError(
        f"{graph} is not a {', '.join(others)} or {last} model.",
        "For another runtime's model, name its benchmark program with --program or --command.",
    )


def _if_whole(format: Format | None, file: Binary, graph: Path) -> Format | None:
    try:
        return format if format and format.read(file, graph) else None
    except (Malformed, UsageError):
        return None


def _explain_mistake(head: bytes, graph: Path) -> None:
    for runtime in RUNTIMES.values():
        runtime.explain_mistake(graph, head)
    if any(file.suffix == ".safetensors" for file in (files_in(graph) if graph.is_dir() else [graph])):
        cure = f"{_EXPORT} For `droidbench llm`, convert it to a .gguf, a .litertlm or an ONNX decoder."
        raise UsageError(f"{graph} holds a checkpoint's weights, which droidbench cannot run.", cure)
    if head[257:262] == b"ustar":
        raise UsageError(f"{graph} is an archive.", "Unpack it, and name the model inside.")
    for starts, what, cure in _MISTAKES:
        if head.lstrip().lower().startswith(starts):
            raise UsageError(f"{graph} is {what}.", cure)
