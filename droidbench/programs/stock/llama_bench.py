"""llama.cpp's llama-bench. Left to itself it decodes from an empty cache, and takes any GPU or none."""

import re
from datetime import datetime
from itertools import accumulate

from droidbench.errors import Failed
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import failed, hint, printed
from droidbench.programs.log import COUNT, Log, count_in
from droidbench.programs.logs.llm.llama_bench import NAME, Test, from_json
from droidbench.programs.options import Known, check_options
from droidbench.record.backends import CPU, OPENCL
from droidbench.record.base import Notice
from droidbench.record.language import LLAMA_CPP, Tokens
from droidbench.record.launch import Effective, Measurement
from droidbench.record.metrics import DECODE, PREFILL
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_DEVICES = {CPU: "none", OPENCL: "GPUOpenCL"}
_CACHE_TYPES = ("f16", "bf16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl")
_SWITCH = ("0", "1")
_OPTIONS: Known = {
    "batch-size": range(1, 65_537),
    "ubatch-size": range(1, 65_537),
    "cache-type-k": _CACHE_TYPES,
    "cache-type-v": _CACHE_TYPES,
    "flash-attn": (*_SWITCH, "on", "off", "auto"),
    "poll": range(101),
    **dict.fromkeys(("mmap", "no-kv-offload", "no-op-offload"), _SWITCH),
}
_DIGITS = {"on": "1", "off": "0"}  # a build that knows only digits reads any word as 0
# A depth applies to every test of a process, so the prompt and the reply have one each.
_TWO_TESTS = '"$@" -p {prompt} -n 0 -r {repeats} && "$@" -p 0 -n {new} -d {prompt} -r {repeats}'
_OVER = "time-is-up"
# A phone would cool while the model loads again, so one process goes round both depths until the time is up. Of each
# four tests the middle two count, and the others only keep the load up. It ends when it next writes to the closed pipe.
_FOR_A_TIME = " ".join(
    """
    end=$(($(date +%s) + {seconds})); d={prompt},0; for _ in 1 2 3 4 5 6 7 8; do d=$d,$d; done;
    while "$@" -p {prompt} -n {new} -d $d -r 1 | {{
        n=0;
        while read -r line; do
            echo "$line"; n=$((n + 1));
            if [ $((n % 4)) = 3 ] && [ $n -gt $((4 * {warmup})) ] && [ "$(date +%s)" -gt $end ]; then
                echo {over}; exit 1;
            fi;
        done;
        [ $n = 1024 ];
    }}; do :; done
    """.split()  # noqa: SIM905
)


class LlamaBench(stock.Stock):
    name = NAME
    runtime = LLAMA_CPP
    formats = frozenset({"gguf"})
    backends = tuple(_DEVICES)
    features = frozenset(
        {"backend", "threads", "power_mode", "options", "warmup", "duration", "prompt_tokens", "new_tokens"}
    )
    binds_cores = False  # it echoes a mask that it cannot apply
    cuts_threads = True  # its threads spin, so those that share a core all but stop
    finds_libraries_beside_it = True
    default_warmup = None  # a prompt, and one token

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        check_options(self.name, configuration.options, _OPTIONS)

    def invocation(self, job: Job) -> Invocation:
        asked = job.configuration
        script = (_FOR_A_TIME if job.duration_s else _TWO_TESTS).format(
            prompt=asked.prompt_tokens,
            new=asked.new_tokens,
            repeats=job.warmup + job.repeats,
            seconds=int(job.duration_s or 0),
            warmup=job.warmup,
            over=_OVER,
        )
        threads = min(stock.threads(job), len(job.cores) or stock.threads(job))
        words = ["-m", job.model, "-t", str(threads), "-dev", _DEVICES[asked.runs_on]]
        words += ["-ngl", "0" if asked.runs_on is CPU else "999", "-o", "jsonl", "-v"]
        words += ["--no-warmup"] * (asked.warmup == 0)
        words += [word for key, value in asked.options.items() for word in (f"--{key}", _DIGITS.get(value, value))]
        return Invocation(wrapper=("sh", "-c", script, self.name), argv=(job.binary, *words))

    def read(self, output: Output, job: Job) -> Measurement:
        return self.measurement(output, job)

    def measurement(self, output: Output, job: Job) -> Measurement:
        asked, tests = job.configuration, [test for test in from_json(Log(output.stdout)) if test.samples_ms]
        prompt, new = asked.prompt_tokens or 0, asked.new_tokens or 0
        prompts = [test for test in tests if (test.prompt, test.generated, test.depth) == (prompt, 0, 0)]
        replies = [test for test in tests if (test.prompt, test.generated, test.depth) == (0, new, prompt)]
        prefill_ms, decode_ms = ([ms for test in part for ms in test.samples_ms] for part in (prompts, replies))
        if len(prefill_ms) != len(decode_ms) or len(decode_ms) < job.warmup + (1 if job.duration_s else job.repeats):
            raise _explained(output)
        if job.duration_s and _OVER not in output.stdout:
            raise _explained(output, "llama-bench ended before --duration was over.")
        if asked.options.get("flash-attn") == "auto" and replies[0].fields.get("flash_attn") == "False":
            raise Failed("no_result", "This llama-bench takes flash-attn=auto for off.", "Give it on or off.")
        # The prefill gives the first token, so a reply takes one step fewer than llama-bench times.
        rounds_ms = tuple(fed + steps * (new - 1) / new for fed, steps in zip(prefill_ms, decode_ms, strict=True))
        measured = slice(job.warmup, None)
        effective, notices = _effective(replies[0], output, job)
        return Measurement(
            warmup_ms=rounds_ms[: job.warmup],
            rounds_ms=rounds_ms[measured],
            starts_s=_starts_s(tests[0], replies)[measured] if job.duration_s else (),
            metrics={
                PREFILL.name: tuple(1000 * prompt / ms for ms in prefill_ms[measured]),
                DECODE.name: tuple(1000 * new / ms for ms in decode_ms[measured]),
            },
            tokens=Tokens(prompt=prompt, generated=new, loop=self.name),
            runtime_version=replies[0].version,
            effective=effective,
            details={f"settings.{key}": value for key, value in replies[0].fields.items() if _is_a_setting(key)},
            notices=notices,
        )


def _is_a_setting(key: str) -> bool:
    return not re.fullmatch(r"model_filename|test_time|n_(prompt|gen|depth)|(avg|stddev)_[nt]s", key)


def _starts_s(first: Test, tests: list[Test]) -> tuple[float, ...]:
    """It stamps a test to the second, so quick ones are spread out by their own times."""
    try:
        origin, *stamps = (datetime.fromisoformat(test.fields["test_time"]).timestamp() for test in (first, *tests))
    except (KeyError, ValueError):
        raise Failed("no_result", "This llama-bench does not say when its tests began.", "Use a newer one.") from None
    steps = zip((stamp - origin for stamp in stamps), (test.samples_ms[0] / 1000 for test in tests), strict=True)
    return tuple(at for at, _ in accumulate(steps, lambda last, step: (max(step[0], sum(last)), step[1])))


def _effective(test: Test, output: Output, job: Job) -> tuple[Effective, tuple[Notice, ...]]:
    """Its own fields echo the flags, so a GPU is proved by the layers that its log says were put there."""
    backend, notices = job.configuration.runs_on, list[Notice]()
    offloaded = re.search(rf"offloaded ({COUNT})/({COUNT}) layers", output.stderr)
    placed, layers = map(int, offloaded.groups()) if offloaded else (0, 0)
    is_there = placed and test.backend == backend.name and re.search(r"OpenCL model buffer size", output.stderr)
    if backend is not CPU and is_there and placed < layers:
        notices.append(Notice("partial_fallback", f"{layers - placed} of {layers} layers ran on the CPU."))
    effective = Effective(
        backend=backend.name if is_there else test.backend if backend is CPU else CPU.name,
        threads=count_in(test.fields.get("n_threads")) if backend is CPU else None,
        cores=tuple(sorted(job.cores)) or None,
    )
    return effective, tuple(notices)


def _explained(output: Output, lacking: str = "llama-bench did not finish both of its tests.") -> Failed:
    text = printed(output)
    if "invalid device: GPUOpenCL" in text:
        cure = "Its OpenCL backend is for recent Adreno GPUs. Give a build that has it with --binary, or use the CPU."
        return Failed("no_opencl", "This llama-bench finds no OpenCL device.", cure, text)
    if refused := re.search(r"invalid parameter for argument: (\S{1,40})", text):
        cure = "Check --option. droidbench needs a build that has -dev and -d, from late 2025 on."
        return Failed("no_result", f"This llama-bench does not take {refused[1]}.", cure, text)
    if unknown := re.search(r"unknown (?:model architecture|pre-tokenizer type): '[^\n]{0,80}'", text):
        cure = "Give a newer llama-bench with --binary."
        return Failed("model_version", f"This llama.cpp is older than the model: {unknown[0]}.", cure, text)
    if re.search(r"failed to allocate|unable to allocate|mmap failed", text):
        return Failed("out_of_memory", "llama.cpp cannot allocate the model or its cache.", hint("out_of_memory"), text)
    if reason := re.search(r"error loading model[^\n]{0,300}", text):
        return Failed("bad_model", f"llama.cpp: {reason[0]}", hint("bad_model"), text)
    if reason := re.search(r"llama_init_from_model: ([^\n]{1,300})\n[^\n]{0,20}error: failed to create context", text):
        return Failed("no_result", f"llama.cpp: {reason[1]}.", "Check --option and --sweep.", text)
    return failed(output, lacking)
