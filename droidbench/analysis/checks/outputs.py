"""Compare whole output tensors with a reference's. A sum or a mean would let a permuted output through."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from droidbench.record.launch import OutputCheck
from droidbench.record.model import QUANTISED, ModelInfo

Tensor = tuple[str, NDArray[Any]]


class _Tolerance(NamedTuple):
    name: str
    rounding: float  # of each element's own size, which is forgiven first
    overall: float  # the error's norm, as a share of the reference's spread about its mean
    single: float  # the worst element's error, as a share of the reference's range


class _Difference(NamedTuple):
    may_be_rounding: bool
    message: str


# A permuted tensor has an overall error of about 1.4, and a constant one of 1 or more.
_FP32 = _Tolerance("fp32", 1e-5, 0.005, 0.02)
_FP16 = _Tolerance("fp16", 4e-3, 0.1, 0.35)
_QUANTISED = _Tolerance("a quantised model", 4e-3, 0.2, 0.5)
_GARBAGE = 0.6  # an overall error that no rounding of quantised values explains
_QUANTISED_STEPS = 2  # forgiven in each element of a quantised output
# After these, a rounding error reorders or replaces whole rows.
_UNSTABLE = re.compile(r"nms|non_?max_?suppression|detection|top_?k|argsort|proposal|nonzero|random|multinomial", re.I)
_GIVES_INDEXES = re.compile(r"arg_?(max|min)", re.I)


def _tolerance(precisions: Iterable[str | None]) -> _Tolerance:
    """That of the coarsest. A GPU computes a quantised model in floats, and so rounds it otherwise than the CPU."""
    given = set(precisions)
    return _QUANTISED if given.intersection(QUANTISED) else _FP16 if "fp16" in given else _FP32


def _errors(ours: NDArray[Any], reference: NDArray[Any], tolerance: _Tolerance) -> tuple[float, float]:
    steps = _QUANTISED_STEPS * (reference.dtype.kind != "f")
    ours, reference = (each.astype(np.float64).ravel() for each in (ours, reference))
    finite = np.isfinite(reference)
    if not np.array_equal(ours[~finite], reference[~finite], equal_nan=True) or not np.isfinite(ours[finite]).all():
        return np.inf, np.inf
    ours, reference = ours[finite], reference[finite]
    excess = np.maximum(np.abs(ours - reference) - steps - tolerance.rounding * np.abs(reference), 0)
    if not excess.any():
        return 0, 0
    # A tensor that is constant, or has few elements, has no spread to speak of: its size stands in.
    size = max(float(np.abs(reference).max()), tolerance.rounding)
    floor = size if reference.size < 8 or not np.ptp(reference) else 0
    spread, span = max(float(reference.std()), floor), max(float(np.ptp(reference)), floor)
    return float(np.sqrt(np.mean(excess**2))) / spread, float(excess.max()) / span


def _cosine_text(ours: NDArray[Any], theirs: NDArray[Any]) -> str:
    ours, theirs = (each.astype(np.float64).ravel() for each in (ours, theirs))
    cosine = ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs))
    return f" (cosine {cosine:.3f})" if ours.size > 1 and np.isfinite(cosine) else ""


def _is_list(tensors: Sequence[Tensor], info: ModelInfo) -> bool:
    """Whether the outputs are chosen from candidates. Each step of a pipeline that chooses gives indexes or counts."""
    has_indexes = any(array.dtype.kind in "iu" and array.itemsize > 2 for _, array in tensors)
    return (info.format == "pipeline" and has_indexes) or any(map(_UNSTABLE.search, info.operators))


def _compare(
    pairs: Sequence[tuple[Tensor, Tensor]], tolerance: _Tolerance, info: ModelInfo, whose: str
) -> Iterator[tuple[float, _Difference | None]]:
    """For each pair, the overall error and what is to be said of it."""
    is_list = _is_list([theirs for _, theirs in pairs], info)
    gives_indexes = any(map(_GIVES_INDEXES.search, info.operators))
    for (name, ours), (_, theirs) in pairs:
        is_float = theirs.dtype.kind == "f"
        are_levels = theirs.dtype.kind in "iu" and theirs.itemsize <= 2 and not gives_indexes  # quantised, or pixels
        # Runtimes disagree on dimensions of 1, which move no element.
        if ours.squeeze().shape != theirs.squeeze().shape:
            message = f"Output {name} has the shape {ours.shape}; {whose}, {theirs.shape}."
            yield 0, _Difference(is_list or not (is_float or are_levels), message)
            continue
        with np.errstate(all="ignore"):
            overall, single = _errors(ours, theirs, tolerance) if is_float or are_levels else (0, 0)
            is_garbage = are_levels and overall > _GARBAGE
            is_measured = is_float or is_garbage or (are_levels and tolerance is _QUANTISED)
            if is_measured and not (overall <= tolerance.overall and single <= tolerance.single):
                by = f"by {overall:.1%} overall and {single:.1%} at worst" if overall < np.inf else "in NaN or infinity"
                allowed = f"{tolerance.name} may differ by {tolerance.overall:.1%} and {tolerance.single:.0%}"
                message = f"Output {name} differs from {whose} {by}{_cosine_text(ours, theirs)}; {allowed}."
                yield overall, _Difference(is_list or not (is_float or is_garbage), message)
            elif not is_measured and (count := np.count_nonzero(ours.ravel() != theirs.ravel())):  # near is not equal
                yield 0, _Difference(True, f"Output {name} differs from {whose} in {count:,} of its elements.")
            else:
                yield overall, None


def check_outputs(
    ours: Sequence[Tensor],
    reference: Sequence[Tensor],
    precision: str | None,
    info: ModelInfo,
    whose: str = "the CPU's",
) -> OutputCheck:
    """For two runs of one model, which must agree."""
    if not ours or len(ours) != len(reference):
        message = f"It gave {len(ours)} outputs, and {whose} are {len(reference)}."
        return OutputCheck(verdict="wrong" if ours else "unchecked", message=message)
    tolerance = _tolerance([precision, info.precision])
    found = list(_compare(list(zip(ours, reference, strict=True)), tolerance, info, whose))
    worst = max(overall for overall, _ in found)
    error = worst if worst < np.inf else None
    if not (differences := [difference for _, difference in found if difference]):
        return OutputCheck(verdict="match", message=f"Every output matches {whose}.", error=error)
    may_be_rounding, message = min(differences, key=lambda each: each.may_be_rounding)
    if may_be_rounding:
        message += " Rounding can change integers and lists of detections, so check it on real data."
    return OutputCheck(verdict="doubtful" if may_be_rounding else "wrong", message=message, error=error)


def _form(tensor: Tensor) -> tuple[tuple[int, ...], bool]:
    return tensor[1].squeeze().shape, tensor[1].dtype.kind == "f"


def _counterparts(ours: Sequence[Tensor], theirs: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Two models' outputs of one shape and kind. Converters rename and reorder them, and exports add some."""
    by_name = dict(theirs) if len(dict(theirs)) == len(theirs) else {}
    named = [((name, array), (name, by_name[name])) for name, array in ours if name in by_name]
    in_order = list(zip(sorted(ours, key=_form), sorted(theirs, key=_form), strict=False))
    candidates = [named, in_order] if len(ours) == len(theirs) else [named]
    fitting = [pairs for pairs in candidates if all(_form(left) == _form(right) for left, right in pairs)]
    return max(fitting, key=len, default=[])


def compare_models(
    ours: Sequence[Tensor], theirs: Sequence[Tensor], precisions: Iterable[str | None], info: ModelInfo, other: str
) -> OutputCheck:
    """For two models on one input. Different networks may differ, so the verdict is never `wrong`."""
    if not (pairs := _counterparts(ours, theirs)):
        return OutputCheck(verdict="unchecked", message=f"Its outputs differ from those of {other} in shape or type.")
    found = _compare(pairs, _tolerance([*precisions, info.precision]), info, f"that of {other}")
    if differences := [(overall, difference.message) for overall, difference in found if difference]:
        return OutputCheck(verdict="doubtful", message=max(differences)[1])
    return OutputCheck(verdict="match", message=f"Its outputs match those of {other}.")
