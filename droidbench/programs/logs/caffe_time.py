"""`caffe time`. Only the forward pass is inference, and its iterations are timed together with the backward one."""

import re
from dataclasses import dataclass, field

from droidbench.programs.log import COUNT, NUMBER, Finding, Log, check_count
from droidbench.record.launch import Aggregate, Measurement, Op
from droidbench.record.plan import Configuration

_ITERATIONS = re.compile(rf"Testing for ({COUNT}) iterations")
_LAYER = re.compile(rf"(\S.*?)(?<=\S)\s++forward:\s*({NUMBER}) ms")
_FORWARD = re.compile(rf"Average Forward pass:\s*({NUMBER}) ms")
_DEVICE = re.compile(r"Use (CPU|GPU)\b")


@dataclass
class _Run:
    line: int
    end: int
    backend: str | None
    repeats: int | None = None
    mean_ms: float | None = None
    layers: dict[str, float] = field(default_factory=dict)


def read(log: Log) -> list[Finding]:
    runs: list[_Run] = []
    backend = None
    for number, line in enumerate(log.lines):
        if device := _DEVICE.match(line):
            backend = device[1].lower()
        elif log.is_prompt(number):
            backend = None
        layer = _LAYER.match(line) if "forward:" in line else None
        iterations, forward = _ITERATIONS.match(line), _FORWARD.match(line)
        if not (layer or iterations or forward):
            continue
        # Layers may share a name, so only the first one's return starts another run.
        again = runs and layer and layer[1] == next(iter(runs[-1].layers), None)
        if not runs or iterations or again or runs[-1].mean_ms is not None or not log.one_command(runs[-1].end, number):
            runs.append(_Run(number, number, backend))
            check_count(runs)
        run = runs[-1]
        run.end = number
        if layer:
            run.layers[layer[1] if layer[1] not in run.layers else f"{layer[1]}_{len(run.layers)}"] = float(layer[2])
        elif iterations:
            run.repeats = int(iterations[1])
        elif forward:
            run.mean_ms = float(forward[1])
    return [_finding(run) for run in runs]


def _finding(run: _Run) -> Finding:
    measurement = Measurement(
        aggregate=None if run.mean_ms is None else Aggregate(mean_ms=run.mean_ms),
        repeats=run.repeats,
        ops=tuple(Op(name=name, calls=1, mean_ms=time_ms) for name, time_ms in run.layers.items()),
    )
    cut = run.repeats is not None and run.mean_ms is None
    return Finding(
        line=run.line,
        end=run.end,
        configuration=Configuration(runtime="caffe", program="caffe time", backend=run.backend, repeats=run.repeats),
        measurement=measurement if run.layers or measurement.aggregate else None,
        lacking="The log of `caffe time` is cut short: it lacks the average forward pass." if cut else None,
        ending="open" if run.mean_ms is None else "marked",
    )
