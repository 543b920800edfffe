"""Benchmark ML models on Android phones. What is named here is the public API: see docs/api.md."""

import importlib
from typing import TYPE_CHECKING

from droidbench.version import __version__

if TYPE_CHECKING:
    from droidbench.api import inspect, llm, pipeline, profile, resume, run
    from droidbench.errors import DroidbenchError
    from droidbench.results import Run, compare, history, load
    from droidbench.timing import Timer

__all__ = [
    "DroidbenchError",
    "Run",
    "Timer",
    "__version__",
    "compare",
    "history",
    "inspect",
    "llm",
    "load",
    "pipeline",
    "profile",
    "resume",
    "run",
]

# Each is imported on first use, which keeps the command's start light.
_HOMES = {
    **dict.fromkeys(("run", "profile", "pipeline", "llm", "resume", "inspect"), "api"),
    **dict.fromkeys(("Run", "load", "compare", "history"), "results"),
    "Timer": "timing",
    "DroidbenchError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'droidbench' has no attribute {name!r}")
        return getattr(importlib.import_module(f"droidbench.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
