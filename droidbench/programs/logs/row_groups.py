"""Which rows of a table of latencies belong together: by configuration, device, launch and phase."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs.log import Finding, backend_in, check_count, count_in, power_mode_in, shapes_in
from droidbench.programs.logs.notation import UNIT
from droidbench.programs.logs.sheet import is_numeric
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

Columns = dict[str, list[str]]
MAX_LAUNCHES = 100_000

# How people head each column, in lower case and without spaces.
_AXES = {
    "model": r"(model|net|network|graph)(name|file|filename|path)?|模型(名称?)?",
    "device": r"(device|phone)(id|name|model)?|serial|设备|机型|手机",
    "runtime": r"runtime|framework|engine",
    "backend": r"backends?|delegate|(execution)?provider|ep|accelerator|后端",
    "threads": r"(n|num|numberof|cpu|intraop(num)?)?threads|(num)?thread(num|count)|numthread|线程数?",
    "power_mode": r"(cpu)?powermode",
    "precision": r"precision|dtype|精度",
    "batch": r"batch(size)?|bs",
    "input_shapes": r"(input)?shapes?",
}
_NAME = re.compile(r"(.* )?(name|command|benchmark|test|case|config\w*|variant|file(name)?|phase)")
_LAUNCH = re.compile(r"(launch|process)( (id|no|index))?|pid")
_LAUNCH_OR_ROUND = re.compile(r"(run|trial|session|repeat|repetition|rep)( (id|no|index))?")
_WARMUP = re.compile(r"(is )?warm(ing)?[ _-]?ups?|预热")
_PROCESSOR = re.compile(r"(cpu|gpu|npu|dsp|cuda|opencl|vulkan|mps|nnapi)(:\d+)?", re.IGNORECASE)
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n", ""}
# Headings of what changes from round to round: first of any values, and then of numbers alone.
_OF_A_ROUND = r"(.* )?((frame|image|img|sample)( id| name| file| path)?|time|date|class|prediction|notes?|comments?)"
_READING = re.compile(
    rf"{_OF_A_ROUND}|{_LAUNCH_OR_ROUND.pattern}|index|idx|i|no|seq|(.* )?(round|iter|iteration|step|frame|start|end"
    rf"|duration|{UNIT}|[fqi]ps|[kmg]b|m?[wj]|score|confidence|boxes|usage)( (id|no|idx|index|num))?|.*\b(latency|avg"
    r"|stddev|throughput|timestamp|temp|temperature|battery|voltage|energy|rss|mem|memory|util\w*|test no)\b.*"
)
_ROUNDS_OWN = re.compile(
    r".*\.(jpe?g|png|bmp|webp|wav|flac|npy)|(run|round|iter|trial|frame)\W?\d+|(\d+[-/.:]){2}\d+([ T.].*)?|", re.I
)
_MANY = 50  # values of a column of numbers, which no setting has


def axis_of(name: str) -> str | None:
    return next((axis for axis, spelt in _AXES.items() if re.fullmatch(spelt, name.replace(" ", ""))), None)


def is_known(name: str) -> bool:
    return bool(axis_of(name) or _READING.fullmatch(name))


def counts_up(cells: Sequence[str]) -> bool:
    values = [count_in(cell.strip()) for cell in cells if is_numeric(cell)]
    return values[:1] in ([0], [1]) and all(a is not None and b in (a + 1, 0, 1) for a, b in pairwise(values))


def _by(columns: Iterable[Sequence[str]], rows: Iterable[int]) -> list[list[int]]:
    groups: dict[tuple[str, ...], list[int]] = {}
    for at in rows:
        groups.setdefault(tuple([values[at] for values in columns]), []).append(at)
    return list(groups.values())


def findings(
    columns: Columns, lines: list[int], times: list[float], asked: list[str] | None, blanks: str | None
) -> tuple[list[Finding], str]:
    """A finding for each launch of each configuration, and the grouping in words. `asked` is --group-by."""
    _fill_merged(columns, lines, blanks)
    phases = _take_phases(columns, len(lines))
    launch = [name for name in columns if name not in (asked or ()) and _is_launch(name, columns[name])][:1]
    launches = [columns.pop(name) for name in launch]
    axes = {name: axis for name, values in columns.items() if (axis := _axis_for(name, set(values) - {""}))}
    keys = {name: values for name, values in columns.items() if name in axes or name in (asked or ())}
    pooled = _divide(columns, keys, [at for at, phase in enumerate(phases) if phase == "measured"], asked is not None)
    found, groups = [], _by(keys.values(), (at for at, phase in enumerate(phases) if phase != "discarded"))
    check_count(groups)
    for number, group in enumerate(groups):
        stated: dict[str, str] = {}
        for name, values in keys.items():
            stated[f"{name} 2" if axes.get(name) in stated else axes.get(name, name)] = values[group[0]]
        for rows in _by(launches, group):
            rounds_ms, warmup_ms = (
                tuple(times[at] for at in rows if phases[at] == phase) for phase in ("measured", "warmup")
            )
            repeats, warmup, device = len(rounds_ms) or None, len(warmup_ms) or None, stated.get("device")
            measurement = Measurement(rounds_ms=rounds_ms, warmup_ms=warmup_ms, repeats=repeats, warmup=warmup)
            found.append(
                Finding(
                    line=lines[rows[0]],
                    end=lines[rows[-1]],
                    configuration=_configuration(stated, repeats, warmup),
                    device=DeviceFacts(id=device, phone_model=device) if device else None,
                    measurement=measurement if rounds_ms else None,
                    lacking=None if rounds_ms else "These rows are all warm-up.",
                    ending="open",
                    launch_of=number,
                )
            )
            if len(found) > MAX_LAUNCHES:
                raise UsageError(f"There are more than {MAX_LAUNCHES:,} launches.", "Import them in several parts.")
    said = {"a result for each": keys, "a launch for each": launch, "pooled over": pooled}
    parts = [f"{what} {', '.join(map(repr, which))}" for what, which in said.items() if which]
    parts += [f"{phase} rows set aside: {count:,}" for phase, count in Counter(phases).items() if phase != "measured"]
    return sorted(found, key=lambda finding: finding.line), "; ".join(["one result"] * (not keys) + parts)


def _fill_merged(columns: Columns, lines: list[int], blanks: str | None) -> None:
    """A merged cell is saved as blanks below its value. Where another label changes, as from CPU to GPU, it is none."""
    text = {name for name, cells in columns.items() if cells[0] and not is_numeric(cells[0]) and not is_known(name)}
    text -= {name for name in text if _WARMUP.fullmatch(name) or _WARMUP.fullmatch(columns[name][0].lower())}
    labels = [name for name, cells in columns.items() if axis_of(name) or _is_launch(name, cells) or name in text]
    for name in labels if blanks != "empty" else ():
        values, leads = columns[name], name == labels[0] and axis_of(name) in (None, "model", "device")
        for at in (at for at in range(1, len(lines)) if values[at - 1] and not values[at]):
            if blanks:
                values[at] = values[at - 1]
            elif leads or all(columns[each][at] in ("", columns[each][at - 1]) for each in labels):
                hint = "Give --blanks above if it stands for the value above it, or else --blanks empty."
                raise UsageError(f"Line {lines[at] + 1} has a blank under {name!r}, as a merged cell has.", hint)


def _take_phases(columns: Columns, count: int) -> list[str]:
    """Each row's phase. What is left of a column of phases, such as `decode`, stays in `columns`."""
    for name, values in columns.items():
        said = {value: value.lower() for value in set(values)}
        if _WARMUP.fullmatch(name) and {"1"} != set(said.values()) <= _YES | _NO:  # 1 throughout may be a count
            return ["warmup" if said[value] in _YES else "measured" for value in columns.pop(name)]
        warm = {value for value, word in said.items() if _WARMUP.fullmatch(word)}
        if name == "phase" or warm:
            phase = {value: "discarded" if word.startswith("discard") else "measured" for value, word in said.items()}
            phase |= dict.fromkeys(warm, "warmup")
            other = {value for value in said if phase[value] == "measured"}
            following = next((value for value in reversed(values) if value in other), "")
            columns[name] = [following := value if value in other else following for value in reversed(values)][::-1]
            return [phase[value] for value in values]  # and the warm-up now goes with the rows that follow it
    return ["measured"] * count


def _is_launch(name: str, values: list[str]) -> bool:
    """A column of runs that changes on every row counts rounds, and one of words, as `baseline`, names settings."""
    spans = _LAUNCH_OR_ROUND.fullmatch(name) and 2 * sum(b in (a, "") for a, b in pairwise(values)) >= len(values)
    return bool((spans and not values[0].isalpha()) or _LAUNCH.fullmatch(name))


def _axis_for(name: str, values: set[str]) -> str | None:
    axis = axis_of(name)
    if not values or (axis == "batch" and "0" in values) or (axis == "runtime" and all(map(is_numeric, values))):
        return None  # it is empty, counts batches, or is another time
    return "backend" if axis == "device" and all(map(_PROCESSOR.fullmatch, values)) else axis


def _divide(columns: Columns, keys: Columns, rows: list[int], settled: bool) -> list[str]:
    """Add to `keys` the columns that are settings. Return the others that vary within a result."""
    groups, unsure = _by(keys.values(), rows), []
    counters = [cells for name, cells in columns.items() if name in ("round", "iter", "iteration", "frame")]
    numbered = any(counts_up(cells) and len(set(cells)) > 1 for cells in counters)
    for name, values in columns.items():
        if not (settled or axis_of(name) or name in keys or re.fullmatch(_OF_A_ROUND, name)):
            heading = "name" if name == "id" and "device id" in columns else name  # as in droidbench's rounds.csv
            verdicts = {_is_setting(heading, [values[at] for at in group], numbered) for group in groups}
            if True in verdicts:
                keys[name], groups = values, _by([*keys.values(), values], rows)
            unsure += [name] * (None in verdicts)
    pooled = [name for name, cells in columns.items() if any(len({cells[at] for at in each}) > 1 for each in groups)]
    if unsure := [name for name in unsure if name in pooled]:
        doubt = f"It is ambiguous whether rows that differ in {', '.join(map(repr, unsure))} measure the same thing."
        apart = ",".join(name for name in (*keys, *unsure) if not axis_of(name))
        raise UsageError(doubt, f"Give --group-by '{apart}' to keep them apart, or --group-by none to pool them.")
    return pooled


def _is_setting(name: str, cells: list[str], numbered: bool) -> bool | None:
    """Whether a column tells different things apart; None if that is in doubt. The times have no say in it."""
    counts = Counter(cells)
    once, blocks = list(counts.values()).count(1), len(counts) == len(list(groupby(cells)))
    if len(counts) == 1 or all(map(_ROUNDS_OWN.fullmatch, counts)):
        return False
    if not all(is_numeric(value) for value in counts if value):  # a label may be what the model answered
        return (len(counts) - once > 1 and (blocks or name != "label")) or bool(_NAME.fullmatch(name)) or None
    if _READING.fullmatch(name) or (name == "id" and once) or (name in ("column 1", "n") and counts_up(cells)):
        return False
    if not once:
        return len(set(counts.values())) == 1 or None  # as many rows for each value: a sweep
    return None if blocks and len(counts) <= _MANY and not numbered else False


def _configuration(stated: Mapping[str, str], repeats: int | None, warmup: int | None) -> Configuration:
    """What has no axis, or is not a value of its axis, is kept as an option."""

    def count(axis: str) -> int | None:
        return count_in(stated.get(axis, "").removesuffix(".0")) or None

    model = stated.get("model") or None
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
    return replace(configuration, options={name: value for name, value in stated.items() if value and name not in read})
