"""A whole run: run.json, and the launches beside it."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from droidbench.errors import CAUSES_SINCE_FORMAT_2
from droidbench.record.base import Failure, Frozen, Notice
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Launch, Purpose
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan
from droidbench.record.states import States

FORMAT = 1  # of the JSON that commands print, whose fields are only ever added
NEWEST_FOLDER_FORMAT = 2
_MODELS_OF_FORMAT_1 = {"paddle", "nb", "onnx", "tflite", "pipeline", "opaque"}


class Artifact(Frozen, frozen=True, kw_only=True):
    """A file that a result depends on."""

    role: str  # model, converted, input, binary, library or log
    name: str
    sha256: str
    size: int
    version: str | None = None


class Case(Frozen, frozen=True, kw_only=True):
    """A configuration on a device. Each gives one result."""

    id: str  # unique in the run, and safe as a file name
    device_id: str | None = None
    configuration: Configuration = Configuration()
    artifacts: tuple[Artifact, ...] = ()
    skipped: str | None = None  # why it is impossible here
    failure: Failure | None = None  # of getting it ready, or of its device
    notices: tuple[Notice, ...] = ()


class Header(Frozen, frozen=True, kw_only=True):
    """run.json."""

    format: int = 1  # the oldest whose readers get this run right
    droidbench: str
    created: str  # ISO 8601, with the offset
    command: tuple[str, ...] = ()  # the words that reproduce the run
    host: str | None = None
    plan: Plan = Plan()
    devices: tuple[DeviceFacts, ...] = ()
    models: tuple[ModelInfo, ...] = ()
    cases: tuple[Case, ...] = ()
    notices: tuple[Notice, ...] = ()  # of the run as a whole

    def spec_of(self, model: str | None) -> ModelSpec | None:
        """What was asked for a model, by its name. A baseline has the first model's."""
        specs = (*self.plan.models, *self.plan.models[:1])
        return next((spec for spec, info in zip(specs, self.models, strict=False) if info.name == model), None)

    def needing_format(self, number: int) -> "Header":
        """Keep older readers out. Write this header before the first launch that they would misread."""
        return replace(self, format=max(self.format, number))

    def fit_for(self, launches: Iterable[Launch] = ()) -> "Header":
        """Raise the format for a cause of failure, or a kind of model, that older readers do not know."""
        failures = (*(case.failure for case in self.cases), *(launch.failure for launch in launches))
        is_new = any(it and it.cause in CAUSES_SINCE_FORMAT_2 for it in failures)
        return self.needing_format(2 if is_new or {it.format for it in self.models} - _MODELS_OF_FORMAT_1 else 1)


class Record(Frozen, frozen=True, kw_only=True):
    header: Header
    launches: tuple[Launch, ...] = ()  # in the order in which they ended

    def is_copy_of(self, other: "Record") -> bool:
        """Whether both are one run, though either may have been resumed since."""
        asked = [(each.header.created, [case.configuration for case in each.header.cases]) for each in (self, other)]
        return asked[0] == asked[1] and all(a == b for a, b in zip(self.launches, other.launches, strict=False))

    def counted(self, purpose: Purpose = "timed") -> dict[str, list[Launch]]:
        """Each case's launches in block order, less those that were redone, or ran in another state."""
        places = {case.id: case.device_id for case in self.header.cases}
        states = defaultdict[str | None, States](States)
        for launch in self.launches:
            states[places.get(launch.case)].add(launch)
        alike = (launch for launch in self.launches if not states[places.get(launch.case)].apart(launch))
        latest = {(launch.case, launch.block): launch for launch in alike if launch.purpose == purpose}
        by_case: dict[str, list[Launch]] = {case.id: [] for case in self.header.cases}
        for key in sorted(latest):
            by_case.setdefault(key[0], []).append(latest[key])
        return by_case
