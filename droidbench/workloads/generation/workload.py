"""Generation, as a Workload: from an empty cache, feed a prompt and choose each token greedily."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from droidbench.errors import Cause
from droidbench.programs.base import Job, Program
from droidbench.progress import Reporter
from droidbench.record.base import Notice
from droidbench.record.language import LanguageModel
from droidbench.record.launch import Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration, ModelSpec, Plan
from droidbench.runtimes.catalogue import model_path
from droidbench.runtimes.formats import Loadable
from droidbench.runtimes.models import read_model
from droidbench.runtimes.table import runtime_named
from droidbench.workloads.base import Convert, Workload
from droidbench.workloads.generation import prompts

_FULL_ENOUGH = 0.9  # of the tokens that a prefill computes, the share that are the prompt's


class Generation(Workload):
    runner_flag = "--generate"
    lacks = frozenset({"input", "input_shape", "batch"})
    gives = "tokens"
    default_warmup, default_threads = 1, 4
    cures: ClassVar[dict[Cause, str]] = {
        "bad_shape": "`droidbench inspect` shows the model's context. Keep the prompt and --new-tokens within it.",
        "out_of_memory": "Use a smaller quantisation or a shorter prompt. Close the phone's other apps.",
    }

    def read(self, spec: ModelSpec, program: Program, reporter: Reporter) -> ModelInfo:
        info = read_model(model_path(spec.path, reporter))
        runtime_named(info.runtime).loop_arguments(info)  # which refuses any other model
        return info

    def prepare(self, info: ModelInfo, convert: Convert) -> Loadable:
        return convert(info, may_use_device=False)

    def why_not(self, asked: Configuration, info: ModelInfo, plan: Plan) -> str | None:
        """A runtime that tokenises by itself checks the user's prompt on the device."""
        is_looped = bool(runtime_named(info.runtime).loop_arguments(info))
        if is_looped and asked.runs_on.needs_fixed_shapes:
            return f"{asked.runs_on.title} needs fixed shapes, and a cache grows. Leave it out of --backend."
        count = len(prompts.ids(info, plan.prompt, None)) if plan.prompt and is_looped else asked.prompt_tokens
        context, new = (info.language or LanguageModel()).context_tokens, asked.new_tokens or 0
        if not context or (count or 1) + new <= context:
            return None
        prompt = f"a prompt of {count:,}" if count else "the prompt"
        return (
            f"The context of {info.name} holds {context:,} tokens, and {prompt} with {new:,} new ones does not fit. "
            "Shorten the prompt, or lower --new-tokens."
        )

    def arguments(self, asked: Configuration, info: ModelInfo, plan: Plan) -> list[str | Path]:
        if loop := runtime_named(info.runtime).loop_arguments(info):
            data = np.array(prompts.ids(info, plan.prompt, asked.prompt_tokens), "<i8").tobytes()
        else:
            data = prompts.text(plan.prompt, asked.prompt_tokens).encode()
        context = (info.language or LanguageModel()).context_tokens
        counts = {"--prompt-tokens": asked.prompt_tokens, "--new-tokens": asked.new_tokens, "--context": context}
        given = [word for flag, count in counts.items() if count for word in (flag, str(count))]
        return ["--prompt", prompts.file(data), *given, *loop]

    def arguments_to_follow(self, info: ModelInfo, tokens: Sequence[int]) -> list[str]:
        return ["--follow", ",".join(map(str, tokens))] if runtime_named(info.runtime).loop_arguments(info) else []

    def interpret(self, measurement: Measurement, job: Job) -> Measurement:
        """The plain loop gives ids alone. What follows an end-of-text is timed, but is no part of the reply."""
        if not (tokens := measurement.tokens) or tokens.loop:
            return measurement
        if not runtime_named(job.info.runtime).loop_arguments(job.info):
            notices = (*measurement.notices, *_padding(tokens.prompt or 0, job.info))
            return replace(measurement, tokens=replace(tokens, loop=job.info.runtime), notices=notices)
        ends = (job.info.language or LanguageModel()).end_tokens
        text = prompts.decoded(job.info, list(takewhile(lambda token: token not in ends, tokens.ids or ())))
        return replace(measurement, tokens=replace(tokens, text=text, loop="plain"))


def _padding(count: int, info: ModelInfo) -> Iterator[Notice]:
    if not (lengths := (info.language or LanguageModel()).prefill_lengths):
        return
    unit = math.gcd(*lengths)
    padded = max(min(lengths), math.ceil(count / unit) * unit)  # the least, however the runtime cuts it
    if 0 < count < _FULL_ENOUGH * padded:
        yield Notice(
            "padded_prompt",
            f"{info.name} pads a prompt of {count:,} tokens to {padded:,} or more, which lowers its prefill rate. "
            f"For its full rate, use --prompt-tokens {padded}.",
        )
