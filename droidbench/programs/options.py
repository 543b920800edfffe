"""Check the keys and values of --option against a program's table, before anything is built or pushed."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.record.backends import CPU
from droidbench.record.plan import Plan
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


def with_option_as_backend(plan: Plan, key: str, backends: Collection[str]) -> Plan:
    """Read `--option KEY=A` or `--sweep KEY=A,B` as the --backend that it is. It takes the place of the CPU."""
    named = (plan.options[key],) if key in plan.options else plan.sweeps.get(key, ())
    if not named or not set(named) <= set(backends):  # `check_options` refuses another
        return plan
    if other := next((it for it in plan.backends if it in backends and it not in (CPU.name, *named)), None):
        raise UsageError(f"--backend says {other}, and the option {key} says {named[0]}.", "Give --backend alone.")
    if named == (CPU.name,):
        return plan
    listed = (each for it in plan.backends or (CPU.name,) for each in (named if it in backends else (it,)))
    kept = plan.backends if set(named) <= set(plan.backends) else tuple(dict.fromkeys(listed))  # it says nothing new
    options = {name: value for name, value in plan.options.items() if name != key}
    sweeps = {name: values for name, values in plan.sweeps.items() if name != key}
    return replace(plan, backends=kept, options=options, sweeps=sweeps)
