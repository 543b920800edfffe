"""A comparison with a base: its sentence, its table, what else changed, and its JSON."""

from collections import defaultdict
from pathlib import PurePath

from droidbench.analysis.result import Summary
from droidbench.analysis.verdicts.gate import UNDECIDED, Comparison, Pair, by_other_metrics
from droidbench.analysis.verdicts.twins import are_twins
from droidbench.record.metrics import LATENCY, METRICS, Metric
from droidbench.record.plan import FIRM_LAUNCHES
from droidbench.report import caveats, words
from droidbench.report.tables import provenance
from droidbench.report.tables.table import Cell, Column, Table, Tone, figures, table
from droidbench.text import count_of

DRIFT = (
    "These are separate runs, so drift between them is in no interval. "
    "To interleave old and new, use: droidbench run NEW --baseline OLD"
)
DAY_TO_DAY = (
    "Separate runs can differ by 5% from day to day with nothing changed, which makes up to one false regression in "
    "five. To be sure, interleave them: droidbench run NEW --baseline OLD"
)
_TONES: dict[str | None, Tone] = {
    "faster": "good",
    "equivalent": "good",
    "pass": "good",
    "slower": "bad",
    "regression": "bad",
    "inconclusive": "warn",
    "undecided": "warn",
}


def _verdict(pair: Pair) -> str:
    metric = pair.new.score.metric
    return {"slower": metric.worse, "faster": metric.better}.get(pair.verdict, pair.verdict)


def _would_gain(pair: Pair) -> bool:
    """From more launches."""
    usable = all(side.competes and not side.is_simulated(side.score.metric) for side in (pair.base, pair.new))
    return usable and not are_twins(pair.base, pair.new)


def sentence(comparison: Comparison) -> str:
    pairs, metric = comparison.pairs, comparison.new.metric
    if not pairs:
        old, new = ({each.configuration.model for each in side} for side in (comparison.only_base, comparison.only_new))
        other_models = old and new and not old & new and not comparison.across_models
        cure = " To compare different models, add --compare-models." * bool(other_models)
        if len({each.header.plan.prompt for each in (*comparison.only_base, *comparison.only_new)}) > 1:
            cure += " The runs had different prompts: give both the same --prompt."
        return f"Nothing matched: no configuration is on both sides.{cure}"
    total = count_of(len(pairs), "configuration")
    broken = f" Failed or invalid on the new side: {len(comparison.broken)}." if comparison.broken else ""
    if comparison.fail_slower is None:
        verdicts = [_verdict(pair) for pair in pairs]
        counts = [f"{verdicts.count(verdict)} {verdict}" for verdict in sorted(set(verdicts))]
        return f"Of {total}{f', by {metric.title}' * (metric is not LATENCY)}: {', '.join(counts)}.{broken}"
    limit = f"{comparison.fail_slower * 100:g}% {metric.worse}"
    if regressions := comparison.decided("regression"):
        return f"Regression: more than {limit} in {len(regressions)} of {total}.{broken}"
    if comparison.broken:
        return f"The gate is not passed.{broken}"
    if alone := comparison.unopposed:
        return f"Undecided: {words.listed(alone)} ran in no configuration that its baseline has."
    if unfair := [pair.reason for pair in pairs if pair.reason and pair.ci95]:
        return f"Undecided in {len(unfair)} of {total}: {unfair[0]}. Run that again, with the phone as in the other."
    if undecided := comparison.decided("undecided"):
        advice = " More launches would narrow the intervals." * any(map(_would_gain, undecided))
        return f"Undecided: more than {limit} is neither shown nor ruled out in {len(undecided)} of {total}.{advice}"
    return f"Passed: at most {limit} in {len(pairs)} of {total}."


def _wanted(pair: Pair) -> int:
    """The further launches that would make its gate decided, and not provisional."""
    return max(pair.more_launches or 0, FIRM_LAUNCHES - pair.new.blocks) if _would_gain(pair) else 0


def qualifications(comparison: Comparison) -> str:
    """What follows the sentence."""
    pairs, sides = comparison.pairs, [side for pair in comparison.pairs for side in (pair.new, pair.base)]
    if not pairs:
        return f"This was {_sides(comparison)}."
    said = [
        f"{what}: {words.listed(list(dict.fromkeys(each.name for each in whose)))}."
        for what, whose in caveats.of_outputs(sides)
    ]
    said += [*filter(None, [comparison.new.metric.caveat]), *caveats.set_aside(sides)]
    if all(are_twins(pair.base, pair.new) for pair in pairs) and any(p.decision == "undecided" for p in pairs):
        said.append("Both sides ran the same files with the same settings, so any difference is noise or drift.")
    if any(pair.provisional for pair in pairs):
        said.append(f"This is provisional: {caveats.PROVISIONAL}.")
    if comparison.paired:
        if wanting := [pair for pair in pairs if _wanted(pair)]:
            furthest = max(wanting, key=lambda pair: pair.new.blocks + _wanted(pair))
            said += caveats.to_go_on(furthest.new, comparison.new.folder, _wanted(furthest))
    elif comparison.new.metric.field != "exact" and any(
        pair.decision == "regression" if pair.decision else pair.verdict == "slower" for pair in pairs
    ):
        said.append(DAY_TO_DAY)
    return " ".join(said)


def _side(summary: Summary, baseline: bool, paired: bool) -> str:
    header = summary.headers[0]
    if not paired:
        label = f" of {header.plan.label}" if header.plan.label else ""
        return f"{summary.folder or 'a run'}, made {provenance.made(header)}{label}"
    models = dict.fromkeys(
        each.configuration.model or "" for each in summary.results if each.configuration.baseline == baseline
    )
    libraries = header.plan.baseline_libs if baseline else header.plan.libs * bool(header.plan.baseline_libs)
    # Two builds of a library share their name, and differ in their folder.
    names = [PurePath(*PurePath(path).parts[-2:]).as_posix() for path in libraries]
    return " with ".join(filter(None, (words.listed(list(models)), words.listed(names))))


def _sides(comparison: Comparison) -> str:
    new, base = _side(comparison.new, False, comparison.paired), _side(comparison.base, True, comparison.paired)
    return f"the new ({new}) against the base ({base})"


def tone(comparison: Comparison) -> Tone:
    if comparison.exit_status == 0:
        return "good" if comparison.fail_slower is not None else "muted"
    return "warn" if comparison.exit_status == UNDECIDED else "bad"


def pairs(comparison: Comparison) -> Table:
    metric = comparison.new.metric
    columns: list[Column[Pair]] = [
        Column("configuration", lambda pair: pair.new.name),
        figures(f"base {metric.unit}", lambda pair: pair.base.score.value if pair.base.competes else None),
        figures(f"new {metric.unit}", lambda pair: pair.new.score.value if pair.new.competes else None),
        figures("ratio", lambda pair: pair.ratio, words.times),
        Column("95% CI", lambda pair: pair.ci95 and "-".join(map(words.times, pair.ci95)), numeric=True),
        Column("verdict", lambda pair: Cell(pair.reason or _verdict(pair), tone=_TONES[pair.verdict])),
        Column("gate", lambda pair: Cell(pair.decision or "", tone=_TONES.get(pair.decision))),
    ]
    note = "Old and new were interleaved, and are paired by block." if comparison.paired else DRIFT
    title = "New against base" + f", by {metric.title}" * (metric is not LATENCY)
    return table(title, comparison.pairs, columns, f"The ratio is {_sides(comparison)}. {note}")


def _by_pair(comparison: Comparison) -> dict[str, dict[str, Pair]]:
    """The other metrics' pairs, by the new result's id and the metric's name."""
    found: dict[str, dict[str, Pair]] = {pair.new.id: {} for pair in comparison.pairs}
    for other in by_other_metrics(comparison):
        found[other.new.id][other.new.score.metric.name] = other
    return found


def others(comparison: Comparison) -> Table:
    """Memory, load time, size and the like, which gate nothing unless they rank."""
    found = _by_pair(comparison)

    def column(metric: Metric) -> Column[Pair]:
        def cell(pair: Pair) -> Cell | None:
            if not (other := found[pair.new.id].get(metric.name)) or other.ratio is None:
                return None
            values = " → ".join(words.number(side.score.value) for side in (other.base, other.new))
            moved = other.verdict in ("slower", "faster")
            text = f"{values} ({other.ratio - 1:+.0%})" if moved else values
            return Cell(text, other.ratio, _TONES[other.verdict] if moved else None)

        return Column(f"{metric.title} {metric.unit}".strip(), cell)

    columns = [Column("configuration", lambda pair: pair.new.name), *map(column, METRICS.values())]
    note = "A percentage marks a change that its interval shows. To gate on one of these, give --rank-by."
    return table("By other metrics, base → new", [it for it in comparison.pairs if found[it.new.id]], columns, note)


def _other(pair: Pair) -> dict[str, object]:
    scores = {"base_score": pair.base.score.value, "new_score": pair.new.score.value}
    return {**scores, "ratio": pair.ratio, "ci95": pair.ci95, "verdict": pair.verdict}


def remarks(comparison: Comparison) -> dict[str, list[str]]:
    """Lists by their titles. An item names its configurations unless it holds for all."""
    differences: defaultdict[str, list[str]] = defaultdict(list)
    warnings: defaultdict[str, list[str]] = defaultdict(list)
    for pair in comparison.pairs:
        for text in pair.differences:
            differences[text].append(pair.new.name)
        for side, result in (("base", pair.base), ("new", pair.new)):
            for code in dict.fromkeys(notice.code for notice in result.warnings):
                warnings[f"{side}: {code}"].append(pair.new.name)

    def items(concerned: dict[str, list[str]]) -> list[str]:
        count = len(comparison.pairs)
        return [text if len(names) == count else f"{text} ({words.listed(names)})" for text, names in concerned.items()]

    lists = {
        "What else differs": items(differences),
        "Warnings": [] if comparison.paired else items(warnings),  # a run shows its own
        "Only in the base": [result.name for result in comparison.only_base],
        "Only in the new": [result.name for result in comparison.only_new],
    }
    return {title: texts for title, texts in lists.items() if texts}


def document(comparison: Comparison) -> dict[str, object]:
    sides = (("base", comparison.only_base), ("new", comparison.only_new))
    found = _by_pair(comparison)
    return {
        "pairs": [
            {
                "base": pair.base.id,
                "new": pair.new.id,
                "ratio": pair.ratio,
                "ci95": pair.ci95,
                "verdict": pair.verdict,
                "name": pair.new.full_name,
                "base_ms": pair.base.timing.latency_ms,
                "new_ms": pair.new.timing.latency_ms,
                "base_score": pair.base.score.value,
                "new_score": pair.new.score.value,
                "gate": pair.decision,
                "reason": pair.reason,
                "provisional": pair.provisional,
                "more_launches": pair.more_launches,
                "differences": pair.differences,
                "metrics": {name: _other(other) for name, other in found[pair.new.id].items()},
            }
            for pair in comparison.pairs
        ],
        "unmatched": [
            {"side": side, "id": each.id, "name": each.full_name} for side, results in sides for each in results
        ],
        "rank_by": comparison.new.metric.name,
        "paired": comparison.paired,
        "fail_slower": comparison.fail_slower,
        "conclusion": f"{sentence(comparison)} {qualifications(comparison)}".strip(),
    }
