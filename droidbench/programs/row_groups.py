"""Which rows of a table of latencies belong together: by configuration, device, launch and phase."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar

from msgspec.structs import replace

from droidbench.programs.log import Finding, backend_in, check_count, count_in, power_mode_in, shapes_in
from droidbench.programs.sheet import Row, is_numeric
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

Key = TypeVar("Key")

# How people head each column, in lower case and without spaces. The escapes are Chinese for the same words.
_AXES = {
    "model": r"(model|net|network|graph)(name|file|path)?|\u6a21\u578b(\u540d\u79f0?)?",
    "device": r"(device|phone)(id|name|model)?|serial|\u8bbe\u5907|\u673a\u578b|\u624b\u673a",
    "runtime": r"runtime|framework|engine",
    "backend": r"backend|delegate|(execution)?provider|ep|accelerator|\u540e\u7aef",
    "threads": r"(n|num|numberof|cpu|intraop(num)?)?threads|(num)?thread(num|count)|numthread|\u7ebf\u7a0b\u6570?",
    "power_mode": r"(cpu)?powermode",
    "precision": r"precision|dtype|\u7cbe\u5ea6",
    "batch": r"batch(size)?|bs",
    "input_shapes": r"(input)?shapes?",
}
_LAUNCH = re.compile(r"(launch|process)(id|no|index)?|pid")
_LAUNCH_OR_ROUND = re.compile(r"(run|trial|session|repeat|repetition|rep)(id|no|index)?")
_PHASE = re.compile(r"phase|\u9636\u6bb5")
_WARMUP = re.compile(r"(is)?warm(ing)?[ _-]?ups?|\u9884\u70ed")
_MEASURED = re.compile(r"measur\w*|timed|bench\w*|run|steady|test|main|\u6b63\u5f0f|\u6d4b\u8bd5|")
_PROCESSOR = re.compile(r"(cpu|gpu|npu|dsp|cuda|opencl|vulkan|mps|nnapi)(:\d+)?", re.IGNORECASE)
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n", ""}
# These change from round to round, or follow from a round. They are no settings.
_OF_A_ROUND = re.compile(
    r"\b(round|run|iter|iteration|index|idx|i|no|step|frame|time|timestamp|date|start|end|ms|us|ns|s|fps|latency"
    r"|temp|temperature|battery|mem|memory|rss|mb|image|img|file|sample|label|class|prediction|score|notes?|comments?)\b"
)
_MOST_SETTINGS = 50  # values of a column that is not known by name
_APART = 1.2  # a column of numbers divides the rows if it leaves this ratio between two sets of times


def is_axis(name: str) -> bool:
    return _axis(name) is not None


def _axis(name: str) -> str | None:
    return next((axis for axis, spelt in _AXES.items() if re.fullmatch(spelt, name.replace(" ", ""))), None)


def _grouped(keys: Iterable[Key], members: Iterable[int]) -> dict[Key, list[int]]:
    groups: dict[Key, list[int]] = {}
    for key, at in zip(keys, members, strict=True):
        groups.setdefault(key, []).append(at)
    return groups


def _by(columns: Iterable[Sequence[str]], count: int) -> dict[tuple[str, ...], list[int]]:
    keys = list(zip(*columns, strict=True))
    return _grouped(keys, range(count)) if keys else {(): list(range(count))}


def findings(names: list[str], body: list[Row], chosen: int, times: list[float]) -> list[Finding]:
    """A finding for each launch of each configuration. `chosen` is the column that gave `times`."""
    columns = {
        name or f"column {index + 1}": [row.cells[index].strip() if index < len(row.cells) else "" for row in body]
        for index, name in enumerate(names)
        if index != chosen
    }
    phases, launches = _take_phases(columns, len(body)), _take_launches(columns, len(body))
    settings = _take_axes(columns)
    for name, values in columns.items():
        groups = _by(settings.values(), len(body)).values()
        own_id = name == "id" and "device id" in names and "launch" in names  # as in droidbench's rounds.csv
        timed = ([at for at in group if phases[at] == "measured"] for group in groups)
        if any(
            len({values[at] for at in group}) > 1 and (own_id or _divides(name, values, group, times))
            for group in timed
        ):
            settings[name] = values
    found = []
    for number, (key, group) in enumerate(_by(settings.values(), len(body)).items()):
        stated = {name: value for name, value in zip(settings, key, strict=True) if value}
        kept = [at for at in group if phases[at] != "discarded"]
        for rows in _grouped((launches[at] for at in kept), kept).values():
            rounds_ms, warmup_ms = (
                tuple(times[at] for at in rows if phases[at] == phase) for phase in ("measured", "warmup")
            )
            repeats, warmup, device = len(rounds_ms) or None, len(warmup_ms) or None, stated.get("device")
            measurement = Measurement(rounds_ms=rounds_ms, warmup_ms=warmup_ms, repeats=repeats, warmup=warmup)
            found.append(
                Finding(
                    line=body[rows[0]].line,
                    end=body[rows[-1]].line,
                    configuration=_configuration(stated, repeats, warmup),
                    device=DeviceFacts(id=device, phone_model=device) if device else None,
                    measurement=measurement if rounds_ms else None,
                    lacking=None if rounds_ms else "These rows are all warm-up.",
                    ending="open",
                    launch_of=number,
                )
            )
            check_count(found)
    return sorted(found, key=lambda finding: finding.line)


def _take_phases(columns: dict[str, list[str]], count: int) -> list[str]:
    """Each row's phase. What is left of a column of phases, such as `decode`, stays in `columns`."""
    for name, values in columns.items():
        said = {value: value.lower() for value in set(values)}
        words = set(said.values())
        if _WARMUP.fullmatch(name.replace(" ", "")) and words <= _YES | _NO and words != {"1"}:  # 1 may be a count
            del columns[name]
            return ["warmup" if said[value] in _YES else "measured" for value in values]
        if _PHASE.fullmatch(name) or any(map(_WARMUP.fullmatch, words)):
            phase = {
                value: "discarded" if word.startswith("discard") else "warmup" if _WARMUP.match(word) else "measured"
                for value, word in said.items()
            }
            other = {value for value, word in said.items() if phase[value] == "measured"}
            if len(other) < 2 or all(_MEASURED.fullmatch(said[value]) for value in other):
                del columns[name]
            else:  # the warm-up goes with the rows that follow it
                following = next(value for value in reversed(values) if value in other)
                named = [following := value if value in other else following for value in reversed(values)]
                columns[name] = named[::-1]
            return [phase[value] for value in values]
    return ["measured"] * count


def _take_launches(columns: dict[str, list[str]], count: int) -> list[str]:
    for name in columns:
        if _LAUNCH.fullmatch(name.replace(" ", "")):
            return columns.pop(name)
    for name, values in columns.items():
        # A column of runs that changes on every row counts rounds.
        if _LAUNCH_OR_ROUND.fullmatch(name.replace(" ", "")) and 2 * sum(a == b for a, b in pairwise(values)) >= count:
            return columns.pop(name)
    return [""] * count


def _take_axes(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for name in list(columns):
        if axis := _axis(name):
            values = set(columns[name]) - {""}
            if axis == "device" and values and all(map(_PROCESSOR.fullmatch, values)):
                axis = "backend"
            if (axis == "batch" and "0" in values) or (axis == "runtime" and all(map(is_numeric, values))):
                del columns[name]  # it counts batches, or is another time
            else:
                axes[f"{name} 2" if axis in axes else axis] = columns.pop(name)
    return axes


def _divides(name: str, values: Sequence[str], rows: list[int], times: Sequence[float]) -> bool:
    """Whether a column has a few values that each stand for several rows, as a setting does."""
    if _PHASE.fullmatch(name):
        return True
    counts = Counter(values[at] for at in rows)
    if _OF_A_ROUND.search(name) or len(counts) > _MOST_SETTINGS or sum(count > 1 for count in counts.values()) < 2:
        return False
    if not all(is_numeric(value) for value in counts if value):
        return True
    sets = _grouped((values[at] for at in rows), rows).values()
    ranges = sorted((min(times[at] for at in each), max(times[at] for at in each)) for each in sets)
    return min(counts.values()) > 1 and any(low > _APART * high for (_, high), (low, _) in pairwise(ranges))


def _configuration(stated: Mapping[str, str], repeats: int | None, warmup: int | None) -> Configuration:
    """What has no axis, or is not a value of its axis, is kept as an option."""

    def count(axis: str) -> int | None:
        return count_in(stated.get(axis, "").removesuffix(".0")) or None

    model = stated.get("model")
    configuration = Configuration(
        model=model and re.sub(r"^'(?=[=+@-])", "", model),  # which kept a spreadsheet from running it
        runtime=stated.get("runtime", "").lower() or None,
        backend=backend_in(stated.get("backend")),
        threads=count("threads"),
        power_mode=power_mode_in(stated.get("power_mode")),
        precision=stated.get("precision", "").lower() or None,
        batch=count("batch"),
        input_shapes=shapes_in(stated.get("input_shapes")),
        repeats=repeats,
        warmup=warmup,
    )
    read = {"device", *(axis for axis in _AXES if getattr(configuration, axis, None))}
    return replace(configuration, options={name: value for name, value in stated.items() if name not in read})
