"""From a path that someone typed to a graph's file and, for Paddle, its weights file."""

from pathlib import Path

from droidbench.errors import UsageError
from droidbench.record.model import ModelFormat

SUFFIXES: dict[str, ModelFormat] = {
    ".pdmodel": "paddle", ".nb": "nb", ".onnx": "onnx", ".tflite": "tflite", ".lite": "tflite",
}  # fmt: skip
_BARE_GRAPHS = ("__model__", "model")
_BARE_WEIGHTS = ("__params__", "params", "weights")
# Exporters give every model these names, so the folder's name says more.
_GENERIC_NAMES = ("inference", "model", "__model__")


def locate(path: Path, params: Path | None) -> tuple[Path, Path | None]:
    """Take a model's folder, either of its files, or the prefix that they share."""
    if path.is_dir():
        path = _graph_in(path, params)
    elif not path.exists():
        path = _from_prefix(path)
    elif path.name.lower().endswith((".pdiparams", ".pdiparams.info")) or path.name in _BARE_WEIGHTS:
        weights = path.with_suffix("") if path.suffix.lower() == ".info" else path
        path, params = _graph_in(path.parent, weights, paddle_only=True), params or weights
    for file in filter(None, (path, params)):
        if not file.is_file():
            raise UsageError(f"{file} is not a file.", "Check the path.")
    return path, params


def weights_of(graph: Path) -> Path | None:
    names = [f"{graph.stem}.pdiparams", f"{graph.stem}.pdparams"] if graph.suffix else []
    files = (graph.parent / name for name in (*names[:1], *_BARE_WEIGHTS, *names[1:]))
    return next((file for file in files if file.is_file()), None)


def format_by_name(file: Path) -> ModelFormat | None:
    return "paddle" if file.name == "__model__" else SUFFIXES.get(file.suffix.lower())


def model_name(graph: Path, format: ModelFormat) -> str:
    return (graph.parent.name if format == "paddle" and graph.stem in _GENERIC_NAMES else "") or graph.stem


def paddle_3_error(graph: Path) -> UsageError:
    return UsageError(
        f"{graph} is in Paddle 3's JSON format, which Paddle Lite cannot convert.",
        "Export the model again with FLAGS_enable_pir_api=0 in the environment, which writes a .pdmodel.",
    )


def _from_prefix(prefix: Path) -> Path:
    for suffix in (".pdmodel", ".json"):
        if (graph := Path(f"{prefix}{suffix}")).is_file() and Path(f"{prefix}.pdiparams").is_file():
            return graph
    raise UsageError(f"There is no model at {prefix}.", "Check the path; `droidbench toolchain list` names others.")


def _graph_in(folder: Path, weights: Path | None, *, paddle_only: bool = False) -> Path:
    # Archives made on macOS hold a hidden ._NAME beside each file.
    files = sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())
    graphs = [file for file in files if format_by_name(file) == "paddle" or file.name in _BARE_GRAPHS]
    paddle_3 = [file for file in files if file.suffix == ".json" and file.with_suffix(".pdiparams") in files]
    if weights:
        graphs = [file for file in graphs if weights_of(file) == weights] or (
            [] if weights.with_suffix(".json") in paddle_3 else graphs
        )
    if not graphs and not paddle_only:
        graphs = [file for file in files if format_by_name(file)]
    if len(graphs) == 1:
        return graphs[0]
    if graphs:
        names = ", ".join(file.name for file in graphs[:8]) + (", ..." if len(graphs) > 8 else "")
        raise UsageError(f"{folder} holds several models: {names}.", "Name the file that you mean.")
    if paddle_3:
        raise paddle_3_error(paddle_3[0])
    if paddle_only:
        raise UsageError(f"{weights} holds weights, and has no graph beside it.", "Put the .pdmodel in that folder.")
    if inner := next(folder.glob("*/[!.]*.pdmodel"), None):
        raise UsageError(f"{folder} holds no model itself.", f"Name the folder that does, such as {inner.parent}.")
    raise UsageError(f"{folder} holds no model.", "Name a .pdmodel, __model__, .nb, .onnx or .tflite, or its folder.")
