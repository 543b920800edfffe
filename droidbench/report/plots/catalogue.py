"""Which plots a summary has data for. Each kind is capped, so that a sweep of hundreds stays legible and quick."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, zip_longest

from matplotlib.figure import Figure

from droidbench.analysis import labels
from droidbench.analysis.checks.conditions import readings
from droidbench.analysis.operators import total_ms
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.timing import measurements
from droidbench.record.metrics import LATENCY
from droidbench.report import colours
from droidbench.report.plots import accuracy, bars, dimensions, flame, heat, layers, rounds, scaling, tokens
from droidbench.report.plots.style import PALETTE, styled
from droidbench.report.tables import profile_tables
from droidbench.report.tables.table import MOST_ROWS
from droidbench.text import count_of

_FIGURES = 4  # of a tall kind; twice as many of a short one
_STRIPS, _ROWS = 6, 24  # in one figure
_RACK = 4  # over twice as many phones are shown together, with this many as examples

# What a figure shows, how to draw it, and the result that it belongs to, if only one. A ranking's is its first.
Found = Iterator[tuple[str, Callable[[], Figure], Result | None]]


@dataclass(frozen=True)
class Plot:
    name: str  # the kind, and after the first of a kind, a number
    kind: str
    title: str
    drawer: Callable[[], Figure]
    result: Result | None

    def draw(self) -> Figure:
        with styled():
            return self.drawer()


def _featured(summary: Summary, wanted: Callable[[Result], object], most: int) -> tuple[list[Result], str]:
    """The best of each ranking, and words that say so if some are left out."""
    groups = [[result for result in ranking.results if wanted(result)] for ranking in summary.rankings]
    by_rank = [result.id for rank in zip_longest(*groups) for result in rank if result]
    chosen = set(by_rank[:most])
    note = f", {most} leading of {len(by_rank)}" if len(by_rank) > most else ""
    return [result for group in groups for result in group if result.id in chosen], note


def _is_rack(summary: Summary) -> bool:
    return len(summary.devices) > 2 * _RACK


def _is_large(summary: Summary) -> bool:
    """So that any plot of single results or rankings is a mere example."""
    return _is_rack(summary) or len(summary.results) > MOST_ROWS


def _has_rounds(result: Result) -> bool:
    return any(each.rounds_ms for each in measurements(result.launches))


def _ranking(summary: Summary) -> Found:
    rows = _ROWS if len(summary.rankings) == 1 else _ROWS // 2
    for ranking in summary.rankings:
        if len(usable := [result for result in ranking.results if result.competes]) > 1:
            title = ranking.heading + (f", best {rows} of {len(usable)}" if len(usable) > rows else "")
            yield title, partial(bars.ranking, usable[:rows], title), None


def _rounds(summary: Summary) -> Found:
    results, note = _featured(summary, _has_rounds, _RACK if _is_large(summary) else _FIGURES * _STRIPS)
    pages = -(-len(results) // _STRIPS)
    for page in range(pages):
        title = f"Every round{note}" + (f" ({page + 1}/{pages})" if pages > 1 else "")
        shown = results[page * len(results) // pages : (page + 1) * len(results) // pages]
        yield title, partial(rounds.strips, shown, title), None


def _distributions(summary: Summary) -> Found:
    results, note = _featured(summary, _has_rounds, 2 * _RACK if _is_large(summary) else _ROWS)
    if results:
        title = f"Distribution of measured rounds{note}"
        yield title, partial(rounds.distributions, results, title), None


def _scaling(summary: Summary, axis: str, name: str, draw: Callable[[scaling.Series, str], Figure]) -> Found:
    for ranking in summary.rankings:
        lines = scaling.series([result for result in ranking.results if result.usable], axis)
        swept = [key for key, line in lines.items() if len(line) > 1]
        if swept:
            kept = swept[: len(PALETTE)]
            if axis == "threads":
                kept += [key for key, line in lines.items() if len(line) == 1][: min(len(PALETTE) - len(kept), 2)]
            note = f", best {len(PALETTE)} of {len(swept)}" if len(swept) > len(PALETTE) else ""
            title = f"{name}: {ranking.subject}{note}"
            yield title, partial(draw, {key: lines[key] for key in kept}, title), ranking.results[0]


def _sides(entries: Sequence[tuple[str, str | None, Result]], name: str) -> Found:
    """`entries` give each result's subject, and its value on the axis."""
    groups: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    for subject, value, result in entries:
        if value and result.competes:
            held = groups[subject].setdefault(value, result)
            groups[subject][value] = min(held, result, key=lambda each: each.score.cost)
    shown: dict[str, dict[str, Result]] = {}
    contests = {subject: group for subject, group in groups.items() if len(group) > 1}
    rows = _ROWS // 3 if len(entries) > MOST_ROWS else _ROWS
    for subject, group in contests.items():
        if sum(map(len, shown.values())) < rows:
            shown[subject] = dict(sorted(group.items(), key=lambda entry: entry[1].score.cost)[: 2 * _ROWS])
    if shown:
        title = f"The best of each {name}" + (
            f", first {len(shown)} of {len(contests)}" if len(shown) < len(contests) else ""
        )
        yield title, partial(bars.side_by_side, shown, title), None


def _settings(summary: Summary, axis: str) -> Found:
    entries = [
        (ranking.subject, labels.AXES[axis](result.configuration), result)
        for ranking in summary.rankings
        for result in ranking.results
    ]
    return _sides(entries, axis.replace("_", " "))


def _phones(summary: Summary) -> Found:
    phones = labels.device_names(summary.devices)
    if len(phones) < 2:
        return iter(())
    entries = [
        (labels.model_text(each.configuration, True), phones.get(each.case.device_id), each) for each in summary.results
    ]
    return _sides(entries, "phone")


def _heat(summary: Summary) -> Found:
    phones = labels.device_names(summary.devices)
    places: defaultdict[tuple[str | None, str | None], list[Result]] = defaultdict(list)
    for result in sorted(summary.results, key=lambda result: not any(each.throttled for each in result.launches)):
        places[result.case.device_id, result.run].append(result)
    launched = {
        place: [each for result in results for each in result.launches if each.started is not None]
        for place, results in places.items()
    }
    known = {
        place: launches
        for place, launches in launched.items()
        if len(launches) > 1 and any(heat.has_temperature(e) or heat.has_clocks(e) for e in readings(launches))
    }
    if known and _is_rack(summary):
        title = f"Heat and clocks: {count_of(len(known), 'phone')}"
        yield title, partial(heat.of_rack, list(known.values()), title), None
    for (device_id, run), launches in known.items():
        if not _is_rack(summary) or any(each.throttled for each in launches):
            results = places[device_id, run]
            title = f"Heat and clocks: {phones.get(device_id, device_id)}" + (f", {run}" if run else "")
            yield title, partial(heat.over_run, results, title), None


def _each(summary: Summary, name: str, wanted: Callable[[Result], object], draw: Callable[[Result], Figure]) -> Found:
    for result in _featured(summary, wanted, 2 * _FIGURES)[0]:
        yield f"{name}: {result.name}", partial(draw, result), result


def _is_nested(result: Result) -> bool:
    if any(stage.layer_ms is not None for stage in result.stages):  # an imported summary names no parents
        return False
    return bool(result.stages) and (
        not profile_tables.is_flat(result) or result.header.plan.kind in ("pipeline", "timing")
    )


def _layers(summary: Summary) -> Found:
    shown = _featured(summary, lambda r: total_ms(r.ops), 2 * _FIGURES)[0]
    fills = colours.of_parts(map(layers.costs, shown))
    return ((f"Layers: {result.name}", partial(layers.layers, result, fills), result) for result in shown)


def _stages(summary: Summary, fills: Mapping[str, str]) -> Found:
    most = 2 * _RACK if _is_large(summary) else _ROWS
    results, note = _featured(summary, lambda r: profile_tables.is_flat(r) and any(s.mean_ms for s in r.stages), most)
    if results:
        yield f"Stages of a round{note}", partial(bars.stages, results, fills, f"Stages of a round{note}"), None


def plots(summary: Summary) -> list[Plot]:
    staged = [*_featured(summary, _is_nested, 2 * _FIGURES)[0], *summary.results[: 4 * _ROWS]]
    fills = colours.of_parts(flame.costs(result.stages) for result in staged if result.stages)
    figures, short = (1, 1) if len(summary.results) > MOST_ROWS else (_FIGURES, 2 * _FIGURES)
    kinds: dict[str, Found] = {
        "latency" if summary.metric is LATENCY else "ranking": islice(_ranking(summary), figures),
        "accuracy": islice(accuracy.found(summary), figures),
        "threads": islice(_scaling(summary, "threads", "Threads", scaling.threads), short),
        "batches": islice(_scaling(summary, "batch", "Batches", scaling.batches), short),
        "dimension": islice(dimensions.by_dimension(summary), figures),
        "prompts": islice(tokens.by_prompt(summary), figures),
        "tokens": islice(tokens.by_token(summary), figures),
        "backends": _settings(summary, "backend"),
        "power-modes": _settings(summary, "power_mode"),
        "phones": _phones(summary),
        "rounds": _rounds(summary),
        "distributions": _distributions(summary),
        "decoding": _each(summary, "Decode rate", heat.decode_rates, heat.decoding),
        "sustained": _each(summary, "Over time", heat.long_launch, heat.sustained),
        "heat": islice(_heat(summary), 2 * _FIGURES),
        "layers": _layers(summary),
        "stages": _stages(summary, fills),
        "flame": _each(summary, "Stages", _is_nested, lambda r: flame.figure(r.stages, r.name, fills)),
    }
    if len(summary.results) > MOST_ROWS:  # a few of thousands would show nothing that `rounds` and the tables do not
        del kinds["distributions"], kinds["stages"]
    return [
        Plot(kind if number == 1 else f"{kind}-{number}", kind, title, drawer, result)
        for kind, found in kinds.items()
        for number, (title, drawer, result) in enumerate(found, 1)
    ]
