"""What a runtime can compute on. Runtimes and programs each declare which of these they have."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Backend:
    name: str
    title: str
    processor: Literal["CPU", "GPU", "NPU"]
    aliases: tuple[str, ...] = ()
    # The one that it computes in by default, whatever the model holds. None: the model's own.
    precision: str | None = None
    uses_threads: bool = False  # otherwise it is not swept over --threads
    caches_kernels: bool = False  # it compiles as it loads, so it has a cold and a warm start


CPU = Backend(name="cpu", title="CPU", processor="CPU", aliases=("arm", "x86"), uses_threads=True)
OPENCL = Backend(name="opencl", title="OpenCL", processor="GPU", precision="fp16", caches_kernels=True)
BACKENDS = {backend.name: backend for backend in (CPU, OPENCL)}


def backend_named(name: str | None) -> Backend:
    """A program with no backends runs on the CPU. An imported log may name any, which is taken for an accelerator."""
    return BACKENDS.get(name or CPU.name) or Backend(name=str(name), title=str(name), processor="GPU")
