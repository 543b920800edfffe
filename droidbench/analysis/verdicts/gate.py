"""New results against old ones, and whether any is a regression."""

import dataclasses
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from droidbench.analysis import labels
from droidbench.analysis.checks.handicaps import handicap
from droidbench.analysis.requests import request_text
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.scores import rescored
from droidbench.analysis.verdicts import budgets, looks
from droidbench.analysis.verdicts.changes import changes
from droidbench.analysis.verdicts.forecast import more_launches
from droidbench.analysis.verdicts.intervals import Difference, Interval, difference, exceeds
from droidbench.analysis.verdicts.twins import are_twins
from droidbench.record.metrics import METRICS
from droidbench.record.plan import AXES, FIRM_LAUNCHES, MIN_LAUNCHES
from droidbench.text import dims_text

Decision = Literal["pass", "regression", "undecided"]
FAILED, REGRESSION, UNDECIDED = 1, 3, 4  # exit statuses

_HELD = [name for name in AXES if name not in ("abi", "precision", "batch", "options")]  # those four are below
_FIELDS: dict[str, Callable[[Result], Hashable]] = {
    "axes": lambda r: (labels.settings(r.configuration, _HELD), r.items, dims_text(r.configuration.vary)),
    "request": request_text,
    "device": lambda r: r.case.device_id,
    "phone": lambda r: r.device and r.device.phone_model,
    "name": lambda r: (r.configuration.model or "").removesuffix("/model"),  # the first release's net/model is now net
    "model": lambda r: _is_named_by_its_folder(r) or r.configuration.model,
    "weights": lambda r: frozenset(each.sha256 for each in r.case.artifacts if each.role == "model"),
    "shapes": lambda r: r.configuration.input_shapes,
    "precision": lambda r: r.configuration.precision,
    "build": lambda r: (r.configuration.runtime, r.configuration.program, r.configuration.abi),
    "options": lambda r: AXES["options"].text(r.configuration),
}
# Matching starts with every field, then gives these up one by one. What was given up is named as a difference.
_ACROSS_RUNS = ("weights", "options", "build", "device", "phone", "name")
_ACROSS_MODELS = ("weights", "name", "model", "options", "build", "precision", "shapes")


@dataclass(frozen=True, kw_only=True)
class Pair:
    base: Result
    new: Result
    ratio: float | None = None  # new over base
    ci95: Interval | None = None
    verdict: Literal["faster", "slower", "equivalent", "inconclusive"] = "inconclusive"
    decision: Decision | None  # None without a gate
    reason: str | None = None  # why there is no interval, or why it decides nothing
    more_launches: int | None = None  # to settle an undecided gate within a run, if the estimates hold
    differences: tuple[str, ...]

    @property
    def provisional(self) -> bool:
        """Whether its verdict rests on few launches."""
        few = min(len(side.score.launches) for side in (self.base, self.new)) < FIRM_LAUNCHES
        return bool(self.ci95) and few and self.new.score.metric.field != "exact"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    base: Summary  # of each side's run; one and the same if they are paired
    new: Summary
    pairs: tuple[Pair, ...]
    only_base: tuple[Result, ...]
    only_new: tuple[Result, ...]
    paired: bool
    across_models: bool
    fail_slower: float | None
    margin: float

    def decided(self, decision: Decision) -> list[Pair]:
        return [pair for pair in self.pairs if pair.decision == decision]

    @property
    def broken(self) -> list[Result]:
        new = (*(pair.new for pair in self.pairs), *self.only_new)
        return [result for result in new if result.status in ("failed", "invalid")]

    @property
    def unopposed(self) -> list[str]:
        """The models that have a baseline of their own, and never met it."""
        met = {pair.new.configuration.model for pair in self.pairs}
        owed = {_new_model(each) for each in self.base.results if self.paired and each.configuration.baseline} - met
        names = dict.fromkeys(each.configuration.model for each in self.new.results)
        return [name for name in names if name and name in owed]

    @property
    def exit_status(self) -> int:
        if self.decided("regression"):
            return REGRESSION
        if self.pairs and self.broken:
            return FAILED
        return UNDECIDED if self.decided("undecided") or self.unopposed or not self.pairs else 0


def _swept(base: Sequence[Result], new: Sequence[Result]) -> Callable[[Result], Hashable]:
    """An ABI or option that one side swept and both sides have is an axis, and is never given up."""
    plans = [result.header.plan for result in (*base, *new)]
    on_both = set.intersection(*({key for each in side for key in each.configuration.options} for side in (base, new)))
    keys, abi = on_both & {key for plan in plans for key in plan.sweeps}, any(len(plan.abis) > 1 for plan in plans)
    return lambda r: (abi and r.configuration.abi, *map(r.configuration.options.get, keys))


def _is_named_by_its_folder(result: Result) -> bool:
    """A file called model.onnx is the same model in another checkout, and in a run that called it "model"."""
    model, is_named = result.model, any(each.name == result.configuration.model for each in result.header.plan.models)
    return bool(model and not model.params and not is_named and re.search(r"[/\\]model\.\w+$", model.path))


def _new_model(result: Result) -> str | None:
    """Where a plan's models have baselines of their own, each meets that one alone."""
    if not any(spec.baseline for spec in result.header.plan.models):
        return None
    return (result.model and result.model.baseline_of) or result.configuration.model


def _match(base: Sequence[Result], new: Sequence[Result], optional: Sequence[str], share: bool) -> dict[str, Result]:
    """Each new result's base, where only one fits. With `share`, a base may serve several."""
    found: dict[str, Result] = {}
    for dropped in range(len(optional) + 1):
        fields = [_swept(base, new), *(field for name, field in _FIELDS.items() if name not in optional[:dropped])]
        fields += [_new_model] * share
        taken = set() if share else {result.id for result in found.values()}
        sides: defaultdict[Hashable, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
        for side, results, used in ((0, base, taken), (1, new, set(found))):
            for result in results:
                if result.id not in used:
                    sides[tuple(field(result) for field in fields)][side].append(result)
        for olds, news in sides.values():
            if len(olds) == 1 and share:
                found.update({result.id: olds[0] for result in news})
            elif len(olds) == len(news) and (len(olds) == 1 or not dropped):  # twins, as in logs, go in order
                found.update({result.id: old for old, result in zip(olds, news, strict=True)})
    return found


def identity(result: Result) -> Hashable:
    """The same in every run of one configuration on one model of phone, though its weights may change."""
    return tuple(field(result) for name, field in _FIELDS.items() if name not in ("weights", "device"))


def predecessors(base: Sequence[Result], new: Sequence[Result]) -> dict[str, Result]:
    """As `compare` matches, but within one model of phone."""
    return _across_runs(base, new, [name for name in _ACROSS_RUNS if name != "phone"])


def _risk(result: Result, paired: bool) -> float:
    """A run's --until-decided looked at its own baseline, and never at another run."""
    plan = result.header.plan
    return looks.risk(plan if paired else replace(plan, until_decided=False), result.blocks)


def _decision(bounds: Interval, limit: float | None) -> Decision | None:
    if limit is None:
        return None
    return "regression" if exceeds(bounds[0], limit) else "undecided" if exceeds(bounds[1], limit) else "pass"


def _pair(base: Result, new: Result, paired: bool, margin: float, fail_slower: float | None) -> Pair:
    differences, metric = tuple(changes(base, new)), new.score.metric
    open_: Decision | None = None if fail_slower is None else "undecided"
    for side, result in (("new", new), ("base", base)):
        if not result.competes or result.is_simulated(metric):
            state = {"ok": f"has no {metric.title}", "failed": "failed"}.get(result.status, f"is {result.status}")
            state = "is simulated" if result.competes else state
            return Pair(
                base=base, new=new, decision=open_, reason=f"the {side} result {state}", differences=differences
            )
    gap = difference(base.compared_logs(), new.compared_logs(), paired=paired)
    if metric.field == "exact":
        gap = Difference(math.log(new.score.cost / base.score.cost), 0, 1, FIRM_LAUNCHES)
    if gap is None:
        ratio, reason = (new.score.value or 0) / (base.score.value or 1), f"under {MIN_LAUNCHES} launches"
        return Pair(base=base, new=new, ratio=ratio, decision=open_, reason=reason, differences=differences)
    low, high = bounds = gap.bounds(taken := min(_risk(base, paired), _risk(new, paired)))
    same = low > 0 and not exceeds(max(high, 1 / low), margin)
    # The verdict is on the cost, and the ratio is of the values.
    shown = Difference(-gap.mean, gap.error, gap.df, gap.launches) if metric.higher_is_better else gap
    decision, more = _decision(bounds, fail_slower), None
    if paired and decision == "undecided" and not are_twins(base, new):
        more = more_launches(
            gap, new.header.plan, new.blocks, lambda then, risk: _decision(then.bounds(risk), fail_slower) != decision
        )
    return Pair(
        base=base,
        new=new,
        ratio=shown.ratio,
        ci95=shown.bounds(taken),
        verdict="equivalent" if same else "slower" if low > 1 else "faster" if high < 1 else "inconclusive",
        decision=decision,
        more_launches=more,
        differences=differences,
    )


def _by_true_backend(base: Sequence[Result], new: Sequence[Result], optional: Sequence[str]) -> dict[str, Result]:
    """The first release labelled `--option provider=NAME` as the CPU. The same command now gives the backend NAME."""
    olds, relabelled = {each.id: each for each in base}, []
    for each in base:
        options = dict(each.configuration.options)
        if backend := options.pop("provider", None):
            asked = replace(each.configuration, backend=backend, options=options)
            relabelled += [dataclasses.replace(each, case=replace(each.case, configuration=asked))] * (backend != "cpu")
    return {id_: olds[old.id] for id_, old in _match(relabelled, new, optional, share=False).items()}


def _across_runs(base: Sequence[Result], new: Sequence[Result], optional: Sequence[str]) -> dict[str, Result]:
    found = _by_true_backend(base, new, optional)
    taken = {result.id for result in found.values()}
    left = [each for each in base if each.id not in taken], [each for each in new if each.id not in found]
    return found | _match(*left, optional, share=False)


def _comparison(
    base: Summary, new: Summary, optional: Sequence[str], paired: bool, margin: float, limit: float | None
) -> Comparison:
    olds = [result for result in base.results if result.configuration.baseline == paired]
    news = [result for result in new.results if not result.configuration.baseline]
    found = _match(olds, news, optional, share=True) if paired else _across_runs(olds, news, optional)
    taken = {result.id for result in found.values()}
    # What is impossible on both sides has not changed; nor can an old side that never ran be regressed from.
    matched = [result for result in news if result.id in found and found[result.id].status != "skipped"]
    compared = {result.id for result in matched}
    return Comparison(
        base=base,
        new=new,
        pairs=tuple(_pair(found[result.id], result, paired, margin, limit) for result in matched),
        only_base=tuple(result for result in olds if result.id not in taken and result.status != "skipped"),
        only_new=tuple(result for result in news if result.id not in compared and result.status != "skipped"),
        paired=paired,
        across_models="model" in optional,
        fail_slower=limit,
        margin=margin,
    )


def _fair(pair: Pair) -> Pair:
    """A base that its phone held back passes nothing, and a new result that was held back is no regression."""
    for side, ours, theirs, sure in (("base", pair.base, pair.new, "regression"), ("new", pair.new, pair.base, "pass")):
        if pair.ci95 and pair.decision not in (None, sure) and (why := handicap(ours, theirs)):
            return dataclasses.replace(
                pair, verdict="inconclusive", decision="undecided", reason=f"the {side} run {why}"
            )
    return pair


def compare(
    base: Summary, new: Summary, *, fail_slower: float | None = None, margin: float = 0.03, compare_models: bool = False
) -> Comparison:
    """Compare two runs. Their launches were not interleaved, so no interval sees the drift between them."""
    optional = (*_ACROSS_MODELS, "device", "phone") if compare_models else _ACROSS_RUNS
    found = _comparison(base, new, optional, False, margin, fail_slower)
    return found if new.metric.field == "exact" else dataclasses.replace(found, pairs=tuple(map(_fair, found.pairs)))


def by_other_metrics(comparison: Comparison) -> list[Pair]:
    """The same pairs by memory, load time and whatever else both sides have. These gate nothing."""
    others = [metric for metric in METRICS.values() if not metric.is_detail and metric is not comparison.new.metric]
    sides = [[rescored(side, metric) for side in (it.base, it.new)] for it in comparison.pairs for metric in others]
    both = [(base, new) for base, new in sides if base.competes and new.competes]
    return [_pair(base, new, comparison.paired, comparison.margin, None) for base, new in both]


def against_baseline(summary: Summary) -> Comparison | None:
    """Compare within a run that interleaved a baseline."""
    if not any(result.configuration.baseline for result in summary.results) or len(summary.headers) > 1:
        return None
    plan = summary.headers[0].plan
    return _comparison(summary, summary, _ACROSS_MODELS, True, plan.margin, plan.fail_slower)


def exit_status(summary: Summary) -> int:
    """A regression or a missed budget outranks a failure, and a failure a gate that could not decide."""
    comparison = against_baseline(summary)
    gated = comparison.exit_status if comparison and comparison.fail_slower is not None else 0
    held = {check.verdict for check in budgets.checks(summary)}
    gated = REGRESSION if "missed" in held else gated or UNDECIDED * bool(held - {"met"})
    statuses = {result.status for result in summary.results}
    if gated != REGRESSION and (statuses & {"failed", "invalid"} or "ok" not in statuses):
        return FAILED
    return gated
