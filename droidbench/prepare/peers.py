"""Whose outputs a case's are set against besides its own model's on the CPU: the old library's, and other models'."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from droidbench.devices.base import File
from droidbench.prepare.launchable import Launchable
from droidbench.prepare.models import Model
from droidbench.record.base import Notice, Shape
from droidbench.record.plan import Configuration, Plan

Kind = Literal["library", "baseline", "model"]
_WHOSE: dict[Kind, str] = {"library": "the old library's", "baseline": "the baseline's", "model": "another model's"}


@dataclass(frozen=True)
class Peer:
    kind: Kind
    name: str
    reference: Launchable
    twin: Launchable | None = None  # the old library in the case's own configuration


class Side(NamedTuple):
    """A case that gives its outputs."""

    timed: Launchable
    reference: Launchable  # the timed one again, where the model has no form for the CPU


def not_compared(kind: Kind, reason: str) -> Notice:
    return Notice("not_compared", f"The output was not compared with {_WHOSE[kind]}. {reason}")


def _shapes(configuration: Configuration) -> Hashable:
    return configuration.signature, len(configuration.carry), *sorted(configuration.input_shapes or ())


def _fed(launchable: Launchable) -> list[tuple[str, Shape, str, File]]:
    """The name, shape, type and file of each input. Data that lies with the model counts as bytes."""
    if launchable.data and launchable.model.bundle:
        return [
            (file.name, (file.size,), "uint8", file)
            for file in launchable.model.bundle.files
            if file.name in launchable.data
        ]
    placed = ((tensor, place.bundle) for tensor, place in launchable.inputs if place and place.bundle)
    return [(tensor.name, tensor.shape, tensor.dtype, bundle.files[0]) for tensor, bundle in placed]


@functools.cache
def _hold_the_same(left: Path, left_type: str, right: Path, right_type: str) -> bool:
    """Ones as int32 and as int64 do, and so does noise as float32 and as float16."""
    if np.dtype(left_type).kind != np.dtype(right_type).kind:
        return False
    rounding = 1e-3 * (left_type != right_type and "float" in left_type)
    return bool(np.allclose(np.fromfile(left, left_type), np.fromfile(right, right_type), rounding, rounding))


def _are_fed_alike(left: Launchable, right: Launchable) -> bool:
    ours, theirs = _fed(left), _fed(right)
    if {each[0] for each in ours} == {each[0] for each in theirs}:
        ours, theirs = (sorted(side, key=lambda each: each[0]) for side in (ours, theirs))
    return [each[1] for each in ours] == [each[1] for each in theirs] and all(
        one.sha256 == other.sha256 or _hold_the_same(one.source, one_type, other.source, other_type)
        for (*_, one_type, one), (*_, other_type, other) in zip(ours, theirs, strict=True)
    )


class Peers:
    """The choice among one device's cases. It follows from the plan, so no order of launches changes it."""

    def __init__(self, plan: Plan, models: Sequence[Model], sides: Iterable[Side]) -> None:
        self._plan, self._models = plan, models
        self._timed: dict[str, Launchable] = {}
        self._references: defaultdict[tuple[str | None, bool], dict[Hashable, Launchable]] = defaultdict(dict)
        for timed, reference in sides:
            asked = timed.configuration
            self._timed[repr(asked)] = timed
            self._references[asked.model, asked.baseline].setdefault(_shapes(asked), reference)

    def _called_for(self, asked: Configuration) -> Iterator[tuple[Kind, list[Model]]]:
        olds = [] if asked.baseline else [each for each in self._models if each.baseline]
        if own := [each for each in olds if each.info.baseline_of == asked.model]:
            yield "baseline", own
        elif olds and self._plan.baseline:
            yield "baseline", olds
        elif olds and self._plan.baseline_libs:
            yield "library", [each for each in olds if each.info.name == asked.model]
        rivals = [each for each in self._models if each.baseline == asked.baseline and each.info.name != asked.model]
        if rivals and self._plan.compare_models and not self._plan.reference:
            yield "model", rivals

    def _peer(self, kind: Kind, other: Model, timed: Launchable) -> Peer | str:
        """The peer, or why there is none."""
        asked = timed.configuration
        name = {"library": "the old library", "baseline": "the baseline"}.get(kind, other.info.name)
        if not (references := self._references[other.info.name, other.baseline]):
            return f"No outputs can be had from {name} on this device."
        if not (reference := references.get(_shapes(asked))):
            return f"Its inputs differ from those of {name} in shape."
        if not _are_fed_alike(timed, reference):
            return f"It is fed other data than {name}: the inputs differ in type, order or content."
        twin = self._timed.get(repr(replace(asked, baseline=True))) if kind == "library" else None
        return Peer(kind, name, reference, twin)

    def choose(self, asked: Configuration) -> tuple[list[Peer], list[Notice]]:
        """A case's peers, and a warning for each comparison that the plan calls for and that cannot be made."""
        timed, peers, notices = self._timed.get(repr(asked)), list[Peer](), list[Notice]()
        for kind, others in self._called_for(asked):
            found = [self._peer(kind, other, timed) for other in others] if timed else []
            peers += [each for each in found if isinstance(each, Peer)]
            if all(isinstance(each, str) for each in found):
                reason = str(found[0]) if found else "The program does not give its outputs."
                notices.append(not_compared(kind, reason))
        return peers, notices
