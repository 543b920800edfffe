"""From a plan and its devices to cases that are ready to launch, skipped, or failed already."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from droidbench.errors import DroidbenchError, Failed, Unavailable, Unsupported, UsageError
from droidbench.plan import cores, limits
from droidbench.plan.configurations import check_features, is_excluded
from droidbench.plan.obstacles import why_not
from droidbench.prepare import duplicates, preflight
from droidbench.prepare.attached import Target
from droidbench.prepare.builds import Toolbox
from droidbench.prepare.files import NB, make_setup
from droidbench.prepare.launchable import Setup, uses_kernel_cache
from droidbench.prepare.models import Subject
from droidbench.prepare.peers import Peer, Peers, Side
from droidbench.programs.base import Program
from droidbench.progress import Reporter
from droidbench.provision.hashes import artifact
from droidbench.record.base import PADDLE_LITE, Failure
from droidbench.record.launch import Purpose
from droidbench.record.plan import Configuration, Plan
from droidbench.record.run import Case
from droidbench.record.store import slug
from droidbench.text import shape_text


@dataclass
class Work:
    """A case, and what its launches need. One that is skipped or has failed needs nothing."""

    case: Case
    target: Target
    subject: Subject
    setups: dict[Purpose, Setup] = field(default_factory=dict)
    reference: Setup | str = "The program does not give its outputs."  # or why there is none
    at_fp32: Setup | None = None  # for a second look, should fp16 on a GPU miss the reference
    peers: list[Peer] = field(default_factory=list)
    error: DroidbenchError | None = None  # what `case.failure` came from


def as_failure(error: DroidbenchError) -> Failure:
    return Failure(error.cause if isinstance(error, Failed) else "unavailable", error.message, error.hint)


def prepare(
    plan: Plan,
    program: Program,
    subjects: Sequence[Subject],
    targets: Sequence[Target],
    toolbox: Toolbox,
    device_ids: Sequence[str],
    reporter: Reporter,
) -> list[Work]:
    """`device_ids` are all of the run's, of which a resumed run may have only some as `targets`."""
    works: list[Work] = []
    for target in targets:
        prefix = f"d{device_ids.index(target.device.id) + 1}-" * (len(device_ids) > 1)
        works += _without_repeats(list(_listed(plan, program, subjects, target, toolbox.abi(target), prefix)), program)
    limits.check(len(works) * plan.launches, limits.LAUNCHES, "launches", "Sweep fewer values, or lower --launches.")
    live = [work for work in works if not work.case.skipped]
    for work in live:
        try:
            if work.target.failure:
                raise work.target.failure
            preflight.check_phone(work.target.device, work.target.facts)
            _equip(work, plan, toolbox, reporter)
        except Unsupported as error:
            work.setups, work.case = {}, replace(work.case, skipped=str(error))
        except (Failed, Unavailable) as error:
            work.setups, work.error, work.case = {}, error, replace(work.case, failure=as_failure(error))
    for target in targets:
        _choose_peers([work for work in live if work.target is target and work.setups], plan, subjects)
    return works


def check_something_is_left(works: Sequence[Work]) -> None:
    """With nothing to launch and no failure on a device to record, there is no run."""
    if not works:
        raise UsageError("The plan's exclusions leave nothing to run.", "Narrow an [[exclude]] table.")
    errors = [work.error for work in works if not work.case.skipped]
    if not errors:
        raise UsageError("Nothing is left to run.", "\n".join(dict.fromkeys(str(work.case.skipped) for work in works)))
    if errors[0] and all(isinstance(error, Unavailable) for error in errors):
        raise errors[0]


def _listed(
    plan: Plan, program: Program, subjects: Sequence[Subject], target: Target, abi: str | None, prefix: str
) -> Iterator[Work]:
    taken: Counter[str] = Counter()
    warmup = program.default_warmup if plan.warmup is None else plan.warmup
    repeats = plan.repeats if program.takes_repeats and not plan.duration_s else None
    for subject in subjects:
        runtime = program.runtime or subject.info.runtime
        names = {"model": subject.names, "device": [target.device.id, target.facts.serial or ""]}
        for axes in subject.configurations:
            if is_excluded(plan, axes, names):
                continue
            asked = replace(
                axes, runtime=runtime, program=program.name, abi=abi, warmup=warmup, repeats=repeats,
                baseline=subject.baseline,
            )  # fmt: skip
            name = prefix + _name(plan, subject, asked)
            taken[name.casefold()] += 1  # some file systems ignore case
            name += f"~{taken[name.casefold()]}" * (taken[name.casefold()] > 1)
            skipped = _why_skipped(plan, program, subject, asked, target)
            yield Work(Case(id=name, device_id=target.device.id, configuration=asked, skipped=skipped), target, subject)


def _without_repeats(works: list[Work], program: Program) -> list[Work]:
    """`works` are one device's."""
    if live := [work for work in works if not work.case.skipped]:
        asked = [work.case.configuration for work in live]
        for work, reason in zip(
            live, duplicates.repeats(asked, live[0].target.facts, program.cuts_threads), strict=True
        ):
            work.case = replace(work.case, skipped=reason)
    return works


def _name(plan: Plan, subject: Subject, asked: Configuration) -> str:
    shape = "-".join(map(shape_text, asked.input_shapes or ())) if len(subject.spec.input_shapes) > 1 else None
    parts = (
        slug(subject.info.name, 40),
        "baseline" if asked.baseline and "baseline" not in subject.info.name else None,
        shape and slug(shape, 30),
        asked.backend,
        asked.threads and f"t{asked.threads}",
        asked.power_mode,
        asked.precision,
        plan.batches and f"b{asked.batch}",
    )
    return "-".join(str(part) for part in parts if part)


def _why_skipped(plan: Plan, program: Program, subject: Subject, asked: Configuration, target: Target) -> str | None:
    facts = target.facts
    if plan.abi and facts.abis and plan.abi not in facts.abis:
        return f"{facts.id} runs {', '.join(facts.abis)}, and not {plan.abi}. Leave out --abi."
    if reason := why_not(asked, subject.info, facts, asked.abi):
        return reason
    uses_wheel = program.name == "runner" and not plan.binary and not target.device.is_phone
    if uses_wheel and (asked.runtime, asked.backend) == (PADDLE_LITE, "opencl"):
        return "Paddle Lite's wheel for this computer has no OpenCL. Use a phone."
    try:
        program.check(asked, subject.info)
    except Unsupported as error:
        return str(error)
    return None


def _equip(work: Work, plan: Plan, toolbox: Toolbox, reporter: Reporter) -> None:
    subject, target, asked = work.subject, work.target, work.case.configuration
    # A case gets the build that it would get alone, so that adding another can neither break it nor change its time.
    opencl = asked.backend == "opencl"

    def setup(configuration: Configuration, profile: bool = False) -> Setup:
        kit = toolbox.kit(target, asked.runtime, opencl=opencl, profile=profile, baseline=asked.baseline)
        if kit.program.name != configuration.program:  # benchmark_bin stands in for the runner
            try:
                check_features(plan, subject.spec, kit.program.name, kit.program.features)
            except UsageError as error:
                raise Unavailable(error.message, " ".join(notice.message for notice in kit.notices)) from None
            configuration = replace(configuration, program=kit.program.name)
            kit.program.check(configuration, subject.info)
        return make_setup(subject, configuration, kit, target, toolbox, reporter)

    if plan.kind == "profile":
        work.setups["profile"] = setup(asked, profile=True)
    # Paddle Lite's profiler is compiled in, so one executable cannot give both a profile and a time.
    if plan.kind != "profile" or not (plan.command or (plan.binary and asked.runtime == PADDLE_LITE)):
        timed = work.setups["timed"] = setup(asked)
        job = timed.job(target, plan)
        if not plan.quick and uses_kernel_cache(job, timed.kit.program.invocation(job)):
            work.setups["cold"] = timed
        if "outputs" in timed.kit.program.features:
            plain = _reference_of(timed.configuration, subject)
            try:
                work.reference = setup(plain) if plain else "Give the raw model, and it is compared with the CPU's."
            except (Failed, Unavailable) as error:
                work.reference = f"There is no CPU version to compare it with. {error.message}"
            if asked.backend != "cpu" and asked.precision == "fp16":
                work.at_fp32 = dataclasses.replace(timed, configuration=replace(timed.configuration, precision="fp32"))

    main = work.setups.get("timed") or work.setups["profile"]
    if "taskset" in target.facts.missing_tools and main.kit.program.needs_taskset(main.job(target, plan)):
        message = f"{target.device.id} has no taskset, which binds {main.kit.program.name} to the power mode's cores."
        raise Failed("missing_tool", message, "Use --power-mode no-bind, or --program runner, which binds itself.")
    notices = (*main.kit.notices, *cores.doubts(target.facts, asked.abi, asked.power_mode))
    artifacts = list(subject.artifacts)
    if subject.info.format == "paddle" and main.model.name == NB and main.model.bundle:
        artifacts.append(artifact("converted", main.model.bundle.files[0].source))
    artifacts += [each for setup in work.setups.values() for each in setup.kit.artifacts]
    work.case = replace(
        work.case, configuration=main.configuration, artifacts=tuple(dict.fromkeys(artifacts)), notices=notices
    )


def _choose_peers(works: Sequence[Work], plan: Plan, subjects: Sequence[Subject]) -> None:
    """`works` are one device's."""
    sides = [
        Side(timed, work.reference if isinstance(work.reference, Setup) else timed)
        for work in works
        if (timed := work.setups.get("timed")) and "outputs" in timed.kit.program.features
    ]
    peers = Peers(plan, subjects, sides)
    for work in works:
        work.peers, notices = peers.choose(work.case.configuration)
        work.case = replace(work.case, notices=(*work.case.notices, *notices))


def _reference_of(asked: Configuration, subject: Subject) -> Configuration | None:
    """One CPU thread at the model's own precision. A .nb for the GPU or for fp16 has no such form."""
    info = subject.info
    if info.backend == "opencl" or (info.backend and info.precision == "fp16"):
        return None
    precision = info.precision or "fp32"
    return replace(asked, backend="cpu", threads=1, power_mode="high", precision=precision, options={})
