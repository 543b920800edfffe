"""The figures that llama.cpp, LiteRT-LM and ExecuTorch print after a turn."""

import json
import posixpath
import re
from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import replace

from droidbench.programs.log import COUNT, NUMBER, Finding, Log, check_count, count_in, number_in, without_bold
from droidbench.programs.logs.llm import llama_bench, request
from droidbench.record.base import Notice
from droidbench.record.language import LITERT_LM, LLAMA_CPP, Tokens
from droidbench.record.launch import Effective, Measurement
from droidbench.record.plan import Configuration

# In lower case: a log of these programs has at least one.
WORDS = (
    *("t/s", "tok/s", "build_commit", "build commit", "eval time", "llama_", "load_backend"),
    *("tokens/s", "benchmarkinfo", "litert_lm", "executorch", "pytorchobserver"),
)
_BEGAN = re.compile(
    r"llama_model_load|load_backend: loaded|litert_lm_(?:loader|main|lib|advanced)|BenchmarkInfo:|"
    r"executorch:\w{0,30}(?:tokenizer|llm|llama|text_)|Creating LLaMa runner|PyTorchObserver"
)
_SPAN = (
    rf"= {{0,20}}({NUMBER}) ms / {{0,20}}({COUNT}) (?:tokens|runs) {{0,9}}\([^,]{{1,60}}, {{0,20}}({NUMBER}) tokens per"
)
_LLAMA = re.compile(
    rf"prompt eval time {_SPAN}|eval time {_SPAN}|\[ Prompt: ({NUMBER}) t/s \| Generation: ({NUMBER}) t/s \]"
)
_COMPUTED = Notice(
    "computed_first_token",
    "LiteRT-LM does not time its first token: it adds a mean step to the prefill. The real time is often longer.",
)


def read(log: Log, *, is_alone: bool) -> list[Finding]:
    """`is_alone`: the log holds no other program's result."""
    findings = llama_bench.read(log)
    lines = [without_bold(line[:2000]) for line in log.raw]
    for reader in (_llama_cpp, _litert_lm, _executorch):
        for finding in reader(lines):
            findings.append(finding)
            check_count(findings)
    if is_alone and not findings and (began := _BEGAN.search(log.text)):
        line = log.text.count("\n", 0, began.start())
        return [Finding(line=line, end=line, lacking=request.NO_TURN)]
    return findings


def _last(pattern: str, text: str) -> str | None:
    return next(reversed(re.findall(pattern, text)), None)


def _llama_cpp(lines: list[str]) -> Iterator[Finding]:
    """llama-bench prints these too when verbose, with times of zero."""
    found = [(at, match) for at, line in enumerate(lines) if (match := _LLAMA.search(line))]
    start, asked = 0, Configuration(runtime=LLAMA_CPP)
    for index, (at, match) in enumerate(found):
        if match[4] and index and found[index - 1][1][1] and at - found[index - 1][0] < 3:
            continue  # it went with its prompt
        end, reply = next(((n, it) for n, it in found[index : index + 2] if it[4] and n - at < 3), (at, None))
        before, start = "\n".join(lines[start:at]), end
        asked = _llama_configuration(before, asked)
        times = [float(each) for each in (match[1], reply and reply[4]) if each]
        if times and not any(times):
            continue
        rest = Measurement(
            init_ms=number_in(_last(rf"load time = {{0,20}}({NUMBER}) ms", before)),
            rounds_ms=(sum(times),) if len(times) == 2 else (),
            effective=Effective(backend=asked.backend),
        )
        yield request.finding(
            (at, end),
            asked,
            Tokens(prompt=count_in(match[2]), generated=count_in(reply and reply[5])),
            prefill=[number_in(match[3] or match[7])],
            decode=[number_in(reply[6] if reply else match[8])],
            rest=rest,
        )


def _llama_configuration(text: str, earlier: Configuration) -> Configuration:
    """A server or a chat names its model once, for all its turns."""
    if not (model := _last(r"(?m)(?:^model {1,20}: |tensors from )(\S[^\n]{0,500}?\.gguf)", text)):
        return earlier
    device, layers = _last(r"using device ([A-Za-z]{1,20})", text), _last(rf"offloaded ({COUNT})/\d", text)
    on_gpu = device and layers not in (None, "0") and device.lower().removeprefix("gpu")
    return Configuration(
        model=posixpath.basename(model),
        runtime=LLAMA_CPP,
        backend=on_gpu or ("cpu" if layers == "0" or ("model buffer size" in text and not device) else None),
        threads=count_in(_last(rf"n_threads = ({COUNT})", text)),
    )


def _litert_lm(lines: list[str]) -> Iterator[Finding]:
    """Its programs print a BenchmarkInfo, and its Python command some Results."""
    starts = [at for at, line in enumerate(lines) if re.search(r"BenchmarkInfo:|-- Results --", line)]
    done = 0
    for start, stop in zip_longest(starts, starts[1:], fillvalue=len(lines)):
        rated = [at for at in range(start, stop) if re.search(rf"(?i)(prefill|decode) speed: +{NUMBER} tok", lines[at])]
        if not rated and "Results" in lines[start]:
            continue
        end = max(rated, default=start)
        before, own, done = "\n".join(lines[done:start]), "\n".join(lines[start : min(end + 4, stop)]), end
        asked, ran = _litert_backends(before)
        model = _last(r"([^\s/\\=\"']{1,200}\.litertlm)\b", before)
        configuration = Configuration(model=model, runtime=LITERT_LM, backend=asked)
        first_s = number_in(_last(rf"Time to first token: +({NUMBER}) s\b", own))
        rest = Measurement(
            init_ms=number_in(_last(rf"Init Total: ({NUMBER}) ms", own)), effective=Effective(backend=ran)
        )
        prompts, replies = (_litert_turns(part, before, own) for part in ("prefill", "decode"))
        for turn, (prompt, reply) in enumerate(zip_longest(prompts or [(None, None)], replies, fillvalue=(None, None))):
            yield request.finding(
                (start, end),
                replace(configuration, options={"turn": str(turn + 1)} if turn else {}),
                Tokens(prompt=prompt[0], generated=reply[0]),
                prefill=[prompt[1]],
                decode=[reply[1]],
                first_token_ms=[round(1000 * first_s, 6)] if first_s and not turn else (),
                notices=[_COMPUTED] if first_s and not turn else (),
                rest=rest,
            )


def _litert_turns(part: str, before: str, own: str) -> list[tuple[int | None, float | None]]:
    counts = re.findall(rf"(?i){part} turn \d{{1,6}}: processed ({COUNT}) tokens", own)
    counts = counts or re.findall(rf"tokens in {part} {{0,9}}: ({COUNT})", before)[-1:]
    rates = re.findall(rf"(?i){part} speed: +({NUMBER}) tok", own)
    return [(count_in(count), float(rate)) for count, rate in zip_longest(counts[: len(rates)], rates)]


def _litert_backends(text: str) -> tuple[str | None, str | None]:
    """The one asked for, and the one that ran. A GPU's run has the CPU's delegate too, for its embeddings."""
    signs = {
        "opencl": "(LITERT_CL)",
        "webgpu": "(LITERT_WEBGPU)",
        "npu": "(DispatchDelegate)",
        "cpu": "XNNPACK delegate",
    }
    ran = next((name for name, sign in signs.items() if sign in text), None)
    named = re.search(r"(?im)(?:(?<![\w-])backend {0,30}: |--backend[= ])(cpu|gpu|npu)\b", text)
    asked = named[1].lower() if named else None
    # A release that logs less shows the embeddings' delegate alone, but the GPU never falls back whole.
    if asked == "gpu":
        return (ran, ran) if ran in ("opencl", "webgpu") else (asked, None)
    return asked or ran, ran


def _executorch(lines: list[str]) -> Iterator[Finding]:
    """Its count of generated tokens leaves out the first, which the prefill gives."""
    for at, line in enumerate(lines):
        if not (found := re.search(r"PyTorchObserver (\{.*)", line)):
            continue
        try:
            stated = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode(found[1])[0]
        except (ValueError, RecursionError):
            stated = {}
        numbers = {key: number_in(str(value)) or 0 for key, value in stated.items()}
        prompt, generated = (count_in(str(stated.get(f"{part}_tokens"))) for part in ("prompt", "generated"))
        tokens = Tokens(prompt=prompt, generated=generated)
        prefill_ms = _span_ms(numbers, "inference_start", "prompt_eval_end")
        decode_ms = _span_ms(numbers, "prompt_eval_end", "inference_end")
        whole_ms = _span_ms(numbers, "inference_start", "inference_end")
        yield request.finding(
            (at, at),
            Configuration(runtime="executorch"),
            tokens,
            prefill=[prefill_ms and whole_ms and 1000 * (tokens.prompt or 0) / prefill_ms],
            decode=[decode_ms and 1000 * (tokens.generated or 0) / decode_ms],
            first_token_ms=[_span_ms(numbers, "inference_start", "first_token")],
            rest=Measurement(
                init_ms=_span_ms(numbers, "model_load_start", "model_load_end"),
                rounds_ms=(whole_ms,) if whole_ms and tokens.prompt else (),
            ),
        )


def _span_ms(numbers: dict[str, float], start: str, end: str) -> float | None:
    began, ended = numbers.get(f"{start}_ms", 0), numbers.get(f"{end}_ms", 0)
    per_second = numbers.get("SCALING_FACTOR_UNITS_PER_SECOND") or 1000
    return (ended - began) * 1000 / per_second if 0 < began < ended else None
