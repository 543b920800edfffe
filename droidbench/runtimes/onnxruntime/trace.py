"""The trace that ONNX Runtime's profiler writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from droidbench.record.launch import Op

FILES = "profile-*.json"
_KERNEL_TIME = "_kernel_time"
_ON_THE_CPU = ("CPU", "Xnnpack")


class _Arguments(msgspec.Struct):
    op_name: str | None = None
    provider: str | None = None
    node_index: str | None = None
    input_type_shape: list[dict[str, tuple[int, ...]]] | None = None


class _Event(msgspec.Struct):
    cat: str
    name: str
    ts: float  # microseconds, as is dur
    dur: float
    tid: int = 0
    args: _Arguments = msgspec.field(default_factory=_Arguments)


@dataclass
class _Layer:
    first: _Event
    calls: int = 0
    total_us: float = 0
    has_body: bool = False


def read_ops(traces: Sequence[bytes], warmup: int, repeats: int) -> tuple[Op, ...]:
    """The layers of each model in turn, per measured round. Nothing, unless every trace is whole."""
    models = [list(_ops(trace, warmup, repeats)) for trace in traces]
    return tuple(op for ops in models for op in ops) if all(models) else ()


def _ops(trace: bytes, warmup: int, repeats: int) -> Iterator[Op]:
    try:
        events = msgspec.json.decode(trace.decode(errors="replace"), type=list[_Event])
    except (msgspec.DecodeError, RecursionError):
        return
    # An event is written as it ends, so a run's own follows its layers'. A pipeline may run a model often in a round.
    ends = [index for index, event in enumerate(events) if (event.cat, event.name) == ("Session", "model_run")]
    per_round, left = divmod(len(ends), warmup + repeats)
    if left or not per_round:
        return  # the profiler stops at a million events
    measured = events[ends[per_round * warmup - 1] if warmup else 0 :]
    layers: dict[tuple[str, str | None], _Layer] = {}
    kernels = [event for event in measured if event.cat == "Node" and event.name.endswith(_KERNEL_TIME)]
    for event, has_body in sorted(_with_bodies(kernels), key=lambda each: each[0].ts):
        layer = layers.setdefault((event.name, event.args.node_index), _Layer(event))
        layer.calls += 1
        layer.total_us += event.dur
        layer.has_body |= has_body
    yield from (_op(layer, repeats) for layer in layers.values())


def _with_bodies(events: Iterable[_Event]) -> Iterator[tuple[_Event, bool]]:
    """Each event, and whether others ran inside it, as the layers of an If, a Loop or a Scan do."""
    latest_start: dict[int, float] = {}  # by thread, among the events that have ended and took any time
    for event in events:
        yield event, latest_start.get(event.tid, -1) >= event.ts
        if event.dur:
            latest_start[event.tid] = max(event.ts, latest_start.get(event.tid, -1))


def _op(layer: _Layer, repeats: int) -> Op:
    name, arguments = layer.first.name.removesuffix(_KERNEL_TIME), layer.first.args
    provider = (arguments.provider or "").removesuffix("ExecutionProvider")
    shapes = arguments.input_type_shape
    return Op(
        name=name,
        type=arguments.op_name,
        # The trace names no kernel, but the optimiser marks the layers that it gives to the blocked-layout ones.
        kernel=arguments.provider and arguments.provider + (" (NCHWc)" if name.endswith("_nchwc") else ""),
        backend="cpu" if provider in _ON_THE_CPU else provider.lower() or None,
        calls=layer.calls / repeats,
        input_shapes=None if shapes is None else tuple(shape for typed in shapes for shape in typed.values()),
        # A body's layers have their own times, and most of what is left over is the profiler's.
        mean_ms=None if layer.has_body else layer.total_us / repeats / 1000,
    )
