"""A plan's samples and reference model, read on this computer."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.progress import Reporter
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import ModelSpec, Plan
from droidbench.runtimes.runner import DTYPES
from droidbench.workloads.arrays import open_array
from droidbench.workloads.samples import images
from droidbench.workloads.samples.feed import typical_inputs
from droidbench.workloads.samples.fitting import Recipe
from droidbench.workloads.samples.folder import SampleSet, read_folder


@dataclass(frozen=True, kw_only=True)
class Yardstick:
    """What a model's accuracy is measured with."""

    samples: SampleSet | None  # None: the input of the timed rounds
    reference: tuple[ModelSpec, ModelInfo] | None  # None: the model itself
    recipe: Recipe
    is_shape_given: bool = False

    def for_model(self, info: ModelInfo, files: Mapping[int, Path], is_shape_given: bool) -> "Yardstick":
        """`files` are those of its --input."""
        arrays: dict[str, NDArray[Any]] = {
            name: open_array(file) for position, file in files.items() for name in info.inputs[position].names
        }
        return dataclasses.replace(
            self, recipe=dataclasses.replace(self.recipe, given=arrays), is_shape_given=is_shape_given
        )

    def timed_inputs(self, info: ModelInfo, files: Mapping[int, Path]) -> dict[int, Path]:
        """A real sample, for the inputs that --input leaves out. With a shape given, the data is made up as ever."""
        if not self.samples or self.is_shape_given or not can_be_fed(info):
            return dict(files)
        typical = typical_inputs(self.samples, info, self.recipe)
        # A single number has filled the sample's array already, which gives it a shape.
        return typical | {position: file for position, file in files.items() if open_array(file).ndim}

    def recipe_at(self, info: ModelInfo, shapes: Sequence[Shape]) -> Recipe:
        """Images take the size that is timed, if the user or the model's file chose it."""
        if not self.samples or not self.samples.has_images:
            return self.recipe
        for tensor, shape in zip(info.inputs, shapes, strict=False):
            if (layout := images.layout_of(tensor)) and (self.is_shape_given or _fixed_sides(tensor)):
                return dataclasses.replace(self.recipe, size=layout.sides(shape))
        return self.recipe


def _fixed_sides(tensor: TensorInfo) -> images.Size | None:
    sides = layout.sides(tensor.shape or ()) if (layout := images.layout_of(tensor)) else None
    return sides if sides and -1 not in sides else None


def can_be_fed(info: ModelInfo) -> bool:
    return bool(info.inputs) and all(tensor.dtype in (None, *DTYPES) for tensor in info.inputs)


def read_yardstick(
    plan: Plan, models: Sequence[ModelInfo], reference: tuple[ModelSpec, ModelInfo] | None, reporter: Reporter
) -> Yardstick:
    if reference and (not can_be_fed(info := reference[1]) or info.backend not in (None, "cpu")):
        why = f"is converted for {info.backend}" if can_be_fed(info) else "has inputs that are not numbers"
        raise UsageError(f"The reference {info.name} {why}.", "Give --reference a model that the CPU can run.")
    samples = read_folder(typed_path(plan.samples), reporter) if plan.samples else None
    if not (has_images := samples and samples.has_images) and plan.pixels:
        raise UsageError(f"--pixels is for images, and {plan.samples} has none.", "Leave it out.")
    every = [*models, *([reference[1]] if reference else [])]
    quantised = [info for info in every if any(tensor.scale for tensor in info.inputs)]
    # A model that takes images of any size gets those of one that does not, the reference first.
    size = next((sides for info in reversed(every) for sides in map(_fixed_sides, info.inputs) if sides), None)
    recipe = Recipe(pixels=plan.pixels, size=size if has_images else None, quantised=quantised)
    return Yardstick(samples=samples, reference=reference, recipe=recipe)
