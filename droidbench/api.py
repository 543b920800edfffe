"""Make runs from Python. The commands call the same functions."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Unpack

import msgspec
from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.plan import values
from droidbench.plan.checkout import commit
from droidbench.plan.plans import make_plan
from droidbench.plan.settings import SETTINGS, AnyPath, as_words
from droidbench.plan.settings import Settings as Settings
from droidbench.plan.toml_file import suggestion
from droidbench.prepare.ready import Ready, get_ready
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.plan import Kind, Plan
from droidbench.record.run import FORMAT
from droidbench.results import Run, load
from droidbench.session import resumption, sweep
from droidbench.workloads.given import as_files


def run(*models: AnyPath | Iterable[AnyPath], **settings: Unpack[Settings]) -> Run:
    """Benchmark models, as `droidbench run` does. A configuration that fails is a result, not an exception."""
    return start("run", models, settings)


def profile(*models: AnyPath | Iterable[AnyPath], **settings: Unpack[Settings]) -> Run:
    """Time each operator, as `droidbench profile` does."""
    return start("profile", models, settings)


def pipeline(*files: AnyPath | Iterable[AnyPath], **settings: Unpack[Settings]) -> Run:
    """Time each stage of a pipeline, as `droidbench pipeline` does."""
    return start("pipeline", files, settings)


def llm(*models: AnyPath | Iterable[AnyPath], **settings: Unpack[Settings]) -> Run:
    """Benchmark language models, as `droidbench llm` does."""
    return start("llm", models, settings)


def resume(folder: AnyPath, **settings: Unpack[Settings]) -> Run:
    """Complete a run that was cut short, or raise its `launches`, as `droidbench run --resume` does."""
    given, reporter = _split(settings)
    if settings.get("plan") or settings.get("out"):
        raise UsageError("--resume keeps the run's own plan and folder.", "Leave out --plan and --out.")
    resumption.resume(path := store.locate(folder), given, reporter)
    return _finished(path, reporter)


def inspect(model: AnyPath, *, params: AnyPath | None = None) -> dict[str, Any]:
    """A model's inputs, outputs, operators and precision, as `droidbench inspect --json` gives them."""
    from droidbench.runtimes import description
    from droidbench.runtimes.catalogue import model_path
    from droidbench.runtimes.models import read_model

    path = model_path(values.word(model, "the model's path"), Reporter())
    info = read_model(path, None if params is None else typed_path(values.word(params, "params")))
    return msgspec.json.decode(
        msgspec.json.encode({"format": FORMAT, **description.document(info)}), type=dict[str, Any]
    )


def start(kind: Kind, models: Iterable[object], settings: Settings) -> Run:
    given, reporter = _split(settings)
    plan, command = _planned(kind, models, given, _path(settings, "plan"))
    plan = replace(plan, label=plan.label or commit())
    return _finished(sweep.start(plan, command, _path(settings, "out"), reporter), reporter)


def demo(settings: Settings) -> Run:
    from droidbench.runtimes import samples

    given, reporter = _split(settings)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    axes = {
        "device": "local",
        "threads": [count for count in (1, 2, 4) if count <= max(cores, 2)],
        "power_mode": "no-bind",
    }
    plan = make_plan("run", [samples.model("mobilenet_v1.onnx")], {**axes, "cooldown": 0, **given})
    plan = replace(plan, models=(replace(plan.models[0], name="MobileNetV1 (random weights)"),))
    command = ["droidbench", "demo", *as_words(given)]
    return _finished(sweep.start(plan, command, _path(settings, "out"), reporter), reporter)


def rehearse(kind: Kind, models: Iterable[object], resumed: AnyPath | None, settings: Settings) -> Ready:
    """Get a run ready, and go no further."""
    given, reporter = _split(settings)
    if resumed is not None:
        return resumption.get_ready(load(resumed).record, given, reporter)
    return get_ready(*_planned(kind, models, given, _path(settings, "plan")), reporter)


def _path(settings: Settings, name: Literal["plan", "out"]) -> Path | None:
    return None if (path := settings.get(name)) is None else typed_path(values.word(path, f"--{name}"))


def _planned(
    kind: Kind, models: Iterable[object], given: dict[str, object], file: Path | None
) -> tuple[Plan, list[str]]:
    """The plan, and the command that makes the same one."""
    paths = values.words([path for each in models for path in values.items(each)], "a model's path")
    words = [
        *(f"./{path}" if path.startswith("-") else path for path in paths),
        *(["--plan", str(file)] if file else []),
    ]
    return make_plan(kind, paths, given, file), ["droidbench", kind, *words, *as_words(given)]


def _split(settings: Settings) -> tuple[dict[str, object], Reporter]:
    for name in settings:
        if name not in Settings.__annotations__:
            raise UsageError(f"There is no setting {name!r}.", suggestion(name, Settings.__annotations__))
    if not isinstance(samples := settings.get("samples"), str | os.PathLike | None):
        from droidbench.workloads.samples.saving import save_samples

        settings = settings | {"samples": save_samples(samples)}
    given: dict[str, object] = {
        name: values.items(value) if isinstance(value, Iterator) else value  # it is read more than once
        for name, value in settings.items()
        if name in SETTINGS
    }
    if given.get("input") is not None:
        given["input"] = as_files(given["input"])
    if settings.get("quiet"):
        return given, Reporter(yes=bool(settings.get("yes")))
    from droidbench.report.terminal.progress import TerminalReporter

    return given, TerminalReporter(yes=bool(settings.get("yes")))


def _finished(folder: Path, reporter: Reporter) -> Run:
    from droidbench.report.files.folder import write_summary

    finished = load(folder)
    with reporter.task("Writing the report"):
        write_summary(finished.analysis, folder, plots=not finished.record.header.plan.quick)
    return finished
