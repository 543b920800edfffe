"""What results can be ranked and gated by. Each gives one number above zero for each launch."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from droidbench.errors import UsageError
from droidbench.record.launch import Measurement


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
    read=lambda each: next(iter(each.warmup_ms), None) if each.first_ms is None else each.first_ms,
)
MEMORY = Metric(
    name="peak_rss_mb",
    title="peak memory",
    unit="MB",
    worse="more memory",
    better="less memory",
    caveat="This is the whole process's resident memory. A GPU's may lie outside it.",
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


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise UsageError(f"There is no metric named {name!r}.", f"Give --rank-by one of: {', '.join(METRICS)}.")
    return METRICS[name]
