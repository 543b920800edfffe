"""Check a language model's reply against the CPU's, or --reference's, for the same prompt."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from droidbench.analysis.checks import tokens
from droidbench.analysis.checks.proof import faults
from droidbench.devices.base import Disconnected
from droidbench.errors import Failed
from droidbench.prepare.cases import PreparedCase
from droidbench.prepare.launchable import Launchable, once
from droidbench.prepare.layout import Place
from droidbench.record.base import Notice
from droidbench.record.language import Tokens
from droidbench.record.launch import Measurement, OutputCheck
from droidbench.record.store import RunFolder
from droidbench.session.launcher import Launcher
from droidbench.session.schedule import Step


class TokenChecker:
    def __init__(self, launcher: Launcher, folder: RunFolder, time_left_s: Callable[[], float]) -> None:
        self._launcher, self._folder, self._time_left_s = launcher, folder, time_left_s
        self._known: dict[str, Tokens | str] = {}  # replies, or why there is none

    def get_references(self, prepared: PreparedCase) -> None:
        reference = prepared.reference
        if isinstance(reference, Launchable) and not prepared.is_own_reference and _key(reference) not in self._known:
            self._known[_key(reference)] = self._reply(reference, prepared, "reference")

    def check(self, prepared: PreparedCase, measurement: Measurement) -> OutputCheck:
        ours, reference, timed = measurement.tokens or Tokens(), prepared.reference, prepared.launchables["timed"]
        if isinstance(reference, str):
            return OutputCheck(verdict="unchecked", message=reference)
        if prepared.is_own_reference:
            self._known.setdefault(_key(reference), ours)
            return OutputCheck(verdict="unchecked", message="The CPU at the model's own precision is the reference.")
        if isinstance(theirs := self._known[_key(reference)], str):
            return OutputCheck(verdict="unchecked", message=f"The reference failed. {theirs}")
        same_weights = reference.info.path == timed.info.path
        if why := _unlike(timed, ours, reference, theirs):
            return OutputCheck(verdict="unchecked", message=why, notices=(Notice("not_compared", why),))
        fed = None
        # A reply that is the reference's would be the same when fed it.
        if theirs.ids and not tokens.are_alike(ours, theirs) and (words := timed.words_to_follow(theirs.ids)):
            fed = self._reply(replace(timed, words=(*timed.words, *words)), prepared, "fed")
        if isinstance(fed, str):
            return OutputCheck(verdict="unchecked", message=f"It failed when fed the reference's tokens. {fed}")
        whose = "the CPU's" if same_weights else f"{reference.info.name}'s"
        check = tokens.compare(ours, fed, theirs, whose, same_weights=same_weights)
        if check.verdict in ("doubtful", "wrong") and same_weights and prepared.at_fp32:
            at_fp32 = self._reply(prepared.at_fp32, prepared, "at-fp32")
            if isinstance(at_fp32, Tokens) and tokens.are_alike(at_fp32, theirs):
                why = "At fp32 the same GPU gives the CPU's reply, so the difference comes from fp16."
                return structs.replace(check, message=f"{check.message} {why}")
        return check

    def _reply(self, launchable: Launchable, prepared: PreparedCase, role: str) -> Tokens | str:
        """One request, outside the journal. It leaves the kernel caches as the timed launches expect them."""
        try:
            placed = self._launcher.place(launchable)
        except Disconnected:
            raise
        except Failed as error:
            return error.message
        job = replace(once(placed.job()), kernel_cache=None)
        outcome = self._launcher.launch(placed, job, Step(prepared.case.id), at_most_s=self._time_left_s())
        log, launch = self._folder.write_log(f"{prepared.case.id}-{role}", outcome.log), outcome.launch
        if trouble := launch.failure or next(iter(faults(launchable.configuration, [launch])), None):
            self._time_left_s()  # a launch that --max-time cut short shows nothing
            return f"{trouble.message} See {log}."
        return (launch.measurement and launch.measurement.tokens) or Tokens()


def _unlike(timed: Launchable, ours: Tokens, reference: Launchable, theirs: Tokens) -> str | None:
    """Why two replies do not answer the same tokens."""
    name = reference.info.name
    if len({each.info.language.vocabulary for each in (timed, reference) if each.info.language} - {None}) > 1:
        return f"The tokens were not compared: {name} has another vocabulary."
    if ours.prompt != theirs.prompt:
        return f"The tokens were not compared: the prompt is {ours.prompt} tokens here, and {theirs.prompt} for {name}."
    files = [[word for word in each.words if isinstance(word, Place)] for each in (timed, reference)]
    if not timed.plan.prompt and files[0] != files[1]:
        return f"The tokens were not compared: {name} is fed another made-up prompt. Give one with --prompt."
    return None


def _key(launchable: Launchable) -> str:
    return repr((launchable.configuration, launchable.info.path, launchable.build.version))
