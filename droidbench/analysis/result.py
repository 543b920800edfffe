"""What the analysis gives: a result for each case, and a ranking for each device, model and shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Literal

from droidbench.analysis.loads import Energy, Load
from droidbench.analysis.timing import Timing, by_block, geometric_mean
from droidbench.analysis.verdicts.intervals import Interval, interval_of, logs
from droidbench.record.accuracy import Accuracy
from droidbench.record.base import Failure, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Effective, Launch, Op, OutputCheck, Stage
from droidbench.record.metrics import Metric
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration
from droidbench.record.run import Case, Header

Status = Literal["ok", "invalid", "failed", "skipped"]
Verdict = Literal["best", "equivalent", "slower", "inconclusive"]  # by any metric, "slower" is the word for worse


@dataclass(frozen=True)
class Score:
    """A result by one metric."""

    metric: Metric
    launches: dict[int, float]  # each one's value, by block
    value: float | None
    ci95: Interval | None
    items: int  # what to divide by, before it is set against another

    @classmethod
    def of(cls, metric: Metric, timed: Sequence[Launch], batch: int | None = None) -> "Score":
        return cls.of_values(metric, by_block(metric, timed), batch)

    @classmethod
    def of_values(cls, metric: Metric, launches: dict[int, float], batch: int | None = None) -> "Score":
        items = max(batch or 1, 1) if metric.per_item else 1
        return cls(metric, launches, geometric_mean(launches.values()), interval_of(launches), items)

    @property
    def cost(self) -> float:
        """Lower is better, whatever the metric."""
        return (self.value / self.items) ** (-1 if self.metric.higher_is_better else 1) if self.value else math.inf


@dataclass(frozen=True, kw_only=True)
class Versus:
    """Its cost over the best's."""

    verdict: Verdict
    ratio: float
    ci95: Interval  # allows for the best having been picked from the data
    at_most: float  # the plain upper bound, which decides equivalence
    more_launches: int | None = None  # of each configuration, to settle an inconclusive case if the estimates hold
    provisional: bool = False  # it rests on few launches
    identical: bool = False  # it is undecided, but ran just as the best did


@dataclass(frozen=True)
class Series:
    """The results that share a colour, in every plot."""

    name: str
    number: int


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
    full_name: str = ""  # in JSON and CSV
    series: Series = Series("", 0)
    status: Status
    reason: str | None  # why it is skipped or invalid
    failure: Failure | None
    log: str | None  # of the launch that failed
    warnings: tuple[Notice, ...]
    launches: tuple[Launch, ...]  # those timed, completed and counted, in block order
    discarded: tuple[Launch, ...]  # those timed and completed, then replaced by another attempt
    set_aside: tuple[int, ...] = ()  # the blocks of wild launches, which count in the score and in no comparison
    timing: Timing
    score: Score  # by the metric that ranks it
    warmup: int | None
    repeats: int | None
    effective: Effective
    runtime_version: str | None
    check: OutputCheck
    accuracy: Accuracy | None = None
    ops: tuple[Op, ...]
    stages: tuple[Stage, ...]
    load: Load | None
    energy: Energy | None
    versus: Versus | None = None

    @property
    def configuration(self) -> Configuration:
        return self.case.configuration

    @property
    def ci95_ms(self) -> Interval | None:
        return interval_of(self.timing.launch_ms)

    @property
    def model_mb(self) -> float | None:
        """The size of the files that an app would ship: after conversion, if that gave it another format."""
        own = [each for each in self.case.artifacts if each.role == "model"]
        suffixes = {PurePath(each.name).suffix for each in own}
        made = [it for it in self.case.artifacts if it.role == "converted" and PurePath(it.name).suffix not in suffixes]
        return None if self.header.plan.kind == "pipeline" else sum(each.size for each in made or own) / 1e6 or None

    @property
    def items(self) -> int:
        return max(self.configuration.batch or 1, 1)

    @property
    def per_item_ms(self) -> float | None:
        return None if self.timing.latency_ms is None else self.timing.latency_ms / self.items

    @property
    def items_per_s(self) -> float | None:
        return 1000 / self.per_item_ms if self.per_item_ms else None

    @cached_property
    def blocks(self) -> int:
        """How far into the run it was launched, whether or not that counted."""
        return max((launch.block for launch in (*self.launches, *self.discarded)), default=-1) + 1

    @property
    def usable(self) -> bool:
        """Whether it has a latency that may be used."""
        return self.status == "ok" and bool(self.timing.latency_ms)

    @cached_property
    def competes(self) -> bool:
        """Whether it has a score that may be compared."""
        return self.status == "ok" and min(self.score.launches.values(), default=0) > 0

    def is_simulated(self, metric: Metric) -> bool:
        """Whether that figure is a simulator's, so that no limit can be held to it."""
        return metric.field != "exact" and any(warning.code == "simulated" for warning in self.warnings)

    def compared_logs(self) -> dict[int, float]:
        """The logarithm of each launch's cost, by block, less the launches that are set aside."""
        every, sign = logs(self.score.launches, self.score.items), -1 if self.score.metric.higher_is_better else 1
        return {block: sign * value for block, value in every.items() if block not in self.set_aside}

    def interleaved_with(self, other: "Result") -> bool:
        """Whether launches with the same block number ran side by side."""
        same_place = self.run == other.run and self.case.device_id == other.case.device_id
        return same_place and self.header.plan.kind not in ("import", "timing")


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The configurations that compete with each other."""

    title: str
    subject: str  # the title, less what all rankings share
    shared: str  # the backend and threads, where all have the same
    results: tuple[Result, ...]  # best first; those that do not compete last
    metric: Metric
    margin: float
    folder: str | None = None  # of its run, if it has just one

    @property
    def heading(self) -> str:
        """For a table or a plot of its labels."""
        return f"{self.subject} · {self.shared}" if self.shared else self.subject

    @property
    def best(self) -> Result | None:
        return next(iter(self.called("best")), None)

    @property
    def per_item(self) -> bool:
        return len({result.score.items for result in self.results if result.status != "skipped"}) > 1

    @property
    def undecided(self) -> list[Result]:
        """Those that more launches could place."""
        return [result for result in self.called("inconclusive") if result.versus and not result.versus.identical]

    def called(self, verdict: Verdict) -> list[Result]:
        return [result for result in self.results if result.versus and result.versus.verdict == verdict]


@dataclass(frozen=True, kw_only=True)
class Summary:
    headers: tuple[Header, ...]  # one, unless runs are joined
    devices: tuple[DeviceFacts, ...]
    results: tuple[Result, ...]  # in the plan's or the log's order
    rankings: tuple[Ranking, ...]
    metric: Metric
    folder: str | None = None  # of the run, if it is just one
    title: str | None = None  # the user's own
    notes: tuple[str, ...] = ()
