"""A plan file: the settings of a run, in TOML."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from droidbench.errors import UsageError
from droidbench.plan import values
from droidbench.plan.inputs import located_input
from droidbench.plan.settings import SETTINGS, Setting
from droidbench.plan.shapes import parse_shapes
from droidbench.plan.toml_file import TomlFile, Where, read_toml, suggestion

_OF_MODEL = {name: setting for name, setting in SETTINGS.items() if setting.of_model or name in ("baseline", "budget")}
_MODEL_KEYS = {"path": Setting(values.word, "MODEL"), "name": Setting(values.word), **_OF_MODEL}
_AXES = {name: setting for name, setting in SETTINGS.items() if setting.axis}
_EXCLUDABLE = {"model": Setting(values.words), "device": SETTINGS["device"], **_AXES}


@dataclass
class Written:
    """What a plan file says, by the settings' names. Its paths have been made absolute."""

    settings: dict[str, Any] = field(default_factory=dict)
    models: list[dict[str, Any]] = field(default_factory=list)
    exclusions: list[dict[str, tuple[str, ...]]] = field(default_factory=list)


def _entries(
    file: TomlFile, where: Where, table: Mapping[str, object], known: list[str]
) -> Iterator[tuple[str, Where, object]]:
    """A key may be spelt with dashes, as its flag is, and in the plural."""
    spellings = {spelling: name for name in known for spelling in (f"{name}s", f"{name}es")} | {n: n for n in known}
    seen = set()
    for key, value in table.items():
        if (name := spellings.get(key.replace("-", "_"))) is None:
            hint = suggestion(key, known)
            if where and key.replace("-", "_") in SETTINGS.keys() - _OF_MODEL:
                hint = "It is a setting of the whole run: move it above the first [[table]]."
            raise file.error((*where, key), f"unknown key {key!r}.", hint)
        if name in seen:
            raise file.error((*where, key), f"{name} is given twice.", "Keep one.")
        seen.add(name)
        yield name, (*where, key), value


def _located(file: TomlFile, written: str) -> str:
    """A path in the file is relative to the file. A bare name that is not there may be a model's in the manifest."""
    path = file.resolve(written)
    return written if Path(written).stem == written and not path.exists() else str(path.absolute())


def _dotted(table: dict[str, object]) -> dict[str, object]:
    """TOML reads `input.1 = 5` as a table in a table, and tensors, dimensions and options often have such names."""
    found = {}
    for key, value in (waiting := list(table.items())):
        if value and isinstance(value, dict):
            waiting += [(f"{key}.{rest}", each) for rest, each in value.items()]
        else:
            found[key] = value
    return found


def _read(file: TomlFile, where: Where, name: str, setting: Setting, value: object) -> Any:
    try:
        read = setting.read(_dotted(value) if isinstance(value, dict) else value, name)
        if name == "input_shape":
            for each in read:
                parse_shapes(each)
    except UsageError as error:
        raise file.error(where, error.message, error.hint) from None
    if setting.metavar == "MODEL":
        return _located(file, read)
    if setting.metavar in ("FILE", "PATH", "FOLDER"):
        paths = tuple(str(file.resolve(str(each)).absolute()) for each in values.items(read))
        return paths if isinstance(read, tuple) else paths[0]
    if name == "input":
        return tuple(located_input(each, file.path.parent, file.resolve) for each in read)
    return read


def _table(file: TomlFile, where: Where, table: object, known: Mapping[str, Setting]) -> dict[str, Any]:
    if not isinstance(table, dict) or not table:
        raise file.error(where, f"each of {where[0]} must be a table with keys.", f"Use these: {', '.join(known)}.")
    entries = _entries(file, where, table, list(known))
    return {name: _read(file, at, name, known[name], value) for name, at, value in entries}


def _exclusion(table: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """By the fields of Configuration. An axis with keys has KEY=VALUE words."""
    found = {}
    for name, read in table.items():
        words = [f"{key}={each}" for key in read for each in read[key]] if isinstance(read, dict) else map(str, read)
        found[axis.name if (axis := _EXCLUDABLE[name].axis) else name] = tuple(words)
    return found


def read_plan_file(path: Path) -> Written:
    file, written = read_toml(path), Written()
    for name, where, value in _entries(file, (), file.data, ["model", "exclude", *SETTINGS]):
        rows = [((*where, i), row) for i, row in enumerate(value)] if isinstance(value, list) else [(where, value)]
        if name == "model":
            for at, row in rows:
                written.models.append(_table(file, at, {"path": row} if isinstance(row, str) else row, _MODEL_KEYS))
                if "path" not in written.models[-1]:
                    raise file.error(at, "this model has no path.", 'Add path = "FILE".')
        elif name == "exclude":
            written.exclusions += [_exclusion(_table(file, at, row, _EXCLUDABLE)) for at, row in rows]
        else:
            written.settings[name] = _read(file, where, name, SETTINGS[name], value)
    return written
