"""The lines of docs/protocol.md, as types. A reader ignores fields that it does not know."""

from typing import Annotated

from msgspec import Meta, Struct

VERSION = 1
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Amount = Annotated[float, Meta(ge=0, le=1e18)]
_Shape = tuple[_Count, ...]
_FileName = Annotated[str, Meta(pattern=r"\A\w[\w.-]*\Z")]


class Envelope(Struct):
    droidbench: int
    type: str = ""


class Start(Struct):
    runtime: str | None = None
    profiled: bool = False


class Init(Struct):
    ns: _Amount
    runtime_version: str | None = None


class Warmup(Struct):
    ns: list[_Amount]


class Rounds(Struct):
    ns: list[_Amount]
    start_ns: list[_Amount] | None = None


class MetricLine(Struct):
    name: Annotated[str, Meta(pattern=r"\A[a-z][a-z0-9_]{0,39}\Z")]
    values: list[_Amount]


class TokensLine(Struct):
    prompt: _Count | None = None
    generated: _Count | None = None
    ids: tuple[_Count, ...] | None = None
    text: str | None = None
    step_ns: tuple[_Amount, ...] | None = None


class Effect(Struct):
    backend: str | None = None
    precision: str | None = None
    power_mode: str | None = None
    threads: _Count | None = None
    cores: tuple[_Count, ...] | None = None
    cpu_op_share: Annotated[float, Meta(ge=0, le=1)] | None = None


class StageLine(Struct):
    name: str
    level: Annotated[int, Meta(ge=1, le=1000)] = 1
    mean_ms: _Amount | None = None
    source: str | None = None


class OutputLine(Struct):
    name: str
    dtype: str
    shape: _Shape
    nan_count: _Count | None = None
    file: _FileName | None = None
    input_set: _Count | None = None


class Samples(Struct):
    done: _Count
    file: _FileName | None = None


class OpLine(Struct):
    name: str
    op_type: str | None = None
    kernel: str | None = None
    backend: str | None = None
    calls: _Amount | None = None
    input_shapes: tuple[_Shape, ...] | None = None
    mean_ms: _Amount | None = None


class Node(Struct):
    name: str
    op_type: str
    backend: str


class Trace(Struct):
    file: str


class Warning(Struct):
    code: Annotated[str, Meta(pattern=r"\A[a-z_]{1,40}\Z")]
    message: str


class End(Struct):
    warmup: _Count | None = None
    repeats: _Count | None = None
    input_sets: Annotated[int, Meta(ge=1, le=1024)] | None = None
    peak_rss_mb: _Amount | None = None
    major_faults: _Count | None = None
    swap_mb: _Amount | None = None
    deadlines: _Count | None = None
    missed_deadlines: _Count | None = None


class Error(Struct):
    cause: str
    message: str
    sample: _Count | None = None


TYPES: dict[str, type[Struct]] = {
    "start": Start,
    "init": Init,
    "warmup": Warmup,
    "rounds": Rounds,
    "metric": MetricLine,
    "tokens": TokensLine,
    "effective": Effect,
    "stage": StageLine,
    "output": OutputLine,
    "samples": Samples,
    "op": OpLine,
    "node": Node,
    "trace": Trace,
    "warning": Warning,
    "end": End,
    "error": Error,
}
