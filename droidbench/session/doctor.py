"""Check the set-up, and give a cure for each fault."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Literal

from droidbench.analysis.conditions import LOW_BATTERY
from droidbench.devices import launching
from droidbench.devices.adb_server import installed_adb
from droidbench.devices.pushing import free_bytes
from droidbench.errors import DroidbenchError, Unavailable
from droidbench.progress import Reporter, Task
from droidbench.provision import cache, compilers, downloads, ndk, paddle_wheel, runners
from droidbench.record.base import Frozen
from droidbench.record.device import THERMAL_STATUSES
from droidbench.record.plan import Plan
from droidbench.session import layout, targets
from droidbench.session.occupying import occupied
from droidbench.session.targets import Target

_OLDEST_API = 26  # Android 8, the first with sha256sum
_ROOMY_BYTES = 500e6
_NDK_BYTES = 3e9  # its archive, and unpacked


class Check(Frozen, frozen=True):
    name: str
    status: Literal["ok", "warning", "failed"]
    message: str
    hint: str | None = None
    device_id: str | None = None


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
        cure += ", or let the first run fetch zig: droidbench toolchain fetch zig"
        yield Check(name, "ok", about) if (about := found[key]) else Check(name, "warning", "none found", cure)
    if root := ndk.find_ndk():
        yield Check("NDK", "ok", f"{ndk.revision(root)}, in {root}")
    else:
        cure = "Set ANDROID_NDK_HOME, or run: droidbench toolchain fetch ndk"
        yield Check("NDK", "warning", "none found; Paddle Lite's single rounds and 32-bit runners need it", cure)
    if converter := paddle_wheel.describe():
        yield Check("Paddle converter", "ok", converter)
    else:
        message = "paddlelite has no wheel for this computer, or no Python 3.10 was found; phones convert instead"
        yield Check("Paddle converter", "warning", message, "To convert here, install Python 3.10 on an x86-64 host.")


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
) -> tuple[list[Target], list[Check]]:
    try:
        devices, left_out = targets.select_or_all(names, addresses, reporter)
    except DroidbenchError as error:
        return [], [Check("phone", "failed", error.message, error.hint)]
    cure = "`droidbench devices` lists them all."
    return targets.survey(devices), [Check("phone", "failed", sentence, cure) for sentence in left_out]


def _state(target: Target) -> Iterator[Check]:
    facts = target.facts
    if not target.device.is_phone:
        return
    about = f"{facts.brand} {facts.phone_model}, Android {facts.android}, {facts.abi}"
    too_old = facts.api_level and facts.api_level < _OLDEST_API
    yield Check("phone", "failed", about, "Use Android 8 or later.") if too_old else Check("phone", "ok", about)
    if facts.emulator:
        yield Check("emulator", "warning", "its times say nothing about a phone's", "Use a physical phone.")
    if (level := facts.battery.level) is not None and level < LOW_BATTERY:
        yield Check("battery", "warning", f"{level}%: the phone may slow down or turn cores off", "Charge it.")
    if facts.thermal_status:
        yield Check("heat", "warning", f"throttling: {THERMAL_STATUSES.get(facts.thermal_status)}", "Let it cool.")
    if (free := free_bytes(target.device)) is not None:
        message, cure = f"{free / 1e6:,.0f} MB free", "Free some; `droidbench clean` removes droidbench's own files."
        yield Check("storage", "ok", message) if free >= _ROOMY_BYTES else Check("storage", "warning", message, cure)


def _opencl(target: Target, reporter: Reporter) -> Check:
    """A library's file proves nothing, so it is loaded and asked for its device."""
    device = target.device
    try:
        probe = layout.single(runners.opencl_probe(str(target.facts.abi) if device.is_phone else "host", reporter).path)
    except DroidbenchError as error:
        return Check("OpenCL", "warning", f"not checked. {error.message}", error.hint)
    assert probe.bundle
    with occupied(target, Plan(), 0, Task(), lambda *_: None):
        device.place([probe.bundle], reporter)
        finished = launching.launch(device, target.probe.sensors, [probe.on(device)], timeout_s=60)
    try:
        line = json.loads(finished.stdout.strip().rpartition("\n")[2])
    except ValueError:
        line = {"error": f"the probe ended with status {finished.exit_status}: {finished.stderr.strip()[-300:]}"}
    if "error" in line:
        return Check("OpenCL", "warning", str(line["error"]), "Use --backend cpu, or a device with an OpenCL driver.")
    return Check("OpenCL", "ok", f"{line.get('device')} ({line.get('version')}), through {line.get('library')}")


def check_device(target: Target, reporter: Reporter) -> list[Check]:
    checks: list[Check] = []
    try:
        if target.failure:
            raise target.failure
        checks += _state(target)
        checks.append(_opencl(target, reporter))
    except DroidbenchError as error:
        checks.append(Check("phone", "failed", error.message, error.hint))
    finally:
        target.device.close()
    return [Check(each.name, each.status, each.message, each.hint, target.device.id) for each in checks]
