"""The runtimes."""

from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.litert.runtime import LiteRt
from droidbench.runtimes.litert_lm.runtime import LiteRtLm
from droidbench.runtimes.llama_cpp.runtime import LlamaCpp
from droidbench.runtimes.onnxruntime.runtime import OnnxRuntime
from droidbench.runtimes.paddle.runtime import PaddleLite

RUNTIMES: dict[str, Runtime] = {
    each.name: each for each in (PaddleLite(), LiteRt(), OnnxRuntime(), LiteRtLm(), LlamaCpp())
}


def runtime_named(name: str | None) -> Runtime:
    return RUNTIMES.get(name or "") or Runtime()


def formats() -> dict[str, Format]:
    return {format.name: format for runtime in RUNTIMES.values() for format in runtime.formats}
