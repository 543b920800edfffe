"""Set a model's outputs against the reference's, a sample at a time, and keep only running totals."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from droidbench.record.accuracy import Accuracy
from droidbench.record.base import Notice
from droidbench.record.model import TensorInfo
from droidbench.text import shape_text

Array = NDArray[Any]
Outputs = Sequence[Array | None]  # None has no flat form

# An embedding has the shape of class scores, and only its name tells them apart.
_NOT_CLASSES = re.compile(r"embed|hidden|feat|pooler|state|latent|box|audio|wav|landmark", re.IGNORECASE)
_CLASSES = re.compile(r"logit|prob|softmax|class", re.IGNORECASE)


class _Incomparable(Exception):
    """Any figure would leave part of the outputs out, and so flatter the model."""


def _aligned(ours: Array, theirs: Array) -> Array | None:
    """In the reference's shape. Converters drop dimensions of 1, and move the channels."""
    moved = [np.moveaxis(ours, 1, -1), np.moveaxis(ours, -1, 1)] if ours.ndim == theirs.ndim > 2 else []
    fitting = (each for each in (ours, *moved) if each.squeeze().shape == theirs.squeeze().shape)
    return next((each.reshape(theirs.shape) for each in fitting), None)


def _are_indexes(tensor: TensorInfo, array: Array) -> bool:
    """Labels, ids and flags, which are equal or not, and never near."""
    return tensor.scale is None and (array.dtype.kind == "b" or (array.dtype.kind in "iu" and array.itemsize > 2))


def _class_axis(names: str, scores: Array) -> int | None:
    long = [axis for axis, size in enumerate(scores.shape) if size > 1]
    if not long or not scores.size or (long == [0] and scores.ndim > 1) or _NOT_CLASSES.search(names):
        return None
    for axis in (long[-1], 1) if scores.ndim > 1 else (0,):
        if axis in long and scores.min() >= 0 and np.allclose(scores.sum(axis), 1, atol=0.02):
            return axis
    if scores.ndim == 3:  # one row, or a row for each token
        return 2 if long == [2] or (long[-1] == 2 and _CLASSES.search(names)) else None
    return long[-1] if long in ([0], [1], [0, 1], [3]) else None


def _cosine(ours: Array, theirs: Array) -> float:
    """Nothing is like nothing, and unlike anything else."""
    if np.array_equal(ours, theirs):
        return 1.0
    # Not by BLAS, whose threads take longer to wake than this takes.
    both, mine, its = (float(np.einsum("i,i", *pair)) for pair in ((ours, theirs), (ours, ours), (theirs, theirs)))
    return max(-1.0, min(1.0, both / math.sqrt(mine) / math.sqrt(its))) if mine and its else 0.0


@dataclass
class _Pair:
    """One of our outputs, the reference's that answers to it, and their totals."""

    ours: int
    theirs: int
    are_indexes: bool
    class_axis: int | None
    classes: int
    cosine_sum: float = 0
    cosines: int = 0  # the samples in which it held any number
    cosine_min: float = math.inf
    worst_sample: str | None = None
    error: float = 0
    agreed: int = 0
    chosen: int = 0
    longest: int = 0


class Agreement:
    def __init__(self, ours: Sequence[TensorInfo], theirs: Sequence[TensorInfo], reference: str) -> None:
        """The tensors are in the order of the arrays that `add` gets."""
        self._ours, self._theirs, self._reference = ours, theirs, reference
        self._pairs: list[_Pair] = []
        self._notices: list[Notice] = []
        self._count, self._is_spoilt = 0, False

    def add(self, sample: str, ours: Outputs, theirs: Outputs) -> None:
        self._count += 1
        if self._is_spoilt:
            return
        try:
            with np.errstate(all="ignore"):
                self._pairs = self._pairs or self._paired(ours, theirs)
                for pair in self._pairs:
                    self._compare(pair, sample, np.asarray(ours[pair.ours]), np.asarray(theirs[pair.theirs]))
        except _Incomparable as why:
            code, message = why.args
            self._notices, self._is_spoilt = [Notice(code, f"On the sample {sample}, {message}")], True

    def _paired(self, ours: Outputs, theirs: Outputs) -> list[_Pair]:
        """By name, and then by shape: converters rename and reorder outputs."""
        left, right = ({i: array for i, array in enumerate(side) if array is not None} for side in (ours, theirs))
        pairs = []
        for by_name in (True, False):
            for i, array in list(left.items()):
                fitting = [
                    j
                    for j in right
                    if _aligned(array, right[j]) is not None
                    and _are_indexes(self._ours[i], array) == _are_indexes(self._theirs[j], right[j])
                    and (not by_name or self._ours[i].names & self._theirs[j].names)
                ]
                if fitting:
                    pairs.append(self._pair(i, fitting, left.pop(i), right.pop(fitting[0])))
        if not pairs or (left and right):
            mine, its = (
                ", ".join(
                    f"{tensors[i].name} ({array.dtype.name} {shape_text(array.shape)})" for i, array in side.items()
                )
                for tensors, side in ((self._ours, left), (self._theirs, right))
            )
            message = f"the outputs are {mine or 'no tensors'}, and those of {self._reference} are {its or 'none'}."
            raise _Incomparable("accuracy_unknown", message)
        unpaired = [each.name for i, each in enumerate(self._ours) if i in left or ours[i] is None]
        if unpaired := unpaired + [self._theirs[j].name for j in right]:
            self._partly(f"The accuracy leaves out {', '.join(unpaired)}, which is not a tensor in both models.")
        return pairs

    def _pair(self, i: int, fitting: list[int], ours: Array, theirs: Array) -> _Pair:
        mine, its = self._ours[i], self._theirs[fitting[0]]
        if len(fitting) > 1:
            self._partly(f"Output {mine.name} was set against {its.name} of {self._reference} by their order alone.")
        unscaled = [array.dtype.kind in "iu" and each.scale is None for each, array in ((mine, ours), (its, theirs))]
        if not (are_indexes := _are_indexes(mine, ours)) and any(unscaled) and ours.dtype != theirs.dtype:
            types = f"{ours.dtype.name}, and {theirs.dtype.name} in {self._reference}"
            raise _Incomparable("accuracy_unknown", f"output {mine.name} is {types}, with no scale to convert it by.")
        axis = None if are_indexes else _class_axis(" ".join(mine.names | its.names), its.real(theirs))
        return _Pair(i, fitting[0], are_indexes, axis, 0 if axis is None else theirs.shape[axis])

    def _partly(self, message: str) -> None:
        self._notices.append(Notice("accuracy_partial", message))

    def _compare(self, pair: _Pair, sample: str, given: Array, theirs: Array) -> None:
        name = self._ours[pair.ours].name
        if (ours := _aligned(given, theirs)) is None:
            shapes = f"{shape_text(given.shape)}, and {shape_text(theirs.shape)} in {self._reference}"
            raise _Incomparable("accuracy_unknown", f"output {name} is {shapes}.")
        if pair.are_indexes:
            pair.agreed, pair.chosen = pair.agreed + int(np.sum(ours == theirs)), pair.chosen + theirs.size
            return
        ours, theirs = self._ours[pair.ours].real(ours), self._theirs[pair.theirs].real(theirs)
        finite = self._finite(name, ours, theirs)
        if pair.class_axis is not None and theirs.shape[pair.class_axis :][:1] != (pair.classes,):
            pair.class_axis, pair.chosen = None, 0  # it is a length, since the number of classes never changes
        if pair.class_axis is not None:
            same = ours.argmax(pair.class_axis) == theirs.argmax(pair.class_axis)
            pair.agreed, pair.chosen = pair.agreed + int(np.sum(same)), pair.chosen + same.size
        ours, theirs = (each.ravel() if finite.all() else each[finite] for each in (ours, theirs))
        if not ours.size:
            return
        cosine = _cosine(ours, theirs)
        pair.cosine_sum, pair.cosines = pair.cosine_sum + cosine, pair.cosines + 1
        if cosine < pair.cosine_min:
            pair.cosine_min, pair.worst_sample = cosine, sample
        pair.error = max(pair.error, float(np.abs(ours - theirs).max(initial=0)))
        pair.longest = max(pair.longest, ours.size)

    def _finite(self, name: str, ours: Array, theirs: Array) -> Array:
        """Where both are numbers. Elsewhere they must be the same infinity, as masked scores are."""
        finite = np.asarray(np.isfinite(ours) & np.isfinite(theirs))
        if (unlike := ~finite & (ours != theirs)).any():
            if np.isfinite(theirs[unlike]).all():
                raise _Incomparable("wrong_output", f"output {name} holds NaN or infinity, unlike {self._reference}'s.")
            raise _Incomparable(
                "accuracy_unknown", f"the reference {self._reference} gives NaN or infinity for {name}."
            )
        return finite

    def result(self) -> Accuracy:
        pairs = [] if self._is_spoilt else self._pairs
        values = [pair for pair in pairs if pair.cosines]
        error = max((pair.error for pair in values), default=None)
        if error and all(pair.longest == pair.cosine_min == 1 for pair in values):
            values = []  # 0.01 in place of 0.99 would have a cosine of 1
        worst = min(values, key=lambda pair: pair.cosine_min, default=None)
        return Accuracy(
            reference=self._reference,
            samples=self._count,
            cosine_mean=min((pair.cosine_sum / pair.cosines for pair in values), default=None),
            cosine_min=worst.cosine_min if worst else None,
            max_abs_error=error,
            top1_agreement=min((pair.agreed / pair.chosen for pair in pairs if pair.chosen), default=None),
            worst_output=self._ours[worst.ours].name if worst else None,
            worst_sample=worst.worst_sample if worst else None,
        )

    def notices(self) -> Iterator[Notice]:
        yield from self._notices
        for pair in () if self._is_spoilt else self._pairs:
            name = self._ours[pair.ours].name
            if not (pair.cosines or pair.chosen):
                yield Notice("accuracy_partial", f"Output {name} is empty for every sample, so it shows nothing.")
            if pair.longest == 1:
                error = f"Its largest error is {pair.error:.3g}."
                yield Notice("accuracy_partial", f"Output {name} is one number, so cosine sees only its sign. {error}")
