"""The models of a plan: found, read, named, and each with its configurations."""

import dataclasses
import functools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.plan import limits
from droidbench.plan.configurations import check_features, expand
from droidbench.plan.shapes import split_input
from droidbench.prepare import layout
from droidbench.prepare.samples import Yardstick, read_yardstick
from droidbench.programs.base import Program
from droidbench.programs.options import check_options, is_known
from droidbench.progress import Reporter
from droidbench.provision.hashes import artifact
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan
from droidbench.record.run import Artifact
from droidbench.runtimes.runner import Runner
from droidbench.runtimes.table import formats, runtime_named
from droidbench.workloads import inputs
from droidbench.workloads.table import WORKLOADS


@dataclass(frozen=True)
class Model:
    spec: ModelSpec  # with absolute paths, so that the run can be resumed from any folder
    info: ModelInfo
    data: dict[int, Path]  # the files of --input, by position
    configurations: tuple[Configuration, ...]
    baseline: bool = False
    yardstick: Yardstick | None = None  # where accuracy is measured

    @functools.cached_property
    def artifacts(self) -> tuple[Artifact, ...]:
        """Hashed once for all of its cases."""
        return (*layout.model_artifacts(self.info), *(artifact("input", path) for path in self.data.values()))

    @property
    def names(self) -> list[str]:
        """What an exclusion may call it: its name, its file's, or any longer end of its path."""
        parts = Path(self.spec.path).parts
        return [self.info.name, *(Path(*parts[start:]).as_posix() for start in range(len(parts)))]


def _read(plan: Plan, spec: ModelSpec, program: Program, reporter: Reporter) -> tuple[ModelSpec, ModelInfo]:
    WORKLOADS[plan.kind].check(spec, bool(plan.batches))
    info = WORKLOADS[plan.kind].read(spec, program, reporter)
    if not program.takes(info.format):
        nouns = {name: format.noun for name, format in formats().items()}
        takes = " or ".join(noun for name, noun in nouns.items() if program.takes(name)) or "its own models"
        message = f"{info.name} is {nouns.get(info.format, f'a {info.format}')}, and {program.name} runs {takes}."
        raise UsageError(message, "Leave out --program: droidbench's runner takes it.")
    size = sum(Path(file).stat().st_size for file in info.files)
    limits.check(size, limits.MODEL_BYTES, f"bytes in {info.name}", "Name the model's own file or folder.")
    spec = replace(
        spec,
        path=str(typed_path(spec.path).absolute()) if typed_path(spec.path).exists() else spec.path,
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


def _yardstick(plan: Plan, timed: list[ModelInfo], program: Program, reporter: Reporter) -> Yardstick:
    check_features(plan, plan.models[0], program.name, program.features)
    if not plan.reference:
        return read_yardstick(plan, timed, None, reporter)
    spec, info = _read(plan, ModelSpec(path=plan.reference), program, reporter)
    names = {each.path: name for each, name in zip(timed, _unique_names(timed), strict=True)}
    name = names.get(info.path) or _unique_names([*timed, info])[-1]
    return read_yardstick(plan, timed, (spec, replace(info, name=name)), reporter)


def read_models(plan: Plan, program: Program, reporter: Reporter) -> list[Model]:
    """The plan's models and, after them, the old side of a baseline."""
    read = [_read(plan, spec, program, reporter) for spec in plan.models]
    if plan.baseline:
        old_spec, old = _read(
            plan, replace(plan.models[0], path=plan.baseline, name=None, params=None), program, reporter
        )
        read.append((old_spec, replace(old, name=f"{old.name} (baseline)") if old.name == read[0][1].name else old))
    models, infos = [], [info for _, info in read]
    shared = _yardstick(plan, infos, program, reporter) if plan.measures_accuracy else None
    for index, ((spec, info), name) in enumerate(zip(read, _unique_names(infos), strict=True)):
        info = replace(info, name=name)
        check_features(plan, spec, program.name, program.features)
        data = inputs.given_files(spec.inputs, info)
        named = zip((split_input(typed)[0] for typed in spec.inputs), data.values(), strict=True)
        spec = replace(spec, inputs=tuple(f"{tensor}={path}" if tensor else str(path) for tensor, path in named))
        if yardstick := shared and shared.given(info, data):
            data = yardstick.timed_inputs(spec, info, data)
        own = _swept_for(info, infos, plan, program)
        sweep = functools.partial(expand, spec=spec, info=info, data=inputs.shapes_of(data), features=program.features)
        configurations = program.configurations(own, info, sweep)
        if "input" in program.features:
            inputs.check_sizes(info, (each.input_shapes or () for each in configurations))
        models.append(Model(spec, info, data, tuple(configurations), index == len(plan.models), yardstick))
    for key, values in plan.sweeps.items():
        if not any(key in each.options or each.backend in values for model in models for each in model.configurations):
            raise UsageError(f"--sweep {key} is for a backend that the run does not use.", "Add it to --backend.")
    if plan.baseline_libs and not plan.baseline:
        models += [dataclasses.replace(each, baseline=True) for each in models]
    count = sum(len(model.configurations) for model in models)
    limits.check(count, limits.CONFIGURATIONS, "configurations", "Sweep fewer values at a time.")
    return models
