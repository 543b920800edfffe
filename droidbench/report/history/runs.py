"""Find runs, and read them one at a time into a history. Nothing is kept but the run folders themselves."""

import functools
import math
import os
import re
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from droidbench.analysis.history.tracks import Night, Point, Tracker
from droidbench.analysis.history.whole import History, LeftOut, history
from droidbench.analysis.outcome import NOT_LAUNCHED
from droidbench.analysis.result import Result
from droidbench.analysis.summary import summarise
from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.quantities import parse_percent
from droidbench.record import store
from droidbench.record.metrics import LATENCY, METRICS, metric_named
from droidbench.record.run import Record
from droidbench.report import words

Percent = str | float | None

_RECALLED = 8  # runs that stay in memory: a gate looks at the newest, and at three of a level or two
_CLOCK_SLACK_S = 24 * 3600  # between two computers


def _under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """A folder that has either file of a run is one, however damaged. So is one that cannot be opened."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        entries = [folder / store.HEADER]
    if any(entry.name in (store.HEADER, store.JOURNAL) for entry in entries):
        yield folder
        entries = [entry for entry in entries if os.path.lexists(entry / store.HEADER)]  # as after --out results
    for entry in entries:
        if not entry.name.startswith(".") and os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir may raise)
            yield from _under(entry, seen)


def find(given: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each run once, however often it is named."""
    found: dict[Path, Path] = {}
    for path in map(typed_path, given):
        if not path.exists() and path != Path("last"):
            raise UsageError(f"There is no {path}.", "Give the folder that holds your runs, or the runs' own folders.")
        if not (runs := list(_under(path, set())) if path.is_dir() else [store.locate(path)]):
            raise UsageError(f"There is no run in {path}.", "Give the folder that holds your runs, such as results/.")
        found = {run.resolve(): run for run in runs} | found
    return list(found.values())


def _made(folder: Path) -> float:
    """A run.json that was cut short still begins with its time. Failing that, the run ended with its last launch."""
    with suppress(OSError, ValueError, OverflowError), (folder / store.HEADER).open("rb") as header:
        if found := re.search(rb'"created":\s*"([^"]+)"', header.read()):
            return datetime.fromisoformat(found[1].decode()).timestamp()
    with suppress(OSError, ValueError), (folder / store.JOURNAL).open("rb") as journal:
        if found := re.search(rb'"started":\s*([0-9.]+)', journal.readline()):
            return float(found[1])
    for path in (folder / store.JOURNAL, folder):
        with suppress(OSError):
            return path.stat().st_mtime
    return 0


def _place(folder: Path) -> tuple[float, int, Path]:
    """Of a run's copies, the one that has come furthest is the latest."""
    with suppress(OSError):
        return _made(folder), (folder / store.JOURNAL).stat().st_size, folder
    return _made(folder), 0, folder


def _check_clock(record: Record) -> None:
    """A run from the future would be gated every night, in place of that night's."""
    if datetime.fromisoformat(created := record.header.created).timestamp() > time.time() + _CLOCK_SLACK_S:
        raise UsageError(f"Its day, {created[:10]}, is yet to come. Move it away, or set this computer's clock.")


def _read(folder: str) -> tuple[Record, dict[str, Result]]:
    record = store.read(Path(folder))
    try:
        datetime.fromisoformat(record.header.created)
    except ValueError:
        raise UsageError(f"Its time, {record.header.created!r:.40}, is no date.") from None
    try:
        results = summarise(record, rank_by=LATENCY.name).results
        if any(result.score.value == math.inf for result in results):
            raise OverflowError
    except OverflowError:
        raise UsageError("It is damaged: it holds a number that is far too large.") from None
    if any(it.failure == NOT_LAUNCHED or any(note.code == "incomplete" for note in it.warnings) for it in results):
        raise UsageError("It is unfinished. `droidbench run --resume` finishes it.")
    return record, {result.id: result for result in results}


def _identity(record: Record) -> Hashable:
    """What a run shares with its copies, though either may have been resumed since."""
    return record.header.created, hash(msgspec.json.encode(record.launches[:1]))


def read(
    given: Sequence[str | os.PathLike[str]], *, rank_by: str | None, margin: Percent, fail_slower: Percent
) -> History:
    """The newest run gives the defaults."""
    metric = None if rank_by is None else metric_named(rank_by)
    within = None if margin is None else parse_percent(margin, "--margin")
    limit = None if fail_slower is None else parse_percent(fail_slower, "--fail-slower")
    folders = sorted(find(given or [store.RESULTS]), key=_place)
    load, tracker = functools.lru_cache(_RECALLED)(_read), Tracker()
    nights: dict[Hashable, Night] = {}
    left_out: list[LeftOut] = []
    for order, folder in reversed(list(enumerate(map(str, folders)))):
        try:
            record, results = load(folder)
            if limit is not None:
                _check_clock(record)
        except UsageError as error:
            left_out.append(LeftOut(folder, error.message, is_newest=not nights))
            continue
        if original := nights.get(identity := _identity(record)):
            left_out.append(LeftOut(folder, f"It is the same run as {original.folder}.", is_newest=False))
            continue
        plan = record.header.plan
        metric, within = metric or metric_named(plan.rank_by), plan.margin if within is None else within
        nights[identity] = night = Night(order, folder, plan.label, record.header.created)
        tracker.add(night, results.values(), [it for it in METRICS.values() if it is metric or not it.is_detail])
    if not nights or metric is None or within is None:
        reasons = words.listed([f"{each.folder}: {each.reason}" for each in left_out])
        raise UsageError(f"No run can be used. {reasons}", "Give a folder with finished runs.")

    def recall(point: Point) -> Result:
        return load(point.night.folder)[1][point.result_id]

    return history(tracker.tracks(), [*nights.values()], left_out, recall, metric=metric, margin=within, limit=limit)
