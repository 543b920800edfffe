"""Go on with a run, once it is sure that its models, binaries and phones are still the same."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from droidbench.analysis.verdicts import looks
from droidbench.devices.adb import AdbDevice
from droidbench.devices.adb_server import is_address
from droidbench.devices.base import Device
from droidbench.devices.local import LOCAL, LocalDevice
from droidbench.errors import UsageError
from droidbench.plan.plans import amend_plan
from droidbench.prepare import attached
from droidbench.prepare.builds import Builds
from droidbench.prepare.cases import prepare
from droidbench.prepare.ready import Ready, read_plan
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Purpose
from droidbench.record.plan import Plan
from droidbench.record.run import Case, Header, Record
from droidbench.session import sweep
from droidbench.session.ledger import exclusive
from droidbench.session.occupation import difference
from droidbench.session.schedule import Schedule

_NEW_RUN = "Old and new launches would not compare. Put it back, or start a new run."
_OUTDATED = ("max_time", "target_ci")  # notices that a resumed run makes anew


def resume(folder: Path, given: Mapping[str, object], reporter: Reporter) -> None:
    began = time.monotonic()
    with exclusive(folder):
        ready = get_ready(store.read(folder), given, reporter)
        writer = store.RunFolder.reopen(folder)
        writer.write_header(ready.header)
        sweep.carry_out(ready, writer, began, reporter)


def get_ready(record: Record, given: Mapping[str, object], reporter: Reporter) -> Ready:
    header = record.header
    if header.plan.kind in ("import", "timing"):
        raise UsageError("That run was not launched by droidbench, so it cannot be resumed.", "Use `droidbench show`.")
    plan = amend_plan(header.plan, given)
    if given.get("launches") is not None:
        plan = _with_launches(record, replace(plan, launches=header.plan.launches), plan.launches)
    record = replace(record, header=replace(header, plan=plan))
    if not (wanted := [facts for facts in header.devices if _has_launches_left(record, facts.id)]):
        reporter.say("Nothing is left to launch.")
        return Ready(header, [], record.launches)

    plan, program, models = read_plan(plan, reporter)
    without_runner = {
        case.configuration.backend for case in header.cases for n in case.notices if n.code == "no_runner"
    }
    builds = Builds(plan, program, reporter, without_runner=without_runner)
    found = _find_again(wanted, plan, given.get("device") is not None, reporter)
    device_ids = [facts.id for facts in header.devices]
    cases = prepare(models, found, builds, device_ids)

    old_cases = {case.id: case for case in header.cases}
    if {each.case.id for each in cases} != {c.id for c in header.cases if c.device_id in {d.id for d in found}}:
        raise UsageError("A model has changed since the run began: it gives other configurations.", _NEW_RUN)
    for each in cases:
        old = old_cases[each.case.id]
        if old.artifacts:
            if each.error or each.case.skipped:
                raise UsageError(f"{old.id} can no longer run. {each.error or each.case.skipped}", _NEW_RUN)
            _check_unchanged(old, each.case)
            notices = tuple(notice for notice in old.notices if notice.code not in _OUTDATED)
            each.case = replace(old, failure=None, notices=notices)
    new_cases = {each.case.id: each.case for each in cases}
    probed = {device.id: device.facts for device in found}
    header = replace(
        header,
        command=_command(header, plan.launches),
        plan=replace(plan, devices=header.plan.devices),
        devices=tuple(facts if facts.state == "device" else probed.get(facts.id, facts) for facts in header.devices),
        cases=tuple(new_cases.get(case.id, case) for case in header.cases),
        notices=tuple(notice for notice in header.notices if notice.code not in _OUTDATED),
    )
    return Ready(header, cases, record.launches)


def _with_launches(record: Record, plan: Plan, total: int) -> Plan:
    done = max((launch.block + 1 for launch in record.launches), default=0)
    if total < (has := max(done, plan.launches)) or plan.launches < total == done:
        raise UsageError(
            f"--launches is the total for each configuration, and this run is already at {has}.",
            f"For {total} more, give --launches {has + total}.",
        )
    return looks.extended(plan, done, total)


def _command(header: Header, launches: int) -> tuple[str, ...]:
    """The words that would have made the longer run at once."""
    if launches == header.plan.launches or not header.command:
        return header.command
    words = [word for word in header.command if word != "--quick"]
    at = words.index("--launches") if "--launches" in words else len(words)
    return (*words[:at], "--launches", str(launches), *words[at + 2 :])


def _has_launches_left(record: Record, device_id: str) -> bool:
    header, kind = record.header, record.header.plan.kind
    purposes: dict[str, tuple[Purpose, ...]] = {
        case.id: ("profile",) if kind == "profile" else ("timed",)
        for case in header.cases
        if case.device_id == device_id and not case.skipped
    }
    for launch in record.launches:
        if launch.case in purposes:
            purposes[launch.case] = (*dict.fromkeys((*purposes[launch.case], launch.purpose)),)
    return not Schedule(header, device_id, purposes, record.launches).is_complete()


def _check_unchanged(old: Case, new: Case) -> None:
    # A converter's output differs from one time to the next, so only what went into it is compared.
    before, now = ({(a.role, a.sha256): a for a in case.artifacts if a.role != "converted"} for case in (old, new))
    if changed := [*(before[key] for key in before if key not in now), *(now[key] for key in now if key not in before)]:
        raise UsageError(f"The {changed[0].role} {changed[0].name} has changed since the run began.", _NEW_RUN)
    if old.configuration != new.configuration:
        raise UsageError(f"{old.id} would no longer run as it did.", _NEW_RUN)


def _find_again(wanted: Sequence[DeviceFacts], plan: Plan, named: bool, reporter: Reporter) -> list[Device]:
    """Each phone by its serial or, since Wi-Fi debugging hands out a new address each time, by its hardware's."""
    phones: list[Device] = []
    if any(facts.id != LOCAL for facts in wanted):
        names = plan.devices if named else ()
        phones += attached.select(names, plan.adb_servers, reporter)[0] if names else _attached(wanted, plan, reporter)
    candidates = [device for device in attached.survey(phones) if not device.failure and device.is_phone]
    found, absent = [], []
    for facts in wanted:
        device = attached.survey([LocalDevice()])[0] if facts.id == LOCAL else _match(facts, candidates, named)
        if device is None:
            absent.append(facts.id)
            continue
        if changed := difference(facts, device.facts):
            raise UsageError(f"{facts.id} has changed since the run began: {changed}.", _NEW_RUN)
        candidates = [each for each in candidates if each is not device]
        device.id, device.probe = facts.id, dataclasses.replace(device.probe, facts=replace(device.facts, id=facts.id))
        found.append(device)
    if absent and not found:
        raise UsageError(
            f"Not attached: {', '.join(absent)}.", "Plug it in, or say where it is with -d or --adb-server."
        )
    if absent:
        reporter.say(f"warning: not attached, so left unfinished: {', '.join(absent)}.")
    return found


def _attached(wanted: Sequence[DeviceFacts], plan: Plan, reporter: Reporter) -> list[AdbDevice]:
    listed = attached.list_attached(plan.adb_servers, reporter)
    lost = [facts for facts in wanted if not any(facts.serial == each.serial for each in listed.usable())]
    for server in listed.servers:
        for facts in lost:
            if facts.server == str(server) and is_address(str(facts.serial)):
                server.connect(str(facts.serial))
    return (attached.list_attached(plan.adb_servers, reporter) if lost else listed).usable()


def _match(facts: DeviceFacts, candidates: Sequence[Device], named: bool) -> Device | None:
    same_serial = [each for each in candidates if each.facts.serial == facts.serial]
    same_hardware = [
        e for e in candidates if facts.hardware_serial and e.facts.hardware_serial == facts.hardware_serial
    ]
    for group in (
        [each for each in same_serial if each in same_hardware and each.facts.server == facts.server],
        [each for each in same_serial if each in same_hardware],
        same_hardware,
        [each for each in same_serial if each.facts.server == facts.server or "@" not in facts.id],
        candidates if named else [],
    ):
        if len(group) == 1:
            return group[0]
    return None
