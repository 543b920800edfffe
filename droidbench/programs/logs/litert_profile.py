"""The operator tables of TensorFlow Lite's and LiteRT's benchmark_model."""

import re

from droidbench.programs.log import Finding, Log, check_count, number_in
from droidbench.record.base import LITERT
from droidbench.record.launch import Measurement, Op
from droidbench.record.plan import Configuration

_RULE = re.compile(r"={3,80} ?([A-Z][A-Za-z ]{1,60}?) ?=")
# The tables under these repeat time that the main graph's table holds, or are not of an inference.
_ASIDE = re.compile(r"Profiling Info for Benchmark Initialization|Subgraph \(index|Delegate internal")
_MAIN = re.compile(r"Operator-wise Profiling Info|Primary graph|STARTING!|Running benchmark for|=+ BENCHMARK RESULTS")


def read(log: Log) -> list[Finding]:
    """A finding for each Run Order table of measured inferences."""
    tables: list[tuple[int, list[tuple[int, Op, float | None]]]] = []
    header: list[str] = []
    aside, in_order = False, True
    for number, line in enumerate(log.lines):
        if _ASIDE.match(line) or _MAIN.match(line) or log.is_prompt(number):
            aside, header = bool(_ASIDE.match(line)), []
        elif rule := _RULE.match(line):
            in_order, header = rule[1] == "Run Order", []
        elif line.lower().startswith(("[node type]", "node type,")):
            header = _columns(line) if in_order and not aside else []
            if "avg ms" in header and header[-1] == "name":
                tables.append((number, []))
                check_count(tables)
            else:
                header = []
        elif header and (row := _row(header, line)):
            tables[-1][1].append((number, _op(row), number_in(row.get("cdf%", "").removesuffix("%"))))
    return [_finding(line, rows) for line, rows in tables]


def _columns(line: str) -> list[str]:
    cells = line[1:-1].split("]") if line.startswith("[") else line.split(",")
    return [cell.strip(" \t[").lower().replace("_", " ") for cell in cells]


def _row(header: list[str], line: str) -> dict[str, str] | None:
    """A type and a name, either of which may hold spaces, with the header's number of figures between them."""
    wanted, streak = len(header) - 2, 0
    words = line.split()
    for index, word in enumerate(words[1:], 1):
        streak = streak + 1 if number_in(word.strip("-,%")) is not None or word.strip("-,%") == "nan" else 0
        if streak == wanted and index + 1 < len(words):
            start = index + 1 - wanted
            figures = [each.removesuffix(",") for each in words[start : index + 1]]
            cells = [" ".join(words[:start]).removesuffix(","), *figures, " ".join(words[index + 1 :])]
            row = dict(zip(header, cells, strict=True))
            if all(row.get(name, "%").endswith("%") for name in ("%", "cdf%")):
                return row
            streak -= 1  # the first figure was the type's last word
    return None


def _op(row: dict[str, str]) -> Op:
    calls, call_ms = number_in(row.get("times called", "1")), number_in(row["avg ms"])
    return Op(
        name=row["name"],
        type=row["node type"],
        calls=calls,
        mean_ms=None if calls is None or call_ms is None else round(call_ms * calls, 6),  # the table's is per call
    )


def _finding(line: int, rows: list[tuple[int, Op, float | None]]) -> Finding:
    ops = tuple(op for _, op, _ in rows if op.calls != 0)  # what ran once, at the start, is listed with no calls
    reached = rows[-1][2] if rows else 0
    delegates = [found[1].lower() for op in ops if (found := re.match(r"TfLite(\w+?)Delegate", op.type or ""))]
    return Finding(
        line=line,
        end=rows[-1][0] if rows else line,
        configuration=Configuration(runtime=LITERT, backend=main_delegate(delegates)),
        measurement=Measurement(ops=ops) if ops else None,
        lacking="The operator table is cut short." if not ops or (reached is not None and reached < 99.9) else None,
    )


def main_delegate(names: list[str]) -> str | None:
    """XNNPACK takes whatever another delegate leaves, so it is the backend only where it is alone."""
    ranked = sorted((name for name in names if name != "flex"), key=lambda name: (name == "cpu", name == "xnnpack"))
    return ranked[0] if ranked else None
