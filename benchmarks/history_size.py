"""`droidbench history` on a year of nights, against 36. Run: python -m benchmarks.history_size"""

import os
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, show
from droidbench.record import store
from droidbench.record.device import Battery, Cluster, Conditions, DeviceFacts
from droidbench.record.launch import Launch, Measurement
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Artifact, Case, Header, Record

FEW, MANY, TRIES = 36, 365, 2
MODELS, THREADS, LAUNCHES = 10, 5, 8
RETRAINED_EVERY = 30  # nights, for one model after another, which then gets 15% slower
_CLOCKS = (1_800_000, 2_800_000)
_CLUSTERS = (Cluster(cpus=(0, 1, 2, 3), max_khz=_CLOCKS[0]), Cluster(cpus=(4, 5, 6, 7), max_khz=_CLOCKS[1]))
_PHONE = DeviceFacts(id="A1", phone_model="Phone", api_level=34, clusters=_CLUSTERS)
_READING = Conditions(temperature_c=35, clocks_khz=_CLOCKS, caps_khz=_CLOCKS, battery=Battery(level=80), screen_on=True)


def _record(night: int, random: np.random.Generator) -> Record:
    cases, launches = [], []
    for model in range(MODELS):
        version = len(range(RETRAINED_EVERY * (model + 1), night + 1, RETRAINED_EVERY * MODELS))
        file = Artifact(role="model", name=f"net{model}.onnx", sha256=f"{model}{version}" * 32, size=10**7)
        for threads in range(1, THREADS + 1):
            asked = Configuration(model=f"net{model}", backend="cpu", threads=threads)
            cases.append(
                case := Case(id=f"net{model}-t{threads}", device_id=_PHONE.id, configuration=asked, artifacts=(file,))
            )
            levels = 40 / threads * 1.15**version * random.lognormal(random.normal(0, 0.03), 0.02, (LAUNCHES, 1))
            for block, times in enumerate((levels * random.lognormal(0, 0.04, (LAUNCHES, 32))).round(4).tolist()):
                measured = Measurement(
                    init_ms=5 * times[0],
                    peak_rss_mb=80 + times[1] / 50,
                    warmup_ms=tuple(times[2:12]),
                    rounds_ms=tuple(times[12:]),
                )
                launches.append(
                    Launch(case=case.id, block=block, measurement=measured, before=_READING, after=_READING)
                )
    created = (datetime(2025, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)).isoformat()
    plan = Plan(launches=LAUNCHES, label=f"build-{night}")
    header = Header(droidbench="simulated", created=created, plan=plan, devices=(_PHONE,), cases=tuple(cases))
    return Record(header=header, launches=tuple(launches))


def _history(runs: list[Path], out: Path) -> tuple[float, float]:
    """The whole command's seconds of CPU, which other processes do not lengthen, and its peak memory in MB."""
    words = [sys.executable, "-m", "droidbench", "history", *map(str, runs), "--fail-slower", "5%", "--out", str(out)]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3, 4):
        raise subprocess.CalledProcessError(process.returncode, "droidbench history")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure() -> list[Figure]:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        runs = [store.save(_record(night, random), Path(scratch, f"night-{night}"), "") for night in range(MANY)]
        out = Path(scratch, "history")
        tries = [(_history(runs[:FEW], out)[0], *_history(runs, out)) for _ in range(TRIES)]
        page_mb = (out / "history.html").stat().st_size / 1e6
    few_s, many_s, peak_mb = (pick(each) for pick, each in zip((min, min, max), zip(*tries, strict=True), strict=True))
    what = f"history of {MANY} runs of {MODELS * THREADS} results, in every format"
    return [
        Figure(what, f"of {FEW} runs", many_s / few_s, 10, f"{many_s:.1f} s against {few_s:.1f} s"),
        Figure("its memory", "1 GB", peak_mb / 1000, 1, f"{peak_mb:.0f} MB"),
        Figure("its page", "5 MB", page_mb / 5, 1, f"{page_mb:.2f} MB"),
    ]


if __name__ == "__main__":
    sys.exit(not show(measure()))
