"""From a plan and its devices to cases that are ready to launch, skipped, or failed already."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.devices.base import Device
from droidbench.errors import DroidbenchError, Failed, Unavailable, Unsupported, UsageError
from droidbench.plan import cores, limits
from droidbench.plan.configurations import check_features, id_words, is_excluded
from droidbench.plan.obstacles import why_not
from droidbench.prepare import duplicates, layout, memory, preflight
from droidbench.prepare.accuracy import make_trial, reference_for
from droidbench.prepare.builds import Builds
from droidbench.prepare.files import make_launchable
from droidbench.prepare.launchable import Launchable, uses_kernel_cache
from droidbench.prepare.libraries import library_files
from droidbench.prepare.models import Model
from droidbench.prepare.peers import Peer, Peers, Side
from droidbench.programs.base import Program
from droidbench.provision.hashes import artifact
from droidbench.record.backends import CPU, backend_named
from droidbench.record.base import Failure
from droidbench.record.launch import Purpose
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Case
from droidbench.record.store import slug
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import runtime_named
from droidbench.text import shape_text
from droidbench.workloads import made_up
from droidbench.workloads.table import WORKLOADS


@dataclass
class PreparedCase:
    """A case, and what its launches need. One that is skipped or has failed needs nothing."""

    case: Case
    device: Device
    model: Model
    launchables: dict[Purpose, Launchable] = field(default_factory=dict)
    reference: Launchable | str = "The program does not give its outputs."  # or why there is none
    is_own_reference: bool = False
    later_references: list[Launchable] = field(default_factory=list)  # with --vary, a fresh load at each other shape
    at_fp32: Launchable | None = None  # for a second look, should fp16 on an accelerator miss the reference
    held_to: Launchable | None = None  # the reference's launch over the samples
    peers: list[Peer] = field(default_factory=list)
    keeps_outputs: bool = False  # in the run's folder
    error: DroidbenchError | None = None  # what `case.failure` came from


def as_failure(error: DroidbenchError) -> Failure:
    return Failure(error.cause if isinstance(error, Failed) else "unavailable", error.message, error.hint)


def prepare(
    models: Sequence[Model], devices: Sequence[Device], builds: Builds, device_ids: Sequence[str]
) -> list[PreparedCase]:
    """`device_ids` are all of the run's, of which a resumed run may have only some as `devices`."""
    plan, cases = builds.plan, list[PreparedCase]()
    for device in devices:
        prefix = f"d{device_ids.index(device.id) + 1}-" * (len(device_ids) > 1)
        cases += _without_repeats(list(_listed(models, device, builds, prefix)), models[0].program)
    limits.check(len(cases) * plan.launches, limits.LAUNCHES, "launches", "Sweep fewer values, or lower --launches.")
    live = [each for each in cases if not each.case.skipped]
    for each in live:
        try:
            if each.device.failure:
                raise each.device.failure
            preflight.check_phone(each.device, each.device.facts)
            _equip(each, builds)
        except Unsupported as error:
            each.launchables, each.case = {}, replace(each.case, skipped=str(error))
        except (Failed, Unavailable) as error:
            each.launchables, each.error, each.case = {}, error, replace(each.case, failure=as_failure(error))
    for device in devices if WORKLOADS[plan.kind].gives == "outputs" else ():
        _choose_peers([each for each in live if each.device is device and each.launchables], plan, models)
    return cases


def check_something_is_left(cases: Sequence[PreparedCase]) -> None:
    """With nothing to launch and no failure on a device to record, there is no run."""
    if not cases:
        raise UsageError("The plan's exclusions leave nothing to run.", "Narrow an [[exclude]] table.")
    errors = [each.error for each in cases if not each.case.skipped]
    if not errors:
        raise UsageError("Nothing is left to run.", "\n".join(dict.fromkeys(str(each.case.skipped) for each in cases)))
    if errors[0] and all(isinstance(error, Unavailable) for error in errors):
        raise errors[0]


def _listed(models: Sequence[Model], device: Device, builds: Builds, prefix: str) -> Iterator[PreparedCase]:
    plan, workload, taken = builds.plan, WORKLOADS[builds.plan.kind], Counter[str]()
    abi = builds.abi(device)
    for model in models:
        program = model.program
        usual_warmup = program.default_warmup and (workload.default_warmup or program.default_warmup)
        warmup = usual_warmup if plan.warmup is None else plan.warmup
        repeats = plan.repeats if program.takes_repeats and not plan.duration_s else None
        runtime = program.runtime or model.info.runtime
        names = {"model": model.names, "device": [device.id, device.facts.serial or ""]}
        for axes in model.configurations:
            if workload.default_threads and not (plan.threads or plan.opencl_threads):
                most = cores.count_for(device.facts, axes.abi or abi, axes.power_mode) or workload.default_threads
                axes = replace(axes, threads=min(workload.default_threads, most))
            asked = replace(
                axes, runtime=runtime, program=program.name, abi=axes.abi or abi, warmup=warmup, repeats=repeats,
                baseline=model.baseline,
            )  # fmt: skip
            if is_excluded(plan, asked, names):
                continue
            name = prefix + _name(plan, model, asked)
            taken[name.casefold()] += 1  # some file systems ignore case
            name += f"~{taken[name.casefold()]}" * (taken[name.casefold()] > 1)
            skipped = _why_skipped(plan, program, model, asked, device)
            yield PreparedCase(
                Case(id=name, device_id=device.id, configuration=asked, skipped=skipped),
                device,
                model.signatures[asked.signature],
            )


def _without_repeats(cases: list[PreparedCase], program: Program) -> list[PreparedCase]:
    """`cases` are one device's."""
    if live := [each for each in cases if not each.case.skipped]:
        asked = [each.case.configuration for each in live]
        for each, reason in zip(
            live, duplicates.repeats(asked, live[0].device.facts, program.cuts_threads), strict=True
        ):
            each.case = replace(each.case, skipped=reason)
    return cases


def _name(plan: Plan, model: Model, asked: Configuration) -> str:
    shape = "-".join(map(shape_text, asked.input_shapes or ())) if len(model.spec.input_shapes) > 1 else None
    parts = (
        slug(model.info.name, 40),
        "baseline" if asked.baseline and "baseline" not in model.info.name else None,
        shape and slug(shape, 30),
        *id_words(plan, asked),
    )
    return "-".join(str(part) for part in parts if part)


def _why_skipped(plan: Plan, program: Program, model: Model, asked: Configuration, device: Device) -> str | None:
    facts = device.facts
    if facts.abis and asked.abi not in facts.abis:
        cure = "Leave it out of --abi." if len(plan.abis) > 1 else "Leave out --abi."
        return f"{facts.id} runs {', '.join(facts.abis)}, and not {asked.abi}. {cure}"
    if reason := why_not(asked, model.info, facts, asked.abi):
        return reason
    if reason := WORKLOADS[plan.kind].why_not(asked, model.info, plan) or memory.why_not(asked, model.info, facts):
        return reason
    is_host_runner = isinstance(program, Runner) and not plan.binary and not device.is_phone
    runtime = runtime_named(asked.runtime)
    reason = runtime.lacks_on_host.get(asked.runs_on) if is_host_runner else None
    if reason and not runtime.library_in(lib.name for lib in library_files(plan.libs)):
        return reason
    try:
        program.check(asked, model.info)
        program.check_backend(asked)
    except Unsupported as error:
        return str(error)
    return None


def _equip(prepared: PreparedCase, builds: Builds) -> None:
    plan, model, device, asked = builds.plan, prepared.model, prepared.device, prepared.case.configuration

    def launchable(configuration: Configuration, profile: bool = False) -> Launchable:
        # A case gets the build that it would get alone, so that adding another neither breaks it nor changes its time.
        build = builds.placed(device, asked, model.program, profile=profile)
        if build.program.name != configuration.program:  # a stock program stands in for the runner
            try:
                check_features(plan, model.spec, build.program.name, build.program.features)
            except UsageError as error:
                raise Unavailable(error.message, " ".join(notice.message for notice in build.notices)) from None
            configuration = replace(configuration, program=build.program.name)
            build.program.check_backend(configuration)
            build.program.check(configuration, model.info)
        return make_launchable(model, configuration, build, device, builds)

    if plan.kind == "profile":
        prepared.launchables["profile"] = launchable(asked, profile=True)
    has_one_build = plan.command or (plan.binary and runtime_named(asked.runtime).has_profile_build)
    if plan.kind != "profile" or not has_one_build:
        timed = prepared.launchables["timed"] = launchable(asked)
        if not plan.quick and uses_kernel_cache(job := timed.job(), timed.build.program.invocation(job)):
            prepared.launchables["cold"] = timed
        if timed.gives_outputs:
            _add_reference(prepared, timed, launchable)

    main = prepared.launchables.get("timed") or prepared.launchables["profile"]
    if "taskset" in device.facts.missing_tools and main.build.program.needs_taskset(main.job()):
        message = f"{device.id} has no taskset, which binds {main.build.program.name} to the power mode's cores."
        raise Failed("missing_tool", message, "Use --power-mode no-bind, or --program runner, which binds itself.")
    notices = (*main.build.notices, *main.notices, *cores.doubts(device.facts, asked.abi, asked.power_mode))
    notices += (*model.notices, *made_up.doubts(model.info, asked.input_shapes or (), model.data))
    for notice in memory.doubts(asked, model.info, device.facts):
        notices += (notice,)
        builds.reporter.say(f"warning: {notice.message}")
    artifacts = list(model.artifacts)
    if model.yardstick:
        trial = make_trial(model, model.yardstick, main, prepared.reference, builds)
        prepared.launchables["samples"], prepared.held_to = trial.own, trial.reference
        artifacts, notices = [*artifacts, *trial.artifacts], (*notices, *trial.notices)
    elif model.reference:
        spec, info = model.reference
        artifacts += [replace(each, role="reference") for each in layout.model_artifacts(info)]
        prepared.reference = reference_for(spec, info, main, builds, _reference_threads(plan, asked))
        prepared.is_own_reference = False
    if main.is_converted and main.model.bundle:
        artifacts += [artifact("converted", it.source) for it in main.model.bundle.files if it.name == main.model.name]
    artifacts += [each for launch in prepared.launchables.values() for each in launch.build.artifacts]
    prepared.case = replace(
        prepared.case, configuration=main.configuration, artifacts=tuple(dict.fromkeys(artifacts)), notices=notices
    )


def _reference_threads(plan: Plan, asked: Configuration) -> int:
    """One thread would take minutes over a long prompt."""
    return min(plan.threads or [asked.threads or 1]) if WORKLOADS[plan.kind].default_threads else 1


def _add_reference(
    prepared: PreparedCase, timed: Launchable, launchable: Callable[[Configuration], Launchable]
) -> None:
    """One CPU thread at the model's own precision. A model converted for a GPU or for fp16 has no such form."""
    asked, info, plan = timed.configuration, timed.info, timed.plan
    prepared.keeps_outputs = plan.save_outputs
    if asked.runs_on.precision and asked.runs_on.other_precision and asked.precision == "fp16":
        prepared.at_fp32 = dataclasses.replace(timed, configuration=replace(asked, precision="fp32"))
    if backend_named(info.backend) is not CPU or (info.backend and info.precision == "fp16"):
        prepared.reference = "Give the raw model, and it is compared with the CPU's."
        return
    plain = replace(asked, backend=CPU.name, precision=info.precision or "fp32", options={})
    changes = () if asked.carry else asked.more_shapes  # a carried state depends on all the shapes before it
    plain = replace(plain, vary={}, more_shapes=()) if changes else plain
    threads = _reference_threads(plan, asked)
    try:
        prepared.reference = launchable(replace(plain, threads=threads, power_mode="high"))
        fresh = prepared.reference.configuration
        prepared.later_references = [launchable(replace(fresh, input_shapes=each)) for each in changes]
    except (Failed, Unavailable) as error:
        prepared.reference = f"There is no CPU version to compare it with. {error.message}"
    # A quick run does without the launch that would tell one thread from several.
    prepared.is_own_reference = asked == plain and (asked.threads == threads or plan.quick)


def _choose_peers(cases: Sequence[PreparedCase], plan: Plan, models: Sequence[Model]) -> None:
    """`cases` are one device's."""
    sides = [
        Side(timed, each.reference if isinstance(each.reference, Launchable) else timed)
        for each in cases
        if (timed := each.launchables.get("timed")) and timed.gives_outputs
    ]
    peers = Peers(plan, models, sides)
    for each in cases:
        each.peers, notices = peers.choose(each.case.configuration)
        each.case = replace(each.case, notices=(*each.case.notices, *notices))
