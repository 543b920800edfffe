"""Read one setting's value, whether it was typed as a flag, written in a plan file or passed from Python."""

import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import TypeVar

from droidbench import quantities
from droidbench.errors import UsageError
from droidbench.plan import limits
from droidbench.plan.toml_file import suggestion
from droidbench.record.backends import BACKENDS
from droidbench.record.base import POWER_MODES, PowerMode
from droidbench.record.metrics import metric_named
from droidbench.record.plan import ALL_LAYERS

T = TypeVar("T")
Reader = Callable[[object, str], T]  # takes the value, and the setting's name for messages

_POWER_MODES = {key: mode for number, mode in enumerate(POWER_MODES) for key in (mode, str(number))}
_EXAMPLES = {"dim": "length=64", "vary": "width=160,320", "carry": "state_out=state_in", "audio": "output=22050"}


def text(value: object, name: str) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise UsageError(f"{name} cannot be {value!r:.60}.", "Give text or a number.")
    word = str(value)
    if re.search("[\0\ud800-\udfff]", word):
        raise UsageError(f"{name} is {word!a}, which is not valid text.", "Retype it, or rename the file.")
    return word


def word(value: object, name: str) -> str:
    if not (given := text(value, name)).strip():
        raise UsageError(f"{name} is empty.", "Give it a value, or leave it out.")
    return given


def label(value: object, name: str) -> str:
    if isinstance(value, float):  # the version 2.10 would become 2.1
        raise UsageError(f"{name} is the number {value}, and not text.", "Put it in quotes.")
    return word(value, name)


def items(value: object) -> list[object]:
    """One value, or each of a list."""
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    return list(islice(value, limits.CONFIGURATIONS + 1))


def words(value: object, name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(word(item, name) for item in items(value)))


def listed(value: object, name: str) -> tuple[str, ...]:
    """The parts of comma lists."""
    parts = [part.strip() for item in words(value, name) for part in re.split("[,\uff0c]", item)]
    if not (parts := list(filter(None, parts))):
        raise UsageError(f"{name} is an empty list.", "Give it a value, or leave it out.")
    return tuple(dict.fromkeys(parts))


def switch(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise UsageError(f"{name} is {value!r:.60}.", "Give true or false, without quotes.")
    return value


def top(value: object, name: str) -> int:
    if not re.fullmatch(r"all|0*[1-9][0-9]{0,30}", given := text(value, name).strip().lower()):
        raise UsageError(f"{name} is {given!r:.60}.", "Give a number of layers, such as 20, or all.")
    return ALL_LAYERS if given == "all" else min(int(given), ALL_LAYERS)


def whole(lowest: int, highest: int) -> Reader[int]:
    def read(value: object, name: str) -> int:
        given = text(value, name).strip()
        if not re.fullmatch(r"[0-9]{1,30}", given) or not lowest <= int(given) <= highest:
            raise UsageError(f"{name} is {given!r:.60}.", f"Give a whole number from {lowest} to {highest:,}.")
        return int(given)

    return read


def counts(highest: int, lowest: int = 1) -> Reader[tuple[int, ...]]:
    """A reader of `1,2,4` and `1-4`."""

    def read(value: object, name: str) -> tuple[int, ...]:
        found: dict[int, None] = {}
        for part in listed(value, name):
            is_range = re.fullmatch("[^-]+-[^-]+", part)
            ends = [whole(lowest, highest)(end, name) for end in (part.split("-") if is_range else [part])]
            if ends[0] > ends[-1]:
                raise UsageError(f"{name} has the range {part}, which runs backwards.", f"Write {ends[1]}-{ends[0]}.")
            limits.check(len(found) + ends[-1] - ends[0], limits.CONFIGURATIONS, f"values of {name}", "Sweep fewer.")
            found.update(dict.fromkeys(range(ends[0], ends[-1] + 1)))
        return tuple(found)

    return read


def _choose(part: str, name: str, known: Mapping[str, T]) -> T:
    key = part.strip().lower().removeprefix("lite_power_")
    if (found := known.get(key, known.get(key.replace("_", "-")))) is None:
        raise UsageError(f"{name} cannot be {part!r:.60}.", suggestion(key, known))
    return found


def backends(value: object, name: str) -> tuple[str, ...]:
    known = {word: backend.name for backend in BACKENDS.values() for word in (backend.name, *backend.aliases)}
    for part in (parts := [part.lower() for part in listed(value, name)]):
        if part not in known and (meant := [it.name for it in BACKENDS.values() if it.processor == part.upper()]):
            raise UsageError(f"{name} cannot be {part!r}.", f"Name the {part.upper()}'s interface: {', '.join(meant)}.")
    return tuple(dict.fromkeys(_choose(part, name, known) for part in parts))


def power_modes(value: object, name: str) -> tuple[PowerMode, ...]:
    parts: list[str] = []
    for part in listed(value, name):
        ends = re.fullmatch("([0-5])-([0-5])", part)
        parts += map(str, range(int(ends[1]), int(ends[2]) + 1)) if ends and ends[1] <= ends[2] else [part]
    return tuple(dict.fromkeys(_choose(part, name, _POWER_MODES) for part in parts))


def some_of(*choices: str) -> Reader[tuple[str, ...]]:
    known = {each: each for each in choices}
    return lambda value, name: tuple(dict.fromkeys(_choose(part, name, known) for part in listed(value, name)))


def metric(value: object, name: str) -> str:
    return metric_named(word(value, name)).name


def _split(value: object, name: str) -> list[tuple[str, str]]:
    """A table, or KEY=VALUE words. A key comes once for each item of its list."""
    if isinstance(value, Mapping):
        found = ((key, each) for key, several in value.items() for each in items(several) or [several])
        value = [f"{key}={str(each).lower() if isinstance(each, bool) else text(each, name)}" for key, each in found]
    split = [each.partition("=") for each in words(value, name)]
    for key, equals, _ in split:
        if not equals or not key.strip():
            raise UsageError(
                f"{name} has {key + equals!r:.60}, which is not KEY=VALUE.",
                f"Write it like {_EXAMPLES.get(name.lstrip('-'), 'provider=cpu')}.",
            )
    return [(key.strip(), each) for key, _, each in split]


def pairs(value: object, name: str) -> dict[str, str]:
    found = dict(split := _split(value, name))
    if twice := next((key for key, each in split if found[key] != each), None):
        cure = f"Keep one, or compare them with --sweep {twice}=A,B." if name.endswith("option") else "Keep one."
        raise UsageError(f"{name} gives {twice} two values.", cure)
    return found


def lists(read: Reader[T]) -> Reader[dict[str, T]]:
    """A reader of KEY=A,B."""

    def read_all(value: object, name: str) -> dict[str, T]:
        found: dict[str, list[str]] = {}
        for key, each in _split(value, name):
            if name in ("--dim", "--vary") and "=" in each:
                raise UsageError(f"{name} has several names in {key}={each:.60}.", f"Repeat {name} for each.")
            found.setdefault(key, []).append(each)
        return {key: read(each, f"{name} {key:.60}") for key, each in found.items()}

    return read_all


def budgets(value: object, name: str) -> dict[str, float]:
    """Limits by metric. Each may end in its metric's unit."""
    given = [] if isinstance(value, Mapping) else words(value, name)
    if bad := next((each for each in given if not re.fullmatch(r"[\w. ]+=.*", each)), None):
        raise UsageError(f"{name} has {bad!r:.60}, which is not METRIC=VALUE.", "Write it like p90_ms=33.")
    found: dict[str, float] = {}
    for key, typed in pairs(value, name).items():
        held = metric_named(key.removeprefix("llm."), name)
        limit = quantities.to_number(typed.strip().lower().removesuffix(held.unit.lower()))
        if not limit:
            cure = f"Give a number above zero{f', in {held.unit}' * bool(held.unit)}. Repeat {name} for each metric."
            raise UsageError(f"{name} {key} is {typed!r:.60}.", cure)
        if found.setdefault(held.name, limit) != limit:
            raise UsageError(f"{name} gives {held.name} two values.", "Keep one.")
    return found


def environment(value: object, name: str) -> dict[str, str]:
    found = pairs(value, name)
    if bad := next((key for key in found if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key)), None):
        raise UsageError(f"{name} has {bad!r:.60}, which cannot name a variable.", "Use letters, digits and _.")
    return found


def _joined(value: object, name: str) -> str:
    return ",".join(str(each).lower() if isinstance(each, bool) else word(each, name) for each in items(value))


def shapes(value: object, name: str) -> tuple[str, ...]:
    """Shapes as typed, one for each of the sweep. A list that holds a number is one shape, and so is a table."""

    def typed(shape: object) -> str:
        if isinstance(shape, Mapping):
            return ":".join(f"{key}={typed(each)}" for key, each in shape.items())
        return _joined(shape, name) or "scalar"

    given = items(value)
    return tuple(dict.fromkeys(map(typed, [given] if any(isinstance(it, numbers.Integral) for it in given) else given)))


def inputs(value: object, name: str) -> tuple[str, ...]:
    if not isinstance(value, Mapping):
        return words(value, name)
    return tuple(f"{key}={_joined(each, name)}" for key, each in value.items())


def turns(value: object, name: str) -> dict[str, tuple[int, ...]]:
    """Sizes that the rounds take in turn. Several dimensions change in step, so one's sizes may repeat."""
    if isinstance(value, Mapping):
        value = inputs(value, name)
    size = whole(0, limits.SIZE)
    found = {
        key: tuple(size(it, name) for it in re.split("[,\uff0c]", each)) for key, each in pairs(value, name).items()
    }
    if len({len(sizes) for sizes in found.values()}) > 1:
        raise UsageError(
            f"The dimensions of {name} change in step, and have lists of other lengths.", "Make them equal."
        )
    if found and len(set(zip(*found.values(), strict=True))) < 2:
        raise UsageError(f"{name} has one size, so nothing varies.", "Give several, or use --dim.")
    limits.check(max(map(len, found.values()), default=0), limits.TURNS, f"sizes for {name}", "Give fewer.")
    return found


def audio(value: object, name: str) -> dict[str, float]:
    if len(found := pairs(value, name)) > 1:
        raise UsageError(f"{name} names {len(found)} tensors.", "Name the one whose length is the work.")
    return {key: number(1, 10**6, "samples a second")(each, f"{name}'s rate") for key, each in found.items()}


def wait(value: object, name: str) -> float:
    seconds = quantities.parse_seconds(text(value, name), name)
    limits.check(seconds, limits.SECONDS, f"seconds for {name}", "Give a shorter time.")
    return seconds


def span(value: object, name: str) -> float:
    if not (seconds := wait(value, name)):
        raise UsageError(f"{name} is zero.", "Give a time such as 90s or 10m, or leave it out.")
    return seconds


def percent(value: object, name: str) -> float:
    return quantities.parse_percent(text(value, name), name)


def fraction(value: object, name: str) -> float:
    """0.98 or 98%."""
    found = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}) ?(%)?", given := text(value, name).strip())
    if not found or (share := float(found[1] + "e-2" * bool(found[2]))) > 1:
        raise UsageError(
            f"{name} is {given!r:.60}.", "Give a number from 0 to 1, like 0.98, or a percentage, like 98%."
        )
    return share


def number(lowest: float, highest: float, unit: str) -> Reader[float]:
    def read(value: object, name: str) -> float:
        given = text(value, name).strip()
        found = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+) ?(?:\u00b0?C|Hz|fps)?", given, re.IGNORECASE)
        if not found or not lowest <= float(found[1]) <= highest:
            raise UsageError(f"{name} is {given!r:.60}.", f"Give {unit}, from {lowest:g} to {highest:,g}.")
        return float(found[1])

    return read
