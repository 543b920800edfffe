"""All that one kind of launch needs on a device, and its command line."""

import hashlib
import math
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from droidbench.devices.base import Bundle, Device, mask
from droidbench.errors import Failed
from droidbench.plan import limits
from droidbench.plan.cores import choose_cores, little_cores, usable_clusters
from droidbench.plan.obstacles import is_arm
from droidbench.prepare import layout
from droidbench.prepare.builds import PlacedBuild
from droidbench.prepare.layout import Place
from droidbench.programs.base import Invocation, Job, JobInput, JobSamples, Output
from droidbench.provision import cache
from droidbench.record.base import Failure, Notice
from droidbench.record.launch import Measurement, Purpose
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan
from droidbench.runtimes.table import formats, runtime_named
from droidbench.workloads.streams import Audio
from droidbench.workloads.table import WORKLOADS

# Enough for a slow phone: a model of 10 MB gets 5 s a round. Compiling and tuning kernels can take minutes.
_START_S, _COMPILING_START_S, _ROUND_S, _ROUND_S_PER_MB = 120, 600, 3, 0.2

_WARMUP_S = 0.5  # a phone's clocks and parked cores answer a load in time, not in rounds
_Inputs = tuple[tuple[JobInput, Place | None], ...]


@dataclass(frozen=True, kw_only=True)
class Launchable:
    device: Device
    plan: Plan
    configuration: Configuration
    info: ModelInfo
    build: PlacedBuild
    model: Place
    params: Place | None = None
    data: tuple[str, ...] = ()  # the files beside the model that it is fed
    samples: Place | None = None  # it runs these, in place of any rounds
    sample_names: tuple[str, ...] = ()
    inputs: _Inputs = ()
    more_inputs: tuple[_Inputs, ...] = ()  # for the rounds after the first, in turn
    audio: Audio | None = None
    words: tuple[str | Place, ...] = ()  # the workload's own, for the runner
    is_converted: bool = False
    converter: PlacedBuild | None = None  # the model is raw, and this converts it on the phone first
    notices: tuple[Notice, ...] = ()  # of how the model was changed

    @property
    def bundles(self) -> list[Bundle]:
        build, inputs = self.build, (place for turn in (self.inputs, *self.more_inputs) for _, place in turn)
        places = (build.binary, *build.libraries, self.model, self.params, *inputs, self.samples, *self.words)
        return list(dict.fromkeys(place.bundle for place in places if isinstance(place, Place) and place.bundle))

    @property
    def gives_outputs(self) -> bool:
        return WORKLOADS[self.plan.kind].gives in self.build.program.features

    def words_to_follow(self, tokens: Sequence[int]) -> Sequence[str]:
        return WORKLOADS[self.plan.kind].arguments_to_follow(self.info, tokens)

    def job(self, purpose: Purpose = "timed", block: int = 0) -> Job:
        device, plan, asked, build = self.device, self.plan, self.configuration, self.build
        # A binding holds a driver's threads and a stock program's helpers too, so those get all the mode's cores.
        has_others = not asked.runs_on.uses_threads or not build.program.binds_cores
        count = None if has_others and asked.power_mode not in ("rand-high", "rand-low") else asked.threads
        clusters = usable_clusters(device.facts, asked.abi)
        cores, little = choose_cores(clusters, asked.power_mode, count, block), little_cores(clusters)
        # A language model's cache is as large as it is, so all its requests share one.
        compiled, files = structs.replace(asked, prompt_tokens=None, new_tokens=None), replace(self, words=()).bundles
        # On this computer a library stays where it is, in no bundle.
        keys = [bundle.key for bundle in files], [each.sha256 for each in build.artifacts], plan.env
        identity = hashlib.sha256(repr((compiled, keys)).encode()).hexdigest()[:20]
        turns = [
            tuple(replace(tensor, file=place.on(device) if place else None) for tensor, place in turn)
            for turn in (self.inputs, *self.more_inputs)
        ]
        job = Job(
            configuration=asked,
            info=self.info,
            binary=build.binary.on(device) if build.binary else "",
            model=self.model.on(device),
            model_flag=WORKLOADS[plan.kind].runner_flag,
            words=tuple(word if isinstance(word, str) else word.on(device) for word in self.words),
            params=self.params.on(device) if self.params else None,
            scratch=device.scratch,
            libraries=tuple(place.on(device) for place in build.libraries),
            inputs=turns[0],
            more_inputs=tuple(turns[1:]),
            carry=tuple(asked.carry.items()),
            arm=is_arm(asked.abi),
            warmup=asked.warmup or 0,
            warmup_s=_WARMUP_S if device.is_phone and plan.warmup is None and purpose == "timed" else 0,
            repeats=math.ceil(plan.repeats / len(turns)) * len(turns),
            cores=cores,
            little_cores=little,
            is_big_little=len(clusters) == len(device.facts.clusters) == 2 and bool(little),
            kernel_cache=f"{device.root}/kernels/{identity}" if asked.runs_on.caches_kernels else None,
            profile=purpose == "profile",
            duration_s=plan.duration_s,
            rate_hz=plan.rate_hz,
        )
        if (
            not device.is_phone and build.program.needs_taskset(job) and "taskset" in device.facts.missing_tools
        ):  # macOS
            job = replace(job, cores=())
        if self.samples and purpose == "samples":  # the count and the largest shapes set its timeout
            samples = JobSamples(file=self.samples.on(device), names=self.sample_names)
            return replace(once(job), samples=samples, repeats=len(samples.names), kernel_cache=None)
        return once(job) if purpose == "cold" else job

    def command(self, job: Job, invocation: Invocation) -> list[str]:
        """The words that the device runs."""
        interpreter = self.build.interpreter if invocation.argv[0] == job.binary else ()
        argv = [*invocation.wrapper, *interpreter, *invocation.argv]
        env = {"ORT_DISABLE_TELEMETRY": "1", **self.build.env, **invocation.env, **self.plan.env}
        if folders := [*dict.fromkeys(map(posixpath.dirname, job.libraries))]:
            env["LD_LIBRARY_PATH"] = ":".join([*folders, *filter(None, [env.get("LD_LIBRARY_PATH")])])
        taskset = ["taskset", mask(job.cores)] if self.build.program.needs_taskset(job) else []
        return [*taskset, "env", *(f"{key}={value}" for key, value in env.items()), *argv]

    def timeout_s(self, job: Job) -> float:
        if self.plan.timeout_s:
            return self.plan.timeout_s
        model_mb = sum(file.size for file in self.model.bundle.files) / 1e6 if self.model.bundle else 0
        elements = max(sum(math.prod(tensor.shape) for tensor in turn) for turn in (job.inputs, *job.more_inputs))
        steps = (job.configuration.prompt_tokens or 0) / 8 + (job.configuration.new_tokens or 0)
        work = max(1, elements / 150_528, steps / 40)
        round_s = (_ROUND_S + model_mb * _ROUND_S_PER_MB) * work + 1 / (job.rate_hz or math.inf)
        start_s = _COMPILING_START_S if job.configuration.runs_on.caches_kernels else _START_S
        return min(limits.SECONDS, start_s + (job.warmup + job.repeats) * round_s + (job.duration_s or 0))

    def read(self, output: Output, job: Job) -> Measurement | Failure:
        try:
            measurement = WORKLOADS[self.plan.kind].interpret(self.build.program.read(output, job), job)
        except Failed as error:  # a log alone does not show what was being tried
            cure = WORKLOADS[self.plan.kind].cures.get(error.cause)
            return Failure(
                error.cause,
                error.message,
                cure or runtime_named(job.configuration.runtime).cure(error, job) or error.hint,
            )
        if self.audio:
            shapes = [[tensor.shape for tensor in turn] for turn in (job.inputs, *job.more_inputs)]
            measurement = self.audio.measured(measurement, shapes)
        return structs.replace(measurement, runtime_version=measurement.runtime_version or self.build.version)

    def conversion(self) -> "Conversion | None":
        if not self.converter or not self.model.bundle:
            return None
        asked, inputs = structs.replace(self.configuration, options={}), tuple((each, None) for each, _ in self.inputs)
        raw = replace(
            self, configuration=asked, build=self.converter, inputs=inputs, more_inputs=(), samples=None, converter=None
        )
        job = replace(once(raw.job()), kernel_cache=None)
        fp16 = not asked.runs_on.precision and asked.precision == "fp16"
        key = self.model.bundle.key, [each.sha256 for each in self.converter.artifacts], asked.backend, asked.abi, fp16
        file = cache.entry("converted", "phone", key) / f"model.{formats()[self.info.format].converts_to}"
        return Conversion(raw, job, self.converter.program.conversion(job), key, file)

    def converted(self, file: Path) -> "Launchable":
        # A model's folder on the phone is named for its content, which a dry run does not know.
        model = layout.single(file) if file.exists() else Place(None, f"CONVERTED/{file.name}")
        return replace(self, model=model, params=None, is_converted=True, converter=None)


@dataclass(frozen=True)
class Conversion:
    """The launch that converts a raw model on a phone."""

    launchable: Launchable
    job: Job
    invocation: Invocation
    key: object  # all that decides what it makes
    file: Path  # where the cache keeps that


def once(job: Job) -> Job:
    """The job cut down to one inference."""
    return replace(job, warmup=0, warmup_s=0, repeats=1, duration_s=None, rate_hz=None, profile=False)


def uses_kernel_cache(job: Job, invocation: Invocation) -> bool:
    return any(job.kernel_cache and job.kernel_cache in word for word in (*invocation.argv, *invocation.env.values()))
