"""Find out what a device is."""

import os
import platform
import time
from dataclasses import dataclass, field, replace

from msgspec import structs

from droidbench.devices import base, dumps
from droidbench.devices.adb import AdbDevice
from droidbench.devices.base import Device, script
from droidbench.devices.clusters import CPUS, find_clusters
from droidbench.devices.conditions import CURRENT, SERVICES, Sensors
from droidbench.record.device import Cluster, Conditions, DeviceFacts

_SOC_KEYS = ("ro.soc.model", "ro.chipname", "ro.hardware.chipname", "ro.mediatek.platform")
_HOST_ABIS = {"x86_64": "x86_64", "amd64": "x86_64", "arm64": "arm64-v8a", "aarch64": "arm64-v8a"}


@dataclass(frozen=True)
class Probe:
    facts: DeviceFacts
    sensors: Sensors
    conditions: Conditions
    text: str = ""  # as the device printed it
    taken: float = field(default_factory=time.monotonic)


def parse_probe(device_id: str, text: str) -> Probe:
    parts = dumps.sections(text)
    props, files = dumps.properties(parts.get("props", "")), dumps.pairs(parts.get("files", ""), "=")
    cpus = dumps.cpuinfo(parts.get("cpuinfo", ""))
    clusters = find_clusters(files, cpus)
    zones = {path: files.get(path.removesuffix("temp") + "type", "") for path in files if path.endswith("/temp")}
    asks_current = CURRENT not in files and dumps.integer(parts.get("current")) is not None
    sensors = Sensors(
        page_bytes=dumps.integer(parts.get("pages")) or 4096,
        zones={path: name for path, name in zones.items() if dumps.on_the_chip(name)},
        clocks=tuple(folder for _, folder in clusters),
        has_current=CURRENT in files,
        microamps=dumps.is_in_microamps(dumps.integer(files.get(CURRENT) or parts.get("current"))),
        # `current` forces an update of the battery's state, so it is asked only where nothing else gives it.
        services=tuple(name for name in SERVICES if name in parts and (name != "current" or asks_current)),
    )
    sensors.note_silences(text)
    conditions = sensors.parse(text)
    abi = dumps.first(props, "ro.product.cpu.abi")
    memory_kb = dumps.integer("".join(files.get("/proc/meminfo", "").split()[1:2]))
    user = dumps.integer(parts.get("identity"))
    cpuset = files.get("/proc/self/cpuset")

    def listed(path: str) -> tuple[int, ...] | None:
        return dumps.cpu_list(files.get(path, "")) or None

    facts = DeviceFacts(
        id=device_id,
        hardware_serial=dumps.first(props, "ro.serialno", "ro.boot.serialno"),
        fingerprint=dumps.first(props, "ro.build.fingerprint"),
        brand=dumps.first(props, "ro.product.brand", "ro.product.vendor.brand", "ro.product.manufacturer"),
        phone_model=dumps.first(props, "ro.product.model", "ro.product.vendor.model"),
        codename=dumps.first(props, "ro.product.device", "ro.product.vendor.device"),
        android=dumps.first(props, "ro.build.version.release"),
        api_level=dumps.integer(props.get("ro.build.version.sdk")),
        abi=abi,
        abis=tuple(filter(None, (props.get("ro.product.cpu.abilist") or abi or "").split(","))),
        soc=dumps.first(props, *_SOC_KEYS) or cpus.hardware or dumps.first(props, "ro.board.platform"),
        gpu=dumps.gpu(parts.get("gles", "")),
        opencl_library=next(iter(parts.get("opencl", "").split()), None),
        clusters=tuple(cluster for cluster, _ in clusters),
        cpu_fp16=None if cpus.features is None else "asimdhp" in cpus.features,
        memory_mb=memory_kb // 1024 if memory_kb else None,
        battery=conditions.battery,
        temperature_c=conditions.temperature_c,
        thermal_status=conditions.thermal_status,
        emulator="1" in (props.get("ro.kernel.qemu"), props.get("ro.boot.qemu"))
        or props.get("ro.hardware") in ("ranchu", "goldfish", "cutf_cvm", "vbox86"),
        root=None if user is None else user == 0,
        cpuset=cpuset,
        cpuset_cpus=listed(f"/dev/cpuset{(cpuset or '').rstrip('/')}/cpus"),
        online_cpus=listed(f"{CPUS}/online"),
        arm32_cpus=listed(f"{CPUS}/aarch32_el0"),
        arm32_translated=bool(parts.get("translator", "").strip()),
        page_size=dumps.integer(parts.get("pages")),
        missing_tools=tuple(parts.get("missing", "").split()),
        screen_on=conditions.screen_on,
    )
    return Probe(facts, sensors, conditions, text)


def _as_this_computer(found: Probe) -> Probe:
    """Add what no `getprop` tells, and keep to the cores that this process may use."""
    affinity = getattr(os, "sched_getaffinity", None)
    usable = set(affinity(0) if affinity else range(os.cpu_count() or 1))
    kept = [
        (structs.replace(cluster, cpus=cpus), folder)
        for cluster, folder in zip(found.facts.clusters, found.sensors.clocks, strict=True)
        if (cpus := tuple(cpu for cpu in cluster.cpus if cpu in usable))
    ] or [(Cluster(cpus=tuple(sorted(usable))), None)]
    abi = _HOST_ABIS.get(platform.machine().lower(), platform.machine())
    facts = structs.replace(
        found.facts,
        phone_model=f"{platform.system()} computer",
        abi=abi,
        abis=(abi,),
        soc=found.facts.soc or platform.processor() or None,
        clusters=tuple(cluster for cluster, _ in kept),
        cpuset=None,
        cpuset_cpus=None,
    )
    sensors = replace(found.sensors, clocks=tuple(folder for _, folder in kept))
    return replace(found, facts=facts, sensors=sensors)


def probe(device: Device) -> Probe:
    found = parse_probe(device.id, device.run(script("readings probe", base.PATIENCE_S), timeout_s=60).stdout)
    if isinstance(device, AdbDevice):
        return replace(found, facts=structs.replace(found.facts, serial=device.serial, server=str(device.server)))
    return _as_this_computer(found)
