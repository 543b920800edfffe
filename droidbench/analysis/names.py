"""What results are called: among their rivals, within a whole report, and in the files that scripts read."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from droidbench.analysis import labels
from droidbench.analysis.requests import request_text
from droidbench.analysis.result import Result
from droidbench.record.device import DeviceFacts
from droidbench.record.plan import Configuration

Groups = Sequence[Sequence[Result]]


def _joined(*parts: str | None) -> str:
    return " · ".join(dict.fromkeys(filter(None, parts)))  # a model may be named for its precision


def _distinct(texts: Sequence[str], results: Sequence[Result]) -> list[str]:
    """Tell equal names apart by their run, and failing that by their id."""
    counts = Counter(texts)
    named = [
        result.id if not text else text if counts[text] == 1 else f"{text} [{result.run or result.id}]"
        for text, result in zip(texts, results, strict=True)
    ]
    counts = Counter(named)
    return [text if counts[text] == 1 else f"{text} {result.id}" for text, result in zip(named, results, strict=True)]


def _log(result: Result) -> str:
    """A log that names no model goes by its id, which holds its file's name."""
    return result.case.id if result.header.plan.kind == "import" and not result.configuration.model else ""


def _varying(texts: Sequence[str]) -> Sequence[str]:
    return texts if len(set(texts)) > 1 else [""] * len(texts)


def _shaped(results: Sequence[Result]) -> set[str | None]:
    """The models that have several shapes."""
    pairs = {(each.configuration.model, labels.item_shapes(each.configuration)) for each in results}
    return {model for model, count in Counter(model for model, _ in pairs).items() if count > 1}


def _ran(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.status != "skipped"]


class Names:
    def __init__(self, results: Sequence[Result], devices: Sequence[DeviceFacts]) -> None:
        self._results, self._phones, self._shaped = results, labels.device_names(devices), _shaped(results)
        self._several_places = len({result.case.device_id for result in results}) > 1
        # A reader would take a backend that is not named for the one in the row above.
        self._always = ["backend"] * (len({result.configuration.backend for result in _ran(results)}) > 1)
        self._jobs = labels.shared_job([result.configuration for result in results])
        self._several_requests = len(set(map(request_text, results))) > 1

    def _asked(self, result: Result) -> Configuration:
        """Less the part of its job that all share."""
        return replace(result.configuration, **self._jobs) if self._jobs else result.configuration

    def _place(self, result: Result) -> str:
        return self._phones.get(result.case.device_id, result.case.device_id) or ""

    def _request(self, result: Result) -> str:
        return request_text(result) if self._several_requests else ""

    def _model(self, result: Result, with_job: bool = True) -> str:
        return labels.model_text(self._asked(result), result.configuration.model in self._shaped, with_job=with_job)

    def _models(self, results: Sequence[Result]) -> Sequence[str]:
        """A job that they all share tells none apart."""
        jobs = {labels.job_text(result.configuration) for result in results}
        return _varying([self._model(result, len(jobs) > 1) for result in results])

    def settings(self, group: Sequence[Result]) -> list[str]:
        """What was skipped is in no table, so it is nobody's neighbour."""
        texts: dict[str, str] = {}
        for some in (group, ran) if len(ran := _ran(group)) < len(group) else (group,):
            asked = [result.configuration for result in some]
            follows = len({(it.runtime, it.program) for it in asked}) == len({it.runtime for it in asked})
            found = labels.differences(asked, always=self._always, never=["program"] * follows)
            texts |= {result.id: text for result, text in zip(some, found, strict=True)}
        return [_joined(_log(result), texts[result.id]) for result in group]

    def or_usual(self, text: str, result: Result) -> str:
        """Where nothing sets it apart."""
        asked = result.configuration
        return text or labels.settings(asked, labels.LOOKED_FOR) or asked.program or self._model(result)

    def labels(self, group: Sequence[Result]) -> list[str]:
        """Among rivals."""
        models = self._models(group)
        texts = [_joined(*parts) for parts in zip(models, self.settings(group), strict=True)]
        twins = not any(texts) and len({result.run for result in group}) > 1
        return _distinct(
            [it.run or "" if twins else self.or_usual(text, it) for text, it in zip(texts, group, strict=True)], group
        )

    def within_report(self, groups: Groups) -> dict[str, str]:
        """By id. Each of `groups` is one model's results on one device."""
        results = [result for group in groups for result in group]
        places, models = _varying(list(map(self._place, results))), self._models(results)
        settings = [text for group in groups for text in self.settings(group)]
        texts = [
            _joined(self.or_usual(_joined(*parts), it), self._request(it))
            for *parts, it in zip(places, models, settings, results, strict=True)
        ]
        return {result.id: name for result, name in zip(results, _distinct(texts, results), strict=True)}

    def in_files(self) -> dict[str, str]:
        """By id. Scripts may match these, so they keep their form, and always say the backend and the threads."""
        results = self._results
        axes = labels.telling_axes([result.configuration for result in results])
        models = [labels.model_text(result.configuration, bool(self._shaped)) for result in results]
        places = [self._phones.get(result.case.device_id, "") for result in results]
        texts = [
            _joined(*parts, _log(result), labels.settings(result.configuration, axes)) or model
            for *parts, result, model in zip(_varying(places), _varying(models), results, models, strict=True)
        ]
        return {result.id: name for result, name in zip(results, _distinct(texts, results), strict=True)}

    def _subject(self, group: Sequence[Result], models: Sequence[str], job: str, with_place: bool) -> str:
        models = list(dict.fromkeys(models))
        if job and len(models) > 1:  # which is said once
            models = [model.replace(f" {job}", "") for model in models]
        subject = " and ".join(filter(None, models)) if len(models) <= 2 else f"{len(models)} models"
        subject += f", {job}" if job and len(models) > 1 else ""
        unnamed = {"timing": "Your code", "import": "Imported logs"}.get(group[0].header.plan.kind, "Results")
        subject = ", ".join(filter(None, (subject or unnamed, self._request(group[0]))))
        return " on ".join(filter(None, (subject, self._place(group[0]) * with_place)))

    def title(self, group: Sequence[Result]) -> str:
        models = [labels.model_text(result.configuration, bool(self._shaped)) for result in group]
        return self._subject(group, models, labels.job_text(group[0].configuration), True)

    def subject(self, group: Sequence[Result]) -> str:
        job = labels.job_text(self._asked(group[0]))
        return self._subject(group, list(map(self._model, group)), job, self._several_places)

    def shared(self, group: Sequence[Result]) -> str:
        """What every reader looks for, where the labels leave it out."""
        asked = [result.configuration for result in _ran(group)]
        same = [axis for axis in labels.LOOKED_FOR if len(set(map(labels.AXES[axis], asked))) == 1]
        return labels.settings(asked[0], [axis for axis in same if axis not in self._always]) if asked[1:] else ""
