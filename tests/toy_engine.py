"""The toy runtime's engine, which speaks docs/protocol.md."""

import itertools
import json
import struct
import sys
from pathlib import Path


def lines(argv, read, write):
    flags = dict(itertools.pairwise(argv))
    on_dsp, gear = flags["--backend"] == "dsp", int(flags.get("gear", 1))
    joules, rounds = float(read(flags["--model"])) * gear / (1 + on_dsp), int(flags["--repeats"])
    if "--save-outputs" in argv:
        write("y.raw", struct.pack("<2f", 1, 2))
    return [
        {"type": "start", "runtime": "toy"},
        {"type": "rounds", "ns": [1e6 * (1 + on_dsp)] * rounds},
        {"type": "metric", "name": "joules", "values": [joules] * rounds},
        {"type": "effective", "backend": flags["--backend"]},
        {"type": "output", "name": "y", "dtype": "float32", "shape": [2], "file": "y.raw"},
        {"type": "end"},
    ]


if __name__ == "__main__":
    for line in lines(sys.argv, lambda path: Path(path).read_bytes(), lambda name, data: Path(name).write_bytes(data)):
        print(json.dumps({"droidbench": 1, **line}))
