"""The cores that a power mode chooses. Every runtime gets the same ones, so that they compare."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from droidbench.record.base import Notice, PowerMode
from droidbench.record.device import Cluster, DeviceFacts

LOW_MODES, _RANDOM_MODES = ("low", "rand-low"), ("rand-high", "rand-low")
_IN_ORDER = re.compile(r"Cortex-A(7|35|53|55|5\d0)|Kryo .* Silver")
_NEVER_LITTLE = "Oryon"
_SLOWER = 0.95  # a computer's cores differ by a step or two, and are all big
_32_BIT = "armeabi-v7a"


def _is_unknown(cluster: Cluster, facts: DeviceFacts) -> bool:
    """A core that is offline shows no clock, and would pass for the slowest."""
    return not (cluster.max_khz or cluster.capacity) and any(each.max_khz for each in facts.clusters)


def usable_clusters(facts: DeviceFacts, abi: str | None) -> list[Cluster]:
    """Those that a program for this ABI may be bound to, slowest first."""
    limits = [each for each in (facts.cpuset_cpus, facts.arm32_cpus if abi == _32_BIT else None) if each]
    known = (cluster for cluster in facts.clusters if not _is_unknown(cluster, facts))
    cut = (replace(each, cpus=tuple(cpu for cpu in each.cpus if all(cpu in it for it in limits))) for each in known)
    return [cluster for cluster in cut if cluster.cpus]


def doubts(facts: DeviceFacts, abi: str | None, mode: PowerMode | None) -> Iterator[Notice]:
    unknown = [cpu for cluster in facts.clusters if _is_unknown(cluster, facts) for cpu in cluster.cpus]
    if unknown and mode not in (None, "no-bind"):
        why = (
            " They are offline: turn power saving off." if set(unknown).isdisjoint(facts.online_cpus or unknown) else ""
        )
        listed = ", ".join(map(str, unknown))
        yield Notice("cores_unknown", f"cpu {listed} show no speed and were left out, but may be the fastest.{why}")
    if abi == _32_BIT and facts.arm32_translated:
        yield Notice("translated", "This phone runs 32-bit code through a translator, so the times are not native.")


def little_cores(clusters: Sequence[Cluster]) -> tuple[int, ...]:
    """The in-order cores, where a chip has others too. Failing that, the slowest ones."""
    little = [cluster for cluster in clusters if _IN_ORDER.fullmatch(cluster.core or "")]
    if len(little) in (0, len(clusters)) or not all(cluster.core for cluster in clusters):
        by_capacity = all(each.capacity for each in clusters) and len({each.capacity for each in clusters}) > 1
        speeds = [(cluster.capacity if by_capacity else cluster.max_khz) or 0 for cluster in clusters]
        slow = (
            each for each, speed in zip(clusters, speeds, strict=True) if speed == min(speeds) < _SLOWER * max(speeds)
        )
        little = [cluster for cluster in slow if cluster.core != _NEVER_LITTLE]
    return tuple(cpu for cluster in little for cpu in cluster.cpus)


def count_for(facts: DeviceFacts, abi: str | None, mode: PowerMode | None) -> int:
    """How many cores a power mode may use; 0 where that is unknown."""
    clusters = usable_clusters(facts, abi)
    return len(choose_cores(clusters, mode, None, 0)) or sum(len(cluster.cpus) for cluster in clusters)


def choose_cores(
    clusters: Sequence[Cluster], mode: PowerMode | None, threads: int | None, turn: int
) -> tuple[int, ...]:
    """At most `threads` cores, or none for no binding. The rand modes start one core later on each `turn`."""
    if not clusters or mode in (None, "no-bind"):
        return ()
    little = little_cores(clusters)
    big = tuple(cpu for cluster in clusters for cpu in cluster.cpus if cpu not in little)[::-1]
    pool = big + little if mode == "full" else (little or big) if mode in LOW_MODES else big
    start = turn % len(pool) if mode in _RANDOM_MODES else 0
    return (pool[start:] + pool[:start])[:threads]


def mode_in_effect(clusters: Sequence[Cluster], mode: PowerMode | None) -> PowerMode | None:
    """A chip with no little cores runs the low modes on its big ones."""
    if clusters and mode in LOW_MODES and not little_cores(clusters):
        return "high" if mode == "low" else "rand-high"
    return mode
