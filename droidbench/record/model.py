"""What a model file says about itself."""

from collections.abc import Container

from droidbench.record.base import Frozen, Shape

# The precisions that a model's file fixes, the narrowest first. A runtime can choose only between fp32 and fp16.
QUANTISED = ("int2", "int4", "fp4", "fp8", "int8")


def narrowest_quantised(types: Container[str | None]) -> str | None:
    """A quantised model goes by its narrowest weights, since a 4-bit one often keeps some layers at 8 bits."""
    return next((each for each in QUANTISED if each in types), None)


class TensorInfo(Frozen, frozen=True, kw_only=True):
    name: str
    dtype: str | None = None  # NumPy's name
    shape: Shape | None = None  # -1 is a free dimension; None is an unknown rank


class ModelInfo(Frozen, frozen=True, kw_only=True):
    name: str
    format: str  # one of a runtime's formats, "pipeline", or "opaque" for a file or folder that is pushed unread
    path: str  # absolute: the graph's file, or the folder of an opaque model
    params: str | None = None  # a raw Paddle model's single weights file, where it has one
    files: tuple[str, ...] = ()  # absolute: every file that the model is made of, `path` included
    runtime: str | None = None
    inputs: tuple[TensorInfo, ...] = ()  # in the order in which the runtime takes them
    outputs: tuple[TensorInfo, ...] = ()
    operators: dict[str, int] = {}  # how many of each type the graph has
    precision: str | None = None  # fp32, fp16, or one of QUANTISED
    # The rest is known for a .nb alone.
    backend: str | None = None  # cpu or opencl
    target: str | None = None  # the CPU that its kernels are for: arm or x86; None if it has no CPU kernel
    cpu_op_share: float | None = None  # of its operators, those that run on the CPU
    converter_version: str | None = None
