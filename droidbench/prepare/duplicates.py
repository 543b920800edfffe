"""Configurations that a phone's cores turn into one and the same, which must not be ranked against each other."""

from collections.abc import Sequence

from msgspec.structs import replace

from droidbench.plan.cores import choose_cores, mode_in_effect, usable_clusters
from droidbench.record.device import DeviceFacts
from droidbench.record.plan import Configuration
from droidbench.text import count_of


def _as_run(asked: Configuration, facts: DeviceFacts, cuts_threads: bool) -> Configuration:
    clusters = usable_clusters(facts, asked.abi)
    cores = len(choose_cores(clusters, asked.power_mode, None, 0))
    threads = min(asked.threads, cores) if cuts_threads and asked.threads and cores else asked.threads
    return replace(asked, threads=threads, power_mode=mode_in_effect(clusters, asked.power_mode))


def repeats(configurations: Sequence[Configuration], facts: DeviceFacts, cuts_threads: bool) -> list[str | None]:
    """For each, the reason to skip it. Of those that would run alike, the one nearest to its label stays."""
    ran = [_as_run(asked, facts, cuts_threads) for asked in configurations]
    nearest_first = sorted(
        zip(configurations, ran, strict=True), key=lambda pair: (pair[0] != pair[1], pair[0].threads or 0)
    )
    kept: dict[str, Configuration] = {}
    for asked, as_run in nearest_first:
        kept.setdefault(repr(as_run), asked)
    return [
        _reason(asked, as_run, kept[repr(as_run)], facts) for asked, as_run in zip(configurations, ran, strict=True)
    ]


def _reason(asked: Configuration, as_run: Configuration, kept: Configuration, facts: DeviceFacts) -> str | None:
    if asked == kept:
        return None
    if asked.power_mode != kept.power_mode:
        return f"This chip has no little cores, so {asked.power_mode} would repeat the power mode {kept.power_mode}."
    in_full = _as_run(replace(asked, power_mode="full"), facts, True)
    cure = " For more, use --power-mode full." * (in_full.threads != as_run.threads)
    return (
        f"The power mode {asked.power_mode} has {count_of(as_run.threads or 1, 'core')} here, so {asked.threads} "
        f"threads would repeat the run with {kept.threads}.{cure}"
    )
