"""Check the keys and values of --option against a program's table, before anything is built or pushed."""

from collections.abc import Mapping

from droidbench.errors import UsageError
from droidbench.text import did_you_mean

# Each key's values; none means any. A key that ends in a dot stands for all keys below it.
Known = Mapping[str, tuple[str, ...] | range]
OPENCL_TUNE_MODES = ("none", "rapid", "normal", "exhaustive")  # Paddle Lite's


def is_known(key: str, known: Known) -> bool:
    group, dot, rest = key.partition(".")
    return group + dot in known and bool(rest) == bool(dot)


def check_options(owner: str | None, options: Mapping[str, str], known: Known) -> None:
    """Refuse an option that would do nothing."""
    for key, value in options.items():
        if not is_known(key, known):
            listed = ", ".join(f"{name}KEY" if name.endswith(".") else name for name in known)
            cure = f"{did_you_mean(key, known)}Its options are: {listed or 'none'}."
            raise UsageError(f"{owner} has no option {key!r}.", cure)
        allowed = known.get(key)
        if allowed and value not in map(str, allowed):
            choices = f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else ", ".join(allowed)
            raise UsageError(f"{owner} cannot take {key}={value}.", f"Choose from {choices}.")
