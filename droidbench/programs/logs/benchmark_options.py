"""The closing table of TensorFlow Lite's benchmark_model_performance_options, which has a row for each of its runs."""

import dataclasses
import re

from msgspec.structs import replace

from droidbench.programs.log import COUNT, NUMBER, Finding, Log, check_count, count_in, scaled
from droidbench.record.base import LITERT
from droidbench.record.launch import Aggregate, Measurement
from droidbench.record.plan import Configuration

_US = 0.001
_ROW = re.compile(
    rf"(?:(?P<backend>gpu|coreml|nnapi|dsp w/ hexagon|cpu)(?:-default)?(?: w/ (?P<threads>{COUNT}) threads)?"
    r"(?: \((?P<delegate>xnnpack))?(?P<half>-fp16)?\)?(?:\((?P<accelerator>[^()]{1,80})\))?): +(?=count=|failed!)"
)
# Each figure is followed by another, so one that was cut short does not match.
_SPREAD = re.compile(rf"count=({COUNT}) first=\S+ curr=\S+ min=({NUMBER}) max=({NUMBER}) avg=({NUMBER}) std")
_STEADY = re.compile(rf"count=({COUNT}) curr=({NUMBER})(?:\(all same\))?$")


def with_rows(log: Log, runs: list[Finding]) -> list[Finding]:
    """Add the table to the runs above it. A row gives its settings to its own run, or is a result if that is absent."""
    runs = list(runs)
    places = {
        run.measurement.aggregate.mean_ms: at
        for at, run in enumerate(runs)
        if run.measurement and run.measurement.aggregate
    }
    for number, line in enumerate(log.lines):
        if not (row := _ROW.match(line)):
            continue
        finding = _finding(number, row, line[row.end() :])
        stated = finding.measurement and finding.measurement.aggregate
        at = places.pop(stated.mean_ms, None) if stated else None
        if at is None or not log.one_command(runs[at].line, number):
            runs.append(finding)
            check_count(runs)
            continue
        own, told = runs[at].configuration, finding.configuration
        own = replace(own, backend=own.backend or told.backend, threads=own.threads or told.threads)
        runs[at] = dataclasses.replace(
            runs[at], configuration=replace(own, precision=told.precision, options=told.options)
        )
    return runs


def _finding(line: int, row: re.Match[str], figures: str) -> Finding:
    aggregate, repeats = None, None
    if found := _SPREAD.match(figures) or _STEADY.match(figures):
        repeats, times = int(found[1]), [scaled(text, _US) for text in found.groups()[1:]]
        low, high, mean = times if len(times) > 1 else times * 3
        aggregate = Aggregate(mean_ms=mean, min_ms=low, max_ms=high)
    accelerator = row["accelerator"]
    return Finding(
        line=line,
        end=line,
        configuration=Configuration(
            runtime=LITERT,
            program="benchmark_model",
            backend=row["delegate"] or row["backend"].split()[-1],
            threads=count_in(row["threads"]),
            precision="fp16" if row["half"] else None,
            options={"accelerator": accelerator} if accelerator and not accelerator.startswith("w/o") else {},
            repeats=repeats,
        ),
        measurement=Measurement(aggregate=aggregate, repeats=repeats) if aggregate else None,
        lacking=None
        if aggregate
        else f"benchmark_model's run of {row[0].rstrip(': ')} failed, or its row is cut short.",
    )
