"""What one more launch costs, against `adb shell` doing the same."""

import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.phones import rack_and_folder, seconds
from droidbench.devices.base import script
from droidbench.plan.plans import make_plan
from droidbench.prepare import attached
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.session import sweep

LAUNCHES, TURNS = 25, 41


def measure() -> Iterator[Figure]:
    with rack_and_folder() as (rack, folder):
        (model := folder / "model").touch()
        (program := folder / "program.sh").write_text('echo "round: 0, lat: 1.5"\n', encoding="utf-8")
        settings = {"binary": program, "command": "{binary}", "repeats": 1, "launches": LAUNCHES + 2}
        sensors = attached.survey(attached.select((), (), Reporter())[0])[0].probe.sensors
        ours, theirs = [], []
        for turn in range(TURNS):
            out = sweep.start(make_plan("run", [model], settings), (), folder / str(turn), Reporter())
            _, first, *_, last = store.read(out).launches
            assert first.started and last.started and last.measurement
            ours.append((last.started - first.started) / LAUNCHES)
            commands = f'{script("readings", *sensors.files)}\nread_files "$@"; read_swap; x=$(taskset -p 2 $BASHPID)'
            commands += f'; {last.command}; read_files "$@"; read_swap; ask_services {sensors.asking()}'
            argv = [rack.env["ADBUTILS_ADB_PATH"], "shell", commands]
            theirs.append(statistics.fmean(_by_hand(argv, out / f"{n}.txt") for n in range(LAUNCHES)))
    ratio = statistics.median(one / other for one, other in zip(ours, theirs, strict=True))
    detail = f"{statistics.median(ours) * 1000:.1f} ms against {statistics.median(theirs) * 1000:.1f}"
    yield Figure("each further launch of a no-op program", "`adb shell`, the same commands, synced", ratio, 1.0, detail)


def _by_hand(argv: list[str], path: Path) -> float:
    def launch() -> None:
        with path.open("wb") as file:
            subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=file, check=True)
            os.fsync(file.fileno())

    return seconds(launch)
