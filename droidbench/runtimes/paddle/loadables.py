"""A raw model in the form that a program loads: converted here, to be converted on the phone, or as it is."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from droidbench.errors import Unavailable
from droidbench.plan.obstacles import is_arm
from droidbench.programs.stock.benchmark_bin import BenchmarkBin
from droidbench.record.model import ModelInfo
from droidbench.runtimes.base import Use
from droidbench.runtimes.formats import Loadable, as_given
from droidbench.runtimes.paddle.conversion import all_of, convert, mended_graph, needs_of

_NB, _GRAPH, _WEIGHTS = "model.nb", "inference.pdmodel", "inference.pdiparams"


def loadable(info: ModelInfo, use: Use) -> Loadable:
    asked = use.configuration
    cpu: Literal["arm", "x86"] = "arm" if is_arm(asked.abi) else "x86"

    def here(any_release: bool) -> Loadable:
        nb = convert(
            info, backend=asked.runs_on.name, cpu=cpu, fp16=asked.precision == "fp16", reporter=use.reporter,
            version=use.converter, any_release=any_release,
        )  # fmt: skip
        return Loadable(files={_NB: nb}, model=_NB, is_converted=True)

    def on_the_phone(*releases: str | None) -> Loadable:
        raw, graph = _raw(info), mended_graph(info, needs_of(cpu, use.converter, *releases), use.reporter)
        return replace(raw, files={**raw.files, raw.model: graph}, converter=BenchmarkBin())

    if not use.program.takes("nb"):
        return _raw(info)
    if use.program.name == BenchmarkBin.name:  # its own converter is sure to match its runtime
        return on_the_phone()
    if not use.stock_build:
        return here(any_release=True)
    # The phone's converter is likelier to suit than an old one here.
    try:
        return here(any_release=False)
    except Unavailable as error:
        why = error
    try:
        build = use.stock_build(BenchmarkBin())
    except Unavailable as error:
        nor_there = Unavailable(f"Nor can the phone convert the model. {error.message}", error.hint)
    else:
        program = f"benchmark_bin {build.version or ''}".rstrip()
        use.reporter.say(
            f"{why.message} So the phone converts the model, with {program}. To do without that: {why.hint}"
        )
        return on_the_phone(build.converter)
    try:
        return here(any_release=True)
    except Unavailable as error:
        raise all_of([error, nor_there]) from None


def _raw(info: ModelInfo) -> Loadable:
    """Paddle Lite finds these names in a folder by itself."""
    if info.params:
        return Loadable(files={_GRAPH: Path(info.path), _WEIGHTS: Path(info.params)}, model=_GRAPH, params=_WEIGHTS)
    return as_given(info, "__model__")
