"""`droidbench report` on 6,400 results, against the demo's. Run: python -m benchmarks.many_results

The large run is the demo's own launches, with their readings and stages, repeated for 32 phones and 4 models in 50
configurations each. Only their times are scaled, and given noise.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.figure import Figure, show
from benchmarks.report_size import timed_report
from droidbench.record import store
from droidbench.record.base import POWER_MODES
from droidbench.record.device import Conditions
from droidbench.record.launch import Launch
from droidbench.record.run import Case, Record

PHONES, MODELS, TRIES = 32, 4, 9
_SETTINGS = [*itertools.product(["cpu"], (1, 2, 3, 4), ("fp32", "fp16")), ("opencl", 1, "fp32"), ("opencl", 1, "fp16")]


def _cases(like: Case) -> Iterator[Case]:
    for phone, model, mode, (backend, threads, precision) in itertools.product(
        range(PHONES), range(MODELS), POWER_MODES[:5], _SETTINGS
    ):
        axes = {"backend": backend, "threads": threads, "power_mode": mode, "precision": precision}
        asked = replace(like.configuration, model=f"net{model}", **axes)
        id_ = f"phone{phone}-net{model}-{backend}-t{threads}-{mode}-{precision}"
        yield replace(like, id=id_, device_id=f"phone{phone}", configuration=asked)


def _warm(reading: Conditions | None, temperature_c: float) -> Conditions:
    clocks = (1_800_000, 2_400_000, 2_800_000)
    return replace(reading or Conditions(), temperature_c=temperature_c, clocks_khz=clocks, caps_khz=clocks, cpu_busy=0)


def large_run(demo: Record) -> Record:
    random, like = np.random.default_rng(0), demo.header.cases[0]
    cases, every = tuple(_cases(like)), list[Launch]()
    levels = random.uniform(0.5, 3, len(cases))
    for launch in demo.counted()[like.id]:
        measured = launch.measurement
        assert measured
        for case, level in zip(cases, levels, strict=True):
            asked, scale = case.configuration, level * random.lognormal(0, 0.02)
            rounds_ms, warmup_ms = (
                tuple((scale * random.lognormal(2, 0.04, len(times))).round(6).tolist())
                for times in (measured.rounds_ms, measured.warmup_ms)
            )
            ran = replace(measured.effective, backend=asked.backend, threads=asked.threads, precision=asked.precision)
            measurement = replace(measured, rounds_ms=rounds_ms, warmup_ms=warmup_ms, effective=ran)
            before, after = (_warm(each, 35 + launch.block) for each in (launch.before, launch.after))
            started = 1.7e9 + len(every)
            every.append(
                replace(launch, case=case.id, measurement=measurement, before=before, after=after, started=started)
            )
    devices = tuple(replace(demo.header.devices[0], id=f"phone{number}") for number in range(PHONES))
    return Record(header=replace(demo.header, devices=devices, cases=cases), launches=tuple(every))


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        demo = Path(scratch, "demo")
        subprocess.run([sys.executable, "-m", "droidbench", "demo", "--out", demo], check=True, capture_output=True)
        run = large_run(store.read(demo))
        results, launches = len(run.header.cases), len(run.launches)
        large = store.save(run, Path(scratch, "large"), "net")
        del run  # or a child's peak memory would start from this process's
        outs = [Path(scratch, str(number)) for number in range(TRIES)]  # so that each writes every file
        tries = [(timed_report(demo)[0], *timed_report(large, "--out", out)) for out in outs]
        page_mb = (outs[0] / "report.html").stat().st_size / 1e6
    demo_s, large_s, peak_mb = map(statistics.median, zip(*tries, strict=True))
    ratio = statistics.median(other / one for one, other, _ in tries)
    what, detail = f"report of {results:,} results, {launches:,} launches", f"{large_s:.1f} s against {demo_s:.1f} s"
    return [
        Figure(what, "the demo's report", ratio, 5, detail),
        Figure("its memory", "1 GB", peak_mb / 1000, 1, f"{peak_mb:.0f} MB"),
        Figure("its page", "5 MB", page_mb / 5, 1, f"{page_mb:.2f} MB"),
    ]


if __name__ == "__main__":
    sys.exit(not show(measure()))
