"""Fit a cure to what was tried. Cures come from logs, which do not show that, and make one suggestion a sentence."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from droidbench.analysis.labels import shapes_text
from droidbench.errors import GIVE_A_SHAPE
from droidbench.record.backends import BACKENDS
from droidbench.record.base import RUNTIME_TITLES, Failure, Notice
from droidbench.record.run import Case, Header

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`])")


def _misfits(case: Case, header: Header) -> list[str]:
    """The words that show a sentence to be for somebody else."""
    asked, plan, spec = case.configuration, header.plan, header.spec_of(case.configuration.model)
    model = next((each for each in header.models if each.name == asked.model), None)
    was_launched = plan.kind not in ("import", "timing")
    signs = {
        f"--backend {asked.backend}": asked.backend,
        "--precision fp32": asked.precision not in (None, "fp16") or not asked.runs_on.other_precision,
        f"--power-mode {asked.power_mode}": asked.power_mode,
        f"--program {asked.program}": asked.program,
        **{title: asked.runtime not in (None, name) for name, title in RUNTIME_TITLES.items()},
        **{f"{each.title} kernel": asked.backend not in (None, name) for name, each in BACKENDS.items()},
        "smaller --batch": (asked.batch or 1) == 1,
        "smaller --input-shape": was_launched and not (spec and spec.input_shapes),
        "with fixed shapes": model and model.inputs and all(it.shape and -1 not in it.shape for it in model.inputs),
        "Check --option": not asked.options,
        "given by --binary": was_launched and not plan.binary,
        "that --binary is": was_launched and (not plan.binary or plan.command),
        "use --command": was_launched and (plan.round_pattern or not plan.binary),
        "`droidbench inspect`": model and model.format == "opaque",
        "real data with --input": spec and spec.inputs,
        "adb logcat": case.device_id == "local",
        "the phone's other apps": case.device_id == "local",
        "build for Android": case.device_id == "local",
    }
    return [words for words, is_so in signs.items() if is_so]


def _for_a_shape(case: Case, header: Header) -> str:
    asked = case.configuration
    spec, shapes = header.spec_of(asked.model), "" if asked.vary else shapes_text(asked.input_shapes)
    if (spec and (spec.input_shapes or spec.inputs)) or asked.dims or asked.vary or header.plan.samples:
        return (
            f"The model does not take the inputs that were given{f' ({shapes})' * bool(shapes)}. Many take only "
            "certain sizes, such as multiples of 32, so use those that it was exported for."
        )
    model = next((each for each in header.models if each.name == case.configuration.model), None)
    if model and model.inputs and all(each.shape is not None and -1 not in each.shape for each in model.inputs):
        return "The model's shapes are fixed, so it may need real data: give that with --input, or export it again."
    return "Give --input-shape a shape for each input." if model and not model.inputs else GIVE_A_SHAPE


def _fitting(text: str, case: Case, header: Header, opening: str = "") -> str:
    """Only sentences with this opening may be dropped."""
    words = "|".join(map(re.escape, _misfits(case, header))) or "$^"
    misfit = re.compile(rf"(?s){opening}.*?(?:{words})(?![\w-])")
    return " ".join(sentence for sentence in _SENTENCE_END.split(text) if not misfit.match(sentence))


def fitted(failure: Failure, case: Case, header: Header) -> Failure:
    cure = failure.hint.replace(GIVE_A_SHAPE, _for_a_shape(case, header))
    return replace(failure, hint=_fitting(cure, case, header) or "Read the log." * bool(cure))


def fitted_warnings(notices: Iterable[Notice], case: Case, header: Header) -> list[Notice]:
    """A warning states facts too, so only what it says to try is judged."""
    return [
        replace(each, message=_fitting(each.message, case, header, "Try ")) if ". Try " in each.message else each
        for each in notices
    ]
