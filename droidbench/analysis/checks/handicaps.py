"""How the phone's state held a result back, and not one from another run."""

import statistics
from collections.abc import Callable

from droidbench.analysis.result import Result
from droidbench.record.device import Cluster
from droidbench.record.launch import Launch
from droidbench.record.states import SAME_CAP, lowest_caps, screen_states


def handicap(result: Result, other: Result) -> str | None:
    def has_more(is_so: Callable[[Launch], object]) -> bool:
        ours, theirs = (statistics.fmean(bool(is_so(each)) for each in side.launches) for side in (result, other))
        return ours > theirs

    if has_more(lambda launch: False in screen_states(launch)):
        return "had its screen off"
    if has_more(lambda launch: launch.throttled):
        return "was throttled"
    if result.header.plan.fixed_performance > other.header.plan.fixed_performance:
        return "had --fixed-performance"
    ours, theirs = _mean_caps(result), _mean_caps(other)
    lower = [cap for cluster, cap in ours.items() if cap < SAME_CAP * theirs.get(cluster, 0)]
    return f"was capped at {lower[0] / 1000:.0f} MHz" if lower else None


def _mean_caps(result: Result) -> dict[Cluster, float]:
    """Another chip's clusters are other keys, so its caps are not compared."""
    clusters = enumerate(result.device.clusters if result.device else ())
    every = [lowest_caps(launch.readings, launch.clusters) for launch in result.launches]
    seen = {cluster: [caps[position] for caps in every if position in caps] for position, cluster in clusters}
    return {cluster: statistics.fmean(caps) for cluster, caps in seen.items() if caps}
