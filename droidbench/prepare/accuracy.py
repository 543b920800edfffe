"""A case's untimed launch over the samples, and the reference's that it is held to."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from droidbench.errors import Failed, Unavailable, Unsupported, UsageError
from droidbench.prepare import layout
from droidbench.prepare.builds import Builds
from droidbench.prepare.files import make_launchable
from droidbench.prepare.launchable import Launchable
from droidbench.prepare.models import Model
from droidbench.prepare.samples import Yardstick
from droidbench.programs.base import JobInput
from droidbench.progress import Reporter
from droidbench.record.backends import CPU
from droidbench.record.base import Notice
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec
from droidbench.record.run import Artifact
from droidbench.runtimes.runner import Runner
from droidbench.workloads.samples.feed import pack
from droidbench.workloads.samples.fitting import Recipe
from droidbench.workloads.samples.folder import Sample, SampleSet, read_folder
from droidbench.workloads.samples.saving import save_samples

_DRAWS = ("random", "multinomial", "bernoulli", "gaussian_random", "uniform_random")


@dataclass(frozen=True)
class Trial:
    own: Launchable
    reference: Launchable
    artifacts: tuple[Artifact, ...]
    notices: tuple[Notice, ...]


def make_trial(
    model: Model, yardstick: Yardstick, timed: Launchable, on_cpu: Launchable | str, builds: Builds
) -> Trial:
    """`on_cpu` is the case's own model on the CPU, or why it has no such form."""
    samples = yardstick.samples or _timed_input(timed)
    recipe = yardstick.recipe_at(timed.info, timed.configuration.input_shapes or ())
    reference = reference_for(*yardstick.reference, timed, builds) if yardstick.reference else on_cpu
    if isinstance(reference, str):
        raise UsageError(f"{model.info.name} cannot be its own reference. {reference}", "Or give --reference MODEL.")
    try:
        (own, own_notices), (other, its_notices) = (_fed(each, samples, recipe, builds) for each in (timed, reference))
    except UsageError:
        if yardstick.samples:
            raise
        raise UsageError(
            f"The reference {reference.info.name} cannot take the input of {model.info.name}.",
            "`droidbench inspect` shows their inputs. Give --samples that suit both.",
        ) from None
    artifacts = [samples.artifact] if yardstick.samples else []
    artifacts += [replace(each, role="reference") for each in layout.model_artifacts(other.info) if yardstick.reference]
    notices = (*own_notices, *its_notices, *_caveats(model, yardstick, builds))
    return Trial(own, other, tuple(artifacts), tuple(dict.fromkeys(notices)))


def _caveats(model: Model, yardstick: Yardstick, builds: Builds) -> Iterator[Notice]:
    if not yardstick.samples:
        what = "the one input of --input" if len(model.data) == len(model.info.inputs) else "one made-up input"
        yield Notice("no_samples", f"The accuracy rests on {what}. Give real ones with --samples.")
    if drawn := next((kind for kind in model.info.operators if kind.lower().startswith(_DRAWS)), None):
        message = f"The model draws random numbers ({drawn}), so even the reference may not agree with itself."
        yield Notice("accuracy_partial", message)
    if yardstick.reference:
        return
    plan, cure = builds.plan, "Name the original with --reference."
    if len(plan.models) > 1 or plan.baseline or plan.models[0].baseline:
        yield Notice("no_reference", f"Each model is held to itself on the CPU, and not to the others. {cure}")
    elif all(
        each.runs_on is CPU and each.precision == (model.info.precision or "fp32") for each in model.configurations
    ):
        message = "The model ran on the CPU and is held to itself there, which cannot show what a conversion has cost."
        yield Notice("no_reference", f"{message} {cure}")


def _timed_input(timed: Launchable) -> SampleSet:
    arrays = {
        name: np.fromfile(place.bundle.files[0].source, fed.dtype).reshape(fed.shape)
        for tensor, (fed, place) in zip(timed.info.inputs, timed.inputs, strict=True)
        if place and place.bundle
        for name in [min(tensor.names, key=lambda name: (len(name), name))]
    }
    for tensor, name in zip(timed.info.inputs, arrays, strict=True):
        arrays[name] = tensor.real(arrays[name]) if tensor.scale else arrays[name]
    found = read_folder(save_samples([arrays]), Reporter())
    return SampleSet(tuple(Sample("the timed input", each.path, each.size) for each in found.samples), found.artifact)


def _fed(
    launchable: Launchable, samples: SampleSet, recipe: Recipe, builds: Builds
) -> tuple[Launchable, tuple[Notice, ...]]:
    info, key = launchable.info, (samples.artifact.sha256, recipe.size, id(recipe.given))
    feed = builds.once(("feed", info.inputs, *key), lambda: pack(samples, info, recipe, builds.reporter))
    if (asked := launchable.configuration).runs_on.needs_fixed_shapes and feed.largest != asked.input_shapes:
        if not feed.has_one_shape:
            message = f"{asked.runs_on.title} runs a model at one shape, and the samples have several."
            raise Unsupported(message, "Pad or resize them to one, as your app would have to.")
        unfed, at_theirs = Model(ModelSpec(path=info.path), info, {}, ()), replace(asked, input_shapes=feed.largest)
        launchable = make_launchable(unfed, at_theirs, launchable.build, launchable.device, builds)
    place = builds.once(("place", feed.file), lambda: layout.single(Path(feed.file)))
    names = builds.once(("names", samples.artifact.sha256), lambda: tuple(each.name for each in samples.samples))
    inputs = tuple(
        (JobInput(name=tensor.name, dtype=tensor.dtype or "float32", shape=shape), None)
        for tensor, shape in zip(info.inputs, feed.largest, strict=True)
    )
    fed = dataclasses.replace(launchable, inputs=inputs, more_inputs=(), audio=None, samples=place, sample_names=names)
    return fed, feed.notices


def reference_for(spec: ModelSpec, info: ModelInfo, timed: Launchable, builds: Builds, threads: int = 1) -> Launchable:
    """The device's CPU, at the model's own precision."""
    plan, device = builds.plan, timed.device
    if (signature := timed.info.signature) and any(each.name == signature for each in info.signatures):
        info = info.with_signature(signature)
    asked = Configuration(
        model=info.name, runtime=info.runtime, program=Runner.name, abi=timed.configuration.abi, backend=CPU.name,
        threads=threads, power_mode="high", precision=info.precision or "fp32",
        prompt_tokens=timed.configuration.prompt_tokens, new_tokens=timed.configuration.new_tokens,
    )  # fmt: skip
    if plan.binary and info.runtime != timed.configuration.runtime:  # a runner has one engine
        reporter = builds.reporter
        builds = builds.once("reference", lambda: Builds(replace(plan, binary=None), Runner(), reporter))
    try:
        Runner().check(asked, info)
        if not isinstance((build := builds.placed(device, asked, Runner(), profile=False)).program, Runner):
            raise Unavailable("No runner can be had for it.", " ".join(each.message for each in build.notices))
        return make_launchable(Model(spec, info, {}, ()), asked, build, device, builds)
    except Failed as error:
        raise Failed(error.cause, f"The reference {info.name} failed. {error.message}", error.hint, error.log) from None
    except (Unavailable, Unsupported) as error:
        raise Unavailable(f"The reference {info.name} cannot run. {error.message}", error.hint) from None
