"""Everything besides its time in which a new result differs from its base."""

from collections import defaultdict
from collections.abc import Iterator

from droidbench.analysis.checks.conditions import readings
from droidbench.analysis.labels import shapes_text
from droidbench.analysis.result import Result
from droidbench.analysis.timing import median_of
from droidbench.text import options_text

_DEVICE = ("id", "phone_model", "soc", "gpu", "android", "fingerprint", "emulator", "cpuset")
_CONFIGURATION = ("model", "runtime", "program", "abi", "precision")
_PLAN = (
    "command",
    "duration_s",
    "rate_hz",
    "cooldown_s",
    "max_temp_c",
    "fixed_performance",
    "lock_clocks",
    "screen_off",
)
# A reading differs when it moves by this much, which is more than it wanders on an idle phone.
_STEPS = {"temperature (°C)": 3.0, "battery (%)": 20.0, "CPU used by others (%)": 10.0}


def _facts(result: Result) -> dict[str, object]:
    asked, plan, seen = result.configuration, result.header.plan, readings(result.launches)
    files: defaultdict[str, list[str]] = defaultdict(list)
    for artifact in result.case.artifacts:
        if artifact.role != "log":
            name = f"library {artifact.name}" if artifact.role == "library" else f"{artifact.role} file"
            files[name].append(artifact.sha256[:12])

    def ever(values: list[bool | None]) -> bool | None:
        return any(values) if any(value is not None for value in values) else None

    return {
        **{f"device {name}".replace("_", " "): getattr(result.device, name, None) for name in _DEVICE},
        **{name: getattr(asked, name) for name in _CONFIGURATION},
        "model": (result.model and result.model.baseline_of) or asked.model,
        **{name: " ".join(sorted(hashes)) for name, hashes in files.items()},
        **{name: getattr(plan, name) for name in _PLAN},
        "host": result.header.host if result.case.device_id == "local" else None,
        "droidbench": result.header.droidbench,
        "runtime version": result.runtime_version,
        "input shapes": shapes_text(asked.input_shapes),
        "carried state": options_text(asked.carry),
        "options": options_text(asked.options),
        "environment": options_text(plan.env),
        # The default lasts for a time, so its count follows the speed.
        "warm-up rounds": "default" if plan.warmup is None and plan.kind not in ("import", "timing") else result.warmup,
        "measured rounds": None if plan.duration_s else result.repeats,
        "estimator": result.timing.estimator,
        "effective threads": result.effective.threads,
        "cores": None if (asked.power_mode or "").startswith("rand") else result.effective.cores,
        "effective precision": result.effective.precision,
        "share of operators on the CPU": result.effective.cpu_op_share,
        "throttled": any(launch.throttled for launch in result.launches),
        "thermal status": max((each.thermal_status for each in seen if each.thermal_status is not None), default=None),
        "lowest clock caps (MHz)": tuple(
            min(filter(None, caps), default=0) // 1000 for caps in zip(*(each.caps_khz for each in seen), strict=False)
        ),
        "plugged in": ever([each.battery.plugged for each in seen]),
        "screen on": ever([each.screen_on for each in seen]),
    }


def _levels(result: Result) -> list[float | None]:
    """In the order of _STEPS."""
    before = [launch.before for launch in result.launches if launch.before]
    busy = median_of(each.cpu_busy for each in readings(result.launches))
    return [
        median_of(each.temperature_c for each in before),
        median_of(each.battery.level for each in before),
        None if busy is None else 100 * busy,
    ]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "none"
    return "none" if value in (None, "") else f"{value:.10g}" if isinstance(value, float) else str(value)


def changes(base: Result, new: Result) -> Iterator[str]:
    if not (base.launches and new.launches):
        return
    old, now = _facts(base), _facts(new)
    for name in {**old, **now}:
        if old.get(name) != now.get(name):
            yield f"{name}: {_text(old.get(name))} → {_text(now.get(name))}"
    for (name, step), was, is_ in zip(_STEPS.items(), _levels(base), _levels(new), strict=True):
        if was is not None and is_ is not None and abs(is_ - was) >= step:
            yield f"{name}: {was:.0f} → {is_:.0f}"
