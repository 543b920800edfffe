"""Long and paced launches: sustained speed, missed deadlines and energy."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droidbench.analysis.checks import caps
from droidbench.analysis.checks.conditions import readings
from droidbench.analysis.timing import Floats, levelled, measurements, median_of
from droidbench.record.launch import Launch
from droidbench.record.states import lowest_caps

MINUTE_S = 60.0
SLOWDOWN = 1.1
_SLICES, _LASTING = 40, 3  # a slowdown counts when it lasts for 3 of a launch's 40 slices
_FEWEST_SAMPLES = 3  # of the battery gauge, which updates about once a second at best


@dataclass(frozen=True, kw_only=True)
class Load:
    """Medians over the launches, but for the times to throttle and to slow down, which are the earliest."""

    duration_s: float | None
    window_s: float | None  # a minute, or a third of a launch that is under three minutes
    opening_ms: float | None  # the median round of the first window
    sustained_ms: float | None  # and of the last
    throttled_after_s: float | None  # when a cap fell under its opening level, or the thermal status rose
    slowed_after_s: float | None  # when rounds became 10% slower than at the start, and stayed so
    missed_deadlines: int | None
    deadlines: int | None
    missed_share: float | None


@dataclass(frozen=True)
class Energy:
    """An estimate for the whole phone, screen and all."""

    power_w: float
    per_inference_mj: float


def _slowed_after_s(times_s: Floats, rounds_ms: Floats) -> float | None:
    slices = min(_SLICES, len(rounds_ms) // 5)
    if slices < 2 * _LASTING:
        return None
    edges = np.linspace(0, len(rounds_ms), slices + 1).astype(int)
    medians = np.array([np.median(part) for part in np.split(rounds_ms, edges[1:-1])])
    slow = medians > SLOWDOWN * np.median(medians[:_LASTING])
    starts = [index for index in range(1, slices - _LASTING + 1) if slow[index : index + _LASTING].all()]
    return float(times_s[edges[starts[0]]]) if starts else None


def _throttled_after_s(launch: Launch, start_s: float) -> float | None:
    seen, usual = [each for each in (launch.before, *launch.during) if each], caps.opening(launch)
    for later in seen[1:]:
        hotter = (later.thermal_status or 0) > (seen[0].thermal_status or 0)
        if later.at_s is not None and (hotter or caps.drop(lowest_caps([later], launch.clusters), usual)):
            return max(later.at_s - start_s, 0.0)
    return None


def load(timed: Sequence[Launch]) -> Load | None:
    spans, windows, openings, endings, throttles, slowdowns = [], [], [], [], [], []
    for launch in timed:
        each = launch.measurement
        if not each or len(each.starts_s) < 2 or len(each.starts_s) != len(each.rounds_ms):
            continue
        times_s, rounds_ms = np.array(each.starts_s) - min(each.starts_s), np.array(levelled(each))
        last_s = float(times_s.max())
        window_s = min(MINUTE_S, (last_s + each.rounds_ms[-1] / 1000) / 3)
        spans.append(last_s + each.rounds_ms[-1] / 1000)
        windows.append(window_s)
        openings.append(float(np.median(rounds_ms[times_s <= max(window_s, 0)])))
        endings.append(float(np.median(rounds_ms[times_s >= min(last_s - window_s, last_s)])))
        throttles.append(_throttled_after_s(launch, each.starts_s[0]))
        slowdowns.append(_slowed_after_s(times_s, rounds_ms))
    paced = [each for each in measurements(timed) if each.deadlines and each.missed_deadlines is not None]
    if not spans and not paced:
        return None
    missed, deadlines = sum(each.missed_deadlines or 0 for each in paced), sum(each.deadlines or 0 for each in paced)
    return Load(
        duration_s=median_of(spans),
        window_s=median_of(windows),
        opening_ms=median_of(openings),
        sustained_ms=median_of(endings),
        throttled_after_s=min((at_s for at_s in throttles if at_s is not None), default=None),
        slowed_after_s=min((at_s for at_s in slowdowns if at_s is not None), default=None),
        missed_deadlines=missed if paced else None,
        deadlines=deadlines if paced else None,
        missed_share=missed / deadlines if paced else None,
    )


def _launch_energy(launch: Launch) -> Energy | None:
    each = launch.measurement
    if not each or not each.rounds_ms or not launch.during:
        return None
    batteries = [reading.battery for reading in readings([launch])]
    # On a cable the gauge shows the battery's net flow, which says nothing about what the phone uses.
    if any(battery.plugged or battery.charging for battery in batteries):
        return None
    if not any(battery.plugged is False for battery in batteries):
        return None
    if each.starts_s:
        start_s, end_s = each.starts_s[0], each.starts_s[-1] + each.rounds_ms[-1] / 1000
    else:
        start_s = ((each.init_ms or 0) + sum(each.warmup_ms)) / 1000
        end_s = start_s + sum(each.rounds_ms) / 1000
    watts = [
        sample.battery.voltage_mv * sample.battery.current_ma / 1e6
        for sample in launch.during
        if sample.at_s is not None and start_s <= sample.at_s <= end_s
        if sample.battery.voltage_mv and sample.battery.current_ma
    ]
    if len(watts) < _FEWEST_SAMPLES:
        return None
    power_w = statistics.fmean(watts)
    # Between requests a program may do work that it does not time.
    spent_ms = sum(each.rounds_ms) if each.tokens and not each.deadlines else (end_s - start_s) * 1000
    return Energy(power_w, power_w * spent_ms / len(each.rounds_ms))


def energy(timed: Sequence[Launch]) -> Energy | None:
    every = [estimate for launch in timed if (estimate := _launch_energy(launch))]
    if not every:
        return None
    return Energy(
        statistics.median(each.power_w for each in every), statistics.median(each.per_inference_mj for each in every)
    )
