"""The launches that a run would make, in order, with the commands that the devices would run."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from droidbench.prepare import layout
from droidbench.prepare.cases import Work
from droidbench.prepare.files import NB, converted_on_a_phone
from droidbench.prepare.launchable import Setup
from droidbench.prepare.layout import Place
from droidbench.programs.stock.benchmark_bin import BenchmarkBin
from droidbench.provision import cache
from droidbench.record.base import Frozen
from droidbench.record.plan import Plan
from droidbench.session.launcher import conversion_setup
from droidbench.session.schedule import Schedule
from droidbench.session.sweep import Ready


class Planned(Frozen, frozen=True, kw_only=True):
    device_id: str
    result_id: str
    purpose: str  # a launch's, or "convert"
    block: int
    command: str


def planned_launches(ready: Ready) -> Iterator[Planned]:
    """Redone blocks and the reference for outputs are left out: whether they are needed shows only in the run."""
    plan = ready.header.plan
    for group in ready.by_device():
        works, target = {work.case.id: work for work in group}, group[0].target
        yield from _conversions(group, plan)
        purposes = {work.case.id: list(work.setups) for work in group}
        checked = {launch.case for launch in ready.done if launch.check}
        for step in Schedule(ready.header, target.device.id, purposes, ready.done).left():
            setup = _as_launched(works[step.case].setups[step.purpose])
            job = setup.job(target, plan, step.purpose, step.block)
            if step.purpose == "timed" and step.case not in checked:
                job = replace(job, save_outputs="outputs" in setup.kit.program.features)
                checked.add(step.case)
            command = shlex.join(setup.command(job, setup.kit.program.invocation(job), plan))
            yield Planned(
                device_id=target.device.id, result_id=step.case, purpose=step.purpose, block=step.block, command=command
            )


def _conversions(works: list[Work], plan: Plan) -> Iterator[Planned]:
    seen = set()
    for work in works:
        for setup in work.setups.values():
            if setup.converter and (folder := converted_on_a_phone(setup)) not in seen and not cache.is_whole(folder):
                seen.add(folder)
                raw, job = conversion_setup(setup, work.target, plan)
                command = shlex.join(raw.command(job, BenchmarkBin().conversion(job), plan))
                device_id = work.target.device.id
                yield Planned(device_id=device_id, result_id=work.case.id, purpose="convert", block=0, command=command)


def _as_launched(setup: Setup) -> Setup:
    if not setup.converter:
        return setup
    file = converted_on_a_phone(setup) / NB
    # A model's folder on the phone is named for its content, which is not known before the conversion.
    return replace(
        setup, params=None, model=layout.single(file, NB) if file.exists() else Place(None, f"CONVERTED/{NB}")
    )
