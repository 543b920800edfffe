"""Unroll a pipeline's description into the runner's instructions, checking every shape on the way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from droidbench.plan.toml_file import Where, suggestion
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.workloads.pipeline import shapes
from droidbench.workloads.pipeline import steps as ops
from droidbench.workloads.pipeline.description import Description, Step
from droidbench.workloads.pipeline.program import (
    ITEM_BYTES,
    MAX_DECODERS,
    MAX_MODELS,
    MAX_OPERANDS,
    Mistake,
    Program,
    Tensor,
    float_bits,
    shape_phrase,
)

Tensors = tuple[Tensor, ...]


@dataclass(frozen=True)
class Pixels:
    """One of the description's images, decoded."""

    image: int
    color: str


@dataclass(frozen=True)
class Constant:
    """A model's input that no step gives. A single value fills it."""

    dtype: str
    shape: Shape
    values: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Flat:
    program: str
    data: Mapping[str, Pixels | Constant]  # the files that the program reads, by name
    outputs: tuple[TensorInfo, ...]  # what no later step takes
    loads: tuple[tuple[str, tuple[tuple[str, Shape], ...]], ...]  # each model, for each set of types and shapes


def flatten(
    description: Description,
    sizes: Sequence[tuple[int, int]],
    models: Mapping[str, ModelInfo],
    files: Mapping[str, str],
) -> Flat:
    """`sizes` has each image's height and width. `models`, and their `files` in the pack, go by the path as written."""
    walk = _Walk(description, sizes, models, files)
    walk.step(description.root, (), 0)
    outputs = walk.declare_outputs()
    return Flat(program=walk.program.text(), data=walk.data, outputs=outputs, loads=tuple(walk.loaded))


class _Walk:
    def __init__(
        self,
        description: Description,
        sizes: Sequence[tuple[int, int]],
        models: Mapping[str, ModelInfo],
        files: Mapping[str, str],
    ) -> None:
        self.file, self.sizes, self.models, self.files = description.file, sizes, models, files
        self.program = Program()
        self.data: dict[str, Pixels | Constant] = {}
        self.data_tensors: dict[Pixels | Constant, Tensor] = {}
        self.made: dict[tuple[Where, int], Tensor] = {}  # repetitions share their buffers, as an app's loop does
        self.unused: dict[int, tuple[str, Tensor]] = {}
        self.named: dict[str, Tensors] = {}
        self.loaded: dict[tuple[str, tuple[tuple[str, Shape], ...]], int] = {}
        self.decoders: dict[Where, int] = {}

    def step(self, step: Step, given: Tensors, repetition: int) -> Tensors:
        """Emit a step. `repetition` counts those of the nearest repeated step or group, from 0."""
        try:
            given = self._named(step.inputs) or given
            result = (
                self._operation(step, given, repetition) if step.operation else self._group(step, given, repetition)
            )
        except Mistake as mistake:
            where = (*step.where, mistake.key) if mistake.key else step.where
            raise self.file.error(where, f"{step.name}: {mistake.message}", mistake.hint) from None
        self.named[step.name] = result
        return result

    def _named(self, names: Sequence[str]) -> Tensors:
        for name in names:
            if name not in self.named:
                cure = suggestion(name, self.named) if self.named else 'Begin with { op = "read" }.'
                raise Mistake(f"no earlier step or model's output is named {name!r}.", cure, "input")
        found = tuple(tensor for name in names for tensor in self.named[name])
        if len(found) > MAX_OPERANDS:
            raise Mistake(f"it is given over {MAX_OPERANDS} tensors.", "Name fewer.", "input")
        return found

    def _begin(self, name: str, step: Step) -> None:
        self.program.emit("begin", texts=(name, f"{self.file.path.name}:{self.file.line(step.where)}"))

    def _group(self, group: Step, given: Tensors, repetition: int) -> Tensors:
        self._begin(group.name, group)
        before, result = self.named, given
        for count in range(group.repeat):
            self.named, result = dict(before) if group.repeat > 1 else before, given
            for step in group.steps:
                result = self.step(step, result, count if group.repeat > 1 else repetition)
        self.program.emit("end")
        return result

    def _operation(self, step: Step, given: Tensors, repetition: int) -> Tensors:
        if not given and not isinstance(step.operation, ops.Read):
            raise Mistake("nothing comes before it.", 'Begin with { op = "read" }.')
        for count in range(step.repeat):
            self._begin(step.name, step)
            result = self._apply(step, given, count if step.repeat > 1 else repetition)
            self.program.emit("end")
        if not isinstance(step.operation, ops.Read):
            for tensor in given:
                self.unused.pop(tensor.id, None)
        return result

    def _apply(self, step: Step, given: Tensors, repetition: int) -> Tensors:
        match operation := step.operation:
            case ops.Read():
                return tuple(self._read(step, index, operation.color) for index in range(len(self.sizes)))
            case ops.Batch():
                result = self._result(step, 0, given[0].dtype, shapes.stacked(given), given[0].layout)
                self.program.emit("stack", result.id, *(tensor.id for tensor in given))
                return (result,)
            case ops.Model():
                return self._model(step, operation, given)
            case ops.TopK():
                return self._top_k(step, operation, given)
            case ops.CtcDecode():
                return self._ctc(step, operation, given)
            case ops.CenternetDecode():
                return self._centernet(step, operation, given)
        return tuple(self._each(step, index, tensor, repetition) for index, tensor in enumerate(given))

    def _result(
        self,
        step: Step,
        index: int,
        dtype: str | None,
        shape: Shape | None,
        layout: Literal["hwc", "chw"] | None = None,
        part: str | None = None,
    ) -> Tensor:
        if (step.where, index) not in self.made:
            self.made[step.where, index] = self.program.tensor(dtype, shape, layout)
        tensor = self.made[step.where, index]
        self.unused[tensor.id] = (f"{step.name}.{part}" if part else step.name, tensor)
        return tensor

    def _data(self, source: Pixels | Constant, dtype: str, shape: Shape) -> Tensor:
        if source not in self.data_tensors:
            tensor = self.data_tensors[source] = self.program.tensor(dtype, shape)
            self.data[name := f"data{len(self.data)}.bin"] = source
            self.program.declare("data", tensor.id, *shape, texts=(dtype, name))
        return self.data_tensors[source]

    def _read(self, step: Step, index: int, color: str) -> Tensor:
        source = self._data(Pixels(index, color), "uint8", (*self.sizes[index], 1 if color == "gray" else 3))
        result = self._result(step, index, "uint8", source.shape, "hwc")
        self.program.emit("copy", result.id, source.id)
        return result

    def _each(self, step: Step, index: int, tensor: Tensor, repetition: int) -> Tensor:
        """The steps that treat each image apart."""
        operation = step.operation
        if isinstance(operation, ops.ToChw):
            result = self._result(step, index, tensor.dtype, shapes.channels_first(tensor), "chw")
            self.program.emit("chw", result.id, tensor.id)
            return result
        height, width, channels = shapes.picture(tensor, pixels=not isinstance(operation, ops.Crop))
        if isinstance(operation, ops.Resize):
            size = shapes.resized(operation, height, width)
            result = self._result(step, index, "uint8", (*size, channels), "hwc")
            self.program.emit("resize", result.id, tensor.id, *size)
        elif isinstance(operation, ops.Crop):
            corner, size = shapes.corner(operation, height, width, repetition), (operation.height, operation.width)
            result = self._result(step, index, tensor.dtype, (*size, channels), "hwc")
            self.program.emit("crop", result.id, tensor.id, *size, *corner)
        else:
            assert isinstance(operation, ops.Normalize)
            terms = shapes.gains_and_biases(operation, channels)
            result = self._result(step, index, "float32", tensor.shape, "hwc")
            self.program.emit("normalize", result.id, tensor.id, *map(float_bits, terms))
        return result

    def _constant(self, wanted: TensorInfo, value: float | tuple[float, ...], batch: int) -> Tensor:
        values, dtype = value if isinstance(value, tuple) else (value,), wanted.dtype or "float32"
        shape = (len(values),) if wanted.shape is None else wanted.shape
        shape = (batch, *shape[1:]) if shape and shape[0] < 0 else shape
        sizes = (1, math.prod(shape[1:]), math.prod(shape))
        if any(size < 0 for size in shape) or len(values) not in sizes or dtype not in ITEM_BYTES:
            message = f"{len(values)} values do not fill its input {wanted.name}, {dtype} of {shape_phrase(shape)}."
            raise Mistake(message, "Give one value, those of one image, or all of them.", "constants")
        if "float" not in dtype and any(number != int(number) for number in values):
            raise Mistake(f"its input {wanted.name} is {dtype}.", "Give whole numbers.", "constants")
        return self._data(Constant(dtype, shape, values), dtype, shape)

    def _model(self, step: Step, operation: ops.Model, given: Tensors) -> Tensors:
        info, batch = self.models[operation.path], (given[0].shape or (-1,))[0]
        names = [tensor.name for tensor in info.inputs]
        for name in operation.constants:
            if name not in names:
                raise Mistake(f"the model has no input named {name!r}.", suggestion(name, names), "constants")
        if len(fed := [name for name in names if name not in operation.constants]) != len(given):
            cure = "Stack images with batch; name tensors with input = [...]; fill other inputs with constants."
            raise Mistake(f"it is given {len(given)} tensors for its {len(fed)} inputs ({', '.join(fed)}).", cure)
        if max(len(names), len(info.outputs)) > MAX_OPERANDS or not info.outputs:
            raise Mistake(f"the model needs from 1 to {MAX_OPERANDS} inputs and outputs.", "Export it again.", "path")
        rest = iter(given)
        inputs = [
            self._constant(wanted, operation.constants[wanted.name], batch) if wanted.name not in fed else next(rest)
            for wanted in info.inputs
        ]
        model = self._load(operation.path, tuple(map(shapes.model_input, inputs, info.inputs)))
        outputs = []
        for index, output in enumerate(info.outputs):
            outputs.append(tensor := self._result(step, index, output.dtype, output.shape, part=output.name))
            self.named[output.name] = (tensor,)
        self.program.emit("run", model, *(tensor.id for tensor in (*inputs, *outputs)))
        return tuple(outputs)

    def _load(self, path: str, inputs: tuple[tuple[str, Shape], ...]) -> int:
        """A model is loaded once for each set of input shapes, so that no round resizes it."""
        if (path, inputs) not in self.loaded:
            number = self.loaded[path, inputs] = len(self.loaded)
            if number == MAX_MODELS:
                raise Mistake(f"the pipeline loads over {MAX_MODELS} models.", "Time a part of it.")
            self.program.declare("model", number, len(self.models[path].outputs), texts=(self.files[path],))
            for (dtype, shape), wanted in zip(inputs, self.models[path].inputs, strict=True):
                self.program.declare("input", number, *shape, texts=(dtype, wanted.name))
        return self.loaded[path, inputs]

    def _top_k(self, step: Step, operation: ops.TopK, given: Tensors) -> Tensors:
        scores = shapes.single(given, ("float32", "uint8", "int8"), "N x classes", range(1, 9))
        rows, *classes = (-1, -1) if scores.shape is None else (1,) * (len(scores.shape) == 1) + scores.shape
        if min(classes) >= 0 and operation.k > math.prod(classes):
            raise Mistake(f"k is {operation.k}, and there are {math.prod(classes)} classes.", "Lower k.", "k")
        result = (
            self._result(step, 0, "int32", (rows, operation.k), part="classes"),
            self._result(step, 1, "float32", (rows, operation.k), part="scores"),
        )
        self.program.emit("topk", result[0].id, result[1].id, scores.id, operation.k)
        return result

    def _ctc(self, step: Step, operation: ops.CtcDecode, given: Tensors) -> Tensors:
        scores = shapes.single(given, ("float32",), "N x time steps x classes", range(3, 4))
        rows, length, classes = scores.shape or (-1, -1, -1)
        if 0 <= classes <= operation.blank:
            raise Mistake(
                f"blank is {operation.blank}, and there are {classes} classes.", "Use -1 for the last.", "blank"
            )
        result = (
            self._result(step, 0, "int32", (rows, length), part="labels"),
            self._result(step, 1, "float32", (rows,), part="scores"),
        )
        self.program.emit("ctc", result[0].id, result[1].id, scores.id, operation.blank)
        return result

    def _centernet(self, step: Step, operation: ops.CenternetDecode, heads: Tensors) -> Tensors:
        shapes.check_heads(heads)
        rows = (heads[0].shape or (-1,))[0]
        points = (heads[3].shape or (-1, -1))[1] if len(heads) == 4 else 0
        shape = (rows, operation.max_detections, -1 if points < 0 else 6 + points)
        result = (
            self._result(step, 0, "float32", shape, part="detections"),
            self._result(step, 1, "int32", (rows,), part="num_detections"),
        )
        if step.where not in self.decoders:
            number = self.decoders[step.where] = len(self.decoders)
            if number == MAX_DECODERS:
                raise Mistake(f"the pipeline has over {MAX_DECODERS} of these.", "Use repeat.")
            # The sigmoid rises, so the runner compares logits: no exponential per cell, and no ties where it saturates.
            logit = math.log(operation.threshold / (1 - operation.threshold))
            settings = (
                operation.backend == "opencl",
                operation.max_detections,
                *map(float_bits, (logit, operation.stride)),
            )
            self.program.declare("decoder", number, *map(int, settings), *(tensor.id for tensor in (*result, *heads)))
        if operation.backend == "cpu":
            self.program.emit("decode", self.decoders[step.where])
        else:
            for part in ("upload", "kernel", "download"):
                self._begin(part, step)
                self.program.emit(part, self.decoders[step.where])
                self.program.emit("end")
        return result

    def declare_outputs(self) -> tuple[TensorInfo, ...]:
        outputs: dict[str, TensorInfo] = {}
        for stem, tensor in sorted(self.unused.values(), key=lambda pair: pair[1].id)[-MAX_OPERANDS:]:
            name = next(name for n in range(1, MAX_OPERANDS + 1) if (name := stem + f"#{n}" * (n > 1)) not in outputs)
            outputs[name] = TensorInfo(name=name, dtype=tensor.dtype, shape=tensor.shape)
            self.program.declare("output", tensor.id, texts=(name,))
        return tuple(outputs.values())
