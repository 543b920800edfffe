"""The tables of results: verdicts, spread, start-up, proof and loads."""

from collections.abc import Callable, Sequence

from droidbench.analysis.loads import SLOWDOWN
from droidbench.analysis.result import Result, Summary
from droidbench.analysis.verdicts.intervals import half_width
from droidbench.record.metrics import FIRST, LATENCY, LOAD, MEMORY
from droidbench.report import words
from droidbench.report.tables import shape_tables
from droidbench.report.tables.table import Cell, Column, Table, Tone, figures, table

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
NAME: Column[Result] = Column("configuration", lambda r: r.name if r.status == "ok" else f"{r.name} ({r.status})")


def _standing(result: Result) -> Cell:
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


def _results(title: str, results: Sequence[Result], name: Callable[[Result], str], compete: bool) -> Table:
    metric, batched = results[0].score.metric, any(result.score.items > 1 for result in results)
    longest = max(((each.score.value or 0) / each.score.items for each in results if each.competes), default=0)

    def label(result: Result) -> Cell:
        codes = dict.fromkeys(notice.code for notice in result.warnings if result.status != "skipped")
        return Cell(name(result), flags=tuple(codes))

    def score(result: Result, items: int, with_bar: bool) -> Cell | None:
        if result.score.value is None:
            return None
        value = result.score.value / items
        if result.status != "ok":  # no key, so that it cannot sort to the top
            return Cell(f"({words.number(value)})", tone="muted")
        return Cell(words.number(value), value, bar=value / longest if with_bar and longest else None)

    columns: list[Column[Result]] = [
        Column("configuration", label),
        Column(f"{metric.title} {metric.unit}", lambda r: score(r, 1, not batched), numeric=True, spare=int(batched)),
        Column("95% CI", _interval, numeric=True),
        Column(f"{metric.unit}/item", lambda r: score(r, r.score.items, True) if batched else None, numeric=True),
        figures("items/s", lambda r: r.items_per_s if batched and r.usable else None),
        Column("verdict", lambda r: _standing(r) if compete or r.status != "ok" else None),
        figures("latency ms", lambda r: r.timing.latency_ms if r.usable and metric is not LATENCY else None, spare=1),
        figures("load ms", lambda r: None if metric is LOAD else r.timing.init_ms, spare=3),
        figures("first ms", lambda r: None if metric is FIRST else r.timing.first_ms, spare=2),
        figures("min ms", lambda r: r.timing.spread.min_ms, spare=6),
        figures("p90 ms", lambda r: r.timing.spread.p90_ms, spare=4),
        figures("max ms", lambda r: r.timing.spread.max_ms, spare=7),
        figures("peak MB", lambda r: None if metric is MEMORY else r.timing.peak_rss_mb, "{:,.0f}".format, spare=5),
    ]
    notes = []
    if any(result.timing.estimator == "mean" for result in results):
        notes.append("Where a program gives no single rounds, latency comes from its mean.")
    if any(result.status != "ok" and result.score.value is not None for result in results):
        notes.append(f"A {'time' if metric.unit == 'ms' else 'value'} in brackets must not be used.")
    return table(title, results, columns, " ".join(notes))


def results(summary: Summary) -> list[Table]:
    """A table for each ranking. Results that have no rival share the last."""
    contests = [ranking for ranking in summary.rankings if len(ranking.results) > 1]
    tables = [_results(ranking.title, ranking.results, lambda r: r.label, True) for ranking in contests]
    alone = [ranking for ranking in summary.rankings if len(ranking.results) == 1]
    if alone:
        title = alone[0].title if len(alone) == 1 else "Latencies" if summary.metric is LATENCY else "Results"
        tables.append(_results(title, [ranking.results[0] for ranking in alone], lambda r: r.name, False))
    return tables


def _ranked(summary: Summary, wanted: Callable[[Result], object]) -> list[Result]:
    return [result for ranking in summary.rankings for result in ranking.results if wanted(result)]


def spread(summary: Summary) -> Table:
    def rounds(result: Result) -> list[Sequence[float]]:
        return [
            each.measurement.rounds_ms for each in result.launches if each.measurement and each.measurement.rounds_ms
        ]

    columns: list[Column[Result]] = [
        NAME,
        Column("rounds", lambda r: Cell(rounds=rounds(r))),
        figures("launches", lambda r: len(r.launches), str),
        figures("min", lambda r: r.timing.spread.min_ms),
        figures("median", lambda r: r.timing.spread.median_ms),
        figures("mean", lambda r: r.timing.spread.mean_ms),
        figures("p90", lambda r: r.timing.spread.p90_ms),
        figures("p99", lambda r: r.timing.spread.p99_ms),
        figures("max", lambda r: r.timing.spread.max_ms),
    ]
    note = "In ms, over the measured rounds of all launches. No round is dropped."
    return table("Every configuration's rounds", _ranked(summary, lambda r: r.timing.launch_ms), columns, note)


def start_up(summary: Summary, *, cold_only: bool = False) -> Table:
    def wanted(result: Result) -> bool:
        times = result.timing
        known = (times.cold_init_ms, times.cold_first_ms, *(() if cold_only else (times.init_ms, times.first_ms)))
        return any(time_ms is not None for time_ms in known)

    results = _ranked(summary, wanted)
    columns: list[Column[Result]] = [
        NAME,
        figures("cold load", lambda r: r.timing.cold_init_ms),
        figures("cold first", lambda r: r.timing.cold_first_ms),
        figures("load", lambda r: r.timing.init_ms),
        figures("first", lambda r: r.timing.first_ms),
        figures("steady", lambda r: r.timing.latency_ms),
    ]
    cold = any(each.timing.cold_init_ms or each.timing.cold_first_ms for each in results)
    note = "In ms." + " Cold includes compiling for the GPU or NPU, as at an app's first start." * cold
    return table("Load, first inference and steady state", results, columns, note)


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
    return table("What ran", _ranked(summary, lambda r: r.launches), columns, note)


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
    every = (sustained(summary), paced(summary), energy(summary), *shape_tables.tables(summary))
    return [each for each in every if each.rows]
