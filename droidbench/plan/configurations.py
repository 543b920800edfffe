"""From a plan's axes to its configurations."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.plan.settings import SETTINGS, flag
from droidbench.plan.shapes import batch_of, dimensions, resolve_shapes
from droidbench.record.backends import BACKENDS, CPU
from droidbench.record.base import Shape
from droidbench.record.model import ModelInfo
from droidbench.record.plan import AXES, Axis, Configuration, ModelSpec, Plan

# What a program must have for a setting. For another axis it must have the axis's name.
_FEATURES = {"abi": None, "opencl_threads": "threads", "option": "options", "save_outputs": "outputs"}
_FEATURES |= {"samples": "samples", "reference": "samples"}
_FEATURES |= {"dim": "input_shape", "vary": "vary", "carry": "carry", "audio": "outputs"}
_FEATURES |= {name: name for name in ("input_shape", "input", "warmup", "duration", "rate", "prompt")}
_WHY_NOT = dict.fromkeys(("prompt", "tokens"), " It feeds random tokens, and keeps no reply.")
_WHY_NOT["precision"] = " To compare quantisations, name a .gguf of each, with --compare-models."


def check_features(plan: Plan, spec: ModelSpec, program: str, features: Collection[str]) -> None:
    """Refuse an axis that the program lacks: ignoring it would time one thing under several labels."""
    asked = {
        flag("threads" if name == "opencl_threads" else name): feature
        for name, it in SETTINGS.items()
        if (feature := _FEATURES.get(name, it.axis.name if it.axis else None))
        and getattr(spec if it.of_model else plan, it.field) != it.default
    }
    if plan.kind == "llm" and plan.reference:
        asked[flag("reference")] = "tokens"
    for given, feature in (asked | ({"`droidbench profile`": "profile"} if plan.kind == "profile" else {})).items():
        if feature not in features:
            if plan.command:
                raise UsageError(f"--command has no place for {given}.", "Add its {placeholder}, or leave it out.")
            why = _WHY_NOT.get(feature, "")
            cure = f"Leave it out.{why}" if plan.kind == "llm" else "Leave it out, or use --program runner."
            raise UsageError(f"{program} has nothing for {given}.", cure)


def expand(
    plan: Plan, spec: ModelSpec, info: ModelInfo, data: Mapping[int, Shape], features: Collection[str]
) -> list[Configuration]:
    """One model's configurations, in the order of the plan's lists. A program's part in them is added later."""
    lists = {name: getattr(plan, axis.listed_in) for name, axis in AXES.items()}
    lists["threads"] = max(plan.threads, plan.opencl_threads, key=len)
    lengths = (len(each) for it in lists.values() for each in (it.values() if isinstance(it, dict) else [it]))
    count = math.prod(filter(None, (*lengths, len(spec.input_shapes))))
    limits.check(count, limits.CONFIGURATIONS, "configurations", "Sweep fewer values at a time.")

    def multiplied(found: list[Configuration], sizing: bool) -> list[Configuration]:
        for axis in (axis for axis in AXES.values() if axis.sizes_inputs == sizing):
            found = [replace(c, **{axis.name: it}) for c in found for it in _values(axis, plan, c, info, features)]
        return found

    shaped, sized = [], multiplied([Configuration(model=info.name, options=plan.options)], True)
    for typed, each in itertools.product(spec.input_shapes or (None,), sized):
        named = dimensions(info, typed)  # others are another model's
        dims = {name: size for name, size in each.dims.items() if name in named}
        vary = {name: sizes for name, sizes in plan.vary.items() if name in named}
        turns = [dict(zip(vary, sizes, strict=True)) for sizes in zip(*vary.values(), strict=True)] or [{}]
        shapes, *more = (_shapes(info, typed, data, each.batch, dims | turn, features) for turn in turns)
        usual = batch_of(info, shapes) if shapes else 1 if plan.command and "batch" in features else None
        if shapes and any(batch_of(info, it or ()) != usual for it in more):  # then no time is one for an item
            usual = None
        fields = {"dims": dims, "vary": vary, "more_shapes": tuple(more), "batch": each.batch or usual}
        shaped.append(replace(each, input_shapes=shapes, **fields))
    return list({repr(each): each for each in multiplied(shaped, False)}.values())


def with_shared_dims(
    plan: Plan, own: Iterable[Configuration], every: Iterable[Configuration]
) -> tuple[Configuration, ...]:
    """An export may fix a dimension, or call it something else. At the same shapes, it is still the others' rival."""
    sizes: defaultdict[object, set[tuple[str, int]]] = defaultdict(set)
    for each in every:
        sizes[each.input_shapes, each.more_shapes].update(each.dims.items())

    def named(asked: Configuration) -> Configuration:
        found = dict(pairs := sizes[asked.input_shapes, asked.more_shapes])
        is_clear = asked.input_shapes and len(found) == len(pairs)
        return replace(asked, dims={name: found[name] for name in plan.dims if name in found}) if is_clear else asked

    return tuple(map(named, own))


def _values(
    axis: Axis, plan: Plan, begun: Configuration, info: ModelInfo, features: Collection[str]
) -> tuple[Any, ...]:
    """The plan's list or else the default, for a configuration that has the axes before this one."""
    listed, backend, offered = getattr(plan, axis.listed_in), begun.runs_on, axis.name in features
    if isinstance(listed, dict):
        # opencl_tune does nothing on the CPU, which would be timed again under each of its values.
        others = tuple(f"{it.name}_" for it in BACKENDS.values() if it != backend and it.processor != CPU.processor)
        keys = [key for key in listed if axis.name != "options" or not key.startswith(others)]
        pairs = ([(key, value) for value in listed[key]] for key in keys)
        return tuple(getattr(begun, axis.name) | dict(chosen) for chosen in itertools.product(*pairs))
    if axis.name == "signature":  # it decides the inputs, so each has been given a model of its own
        listed = ()
    if axis.name == "threads" and not backend.uses_threads:
        listed = plan.opencl_threads or listed[:1]
    own = backend.precision_for(info.precision)
    defaults = {
        "abi": plan.abi,
        "signature": info.signature,
        "backend": info.backend or (CPU.name if offered or not plan.command else None),
        "threads": 1 if offered else None,
        "power_mode": "high" if offered else None,
        "precision": own or info.precision or "fp32" if offered else None if own else info.precision,
    }
    return listed or (defaults.get(axis.name),)


def _shapes(
    info: ModelInfo,
    typed: str | None,
    data: Mapping[int, Shape],
    batch: int | None,
    dims: Mapping[str, int],
    features: Collection[str],
) -> tuple[Shape, ...] | None:
    if "input_shape" not in features and any(t.shape is None or -1 in (t.shape[1:] or t.shape) for t in info.inputs):
        return None  # the program chooses
    return resolve_shapes(info, typed, data, batch, dims)


def id_words(plan: Plan, configuration: Configuration) -> Iterator[str]:
    """The axes' part of a result's id."""
    for axis in AXES.values():
        value, listed = getattr(configuration, axis.name), getattr(plan, axis.listed_in)
        if isinstance(value, dict):
            value = "-".join(f"{key}-{value[key]}" for key in listed if key in value)
        if value not in (None, "") and len(listed) >= axis.in_id_from:
            yield re.sub(r"[^\w.]+", "-", f"{axis.prefix}{value}", flags=re.ASCII)[:80].strip("-.")


def is_excluded(plan: Plan, configuration: Configuration, names: Mapping[str, list[str]]) -> bool:
    """A configuration is left out if it has one of the listed values on every axis of some exclusion."""

    def matches(axis: str, listed: tuple[str, ...]) -> bool:
        if isinstance(table := getattr(configuration, axis, None), dict):
            return all(f"{key}={table.get(key, '')}" in listed for key in {each.partition("=")[0] for each in listed})
        ours = names.get(axis) or [str(getattr(configuration, axis))]
        return any(value in listed for value in ours)

    return any(all(itertools.starmap(matches, exclusion.items())) for exclusion in plan.exclusions)
