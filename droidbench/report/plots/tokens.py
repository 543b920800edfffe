"""A language model's rates against the prompt's length, and each token's time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from matplotlib import ticker
from matplotlib.figure import Figure

from droidbench.analysis import labels
from droidbench.analysis.generation import generation
from droidbench.analysis.result import Result, Score, Summary
from droidbench.record.metrics import DECODE, FIRST_TOKEN, PREFILL
from droidbench.report.plots import parts
from droidbench.report.plots.scaling import looks
from droidbench.report.plots.style import PALETTE, new_figure

Found = Iterator[tuple[str, Callable[[], Figure], None]]
Lines = Mapping[str, Sequence[Result]]


def _sound(summary: Summary) -> dict[str, list[Result]]:
    """By phone, the best of each ranking first."""
    phones, found = labels.device_names(summary.devices), defaultdict[str, list[Result]](list)
    for result in (each for rank in zip_longest(*(it.results for it in summary.rankings)) for each in rank if each):
        if result.status == "ok" and generation(result):
            found[phones.get(result.case.device_id, "")].append(result)
    return found


def _title(subject: str, phone: str, count: int) -> str:
    return subject + f": {phone}" * bool(phone) + f", {len(PALETTE)} of {count}" * (count > len(PALETTE))


def by_prompt(summary: Summary) -> Found:
    for phone, results in _sound(summary).items():
        asked = [result.configuration for result in results]
        own = labels.differences(asked, never=("runtime", "program"))  # which go with the model
        has_several = len({(each.model, each.baseline) for each in asked}) > 1
        replies = ["new_tokens"] * (len({each.new_tokens for each in asked} - {None}) > 1)
        lines = defaultdict[str, list[Result]](list)
        for result, each, settings in zip(results, asked, own, strict=True):
            model = labels.model_text(each, False, with_job=False) if has_several else ""
            words = (result.run, model, settings, labels.settings(each, replies))
            if each.prompt_tokens:
                lines[" · ".join(filter(None, words)) or result.series.name].append(result)
        swept = [(name, line) for name, line in lines.items() if len({_length(each) for each in line}) > 1]
        if swept:
            title = _title("Prompt length", phone, len(swept))
            yield title, partial(_against_length, dict(swept[: len(PALETTE)]), title), None


def _length(result: Result) -> int:
    return result.configuration.prompt_tokens or 0


def _against_length(lines: Lines, title: str) -> Figure:
    results = [result for line in lines.values() for result in line]
    metrics = [it for it in (PREFILL, DECODE, FIRST_TOKEN) if any(Score.of(it, r.launches).value for r in results)]
    figure, lengths, keys = new_figure(2.9 + 0.08 * len(lines)), sorted(set(map(_length, results))), {}
    parts.title(figure, title)
    for axes, metric in zip(figure.subplots(1, len(metrics) or 1, squeeze=False)[0], metrics, strict=False):
        for (name, line), look in zip(lines.items(), looks(lines).values(), strict=True):
            scores = [(_length(each), Score.of(metric, each.launches)) for each in sorted(line, key=_length)]
            points = [(length, score.value, score.ci95) for length, score in scores if score.value]
            for length, value, ci95 in points:
                if ci95:
                    axes.vlines(length, ci95[0], min(ci95[1], 2 * value), color=look.colour, linewidth=1.2)
            places, values = [point[0] for point in points], [point[1] for point in points]
            keys[name] = axes.plot(
                places, values, color=look.colour, marker=look.marker, linestyle=look.dashes, markersize=4
            )[0]
        axes.set_xscale("log", base=2)
        shown = lengths[:: 1 + len(lengths) // 5]
        axes.set_xticks(shown, list(map(str, shown)))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
        axes.set(xlabel="prompt tokens", ylabel=f"{metric.title} ({metric.unit})", ylim=(0, axes.get_ylim()[1] * 1.08))
        axes.margins(x=0.08)
        axes.grid(axis="y")
    parts.legend(figure, list(keys.values()), list(keys))
    return figure


def by_token(summary: Summary) -> Found:
    for phone, results in _sound(summary).items():
        if timed := [result for result in results if (made := generation(result)) and len(made.token_ms or ()) > 1]:
            title = _title("Each token's time", phone, len(timed))
            yield title, partial(_each_token, timed[: len(PALETTE)], title), None


def _each_token(results: Sequence[Result], title: str) -> Figure:
    figure, handles = new_figure(2.9 + 0.08 * len(results)), []
    parts.title(figure, title)
    axes = figure.subplots()
    for made, look in zip(
        filter(None, map(generation, results)), looks({it.id: [it] for it in results}).values(), strict=True
    ):
        times_ms, last = made.token_ms or (), made.generated_tokens or 0
        marks: dict[str, Any] = {"marker": look.marker, "markersize": 3.5, "markevery": 0.15}
        places = range(last - len(times_ms) + 1, last + 1)
        handles += axes.plot(places, times_ms, color=look.colour, linestyle=look.dashes, linewidth=1.1, **marks)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.set(xlabel="token of the reply", ylabel="ms", ylim=(0, axes.get_ylim()[1] * 1.08))
    axes.grid(axis="y")
    parts.legend(figure, handles, [result.name for result in results])
    return figure
