"""How soon a command answers, against importing its two main libraries."""

import functools
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.phones import rack_and_folder, seconds

TURNS = 21


def measure() -> Iterator[Figure]:
    droidbench = str(Path(sys.executable).with_name("droidbench"))
    commands = {"": [sys.executable, "-c", "import typer, adbutils"], "--help": [droidbench, "--help"]}
    commands["devices"] = [droidbench, "devices"]
    times: dict[str, list[float]] = {name: [] for name in commands}
    with rack_and_folder():
        for _ in range(TURNS):
            for name, argv in commands.items():
                times[name].append(seconds(functools.partial(subprocess.run, argv, capture_output=True, check=True)))
    floor = statistics.median(times[""])
    for name, reach in (("--help", 1.2), ("devices", 2)):
        median = statistics.median(times[name])
        detail = f"{median * 1000:.0f} ms against {floor * 1000:.0f}"
        yield Figure(f"`droidbench {name}`", '`python -c "import typer, adbutils"`', median / floor, reach, detail)
