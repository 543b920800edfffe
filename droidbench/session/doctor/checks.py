"""Check the set-up, and give a cure for each fault."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence

from droidbench import paths
from droidbench.analysis.checks import caps
from droidbench.analysis.checks.conditions import KEEP_AWAKE, LOW_BATTERY
from droidbench.devices.adb_server import installed_adb
from droidbench.devices.base import Device
from droidbench.devices.local import LOCAL
from droidbench.devices.pushing import free_bytes
from droidbench.errors import DroidbenchError, Failed, Unavailable
from droidbench.plan import cores
from droidbench.prepare import attached, layout, preflight
from droidbench.progress import Reporter, Task
from droidbench.provision import cache, compilers, downloads, ndk
from droidbench.provision.runner_builds import build_probe
from droidbench.record.check import Check
from droidbench.record.device import THERMAL_STATUSES
from droidbench.record.plan import Plan
from droidbench.record.states import lowest_caps
from droidbench.runtimes.table import RUNTIMES
from droidbench.session.occupation import occupied

_ROOMY_BYTES = 500e6
_NDK_BYTES = 3e9  # its archive, and unpacked


def _adb(has_server: bool) -> Check:
    try:
        return Check("adb", "ok", installed_adb())
    except Unavailable as error:
        if has_server or downloads.is_fetched("adb"):
            return Check("adb", "ok", "none is installed, but a server is running or one is in the cache")
        return Check("adb", "failed", error.message, error.hint)


def _host_tools() -> Iterator[Check]:
    found = compilers.describe()
    for name, key, cure in (
        ("compiler for this computer", compilers.HOST, "Install gcc or clang"),
        ("compiler for phones", "android", "Install clang and lld"),
    ):
        if key == compilers.HOST and paths.WINDOWS:  # `local` does not run there
            continue
        cure += ", or let the first run fetch zig: droidbench toolchain fetch zig"
        yield Check(name, "ok", about) if (about := found[key]) else Check(name, "warning", "none found", cure)
    if root := ndk.find_ndk():
        yield Check("NDK", "ok", f"{ndk.revision(root)}, in {root}")
    else:
        cure = "Set ANDROID_NDK_HOME, or run: droidbench toolchain fetch ndk"
        yield Check("NDK", "warning", "none found; Paddle Lite's single rounds and 32-bit runners need it", cure)
    for runtime in RUNTIMES.values():
        yield from runtime.check_host()


def _cache() -> Check:
    folder = cache.section("downloads")
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Check("cache", "failed", f"{folder.parent}: {error.strerror}", "Set DROIDBENCH_CACHE to another folder.")
    free = shutil.disk_usage(folder).free
    message = f"{folder.parent}, {free / 1e9:.1f} GB free"
    if free < _NDK_BYTES:
        return Check("cache", "warning", message, "The NDK takes 3 GB. Free some, or set DROIDBENCH_CACHE.")
    return Check("cache", "ok", message)


def check_host(has_server: bool, needs_adb: bool) -> Iterator[Check]:
    try:
        if needs_adb:
            yield _adb(has_server)
        yield _cache()
        yield from _host_tools()
    except DroidbenchError as error:
        yield Check("set-up", "failed", error.message, error.hint)


def find_devices(
    names: Sequence[str], addresses: Sequence[str], reporter: Reporter
) -> tuple[list[Device], list[Check]]:
    try:
        devices, left_out = attached.select_or_all(names, addresses, reporter)
    except DroidbenchError as error:
        return [], [Check("phone", "failed", error.message, error.hint)]
    cure = "`droidbench devices` lists them all."
    return attached.survey(devices), [Check("phone", "failed", sentence, cure) for sentence in left_out]


def names_met(names: Sequence[str], addresses: Sequence[str], reporter: Reporter) -> list[str]:
    """All phones and servers that a check's message may name, usable or not."""
    met = [*names, *addresses]
    with contextlib.suppress(DroidbenchError):
        if list(names) != [LOCAL]:
            met += [device.serial for device in attached.list_attached(addresses, reporter).states]
    return met


def _habits(device: Device) -> Iterator[Check]:
    """What would change a run's numbers, or hide a change."""
    facts, now = device.facts, device.probe.conditions
    clusters = cores.usable_clusters(facts, facts.abi)
    if big := cores.choose_cores(clusters, "high", None, 0):
        little = ", ".join(map(str, cores.little_cores(clusters))) or "none"
        yield Check("cores", "ok", f"big: {', '.join(map(str, sorted(big)))}; little: {little}")
    for notice in cores.doubts(facts, facts.abi, "high"):
        yield Check("cores", "warning", notice.message, "Check again under load, or use --power-mode no-bind.")
    if "taskset" in facts.missing_tools:
        cure = "Give stock programs --power-mode no-bind."
        yield Check("taskset", "warning", "absent, so only droidbench's runner can be bound to cores", cure)
    if facts.screen_on is False:
        cure = f"A run switches it on and keeps it so. If the phone refuses that: {KEEP_AWAKE}"
        yield Check("screen", "warning", "off, when some phones cap their clocks", cure)
    for position, cap in lowest_caps([now], None).items():
        if limit := caps.far_below_peak(facts.clusters[position], cap):
            yield Check("clocks", "warning", limit, "Turn the screen on and power saving off, and let the phone cool.")
    if now.unanswered or "timeout" in facts.missing_tools:
        said = f"no answer about: {', '.join(now.unanswered)}" if now.unanswered else "not asked, for want of `timeout`"
        yield Check("Android's services", "warning", said, "Restart the phone. Runs go on without those readings.")
    elif facts.thermal_status is None:
        cure = "Throttling will show in the clocks alone. Give the phone time to cool between runs."
        yield Check("heat", "warning", "its thermal service is absent, not ready or a stub", cure)
    if (facts.page_size or 0) > 4096:
        message = f"{(facts.page_size or 0) // 1024} KB, which older libraries and programs are not built for"
        yield Check("pages", "warning", message, "For Paddle Lite, run: droidbench toolchain build paddle-lite")


def _state(device: Device) -> Iterator[Check]:
    facts = device.facts
    if not device.is_phone:
        return
    about = f"{facts.brand} {facts.phone_model}, Android {facts.android}, {facts.abi}"
    try:
        preflight.check_phone(device, facts)
    except Failed as error:
        yield Check("phone", "failed", f"{about}. {error.message}", error.hint)
    else:
        yield Check("phone", "ok", about)
    yield from _habits(device)
    if facts.emulator:
        yield Check("emulator", "warning", "its times say nothing about a phone's", "Use a physical phone.")
    if (level := facts.battery.level) is not None and level < LOW_BATTERY:
        yield Check("battery", "warning", f"{level}%: the phone may slow down or turn cores off", "Charge it.")
    if facts.thermal_status:
        yield Check("heat", "warning", f"throttling: {THERMAL_STATUSES.get(facts.thermal_status)}", "Let it cool.")
    if (free := free_bytes(device)) is not None:
        message, cure = f"{free / 1e6:,.0f} MB free", "Free some; `droidbench clean` removes droidbench's own files."
        yield Check("storage", "ok", message) if free >= _ROOMY_BYTES else Check("storage", "warning", message, cure)


def _opencl(device: Device, reporter: Reporter) -> Check:
    """A library's file proves nothing, so it is loaded and asked for its device."""
    try:
        compiler = compilers.for_abi(str(device.facts.abi) if device.is_phone else compilers.HOST, reporter)
        probe = layout.single(build_probe(compiler, reporter))
    except DroidbenchError as error:
        return Check("OpenCL", "warning", f"not checked. {error.message}", error.hint)
    assert probe.bundle
    with occupied(device, Plan(), 0, Task(), lambda *_: None):
        device.place([probe.bundle], reporter)
        finished = device.launch([probe.on(device)], timeout_s=60)
    try:
        line = json.loads(finished.stdout.strip().rpartition("\n")[2])
    except ValueError:
        line = {"error": f"the probe ended with status {finished.exit_status}: {finished.stderr.strip()[-300:]}"}
    if "error" in line:
        return Check("OpenCL", "warning", str(line["error"]), "Use --backend cpu, or a device with an OpenCL driver.")
    about = f"{line.get('device')} ({line.get('version')}), through {line.get('library')}"
    for why, cure in filter(None, (runtime.check_opencl(str(line.get("library"))) for runtime in RUNTIMES.values())):
        return Check("OpenCL", "warning", f"{about}, {why}", cure)
    return Check("OpenCL", "ok", about)


def check_device(device: Device, reporter: Reporter) -> list[Check]:
    checks: list[Check] = []
    try:
        if device.failure:
            raise device.failure
        checks += _state(device)
        if all(check.status != "failed" for check in checks):
            checks.append(_opencl(device, reporter))
    except DroidbenchError as error:
        checks.append(Check("phone", "failed", error.message, error.hint))
    finally:
        device.close()
    return [Check(each.name, each.status, each.message, each.hint, device.id) for each in checks]
