"""The programs that --program names. Each is imported when it is asked for."""

import importlib

from droidbench.errors import UsageError
from droidbench.programs.base import Program
from droidbench.text import did_you_mean

_CLASSES = {
    "benchmark_bin": "BenchmarkBin",
    "aiot_benchmark": "AiotBenchmark",
    "benchmark_model": "BenchmarkModel",
    "benchncnn": "BenchNcnn",
    "mnn": "Mnn",
    "onnxruntime_perf_test": "OnnxRuntimePerfTest",
    "llama-bench": "LlamaBench",
}
NAMES = ("runner", *_CLASSES)


def stock_program(name: str) -> Program:
    if name not in _CLASSES:
        near = did_you_mean(name, NAMES)
        raise UsageError(
            f"There is no program {name!r}.", f"{near}Choose from {', '.join(NAMES)}, or run any other with --command."
        )
    module = importlib.import_module(f"droidbench.programs.stock.{name.replace('-', '_')}")
    made: Program = getattr(module, _CLASSES[name])()
    return made
