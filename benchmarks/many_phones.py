"""A rack of phones against one: the whole command, from its start to its report."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.phones import rack_and_folder, seconds

PHONES, SERVERS, LAUNCHES, TURNS = 32, 4, 20, 3


def measure() -> Iterator[Figure]:
    with rack_and_folder(phones=PHONES, servers=SERVERS) as (rack, folder):
        (folder / "model").touch()
        (folder / "program.sh").write_text('sleep 1; echo "round: 0, lat: 1000"\n', encoding="utf-8")
        command = [sys.executable, "-m", "droidbench", "run", "model", "--binary=program.sh", "--command={binary}"]
        command += ["--repeats=1", f"--launches={LAUNCHES}", *(f"--adb-server={each}" for each in rack.servers)]

        def run(*more: str) -> float:
            return seconds(lambda: subprocess.run([*command, *more], cwd=folder, capture_output=True, check=True))

        run("-d", rack.serials[0], "--launches=2")  # matplotlib lists the fonts on first use
        pairs = [(run("-d", rack.serials[0]), run("-d", "all")) for _ in range(TURNS)]
    one, many = map(statistics.median, zip(*pairs, strict=True))
    what = f"{PHONES} phones over {SERVERS} adb servers, {LAUNCHES} launches of 1 s each"
    yield Figure(what, "one phone", many / one, 1.15, f"{many:.1f} s against {one:.1f}, with start-up and the report")
