"""The settings of a run. Each has one name, as a flag, as a key of a plan file and as an argument in Python."""

from collections.abc import Mapping
from typing import Any

from droidbench.plan import limits, values

# Name: the field of Plan that it sets, and its reader.
SETTINGS: dict[str, tuple[str, values.Reader[Any]]] = {
    "device": ("devices", values.listed),
    "adb_server": ("adb_servers", values.listed),
    "abi": ("abi", values.abi),
    "backend": ("backends", values.backends),
    "threads": ("threads", values.counts(limits.THREADS)),
    "opencl_threads": ("opencl_threads", values.counts(limits.THREADS)),
    "batch": ("batches", values.counts(limits.BATCH)),
    "power_mode": ("power_modes", values.power_modes),
    "precision": ("precisions", values.precisions),
    "option": ("options", values.pairs),
    "env": ("env", values.environment),
    "program": ("program", values.word),
    "binary": ("binary", values.word),
    "lib": ("libs", values.words),
    "command": ("command", values.word),
    "round_pattern": ("round_pattern", values.word),
    "warmup": ("warmup", values.whole(0, limits.ROUNDS)),
    "repeats": ("repeats", values.whole(1, limits.ROUNDS)),
    "launches": ("launches", values.whole(1, limits.LAUNCHES)),
    "until_decided": ("until_decided", values.switch),
    "duration": ("duration_s", values.span),
    "rate": ("rate_hz", values.number(0.001, 100_000, "inferences a second")),
    "seed": ("seed", values.whole(0, 2**32 - 1)),
    "quick": ("quick", values.switch),
    "max_time": ("max_time_s", values.span),
    "timeout": ("timeout_s", values.span),
    "target_ci": ("target_ci", values.percent),
    "margin": ("margin", values.percent),
    "compare_models": ("compare_models", values.switch),
    "baseline": ("baseline", values.word),
    "baseline_lib": ("baseline_libs", values.words),
    "fail_slower": ("fail_slower", values.percent),
    "cooldown": ("cooldown_s", values.wait),
    "max_temp": ("max_temp_c", values.number(1, 150, "degrees C")),
    "fixed_performance": ("fixed_performance", values.switch),
    "lock_clocks": ("lock_clocks", values.switch),
    "screen_off": ("screen_off", values.switch),
    "save_outputs": ("save_outputs", values.switch),
    "wait_lock": ("wait_lock_s", values.wait),
    "reconnect": ("reconnect_s", values.wait),
}
# Likewise for the fields of ModelSpec. Given once, each serves every model.
MODEL_SETTINGS: dict[str, tuple[str, values.Reader[Any]]] = {
    "params": ("params", values.word),
    "input_shape": ("input_shapes", values.shapes),
    "input": ("inputs", values.words),
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_flags(given: Mapping[str, object]) -> dict[str, Any]:
    """Read the settings that were given, by name. None stands for one that was not."""
    readers = SETTINGS | MODEL_SETTINGS
    return {name: readers[name][1](value, flag(name)) for name, value in given.items() if value is not None}


def as_words(given: Mapping[str, object]) -> list[str]:
    """The flags that say the same."""
    words: list[str] = []
    for name, value in given.items():
        if value is None or isinstance(value, bool):
            words += [flag(name)] if value else []
            continue
        read = read_flags({name: value})[name]
        if isinstance(read, dict):
            parts = [f"{key}={each}" for key, each in read.items()]
        elif name in ("backend", "threads", "opencl_threads", "batch", "power_mode", "precision"):
            parts = [",".join(map(str, read))]
        else:
            parts = list(read) if isinstance(read, tuple) else [values.text(value, name)]
        for part in parts:
            words += [f"{flag(name)}={part}"] if part.startswith("-") else [flag(name), part]
    return words
