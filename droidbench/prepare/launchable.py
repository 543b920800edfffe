"""All that one kind of launch needs on a device, and its command line."""

import hashlib
import math
import posixpath
from dataclasses import dataclass, replace

from droidbench.devices.base import Bundle, mask
from droidbench.plan import limits
from droidbench.plan.cores import choose_cores, little_cores, usable_clusters
from droidbench.plan.obstacles import is_arm
from droidbench.prepare.attached import Target
from droidbench.prepare.builds import Kit
from droidbench.prepare.layout import Place
from droidbench.programs.base import Invocation, Job, JobInput
from droidbench.record.launch import Purpose
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, Plan

# Enough for a slow phone: a model of 10 MB gets 5 s a round. Tuning OpenCL kernels can take minutes.
_START_S, _OPENCL_START_S, _ROUND_S, _ROUND_S_PER_MB = 120, 600, 3, 0.2

_WARMUP_S = 0.5  # a phone's clocks and parked cores answer a load in time, not in rounds


@dataclass(frozen=True, kw_only=True)
class Setup:
    configuration: Configuration
    info: ModelInfo
    kit: Kit
    model: Place
    params: Place | None = None
    inputs: tuple[tuple[JobInput, Place | None], ...] = ()
    converter: Kit | None = None  # the model is raw, and this converts it on the phone first

    @property
    def bundles(self) -> list[Bundle]:
        kit = self.kit
        places = (kit.binary, *kit.libraries, self.model, self.params, *(place for _, place in self.inputs))
        return [place.bundle for place in places if place and place.bundle]

    def job(self, target: Target, plan: Plan, purpose: Purpose = "timed", block: int = 0) -> Job:
        device, asked, kit = target.device, self.configuration, self.kit
        # A binding holds a GPU driver's threads and a stock program's helpers too, so those get all the mode's cores.
        has_others = asked.backend == "opencl" or not kit.program.binds_cores
        count = None if has_others and asked.power_mode not in ("rand-high", "rand-low") else asked.threads
        clusters = usable_clusters(target.facts, asked.abi)
        cores, little = choose_cores(clusters, asked.power_mode, count, block), little_cores(clusters)
        identity = hashlib.sha256(repr((asked, [bundle.key for bundle in self.bundles])).encode()).hexdigest()[:20]
        job = Job(
            configuration=asked,
            info=self.info,
            binary=kit.binary.on(device) if kit.binary else "",
            model=self.model.on(device),
            params=self.params.on(device) if self.params else None,
            scratch=device.scratch,
            libraries=tuple(place.on(device) for place in kit.libraries),
            inputs=tuple(replace(tensor, file=place.on(device) if place else None) for tensor, place in self.inputs),
            arm=is_arm(asked.abi),
            warmup=asked.warmup or 0,
            warmup_s=_WARMUP_S if device.is_phone and plan.warmup is None and purpose == "timed" else 0,
            repeats=plan.repeats,
            cores=cores,
            little_cores=little,
            is_big_little=len(clusters) == len(target.facts.clusters) == 2 and bool(little),
            kernel_cache=f"{device.root}/kernels/{identity}" if asked.backend == "opencl" else None,
            profile=purpose == "profile",
            duration_s=plan.duration_s,
            rate_hz=plan.rate_hz,
        )
        if not device.is_phone and kit.program.needs_taskset(job) and "taskset" in target.facts.missing_tools:  # macOS
            job = replace(job, cores=())
        return once(job) if purpose == "cold" else job

    def command(self, job: Job, invocation: Invocation, plan: Plan) -> list[str]:
        """The words that the device runs."""
        interpreter = self.kit.interpreter if invocation.argv[0] == job.binary else ()
        argv = [*invocation.wrapper, *interpreter, *invocation.argv]
        env = {"ORT_DISABLE_TELEMETRY": "1", **self.kit.env, **invocation.env, **plan.env}
        if folders := [*dict.fromkeys(map(posixpath.dirname, job.libraries))]:
            env["LD_LIBRARY_PATH"] = ":".join([*folders, *filter(None, [env.get("LD_LIBRARY_PATH")])])
        taskset = ["taskset", mask(job.cores)] if self.kit.program.needs_taskset(job) else []
        return [*taskset, "env", *(f"{key}={value}" for key, value in env.items()), *argv]

    def timeout_s(self, job: Job, plan: Plan) -> float:
        if plan.timeout_s:
            return plan.timeout_s
        model_mb = sum(file.size for file in self.model.bundle.files) / 1e6 if self.model.bundle else 0
        elements = sum(math.prod(tensor.shape) for tensor in job.inputs)
        round_s = (_ROUND_S + model_mb * _ROUND_S_PER_MB) * max(1, elements / 150_528) + 1 / (job.rate_hz or math.inf)
        start_s = _OPENCL_START_S if job.configuration.backend == "opencl" else _START_S
        return min(limits.SECONDS, start_s + (job.warmup + job.repeats) * round_s + (job.duration_s or 0))


def once(job: Job) -> Job:
    """The job cut down to one inference."""
    return replace(job, warmup=0, warmup_s=0, repeats=1, duration_s=None, rate_hz=None, profile=False)


def uses_kernel_cache(job: Job, invocation: Invocation) -> bool:
    return any(job.kernel_cache and job.kernel_cache in word for word in (*invocation.argv, *invocation.env.values()))
