"""Warnings about the state that the device was in."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from droidbench.analysis.timing import median_of
from droidbench.record.base import Notice
from droidbench.record.device import Conditions, DeviceFacts
from droidbench.record.launch import Launch
from droidbench.record.plan import Plan
from droidbench.text import count_of

LOW_BATTERY = 25  # percent; androidx's benchmark found phones that turn cores off below this, even on a charger
BUSY = 0.2  # of all cores: more than one whole core of a phone's eight
KEEP_AWAKE = "Unlock the phone, and turn on Stay awake in its developer options."
_KEEP_ASLEEP = "Switch the screen off with the power button, and turn on Do Not Disturb so that nothing wakes it."
_SCREEN_CHANGED = "The screen went off or on during the run, and phones change their clocks with it."


def readings(launches: Iterable[Launch]) -> list[Conditions]:
    return [each for launch in launches for each in launch.readings]


def device_state(device: DeviceFacts | None, launches: Sequence[Launch]) -> Iterator[Notice]:
    """`launches` are all of the device's, so that its results share one warning."""
    seen = readings(launches)
    if device and device.emulator:
        yield Notice("emulator", "This is an emulator: its times say nothing about a phone's.")
    batteries = [each.battery for each in seen] + ([device.battery] if device else [])
    level = min((battery.level for battery in batteries if battery.level is not None), default=None)
    if level is not None and level < LOW_BATTERY:
        message = f"The battery was down to {level}%. Below {LOW_BATTERY}% phones may slow down or turn cores off."
        yield Notice("low_battery", f"{message} Charge it.")
    if (busy := median_of(each.cpu_busy for each in seen)) is not None and busy > BUSY:
        yield Notice("busy", f"Other processes used {busy:.0%} of the CPU. Close them, or wait for them to end.")
    if silent := sorted({name for each in seen for name in each.unanswered}):
        yield Notice(
            "readings_missing",
            f"Android's services hung when asked ({', '.join(silent)}), so throttling or a change of the screen may "
            "have gone unseen. The wait is in no time shown. Restart the phone.",
        )


def _to_hold_the_screen(plan: Plan) -> str:
    return _KEEP_ASLEEP if plan.screen_off else KEEP_AWAKE


def none_alike(plan: Plan) -> Notice:
    none = "None of its launches ran wholly in the run's usual state."
    return Notice("screen_changed", f"{_SCREEN_CHANGED} {none} {_to_hold_the_screen(plan)}")


def changes(apart: Iterable[str | None], kept: int, blocks: int, plan: Plan) -> Iterator[Notice]:
    """`apart` says of each discarded launch what was not as usual in it."""
    left = f", which leaves {kept} of {blocks}" * (kept < blocks)
    said = {
        "screen": (_SCREEN_CHANGED, _to_hold_the_screen(plan)),
        "cap": ("The cap on the clocks changed.", "Start with the phone cool, and with power saving off."),
    }
    for what, count in Counter(apart).items():
        if what:
            apart = f"{count_of(count, 'launch')} in another state did not count{left}."
            yield Notice(f"{what}_changed", f" {apart} ".join(said[what]))


def screen(counted: Sequence[Launch], plan: Plan) -> Iterator[Notice]:
    seen = {each.screen_on for each in readings(counted)}
    if False in seen and not plan.screen_off:
        yield Notice("screen_off", f"The screen was off, when some phones cap their clocks. {KEEP_AWAKE}")
    elif False not in seen and plan.screen_off and counted:
        why = "kept its screen on" if True in seen else "did not say whether its screen was off"
        yield Notice("screen_on", f"Despite --screen-off, the phone {why}. {_KEEP_ASLEEP}")


def heater(launches: Sequence[Launch]) -> str | None:
    """The case whose launches raised a device's temperature most, or else the one during which throttling began."""
    first = next((launch for launch in launches if launch.throttled), None)
    if first is None:
        return None
    rises: defaultdict[str, list[float]] = defaultdict(list)
    for launch in launches:
        start = launch.before.temperature_c if launch.before else None
        later = [each.temperature_c for each in (*launch.during, launch.after) if each and each.temperature_c]
        if start is not None and later:
            rises[launch.case].append(max(later) - start)
    means = {case: mean for case, values in rises.items() if (mean := statistics.fmean(values)) > 0}
    states = {(each.thermal_status, each.caps_khz) for each in readings([first])}
    return max(means, key=lambda case: means[case], default=first.case if len(states) != 1 else None)


def heat(
    counted: Sequence[Launch],
    discarded: Sequence[Launch],
    heated_by: str | None,
    names: Mapping[str, str],
    sustained: bool,
) -> Iterator[Notice]:
    throttled = [launch.throttled for launch in counted if launch.throttled]
    blame = f" The phone was heated most by {names[heated_by]}." if heated_by in names and heated_by else ""
    redone = ""
    if discarded:
        count = "1 launch was" if len(discarded) == 1 else f"{len(discarded)} launches were"
        redone = f" {count} discarded and redone; the record keeps the data."
    if throttled:
        cure = (
            "Its latency mixes the speeds before and after."
            if sustained
            else "Cool the phone, turn power saving off, or raise --cooldown."
        )
        yield Notice(
            "throttled",
            f"{len(throttled)} of {len(counted)} launches ran throttled ({throttled[0].rstrip('.')}).{redone}{blame} "
            + cure,
        )
    elif discarded:
        yield Notice("redone", f"The phone throttled during the run.{redone}{blame}")
