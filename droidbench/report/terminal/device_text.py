"""A device, as `droidbench devices` prints it."""

from droidbench.record.device import THERMAL_STATUSES, Cluster, DeviceFacts
from droidbench.text import printable


def _joined(*parts: object, separator: str = ", ") -> str:
    return separator.join(str(part) for part in parts if part)


def _cluster(cluster: Cluster) -> str:
    clocks = _joined(*(khz and f"{khz / 1e6:.2f}" for khz in (cluster.min_khz, cluster.max_khz)), separator="-")
    cpus = _joined(*dict.fromkeys(map(str, (*cluster.cpus[:1], *cluster.cpus[-1:]))), separator="-")
    return _joined(f"{len(cluster.cpus)} x {cluster.core or 'core'}", clocks and f"{clocks} GHz", f"cpu {cpus}")


def describe(facts: DeviceFacts) -> str:
    if facts.state != "device":
        return printable(f"{facts.id}  {facts.state}\n  {facts.hint}")
    battery, status = facts.battery, facts.thermal_status
    rows = {
        "Android": _joined(facts.android, facts.api_level and f"API {facts.api_level}", facts.emulator and "emulator"),
        "ABI": _joined(*facts.abis),
        "SoC": _joined(facts.soc, facts.memory_mb and f"{facts.memory_mb / 1024:.1f} GiB of memory"),
        "CPU": _joined(*map(_cluster, facts.clusters), separator="\n" + " " * 11),
        "GPU": facts.gpu,
        "OpenCL": facts.opencl_library or (facts.serial and "no library found"),
        "Battery": _joined(
            battery.level is not None and f"{battery.level}%",
            battery.temperature_c and f"{battery.temperature_c:.1f} C",
            "charging" if battery.charging else battery.plugged and "plugged in",
        ),
        "Heat": _joined(
            facts.temperature_c and f"{facts.temperature_c:.1f} C",
            status is not None and f"throttling: {THERMAL_STATUSES.get(status, status)}",
        ),
    }
    title = _joined(facts.id, _joined(facts.brand, facts.phone_model, separator=" "), separator="  ")
    return printable("\n".join([title, *(f"  {name:<9}{text}" for name, text in rows.items() if text)]))
