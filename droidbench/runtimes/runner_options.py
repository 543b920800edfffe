"""The keys of --option that each of the runner's engines takes."""

from collections.abc import Mapping

from droidbench.programs.options import OPENCL_TUNE_MODES, Known, check_options
from droidbench.record.base import ONNXRUNTIME, PADDLE_LITE

_SWITCH = ("true", "false")
_OPTIONS: dict[str, Known] = {
    ONNXRUNTIME: {
        "provider": ("cpu", "xnnpack", "nnapi", "qnn"),
        "graph_optimization": ("none", "basic", "extended", "all"),
        "execution_mode": ("sequential", "parallel"),
        "inter_op_threads": range(1, 1025),
        "memory_arena": _SWITCH,
        "memory_pattern": _SWITCH,
        **dict.fromkeys(("provider.", "session.", "optimization.", "mlas."), ()),
    },
    PADDLE_LITE: {"opencl_tune": OPENCL_TUNE_MODES, "opencl_tune_repeats": range(1, 1001)},
}


def check(runtime: str | None, options: Mapping[str, str]) -> None:
    check_options(runtime, options, _OPTIONS.get(runtime or "", {}))
