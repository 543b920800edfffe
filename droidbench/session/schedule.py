"""Which launch comes next on one device. It follows from the plan and the journal alone, so a run can be resumed."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from droidbench.analysis.checks.proof import faults
from droidbench.analysis.verdicts.contenders import contenders
from droidbench.analysis.verdicts.intervals import widest_ci
from droidbench.analysis.verdicts.looks import looks
from droidbench.errors import Cause
from droidbench.record.launch import ONCE, Launch, Purpose
from droidbench.record.run import Header, Record
from droidbench.record.states import States

MAX_REDOS = 2
# Another app can take the memory or the cores for a moment. A crash is the program's own, and is never retried.
PASSING, MAX_PASSING = ("out_of_memory", "timeout"), 2
# Stopping on an interval's width before 8 blocks doubles the false alarms.
FEWEST_BLOCKS_TO_STOP, MOST_BLOCKS = 8, 40


class Step(NamedTuple):
    case: str
    purpose: Purpose = "timed"
    block: int = 0
    attempt: int = 0


class Schedule:
    def __init__(
        self, header: Header, device_id: str, purposes: Mapping[str, Sequence[Purpose]], done: Iterable[Launch] = ()
    ) -> None:
        """`purposes` gives the kinds of launch that each of the device's cases has."""
        self._header, self._plan, self._device_id, self._purposes = header, header.plan, device_id, purposes
        self._configurations = {case.id: case.configuration for case in header.cases}
        self._done: dict[Step, Launch] = {}
        self._begun: set[tuple[int, int]] = set()  # blocks, with their attempts
        self._throttled: set[tuple[int, int]] = set()
        self._timed = defaultdict[tuple[str, int], list[Launch]](list)  # every attempt, by case and block
        self.states = States()
        self._ended: set[str] = set()
        self._has_worked: set[str] = set()
        self._forgiven = Counter[str]()
        self.failures = Counter[Step]()
        self.blocks = max(self._plan.launches, FEWEST_BLOCKS_TO_STOP if self._plan.target_ci else 1)
        self._looks = looks(self._plan) if self._plan.until_decided else []
        self._contenders: dict[int, set[str]] = {}  # by the look that chose them
        self._certain = Counter({
            case: sum(1 if purpose in ONCE else self.blocks for purpose in kinds) for case, kinds in purposes.items()
        })  # fmt: skip
        for launch in done:
            if launch.case in purposes:
                self.add(launch)

    def add(self, launch: Launch) -> None:
        """Take in a finished launch. More launches of a failed or invalid case would only heat the phone."""
        step = Step(launch.case, launch.purpose, launch.block, launch.attempt)
        if not launch.failure:
            self._has_worked.add(launch.case)
        elif self._deserves_another_try(step, launch.failure.cause, launch.wall_s):
            return
        self._done[step] = launch
        self._contenders = {look: cases for look, cases in self._contenders.items() if look <= launch.block}
        if not launch.attempt and launch.block < self.blocks and launch.purpose in self._purposes[launch.case]:
            self._certain[launch.case] -= 1
        self._begun.add((launch.block, launch.attempt))
        self.states.add(launch)
        if launch.purpose == "timed":
            self._timed[launch.case, launch.block].append(launch)
        if launch.throttled and launch.purpose == "timed":
            self._throttled.add((launch.block, launch.attempt))
        if launch.failure or faults(self._configurations[launch.case], [launch]):
            self.end(launch.case)

    def _deserves_another_try(self, step: Step, cause: Cause, wall_s: float | None) -> bool:
        self.failures[step] += 1
        if cause == "timeout" and (wall_s or math.inf) < (self._plan.timeout_s or 0):
            return True  # the run was resumed with a longer --timeout
        if cause not in PASSING or step.case not in self._has_worked or self.failures[step] > 1:
            return False
        self._forgiven[step.case] += 1
        return self._forgiven[step.case] <= MAX_PASSING

    def end(self, case: str) -> None:
        self._ended.add(case)

    def _cases_in(self, block: int) -> Collection[str]:
        """With --until-decided, those that were still open at the last look before this block."""
        if not (look := max((look for look in self._looks if look <= block), default=0)):
            return self._purposes
        if look not in self._contenders:
            # A failure that is not in the journal may have passed.
            cases = tuple(replace(case, failure=None) for case in self._header.cases if case.id in self._purposes)
            seen = tuple(launch for launch in self._done.values() if launch.block < look)
            self._contenders[look] = contenders(Record(header=replace(self._header, cases=cases), launches=seen))
        return self._contenders[look]

    def _block(self, block: int, attempt: int) -> list[Step]:
        steps = [
            Step(case, purpose, block, attempt)
            for case, purposes in self._purposes.items()
            for purpose in purposes
            if purpose == "timed" or (purpose == "profile" and not attempt)
        ]
        random.Random(f"{self._plan.seed} {block} {attempt}").shuffle(steps)
        cases = self._cases_in(block)
        return [step for step in steps if step.case in cases]

    def _once(self) -> list[Step]:
        return [Step(case, once) for once in ONCE for case, purposes in self._purposes.items() if once in purposes]

    def _open(self, steps: Iterable[Step]) -> Iterator[Step]:
        return (step for step in steps if step not in self._done and step.case not in self._ended)

    def _until_done(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            while any(self._open([step])):
                yield step

    def _needs_block(self, block: int) -> bool:
        if self._plan.until_decided:
            return block < self.blocks and bool(self._cases_in(block))
        if block < self.blocks or (block, 0) in self._begun:
            return True
        if not self._plan.target_ci or block >= MOST_BLOCKS:
            return False
        return (self.width() or 0) > self._plan.target_ci

    def width(self) -> float | None:
        """The widest interval so far."""
        return widest_ci(Record(header=self._header, launches=tuple(self._done.values())), self._device_id)

    def steps(self) -> Iterator[Step]:
        """The launches still to do. `add` each one's result before asking for the next."""
        yield from self._until_done(self._once())
        # A sustained run is meant to throttle, and a phone that stayed hot through its redos will go on so.
        redos = allowed = 0 if self._plan.quick or self._plan.duration_s else MAX_REDOS
        block = 0
        while self._needs_block(block):
            for attempt in range(redos + 1):
                yield from self._until_done(self._block(block, attempt))
                if (block, attempt) not in self._throttled:
                    redos = allowed  # it can be cooled again
                    break
            else:
                redos = 0
            block += 1
            if allowed and self.states.changed:
                yield from self._made_alike(block)

    def change_in(self, block: int) -> str | None:
        """What changed, if a case has no launch in this block that ran in the usual state."""
        attempts = (self._timed.get((case, block)) for case in self._purposes if case not in self._ended)
        return next(
            (self.states.apart(each[-1]) for each in attempts if each and all(map(self.states.apart, each))), None
        )

    def _made_alike(self, blocks: int) -> Iterator[Step]:
        """Redo such blocks. If that makes another state the usual one, the rest are redone in their turn."""
        done = None
        while done != len(self._done):
            done = len(self._done)
            for block, attempt in itertools.product(range(blocks), range(1, MAX_REDOS + 1)):
                if (block, attempt) in self._begun or self.change_in(block):
                    yield from self._until_done(self._block(block, attempt))

    def left(self) -> Iterator[Step]:
        """The launches that are certain to come: no redo, no block for --target-ci, and none past the next look."""
        yield from self._open(self._once())
        is_waiting = False
        for block in range(self.blocks):
            if (is_waiting and block in self._looks) or not self._needs_block(block):
                return
            for step in self._open(self._block(block, 0)):
                is_waiting = True
                yield step

    def count_left(self, current: Step | None = None) -> int:
        """How many those are. `current` may be of a redo or an added block, which then counts too."""
        certain = sum(count for case, count in self._certain.items() if case not in self._ended)
        if self._plan.until_decided:
            certain = sum(1 for _ in self.left())
        if current and (current.attempt or current.block >= self.blocks):
            return certain + len(list(self._open(self._block(current.block, current.attempt))))
        return certain

    def count_most(self) -> int:
        """How many they may come to with --until-decided or --target-ci, redos aside."""
        added = max(0, MOST_BLOCKS - self.blocks) if self._plan.target_ci else 0
        going = {case: kinds for case, kinds in self._purposes.items() if case not in self._ended}
        return sum(self._certain[case] + added * len(set(kinds) - set(ONCE)) for case, kinds in going.items())

    def is_complete(self) -> bool:
        return next(self.steps(), None) is None

    def unfinished(self) -> set[str]:
        """The cases that still lack a launch."""
        return {step.case for step in (*self.left(), *itertools.islice(self.steps(), 1))}
