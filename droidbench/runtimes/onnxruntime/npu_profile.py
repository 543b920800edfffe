"""The table that QNN's profiler writes. ONNX Runtime's own trace shows each compiled part as one operator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.record.launch import Op

FILES = "npu-*.csv"
_NODE = re.compile(r"(.*?)[: ]OpId_\d+ \(cycles\)")
# The NPU's own time for a call, by preference.
_TIMES = ("Accelerator (execute excluding wait) time", "Accelerator (execute) time")
_ADDED = ("Cast", "Reshape", "Transpose")
_OWN_TYPES = {"Input": "(NPU input)", "Output": "(NPU output)"}


@dataclass
class _Call:
    cycles: Counter[str] = field(default_factory=Counter)  # by node
    figures: dict[str, int] = field(default_factory=dict)

    def times_ms(self) -> dict[str, float]:
        """The NPU counts cycles, at a clock that it does not state. So they share out the time of the whole call."""
        total_us = next((self.figures[name] for name in _TIMES if self.figures.get(name)), 0)
        whole = max(self.cycles.total(), self.figures.get("Accelerator (execute) time (cycles)", 0))
        return {name: total_us * count / whole / 1000 for name, count in self.cycles.items() if whole and total_us}


def _calls(table: bytes) -> Iterator[_Call]:
    call = _Call()
    for row in csv.reader(table.decode(errors="replace").splitlines(), quoting=csv.QUOTE_NONE):
        if len(row) < 7 or not row[2].isdecimal():
            continue
        name, amount = ",".join(row[6:]), int(row[2])
        if row[1] == "NODE" and row[3] == "CYCLES":
            call.cycles[node[1] if (node := _NODE.fullmatch(name)) else name] += amount
        else:
            call.figures[name] = amount
        if row[1] == "EXECUTE" and row[5] == "ROOT":
            yield call
            call = _Call()


def with_npu_ops(
    ops: Sequence[Op], backend: str, table: bytes, types: Mapping[str, str], warmup: int, repeats: int
) -> tuple[Op, ...]:
    """One model's operators, each part on `backend` opened up. They stay closed unless every call is accounted for."""
    parts, calls = [op for op in ops if op.backend == backend], list(_calls(table))
    often = int(parts[0].calls or 0) if parts else 0
    per_round = len(parts) * often
    if not per_round or {op.calls for op in parts} != {often} or len(calls) != per_round * (warmup + repeats):
        return tuple(ops)
    measured, opened = calls[per_round * warmup :], {}
    for position, part in enumerate(parts):
        totals_ms: dict[str, float] = {}
        for call in measured[position :: len(parts)]:
            for name, ms in call.times_ms().items():
                totals_ms[name] = totals_ms.get(name, 0) + ms / repeats
        if totals_ms:
            opened[id(part)] = list(_opened(part, position + 1, totals_ms, types))
    return tuple(each for op in ops for each in opened.get(id(op), [op]))


def _type_of(name: str, types: Mapping[str, str]) -> str:
    """QNN numbers a node's name to keep it unique, and calls one that has none, or that it adds, after its type."""
    if known := types.get(name) or types.get(re.sub(r"_\d+$", "", name)) or _OWN_TYPES.get(name):
        return known
    stem = name.rstrip("_0123456789")
    return max((kind for kind in {*types.values(), *_ADDED} if stem.endswith(kind)), key=len, default="QNN's own")


def _opened(part: Op, number: int, times_ms: dict[str, float], types: Mapping[str, str]) -> Iterator[Op]:
    inside = replace(part, input_shapes=None)
    for name, ms in times_ms.items():
        shown = f"{name} of part {number}" if name in _OWN_TYPES and name not in types else name
        yield replace(inside, name=shown, type=_type_of(name, types), mean_ms=ms)
    rest_ms = max(0, (part.mean_ms or 0) - sum(times_ms.values()))
    yield replace(part, name=f"Call of part {number}", type="(NPU call)", mean_ms=rest_ms)
