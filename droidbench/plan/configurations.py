"""From a plan's axes to its configurations."""

import itertools
import math
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.plan.shapes import batch_of, resolve_shapes
from droidbench.record.backends import CPU, Backend, backend_named
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan


def check_features(plan: Plan, spec: ModelSpec, program: str, features: Collection[str]) -> None:
    """Refuse an axis that the program lacks: ignoring it would time one thing under several labels."""
    asked = {
        "backend": ("--backend", plan.backends),
        "threads": ("--threads", plan.threads or plan.opencl_threads),
        "power_mode": ("--power-mode", plan.power_modes),
        "precision": ("--precision", plan.precisions),
        "batch": ("--batch", plan.batches),
        "input_shape": ("--input-shape", spec.input_shapes),
        "input": ("--input", spec.inputs),
        "warmup": ("--warmup", plan.warmup is not None),
        "options": ("--option", plan.options),
        "duration": ("--duration", plan.duration_s),
        "rate": ("--rate", plan.rate_hz),
        "profile": ("`droidbench profile`", plan.kind == "profile"),
        "outputs": ("--save-outputs", plan.save_outputs),
    }
    for feature, (flag, given) in asked.items():
        if given and feature not in features:
            if plan.command:
                raise UsageError(f"--command has no place for {flag}.", "Add its {placeholder}, or leave it out.")
            raise UsageError(f"{program} has nothing for {flag}.", "Leave it out, or use --program runner.")


def expand(
    plan: Plan, spec: ModelSpec, info: ModelInfo, data: Mapping[int, Shape], features: Collection[str]
) -> list[Configuration]:
    """One model's configurations, in the order of the plan's lists. A program's part in them is added later."""
    backends = plan.backends or (info.backend or (CPU.name if "backend" in features or not plan.command else None),)
    threads = plan.threads or (1 if "threads" in features else None,)
    modes = plan.power_modes or ("high" if "power_mode" in features else None,)
    axes = (spec.input_shapes or (None,), plan.batches or (None,), backends, modes, plan.precisions or (None,))
    count = math.prod(map(len, axes)) * max(len(threads), len(plan.opencl_threads))
    limits.check(count, limits.CONFIGURATIONS, "configurations", "Sweep fewer values at a time.")

    found = []
    for typed, asked_batch in itertools.product(*axes[:2]):
        shapes = _shapes(info, typed, data, asked_batch, features)
        batch = asked_batch or (
            batch_of(info, shapes) if shapes else 1 if plan.command and "batch" in features else None
        )
        for backend in backends:
            counts = threads if backend_named(backend).uses_threads else plan.opencl_threads or threads[:1]
            precisions = plan.precisions or (_usual_precision(info, backend_named(backend), features),)
            common = Configuration(
                model=info.name, input_shapes=shapes, backend=backend, batch=batch, options=plan.options
            )
            found += [
                replace(common, threads=thread_count, power_mode=mode, precision=precision)
                for thread_count, mode, precision in itertools.product(counts, modes, precisions)
            ]
    return list({repr(each): each for each in found}.values())


def _usual_precision(info: ModelInfo, backend: Backend, features: Collection[str]) -> str | None:
    if "precision" not in features:  # the program chooses
        return None if backend.precision else info.precision
    return backend.precision or info.precision or "fp32"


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
