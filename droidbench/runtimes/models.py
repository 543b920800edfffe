"""What a model says about itself, read with no runtime and without loading its weights."""

import os
from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed, mapped
from droidbench.paths import typed_path
from droidbench.record.model import ModelFormat, ModelInfo
from droidbench.runtimes.litert.model import read_tflite
from droidbench.runtimes.onnxruntime.model import read_onnx
from droidbench.runtimes.paddle import locations
from droidbench.runtimes.paddle.nb_model import is_nb, read_nb
from droidbench.runtimes.paddle.raw_model import read_paddle

MAX_OPAQUE_FILES = 10_000
_READERS = {"nb": read_nb, "onnx": read_onnx, "tflite": read_tflite}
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
    """Read a model, given by its folder or by any of its files. `params` is a Paddle weights file named apart."""
    graph = _absolute(path)
    try:
        graph, params = locations.locate(graph, _absolute(params) if params else None)
        with mapped(graph) as file:
            return _read(file, graph, params)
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


def _read(file: Binary, graph: Path, params: Path | None) -> ModelInfo:
    head = file.data[:512]
    named, marked = locations.format_by_name(graph), _format_by_mark(head)
    format = named or marked or _format_by_first_field(head)
    try:
        if format == "paddle":
            return read_paddle(file, graph, locations.model_name(graph, format), params or locations.weights_of(graph))
        if format and params:
            raise UsageError(f"{graph} takes no separate weights file.", "Leave out --params: it is for a .pdmodel.")
        if format:
            return _READERS[format](file, graph, locations.model_name(graph, format))
    except Malformed:
        _explain_mistake(head, graph)
        if (true := marked or _onnx_if_whole(file, graph)) and true != format:
            raise UsageError(f"{graph} holds a .{true} model.", f"Rename it to end in .{true}.") from None
        if named or marked:
            raise
    _explain_mistake(head, graph)
    raise UsageError(
        f"{graph} is not a Paddle, ONNX or LiteRT model.",
        "For another runtime's model, name its benchmark program with --program or --command.",
    )


def _format_by_mark(head: bytes) -> ModelFormat | None:
    return "tflite" if head[4:8] == b"TFL3" else "nb" if is_nb(head) else None


def _format_by_first_field(head: bytes) -> ModelFormat | None:
    """Protocol Buffers have no mark, but ONNX starts with a number and Paddle with a block."""
    return "onnx" if head[0] == 0x08 else "paddle" if head[0] == 0x0A else None


def _onnx_if_whole(file: Binary, graph: Path) -> ModelFormat | None:
    try:
        return read_onnx(file, graph, "").format
    except Malformed:
        return None


def _explain_mistake(head: bytes, graph: Path) -> None:
    if b'"base_code"' in head or (graph.suffix == ".json" and graph.with_suffix(".pdiparams").exists()):
        raise locations.paddle_3_error(graph)
    if head[257:262] == b"ustar":
        raise UsageError(f"{graph} is an archive.", "Unpack it, and name the model inside.")
    for starts, what, cure in _MISTAKES:
        if head.lstrip().lower().startswith(starts):
            raise UsageError(f"{graph} is {what}.", cure)
