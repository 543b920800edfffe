"""The cores that a power mode chooses. These are Paddle Lite's rules, applied to every runtime so that they compare."""

from collections.abc import Sequence

from droidbench.record.base import PowerMode
from droidbench.record.device import Cluster


def _big_and_little(clusters: Sequence[Cluster]) -> tuple[list[int], list[int]]:
    """Each fastest first. A core is big if it is at least midway between the slowest and the fastest."""
    speeds = [cluster.max_khz or 0 for cluster in clusters]
    if not all(speeds) or len(set(speeds)) == 1:
        speeds = [cluster.capacity or 0 for cluster in clusters]
    middle = (min(speeds) + max(speeds)) / 2 if all(speeds) else 0
    # Clusters come slowest first. One that outranks a big one is big too, even at a lower clock.
    first_big = next(index for index, speed in enumerate(speeds) if speed >= middle)
    if first_big == 0 and len({cluster.capacity for cluster in clusters}) > 1:
        first_big = 1
    big, little = ([cpu for each in part for cpu in each.cpus] for part in (clusters[first_big:], clusters[:first_big]))
    return big[::-1], little


def choose_cores(
    clusters: Sequence[Cluster], mode: PowerMode | None, threads: int | None, turn: int
) -> tuple[int, ...]:
    """At most `threads` cores, or none for no binding. The rand modes start one core later on each `turn`."""
    if not clusters or mode in (None, "no-bind"):
        return ()
    big, little = _big_and_little(clusters)
    pool = big + little if mode == "full" else (little or big) if mode in ("low", "rand-low") else big
    start = turn % len(pool) if mode in ("rand-high", "rand-low") else 0
    return tuple((pool[start:] + pool[:start])[:threads])
