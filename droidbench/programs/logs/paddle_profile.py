"""The tables that a profiling build of Paddle Lite prints."""

import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.programs.log import Finding, Log, check_count, number_in, shapes_in
from droidbench.record.base import PADDLE_LITE
from droidbench.record.launch import Measurement, Op
from droidbench.record.plan import Configuration

_TITLE = re.compile(r"(Detailed|Concise) (Create|Dispatch) Profiler Summary")
_PLACEHOLDERS = (None, "N/A", "NotImpl")
_CPU_TARGETS = ("arm", "x86", "host")


@dataclass
class _Table:
    detailed: bool  # a row per layer; a concise table has a row per kernel function
    dispatch: bool  # the kernels' time; a Create table holds the time before they start
    line: int
    end: int
    ops: list[Op] = field(default_factory=list)
    share: float = 0  # the rows' percentages, summed

    @property
    def whole(self) -> bool:
        return bool(self.ops) and not 0 < self.share < 99.9 - 0.005 * len(self.ops)  # each is rounded to 0.01


def has_tables(text: str) -> bool:
    return "Profiler Summary" in text and bool(_TITLE.search(text))


def read_ops(text: str, warmup: int = 0) -> tuple[Op, ...]:
    """The operators of one process, by layer where the build prints that, less the first `warmup` inferences."""
    return _ops(_tables(Log(text)), warmup) if has_tables(text) else ()


def read(log: Log) -> list[Finding]:
    """A finding for each process that printed tables."""
    processes: list[list[_Table]] = []
    for table in _tables(log):
        if (
            not processes
            or _starts_anew(processes[-1], table)
            or not log.one_command(processes[-1][-1].end, table.line)
        ):
            processes.append([])
            check_count(processes)
        processes[-1].append(table)
    return [_finding(tables) for tables in processes]


def _starts_anew(tables: list[_Table], table: _Table) -> bool:
    last = tables[-1]
    if last.detailed:  # these come after every inference, so the same layers mean the same process
        types = ([op.type for op in each.ops] for each in (last, table))
        return table.detailed and any(old != new for old, new in zip(*types, strict=False))
    return last.dispatch and (not table.detailed or tables[0].detailed)


def _finding(tables: list[_Table]) -> Finding:
    ops = _ops(tables, 0)
    lacking = None
    if not any(table.dispatch and table.whole for table in tables):
        lacking = "The profiler's Dispatch table is cut short or missing."
    backend = "opencl" if any(op.backend == "opencl" for op in ops) else "cpu" if ops else None
    return Finding(
        line=tables[0].line,
        end=tables[-1].end,
        configuration=Configuration(runtime=PADDLE_LITE, backend=backend),
        measurement=Measurement(ops=ops) if ops else None,
        lacking=lacking,
    )


def _tables(log: Log) -> list[_Table]:
    tables: list[_Table] = []
    header: list[str] = []
    for number, line in enumerate(log.lines):
        if title := _TITLE.search(line):
            tables.append(_Table(title[1] == "Detailed", title[2] == "Dispatch", number, number))
            header = []
        elif line.startswith("OperatorType") and "Avg(ms)" in line:
            if header or not tables:  # it was pasted without its title
                tables.append(_Table("InDim" in line, True, number, number))
            header = line.split()
        elif header and (row := _row(header, line.split())):
            table = tables[-1]
            table.ops.append(_op(row, len(table.ops) if table.detailed else None))
            table.share += number_in(row.get("Avg(%)", "").removesuffix("%")) or 0
            table.end = number
    return tables


def _row(header: list[str], cells: list[str]) -> dict[str, str] | None:
    """Widths are minimums, so cells are found by their order. A remark may be empty, or hold spaces."""
    if len(cells) < len(header) - 1 or len(cells) < 2 or "/" not in cells[1]:
        return None
    if "Remark" in header:
        at, extra = header.index("Remark"), len(cells) - len(header)
        cells = [*cells[:at], " ".join(cells[at : at + 1 + extra]), *cells[at + 1 + extra :]]
    row = dict(zip(header, cells, strict=False))
    timed = number_in(row.get("Avg(ms)")) is not None and row.get("Avg(%)", "%").endswith("%")
    return row if timed and len(cells) == len(header) else None


def _op(row: dict[str, str], index: int | None) -> Op:
    kind, place = list(row.values())[:2]
    target = place.partition("/")[0]
    kernel = None if row.get("KernelFuncName") in _PLACEHOLDERS else row["KernelFuncName"]
    host_ms = number_in(row["Avg(ms)"])
    device_ms = number_in(row.get("clAvg(ms)")) if target == "opencl" else None
    return Op(
        name=f"{kind}_{index}" if index is not None else f"{kind}/{kernel}" if kernel else kind,
        type=kind,
        kernel=kernel,
        backend="cpu" if target in _CPU_TARGETS else target,
        calls=number_in(row.get("CalledTimes", "1")),
        input_shapes=shapes_in(row.get("InDim")),
        mean_ms=host_ms if device_ms is None else device_ms,
        host_ms=None if device_ms is None else host_ms,
    )


def _ops(tables: list[_Table], warmup: int) -> tuple[Op, ...]:
    usable = [table for table in tables if table.dispatch and table.ops]
    if not usable:
        return ()
    best = max(reversed(usable), key=lambda table: (table.whole, table.detailed))
    if not any(op.mean_ms for op in best.ops):  # there were no more inferences than the table leaves out
        return tuple(replace(op, mean_ms=None, host_ms=None) for op in best.ops)
    series = [table for table in usable if table.detailed and len(table.ops) == len(best.ops)]
    if not (best.detailed and 1 < warmup < len(series)):
        return tuple(best.ops)

    # Table k is the mean of inferences 2 to k, so the table at the end of the warm-up can be taken out of the last.
    def steady(last_ms: float | None, early_ms: float | None) -> float | None:
        if last_ms is None or early_ms is None:
            return last_ms
        return max(0.0, round((last_ms * (len(series) - 1) - early_ms * (warmup - 1)) / (len(series) - warmup), 4))

    return tuple(
        replace(op, mean_ms=steady(op.mean_ms, early.mean_ms), host_ms=steady(op.host_ms, early.host_ms))
        for op, early in zip(best.ops, series[warmup - 1].ops, strict=True)
    )
