"""From a plan's axes to its configurations."""

import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.plan.settings import SETTINGS, flag
from droidbench.plan.shapes import batch_of, resolve_shapes
from droidbench.record.backends import CPU
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo
from droidbench.record.plan import AXES, Axis, Configuration, ModelSpec, Plan

# What a program must have for a setting. For an axis it must have the axis's name.
_FEATURES = {"opencl_threads": "threads", "option": "options", "save_outputs": "outputs"}
_FEATURES |= {name: name for name in ("input_shape", "input", "warmup", "duration", "rate")}


def check_features(plan: Plan, spec: ModelSpec, program: str, features: Collection[str]) -> None:
    """Refuse an axis that the program lacks: ignoring it would time one thing under several labels."""
    asked = {
        flag("threads" if name == "opencl_threads" else name): feature
        for name, it in SETTINGS.items()
        if (feature := it.axis.name if it.axis else _FEATURES.get(name))
        and getattr(spec if it.of_model else plan, it.field) != it.default
    }
    for given, feature in (asked | ({"`droidbench profile`": "profile"} if plan.kind == "profile" else {})).items():
        if feature not in features:
            if plan.command:
                raise UsageError(f"--command has no place for {given}.", "Add its {placeholder}, or leave it out.")
            raise UsageError(f"{program} has nothing for {given}.", "Leave it out, or use --program runner.")


def expand(
    plan: Plan, spec: ModelSpec, info: ModelInfo, data: Mapping[int, Shape], features: Collection[str]
) -> list[Configuration]:
    """One model's configurations, in the order of the plan's lists. A program's part in them is added later."""
    lengths = {name: len(getattr(plan, axis.listed_in)) or 1 for name, axis in AXES.items()}
    lengths["threads"] = max(lengths["threads"], len(plan.opencl_threads))
    count = math.prod(lengths.values()) * (len(spec.input_shapes) or 1)
    limits.check(count, limits.CONFIGURATIONS, "configurations", "Sweep fewer values at a time.")

    found = []
    for typed, batch in itertools.product(spec.input_shapes or (None,), plan.batches or (None,)):
        shapes = _shapes(info, typed, data, batch, features)
        usual = batch_of(info, shapes) if shapes else 1 if plan.command and "batch" in features else None
        found.append(Configuration(model=info.name, input_shapes=shapes, batch=batch or usual, options=plan.options))
    for axis in (axis for axis in AXES.values() if axis.name != "batch"):  # the batch is part of the shapes
        found = [
            replace(each, **{axis.name: value}) for each in found for value in _values(axis, plan, each, info, features)
        ]
    return list({repr(each): each for each in found}.values())


def _values(
    axis: Axis, plan: Plan, begun: Configuration, info: ModelInfo, features: Collection[str]
) -> tuple[Any, ...]:
    """The plan's list or else the default, for a configuration that has the axes before this one."""
    listed, backend, offered = getattr(plan, axis.listed_in), begun.runs_on, axis.name in features
    if axis.name == "threads" and not backend.uses_threads:
        listed = plan.opencl_threads or listed[:1]
    chosen_by_program = None if backend.precision else info.precision
    defaults = {
        "backend": info.backend or (CPU.name if offered or not plan.command else None),
        "threads": 1 if offered else None,
        "power_mode": "high" if offered else None,
        "precision": backend.precision or info.precision or "fp32" if offered else chosen_by_program,
    }
    return listed or (defaults.get(axis.name),)


def _shapes(
    info: ModelInfo, typed: str | None, data: Mapping[int, Shape], batch: int | None, features: Collection[str]
) -> tuple[Shape, ...] | None:
    if "input_shape" not in features and any(t.shape is None or -1 in (t.shape[1:] or t.shape) for t in info.inputs):
        return None  # the program chooses
    return resolve_shapes(info, typed, data, batch)


def is_excluded(plan: Plan, configuration: Configuration, names: Mapping[str, list[str]]) -> bool:
    """A configuration is left out if it has one of the listed values on every axis of some exclusion."""

    def matches(axis: str, listed: tuple[str, ...]) -> bool:
        ours = names.get(axis) or [str(getattr(configuration, axis))]
        return any(value in listed for value in ours)

    return any(all(itertools.starmap(matches, exclusion.items())) for exclusion in plan.exclusions)
