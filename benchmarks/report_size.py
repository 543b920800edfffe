"""`droidbench report` on a million rounds, against a thousand. Run: python -m benchmarks.report_size"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, show
from droidbench.record import store
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Case, Header, Record

SMALL, LARGE, TRIES = 1_000, 1_000_000, 3


def _record(rounds: int, configurations: int, launches: int) -> Record:
    """A single launch is a long one, as --duration gives, so its rounds have their starts."""
    random, every = np.random.default_rng(0), []
    cases = tuple(
        Case(id=f"t{threads}", configuration=Configuration(model="net", backend="cpu", threads=threads))
        for threads in range(1, configurations + 1)
    )
    for block in range(launches):
        for case in cases:
            times_ms = random.lognormal(3, 0.05, rounds // launches // configurations)
            starts_s = (times_ms.cumsum() / 1000).tolist() if launches == 1 else ()
            measurement = Measurement(rounds_ms=tuple(times_ms.tolist()), starts_s=tuple(starts_s))
            every.append(Launch(case=case.id, block=block, measurement=measurement))
    header = Header(droidbench="simulated", created=store.now(), plan=Plan(launches=launches), cases=cases)
    return Record(header=header, launches=tuple(every))


def timed_report(folder: Path, *flags: str | Path) -> tuple[float, float]:
    """The whole command's seconds, and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "droidbench", "report", folder, *flags], stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _figures(shape: str, configurations: int, launches: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            store.save(_record(rounds, configurations, launches), Path(scratch, str(rounds)), "net")
            for rounds in (SMALL, LARGE)
        )
        tries = [(timed_report(small)[0], *timed_report(large)) for _ in range(TRIES)]
        page_mb = (large / "report.html").stat().st_size / 1e6
    small_s, large_s, peak_mb = (
        min(each[0] for each in tries),
        min(each[1] for each in tries),
        max(each[2] for each in tries),
    )
    what = f"report of {LARGE:,} rounds, {shape}"
    return [
        Figure(what, f"report of {SMALL:,} rounds", large_s / small_s, 4, f"{large_s:.1f} s against {small_s:.1f} s"),
        Figure("its memory", "1 GB", peak_mb / 1000, 1, f"{peak_mb:.0f} MB"),
        Figure("its page", "5 MB", page_mb / 5, 1, f"{page_mb:.2f} MB"),
    ]


def measure() -> list[Figure]:
    return [*_figures("in 5 configurations of 8 launches", 5, 8), *_figures("in one long launch", 1, 1)]


if __name__ == "__main__":
    sys.exit(not show(measure()))
