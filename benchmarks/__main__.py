"""Run every benchmark, or those named: python -m benchmarks [NAME...]. Exits with 1 if a figure is missed."""

import importlib
import os
import sys

from benchmarks.figure import show

NAMES: tuple[str, ...] = (
    "launches",
    "pushes",
    "runner_overhead",
    "runner_vs_python",
    "many_phones",
    "start_up",
    "report_size",
    "many_results",
    "llm_rates",
    "history_size",
)

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from {', '.join(NAMES)}.")
print("| what | against | ratio | reach | detail |\n|---|---|---|---|---|")
held = [show(importlib.import_module(f"benchmarks.{name}").measure()) for name in sys.argv[1:] or NAMES]
sys.exit(not all(held))
