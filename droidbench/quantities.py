"""Read percentages and durations as people type them."""

import math
import re

from droidbench.errors import UsageError

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_DURATION_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|sec|min|s|m|h)\s*")


def to_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def parse_percent(value: str | float, name: str) -> float:
    """Return `3%` or `3` as the fraction 0.03."""
    text = str(value).strip()
    number = to_number(text.removesuffix("%"))
    if number is None or number > 1000:
        raise UsageError(f"{name} is {text!r}, which is not a percentage.", "Write it like 3%.")
    if 0 < number < 1 and not text.endswith("%"):
        raise UsageError(f"{name} {text} is ambiguous.", f"Write {text}% or {number * 100:g}%.")
    return number / 100


def parse_seconds(value: str | float, name: str) -> float:
    """Return `90`, `90s`, `1.5m` or `1m30s` in seconds."""
    text = str(value).strip().lower()
    seconds = to_number(text)
    if seconds is None and text and len(text) < 40 and not _DURATION_PART.sub("", text):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))
    if seconds is None:
        raise UsageError(f"{name} is {text!r}, which is not a duration.", "Write it like 45s, 10m or 1h30m.")
    return seconds


def duration_text(seconds: float) -> str:
    """A duration to the precision that someone waiting cares about."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
