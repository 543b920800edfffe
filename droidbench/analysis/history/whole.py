"""All that is known of many runs."""

from collections.abc import Iterator, Sequence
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

    def decided(self, decision: Decision) -> list[Judgement]:
        return [each for each in self.judgements if each.decision == decision]

    @property
    def exit_status(self) -> int:
        if self.decided("regression"):
            return REGRESSION
        if any(status != "ok" for _, status in self.unmeasured):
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
    tracks, last = sorted(tracks, key=lambda track: names.phone(track.last)), max(nights)
    called = dict(zip(tracks, names.short([track.last for track in tracks]), strict=True))
    of_track = {track: list(_series(track, name, metric, margin)) for track, name in called.items()}
    every, current = [it for own in of_track.values() for it in own], [it for it in tracks if last in it.statuses]
    lasting = zip(current, names.lasting([track.last for track in current]), strict=True)
    in_full = {track: " · ".join(filter(None, (names.phone(track.last), name))) for track, name in called.items()}
    gate = None
    if limit is not None:
        held = [] if any(each.is_newest for each in left_out) else current
        gated = {it: own[0] for it in held if (own := of_track[it]) and own[0].metric is metric}
        gated = {track: series for track, series in gated.items() if series.points[-1].night == last}
        lacking = [(in_full[track], track.statuses[last]) for track in held if track not in gated]
        judgements = tuple(newest.judge(series, limit, recall) for series in gated.values())
        gate = Gate(limit=limit, judgements=judgements, unmeasured=tuple(lacking))
    return History(
        nights=tuple(sorted(nights)),
        left_out=tuple(left_out),
        metric=metric,
        series=tuple(every),
        changes=tuple(changes(every, recall)),
        never_measured=tuple(in_full[track] for track in tracks if not of_track[track]),
        lasting_names={series.name: name for track, name in lasting for series in of_track[track]},
        gate=gate,
    )
