"""Find the devices that are attached, choose among them, and probe them."""

import contextlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from droidbench.devices.adb import AdbDevice
from droidbench.devices.adb_server import AdbServer, cure, installed_adb, is_address
from droidbench.devices.base import Device, Disconnected
from droidbench.devices.conditions import Sensors
from droidbench.devices.local import LOCAL, LocalDevice
from droidbench.devices.probing import Probe, probe
from droidbench.errors import DroidbenchError, Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.record.device import Conditions, DeviceFacts

ALL = "all"
_NO_PHONE = "Plug one in with USB debugging on (`droidbench doctor` helps), or use this computer with -d local."
T = TypeVar("T")
R = TypeVar("R")


@dataclass
class Attached:
    """What some adb servers list."""

    servers: list[AdbServer] = field(default_factory=list)  # those that answered
    states: dict[AdbDevice, str] = field(default_factory=dict)
    faults: list[DroidbenchError] = field(default_factory=list)  # one for each server that did not

    def usable(self) -> list[AdbDevice]:
        return [device for device, state in self.states.items() if state == "device"]


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    if len(items) < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(function, items))


def find_adb(reporter: Reporter) -> str:
    """The installed adb, or else the pinned download."""
    try:
        return installed_adb()
    except Unavailable:
        from droidbench.provision.downloads import fetch

        return str(fetch("adb", reporter) / ("adb.exe" if os.name == "nt" else "adb"))


def list_attached(addresses: Sequence[str], reporter: Reporter) -> Attached:
    servers = list(dict.fromkeys(map(AdbServer.parse, addresses)))
    servers = servers or [AdbServer.from_environment(lambda: find_adb(reporter))]

    def ask(server: AdbServer) -> dict[str, str] | DroidbenchError:
        try:
            server.start()
            return server.devices()
        except (Disconnected, Unavailable) as error:
            return error

    attached = Attached()
    for server, answer in zip(servers, in_parallel(ask, servers), strict=True):
        if isinstance(answer, DroidbenchError):
            attached.faults.append(answer)
            continue
        attached.servers.append(server)
        for serial, state in sorted(answer.items()):
            attached.states[AdbDevice(server, serial, f"{serial}@{server}" if len(servers) > 1 else serial)] = state
    return attached


def _default_names() -> list[str]:
    return [serial] if (serial := os.environ.get("ANDROID_SERIAL")) else []


def select(names: Sequence[str], addresses: Sequence[str], reporter: Reporter) -> tuple[list[Device], list[str]]:
    """The devices that -d names, and a sentence for each phone or server that had to be left out."""
    names = names or _default_names()
    chosen: list[Device] = [LocalDevice()] if LOCAL in names else []
    if (serials := [name for name in names if name != LOCAL]) or not names:
        attached = list_attached(addresses, reporter)
        if not attached.servers:
            raise UsageError(attached.faults[0].message, f"{attached.faults[0].hint} Without a phone, use -d local.")
        left_out = [f"{fault.message} Its phones are left out." for fault in attached.faults]
        for name in serials or [""]:
            chosen += _named(name, attached, addresses, reporter) if name not in ("", ALL) else _any(name, attached)
        if ALL in names:
            unusable = ((device.id, state) for device, state in attached.states.items() if state != "device")
            left_out += [f"{name} is {state}, and is left out. {cure(state)}" for name, state in unusable]
        return list({device.id: device for device in chosen}.values()), left_out
    return chosen, []


def select_or_all(names: Sequence[str], addresses: Sequence[str], reporter: Reporter) -> tuple[list[Device], list[str]]:
    """As `select`, for the commands that take every phone when none is named."""
    return select(names or _default_names() or [ALL], addresses, reporter)


def _unusable(device: AdbDevice, state: str) -> UsageError:
    return UsageError(f"{device.id} is {state}.", f"{cure(state)} Without a phone, use -d local.")


def _any(name: str, attached: Attached) -> list[AdbDevice]:
    usable = attached.usable()
    if not usable:
        raise next(
            map(_unusable, attached.states, attached.states.values()), UsageError("No phone is attached.", _NO_PHONE)
        )
    if len(usable) > 1 and name != ALL:
        usable = _one_listing_each(usable)
    if len(usable) > 1 and name != ALL:
        listed = ", ".join(device.id for device in usable)
        raise UsageError(f"{len(usable)} phones are attached: {listed}.", "Choose with -d SERIAL, or use -d all.")
    return usable


def _one_listing_each(listed: list[AdbDevice]) -> list[AdbDevice]:
    """adb connects to a paired phone by itself, so one on a cable may be listed twice. The cable is preferred."""

    def identity(device: AdbDevice) -> object:
        # Cheap phones share one serial number, but not the id that the kernel draws as it starts.
        with contextlib.suppress(DroidbenchError):
            if len(words := device.run("getprop ro.serialno; cat /proc/sys/kernel/random/boot_id").stdout.split()) == 2:
                return tuple(words)
        return device

    cables_first = sorted(listed, key=lambda device: is_address(device.serial) or "._tcp" in device.serial)
    first: dict[object, AdbDevice] = {}
    for device, phone in zip(cables_first, in_parallel(identity, cables_first), strict=True):
        first.setdefault(phone, device)
    return list(first.values())


def _named(name: str, attached: Attached, addresses: Sequence[str], reporter: Reporter) -> list[AdbDevice]:
    def matching(among: Attached) -> list[AdbDevice]:
        return [device for device in among.states if name in (device.serial, f"{device.serial}@{device.server}")]

    found, said = matching(attached), ""
    serial, _, where = name.partition("@")
    servers = [server for server in attached.servers if where in ("", str(server))]
    if is_address(serial) and len(servers) == 1 and not any(attached.states[each] == "device" for each in found):
        said = f" adb says: {servers[0].connect(serial)}."
        found = matching(attached := list_attached(addresses, reporter))
    if len(found) > 1:
        raise UsageError(
            f"{name} is on {len(found)} adb servers.", f"Name one: {', '.join(each.id for each in found)}."
        )
    if not found:
        others = ", ".join(device.id for device in attached.states)
        raise UsageError(
            f"{name} is not attached.{said}", f"Choose from {others}, all or local." if others else _NO_PHONE
        )
    if (state := attached.states[found[0]]) != "device":
        raise _unusable(found[0], state)
    return found


def _unprobed(device: Device, state: str, hint: str) -> Probe:
    serial, server = (device.serial, str(device.server)) if isinstance(device, AdbDevice) else (None, None)
    facts = DeviceFacts(id=device.id, state=state, hint=hint, serial=serial, server=server)
    return Probe(facts, Sensors(), Conditions())


def survey(devices: Sequence[Device]) -> list[Device]:
    """Probe all at once. One that fails leaves the others alone."""

    def one(device: Device) -> Device:
        try:
            device.probe = probe(device)
        except (Disconnected, UsageError) as error:
            device.probe = _unprobed(device, "unresponsive", str(error))
            device.failure = Disconnected(error.message, error.hint)
        return device

    return in_parallel(one, devices)


def describe_attached(names: Sequence[str], addresses: Sequence[str], reporter: Reporter) -> list[DeviceFacts]:
    """The devices that are named, or else every phone that the servers list, usable or not."""
    if names and list(names) != [ALL]:
        return [device.facts for device in survey(select(names, addresses, reporter)[0])]
    attached = list_attached(addresses, reporter)
    if not attached.servers:
        raise attached.faults[0]
    for fault in attached.faults:
        reporter.say(f"warning: {fault}")
    probes = {device: device.probe for device in survey(attached.usable())}
    return [(probes.get(each) or _unprobed(each, state, cure(state))).facts for each, state in attached.states.items()]
