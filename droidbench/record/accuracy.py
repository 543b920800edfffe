"""How near a configuration's outputs came to the reference's."""

from droidbench.record.base import Frozen


class Accuracy(Frozen, frozen=True, kw_only=True):
    """Each figure is that of the worst output. None: no output gives it, or the outputs could not be compared."""

    reference: str  # the model's name
    samples: int
    cosine_mean: float | None = None
    cosine_min: float | None = None
    max_abs_error: float | None = None
    top1_agreement: float | None = None
    worst_output: str | None = None  # these two gave cosine_min
    worst_sample: str | None = None
