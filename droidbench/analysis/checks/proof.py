"""Whether what ran is what was asked for, and whether it computed the right thing."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from droidbench.analysis.checks import tokens
from droidbench.analysis.timing import levelled, measurements
from droidbench.record.backends import CPU
from droidbench.record.base import Notice
from droidbench.record.launch import Effective, Launch, Measurement, OutputCheck
from droidbench.record.plan import Configuration
from droidbench.text import count_of

T = TypeVar("T")
_SEVERITY = ("wrong", "doubtful", "match", "unchecked")
_UNCHECKED = OutputCheck(verdict="unchecked", message="There was no reference to compare the output with.")
# A first round at 1.5 times the rest is rarely an ordinary spike; nor is a whole opening stretch at 1.15 times.
_COLD_ROUND, _COLD_STRETCH = 1.5, 1.15
_MOST_KINDS = 12


def first_known(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def effective(launches: Sequence[Launch]) -> Effective:
    """What took effect. Where launches disagree on threads or on the CPU's share, the worse value stands."""
    every = [each.effective for each in measurements(launches)]
    return Effective(
        backend=first_known(each.backend for each in every),
        threads=min((each.threads for each in every if each.threads is not None), default=None),
        cores=first_known(each.cores for each in every),
        precision=first_known(each.precision for each in every),
        cpu_op_share=max((each.cpu_op_share for each in every if each.cpu_op_share is not None), default=None),
        cpu_ops=max((each.cpu_ops for each in every if each.cpu_ops), key=lambda ops: sum(ops.values()), default=None),
    )


def worst_check(checks: Iterable[OutputCheck]) -> OutputCheck:
    return min(checks, key=lambda check: _SEVERITY.index(check.verdict), default=_UNCHECKED)


def output_check(launches: Iterable[Launch]) -> OutputCheck:
    return worst_check(launch.check for launch in launches if launch.check)


def _cure_for_nan(asked: Configuration, has_data: bool) -> str:
    cures = ["--precision fp32"] * (asked.precision == "fp16" and asked.runs_on.other_precision)
    cures += ["--backend cpu"] * (asked.runs_on is not CPU and not cures)
    cures += ["real data with --input"] * (not has_data)
    return f"Try {', or '.join(cures)}." if cures else "Check that the input is scaled as the model expects."


def _kinds(ran: Effective) -> str:
    """The operators that were left on the CPU, to end a sentence with."""
    kinds = [f"{count} {kind}" for kind, count in Counter(ran.cpu_ops).most_common()]
    kinds[_MOST_KINDS:] = ["and others"] * (len(kinds) > _MOST_KINDS)
    return f": {', '.join(kinds)}" if kinds else ""


def faults(asked: Configuration, launches: Sequence[Launch], has_data: bool = False) -> list[Notice]:
    """Why a result's time must not be used. Any of these makes it invalid."""
    every, found = measurements(launches), []
    if own := [notice for each in every for notice in each.notices if notice.code == "wrong_output"]:
        found.append(own[0])  # the program saw for itself, and knows more than a comparison does
    elif (check := output_check(launches)).verdict == "wrong":
        found.append(Notice("wrong_output", check.message))
    found += tokens.shortfalls(asked, every)
    if tensor := first_known(tensor for each in every for tensor in each.outputs if tensor.nan_count):
        message = f"Output {tensor.name} holds {tensor.nan_count} NaN. {_cure_for_nan(asked, has_data)}"
        found.append(Notice("nan_output", message))
    ran = first_known(each.effective.backend for each in every if each.effective.backend != asked.backend)
    if asked.runs_on is not CPU and any((each.effective.cpu_op_share or 0) >= 1 for each in every):
        ran = CPU.name
    if told := first_known(it for each in every for it in each.notices if it.code == "backend_fallback"):
        found.append(told)  # the program knows why, or its own command line asked for the backend
    elif ran and asked.backend:
        kinds = _kinds(effective(launches))
        message = f"{asked.backend} was asked for, but it all ran on {ran}{kinds}. The launch's log may say why."
        found.append(Notice("backend_fallback", message))
    timed = measurements(launch for launch in launches if launch.purpose == "timed")
    if any(each.profiled and (each.rounds_ms or each.aggregate) for each in timed):
        message = "A profiler ran inside the timed rounds, which slows them. Time it with no profiling built in or on."
        found.append(Notice("profiled", message))
    return found


def _left_over(asked: Configuration, ran: Effective) -> str:
    share = f"{min(max(ran.cpu_op_share, 0.01), 0.99):.0%}" if ran.cpu_op_share else "Some"
    where = f"outside {asked.runs_on.title}" if asked.runs_on.processor == CPU.processor else "on the CPU"
    return f"{share} of the operators ran {where}{_kinds(ran)}."


def substitutions(asked: Configuration, ran: Effective, check: OutputCheck) -> Iterator[Notice]:
    """Where a sound result differs from its label."""
    cores = f" on {count_of(len(ran.cores), 'core')}" if ran.cores else ""
    if asked.threads and asked.threads > 0 and ran.threads and ran.threads < asked.threads:
        yield Notice(
            "threads_clamped",
            f"{asked.threads} threads were asked for, and {ran.threads} ran{cores}. "
            "The power mode or the runtime allows no more.",
        )
    elif asked.threads and asked.threads > 0 and ran.threads and ran.threads > asked.threads:
        yield Notice("threads_differ", f"{ran.threads} threads ran{cores}, not the {asked.threads} asked for.")
    if asked.precision and ran.precision and ran.precision != asked.precision:
        yield Notice("precision_differs", f"It computed in {ran.precision}, not {asked.precision}.")
    if asked.backend != CPU.name and (ran.cpu_op_share or ran.cpu_ops) and ran.cpu_op_share != 1:
        yield Notice("partial_fallback", _left_over(asked, ran))
    if check.verdict == "doubtful":
        yield Notice("output_differs", check.message)
    yield from check.notices


def unchecked(asked: Configuration, check: OutputCheck) -> Iterator[Notice]:
    """The CPU at the model's own precision is the reference, so only the others call for a warning."""
    if check.verdict == "unchecked" and (asked.runs_on is not CPU or asked.precision == "fp16"):
        yield Notice("unchecked", f"The output is unchecked. {check.message}")


def _cold_start(measurement: Measurement) -> tuple[float, float] | None:
    """The slowest of the first measured rounds and the steady time, if the launch had not warmed up."""
    rounds = levelled(measurement)[:400]
    if len(rounds) >= 3:
        later, opening = rounds[len(rounds) // 2 :], rounds[: min(len(rounds) // 4, 10)]
        if max(opening or rounds[:1]) <= max(_COLD_STRETCH * min(later), *later):
            return None  # as for nearly every launch, and quicker to see than what follows
        steady = statistics.median(later)
        if measurement.warmup_ms and statistics.median(measurement.warmup_ms[-3:]) <= _COLD_STRETCH * steady:
            return None  # it had warmed up, so this is an ordinary spike
        spike = rounds[0] > max(_COLD_ROUND * steady, *later)
        stretch = len(opening) >= 3 and statistics.median(opening) > max(_COLD_STRETCH * steady, *later)
        return (max(rounds[0], *opening, 0), steady) if steady > 0 and (spike or stretch) else None
    stated = measurement.aggregate
    if measurement.warmup == 0 and stated and stated.min_ms and measurement.first_ms:
        return (measurement.first_ms, stated.min_ms) if measurement.first_ms > _COLD_ROUND * stated.min_ms else None
    return None


def cold_rounds(timed: Sequence[Launch], was_launched: bool) -> Iterator[Notice]:
    every = measurements(timed)
    starts = [start for each in every if (start := _cold_start(each))]
    # Among several launches, one round at ten times the rest is enough: it wrecks the mean and the tail.
    if starts and (2 * len(starts) > len(every) or any(first > 10 * steady for first, steady in starts)):
        first, steady = max(starts)
        where = f" in {len(starts)} of {len(every)} launches" if len(every) > 1 else ""
        yield Notice(
            "cold_rounds",
            f"Warm-up was too short{where}: the first measured rounds took up to {first:.4g} ms, and later ones "
            f"{steady:.4g} ms. No round was dropped, so the mean and the tail are inflated. "
            + ("Raise --warmup." if was_launched else "Warm up for longer."),
        )


def coarse_timer(timed: Sequence[Launch], latency_ms: float | None, margin: float) -> Iterator[Notice]:
    rounds = [ms for each in measurements(timed) for ms in each.rounds_ms[:50]]
    if latency_ms is not None and latency_ms <= 0:
        yield Notice("coarse_timer", "The program's timer read zero, so the time cannot be compared with another.")
    elif latency_ms and len(rounds) >= 5 and all(ms % 1 == 0 for ms in rounds) and latency_ms * margin < 1:
        message = f"The program times whole milliseconds, which hides differences under {1 / latency_ms:.0%}."
        yield Notice("coarse_timer", message)
