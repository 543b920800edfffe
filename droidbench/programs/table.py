"""The programs that --program names. Each is imported when it is asked for."""

import importlib

from droidbench.errors import UsageError
from droidbench.programs.base import Program
from droidbench.text import did_you_mean

_CLASSES = {
    "runner": "Runner",
    "benchmark_bin": "BenchmarkBin",
    "aiot_benchmark": "AiotBenchmark",
    "benchmark_model": "BenchmarkModel",
    "benchncnn": "BenchNcnn",
    "mnn": "Mnn",
    "onnxruntime_perf_test": "OnnxRuntimePerfTest",
}
NAMES = tuple(_CLASSES)


def program(name: str) -> Program:
    if name not in _CLASSES:
        near = did_you_mean(name, NAMES)
        raise UsageError(
            f"There is no program {name!r}.", f"{near}Choose from {', '.join(NAMES)}, or run any other with --command."
        )
    home = "runtimes" if name == "runner" else "programs.stock"
    made: Program = getattr(importlib.import_module(f"droidbench.{home}.{name}"), _CLASSES[name])()
    return made
