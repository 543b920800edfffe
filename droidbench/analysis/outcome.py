"""One case's launches, reduced to its result."""

from collections.abc import Iterator, Sequence

from droidbench.analysis import advice, loads, scores
from droidbench.analysis.averages import mean_ops, mean_stages
from droidbench.analysis.checks import conditions, minimums, paging, proof, tokens
from droidbench.analysis.result import Result, Score, Status
from droidbench.analysis.timing import by_block, measurements, timing
from droidbench.analysis.verdicts import outliers
from droidbench.record.base import Failure, Notice
from droidbench.record.launch import Launch
from droidbench.record.metrics import LATENCY, Metric
from droidbench.record.plan import MIN_LAUNCHES, Plan
from droidbench.record.run import Case, Header
from droidbench.record.states import States

_FINISH = "To finish it, give its folder to `droidbench run --resume`."
NOT_LAUNCHED = Failure("no_result", "The run ended before this was launched.", _FINISH)


def _latest(launches: Sequence[Launch]) -> list[Launch]:
    """As Record.counted, for every purpose: the timed launches come first, in block order."""
    latest = {(launch.purpose != "timed", launch.purpose, launch.block): launch for launch in launches}
    return [latest[key] for key in sorted(latest)]


def _shortfall(plan: Plan, result: Result) -> Iterator[Notice]:
    done, cure = result.blocks, _FINISH
    wanted = MIN_LAUNCHES if plan.until_decided else plan.launches
    if plan.kind == "profile" and not result.ops:
        yield Notice("incomplete", f"The run ended with no operator times for this. {cure}")
    elif plan.kind in ("run", "pipeline", "llm") and not plan.quick and done < wanted:
        yield Notice("incomplete", f"The run ended after {done} of {wanted} launches. {cure}")


def doubts(result: Result) -> Iterator[Notice]:
    """What a sound result's own launches give cause to warn of."""
    plan, asked = result.header.plan, result.configuration
    yield from proof.substitutions(asked, result.effective, result.check)
    if plan.kind not in ("import", "timing") and not result.accuracy:
        yield from proof.unchecked(asked, result.check)
    if plan.prompt:
        yield from tokens.doubts(measurements(result.launches))
    yield from paging.notices(result.launches, result.timing.launch_ms)
    yield from proof.cold_rounds(result.launches, plan.kind not in ("import", "timing"))
    yield from proof.coarse_timer(result.launches, result.timing.latency_ms, plan.margin)
    if (metric := result.score.metric) is not LATENCY and not result.competes:
        lack = f"zero for {metric.title}" if result.score.launches else f"no {metric.title}"
        yield Notice("unranked", f"The program reported {lack}, so this cannot be ranked or gated by {metric.name}.")
    yield from outliers.notices(result)
    yield from _shortfall(plan, result)


def result_of(header: Header, case: Case, launches: Sequence[Launch], states: States, metric: Metric) -> Result:
    """`launches` are all of the case's, in the record's order, and `states` its device's."""
    alike = [launch for launch in launches if not states.apart(launch)]
    is_left_with_none = len(alike) < len(launches) and not any(launch.purpose == "timed" for launch in alike)
    asked, latest = case.configuration, _latest(launches if is_left_with_none else alike)
    done = [launch for launch in latest if launch.measurement and not launch.failure]
    timed = [launch for launch in done if launch.purpose == "timed"]
    kept = set(map(id, latest))
    discarded = [each for each in launches if each.purpose == "timed" and each.measurement and id(each) not in kept]
    every, clean = measurements(done), measurements(timed)
    profiles = measurements(launch for launch in done if launch.purpose == "profile")

    failed = next((launch for launch in latest if launch.failure), None)
    failure = failed.failure if failed else case.failure or (None if done else NOT_LAUNCHED)
    has_data = header.plan.kind in ("import", "pipeline") or any(each.role == "input" for each in case.artifacts)
    # A wrong output stays wrong when its launch is redone for heat, and only a case's first launch is checked.
    faults = proof.faults(asked, [*done, *discarded], has_data)
    faults += [conditions.none_alike(header.plan)] * is_left_with_none
    accuracy = proof.first_known(launch.accuracy for launch in done)
    faults += minimums.shortfalls(header.plan, accuracy)
    faults += minimums.token_shortfalls(header.plan, proof.output_check(launches))
    status: Status = "skipped" if case.skipped else "failed" if failure else "invalid" if faults else "ok"
    notices = [Notice("skipped", case.skipped)] if case.skipped else advice.fitted_warnings(faults, case, header)
    if retried := [each.failure.cause for each in launches if each.failure and id(each) not in kept and not failure]:
        message = f"A launch failed ({', '.join(retried)}) and was repeated. The record keeps it, with its log."
        notices = [*notices, Notice("retried", message)]
    times = timing(timed, [launch for launch in done if launch.purpose == "cold"])
    counts = [len(each.rounds_ms) or each.repeats for each in clean]
    result = Result(
        id=case.id,
        case=case,
        header=header,
        device=next((device for device in header.devices if device.id == case.device_id), None),
        model=next((model for model in header.models if model.name == asked.model), None),
        label=case.id,
        name=case.id,
        status=status,
        reason=" ".join(notice.message for notice in notices) if status in ("skipped", "invalid") else None,
        failure=advice.fitted(failure, case, header) if failure and not case.skipped else None,
        log=failed.log if failed else None,
        warnings=(*notices, *case.notices, *(notice for each in every for notice in each.notices)),
        launches=tuple(timed),
        discarded=tuple(discarded),
        timing=times,
        score=Score.of_values(metric, times.launch_ms if metric is LATENCY else by_block(metric, timed), asked.batch),
        warmup=proof.first_known([*(each.warmup for each in clean), asked.warmup]),
        repeats=min(filter(None, counts), default=asked.repeats),
        effective=proof.effective(done),
        runtime_version=proof.first_known(each.runtime_version for each in every),
        check=proof.output_check(launches),
        accuracy=accuracy,
        ops=mean_ops([each.ops for each in profiles if each.ops] or [each.ops for each in clean]),
        stages=mean_stages([each.stages for each in clean]) or mean_stages([each.stages for each in profiles]),
        load=loads.load(timed),
        energy=loads.energy(timed),
    )
    return scores.rescored(result, metric) if metric.field else result
