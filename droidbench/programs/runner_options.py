"""The keys of --option that each of the runner's engines takes, checked before anything is built or pushed."""

import difflib
from collections.abc import Mapping

from droidbench.errors import UsageError
from droidbench.record.base import ONNXRUNTIME, PADDLE_LITE

_SWITCH = ("true", "false")
# A key that ends in a dot stands for all keys below it, whose values the runtime judges.
_OPTIONS: dict[str, dict[str, tuple[str, ...] | range]] = {
    ONNXRUNTIME: {
        "provider": ("cpu", "xnnpack", "nnapi", "qnn"),
        "graph_optimization": ("none", "basic", "extended", "all"),
        "execution_mode": ("sequential", "parallel"),
        "inter_op_threads": range(1, 1025),
        "memory_arena": _SWITCH,
        "memory_pattern": _SWITCH,
        **dict.fromkeys(("provider.", "session.", "optimization.", "mlas."), ()),
    },
    PADDLE_LITE: {"opencl_tune": ("none", "rapid", "normal", "exhaustive"), "opencl_tune_repeats": range(1, 1001)},
}


def check(runtime: str | None, options: Mapping[str, str]) -> None:
    known = _OPTIONS.get(runtime or "", {})
    for key, value in options.items():
        group, dot, rest = key.partition(".")
        if dot and rest and group + dot in known:
            continue
        if dot or key not in known:
            near = "".join(f"Did you mean {near}? " for near in difflib.get_close_matches(key, known, 1))
            listed = ", ".join(f"{name}KEY" if name.endswith(".") else name for name in known)
            raise UsageError(f"{runtime} has no option {key!r}.", f"{near}Its options are: {listed or 'none'}.")
        allowed = known[key]
        if allowed and value not in map(str, allowed):
            choices = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else ", ".join(allowed)
            raise UsageError(f"{runtime} cannot take {key}={value}.", f"Choose from {choices}.")
