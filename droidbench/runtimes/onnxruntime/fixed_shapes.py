"""A copy of a model with its inputs' free dimensions filled in, for a backend that compiles for one shape."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.record.backends import Backend
from droidbench.record.base import Notice, Shape
from droidbench.record.model import ModelInfo
from droidbench.runtimes.formats import Loadable, as_given
from droidbench.text import shape_text

_MOST_NAMED = 3


def fixed_for(backend: Backend, info: ModelInfo, shapes: Sequence[Shape] | None) -> Loadable:
    """The runtime can fix only the dimensions that have a name of their own, and exporters leave many without."""
    given = as_given(info)
    fixed = {
        tensor.name: shape for tensor, shape in zip(info.inputs, shapes or (), strict=False) if tensor.shape != shape
    }
    if not (backend.needs_fixed_shapes and fixed and info.format == "onnx"):
        return given
    graph = Path(info.path)
    folder = cached("converted", "fixed", (sha256(graph), fixed), lambda new: _write(graph, fixed, new / "model.onnx"))
    named = [f"{name} at {shape_text(shape)}" for name, shape in fixed.items()]
    named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more"] * (len(named) > _MOST_NAMED)
    message = f"{backend.title} takes no free dimension, so droidbench fixed {', '.join(named)}. An app must do so too."
    files = {**given.files, given.model: folder / "model.onnx"}
    return replace(given, files=files, is_converted=True, notices=(Notice("shape_fixed", message),))


def _write(source: Path, shapes: dict[str, Shape], destination: Path) -> None:
    import onnx

    model = onnx.load_model_from_string(source.read_bytes())  # external weights stay in their files
    for value in (value for value in model.graph.input if value.name in shapes):
        declared = value.type.tensor_type.shape
        declared.Clear()
        declared.SetInParent()  # even a scalar's
        for size in shapes[value.name]:
            declared.dim.add().dim_value = size
    destination.write_bytes(model.SerializeToString())
