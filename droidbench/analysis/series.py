"""Sort results into the few series that plots colour by, once for a whole report."""

from collections.abc import Callable, Sequence

from droidbench.analysis import labels
from droidbench.analysis.result import Result, Series
from droidbench.record.backends import BACKENDS, CPU
from droidbench.record.plan import AXES

MOST_SERIES = 7  # as many colours as everyone can tell apart
# Plots draw a line along these, so one series spans their values.
_ALONG = ("threads", *(name for name, axis in AXES.items() if axis.sizes_inputs))


def _of_axis(axis: str) -> Callable[[Result], str | None]:
    return lambda result: labels.AXES[axis](result.configuration)


def _facets(groups: Sequence[Sequence[Result]]) -> list[Callable[[Result], str | None]]:
    """What rivals differ in, the most telling first."""
    varying = labels.telling_axes([result.configuration for group in groups for result in group])
    axes = dict.fromkeys(axis for axis in ("runtime", "precision", *varying) if axis in varying)
    facets = [lambda r: r.run, lambda r: r.configuration.model, *(_of_axis(it) for it in axes if it not in _ALONG)]
    return [facet for facet in facets if any(len(set(map(facet, group))) > 1 for group in groups)]


def _numbers(keys: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
    """A backend's first series has the backend's own number, so that its colour is the same in every report."""
    own = {name: number for number, name in enumerate(BACKENDS) if number < MOST_SERIES}
    numbers = {key: own.pop(key[0]) for key in keys if key[0] in own}
    free = [number for number in range(MOST_SERIES) if number not in numbers.values()]
    return numbers | dict(zip((key for key in keys if key not in numbers), free, strict=False))


def series_of(groups: Sequence[Sequence[Result]]) -> dict[str, Series]:
    """By id, for the results that ran. `groups` are the rivals. Backends come apart first, then whatever else fits."""
    groups = [[result for result in group if result.launches] for group in groups]
    results = [result for group in groups for result in group]
    keys: list[tuple[str, ...]] = [(result.configuration.backend or CPU.name,) for result in results]
    for facet in _facets(groups):
        finer = [(*key, facet(result) or "") for key, result in zip(keys, results, strict=True)]
        if len(set(keys)) < len(set(finer)) <= MOST_SERIES:
            keys = finer
    models = [result.configuration.model or "" for result in results]
    if len(set(keys)) == 1 < len(set(models)) <= MOST_SERIES:  # with nothing else to tell, colours tell the models
        keys = [(*key, model) for key, model in zip(keys, models, strict=True)]
    distinct, known = list(dict.fromkeys(keys)), {result.configuration.backend for result in results}
    crowded = distinct[MOST_SERIES - 1 :] if len(distinct) > MOST_SERIES else []
    numbers = _numbers([key for key in distinct if key not in crowded])
    rest = Series("other backends", min({*range(MOST_SERIES)} - {*numbers.values()}, default=0))

    def name(key: tuple[str, ...]) -> str:
        return ", ".join(filter(None, key[len(known) == 1 :])) or (key[0] if any(known) else "measured")

    found = {key: Series(name(key), number) for key, number in numbers.items()}
    return {result.id: found.get(key, rest) for result, key in zip(results, keys, strict=True)}
