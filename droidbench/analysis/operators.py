"""Views of a profile: by type, against the model's graph, and against another configuration."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from droidbench.analysis.averages import numbered
from droidbench.record.launch import Op

# What runtimes call a kernel, and the graph types that it may stand for, likeliest first. Names are as `_key` gives.
_STANDS_FOR = {
    r"convolution.*dwconv|depthwise.*|dwconv.*": ("depthwiseconv2d", "conv", "conv2d"),
    r"deconvolution.*|conv(olution)?transposed.*": ("transposeconv", "convolution2dtransposebias"),
    r"(nhwc)?fusedconv|convolution(?!transposed).*|conv2d": ("conv", "conv2d"),
    r"qlinearconv": ("conv",),
    r"(fused)?gemm|fusedmatmul|qgemm": ("gemm", "matmul"),
    r"fullyconnected.*": ("fullyconnected", "conv2d"),
    r"fc": ("matmulv2", "matmul", "mul"),
    r"maxpool.*": ("maxpool2d", "maxpool"),
    r"(global)?averagepool.*": ("averagepool2d", "mean"),
    r"constantpad.*": ("pad",),
    r"clamp.*": ("relu", "relu6", "relun1to1"),
    r"staticreshape.*": ("reshape", "squeeze"),
    r"copy.*": ("concatenation", "reshape"),
    r"fusionelementwiseaddactivation": ("elementwiseadd",),
    # LiteRT on a GPU, where one kernel serves several types.
    r"convolution1x1|convolutionint\d": ("fullyconnected", "batchmatmul"),
    r"batchedmatmul.*": ("batchmatmul",),
    r"pooling(2d)?": ("maxpool2d", "averagepool2d"),
    r"concat.*": ("concatenation", "pack"),
    r"pad(ding)?": ("pad", "padv2", "mirrorpad"),
    r"resize": ("resizebilinear", "resizenearestneighbor"),
    r"reshape": ("squeeze", "expanddims"),
    r"(strided)?slice.*": ("stridedslice", "slice"),
    r"split": ("splitv", "unpack"),
    r"reduce(mean)?|mean": ("mean", "averagepool2d"),
    r"reducesum": ("sum",),
    r"reducemaximum": ("reducemax",),
    r"reduceminimum": ("reducemin",),
    r"sigmoid": ("logistic",),
    r"relu": ("relu6", "leakyrelu"),
}
_FUSED = re.compile(
    r"relu6?|leakyrelu|prelu|clip|hardswish|hardsigmoid|sigmoid|swish|tanh|batchnorm(alization)?|(elementwise)?(add|mul)"
    r"|scale|pad|logistic"
)
_FOLDED = re.compile(r"identity|dropout|constant.*|shape|cast|reshape2?|flatten.*|(un)?squeeze2?|feed|fetch|assign")
_INSERTED = re.compile(
    r"reorder(in|out)put|transpose.*|iocopy.*|layout.*|calib.*|memcpy.*|convert.*|copy.*|cast|(up|down)load.*"
)


@dataclass(frozen=True, kw_only=True)
class TypeRow:
    type: str
    layers: int
    calls: float | None
    mean_ms: float | None
    share: float | None


@dataclass(frozen=True, kw_only=True)
class GraphRow:
    type: str
    in_graph: int
    ran: float  # calls per inference
    note: str


@dataclass(frozen=True, kw_only=True)
class Change:
    name: str
    base_ms: float | None  # None: it did not run on that side
    other_ms: float | None
    base_kernel: str | None = None
    other_kernel: str | None = None

    @property
    def added_ms(self) -> float:
        return (self.other_ms or 0) - (self.base_ms or 0)


def _sum(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def total_ms(ops: Iterable[Op]) -> float | None:
    return _sum(op.mean_ms for op in ops)


def share(part_ms: float | None, whole_ms: float | None) -> float | None:
    return part_ms / whole_ms if part_ms is not None and whole_ms else None


def _typed(ops: Iterable[Op]) -> dict[str, list[Op]]:
    types: defaultdict[str, list[Op]] = defaultdict(list)
    for op in ops:
        types[op.type or "unknown"].append(op)
    return types


def by_type(ops: Sequence[Op]) -> list[TypeRow]:
    """The costliest first."""
    whole_ms = total_ms(ops)
    rows = [
        TypeRow(
            type=type_,
            layers=len(same),
            calls=_sum(op.calls for op in same),
            mean_ms=total_ms(same),
            share=share(total_ms(same), whole_ms),
        )
        for type_, same in _typed(ops).items()
    ]
    return sorted(rows, key=lambda row: -(row.mean_ms or 0))


def _key(type_: str) -> str:
    return re.sub(r"[^a-z0-9]", "", type_.lower())


def _graph_types(op: Op, graph: Mapping[str, str]) -> list[str]:
    """Those that it may stand for, likeliest first. `graph` gives each of the graph's types by its key."""
    key = _key(op.type or "")
    candidates = [key]
    for pattern, types in _STANDS_FOR.items():
        if re.fullmatch(pattern, key):
            candidates += types
    candidates.append(_key((op.type or "").partition("(")[0]))  # XNNPACK's "Add (ND)"
    return [graph[candidate] for candidate in candidates if candidate in graph]


def _note(type_: str, in_graph: int, ran: float, aliases: Iterable[str], has_branches: bool) -> str:
    key, notes = _key(type_), []
    if others := sorted(set(aliases) - {type_}):
        notes.append(f"ran as {', '.join(others)}")
    if not in_graph and type_.startswith("("):  # droidbench's own name for work that is no operator
        notes.append("the cost of using the backend")
    elif not in_graph:
        inserted = _INSERTED.fullmatch(key)
        notes.append("added by the runtime to copy or convert data" if inserted else "made by the runtime's optimiser")
    elif ran < in_graph:
        fate = "fused, folded or replaced by the runtime"
        if _FUSED.fullmatch(key):
            fate = "fused into a neighbouring layer"
        elif _FOLDED.fullmatch(key):
            fate = "removed when the model was loaded"
        notes.append(f"{in_graph - ran:g} {fate}" + ", or in a branch that was not taken" * has_branches)
    elif ran > in_graph:
        notes.append(f"{ran - in_graph:g} more: a loop, a split layer, or another type that ran as this one")
    return "; ".join(notes)


def against_graph(ops: Sequence[Op], operators: Mapping[str, int]) -> list[GraphRow]:
    """Set calls per inference against the graph's counts. A note gives the usual reason for a gap."""
    if not operators or not any(op.type for op in ops):
        return []
    graph = {_key(type_): type_ for type_ in operators}
    ran: dict[str, list[Op]] = {type_: [] for type_ in sorted(operators, key=lambda type_: -operators[type_])}
    for op in ops:
        # XNNPACK runs a 1x1 convolution as fully connected, so a kernel goes to the first type that is still short.
        types = _graph_types(op, graph) or [op.type or "unknown"]
        short = [type_ for type_ in types if len(ran.get(type_, ())) < operators.get(type_, 0)]
        ran.setdefault((short or types)[0], []).append(op)
    rows = []
    for type_, same in ran.items():
        count, calls = operators.get(type_, 0), round(sum(1 if op.calls is None else op.calls for op in same), 3)
        note = _note(type_, count, calls, (op.type or type_ for op in same), "if" in graph)
        rows.append(GraphRow(type=type_, in_graph=count, ran=calls, note=note))
    return rows


def what_changed(base: Sequence[Op], other: Sequence[Op]) -> tuple[str, list[Change]]:
    """Where the time differs, most first: by "layer", or by "type" where the two share under half of their layers."""
    sides: list[dict[Hashable, Op]] = [
        dict(zip(numbered(op.name for op in ops), ops, strict=True)) for ops in (base, other)
    ]
    level = "layer"
    if 2 * len(sides[0].keys() & sides[1].keys()) < max(len(base), len(other)):
        level = "type"
        sides = [{row.type: Op(name=row.type, mean_ms=row.mean_ms) for row in by_type(ops)} for ops in (base, other)]
    changes = []
    for key, op in {**sides[0], **sides[1]}.items():
        old, new = (side.get(key, Op(name=op.name)) for side in sides)
        changes.append(
            Change(
                name=op.name, base_ms=old.mean_ms, other_ms=new.mean_ms, base_kernel=old.kernel, other_kernel=new.kernel
            )
        )
    return level, sorted(changes, key=lambda change: -abs(change.added_ms))
