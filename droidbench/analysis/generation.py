"""A language model's figures, from its launches."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droidbench.analysis.loads import MINUTE_S
from droidbench.analysis.result import Result, Score
from droidbench.analysis.timing import measurements, median_of
from droidbench.analysis.verdicts.intervals import Interval
from droidbench.record.launch import Measurement
from droidbench.record.metrics import DECODE, FIRST_TOKEN, PREFILL


@dataclass(frozen=True, kw_only=True)
class Generation:
    """None is what the program does not measure."""

    prompt_tokens: int | None  # really fed
    generated_tokens: int | None  # really made
    first_token_ms: float | None
    prefill_tokens_per_s: float | None
    decode_tokens_per_s: float | None
    ci95: dict[str, Interval | None]  # of those three
    token_agreement: float | None
    opening_decode_tokens_per_s: float | None  # in a long launch, over the same windows as its latency
    sustained_decode_tokens_per_s: float | None
    energy_per_token_mj: float | None  # a whole request's, over the tokens that it made
    loop: str | None  # who generates: "plain" is droidbench's own loop, and otherwise it is a program's name
    text: str | None
    tokens: tuple[int, ...] | None
    token_ms: tuple[float, ...] | None  # of the reply's last so many tokens: the median over launches


def generation(result: Result) -> Generation | None:
    every = measurements(result.launches)
    if not (made := [each.tokens for each in every if each.tokens]):
        return None
    scores = {metric.name: Score.of(metric, result.launches) for metric in (FIRST_TOKEN, PREFILL, DECODE)}
    ends = [found for each in every if (found := _opening_and_sustained(each))]
    generated = min((each.generated for each in made if each.generated is not None), default=None)
    request_mj = result.energy and result.energy.per_inference_mj
    return Generation(
        prompt_tokens=made[0].prompt,
        generated_tokens=generated,
        first_token_ms=scores[FIRST_TOKEN.name].value,
        prefill_tokens_per_s=scores[PREFILL.name].value,
        decode_tokens_per_s=scores[DECODE.name].value,
        ci95={name: score.ci95 for name, score in scores.items()},
        token_agreement=result.check.token_agreement,
        opening_decode_tokens_per_s=median_of(opening for opening, _ in ends),
        sustained_decode_tokens_per_s=median_of(sustained for _, sustained in ends),
        energy_per_token_mj=request_mj / generated if request_mj and generated else None,
        loop=made[0].loop,
        text=made[0].text,
        tokens=made[0].ids,
        token_ms=_token_ms([each.step_ms for each in made]),
    )


def _token_ms(launches: Sequence[Sequence[float]]) -> tuple[float, ...] | None:
    longest = max(map(len, launches))
    return tuple(map(statistics.median, zip(*(each for each in launches if len(each) == longest), strict=True))) or None


def _opening_and_sustained(each: Measurement) -> tuple[float, float] | None:
    rates = np.array(each.metrics.get(DECODE.name, ()))
    if not 1 < len(rates) == len(each.starts_s) == len(each.rounds_ms):
        return None
    times_s = np.array(each.starts_s) - min(each.starts_s)
    window_s = min(MINUTE_S, (times_s.max() + each.rounds_ms[-1] / 1000) / 3)
    opening, last = rates[times_s <= window_s], rates[times_s >= times_s.max() - window_s]
    return float(np.median(opening)), float(np.median(last))
