"""The calls that are running, and the totals of the rounds that have ended."""

import threading
from array import array
from collections.abc import Iterator
from contextvars import ContextVar
from time import perf_counter_ns

# Past these a stage gets no row, and its time stays in its parent's. The program that is being timed must go on.
MAX_DEPTH = 64
MAX_ROWS = 10_000
MAX_RESULTS = 100
# Further calls of one stage within one call of its parent are added to the last one's row.
MAX_REPEATS = 100

Key = tuple[str, str]  # a stage's name, and its FILE:LINE


class Row:
    """The n-th call of a stage within its parent, over all rounds."""

    __slots__ = ("children", "key", "level", "order", "total_ns")

    def __init__(self, key: Key, level: int) -> None:
        self.key, self.level = key, level
        self.total_ns: int | None = None  # None: it ran in no measured round
        self.children: dict[tuple[Key, int], Row] = {}
        self.order: list[Row] = []

    def walk(self) -> Iterator["Row"]:
        if self.total_ns is not None:
            yield self
            for child in self.order:
                yield from child.walk()


class Series:
    """The rounds of one outermost stage."""

    def __init__(self, key: Key) -> None:
        self.root = Row(key, 1)
        self.rows = 1
        self.first_ms: float | None = None
        self.warmup_ms, self.rounds_ms = array("d"), array("d")
        self.raised = 0  # rounds that ended in an exception
        self.cut = False  # a limit left a stage without a row


class Round:
    __slots__ = ("series", "spent_ns", "warmup")

    def __init__(self, series: Series, warmup: bool) -> None:
        self.series, self.warmup = series, warmup
        self.spent_ns: dict[Row, int] = {}


class Call:
    """One call of a stage. A generator's is paused at each yield."""

    __slots__ = ("done", "key", "last", "parent", "round", "row", "seen", "since_ns")

    def __init__(self, key: Key) -> None:
        self.key = key
        self.done = False
        self.parent: Call | None = None
        self.round: Round | None = None
        self.row: Row | None = None
        self.seen: dict[Key, int] = {}  # how often it has called each stage
        self.last: Row | None = None  # the one that it called last
        self.since_ns = 0


class Tally:
    def __init__(self) -> None:
        # Each thread and each asyncio task has its own; a task starts from that of its creator.
        self.current: ContextVar[Call | None] = ContextVar("droidbench_stage", default=None)
        # The collector may close a generator, and so end its stage, while this thread holds the lock.
        self.lock = threading.RLock()
        self.series: dict[str, Series] = {}
        self.warming_up = False
        self.cut = False  # there were over MAX_RESULTS outermost stages

    def innermost(self) -> Call | None:
        call = self.current.get()
        while call and call.done:  # a task may outlive the stage that started it
            call = call.parent
        return call

    def attach(self, call: Call, parent: Call | None) -> None:
        """Give a call its row: under its parent's, or as a new round."""
        call.parent, call.last = parent, None
        call.seen.clear()
        with self.lock:
            if parent:
                call.round, call.row = parent.round, self._row(parent, call.key)
            elif series := self._series(call.key):
                call.round, call.row = Round(series, self.warming_up), series.root
            else:
                call.round = call.row = None

    def _series(self, key: Key) -> Series | None:
        if key[0] not in self.series:
            if len(self.series) == MAX_RESULTS:
                self.cut = True
                return None
            self.series[key[0]] = Series(key)
        return self.series[key[0]]

    def _row(self, parent: Call, key: Key) -> Row | None:
        if not (parent.row and parent.round):
            return None
        repeat = min(parent.seen.get(key, 0) + 1, MAX_REPEATS)
        row = parent.row.children.get((key, repeat))
        if row is None:
            series, siblings = parent.round.series, parent.row.order
            if series.rows == MAX_ROWS or parent.row.level == MAX_DEPTH:
                series.cut = True
                return None
            series.rows += 1
            row = parent.row.children[key, repeat] = Row(key, parent.row.level + 1)
            # A stage that only some rounds run goes where it ran, not at the end.
            siblings.insert(siblings.index(parent.last) + 1 if parent.last else 0, row)
        parent.seen[key], parent.last = repeat, row
        return row

    def charge(self, call: Call, now_ns: int) -> None:
        """Add the time since the call began or was resumed."""
        if call.round and call.row:
            with self.lock:
                spent_ns = call.round.spent_ns
                spent_ns[call.row] = spent_ns.get(call.row, 0) + now_ns - call.since_ns

    def finish(self, call: Call, *, raised: bool) -> None:
        """If it is a round, add it to the totals: they hold whole rounds only."""
        if call.parent or not (call.round and call.row):
            return
        with self.lock:
            series, spent_ns = call.round.series, call.round.spent_ns
            if raised:
                series.raised += 1
                return
            round_ms = spent_ns[call.row] / 1e6
            if series.first_ms is None:
                series.first_ms = round_ms
            (series.warmup_ms if call.round.warmup else series.rounds_ms).append(round_ms)
            if not call.round.warmup:
                for row, time_ns in list(spent_ns.items()):
                    row.total_ns = (row.total_ns or 0) + time_ns

    def begin(self, key: Key) -> Call:
        call = Call(key)
        self.attach(call, self.innermost())
        self.current.set(call)
        call.since_ns = perf_counter_ns()
        return call

    def end(self, call: Call, *, raised: bool) -> None:
        self.charge(call, perf_counter_ns())
        call.done = True
        self.finish(call, raised=raised)
        inner = self.current.get()
        while inner and inner is not call:  # an undecorated generator may have yielded within a block
            inner = inner.parent
        if inner:
            self.current.set(call.parent)
