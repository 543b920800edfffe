"""What the analysis gives: a result for each case, and a ranking for each device, model and shape."""

from dataclasses import dataclass
from typing import Literal

from droidbench.analysis.loads import Energy, Load
from droidbench.analysis.timing import Timing
from droidbench.analysis.verdicts.intervals import Interval, logs
from droidbench.record.base import Failure, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Effective, Launch, Op, OutputCheck, Stage
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration
from droidbench.record.run import Case, Header

Status = Literal["ok", "invalid", "failed", "skipped"]
Verdict = Literal["best", "equivalent", "slower", "inconclusive"]


@dataclass(frozen=True, kw_only=True)
class Versus:
    """Latency per item over the best's."""

    verdict: Verdict
    ratio: float
    ci95: Interval  # allows for the best having been picked from the data
    at_most: float  # the plain upper bound, which decides equivalence
    more_launches: int | None = None  # of each configuration, to settle an inconclusive case if the estimates hold
    provisional: bool = False  # it rests on few launches


@dataclass(frozen=True, kw_only=True)
class Result:
    id: str
    case: Case
    header: Header  # of its run
    run: str | None = None  # its run's name, where runs are joined
    device: DeviceFacts | None
    model: ModelInfo | None
    label: str  # what sets it apart within its ranking
    name: str  # and within the whole summary
    status: Status
    reason: str | None  # why it is skipped or invalid
    failure: Failure | None
    log: str | None  # of the launch that failed
    warnings: tuple[Notice, ...]
    launches: tuple[Launch, ...]  # those timed, completed and counted, in block order
    discarded: tuple[Launch, ...]  # those timed and completed, then replaced by another attempt
    set_aside: tuple[int, ...] = ()  # the blocks of wild launches, which count in the latency and in no comparison
    timing: Timing
    ci95_ms: Interval | None
    warmup: int | None
    repeats: int | None
    effective: Effective
    runtime_version: str | None
    check: OutputCheck
    ops: tuple[Op, ...]
    stages: tuple[Stage, ...]
    load: Load | None
    energy: Energy | None
    versus: Versus | None = None

    @property
    def configuration(self) -> Configuration:
        return self.case.configuration

    @property
    def items(self) -> int:
        return max(self.configuration.batch or 1, 1)

    @property
    def per_item_ms(self) -> float | None:
        return None if self.timing.latency_ms is None else self.timing.latency_ms / self.items

    @property
    def items_per_s(self) -> float | None:
        return 1000 / self.per_item_ms if self.per_item_ms else None

    @property
    def blocks(self) -> int:
        """How far into the run it was launched."""
        return max(self.timing.launch_ms, default=-1) + 1

    @property
    def usable(self) -> bool:
        """Whether it has a latency that may be compared."""
        return self.status == "ok" and bool(self.timing.latency_ms)

    def compared_logs(self) -> dict[int, float]:
        """The logarithm of each launch's time per item, by block, less the launches that are set aside."""
        every = logs(self.timing.launch_ms, self.items)
        for block in self.set_aside:
            del every[block]
        return every

    def interleaved_with(self, other: "Result") -> bool:
        """Whether launches with the same block number ran side by side."""
        same_place = self.run == other.run and self.case.device_id == other.case.device_id
        return same_place and self.header.plan.kind not in ("import", "timing")


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The configurations that compete with each other."""

    title: str
    results: tuple[Result, ...]  # fastest first; those without a usable latency last
    margin: float
    folder: str | None = None  # of its run, if it has just one

    @property
    def best(self) -> Result | None:
        return next(iter(self.called("best")), None)

    @property
    def per_item(self) -> bool:
        return len({result.items for result in self.results}) > 1

    def called(self, verdict: Verdict) -> list[Result]:
        return [result for result in self.results if result.versus and result.versus.verdict == verdict]


@dataclass(frozen=True, kw_only=True)
class Summary:
    headers: tuple[Header, ...]  # one, unless runs are joined
    devices: tuple[DeviceFacts, ...]
    results: tuple[Result, ...]  # in the plan's or the log's order
    rankings: tuple[Ranking, ...]
    folder: str | None = None  # of the run, if it is just one
