"""What a runtime can compute on. Runtimes and programs each declare which of these they have."""

from dataclasses import dataclass
from typing import Literal

from droidbench.record.model import QUANTISED


@dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    title: str
    processor: Literal["CPU", "GPU", "NPU"]
    aliases: tuple[str, ...] = ()
    # The one that it computes in by default, whatever the model holds. None: the model's own.
    precision: str | None = None
    other_precision: bool = True  # with a precision of its own: it can be asked for the other float type
    runs_quantised: bool = False  # with one of its own: a quantised model is the exception, and runs as it is
    needs_fixed_shapes: bool = False  # a free dimension would keep a model off it
    uses_threads: bool = False  # otherwise it is not swept over --threads
    caches_kernels: bool = False  # it compiles as it loads, so it has a cold and a warm start

    def precision_for(self, held: str | None) -> str | None:
        """The one that it computes a model in by default. None: the one that the model holds."""
        return None if self.runs_quantised and held in QUANTISED else self.precision


CPU = Backend(name="cpu", title="CPU", processor="CPU", aliases=("arm", "x86"), uses_threads=True)
OPENCL = Backend(name="opencl", title="OpenCL", processor="GPU", precision="fp16", caches_kernels=True)
VULKAN = Backend(name="vulkan", title="Vulkan", processor="GPU", precision="fp16")
XNNPACK = Backend(name="xnnpack", title="XNNPACK", processor="CPU", uses_threads=True)
NNAPI = Backend(
    name="nnapi", title="NNAPI", processor="NPU", precision="fp32", runs_quantised=True, needs_fixed_shapes=True
)
QNN = Backend(
    name="qnn", title="QNN", processor="NPU", precision="fp16", other_precision=False, runs_quantised=True,
    needs_fixed_shapes=True, caches_kernels=True,
)  # fmt: skip
BACKENDS = {backend.name: backend for backend in (CPU, OPENCL, VULKAN, XNNPACK, NNAPI, QNN)}
BACKENDS_OF_FORMAT_1 = {CPU.name, OPENCL.name}  # its reader would resume a stock program on the CPU for any other


def backend_named(name: str | None) -> Backend:
    """A program with no backends runs on the CPU. An imported log may name any, which is taken for an accelerator."""
    return BACKENDS.get(name or CPU.name) or Backend(name=str(name), title=str(name), processor="GPU")
