"""What a model file says about itself."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.record.base import Frozen, Shape
from droidbench.record.language import LanguageModel
from droidbench.text import shape_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The precisions that a model's file fixes, the narrowest first. A runtime can choose only between fp32 and fp16.
QUANTISED = ("int1", "int2", "int3", "int4", "fp4", "int5", "int6", "fp8", "int8")


def narrowest_quantised(types: Container[str | None]) -> str | None:
    """A quantised model goes by its narrowest weights, since a 4-bit one often keeps some layers at 8 bits."""
    return next((each for each in QUANTISED if each in types), None)


class TensorInfo(Frozen, frozen=True, kw_only=True):
    name: str
    dtype: str | None = None  # NumPy's name
    shape: Shape | None = None  # -1 is a free dimension; None is an unknown rank
    dim_names: tuple[str | None, ...] = ()  # the file's, one for each dimension; empty if it names none
    alias: str | None = None  # what a .tflite's signature calls it
    # Of a quantised tensor, whose real value is scale * (value - zero_point).
    scale: float | None = None
    zero_point: int | None = None

    @property
    def names(self) -> frozenset[str]:
        """All that it may go by: TensorFlow's converter turns `x` into `serving_default_x:0`."""
        return frozenset(
            {self.name, self.alias or self.name, self.name.removeprefix("serving_default_").removesuffix(":0")}
        )

    def real(self, values: "NDArray[Any]") -> "NDArray[Any]":
        """What its values stand for, in float64."""
        floats = values.astype("float64")
        return (floats - (self.zero_point or 0)) * self.scale if self.scale else floats

    @property
    def shape_text(self) -> str:
        """As in 1x3x?x? or, where the file names a dimension, batch x 3 x ? x width."""
        if self.shape is None or not self.dim_names:
            return "?" if self.shape is None else shape_text(self.shape)
        return " x ".join(name or shape_text([size]) for size, name in zip(self.shape, self.dim_names, strict=True))


def by_name(tensors: Sequence[TensorInfo]) -> dict[str, TensorInfo]:
    """Under all that each may go by. Where two share a word, a name comes before an alias, and that before the rest."""
    found = {name: each for each in tensors for name in sorted(each.names)}
    return found | {each.alias: each for each in tensors if each.alias} | {each.name: each for each in tensors}


class Signature(Frozen, frozen=True, kw_only=True):
    """One of a .tflite's ways in."""

    name: str
    inputs: tuple[TensorInfo, ...] = ()
    outputs: tuple[TensorInfo, ...] = ()


class ModelInfo(Frozen, frozen=True, kw_only=True):
    name: str
    format: str  # one of a runtime's formats, "pipeline", or "opaque" for a file or folder that is pushed unread
    path: str  # absolute: the graph's file, or the folder of an opaque model
    params: str | None = None  # a raw Paddle model's single weights file, where it has one
    files: tuple[str, ...] = ()  # absolute: every file that the model is made of, `path` included
    runtime: str | None = None
    inputs: tuple[TensorInfo, ...] = ()  # in the order in which the runtime takes them
    outputs: tuple[TensorInfo, ...] = ()
    signatures: tuple[Signature, ...] = ()
    signature: str | None = None  # the chosen one, whose inputs and outputs are above; None: the first, or it has none
    operators: dict[str, int] = {}  # how many of each type the graph has
    precision: str | None = None  # fp32, fp16, or one of QUANTISED
    language: LanguageModel | None = None  # of a model that generates text
    baseline_of: str | None = None  # the name of the new model, where this is the `baseline` of its table in a plan
    # The rest is known for a .nb alone.
    backend: str | None = None  # cpu or opencl
    target: str | None = None  # the CPU that its kernels are for: arm or x86; None if it has no CPU kernel
    cpu_op_share: float | None = None  # of its operators, those that run on the CPU
    converter_version: str | None = None

    def with_signature(self, name: str) -> "ModelInfo":
        if not (chosen := next((each for each in self.signatures if each.name == name), None)):
            known = ", ".join(each.name for each in self.signatures)
            cure = f"Choose from: {known}." if known else "Leave out --signature: this model has none."
            raise UsageError(f"{self.name} has no signature {name!r}.", cure)
        return replace(self, signature=name, inputs=chosen.inputs, outputs=chosen.outputs)
