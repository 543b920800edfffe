"""The tables of results: verdicts, spread, start-up, proof and loads."""

from collections.abc import Callable, Sequence

from droidbench.analysis.checks.minimums import agreement_text, cosine_text
from droidbench.analysis.loads import SLOWDOWN
from droidbench.analysis.result import Ranking, Result, Summary
from droidbench.analysis.verdicts.intervals import half_width
from droidbench.record.metrics import FIRST, LATENCY, LOAD, MEMORY, SIZE, Metric
from droidbench.report import colours, words
from droidbench.report.tables.table import MOST_ROWS, Cell, Column, Table, Tone, detail_rows, figures, table

_TONES: dict[str, Tone] = {
    "best": "good",
    "equivalent": "good",
    "inconclusive": "warn",
    "invalid": "bad",
    "failed": "bad",
    "skipped": "muted",
    "match": "good",
    "doubtful": "warn",
    "wrong": "bad",
    "unchecked": "muted",
}
_SIZE = "size MB"
NAME: Column[Result] = Column("configuration", lambda r: r.name if r.status == "ok" else f"{r.name} ({r.status})")


def standing(result: Result) -> Cell:
    versus = result.versus
    return Cell(
        words.standing(result),
        versus.ratio if versus else None,
        _TONES.get(versus.verdict if versus else result.status),
    )


def _interval(result: Result) -> Cell | None:
    if not result.score.ci95 or not result.competes:
        return None
    above = half_width(result.score.ci95)
    # An interval is even in logarithms, so a wide one reaches much further up than down.
    up = f"+{above:.0%}" if above < 10 else words.excess(1 + above)
    return Cell(f"±{above:.1%}" if above < 0.1 else f"-{1 - 1 / (1 + above):.0%}/{up}", above)


INTERVAL: Column[Result] = Column("95% CI", _interval, numeric=True)


def score_title(metric: Metric) -> str:
    return f"{metric.title} {metric.unit}"


def flags(result: Result) -> tuple[str, ...]:
    return tuple(dict.fromkeys(notice.code for notice in result.warnings))


def score_cell(result: Result, items: int = 1, longest: float = 0) -> Cell | None:
    """With a bar, if it is told the longest."""
    if result.score.value is None:
        return None
    value = result.score.value / items
    if result.status != "ok":  # no key, so that it cannot sort to the top
        return Cell(f"({words.number(value)})", tone="muted")
    return Cell(words.number(value), value, bar=value / longest if longest else None, colour=colours.of_result(result))


def _cosine(value: float) -> str:
    return cosine_text(value, most_digits=4)


def facts(metric: Metric) -> list[Column[Result]]:
    """What a choice turns on, besides the metric that ranks. The leading table has these too."""
    return [
        figures("latency ms", lambda r: r.timing.latency_ms if r.usable and metric is not LATENCY else None, spare=1),
        figures(_SIZE, lambda r: None if metric is SIZE else r.model_mb, words.significant, spare=8),
        figures("peak MB", lambda r: None if metric is MEMORY else r.timing.peak_rss_mb, "{:,.0f}".format, spare=5),
        figures("cosine", lambda r: r.accuracy.cosine_mean if r.accuracy else None, _cosine, spare=1),
        figures("worst", lambda r: r.accuracy.cosine_min if r.accuracy else None, _cosine),
        figures("top-1", lambda r: r.accuracy.top1_agreement if r.accuracy else None, agreement_text),
    ]


def details(metric: Metric) -> list[Column[Result]]:
    return [
        figures("load ms", lambda r: None if metric is LOAD else r.timing.init_ms, spare=3),
        figures("first ms", lambda r: None if metric is FIRST else r.timing.first_ms, spare=2),
        figures("min ms", lambda r: r.timing.spread.min_ms, spare=6),
        figures("p90 ms", lambda r: r.timing.spread.p90_ms, spare=4),
        figures("max ms", lambda r: r.timing.spread.max_ms, spare=7),
    ]


def note(results: Sequence[Result]) -> str:
    notes = []
    if any(result.timing.estimator == "mean" for result in results):
        notes.append("Where a program gives no single rounds, latency comes from its mean.")
    measured = [result.accuracy for result in results if result.accuracy]
    if references := list(dict.fromkeys(each.reference for each in measured)):
        notes.append(
            f"Accuracy is against {words.listed(references)}: the mean cosine and the worst sample's"
            + (", and agreement on the top class." if any(it.top1_agreement is not None for it in measured) else ".")
        )
    if barred := [result for result in results if result.status != "ok" and result.score.value is not None]:
        notes.append(f"A {'time' if barred[0].score.metric.unit == 'ms' else 'value'} in brackets must not be used.")
    return " ".join(notes)


def ran(ranking: Ranking) -> list[Result]:
    """What was skipped is in no table: a report gathers it by reason."""
    return [result for result in ranking.results if result.status != "skipped"]


def contests(summary: Summary) -> list[Ranking]:
    """Those that get a table of their own: none, if the leading table has a row for every result."""
    found = [(ranking, ran(ranking)) for ranking in summary.rankings]
    has_more = any(len({each.configuration.model for each in results}) < len(results) for _, results in found)
    return [ranking for ranking, results in found if results and has_more]


def share_of_rows(summary: Summary) -> int:
    """How many each ranking's table may have, in a page or in Markdown."""
    return max(MOST_ROWS // max(len(contests(summary)), 1), 2) if len(summary.results) > MOST_ROWS else MOST_ROWS


def of_ranking(ranking: Ranking, most: int | None = None) -> Table:
    metric, results = ranking.metric, ran(ranking)
    batched, per_item = any(result.score.items > 1 for result in results), ranking.per_item
    values = [(each.score.value or 0) / (each.score.items if per_item else 1) for each in results if each.competes]
    longest = max(values, default=0) if len(results) > 1 else 0
    columns: list[Column[Result]] = [
        Column("configuration", lambda r: Cell(r.label, flags=flags(r))),
        Column(score_title(metric), lambda r: score_cell(r, 1, 0 if per_item else longest), True, spare=int(per_item)),
        INTERVAL,
        Column(
            f"{metric.unit}/item", lambda r: score_cell(r, r.score.items, longest * per_item) if batched else None, True
        ),
        figures("items/s", lambda r: r.items_per_s if batched and r.usable else None),
        Column("verdict", lambda r: standing(r) if len(results) > 1 or r.status != "ok" else None),
        *facts(metric),
        *details(metric),
    ]
    sizes_mb, notes = {result.model_mb for result in results[:most]}, [note(results)]
    if len(sizes_mb) == 1 and (size_mb := sizes_mb.pop()) and metric is not SIZE:
        columns = [column for column in columns if column.title != _SIZE]
        notes.insert(0, f"The model's size is {words.significant(size_mb)} MB.")
    return table(ranking.heading, results, columns, " ".join(notes).strip(), most)


def _ranked(summary: Summary, wanted: Callable[[Result], object]) -> list[Result]:
    return [result for ranking in summary.rankings for result in ranking.results if wanted(result)]


def spread(summary: Summary) -> Table:
    def rounds(result: Result) -> list[Sequence[float]]:
        return [
            each.measurement.rounds_ms for each in result.launches if each.measurement and each.measurement.rounds_ms
        ]

    columns: list[Column[Result]] = [
        NAME,
        Column("rounds", lambda r: Cell(rounds=rounds(r), colour=colours.of_result(r))),
        figures("launches", lambda r: len(r.launches), str),
        figures("median", lambda r: r.timing.spread.median_ms),
        figures("mean", lambda r: r.timing.spread.mean_ms),
        figures("p99", lambda r: r.timing.spread.p99_ms),
    ]
    note = "In ms, over the measured rounds of all launches. No round is dropped."
    return table(
        "Every configuration's rounds",
        _ranked(summary, lambda r: r.timing.launch_ms),
        columns,
        note,
        detail_rows(len(summary.results)),
    )


def cold_start(summary: Summary) -> Table:
    results = _ranked(summary, lambda r: r.timing.cold_init_ms is not None or r.timing.cold_first_ms is not None)
    columns: list[Column[Result]] = [
        NAME,
        figures("cold load", lambda r: r.timing.cold_init_ms),
        figures("cold first", lambda r: r.timing.cold_first_ms),
        figures("load", lambda r: r.timing.init_ms),
        figures("first", lambda r: r.timing.first_ms),
        figures("steady", lambda r: r.timing.latency_ms),
    ]
    note = "In ms. Cold includes compiling for the GPU or NPU, as at an app's first start."
    return table("Load, first inference and steady state", results, columns, note, detail_rows(len(summary.results)))


def _cores(cores: Sequence[int]) -> str:
    ordered = sorted(cores)
    unbroken = len(ordered) > 2 and ordered == list(range(ordered[0], ordered[-1] + 1))
    return f"{ordered[0]}-{ordered[-1]}" if unbroken else ",".join(map(str, ordered))


def _took_effect(asked: object, ran: object) -> Cell | None:
    if ran is None:
        return None
    return Cell(str(ran)) if asked in (None, ran) else Cell(f"{ran}, not {asked}", tone="warn")


def proof(summary: Summary) -> Table:
    def on_cpu(result: Result) -> float | None:
        return None if result.configuration.backend == "cpu" else result.effective.cpu_op_share

    columns: list[Column[Result]] = [
        NAME,
        Column("backend", lambda r: _took_effect(r.configuration.backend, r.effective.backend)),
        Column("threads", lambda r: _took_effect(r.configuration.threads, r.effective.threads)),
        Column("on cores", lambda r: _cores(r.effective.cores or ())),
        Column("precision", lambda r: _took_effect(r.configuration.precision, r.effective.precision)),
        figures("operators on CPU", on_cpu, "{:.0%}".format),
        Column("output", lambda r: Cell(r.check.verdict, tone=_TONES[r.check.verdict])),
        figures("error", lambda r: r.check.error, "{:.2g}".format),
    ]
    note = "What the program says took effect, and its whole output against the CPU's for the same input."
    return table("What ran", _ranked(summary, lambda r: r.launches), columns, note, detail_rows(len(summary.results)))


def sustained(summary: Summary) -> Table:
    def change(result: Result) -> float | None:
        load = result.load
        return load.sustained_ms / load.opening_ms - 1 if load and load.opening_ms and load.sustained_ms else None

    columns: list[Column[Result]] = [
        NAME,
        figures("ran for", lambda r: r.load.duration_s if r.load else None, words.seconds, spare=1),
        figures("opening ms", lambda r: r.load.opening_ms if r.load else None),
        figures("sustained ms", lambda r: r.load.sustained_ms if r.load else None),
        figures("change", change, "{:+.1%}".format),
        figures("throttled", lambda r: r.load.throttled_after_s if r.load else None, words.seconds),
        figures("slowed", lambda r: r.load.slowed_after_s if r.load else None, words.seconds),
    ]
    note = (
        "Opening and sustained are the first and the last minute, or third of a shorter launch. "
        "Throttled: when a clock's cap fell or the thermal status rose. "
        f"Slowed: when rounds went {SLOWDOWN - 1:.0%} over the first ones, and stayed there."
    )
    results = _ranked(
        summary, lambda r: r.load and r.load.duration_s and (r.header.plan.duration_s or not r.load.deadlines)
    )
    return table("Sustained speed", results, columns, note)


def paced(summary: Summary) -> Table:
    columns: list[Column[Result]] = [
        NAME,
        figures("rate Hz", lambda r: r.header.plan.rate_hz, "{:g}".format),
        figures("p99 ms", lambda r: r.timing.spread.p99_ms, spare=1),
        figures("deadlines", lambda r: r.load.deadlines if r.load else None, "{:,}".format),
        figures("missed", lambda r: r.load.missed_deadlines if r.load else None, "{:,}".format),
        figures("share missed", lambda r: r.load.missed_share if r.load else None, words.percent),
    ]
    note = "A frame misses its deadline when it ends late, or is never begun."
    return table("Paced inference", _ranked(summary, lambda r: r.load.deadlines if r.load else None), columns, note)


def energy(summary: Summary) -> Table:
    columns: list[Column[Result]] = [
        NAME,
        figures("power W", lambda r: r.energy.power_w if r.energy else None),
        figures("mJ per inference", lambda r: r.energy.per_inference_mj if r.energy else None),
    ]
    note = "From the battery gauge while unplugged. It is the whole phone's, screen included."
    return table("Energy (an estimate)", _ranked(summary, lambda r: r.energy), columns, note)


def loads(summary: Summary) -> list[Table]:
    return [each for each in (sustained(summary), paced(summary), energy(summary)) if each.rows]
