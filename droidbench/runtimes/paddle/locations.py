"""From a path that someone typed to a raw model's graph and its weights."""

from pathlib import Path

from droidbench.errors import UsageError
from droidbench.models.folders import files_in, only_model

_BARE_GRAPHS = ("__model__", "model")
_BARE_WEIGHTS = ("__params__", "params", "weights")
# Exporters give every model these names, so the folder's name says more.
_GENERIC_NAMES = ("inference", "model", "__model__")


def locate(path: Path, params: Path | None) -> tuple[Path, Path | None] | None:
    """Take a model's folder, its weights, or the prefix that its files share."""
    if path.is_dir():
        return (graph, params) if (graph := _graph_in(path, params)) else None
    if not path.exists():
        graphs = (Path(f"{path}{suffix}") for suffix in (".pdmodel", ".json") if Path(f"{path}.pdiparams").is_file())
        return next(((graph, params) for graph in graphs if graph.is_file()), None)
    if not path.name.lower().endswith((".pdiparams", ".pdiparams.info")) and path.name not in _BARE_WEIGHTS:
        return None
    weights = path.with_suffix("") if path.suffix.lower() == ".info" else path
    if graph := _graph_in(path.parent, weights):
        return graph, params or weights
    _refuse_paddle_3(files_in(path.parent))
    raise UsageError(f"{weights} holds weights, and has no graph beside it.", "Put the .pdmodel in that folder.")


def weights_of(graph: Path) -> Path | None:
    names = [f"{graph.stem}.pdiparams", f"{graph.stem}.pdparams"] if graph.suffix else []
    files = (graph.parent / name for name in (*names[:1], *_BARE_WEIGHTS, *names[1:]))
    return next((file for file in files if file.is_file()), None)


def model_name(graph: Path) -> str:
    return (graph.parent.name if graph.stem in _GENERIC_NAMES else "") or graph.stem


def explain_mistake(path: Path, head: bytes) -> None:
    _refuse_paddle_3(files_in(path) if path.is_dir() else [path], head)
    if inner := next(path.glob("*/[!.]*.pdmodel"), None):
        raise UsageError(f"{path} holds no model itself.", f"Name the folder that does, such as {inner.parent}.")


def _is_paddle_3(file: Path) -> bool:
    return file.suffix == ".json" and file.is_file() and file.with_suffix(".pdiparams").exists()


def _refuse_paddle_3(files: list[Path], head: bytes = b"") -> None:
    for file in (file for file in files if b'"base_code"' in head or _is_paddle_3(file)):
        raise UsageError(
            f"{file} is in Paddle 3's JSON format, which Paddle Lite cannot convert.",
            "Export the model again with FLAGS_enable_pir_api=0 in the environment, which writes a .pdmodel.",
        )


def _graph_in(folder: Path, weights: Path | None) -> Path | None:
    graphs = [file for file in files_in(folder) if file.suffix.lower() == ".pdmodel" or file.name in _BARE_GRAPHS]
    if weights:
        theirs = [file for file in graphs if weights_of(file) == weights]
        graphs = theirs or ([] if _is_paddle_3(weights.with_suffix(".json")) else graphs)
    return only_model(graphs)
