"""The models of a plan: found, read, named, and each with its configurations."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.plan import limits
from droidbench.plan.configurations import check_features, expand, with_shared_dims
from droidbench.plan.inputs import located_input
from droidbench.plan.shapes import dimensions
from droidbench.plan.toml_file import suggestion
from droidbench.prepare import layout
from droidbench.prepare.samples import Yardstick, read_yardstick
from droidbench.programs.base import Program
from droidbench.programs.options import check_options, is_known
from droidbench.progress import Reporter
from droidbench.provision.hashes import artifact
from droidbench.record.base import Notice
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan
from droidbench.record.run import Artifact
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import formats, runtime_named
from droidbench.workloads import given, inputs, streams
from droidbench.workloads.table import WORKLOADS


@dataclass(frozen=True)
class Model:
    spec: ModelSpec  # with absolute paths, so that the run can be resumed from any folder
    info: ModelInfo
    data: dict[int, Path]  # what --input gives, by position
    configurations: tuple[Configuration, ...]
    baseline: bool = False
    yardstick: Yardstick | None = None  # where accuracy is measured
    audio: streams.Audio | None = None
    notices: tuple[Notice, ...] = ()
    signatures: dict[str | None, "Model"] = dataclasses.field(default_factory=dict)  # itself, as each chosen one has it
    reference: tuple[ModelSpec, ModelInfo] | None = None  # of --reference
    program: Program = dataclasses.field(default_factory=Runner)

    @functools.cached_property
    def artifacts(self) -> tuple[Artifact, ...]:
        """Hashed once for all of its cases."""
        return (*layout.model_artifacts(self.info), *(artifact("input", path) for path in self.data.values()))

    @property
    def names(self) -> list[str]:
        """What an exclusion may call it: its name, its file's, or any longer end of its path."""
        parts = Path(self.spec.path).parts
        return [
            self.info.name,
            Path(self.spec.path).stem,
            *(Path(*parts[start:]).as_posix() for start in range(len(parts))),
        ]


def program_for(plan: Plan, chosen: Program, info: ModelInfo) -> Program:
    """Unless the plan names one, each runtime's models go to its own program, and the rest to the runner."""
    own = runtime_named(info.runtime).own_program
    is_usual = isinstance(chosen, Runner) or runtime_named(chosen.runtime).own_program
    return (own or Runner()) if is_usual and not plan.program else chosen


def _read(plan: Plan, spec: ModelSpec, program: Program, reporter: Reporter) -> tuple[ModelSpec, ModelInfo]:
    WORKLOADS[plan.kind].check(spec, bool(plan.batches))
    info = WORKLOADS[plan.kind].read(spec, program, reporter)
    if not program_for(plan, program, info).takes(info.format):
        nouns = {name: format.noun for name, format in formats().items()}
        takes = " or ".join(noun for name, noun in nouns.items() if program.takes(name)) or "its own models"
        message = f"{info.name} is {nouns.get(info.format, f'a {info.format}')}, and {program.name} runs {takes}."
        raise UsageError(message, "Leave out --program: droidbench's runner takes it.")
    size = sum(Path(file).stat().st_size for file in info.files)
    limits.check(size, limits.MODEL_BYTES, f"bytes in {info.name}", "Name the model's own file or folder.")
    spec = replace(
        spec,
        path=str(typed_path(spec.path).absolute()) if typed_path(spec.path).exists() else spec.path,
        inputs=tuple(located_input(each, Path(), typed_path) for each in spec.inputs),
        params=spec.params and str(typed_path(spec.params).absolute()),
    )
    return spec, replace(info, name=spec.name or info.name)


def _longer_names(number: int, info: ModelInfo) -> tuple[str, ...]:
    path = Path(info.path)
    folder = path.parent.parent if path.parent.name == info.name else path.parent
    suffix = "" if info.format in formats() and formats()[info.format].converts_to else path.suffix
    return info.name + suffix, f"{folder.name}/{info.name}", f"{info.name} #{number}"


def _unique_names(infos: list[ModelInfo]) -> list[str]:
    """Models of one name go by their file's name, then their folder's too, and at worst by a number."""
    names = [info.name for info in infos]
    for longer in zip(*(_longer_names(number, info) for number, info in enumerate(infos, 1)), strict=True):
        counts = Counter(names)
        names = [name if counts[name] == 1 else other for name, other in zip(names, longer, strict=True)]
    return names


def _swept_for(info: ModelInfo, infos: list[ModelInfo], plan: Plan, program: Program) -> Plan:
    """The plan, less the keys of --sweep that only another model's runtime knows."""
    if not isinstance(program, Runner):
        return plan
    tables = {str(each.runtime): runtime_named(each.runtime).options for each in infos}
    every = {key: () for table in tables.values() for key in table}
    check_options(f"The runner for {' and '.join(tables)}", dict.fromkeys(plan.sweeps, ""), every)
    return replace(
        plan, sweeps={key: it for key, it in plan.sweeps.items() if is_known(key, tables[str(info.runtime)])}
    )


def _reference(
    plan: Plan, timed: list[ModelInfo], program: Program, reporter: Reporter
) -> tuple[ModelSpec, ModelInfo] | None:
    if plan.measures_accuracy:
        check_features(plan, plan.models[0], program.name, program.features)
    if not plan.reference:
        return None
    spec, info = _read(plan, ModelSpec(path=plan.reference), program, reporter)
    own = program_for(plan, program, info)
    check_features(plan, plan.models[0], own.name, own.features)
    names = {each.path: name for each, name in zip(timed, _unique_names(timed), strict=True)}
    if (file := Path(spec.path)).is_file() and file.stem not in info.name:  # it has its folder's name
        info = replace(info, name=f"{info.name}/{file.name}")
    return spec, replace(info, name=names.get(info.path) or _unique_names([*timed, info])[-1])


def _signatures(info: ModelInfo, infos: list[ModelInfo], plan: Plan, program: Program) -> list[ModelInfo]:
    if plan.signatures and (info.signatures or not any(each.signatures for each in infos)):
        return list(map(info.with_signature, plan.signatures))
    is_a_choice = len(info.signatures) > 1 and "signature" in program.features
    return [info.with_signature(info.signatures[0].name) if is_a_choice else info]


def _model(plan: Plan, spec: ModelSpec, info: ModelInfo, program: Program, shared: Yardstick | None) -> Model:
    data, carry = given.given_files(spec.inputs, info), streams.carried(spec.carry, info)
    for position, tensor in enumerate(info.inputs):
        if tensor.name in carry.values() and position not in data:  # a state begins empty
            data[position] = given.zero(tensor)
    if yardstick := shared and shared.for_model(info, data, bool(spec.input_shapes or plan.dims or plan.vary)):
        data = yardstick.timed_inputs(info, data)
    shapes = inputs.shapes_of(data, info)
    features = program.features - WORKLOADS[plan.kind].lacks
    sweep = functools.partial(expand, spec=spec, info=info, data=shapes, features=features)
    try:
        configurations = tuple(replace(each, carry=carry) for each in program.configurations(plan, info, sweep))
    except UsageError as error:
        instead = "For a language model's tokens a second, use `droidbench llm`.\n" * bool(info.language)
        raise UsageError(error.message, instead * (plan.kind != "llm") + error.hint) from None
    if "input" in features:
        inputs.check_sizes(info, (it or () for each in configurations for it in (each.input_shapes, *each.more_shapes)))
    notices = []
    if len(info.signatures) > 1 and not plan.signatures:
        first, *others = (each.name for each in info.signatures)
        message = (
            f"This is the time of the signature {first}. It also has {', '.join(others)}: choose with --signature."
        )
        notices.append(Notice("first_signature", message))
    if carry and any(each.vary for each in configurations):
        for each in configurations:
            streams.check_unvaried(each, info)
        message = "With --carry, outputs after a change of shape are not set against a fresh load. Run it once without."
        notices.append(Notice("not_compared", message))
    return Model(
        spec,
        info,
        data,
        configurations,
        yardstick=yardstick,
        audio=streams.audio_of(spec.audio, info),
        notices=tuple(notices),
        program=program,
    )


def _check_dimensions(plan: Plan, models: list[Model]) -> None:
    """A name that no model has would leave one shape under several labels."""
    ways = [way for model in models for way in model.signatures.values()]
    known = [name for it in ways for typed in it.spec.input_shapes or (None,) for name in dimensions(it.info, typed)]
    for name in (name for name in (*plan.dims, *plan.vary) if name not in known):
        cure = suggestion(name, dict.fromkeys(known)) if known else ""
        raise UsageError(
            f"No input has a free dimension named {name!r}.",
            f"{cure} To name one, write it like --input-shape 1,3,48,{name}.".strip(),
        )


def _baselines(
    plan: Plan, news: list[ModelInfo], program: Program, reporter: Reporter
) -> Iterator[tuple[ModelSpec, ModelInfo]]:
    for spec, name in zip(plan.models, _unique_names(news), strict=True):
        if path := spec.baseline or plan.baseline:
            old_spec, old = _read(plan, replace(spec, path=path, name=None, params=None), program, reporter)
            if spec.baseline or old.name == name:
                old = replace(old, name=f"{name} (baseline)", baseline_of=spec.baseline and name)
            yield old_spec, old


def read_models(plan: Plan, program: Program, reporter: Reporter) -> list[Model]:
    """The plan's models and, after them, the old side of each baseline."""
    read = [_read(plan, spec, program, reporter) for spec in plan.models]
    read += list(_baselines(plan, [info for _, info in read], program, reporter))
    models, infos = [], [info for _, info in read]
    reference = _reference(plan, infos, program, reporter)
    shared = read_yardstick(plan, infos, reference, reporter) if plan.measures_accuracy else None
    for index, ((spec, info), name) in enumerate(zip(read, _unique_names(infos), strict=True)):
        info = replace(info, name=name)
        runs_it = program_for(plan, program, info)
        check_features(plan, spec, runs_it.name, runs_it.features)
        own, is_old = _swept_for(info, infos, plan, runs_it), index >= len(plan.models)
        ways = {
            each.signature: dataclasses.replace(_model(own, spec, each, runs_it, shared), reference=reference)
            for each in _signatures(info, infos, plan, runs_it)
        }
        first, asked = next(iter(ways.values())), tuple(each for way in ways.values() for each in way.configurations)
        models.append(dataclasses.replace(first, configurations=asked, baseline=is_old, signatures=ways))
    if plan.binary and not isinstance(program, Runner) and all(each.program.name != program.name for each in models):
        raise UsageError(f"--binary is {program.name}, which runs none of these models.", "Leave it out.")
    _check_dimensions(plan, models)
    if plan.dims and (plan.compare_models or len(models) > len(plan.models)):
        every = [each for model in models for each in model.configurations]
        models = [
            dataclasses.replace(it, configurations=with_shared_dims(plan, it.configurations, every)) for it in models
        ]
    for key, values in plan.sweeps.items():
        if not any(key in each.options or each.backend in values for model in models for each in model.configurations):
            raise UsageError(f"--sweep {key} is for a backend that the run does not use.", "Add it to --backend.")
    if plan.baseline_libs and not plan.baseline:
        models += [dataclasses.replace(it, baseline=True) for it in models if not (it.baseline or it.spec.baseline)]
    count = sum(len(model.configurations) for model in models)
    limits.check(count, limits.CONFIGURATIONS, "configurations", "Sweep fewer values at a time.")
    return models
