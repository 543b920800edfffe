"""Group a device's cores into clusters, from what /sys says of them."""

import re
from collections.abc import Mapping

from droidbench.devices import dumps
from droidbench.record.device import Cluster

CPUS = "/sys/devices/system/cpu"
_ARM = {
    "0xc07": "A7", "0xc09": "A9", "0xc0f": "A15", "0xd03": "A53", "0xd04": "A35", "0xd05": "A55", "0xd07": "A57",
    "0xd08": "A72", "0xd09": "A73", "0xd0a": "A75", "0xd0b": "A76", "0xd0d": "A77", "0xd41": "A78", "0xd44": "X1",
    "0xd46": "A510", "0xd47": "A710", "0xd48": "X2", "0xd4d": "A715", "0xd4e": "X3", "0xd80": "A520",
    "0xd81": "A720", "0xd82": "X4", "0xd85": "X925", "0xd87": "A725",
}  # fmt: skip
_QUALCOMM = {
    "0x001": "Oryon", "0x06f": "Krait", "0x800": "Kryo 2xx Gold", "0x801": "Kryo 2xx Silver",
    "0x802": "Kryo 3xx Gold", "0x803": "Kryo 3xx Silver", "0x804": "Kryo 4xx Gold", "0x805": "Kryo 4xx Silver",
}  # fmt: skip


def _core_name(part: tuple[str, str] | None) -> str | None:
    if part is None:
        return None
    implementer, number = part
    if implementer == "0x41" and number in _ARM:
        return f"Cortex-{_ARM[number]}"
    return (_QUALCOMM.get(number) if implementer == "0x51" else None) or f"{implementer}:{number}"


def find_clusters(files: Mapping[str, str], info: dumps.CpuInfo) -> list[tuple[Cluster, str | None]]:
    """The clusters, slowest first, each with its cpufreq folder."""
    folders = [path.removesuffix("/cpuinfo_max_freq") for path in files if path.endswith("/cpuinfo_max_freq")]
    groups: dict[tuple[int, ...], str | None] = {}
    # A policy's folder stays when its first core goes offline, so it is preferred.
    for folder in sorted(folders, key=lambda folder: "policy" not in folder):
        cpus = dumps.cpu_list(files.get(f"{folder}/related_cpus") or "".join(re.findall(r"\d+", folder)))
        if cpus and not any(set(cpus) & set(known) for known in groups):
            groups[cpus] = folder

    def capacity(cpu: int) -> int | None:
        return dumps.integer(files.get(f"{CPUS}/cpu{cpu}/cpu_capacity"))

    alike: dict[object, list[int]] = {}  # where the clocks are denied, cores of one kind
    for cpu in dumps.cpu_list(files.get(f"{CPUS}/present", "")) or sorted(info.parts):
        if not any(cpu in known for known in groups):
            alike.setdefault((capacity(cpu), info.parts.get(cpu)), []).append(cpu)
    groups.update(dict.fromkeys(map(tuple, alike.values())))

    clusters = [
        Cluster(
            cpus=cpus,
            core=_core_name(info.parts.get(cpus[0])),
            min_khz=dumps.integer(files.get(f"{place}/cpuinfo_min_freq")),
            max_khz=dumps.integer(files.get(f"{place}/cpuinfo_max_freq")),
            capacity=capacity(cpus[0]),
        )
        for cpus, place in groups.items()
    ]
    by_capacity = all(cluster.capacity for cluster in clusters)
    clusters.sort(key=lambda cluster: (by_capacity and cluster.capacity, cluster.max_khz or 0, cluster.cpus))
    return [(cluster, groups[cluster.cpus]) for cluster in clusters]
