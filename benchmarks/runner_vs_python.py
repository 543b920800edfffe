"""The runner's median on MobileNetV1 against that of ONNX Runtime's Python API, a process each, interleaved."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.figure import Figure, show
from droidbench.programs.runner_lines import read_lines
from droidbench.progress import Reporter
from droidbench.runtimes import samples
from droidbench.runtimes.executables import runner_for

PAIRS, WARMUP, REPEATS = 24, 5, 30
# It prints the runner's line for rounds, so that one reader serves both.
_PYTHON = """
import json, os, sys, time
model, data, core, warmup, repeats = sys.argv[1:]
if core:
    os.sched_setaffinity(0, [int(core)])
import numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
inputs = {session.get_inputs()[0].name: numpy.fromfile(data, "float32").reshape(1, 3, 224, 224)}
times = []
for _ in range(int(warmup) + int(repeats)):
    start = time.perf_counter_ns()
    session.run(None, inputs)
    times.append(time.perf_counter_ns() - start)
print(json.dumps({"droidbench": 1, "type": "rounds", "ns": times[int(warmup):]}))
"""


def _median_ms(argv: list[object]) -> float:
    env = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
    printed = subprocess.check_output([str(word) for word in argv], env=env, encoding="utf-8")
    return statistics.median(read_lines(printed).rounds_ms)


def measure() -> list[Figure]:
    tool, model = runner_for("onnxruntime", "host", Reporter()), samples.model("mobilenet_v1.onnx")
    core = max(os.sched_getaffinity(0)) if sys.platform == "linux" else ""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "input.bin")
        np.random.default_rng(0).random((1, 3, 224, 224), dtype=np.float32).tofile(data)
        runner: list[object] = [tool.path, "--library", tool.libs[0], "--model", model, "--cores", core]
        runner += ["--warmup", WARMUP, "--repeats", REPEATS, "--input", "", "float32", "1,3,224,224", data]
        python: list[object] = [sys.executable, "-c", _PYTHON, model, data, core, WARMUP, REPEATS]
        logs = []
        for pair in range(PAIRS):
            order = 1 if pair % 2 else -1  # each goes first in turn, so that drift cancels
            ours, theirs = [_median_ms(argv) for argv in (runner, python)[::order]][::order]
            logs.append(math.log(ours / theirs))
    mean = statistics.fmean(logs)
    margin = float(stats.t.ppf(0.975, PAIRS - 1)) * statistics.stdev(logs) / math.sqrt(PAIRS)
    low, middle, high = (math.exp(mean + offset) for offset in (-margin, 0, margin))
    detail = f"the low end of the 95% interval; the estimate is {middle:.3f}x, the high end {high:.3f}x; {PAIRS} pairs"
    return [Figure("the runner's median on MobileNetV1", "ONNX Runtime's Python API, interleaved", low, 1.01, detail)]


if __name__ == "__main__":
    raise SystemExit(not show(measure()))
