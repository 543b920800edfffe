"""Tidy rows, one observation to a row, which the CSV files and the pandas frames share."""

import functools
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from droidbench.analysis import operators
from droidbench.analysis.generation import generation
from droidbench.analysis.labels import shapes_text
from droidbench.analysis.result import Result, Summary
from droidbench.record.metrics import LATENCY
from droidbench.report import document
from droidbench.report.files.csv_file import csv_text
from droidbench.text import options_text

Row = dict[str, object]
KEYS = ("id", "device_id", "model", "backend", "threads", "power_mode", "precision", "batch")
ROUNDS = (*KEYS, "launch", "phase", "round", "latency_ms", "start_s")
OPS = (*KEYS, "order", "name", "type", "kernel", "op_backend", "input_shapes", "calls", "mean_ms", "host_ms", "share")
ACCURACY = ("cosine_mean", "cosine_min", "max_abs_error", "top1_agreement")
STAGES = (*KEYS, "order", "name", "level", "mean_ms", "source")
_OF_TOKENS = (
    *("prompt_tokens", "generated_tokens", "first_token_ms", "prefill_tokens_per_s", "decode_tokens_per_s"),
    *("token_agreement", "sustained_decode_tokens_per_s", "energy_per_token_mj"),
)


def _keys(result: Result) -> list[object]:
    known = document.identity(result)
    return [known[key] for key in KEYS]


def _summary_row(result: Result) -> Row:
    asked, ran, versus, load, energy = result.configuration, result.effective, result.versus, result.load, result.energy
    low_ms, high_ms = result.ci95_ms or (None, None)
    score, (low, high) = result.score, result.score.ci95 or (None, None)
    ranked = {"rank_by": score.metric.name, "score": score.value, "score_low": low, "score_high": high}
    return {
        **{
            key: options_text(it) or None if isinstance(it, dict) else it
            for key, it in document.identity(result).items()
        },
        "input_shapes": shapes_text(asked.input_shapes) or None,
        "latency_ms": result.timing.latency_ms,
        "estimator": result.timing.estimator,
        "ci95_low_ms": low_ms,
        "ci95_high_ms": high_ms,
        "verdict": versus and versus.verdict,
        "ratio": versus and versus.ratio,
        "ratio_low": versus and versus.ci95[0],
        "ratio_high": versus and versus.ci95[1],
        **document.times(result),
        "effective_backend": ran.backend,
        "effective_threads": ran.threads,
        "effective_cores": " ".join(map(str, ran.cores or ())) or None,
        "effective_precision": ran.precision,
        "cpu_op_share": ran.cpu_op_share,
        "output_check": result.check.verdict,
        "opening_ms": load and load.opening_ms,
        "sustained_ms": load and load.sustained_ms,
        "throttled_after_s": load and load.throttled_after_s,
        "missed_share": load and load.missed_share,
        "energy_mj": energy and energy.per_inference_mj,
        "warnings": " ".join(dict.fromkeys(notice.code for notice in result.warnings)) or None,
        "failure": result.failure and result.failure.cause,
        "reason": result.failure.message if result.failure else result.reason,
        "name": result.full_name,
        "model_mb": result.model_mb,
        **{name: getattr(result.accuracy, name, None) for name in ACCURACY},
        **({} if score.metric is LATENCY else ranked),
    }


def summary_rows(summary: Summary) -> tuple[Sequence[str], list[Sequence[object]]]:
    """The columns' names, and the rows."""
    rows = [_summary_row(result) for result in summary.results]
    if any(made := [generation(result) for result in summary.results]):
        for row, figures in zip(rows, made, strict=True):
            row |= {key: getattr(figures, key, row.get(key)) for key in _OF_TOKENS}
    return list(rows[0]) if rows else KEYS, [list(row.values()) for row in rows]


def op_rows(summary: Summary) -> Iterator[Sequence[object]]:
    for result in summary.results:
        keys, whole_ms = _keys(result), operators.total_ms(result.ops)
        for order, op in enumerate(result.ops, 1):
            what = (op.name, op.type, op.kernel, op.backend, shapes_text(op.input_shapes) or None)
            yield *keys, order, *what, op.calls, op.mean_ms, op.host_ms, operators.share(op.mean_ms, whole_ms)


def stage_rows(summary: Summary) -> Iterator[Sequence[object]]:
    for result in summary.results:
        keys = _keys(result)
        for order, stage in enumerate(result.stages, 1):
            yield *keys, order, stage.name, stage.level, stage.mean_ms, stage.source


class Stretch(NamedTuple):
    """One phase of one launch. Rounds go by the stretch, as there may be millions."""

    keys: Sequence[object]  # the columns of ROUNDS up to the phase
    rounds_ms: Sequence[float]
    starts_s: Sequence[float]  # empty, or one for each round


def stretches(summary: Summary) -> Iterator[Stretch]:
    for result in summary.results:
        keys = _keys(result)
        for launches, warmup, measured in (
            (result.launches, "warmup", "measured"),
            (result.discarded, "discarded-warmup", "discarded"),
        ):
            for launch in launches:
                if each := launch.measurement:
                    starts_s = each.starts_s if len(each.starts_s) == len(each.rounds_ms) else ()
                    yield Stretch([*keys, launch.block, warmup], each.warmup_ms, ())
                    yield Stretch([*keys, launch.block, measured], each.rounds_ms, starts_s)


def write_rounds(summary: Summary, path: Path) -> None:
    @functools.lru_cache(1, typed=True)
    def start(*keys: object) -> bytes:
        return csv_text([[*keys, None]]).removesuffix("\n").encode()

    with path.open("wb", buffering=1 << 20) as file:
        file.write(csv_text([ROUNDS]).encode())
        for stretch in stretches(summary):
            *own, block, phase = stretch.keys
            keys = start(*own) + f"{block},{phase},".encode()
            rounds = zip(count(), stretch.rounds_ms, *filter(None, [stretch.starts_s]))
            end = b"\n" if stretch.starts_s else b",\n"
            while rows := list(islice(rounds, 20_000)):
                # Rows of numbers in JSON are all but CSV, and msgspec prints them ten times as fast as Python.
                file.write(keys + msgspec.json.encode(rows)[2:-2].replace(b"],[", end + keys) + end)
