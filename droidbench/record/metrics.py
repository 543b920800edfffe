"""What results can be ranked and gated by. Each gives one number above zero for each launch."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from droidbench.errors import UsageError
from droidbench.record.launch import Measurement
from droidbench.text import did_you_mean


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    title: str
    unit: str
    higher_is_better: bool = False
    per_item: bool = False  # batches compare by their value for one item
    worse: str = "worse"  # to follow an amount, as in "12% slower". Half the rate is "2.0x" worse
    better: str = "better"
    caveat: str = ""  # what a verdict must add
    read: Callable[[Measurement], float | None] | None = None  # None: the median of the program's `metric` lines
    # Or else it is the result's own field: one that follows from its times, that is measured once, or that is exact.
    field: Literal["timed", "once", "exact"] | None = None
    is_largest: bool = False  # the result states the largest of its launches, which no further launch can lower
    is_detail: bool = False  # `history` and `compare` show it only when asked

    def of(self, measurement: Measurement) -> float | None:
        if self.read:
            return self.read(measurement)
        return statistics.median(values) if (values := measurement.metrics.get(self.name)) else None


# Whether a launch's latency is its median or its mean depends on the other launches, so the analysis reads it.
LATENCY = Metric(name="latency_ms", title="latency", unit="ms", per_item=True, worse="slower", better="faster")
LOAD = Metric(
    name="init_ms",
    title="load time",
    unit="ms",
    worse="slower to load",
    better="faster to load",
    read=lambda each: each.init_ms,
)
FIRST = Metric(
    name="first_ms",
    title="first inference time",
    unit="ms",
    worse="slower at first",
    better="faster at first",
    is_detail=True,
    read=lambda each: next(iter(each.warmup_ms), None) if each.first_ms is None else each.first_ms,
)
MEMORY = Metric(
    name="peak_rss_mb",
    title="peak memory",
    unit="MB",
    worse="more memory",
    better="less memory",
    caveat="This is the whole process's resident memory. A GPU's may lie outside it.",
    is_largest=True,
    read=lambda each: each.peak_rss_mb,
)
REAL_TIME = Metric(name="real_time_factor", title="real-time factor", unit="s/s", worse="slower", better="faster")
FIRST_TOKEN = Metric(name="first_token_ms", title="time to first token", unit="ms", worse="later", better="sooner")
PREFILL, DECODE = (
    Metric(
        name=f"{part}_tokens_per_s",
        title=f"{part} rate",
        unit="tokens/s",
        higher_is_better=True,
        worse="slower",
        better="faster",
    )
    for part in ("prefill", "decode")
)
METRICS = {metric.name: metric for metric in (LATENCY, LOAD, FIRST, MEMORY, REAL_TIME, FIRST_TOKEN, PREFILL, DECODE)}


def _percentile(percent: int, rounds_ms: Sequence[float]) -> float:
    return statistics.quantiles(rounds_ms, n=100, method="inclusive")[percent - 1] if rounds_ms[1:] else rounds_ms[0]


def _of_rounds(name: str, title: str, reduce: Callable[[Sequence[float]], float]) -> Metric:
    def read(each: Measurement) -> float | None:
        return reduce(each.rounds_ms) if each.rounds_ms else getattr(each.aggregate, name, None)

    return replace(LATENCY, name=name, title=title, read=read, is_largest=reduce is max, is_detail=True)


_FIELD = partial(replace, LATENCY, per_item=False, is_detail=True)
SIZE = Metric(name="model_mb", title="model size", unit="MB", worse="larger", better="smaller", field="exact")
_FURTHER = (
    SIZE,
    _of_rounds("min_ms", "fastest round", min),
    _of_rounds("median_ms", "median round", statistics.median),
    _of_rounds("mean_ms", "mean round", statistics.fmean),
    _of_rounds("p90_ms", "90th percentile", partial(_percentile, 90)),
    _of_rounds("p99_ms", "99th percentile", partial(_percentile, 99)),
    _of_rounds("max_ms", "slowest round", max),
    _FIELD(name="per_item_ms", title="latency per item", field="timed"),
    _FIELD(name="items_per_s", title="throughput", unit="items/s", higher_is_better=True, field="timed"),
    _FIELD(name="cold_init_ms", title="cold load time", field="once"),
    _FIELD(name="cold_first_ms", title="cold first inference time", field="once"),
    _FIELD(name="ops_total_ms", title="operator time", field="once"),
    _FIELD(name="energy_per_token_mj", title="energy per token", unit="mJ", worse="more", better="less", field="timed"),
    *(
        replace(DECODE, name=f"{part}_{DECODE.name}", title=f"{part} decode rate", field="timed", is_detail=True)
        for part in ("opening", "sustained")
    ),
    Metric(name="token_agreement", title="agreement", unit="", higher_is_better=True, field="exact", is_detail=True),
)
METRICS |= {metric.name: metric for metric in _FURTHER}


def metric_named(name: str, flag: str = "--rank-by") -> Metric:
    if name not in METRICS:
        cure = f"{did_you_mean(name, METRICS)}Give {flag} one of: {', '.join(METRICS)}."
        raise UsageError(f"There is no metric named {name!r:.60}.", cure)
    return METRICS[name]
