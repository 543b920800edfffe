"""Short names for configurations, which mention an axis only where it tells them apart."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from droidbench.record import plan
from droidbench.record.base import Shape
from droidbench.record.device import DeviceFacts
from droidbench.record.plan import Configuration
from droidbench.text import dims_text, shape_text


def shapes_text(shapes: Sequence[Shape] | None) -> str:
    return ":".join(map(shape_text, shapes or ()))


AXES: dict[str, Callable[[Configuration], str | None]] = {
    "runtime": lambda c: c.runtime,
    "program": lambda c: c.program,
}
AXES |= {name: axis.text for name, axis in plan.AXES.items()}
_UNRANKED = [name for name, axis in plan.AXES.items() if not axis.is_ranked]
LOOKED_FOR = ("backend", "threads")  # by every reader


def item_shapes(configuration: Configuration) -> tuple[Shape, ...] | None:
    """The input shapes of one item of the batch."""
    shapes, batch = configuration.input_shapes, configuration.batch
    return shapes and tuple((1, *shape[1:]) if shape and shape[0] == batch else shape for shape in shapes)


def telling_axes(configurations: Collection[Configuration]) -> list[str]:
    """Backend and threads, which every reader looks for, and whatever else varies."""
    varying = [axis for axis in AXES if configurations and len(set(_texts(axis, list(configurations)))) > 1]
    return [axis for axis in AXES if axis in (*varying, *LOOKED_FOR) and axis not in _UNRANKED]


def _texts(axis: str, configurations: Sequence[Configuration]) -> list[str | None]:
    """An axis that is a dictionary loses the entries that all share."""
    values = [getattr(each, axis) for each in configurations]
    if values.count(values[0]) == len(values):
        return [AXES[axis](configurations[0])] * len(values)
    if isinstance(values[0], dict) and (shared := set.intersection(*(set(each.items()) for each in values))):
        own = [dict(entry for entry in each.items() if entry not in shared) for each in values]
        configurations = [replace(each, **{axis: it}) for each, it in zip(configurations, own, strict=True)]
    return list(map(AXES[axis], configurations))


def differences(
    configurations: Sequence[Configuration], *, always: Collection[str] = (), never: Collection[str] = ()
) -> list[str]:
    """For each, only what differs from the others. It may be nothing."""
    if not configurations:
        return []
    left_out = {*never, *_UNRANKED}
    columns = {axis: _texts(axis, configurations) for axis in AXES if axis not in left_out}
    columns = {axis: texts for axis, texts in columns.items() if axis in always or len(set(texts)) > 1}
    if "threads" in columns and "backend" in columns:  # an accelerator's one thread count was nobody's choice
        counts = Counter(backend for backend, _ in {(each.backend, each.threads) for each in configurations})
        columns["threads"] = [
            text if each.runs_on.uses_threads or counts[each.backend] > 1 else None
            for each, text in zip(configurations, columns["threads"], strict=True)
        ]
    return [", ".join(filter(None, row)) for row in zip([None] * len(configurations), *columns.values(), strict=True)]


def job_text(configuration: Configuration) -> str:
    """What, besides its model and shapes, sets a configuration apart from those that it is not ranked with."""
    axes = [axis for axis in _UNRANKED if getattr(configuration, axis) not in (None, {})]
    if not axes and not configuration.vary:
        return ""
    return ", ".join(filter(None, (settings(configuration, axes), dims_text(configuration.vary))))


def shared_job(configurations: Sequence[Configuration]) -> dict[str, object]:
    """For each part of their jobs that is the same in all, the value that stands for none."""
    blank = {axis: getattr(Configuration(), axis) for axis in (*_UNRANKED, "vary")}
    return {
        axis: none
        for axis, none in blank.items()
        for first in (getattr(each, axis) for each in configurations[:1])
        if first != none and all(getattr(each, axis) == first for each in configurations)
    }


def settings(configuration: Configuration, axes: Sequence[str]) -> str:
    return ", ".join([text for axis in axes if (text := AXES[axis](configuration))])


def model_text(configuration: Configuration, with_shape: bool, *, with_job: bool = True) -> str:
    name = configuration.model or ""
    job = job_text(configuration)
    words = [name, job * with_job if job else shapes_text(item_shapes(configuration)) if with_shape else ""]
    if configuration.baseline and "baseline" not in name:
        words.append("(baseline)")
    return " ".join(filter(None, words))


def device_names(devices: Sequence[DeviceFacts]) -> dict[str | None, str]:
    """A phone goes by its model, and by its serial too where two are alike."""
    models = {each.id: "this computer" if each.id == "local" else each.phone_model or each.id for each in devices}
    counts = Counter(models.values())
    return {id_: name if counts[name] == 1 else f"{name} ({id_})" for id_, name in models.items()}
