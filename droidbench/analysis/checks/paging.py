"""Launches that waited for their memory: a model that does not fit is read again from storage, or from swap."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from droidbench.record.base import Notice
from droidbench.record.launch import Launch

_FAULT_MS = 0.1  # a read from a phone's flash; one from compressed swap takes a fifth of it
_FEWEST = 1_000  # a program and its libraries take some hundreds to start
_SLOWER = 1.03
_SHARE = 0.03  # of a launch's time, by that estimate


@dataclass(frozen=True, kw_only=True)
class Paging:
    """The most of any launch."""

    major_faults: int | None  # in the whole launch, where the first reads the model from storage
    major_faults_in_rounds: int | None
    swap_mb: float | None  # of the process, at its end
    swapped_in_mb: float | None  # by the whole device
    swapped_out_mb: float | None


def paging(launches: Sequence[Launch]) -> Paging | None:
    own, device = [it.measurement for it in launches if it.measurement], [it.after for it in launches if it.after]
    found = Paging(
        major_faults=max((it.major_faults for it in device if it.major_faults is not None), default=None),
        major_faults_in_rounds=max((it.major_faults for it in own if it.major_faults is not None), default=None),
        swap_mb=max((it.swap_mb for it in own if it.swap_mb is not None), default=None),
        swapped_in_mb=max((it.swapped_in_mb for it in device if it.swapped_in_mb is not None), default=None),
        swapped_out_mb=max((it.swapped_out_mb for it in device if it.swapped_out_mb is not None), default=None),
    )
    return found if any(value is not None for value in vars(found).values()) else None


def _faults(launch: Launch) -> tuple[int, float]:
    """How many, and in what time: the measured rounds' where the program counts them, or else the launch's."""
    if (own := launch.measurement) and own.major_faults is not None:
        return own.major_faults, sum(own.rounds_ms)
    return (launch.after and launch.after.major_faults) or 0, 1000 * (launch.wall_s or 0)


def _is_heavy(launch: Launch) -> bool:
    faults, time_ms = _faults(launch)
    return faults >= _FEWEST and faults * _FAULT_MS > _SHARE * time_ms


def notices(launches: Sequence[Launch], launch_ms: dict[int, float]) -> Iterator[Notice]:
    """Faults outside the rounds may be those of loading, so they count only if they recur or the launch was slow."""
    if not (heavy := {it.block: it for it in launches if _is_heavy(it)}):
        return
    usual_ms = [ms for block, ms in launch_ms.items() if block not in heavy]
    if usual_ms:
        slowed = [it for it in heavy.values() if launch_ms.get(it.block, 0) > _SLOWER * statistics.median(usual_ms)]
    else:
        slowed = [it for it in heavy.values() if len(heavy) > 1 or _is_sure(it)]
    if seen := paging(slowed):
        swapped = f", and the device swapped in {seen.swapped_in_mb:,.0f} MB" if (seen.swapped_in_mb or 0) >= 1 else ""
        yield Notice(
            "paging",
            f"{len(slowed)} of {len(launches)} launches waited for memory, with up to "
            f"{max(_faults(it)[0] for it in slowed):,} major faults{swapped}. The times include that wait. "
            "Close the device's other apps, or use a smaller model.",
        )


def _is_sure(launch: Launch) -> bool:
    in_rounds = launch.measurement and launch.measurement.major_faults is not None
    swapped_mb = (launch.after and launch.after.swapped_in_mb) or 0
    return bool(in_rounds) or swapped_mb * 256 > _faults(launch)[0] / 2  # in pages: half of them were from swap
