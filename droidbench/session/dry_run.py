"""The launches that a run would make, in order, with the commands that the devices would run."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from droidbench.prepare.cases import PreparedCase
from droidbench.prepare.ready import Ready
from droidbench.provision import cache
from droidbench.record.base import Frozen
from droidbench.session.schedule import Schedule


class Planned(Frozen, frozen=True, kw_only=True):
    device_id: str
    result_id: str
    purpose: str  # a launch's, or "convert"
    block: int
    command: str


def planned_launches(ready: Ready) -> Iterator[Planned]:
    """Redone blocks and the reference for outputs are left out: whether they are needed shows only in the run."""
    for group in ready.by_device():
        launchables, device_id = {each.case.id: each.launchables for each in group}, group[0].device.id
        yield from _conversions(group)
        purposes = {case: list(own) for case, own in launchables.items()}
        checked = {launch.case for launch in ready.done if launch.check}
        for step in Schedule(ready.header, device_id, purposes, ready.done).left():
            launchable = launchables[step.case][step.purpose]
            if conversion := launchable.conversion():
                launchable = launchable.converted(conversion.file)
            job = launchable.job(step.purpose, step.block)
            if step.purpose == "timed" and step.case not in checked:
                job = replace(job, save_outputs=launchable.gives_outputs)
                checked.add(step.case)
            command = shlex.join(launchable.command(job, launchable.build.program.invocation(job)))
            yield Planned(
                device_id=device_id, result_id=step.case, purpose=step.purpose, block=step.block, command=command
            )


def _conversions(cases: list[PreparedCase]) -> Iterator[Planned]:
    seen = set()
    for each in cases:
        for conversion in filter(None, (launchable.conversion() for launchable in each.launchables.values())):
            if conversion.file not in seen and not cache.is_whole(conversion.file.parent):
                seen.add(conversion.file)
                command = shlex.join(conversion.launchable.command(conversion.job, conversion.invocation))
                yield Planned(
                    device_id=each.device.id, result_id=each.case.id, purpose="convert", block=0, command=command
                )
