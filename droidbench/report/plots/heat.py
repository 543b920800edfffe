"""Latency, temperature and clocks on one time axis: over a run, and within one long launch."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from droidbench.analysis.result import Result
from droidbench.record.device import Conditions, DeviceFacts
from droidbench.record.launch import Launch
from droidbench.record.metrics import DECODE
from droidbench.report import words
from droidbench.report.plots import parts
from droidbench.report.plots.style import INK, MARKERS, MUTED, PALETTE, new_figure
from droidbench.report.thinning import thinned

Readings = Sequence[tuple[float, Conditions]]  # by time
Keys = dict[str, Artist]
_POINTS, _SLICES = 600, 240


def _series(readings: Readings, value: Callable[[Conditions], float | None]) -> tuple[list[float], list[float]]:
    found = np.array([value(each) for _, each in readings], dtype=float)  # None becomes NaN
    (known,) = np.nonzero(~np.isnan(found))
    places, values = thinned(found[known], _POINTS)
    return [readings[index][0] for index in known[places.astype(int)].tolist()], values.tolist()


def _ghz(readings: Readings, field: str, cluster: int) -> tuple[list[float], list[float]]:
    def value(each: Conditions) -> float | None:
        khz: int | None = next(iter(getattr(each, field)[cluster:]), None)
        return khz and khz / 1e6

    return _series(readings, value)


def _temperatures(axes: Axes, readings: Readings, keys: Keys) -> None:
    sensors = (("hottest sensor", parts.ALARM, "-"), ("battery", MUTED, ":"))
    found = (_series(readings, lambda c: c.temperature_c), _series(readings, lambda c: c.battery.temperature_c))
    for (name, colour, dashes), (times, values) in zip(sensors, found, strict=True):
        if times:
            keys[name] = axes.plot(times, values, color=colour, linestyle=dashes, linewidth=1.1)[0]
    low, high = axes.get_ylim()
    axes.set(ylabel="°C", ylim=(min(low, (low + high) / 2 - 2), max(high, (low + high) / 2 + 2)))


def _clocks(axes: Axes, readings: Readings, device: DeviceFacts | None, keys: Keys) -> None:
    count = max(max(len(each.clocks_khz), len(each.caps_khz)) for _, each in readings)
    for index in range(min(count, 4)):
        cluster = device.clusters[index] if device and index < len(device.clusters) else None
        name = f"{len(cluster.cpus)}x {cluster.core or 'CPU'}" if cluster else f"cluster {index}"
        colour, marker = PALETTE[(2, 1, 3, 4)[index]], MARKERS[index]
        axes.plot(*_ghz(readings, "caps_khz", index), color=colour, drawstyle="steps-post", linewidth=1.1)
        axes.plot(*_ghz(readings, "clocks_khz", index), marker, color=colour, markersize=1.8)
        keys[f"{name} ({index})" if name in keys else name] = Line2D([], [], color=colour, marker=marker, markersize=3)
    axes.set(ylabel="GHz", ylim=(0, axes.get_ylim()[1] * 1.1))
    axes.set_title("clocks (dots) and their caps (lines)", color=MUTED, size=8)


def has_temperature(each: Conditions) -> bool:
    return each.temperature_c is not None or each.battery.temperature_c is not None


def has_clocks(each: Conditions) -> bool:
    return any((*each.clocks_khz, *each.caps_khz))


def _frame(title: str, readings: Readings, device: DeviceFacts | None, unit: str) -> tuple[Figure, list[Axes], Keys]:
    """The first panel is left for latency."""
    warm, clocked = (any(has(each) for _, each in readings) for has in (has_temperature, has_clocks))
    figure = new_figure(2.4 + warm + 1.15 * clocked)
    parts.title(figure, title)
    ratios = [1.4] + [1] * (warm + clocked)
    column = list(figure.subplots(len(ratios), sharex=True, squeeze=False, height_ratios=ratios)[:, 0])
    keys: Keys = {}
    if warm:
        _temperatures(column[1], readings, keys)
    if clocked:
        _clocks(column[-1], readings, device, keys)
    for axes in column:
        axes.grid(axis="y")
    column[-1].set_xlabel(unit)
    figure.align_ylabels()
    return figure, column, keys


def _unit(span_s: float) -> tuple[str, float]:
    return ("minutes", 60) if span_s > 180 else ("seconds", 1)


def _readings(launch: Launch, start_s: float, unit_s: float) -> Readings:
    timed = [(0.0, launch.before), *((each.at_s, each) for each in launch.during), (launch.wall_s, launch.after)]
    return [((start_s + at_s) / unit_s, each) for at_s, each in timed if each and at_s is not None]


def over_run(results: Sequence[Result], title: str) -> Figure:
    """`results` are one device's in one run."""
    launches = [
        (each.started, each, result)
        for result in results
        for each in (*result.launches, *result.discarded)
        if each.started is not None
    ]
    launches.sort(key=lambda entry: entry[0])
    first_s = launches[0][0]
    unit, unit_s = _unit(launches[-1][0] + (launches[-1][1].wall_s or 0) - first_s)
    readings = [each for started, launch, _ in launches for each in _readings(launch, started - first_s, unit_s)]
    figure, column, keys = _frame(title, readings, results[0].device, f"{unit} into the run")
    kinds: dict[tuple[str, str, str], list[tuple[float, float]]] = {}
    for started, launch, result in launches:
        each = launch.measurement
        time_ms = each and (
            float(np.median(each.rounds_ms)) if each.rounds_ms else each.aggregate and each.aggregate.mean_ms
        )
        if time_ms and result.timing.latency_ms:
            kind = ("throttled launch", "^", parts.ALARM) if launch.throttled else ("launch", "o", INK)
            kind = ("discarded launch", "x", MUTED) if any(launch is other for other in result.discarded) else kind
            kinds.setdefault(kind, []).append(
                ((started - first_s) / unit_s, 100 * (time_ms / result.timing.latency_ms - 1))
            )
    for (name, marker, colour), points in kinds.items():
        times, excesses = np.array(points).T
        places, kept = thinned(excesses, _POINTS)
        keys[name] = column[0].plot(times[places.astype(int)], kept, marker, color=colour, markersize=3)[0]
    column[0].axhline(0, color=INK, linewidth=0.6)
    column[0].set_ylabel("%")
    column[0].set_title("each launch against its configuration's latency", color=MUTED, size=8)
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def _top_cap(each: Conditions) -> float | None:
    """The fastest cluster's, which is the first to be lowered."""
    return khz / 1e6 if each.caps_khz and (khz := each.caps_khz[-1]) else None


def of_rack(phones: Sequence[Sequence[Launch]], title: str) -> Figure:
    """A line for each phone, from its own first launch on."""
    starts = [[launch.started or 0 for launch in launches] for launches in phones]
    unit, unit_s = _unit(max(max(each) - min(each) for each in starts))
    figure = new_figure(3.3)
    parts.title(figure, title)
    warm, capped = figure.subplots(2, sharex=True)
    keys: Keys = {}
    for launches, started in zip(phones, starts, strict=True):
        first_s, in_order = min(started), sorted(zip(started, launches, strict=True), key=lambda each: each[0])
        readings = [each for at, launch in in_order for each in _readings(launch, at - first_s, unit_s)]
        throttled = any(launch.throttled for launch in launches)
        name, colour = ("a phone that throttled", parts.ALARM) if throttled else ("a phone", MUTED)
        for axes, value in ((warm, lambda c: c.temperature_c), (capped, _top_cap)):
            keys[name] = axes.plot(*_series(readings, value), color=colour, linewidth=0.9, alpha=0.6)[0]
    low, high = warm.get_ylim()
    warm.set(ylabel="°C", ylim=(min(low, (low + high) / 2 - 2), max(high, (low + high) / 2 + 2)))
    capped.set(ylabel="GHz", ylim=(0, capped.get_ylim()[1] * 1.1), xlabel=f"{unit} into the run")
    for axes, text in ((warm, "hottest sensor"), (capped, "the fastest cluster's clock cap")):
        axes.set_title(text, color=MUTED, size=8)
        axes.grid(axis="y")
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def long_launch(result: Result) -> Launch | None:
    """The first whose rounds have their times."""
    for launch in result.launches:
        if (each := launch.measurement) and 1 < len(each.starts_s) == len(each.rounds_ms):
            return launch
    return None


def sustained(result: Result) -> Figure:
    launch = long_launch(result)
    assert launch and launch.measurement and result.load
    starts_s, rounds_ms = np.array(launch.measurement.starts_s), np.array(launch.measurement.rounds_ms)
    unit, unit_s = _unit(starts_s[-1] - starts_s[0])
    which = f"launch {launch.block + 1}" if len(result.launches) > 1 else "the launch"
    readings = _readings(launch, -starts_s[0], unit_s)
    figure, column, keys = _frame(f"Over time: {result.name}", readings, result.device, f"{unit} into {which}")
    slices = min(_SLICES, max(len(rounds_ms) // 5, 2))
    times = [(part.mean() - starts_s[0]) / unit_s for part in np.array_split(starts_s, slices)]
    lows, medians, highs = np.array([np.percentile(part, (0, 50, 100)) for part in np.array_split(rounds_ms, slices)]).T
    axes, rate_hz = column[0], result.header.plan.rate_hz
    keys["median round"] = axes.plot(times, medians, color=INK)[0]
    keys["all rounds"] = axes.fill_between(times, lows, highs, color=MUTED, alpha=0.22, linewidth=0)
    top = min(highs.max(), 2.5 * medians.max())
    if rate_hz and 1000 / rate_hz < 4 * top:
        keys["deadline"] = axes.axhline(1000 / rate_hz, color=INK, linestyle="--", linewidth=0.9)
        top = max(top, 1000 / rate_hz)
    axes.set(ylabel="ms", ylim=(0, 1.1 * top or 1))
    if top < highs.max():
        axes.set_title(f"the slowest round, {words.number(highs.max())} ms, is off the scale", color=MUTED, size=8)
    if (after_s := result.load.throttled_after_s) is not None:
        for axes in column:
            line = axes.axvline(after_s / unit_s, color=INK, linestyle=":", linewidth=1)
        keys[f"throttled at {words.seconds(after_s)}"] = line
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def decode_rates(result: Result) -> tuple[float, ...]:
    """Of each round of its long launch."""
    each = (launch := long_launch(result)) and launch.measurement
    return rates if each and len(rates := each.metrics.get(DECODE.name, ())) == len(each.starts_s) else ()


def decoding(result: Result) -> Figure:
    launch = long_launch(result)
    assert launch and launch.measurement
    starts_s = np.array(launch.measurement.starts_s)
    unit, unit_s = _unit(starts_s[-1] - starts_s[0])
    readings = _readings(launch, -starts_s[0], unit_s)
    figure, column, keys = _frame(f"Decode rate: {result.name}", readings, result.device, f"{unit} into the launch")
    places, rates = thinned(np.array(decode_rates(result)), _POINTS)
    times = (starts_s[places.astype(int)] - starts_s[0]) / unit_s
    keys["a request"] = column[0].plot(times, rates, color=INK, marker="o", markersize=2, linewidth=1)[0]
    column[0].set(ylabel=DECODE.unit, ylim=(0, 1.1 * rates.max()))
    parts.legend(figure, list(keys.values()), list(keys))
    return figure
