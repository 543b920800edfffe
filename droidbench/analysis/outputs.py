"""Compare whole output tensors with a reference's. A sum or a mean would let a permuted output through."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from droidbench.record.launch import OutputCheck
from droidbench.record.model import ModelInfo

Tensor = tuple[str, NDArray[Any]]


class _Tolerance(NamedTuple):
    rounding: float  # of each element's own size, which is forgiven first
    overall: float  # the error's norm, as a share of the reference's spread about its mean
    single: float  # the worst element's error, as a share of the reference's range


# A permuted tensor has an overall error of about 1.4.
_TOLERANCES = {
    "fp32": _Tolerance(1e-5, 0.005, 0.02),
    "fp16": _Tolerance(4e-3, 0.1, 0.35),
    "int8": _Tolerance(4e-3, 0.2, 0.5),
}
# After these, a rounding error reorders or replaces whole rows.
_UNSTABLE = re.compile(r"nms|non_?max_?suppression|detection|top_?k|argsort|proposal|nonzero|random|multinomial", re.I)


def _errors(ours: NDArray[Any], reference: NDArray[Any], tolerance: _Tolerance) -> tuple[float, float]:
    ours, reference = (each.astype(np.float64).ravel() for each in (ours, reference))
    finite = np.isfinite(reference)
    if not np.array_equal(ours[~finite], reference[~finite], equal_nan=True) or not np.isfinite(ours[finite]).all():
        return np.inf, np.inf
    ours, reference = ours[finite], reference[finite]
    excess = np.maximum(np.abs(ours - reference) - tolerance.rounding * np.abs(reference), 0)
    if not excess.any():
        return 0, 0
    # A tensor that is constant, or has few elements, has no spread to speak of: its size stands in.
    size = max(float(np.abs(reference).max()), tolerance.rounding)
    floor = size if reference.size < 8 or not np.ptp(reference) else 0
    spread, span = max(float(reference.std()), floor), max(float(np.ptp(reference)), floor)
    return float(np.sqrt(np.mean(excess**2))) / spread, float(excess.max()) / span


def check_outputs(
    ours: Sequence[Tensor], reference: Sequence[Tensor], precision: str | None, info: ModelInfo
) -> OutputCheck:
    if not ours or len(ours) != len(reference):
        message = f"It gave {len(ours)} outputs, and the CPU {len(reference)}."
        return OutputCheck(verdict="wrong" if ours else "unchecked", message=message)
    tolerance = _TOLERANCES.get(precision or "fp32", _TOLERANCES["fp32"])
    is_list = info.format == "pipeline" or any(map(_UNSTABLE.search, info.operators))
    worst, differences = 0.0, []
    for (name, tensor), (_, expected) in zip(ours, reference, strict=True):
        only_warns = is_list or expected.dtype.kind != "f"
        # Runtimes disagree on dimensions of 1, which move no element.
        if tensor.squeeze().shape != expected.squeeze().shape:
            differences.append(
                (only_warns, f"Output {name} has the shape {tensor.shape}; the CPU's, {expected.shape}.")
            )
            continue
        if expected.dtype.kind != "f" and info.precision != "int8":  # indexes and counts: near is not equal
            if count := np.count_nonzero(tensor.ravel() != expected.ravel()):
                differences.append((True, f"Output {name} differs from the CPU's in {count:,} of its elements."))
            continue
        with np.errstate(all="ignore"):
            overall, single = _errors(tensor, expected, tolerance)
        worst = max(worst, overall)
        if not (overall <= tolerance.overall and single <= tolerance.single):
            by = f"by {overall:.1%} overall and {single:.1%} at worst" if overall < np.inf else "in NaN or infinity"
            allowed = f"{precision or 'fp32'} may differ by {tolerance.overall:.1%} and {tolerance.single:.0%}"
            differences.append((only_warns, f"Output {name} differs from the CPU's {by}; {allowed}."))
    error = worst if worst < np.inf else None
    if not differences:
        return OutputCheck(verdict="match", message="Every output matches the CPU's.", error=error)
    only_warns, message = min(differences, key=lambda each: each[0])
    if only_warns:
        message += " Rounding can change integers and lists of detections, so check it on real data."
    return OutputCheck(verdict="doubtful" if only_warns else "wrong", message=message, error=error)
