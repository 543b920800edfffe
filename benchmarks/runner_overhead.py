"""The runner's own time per round, printing included, against two readings of the clock."""

import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks.figure import Figure, show
from droidbench.progress import Reporter
from droidbench.provision import compilers
from droidbench.provision.runner_builds import build_runner
from droidbench.shipped import shipped

ROUNDS, PAIRS = 2_000_000, 9


def _cpu_s(*argv: object) -> float:
    """The process's CPU time, which other work on this computer does not add to."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([str(word) for word in argv], stdout=subprocess.PIPE, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _round_ns(*argv: object) -> float:
    """The last argument is the count of rounds. What a launch of one round costs is taken off."""
    return (_cpu_s(*argv, ROUNDS + 1) - _cpu_s(*argv, 1)) / ROUNDS * 1e9


def measure() -> list[Figure]:
    compiler = compilers.for_abi(compilers.HOST, Reporter())
    runner = build_runner("empty", compiler, Reporter())
    with tempfile.TemporaryDirectory() as folder:
        clock, source = Path(folder, "clock_reads"), Path(__file__).with_name("clock_reads.c")
        subprocess.run([*compiler.cc, "-O2", "-I", shipped("toolchain") / "runner", source, "-o", clock], check=True)
        pairs = [(_round_ns(runner, "--model", "none", "--repeats"), _round_ns(clock)) for _ in range(PAIRS)]
    ours, theirs = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = statistics.median(own / base for own, base in pairs)
    detail = f"{ours:.0f} ns against {theirs:.0f} ns of CPU time; median of {PAIRS} pairs of {ROUNDS:,} rounds"
    return [Figure("the runner's own time per round, with an empty engine", "two clock reads", ratio, 3, detail)]


if __name__ == "__main__":
    raise SystemExit(not show(measure()))
