"""Read a pipeline's TOML description into a tree of steps."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from droidbench.plan.toml_file import TomlFile, Where, read_toml, suggestion
from droidbench.workloads.pipeline.steps import OPERATIONS, Normalize, Operation, Resize

MAX_DEPTH = 16  # groups within groups
MAX_STAGES = 10_000  # steps and groups, with every repetition counted
MAX_IMAGES = 64

_Text = Annotated[str, Meta(min_length=1)]
_Name = Annotated[
    str, Meta(pattern=r"\A(?=.*\S)[^\x00-\x1f\x7f]{1,100}\Z", description="one line of up to 100 characters")
]
_Repeat = Annotated[int, Meta(ge=1, le=MAX_STAGES, description=f"a whole number from 1 to {MAX_STAGES:,}")]
_Input = Annotated[
    _Text | Annotated[tuple[_Text, ...], Meta(min_length=1, max_length=MAX_IMAGES)],
    Meta(description="an earlier step's name, or a list of them"),
]
_Images = Annotated[
    _Text | Annotated[tuple[_Text, ...], Meta(min_length=1, max_length=MAX_IMAGES)],
    Meta(description=f"an image's path, or a list of up to {MAX_IMAGES}"),
]


@dataclass(frozen=True, kw_only=True)
class Step:
    """An operation, or a group of steps."""

    where: Where
    name: str
    operation: Operation | None = None
    steps: tuple["Step", ...] = ()
    inputs: tuple[str, ...] = ()  # none: what the step before gave
    repeat: int = 1

    def walk(self) -> Iterator["Step"]:
        yield self
        for step in self.steps:
            yield from step.walk()


@dataclass(frozen=True, kw_only=True)
class Description:
    file: TomlFile
    images: tuple[str, ...]
    root: Step  # the whole pipeline, as a group


def _setting(file: TomlFile, where: Where, value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        message = f"{where[-1]} is {reprlib.repr(value)}."
        raise file.error(where, message, f"It must be {get_args(kind)[1].description}.") from None


def _optional(file: TomlFile, where: Where, table: dict[str, Any], key: str, kind: Any, default: Any) -> Any:
    return _setting(file, (*where, key), table[key], kind) if key in table else default


def _several(value: str | tuple[str, ...]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def _operation(file: TomlFile, where: Where, table: dict[str, Any]) -> Operation:
    op = table["op"]
    if not isinstance(op, str) or op not in OPERATIONS:
        raise file.error((*where, "op"), f"unknown op {reprlib.repr(op)}.", suggestion(str(op), OPERATIONS))
    fields = msgspec.structs.fields(OPERATIONS[op])
    common = ["op", "name", "repeat"] + ["input"] * (op != "read")
    file.check_keys(where, table, [field.name for field in fields] + common)
    settings = {}
    for field in fields:
        if field.name in table:
            settings[field.name] = _setting(file, (*where, field.name), table[field.name], field.type)
        elif field.required:
            raise file.error(where, f"{op} has no {field.name}.", f"Add it: {get_args(field.type)[1].description}.")
    operation = OPERATIONS[op](**settings)
    if isinstance(operation, Resize) and set(settings) not in ({"width", "height"}, {"short"}):
        raise file.error(where, "resize has no single size.", "Give both width and height, or short alone.")
    if isinstance(operation, Normalize):
        deviations = operation.std if isinstance(operation.std, tuple) else (operation.std,)
        if any(deviation < 1e-9 for deviation in deviations):
            raise file.error((*where, "std"), "std is zero or less.", "Pixels are divided by it: make it positive.")
    return operation


def _steps(file: TomlFile, where: Where, table: dict[str, Any], depth: int) -> tuple[Step, ...]:
    where, items = (*where, "steps"), table.get("steps")
    if depth > MAX_DEPTH:
        raise file.error(where, f"groups are nested over {MAX_DEPTH} deep.", "Merge some of them.")
    if not isinstance(items, list) or not items:
        cure = 'List them under [[steps]], with two brackets, or as steps = [{ op = "read" }, ...].'
        raise file.error(where, "there is no list of steps.", cure)
    if len(items) > MAX_STAGES:
        raise file.error(where, f"there are over {MAX_STAGES:,} steps.", "Time a part of the pipeline.")
    return tuple(_step(file, (*where, index), item, depth) for index, item in enumerate(items))


def _step(file: TomlFile, where: Where, table: Any, depth: int) -> Step:
    if not isinstance(table, dict):
        raise file.error(where, f"{reprlib.repr(table)} is not a step.", 'Write it as a table: { op = "to-chw" }.')
    if "op" in table and "steps" in table:
        raise file.error(where, "this has both op and steps.", "Make it one operation, or a named group of steps.")
    if "op" in table:
        operation, steps = _operation(file, where, table), tuple[Step, ...]()
    else:
        settings = {field for kind in OPERATIONS.values() for field in kind.__struct_fields__}
        # Where `op` is what was misspelt or left out, the operation's settings are not the mistake.
        keys = table if "steps" in table else {key: None for key in table if key not in settings}
        file.check_keys(where, keys, ("op", "steps", "name", "repeat", "input"))
        if "steps" not in table:
            raise file.error(where, "this step has no op.", f"Give it one of: {', '.join(OPERATIONS)}; or steps.")
        if "name" not in table:
            raise file.error(where, "this group has no name.", 'Add name = "...": it labels the group\'s time.')
        operation, steps = None, _steps(file, where, table, depth + 1)
    return Step(
        where=where,
        name=_optional(file, where, table, "name", _Name, table.get("op")),
        operation=operation,
        steps=steps,
        inputs=_several(_optional(file, where, table, "input", _Input, ())),
        repeat=_optional(file, where, table, "repeat", _Repeat, 1),
    )


def _count_stages(file: TomlFile, step: Step) -> int:
    count = step.repeat if step.operation else 1 + step.repeat * sum(_count_stages(file, s) for s in step.steps)
    if count > MAX_STAGES:
        message = f"with its repetitions, {step.name} has {count:,} steps, and the limit is {MAX_STAGES:,}."
        raise file.error((*step.where, "repeat"), message, "Repeat less.")
    return count


def read_description(path: Path) -> Description:
    file = read_toml(path)
    file.check_keys((), file.data, ("name", "image", "steps"))
    if "image" not in file.data:
        raise file.error((), "the pipeline has no image.", 'Put image = "photo.jpg" above the first [[steps]].')
    images = _several(_setting(file, ("image",), file.data["image"], _Images))
    name = _optional(file, (), file.data, "name", _Name, path.stem)
    root = Step(where=("name",), name=name, steps=_steps(file, (), file.data, 0))
    _count_stages(file, root)
    return Description(file=file, images=images, root=root)
