"""Run every benchmark, or those named: python -m benchmarks [NAME...]. Exits with 1 if a figure is missed."""

import os
import subprocess
import sys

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
print("| what | against | ratio | reach | detail |\n|---|---|---|---|---|", flush=True)
# Each has a process of its own, since a child's peak memory starts from its parent's.
_ONE = "from benchmarks import figure, {0}; raise SystemExit(not figure.show({0}.measure()))"
missed = [subprocess.call([sys.executable, "-c", _ONE.format(name)]) for name in sys.argv[1:] or NAMES]
sys.exit(any(missed))
