"""The JSON that users script against. Unknown is null. Fields may be added, and never renamed."""

from typing import Any

import msgspec

from droidbench.analysis import shapes
from droidbench.analysis.checks.paging import paging
from droidbench.analysis.generation import generation
from droidbench.analysis.operators import total_ms
from droidbench.analysis.result import Result, Score, Summary
from droidbench.analysis.timing import measurements
from droidbench.analysis.verdicts.gate import against_baseline
from droidbench.analysis.verdicts.shipping import has_minimum, to_ship
from droidbench.record.metrics import Metric
from droidbench.record.plan import AXES
from droidbench.record.run import FORMAT
from droidbench.report import budgets, comparison, words


def identity(result: Result) -> dict[str, Any]:
    asked = result.configuration
    return {
        "id": result.id,
        "device_id": result.case.device_id,
        "model": asked.model,
        "input_shapes": asked.input_shapes,
        "runtime": asked.runtime,
        "runtime_version": result.runtime_version,
        "program": asked.program,
        **{name: getattr(asked, name) for name in AXES},
        "baseline": asked.baseline,
        "warmup": result.warmup,
        "repeats": result.repeats,
        "launches": len(result.launches),
        "status": result.status,
    }


def times(result: Result) -> dict[str, float | None]:
    timing, spread = result.timing, result.timing.spread
    return {
        "init_ms": timing.init_ms,
        "first_ms": timing.first_ms,
        "min_ms": spread.min_ms,
        "max_ms": spread.max_ms,
        "mean_ms": spread.mean_ms,
        "median_ms": spread.median_ms,
        "p90_ms": spread.p90_ms,
        "p99_ms": spread.p99_ms,
        "peak_rss_mb": timing.peak_rss_mb,
        "cold_init_ms": timing.cold_init_ms,
        "cold_first_ms": timing.cold_first_ms,
        "per_item_ms": result.per_item_ms,
        "items_per_s": result.items_per_s,
        "real_time_factor": shapes.real_time_factor(result),
        "ops_total_ms": total_ms(result.ops),
    }


def _result(result: Result) -> dict[str, Any]:
    every = measurements(result.launches)
    further = dict.fromkeys(name for each in every for name in each.metrics)
    has_rounds = any(each.rounds_ms for each in every)
    has_warmup = any(each.warmup_ms for each in every) or (has_rounds and result.warmup == 0)
    return {
        **identity(result),
        "name": result.full_name,
        "prompt_tokens": result.configuration.prompt_tokens,
        "new_tokens": result.configuration.new_tokens,
        "reason": result.reason,
        "effective": result.effective,
        "latency_ms": result.timing.latency_ms,
        "estimator": result.timing.estimator,
        "ci95_ms": result.ci95_ms,
        **times(result),
        "model_mb": result.model_mb,
        "metrics": {name: Score.of(Metric(name=name, title=name, unit=""), result.launches).value for name in further},
        "score": result.score.value,
        "score_ci95": result.score.ci95,
        "vary": result.configuration.vary or None,
        "carry": result.configuration.carry or None,
        "by_shape": shapes.by_shape(result) or None,
        "outputs": shapes.outputs(result) or None,
        "versus_best": result.versus,
        "output_check": result.check,
        "accuracy": result.accuracy,
        "discarded_launches": len(result.discarded),
        "set_aside_launches": result.set_aside,
        "load": result.load,
        "energy": result.energy,
        "paging": paging(result.launches),
        "llm": generation(result),
        "warnings": result.warnings,
        "failure": result.failure,
        "log": result.log,
        "details": every[0].details if every else {},
        "ops": result.ops or None,
        "stages": result.stages or None,
        "rounds_ms": [each.rounds_ms for each in every] if has_rounds else None,
        "warmup_ms": [each.warmup_ms for each in every] if has_warmup else None,
    }


def document(summary: Summary, folder: str) -> dict[str, Any]:
    """Plain dictionaries and lists, as `json.loads` would give them."""
    gate = against_baseline(summary)
    rankings = [
        {
            "title": ranking.title,
            "verdict": " ".join(words.verdict(ranking)).strip(),
            "best": ranking.best and ranking.best.id,
            "ship": chosen.id if (chosen := to_ship(ranking)) and has_minimum(chosen) else None,
            "results": [result.id for result in ranking.results],
        }
        for ranking in summary.rankings
    ]
    whole = {
        "format": FORMAT,
        "run": folder,
        "title": summary.title,
        "notes": summary.notes,
        "label": summary.headers[0].plan.label if len(summary.headers) == 1 else None,
        "devices": summary.devices,
        "results": [_result(result) for result in summary.results],
        "rank_by": summary.metric.name,
        "rankings": rankings,
        "comparison": gate and comparison.document(gate),
        "budgets": budgets.document(summary),
    }
    return msgspec.json.decode(msgspec.json.encode(whole), type=dict[str, Any])
