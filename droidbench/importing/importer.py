"""Make an ordinary run out of logs from elsewhere."""

import os
import platform
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.importing import sources
from droidbench.importing.outcomes import Outcome, outcomes
from droidbench.programs.log import Choices, backend_in, check_count
from droidbench.programs.logs.notation import unit_in
from droidbench.programs.logs.rounds import RoundPattern
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Launch
from droidbench.record.metrics import DECODE, LATENCY, PREFILL
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Artifact, Case, Header
from droidbench.version import __version__

MAX_TOTAL_BYTES = 2**30  # the logs are held until all have been read, so that a bad one leaves no run behind


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What the user knows and a log may not say. A log's own word stands."""

    model: str | None = None
    device: str | None = None
    backend: str | None = None
    threads: int | None = None


@dataclass(frozen=True)
class _Read:
    text: str
    artifact: Artifact
    outcomes: list[Outcome]

    @property
    def stem(self) -> str:
        return store.slug(Path(self.artifact.name.removesuffix(".gz")).stem)


def import_logs(
    paths: Sequence[str | os.PathLike[str]],
    *,
    out: Path | None = None,
    round_pattern: str | None = None,
    column: str | None = None,
    unit: str | None = None,
    decimal: str | None = None,
    group_by: str | Sequence[str] | None = None,
    blanks: str | None = None,
    merge: bool = False,
    labels: Labels | None = None,
    label: str | None = None,
    command: Sequence[str] = (),
    reporter: Reporter | None = None,
) -> Path:
    """Read files, folders or `-` for stdin, and return the new run's folder.

    Each process in the logs is a result. With `merge`, those of one configuration and device are its launches.
    """
    if round_pattern is not None and column is not None:
        raise UsageError("--round-pattern and --column are both given.", "Give one of them.")
    if out:
        store.check_unused(out)
    pattern = None if round_pattern is None else RoundPattern(round_pattern)
    choices = _choices(unit, decimal, group_by, blanks)
    logs = _read_all([os.fspath(path) for path in paths], pattern, column, choices, reporter or Reporter())
    names = [f"{number}-{log.stem}" for number, log in enumerate(logs, 1)]
    devices, cases, launches = _assemble(logs, names, merge, labels or Labels())
    header = Header(
        droidbench=__version__,
        created=store.now(),
        command=tuple(os.fsencode(word).decode(errors="replace") for word in command),
        host=platform.platform(),
        plan=Plan(kind="import", round_pattern=round_pattern, rank_by=_shared_metric(launches), label=label),
        devices=tuple(devices),
        cases=tuple(cases),
    )
    if any(launch.measurement and launch.measurement.tokens for launch in launches):
        header = header.needing_format(2)  # an older reader would rank a prefill against a decode
    folder = store.RunFolder.create(header, out, logs[0].stem if len(logs) == 1 else "import")
    for name, log in zip(names, logs, strict=True):
        folder.write_log(name, log.text)
    folder.append(*launches)
    return folder.path


def _shared_metric(launches: Sequence[Launch]) -> str:
    """A language model's log is about its rates, and may give no latency."""
    every = [launch.measurement.metrics for launch in launches if launch.measurement]
    rates = (it for it in (DECODE, PREFILL) if every and all(it.name in metrics for metrics in every))
    return next(rates, LATENCY).name


def _choices(
    unit: str | None, decimal: str | None, group_by: str | Sequence[str] | None, blanks: str | None
) -> Choices:
    unit = unit and (unit_in(unit) or unit)
    for flag, value, known in (
        ("--unit", unit, ("ns", "us", "ms", "s")),
        ("--decimal", decimal, ("point", "comma")),
        ("--blanks", blanks, ("above", "empty")),
    ):
        if value is not None and value not in known:
            raise UsageError(f"{flag} is {value!r}.", f"Use one of: {', '.join(known)}.")
    names = group_by.split(",") if isinstance(group_by, str) else group_by
    columns = None if names is None else tuple(name.strip() for name in names if name.strip().lower() != "none")
    return Choices(unit=unit, decimal=decimal, group_by=columns, blanks=blanks)


def _read_all(
    paths: list[str], pattern: RoundPattern | None, column: str | None, choices: Choices, reporter: Reporter
) -> list[_Read]:
    logs: list[_Read] = []
    results: set[tuple[int, int]] = set()
    found, size = sources.find(paths), 0
    with reporter.task("Reading logs", len(found)) as task:
        for source in found:
            task.advance()
            try:
                text, artifact = sources.load(source)
                if pattern:
                    pattern.check_length(text)
                read = outcomes(text, pattern, column, choices)
            except UsageError as error:
                if source.named:
                    raise UsageError(f"Cannot import {source.name}. {error.message}", error.hint) from None
                reporter.say(f"Left out {source.name}. {error.message}")
                continue
            logs.append(_Read(text, artifact, read))
            for said in dict.fromkeys(outcome.read_as for outcome in read if outcome.read_as):
                reporter.say(f"{source.name}: {said}")
            results |= {(len(logs), ~at if each.launch_of is None else each.launch_of) for at, each in enumerate(read)}
            check_count(results)
            if (size := size + artifact.size) > MAX_TOTAL_BYTES:
                raise UsageError(f"The logs come to more than {MAX_TOTAL_BYTES // 2**30} GB.", "Import them in parts.")
    if not logs:
        where = ", ".join(paths) or "what was given"
        raise UsageError(f"There is no log that can be imported in {where}.", "Name a file to learn why it is not one.")
    return logs


def _labelled(stated: Configuration, labels: Labels) -> Configuration:
    return replace(
        stated,
        model=stated.model or labels.model,
        backend=stated.backend or backend_in(labels.backend),
        threads=stated.threads or labels.threads,
    )


def _known(device: DeviceFacts, devices: dict[DeviceFacts, DeviceFacts], alike: Counter[str]) -> DeviceFacts:
    """A log names a phone by its model alone, so two that differ otherwise are numbered."""
    if device not in devices:
        alike[device.id] += 1
        devices[device] = replace(device, id=f"{device.id} ({alike[device.id]})") if alike[device.id] > 1 else device
    return devices[device]


def _assemble(
    logs: list[_Read], names: list[str], merge: bool, labels: Labels
) -> tuple[list[DeviceFacts], list[Case], list[Launch]]:
    devices: dict[DeviceFacts, DeviceFacts] = {}
    alike: Counter[str] = Counter()
    cases: dict[object, Case] = {}
    blocks: dict[str, int] = {}
    launches: list[Launch] = []
    given = DeviceFacts(id=labels.device, phone_model=labels.device) if labels.device else None
    for log, name in zip(logs, names, strict=True):
        for outcome in log.outcomes:
            device = outcome.device or given
            device_id = _known(device, devices, alike).id if device else None
            configuration = _labelled(outcome.configuration, labels)
            key: object = len(launches) if outcome.launch_of is None else (name, outcome.launch_of)
            if merge and (measurement := outcome.measurement):
                # Counts of rounds may differ: benchmark_model's depend on how long it ran.
                same = replace(configuration, warmup=None, repeats=None)
                key = (device_id, measurement.runtime_version, measurement.profiled, msgspec.json.encode(same))
            case = cases.get(key) or Case(
                id=f"{len(cases) + 1}-{log.stem}", device_id=device_id, configuration=configuration
            )
            if log.artifact not in case.artifacts[-1:]:
                case = replace(case, artifacts=(*case.artifacts, log.artifact))
            cases[key], blocks[case.id] = case, blocks.get(case.id, -1) + 1
            launches.append(
                Launch(
                    case=case.id,
                    block=blocks[case.id],
                    log=f"{store.LOGS}/{name}.log",
                    measurement=outcome.measurement,
                    failure=outcome.failure,
                )
            )
    return list(devices.values()), list(cases.values()), launches
