"""Paddle Lite, as a Runtime."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from msgspec.structs import replace

from droidbench.errors import Failed, Unavailable, UsageError
from droidbench.programs.base import Job, Output, Program
from droidbench.programs.logs import paddle_profile
from droidbench.programs.options import OPENCL_TUNE_MODES, Known
from droidbench.programs.stock.benchmark_bin import BenchmarkBin
from droidbench.progress import Reporter
from droidbench.provision.build import Build
from droidbench.provision.compilers import HOST
from droidbench.provision.manifest import Entry
from droidbench.record.backends import CPU, OPENCL, Backend
from droidbench.record.base import PADDLE_LITE
from droidbench.record.check import Check
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.runtimes.base import Installer, Runtime, Use, downloaded
from droidbench.runtimes.formats import Format, Loadable
from droidbench.runtimes.paddle import locations, paddlelite
from droidbench.runtimes.paddle.nb_model import is_nb, read_nb
from droidbench.runtimes.paddle.raw_model import read_paddle
from droidbench.runtimes.paddle.source import own_builds

if TYPE_CHECKING:
    from droidbench.models.network import Network

_RAW = Format(
    name="paddle", title="Paddle", noun="a raw Paddle model", files=("*.pdmodel", "__model__"),
    read=read_paddle, read_with_weights=read_paddle, first_byte=0x0A, converts_to="nb",
)  # fmt: skip
_NB = Format(name="nb", title="Paddle Lite .nb", noun="a .nb", files=("*.nb",), read=read_nb, has_mark=is_nb)
_BUILD_IT = "droidbench toolchain build paddle-lite"
_NOT_TRIED = re.compile(r"pixel|^/odm/|PVROCL")  # OpenCL libraries that its loader does not try


class PaddleLite(Runtime):
    name, title = PADDLE_LITE, "Paddle Lite"
    formats = (_RAW, _NB)
    backends = (CPU, OPENCL)
    lacks_on_host: ClassVar[Mapping[Backend, str]] = {
        OPENCL: "Paddle Lite's wheel for this computer has no OpenCL. Use a phone."
    }
    options: ClassVar[Known] = {"opencl_tune": OPENCL_TUNE_MODES, "opencl_tune_repeats": range(1, 1001)}
    library = r"libdroidbench_runner\.so"  # the runner's core, which the wheel's script loads
    feeds_by_name = False  # a converted model keeps its inputs' order
    has_profile_build = True
    without_a_profile = f"It needs a profiling build: {_BUILD_IT} --profile"
    stand_in = BenchmarkBin()

    def locate(self, path: Path, params: Path | None) -> tuple[Path, Path | None] | None:
        return locations.locate(path, params)

    def explain_mistake(self, path: Path, head: bytes) -> None:
        locations.explain_mistake(path, head)

    def write_sample(self, network: "Network", path: Path) -> None:
        from droidbench.runtimes.paddle.sample import write_paddle

        write_paddle(network, path)

    def chooses_precision(self, info: ModelInfo) -> bool:
        return info.format != _NB.name  # its converter chooses, so a .nb has chosen already

    def convert(self, info: ModelInfo, use: Use) -> Loadable:
        from droidbench.runtimes.paddle.loadables import loadable

        return loadable(info, use) if info.format == _RAW.name else super().convert(info, use)

    def build(self, abi: str, backend: Backend, reporter: Reporter, profile: bool, libs: Sequence[Path]) -> Build:
        """It has no `libraries`: a runner needs the very one that it was built against."""
        from droidbench.runtimes.paddle.sdk import paddle_runner

        if abi == HOST:
            return paddlelite.runner(reporter, profile)
        return paddle_runner(abi, reporter, opencl=backend is OPENCL, profile=profile, libs=libs)

    def stock_build(self, program: Program, abi: str, backend: Backend, reporter: Reporter, profile: bool) -> Build:
        if program.name != BenchmarkBin.name:
            return downloaded(program, abi, reporter)
        if own := own_builds.registered("benchmark_bin", abi, profile=profile):
            return Build(path=own.path, libs=own.libs, version=own.version, converter=own.converter)
        cure = "Give your own with --binary."
        if abi.startswith("arm"):
            cure = f"Build one with `{_BUILD_IT} --abi {abi}{' --profile' * profile}`, or give your own with --binary."
        if profile:
            raise Unavailable("Only a profile build of benchmark_bin times operators, and none is published.", cure)
        return downloaded(program, abi, reporter, cure)

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        if not paddle_profile.has_tables(output.stderr):
            return measurement
        ops = paddle_profile.read_ops(output.stderr, len(measurement.warmup_ms)) if job.profile else ()
        return replace(measurement, profiled=True, ops=ops)

    def cure(self, error: Failed, job: Job) -> str | None:
        asked = job.configuration
        if error.cause == "unsupported_op" and (asked.runs_on, asked.precision) == (CPU, "fp16"):
            product = "sdk" if asked.program == "runner" else "benchmark_bin"
            return f"This build may lack fp16 kernels: {_BUILD_IT} --target {product} --fp16"
        return None

    def installer(self, entry: Entry) -> Installer | None:
        version = entry.name.removeprefix(paddlelite.CONVERTER_PREFIX)

        def install(reporter: Reporter, source: str | None, sha256: str | None) -> Path:
            if sha256 or (source and not Path(source).is_dir()):
                raise UsageError(
                    f"{entry.name} is two wheels: its own and NumPy's.",
                    "Give --from a folder that holds both, or replace it in DROIDBENCH_MANIFEST.",
                )
            return paddlelite.python(reporter, version, source)

        return Installer(lambda: paddlelite.is_installed(version), install) if entry.numpy else None

    def check_host(self) -> Iterator[Check]:
        if converter := paddlelite.describe():
            yield Check("Paddle converter", "ok", converter)
        else:
            said = "paddlelite has no wheel for this computer, or no Python 3.10 was found; phones convert instead"
            yield Check("Paddle converter", "warning", said, "To convert here, install Python 3.10 on an x86-64 host.")

    def check_opencl(self, library: str) -> tuple[str, str] | None:
        return ("where Paddle Lite does not look", "Give Paddle --backend cpu.") if _NOT_TRIED.search(library) else None
