"""A record's summary: every status, warning and verdict is derived here, so a run's folder is all that it takes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from droidbench.analysis import advice, outcome, shapes
from droidbench.analysis.checks import caps, conditions, output_statistics
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.verdicts import outliers, rivals
from droidbench.record.base import Notice
from droidbench.record.launch import Launch
from droidbench.record.metrics import Metric, metric_named
from droidbench.record.run import Record
from droidbench.record.states import States


def _warned(result: Result, derived: Iterable[Notice]) -> Result:
    """Add warnings, one of each kind: where the session has given its own, it knew more."""
    given = {notice.code for notice in result.warnings}
    notices = (*result.warnings, *(notice for notice in derived if notice.code not in given))
    return result if (once := tuple(dict.fromkeys(notices))) == result.warnings else replace(result, warnings=once)


def _results(record: Record, metric: Metric) -> list[Result]:
    header = record.header
    places = {case.id: case.device_id for case in header.cases}
    of_case: defaultdict[str, list[Launch]] = defaultdict(list)
    of_device: defaultdict[str | None, list[Launch]] = defaultdict(list)
    for launch in record.launches:
        of_case[launch.case].append(launch)
        of_device[places.get(launch.case)].append(launch)
    alike = {id_: States() for id_ in set(places.values())} | {id_: States(it) for id_, it in of_device.items()}
    results = outliers.set_aside(
        [outcome.result_of(header, case, of_case[case.id], alike[case.device_id], metric) for case in header.cases]
    )
    devices = {device.id: device for device in header.devices}
    states = {id_: list(conditions.device_state(devices.get(id_ or ""), each)) for id_, each in of_device.items()}
    heaters = {id_: conditions.heater(each) for id_, each in of_device.items()}
    names = rivals.named(results, header.devices) if any(heaters.values()) else {}
    hot_blocks = {id_: {launch.block for launch in each if launch.throttled} for id_, each in of_device.items()}

    def doubts(result: Result) -> Iterator[Notice]:
        if result.status == "ok":
            yield from advice.fitted_warnings(outcome.doubts(result), result.case, header)
            yield from shapes.growth(result)
        if result.launches or result.ops:
            plan, place = header.plan, result.case.device_id
            redone = [launch for launch in result.discarded if launch.block in hot_blocks[place]]
            yield from conditions.heat(result.launches, redone, heaters[place], names, bool(plan.duration_s))
            apart = map(alike[place].apart, result.discarded)
            yield from conditions.changes(apart, len(result.launches), result.blocks, plan)
            yield from conditions.screen(result.launches, plan)
            # A computer's peak is often a turbo clock that is turned off.
            if result.device and result.device.api_level and not (plan.lock_clocks or plan.fixed_performance):
                yield from caps.limits(result.device, result.launches)
            yield from states[place]
        if result.status != "skipped":
            yield from header.notices

    garbled = output_statistics.disagreements(results)
    return [_warned(result, [*doubts(result), *filter(None, [garbled.get(result.id)])]) for result in results]


def _builds_differ(results: Sequence[Result]) -> str | None:
    if len(versions := sorted({each.runtime_version for each in results if each.runtime_version})) > 1:
        return f"versions {' and '.join(versions)}"
    builds: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
    for result in results:
        libraries = [artifact for artifact in result.case.artifacts if artifact.role == "library"]
        for name in {library.name for library in libraries}:
            builds[name].add(frozenset(library.sha256 for library in libraries if library.name == name))
    return next((f"different builds of {name}" for name in sorted(builds) if len(builds[name]) > 1), None)


def _with_runtimes_checked(results: Sequence[Result]) -> list[Result]:
    peers: defaultdict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        asked = result.configuration
        if result.status == "ok" and asked.runtime and not asked.baseline:
            peers[result.case.device_id, asked.runtime, asked.abi].append(result)
    warnings = {}
    for same in peers.values():
        if what := _builds_differ(same):
            message = f"These results come from {what}, so a difference between them may be the runtime's."
            warnings.update({result.id: [Notice("runtime_differs", message)] for result in same})
    return [_warned(result, warnings[result.id]) if result.id in warnings else result for result in results]


def summarise(record: Record, folder: str | None = None, rank_by: str | None = None) -> Summary:
    return join({"": record}, rank_by=rank_by, folder=folder)


def join(
    records: Mapping[str, Record],
    *,
    margin: float | None = None,
    rank_by: str | None = None,
    compare_models: bool = False,
    folder: str | None = None,
) -> Summary:
    """Summarise runs, by name, as one. Blocks are paired only within a run. The first run gives the defaults."""
    headers = tuple(record.header for record in records.values())
    devices = tuple({device.id: device for header in headers for device in header.devices}.values())
    metric, results = metric_named(headers[0].plan.rank_by if rank_by is None else rank_by), []
    for number, (name, record) in enumerate(records.items(), 1):
        own = _results(record, metric)
        results += [replace(result, id=f"{number}-{result.id}", run=name) for result in own] if headers[1:] else own
    margin = headers[0].plan.margin if margin is None else margin
    compare_models = compare_models or all(each.plan.compare_models for each in headers)
    rankings = rivals.ranked(_with_runtimes_checked(results), devices, margin, compare_models)
    judged = {result.id: result for ranking in rankings for result in ranking.results}
    in_order = tuple(judged[result.id] for result in results)
    placed = tuple(replace(ranking, folder=folder) for ranking in rankings)
    titles = {header.plan.title for header in headers}
    return Summary(
        headers=headers,
        devices=devices,
        results=in_order,
        rankings=placed,
        metric=metric,
        folder=folder,
        title=titles.pop() if len(titles) == 1 else None,
        notes=tuple(dict.fromkeys(note for header in headers for note in header.plan.notes)),
    )
