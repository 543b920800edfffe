"""LiteRT, as a Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from droidbench.errors import Failed, Unavailable
from droidbench.programs.base import Job, Output
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest
from droidbench.provision.compilers import HOST
from droidbench.provision.libraries import Libraries, fetched, for_host
from droidbench.record.backends import CPU, OPENCL, Backend
from droidbench.record.base import LITERT, Notice
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.litert import gpu_log
from droidbench.runtimes.litert.model import read_tflite

if TYPE_CHECKING:
    from droidbench.models.network import Network

_TFLITE = Format(
    name="tflite", title="LiteRT", noun="a .tflite", files=("*.tflite", "*.lite"),
    read=read_tflite, has_mark=lambda head: head[4:8] == b"TFL3",
)  # fmt: skip
_DOWNLOADS = {CPU: ("litert",), OPENCL: ("litert", "litert-gpu")}


class LiteRt(Runtime):
    name, title = LITERT, "LiteRT"
    formats = (_TFLITE,)
    backends = tuple(_DOWNLOADS)
    for_other_backends = "For xnnpack, nnapi or qnn, use --program benchmark_model."
    library = r"lib(LiteRt|litert-lm|LiteRtRuntimeCApi)([.-][\w.-]+)?\.(so|dylib)[\d.]*"
    is_channels_last = True

    def write_sample(self, network: "Network", path: Path) -> None:
        from droidbench.runtimes.litert.sample import write_tflite

        write_tflite(network, path)

    def chooses_precision(self, info: ModelInfo) -> bool:
        return True  # XNNPACK does

    def libraries(self, abi: str, backend: Backend, reporter: Reporter) -> Libraries:
        """For a phone, Google's own downloads, or else its wheel, whose one library has the GPU accelerator inside."""
        if abi == HOST:
            return for_host("litert-host", reporter, pinned=True)
        known, wheel = manifest.entries(), f"litert-wheel-{abi}"
        names = [f"{family}-{abi}" for family in _DOWNLOADS[backend]]
        chosen = any(known[name].replaced for name in names if name in known)
        # Once the wheel has been the way out, later runs neither wait for the vendor again nor change their runtime.
        settled = downloads.is_fetched(wheel) and not all(map(downloads.is_fetched, names))
        if wheel in known and not chosen and (settled or names[0] not in known):
            return _from_wheel(known[wheel], reporter)
        try:
            parts = [fetched(name, reporter) for name in names]
        except Unavailable as error:
            if chosen or wheel not in known:
                raise
            reporter.say(f"{error.message} Using Google's Android wheel in its place.")
            try:
                return _from_wheel(known[wheel], reporter)
            except Unavailable as second:
                raise Unavailable(f"{error.message} {second.message}", error.hint) from None
        return Libraries(tuple(part.files[0] for part in parts), parts[0].version)

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        if job.configuration.runs_on is not OPENCL:
            return measurement
        notices = () if job.info.format == "pipeline" else _not_awaited(measurement)
        effective = gpu_log.on_opencl(measurement.effective, output)
        return replace(measurement, effective=effective, notices=(*measurement.notices, *notices))

    def explain(self, error: Failed, output: Output) -> Failed:
        return gpu_log.explained(error, output)


def _from_wheel(entry: manifest.Entry, reporter: Reporter) -> Libraries:
    return Libraries(fetched(entry.name, reporter).files, entry.version and f"{entry.wheel} {entry.version}")


def _not_awaited(measurement: Measurement) -> tuple[Notice, ...]:
    times = {stage.name: stage.mean_ms or 0 for stage in measurement.stages}
    if times.get("download", 0) <= max(1, 3 * times.get("forward", 0)):
        return ()
    message = (
        f"Reading the outputs took {times['download']:.3g} ms, far longer than the run. This library may not "
        "wait for the GPU, and then the latency is too low."
    )
    return (Notice("gpu_not_awaited", message),)
