"""The caps on the clocks of the clusters that a launch used. Others have no bearing on its time."""

from collections.abc import Iterator, Sequence

from droidbench.record.base import Notice
from droidbench.record.device import Cluster, DeviceFacts
from droidbench.record.launch import Launch
from droidbench.record.states import SAME_CAP, Caps, lowest_caps

_FAR_BELOW_PEAK = 0.85  # vendors keep a step or two at the top for boosts
_OPENING_S = 2  # a cap that comes with any load is there within a second


def opening(launch: Launch) -> Caps:
    """The caps under the launch's load, before that can have heated the phone."""
    later = [each for each in (*launch.during, launch.after) if each]
    early = [each for each in later[1:] if each.at_s is not None and each.at_s <= _OPENING_S]
    return lowest_caps([launch.before, *later[:1], *early], launch.clusters)


def drop(caps: Caps, usual: Caps, share: float = SAME_CAP) -> str | None:
    """In words, a cap that is under the usual one."""
    for cluster, cap in caps.items():
        if cap < share * usual.get(cluster, 0):
            return f"a cluster's clock was capped at {cap // 1000} MHz, down from {usual[cluster] // 1000}"
    return None


def _allowed(cluster: Cluster, level: str) -> str:
    cpus = ", ".join(map(str, cluster.cpus))
    return f"The phone allowed cpu {cpus} only {level}; the peak is {(cluster.max_khz or 0) // 1000} MHz."


def far_below_peak(cluster: Cluster, cap: int) -> str | None:
    return _allowed(cluster, f"{cap // 1000} MHz") if cap < _FAR_BELOW_PEAK * (cluster.max_khz or 0) else None


def limits(device: DeviceFacts, counted: Sequence[Launch]) -> Iterator[Notice]:
    """A cap that is not throttling. It is said once, for the fastest cluster that has one."""
    every = [opening(launch) for launch in counted if not launch.throttled]
    for position, cluster in reversed(list(enumerate(device.clusters))):
        if not cluster.max_khz or not (caps := [each[position] for each in every if position in each]):
            continue
        varied = _allowed(cluster, f"{min(caps) // 1000} to {max(caps) // 1000} MHz, by launch")
        if said := varied if min(caps) < SAME_CAP * max(caps) else far_below_peak(cluster, min(caps)):
            yield Notice("clock_cap", f"{said} That is the vendor's limit, power saving, or heat from before the run.")
            return
