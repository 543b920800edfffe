"""All that is known of many runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from droidbench.analysis.history import names, newest
from droidbench.analysis.history.newest import Judgement
from droidbench.analysis.history.series import Change, Recall, Series, changes
from droidbench.analysis.history.tracks import Night, Track
from droidbench.analysis.verdicts.gate import FAILED, REGRESSION, UNDECIDED, Decision
from droidbench.record.metrics import METRICS, Metric


@dataclass(frozen=True)
class LeftOut:
    folder: str
    reason: str
    is_newest: bool  # it is a run of its own, made after all that are in


@dataclass(frozen=True, kw_only=True)
class Gate:
    limit: float
    judgements: tuple[Judgement, ...]
    unmeasured: tuple[tuple[str, str], ...]  # the newest run's configurations that have no value, with their status
    absent: tuple[str, ...]  # those of the run before that it does not have. As in `compare`, they fail nothing

    @property
    def broken(self) -> list[str]:
        return [name for name, status in self.unmeasured if status in ("failed", "invalid")]

    def decided(self, decision: Decision) -> list[Judgement]:
        return [each for each in self.judgements if each.decision == decision]

    @property
    def exit_status(self) -> int:
        if self.decided("regression"):
            return REGRESSION
        if self.broken:
            return FAILED
        return UNDECIDED if self.decided("undecided") or self.unmeasured or not self.judgements else 0


@dataclass(frozen=True, kw_only=True)
class History:
    nights: tuple[Night, ...]  # oldest first
    left_out: tuple[LeftOut, ...]
    metric: Metric  # of the gate
    series: tuple[Series, ...]  # by phone and configuration, with that metric first
    changes: tuple[Change, ...]  # newest first
    never_measured: tuple[str, ...]  # the configurations that have no series
    renamed: tuple[tuple[str, str], ...]  # models that go by their folders' names, and are followed as one
    lasting_names: dict[str, str]  # of the newest run's series, by their names here
    gate: Gate | None

    @property
    def lost(self) -> LeftOut | None:
        """The newest run, if it is left out. No other may stand in for it."""
        return next((each for each in self.left_out if each.is_newest), None)

    @property
    def exit_status(self) -> int:
        return self.gate.exit_status if self.gate else 0


def _series(track: Track, name: str, first: Metric, margin: float) -> Iterator[Series]:
    gaps = tuple(sorted(each for each in track.statuses.items() if each[1] != "ok"))
    for metric in ({first.name: first} | METRICS).values():
        if points := tuple(sorted(track.points.get(metric.name, ()), key=lambda point: point.night.order)):
            phone = names.phone(track.last)
            yield Series(phone=phone, configuration=name, metric=metric, points=points, gaps=gaps, margin=margin)


def _is_expected(track: Track) -> bool:
    """What is skipped now is missed, until that has become usual."""
    recent = sorted(track.statuses.items())[-newest.RECENT_RUNS - 1 :]
    return any(status != "skipped" for _, status in recent)


def _gate(
    of_track: Mapping[Track, list[Series]],
    called: Mapping[Track, str],
    nights: Sequence[Night],
    metric: Metric,
    limit: float,
    recall: Recall,
) -> Gate:
    judgements, unmeasured, absent, last = [], [], [], nights[-1]
    for track, own in of_track.items():
        if own and own[0].metric is metric and own[0].points[-1].night == last:
            judgements.append(newest.judge(own[0], limit, recall))
        elif last in track.statuses:
            unmeasured += [(called[track], track.statuses[last])] * _is_expected(track)
        elif track.statuses.get(nights[-2], "skipped") != "skipped":
            absent.append(called[track])
    return Gate(limit=limit, judgements=tuple(judgements), unmeasured=tuple(unmeasured), absent=tuple(absent))


def _renamed(tracks: Iterable[Track]) -> tuple[tuple[str, str], ...]:
    """The first release's "model" or "net/model" is no other name."""
    ends = ((it.first.configuration.model or "", it.last.configuration.model or "") for it in tracks)
    return tuple(dict.fromkeys(it for it in ends if it[0] != it[1] and "model" not in (n.split("/")[-1] for n in it)))


def history(
    tracks: Sequence[Track],
    nights: Sequence[Night],
    left_out: Sequence[LeftOut],
    recall: Recall,
    *,
    metric: Metric,
    margin: float,
    limit: float | None,
) -> History:
    tracks, nights = sorted(tracks, key=lambda track: names.phone(track.last)), sorted(nights)
    called = dict(zip(tracks, names.short([track.last for track in tracks]), strict=True))
    of_track = {track: list(_series(track, name, metric, margin)) for track, name in called.items()}
    every = [series for own in of_track.values() for series in own]
    current = [track for track in tracks if nights[-1] in track.statuses]
    lasting = zip(current, names.lasting([track.last for track in current]), strict=True)
    in_full = {track: " · ".join(filter(None, (names.phone(track.last), name))) for track, name in called.items()}
    held = {} if any(each.is_newest for each in left_out) else of_track
    return History(
        nights=tuple(nights),
        left_out=tuple(left_out),
        metric=metric,
        series=tuple(every),
        changes=tuple(changes(every, recall)),
        never_measured=tuple(in_full[track] for track in tracks if not of_track[track]),
        renamed=_renamed(tracks),
        lasting_names={series.name: name for track, name in lasting for series in of_track[track]},
        gate=None if limit is None else _gate(held, in_full, nights, metric, limit, recall),
    )
