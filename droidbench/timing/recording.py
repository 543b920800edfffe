"""A timer's totals as the record of a run: a result for each outermost stage, of one launch."""

import platform
import sys
from pathlib import Path

from droidbench.analysis.stages import levels
from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.record.base import Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Launch, Measurement, Stage
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Case, Header, Record
from droidbench.timing.tally import MAX_DEPTH, MAX_RESULTS, MAX_ROWS, Series, Tally
from droidbench.version import __version__


def _text(text: str) -> str:
    """A file's name that is not UTF-8 cannot go into JSON."""
    return text.encode(errors="replace").decode()


def _source(source: str) -> str:
    path = Path(_text(source))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _notices(series: Series, stages: tuple[Stage, ...]) -> tuple[Notice, ...]:
    notices = []
    if series.raised:
        notices.append(Notice("rounds_raised", f"Rounds left out because they raised an exception: {series.raised}."))
    if series.cut:
        message = f"Stages past {MAX_ROWS:,} rows or {MAX_DEPTH} levels have no row; their time is in their parent's."
        notices.append(Notice("stages_cut", message))
    if any(level.other_ms is not None and level.other_ms < -1e-6 for level in levels(stages)):
        message = "Some stages ran at the same time, so they add up to more than their parent, and Other is negative."
        notices.append(Notice("stages_overlap", message))
    return tuple(notices)


def _measurement(series: Series) -> Measurement:
    rounds = len(series.rounds_ms)
    stages = tuple(
        Stage(
            name=_text(row.key[0]),
            level=row.level,
            mean_ms=(row.total_ns or 0) / rounds / 1e6,
            source=_source(row.key[1]),
        )
        for row in series.root.walk()
    )
    return Measurement(
        first_ms=series.first_ms,
        warmup_ms=tuple(series.warmup_ms),
        rounds_ms=tuple(series.rounds_ms),
        warmup=len(series.warmup_ms),
        repeats=rounds,
        runtime_version=platform.python_version(),
        stages=stages,
        notices=_notices(series, stages),
    )


def record_of(tally: Tally) -> Record:
    with tally.lock:
        measured = [_measurement(series) for series in list(tally.series.values()) if series.rounds_ms]
    if not measured:
        cure = (
            "Call stop_warmup(), then run it." if tally.warming_up else "Let an outermost stage run to its end first."
        )
        raise UsageError("The timer has measured no round.", cure)
    cases = []
    for number, measurement in enumerate(measured, 1):
        name = measurement.stages[0].name
        configuration = Configuration(
            model=name, runtime="python", program="timer", warmup=measurement.warmup, repeats=measurement.repeats
        )
        case_id = store.slug(name) if len(measured) == 1 else f"{number}-{store.slug(name)}"
        cases.append(Case(id=case_id, device_id="local", configuration=configuration))
    header = Header(
        droidbench=__version__,
        created=store.now(),
        command=tuple(map(_text, [Path(sys.executable).name, *sys.orig_argv[1:]])),
        host=platform.platform(),
        plan=Plan(kind="timing", launches=1),
        devices=(DeviceFacts(id="local", abi=platform.machine()),),
        cases=tuple(cases),
        notices=(Notice("stages_cut", f"Only the first {MAX_RESULTS} outermost stages were timed."),) * tally.cut,
    )
    launches = (Launch(case=case.id, measurement=each) for case, each in zip(cases, measured, strict=True))
    return Record(header=header, launches=tuple(launches))
