"""Follow each configuration from run to run. Only a few numbers are kept of each, so a year takes little room."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from droidbench.analysis.history.steps import LASTING
from droidbench.analysis.result import Result
from droidbench.analysis.scores import rescored
from droidbench.analysis.verdicts import gate
from droidbench.analysis.verdicts.intervals import Interval, logs
from droidbench.record.metrics import Metric


@dataclass(frozen=True, order=True)
class Night:
    """A run, at whatever hour it was made."""

    order: int
    folder: str
    label: str | None
    time: str  # ISO 8601


@dataclass(frozen=True, slots=True)
class Point:
    night: Night
    result_id: str
    value: float
    ci95: Interval | None
    log: float  # of the value, less its wild launches
    error: float  # the standard error of that, from the launches alone
    launches: int


@dataclass(eq=False)
class Track:
    """One configuration on one model of phone."""

    ends: dict[Night, Result] = field(default_factory=dict)  # its first and last results, without their launches
    statuses: dict[Night, str] = field(default_factory=dict)
    points: defaultdict[str, list[Point]] = field(default_factory=lambda: defaultdict(list))  # by metric

    @property
    def first(self) -> Result:
        return self.ends[min(self.ends)]

    @property
    def last(self) -> Result:
        return self.ends[max(self.ends)]

    def take(self, other: "Track") -> None:
        ends = self.ends | other.ends
        self.ends = {night: ends[night] for night in (min(ends), max(ends))}
        self.statuses |= other.statuses
        for name, points in other.points.items():
            self.points[name] += points


def _point(night: Night, scored: Result) -> Point:
    score = scored.score
    kept = [value for block, value in logs(score.launches).items() if block not in scored.set_aside]
    mean, count = math.fsum(kept) / len(kept), len(kept)
    error = math.sqrt(math.fsum((value - mean) ** 2 for value in kept) / max(count - 1, 1) / count)
    return Point(night, scored.id, score.value or 0, score.ci95, mean, error, count)


def _of_one_night(night: Night, result: Result, metrics: Iterable[Metric]) -> Track:
    bare = dataclasses.replace(result, id=f"{night.order} {result.id}", launches=(), discarded=(), ops=(), stages=())
    track = Track({night: bare}, {night: result.status})
    for scored in (rescored(result, metric) for metric in metrics):
        if scored.competes:
            track.points[scored.score.metric.name].append(_point(night, scored))
    return track


def _joined_across_phones(tracks: Sequence[Track]) -> list[Track]:
    """Phones of one model that take turns are one phone. Those that run side by side stay apart."""
    joined: list[Track] = []
    for track in tracks:
        if turn := next((each for each in joined if each.statuses.keys().isdisjoint(track.statuses)), None):
            turn.take(track)
        else:
            joined.append(track)
    return joined


def _makes_way(old: Track, news: Sequence[Track]) -> bool:
    """It ended before they began. Or it rested for all of their time, if that lasted: a change that was taken back."""
    if max(old.ends) < (start := min(news[0].ends)):
        return True
    own = [each for each in news if each.first.configuration.model == old.last.configuration.model]
    ends = [max(each.ends).order for each in own if len(each.statuses) >= LASTING]
    return bool(ends) and all(night.order not in range(start.order, max(ends) + 1) for night in old.statuses)


def _chained(tracks: Iterable[Track]) -> list[Track]:
    """A track that begins goes on from one that has ended, if `compare` would match them: say, with other options."""
    chains: list[Track] = []
    for _, group in groupby(sorted(tracks, key=lambda it: min(it.ends)), lambda it: min(it.ends)):
        news = list(group)
        ended = {each.last.id: each for each in chains if _makes_way(each, news)}
        found = gate.predecessors([each.last for each in ended.values()], [each.first for each in news])
        for track in news:
            if old := found.get(track.first.id):
                ended[old.id].take(track)
            else:
                chains.append(track)
    return chains


class Tracker:
    """Takes runs in any order."""

    def __init__(self) -> None:
        self._tracks = defaultdict[Hashable, defaultdict[Hashable, Track]](lambda: defaultdict(Track))

    def add(self, night: Night, results: Iterable[Result], metrics: Sequence[Metric]) -> None:
        twins: Counter[Hashable] = Counter()  # as in imported logs
        for result in results:
            if not result.configuration.baseline:
                plan, device = result.header.plan, result.case.device_id
                key = gate.identity(result), plan.duration_s, plan.rate_hz
                twins[key, device] += 1
                self._tracks[key][device, twins[key, device]].take(_of_one_night(night, result, metrics))

    def tracks(self) -> list[Track]:
        """To be called once, when all runs are in."""
        every = _chained(track for same in self._tracks.values() for track in _joined_across_phones([*same.values()]))
        return [track for track in every if set(track.statuses.values()) != {"skipped"}]
