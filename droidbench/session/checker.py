"""Fetch a launch's whole outputs, and check them against one CPU thread's and its peers', for the same input."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from droidbench.analysis.checks.outputs import Tensor, check_outputs, compare_models
from droidbench.analysis.checks.proof import faults, worst_check
from droidbench.devices.base import Disconnected
from droidbench.errors import Failed
from droidbench.prepare.cases import PreparedCase
from droidbench.prepare.launchable import Launchable, once
from droidbench.prepare.peers import Peer, not_compared
from droidbench.record.base import Notice
from droidbench.record.launch import Measurement, OutputCheck, OutputTensor
from droidbench.record.store import RunFolder
from droidbench.session.launcher import Launcher
from droidbench.session.schedule import PASSING, Step
from droidbench.text import dims_text

_DRAWS = re.compile("random|multinomial|bernoulli|dropout", re.IGNORECASE)
_RANDOM = "The model draws random numbers, so its outputs differ from one launch to the next."


def _key(launchable: Launchable) -> str:
    return repr((launchable.configuration, launchable.build.version))


def _unchecked(reason: str) -> OutputCheck:
    return OutputCheck(verdict="unchecked", message=reason)


class Checker:
    def __init__(self, launcher: Launcher, folder: RunFolder, time_left_s: Callable[[], float]) -> None:
        """`time_left_s` raises once the run's time is up."""
        self._launcher, self._folder, self._time_left_s = launcher, folder, time_left_s
        self._known: dict[str, list[Tensor] | str] = {}  # outputs, or why there are none

    def get_references(self, prepared: PreparedCase) -> None:
        """Launch those that the case needs and that are not known yet."""
        if isinstance(prepared.reference, Launchable) and not prepared.is_own_reference:
            self._outputs_of(prepared.reference, prepared, "reference")
        for number, later in enumerate(prepared.later_references, 2):
            self._outputs_of(later, prepared, f"reference-shape{number}")
        for number, peer in enumerate(prepared.peers, 1):
            self._outputs_of(peer.reference, prepared, f"peer{number}")

    def _outputs_of(self, launchable: Launchable, prepared: PreparedCase, role: str) -> list[Tensor] | str:
        if _key(launchable) not in self._known:
            try:
                self._known[_key(launchable)] = self._launch(launchable, prepared, role)
            except Disconnected:
                raise
            except Failed as error:
                self._time_left_s()  # a launch that --max-time cut short shows nothing
                self._known[_key(launchable)] = error.message
        return self._known[_key(launchable)]

    def _launch(
        self, launchable: Launchable, prepared: PreparedCase, role: str, *, may_retry: bool = True
    ) -> list[Tensor]:
        """One inference, outside the journal. It leaves the kernel caches as the timed launches expect them."""
        placed = self._launcher.place(launchable)
        job = replace(once(placed.job()), save_outputs=True, kernel_cache=None)
        outcome = self._launcher.launch(placed, job, Step(prepared.case.id), at_most_s=self._time_left_s())
        log = self._folder.write_log(f"{prepared.case.id}-{role}" + "-retry" * (not may_retry), outcome.log)
        if failure := outcome.launch.failure:
            if may_retry and failure.cause in PASSING:
                return self._launch(launchable, prepared, role, may_retry=False)
            raise Failed(failure.cause, f"{failure.message} See {log}.")
        for fault in faults(launchable.configuration, [outcome.launch]):
            if fault.code in ("backend_fallback", "wrong_output"):
                raise Failed("no_result", f"{fault.message} See {log}.")
        return self._pull((outcome.launch.measurement or Measurement()).outputs)

    def check(self, prepared: PreparedCase, measurement: Measurement) -> OutputCheck:
        """Call it straight after a launch that saved its outputs."""
        try:
            ours, *later = map(self._pull, measurement.outputs_by_set or [measurement.outputs])
        except Disconnected:
            raise
        except Failed as error:
            notices = dict.fromkeys(not_compared(peer.kind, error.message) for peer in prepared.peers)
            return OutputCheck(verdict="unchecked", message=error.message, notices=tuple(notices))
        if prepared.keeps_outputs:
            self._save(prepared.case.id, ours)
        check, at_fp32 = self._against_the_cpu(prepared, ours), None
        if check.verdict in ("wrong", "doubtful") and self._is_random(prepared.reference, prepared):
            notices = dict.fromkeys(not_compared(peer.kind, _RANDOM) for peer in prepared.peers)
            return OutputCheck(verdict="unchecked", message=_RANDOM, notices=tuple(notices))
        if check.verdict == "wrong" and prepared.at_fp32:
            check, at_fp32 = self._second_look(prepared, prepared.at_fp32, check)
        if later:
            check = worst_check(self._after_changes(prepared, check, later))
        notices_of_peers: list[Notice] = []
        for kind, peers in itertools.groupby(
            prepared.peers if check.verdict != "wrong" else (), lambda peer: peer.kind
        ):
            found = worst_check(self._against_peers(prepared, peers, ours, at_fp32))
            if found.verdict == "unchecked":
                notices_of_peers.append(not_compared(kind, found.message))
            elif found.verdict == "doubtful":
                notices_of_peers.append(Notice("output_differs", found.message))
            elif found.verdict == "wrong":
                check = found
        return structs.replace(check, notices=tuple(notices_of_peers))

    def _against_the_cpu(self, prepared: PreparedCase, ours: list[Tensor], precision: str | None = None) -> OutputCheck:
        asked = prepared.case.configuration
        if isinstance(prepared.reference, str):
            return _unchecked(prepared.reference)
        if prepared.is_own_reference:
            if asked.threads == 1:
                self._known.setdefault(_key(prepared.reference), ours)
            return _unchecked("The CPU at the model's own precision is the reference.")
        if isinstance(reference := self._outputs_of(prepared.reference, prepared, "reference"), str):
            return _unchecked(f"The reference on the CPU failed. {reference}")
        return check_outputs(ours, reference, precision or asked.precision, prepared.model.info)

    def _is_random(self, reference: Launchable | str, prepared: PreparedCase) -> bool:
        """Whether a model that draws random numbers, as speech synthesis does, disagrees with itself."""
        if isinstance(reference, str) or not any(map(_DRAWS.search, reference.info.operators)):
            return False
        again = replace(reference, configuration=structs.replace(reference.configuration, repeats=0))  # another key
        first, second = (self._outputs_of(each, prepared, "reference-again") for each in (reference, again))
        if isinstance(first, str) or isinstance(second, str):
            return False
        return check_outputs(first, second, None, reference.info).verdict != "match"

    def _after_changes(
        self, prepared: PreparedCase, first: OutputCheck, later: list[list[Tensor]]
    ) -> Iterator[OutputCheck]:
        """With --vary, each shape's outputs against those of a fresh load at that shape."""
        asked, checks = prepared.case.configuration, [first]
        for ours, fresh in zip(later, prepared.later_references, strict=False):
            if isinstance(theirs := self._outputs_of(fresh, prepared, "reference"), str):
                checks.append(_unchecked(f"A fresh load failed. {theirs}"))
            else:
                checks.append(check_outputs(ours, theirs, asked.precision, prepared.model.info))
        for turn, check in enumerate(checks):
            if check.verdict in ("wrong", "doubtful"):
                size = dims_text({name: sizes[turn] for name, sizes in asked.vary.items()})
                cure = "If it is right with --dim, this runtime must load the model again for each shape."
                check = structs.replace(check, message=f"After a change of shape to {size}: {check.message} {cure}")
            yield check

    def _second_look(
        self, prepared: PreparedCase, launchable: Launchable, first: OutputCheck
    ) -> tuple[OutputCheck, list[Tensor] | None]:
        """A GPU that sums in fp16 can stray far on noise and still work. Gives the fp32 outputs, if they are sound."""
        if isinstance(outputs := self._outputs_of(launchable, prepared, "at-fp32"), str):
            return structs.replace(first, message=f"{first.message} It failed at fp32 too. {outputs}"), None
        if self._against_the_cpu(prepared, outputs, "fp32").verdict == "wrong":
            return structs.replace(first, message=f"{first.message} It is wrong at fp32 too."), None
        why = (
            f"At fp32 the same {launchable.configuration.runs_on.processor} agrees with the CPU, so the difference "
            "comes from fp16. Try --precision fp32. Try real data with --input."
        )
        return structs.replace(first, verdict="doubtful", message=f"{first.message} {why}"), outputs

    def _against_peers(
        self, prepared: PreparedCase, peers: Iterator[Peer], ours: list[Tensor], at_fp32: list[Tensor] | None
    ) -> Iterator[OutputCheck]:
        """`at_fp32` stands in for outputs that fp16 spoilt, unless the old library shows that it need not have."""
        precision, info = prepared.case.configuration.precision, prepared.model.info
        for peer in peers:
            if isinstance(theirs := self._outputs_of(peer.reference, prepared, "peer"), str):
                yield _unchecked(f"The launch of {peer.name} failed. {theirs}")
            elif self._is_random(peer.reference, prepared):
                yield _unchecked(_RANDOM)
            elif peer.kind == "library":
                twin = self._outputs_of(peer.twin, prepared, "twin") if at_fp32 and peer.twin else ""
                was_sound = (
                    not isinstance(twin, str) and check_outputs(twin, theirs, precision, info).verdict == "match"
                )
                yield check_outputs(ours if was_sound else at_fp32 or ours, theirs, precision, info, f"{peer.name}'s")
            else:
                precisions = (precision, peer.reference.configuration.precision, peer.reference.info.precision)
                yield compare_models(at_fp32 or ours, theirs, precisions, info, peer.name)

    def _pull(self, outputs: Iterable[OutputTensor]) -> list[Tensor]:
        tensors = []
        for tensor in outputs:
            try:
                if not tensor.file:
                    raise ValueError("it was not saved")
                data = np.frombuffer(self._launcher.pull(tensor.file), np.dtype(tensor.dtype).newbyteorder("<"))
                tensors.append((tensor.name, data.reshape(tensor.shape)))
            except (ValueError, TypeError, FileNotFoundError) as error:
                raise Failed("no_result", f"Output {tensor.name} cannot be read: {error}.") from None
        return tensors

    def _save(self, case: str, tensors: list[Tensor]) -> None:
        with self._folder.writing():
            (folder := self._folder.path / "outputs" / case).mkdir(parents=True, exist_ok=True)
            for number, (_, array) in enumerate(tensors):
                np.save(folder / f"{number}.npy", array)
