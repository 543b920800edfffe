"""Read the JSON lines of docs/protocol.md, from the runner or from any program that prints them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar, cast, get_args

import msgspec

from droidbench.errors import Cause, Failed
from droidbench.programs import runner_protocol as protocol
from droidbench.programs.base import Output
from droidbench.programs.failures import diagnose, failed, hint, printed
from droidbench.programs.log import Finding, Log, check_count
from droidbench.record.backends import CPU
from droidbench.record.base import Notice
from droidbench.record.language import Tokens
from droidbench.record.launch import Effective, Measurement, Op, OutputTensor, Stage
from droidbench.record.plan import Configuration

T = TypeVar("T")
_MARK = re.compile(r'"droidbench"\s{0,9}:\s{0,9}\d')
_NO_FP16 = "The OpenCL device has no fp16."
_ENVELOPE = msgspec.json.Decoder(protocol.Envelope)
_DECODERS = {name: msgspec.json.Decoder(kind) for name, kind in protocol.TYPES.items()}


@dataclass
class Process:
    """What one process printed, between two line numbers."""

    line: int
    end: int
    lines: list[object] = field(default_factory=list)
    damage: str | None = None
    ended: bool = False

    def every(self, kind: type[T]) -> list[T]:
        return [line for line in self.lines if isinstance(line, kind)]

    def first(self, kind: type[T]) -> T | None:
        return next((line for line in self.lines if isinstance(line, kind)), None)

    @property
    def runtime(self) -> str | None:
        return start.runtime if (start := self.first(protocol.Start)) else None


def looks_like(text: str) -> bool:
    return bool(_MARK.search(text))


def read_lines(text: str) -> Measurement:
    """The one result in the text. For anything else, raise Failed."""
    return measurement(one_process(Output(stdout=text)))


def read(log: Log) -> list[Finding]:
    """A finding for each process in a log."""
    findings = []
    for process in _processes(log.raw) if looks_like(log.text) else ():
        error, effect = process.first(protocol.Error), process.first(protocol.Effect) or protocol.Effect()
        tokens = process.first(protocol.TokensLine) or protocol.TokensLine()
        lacking = error.message if error else _lacking(process)
        findings.append(
            Finding(
                line=process.line,
                end=process.end,
                configuration=Configuration(
                    runtime=process.runtime,
                    backend=effect.backend,
                    threads=effect.threads,
                    prompt_tokens=tokens.prompt,
                    new_tokens=tokens.generated,
                ),
                measurement=None if lacking else measurement(process),
                lacking=lacking,
            )
        )
    return findings


def samples_done(text: str) -> int | None:
    """How far a launch over samples has come, by the last whole line in any part of what it has printed."""
    lines = (_decode(line, 0)[0] for line in reversed(text.splitlines()) if _MARK.search(line))
    return next((line.done for line in lines if isinstance(line, protocol.Samples)), None)


def one_process(output: Output, sample_names: Sequence[str] = ()) -> Process:
    """A launch's whole result, whatever its exit status."""
    processes = _processes(output.stdout.split("\n"))
    if not processes:
        raise failed(output, "The program printed none of the runner's lines.")
    if len(processes) > 1:
        message = f"The program printed {len(processes)} results, and a launch has one."
        raise Failed("no_result", message, "Have it time one model in one configuration.", printed(output))
    if error := processes[0].first(protocol.Error):
        failure = _refusal(error, output)
        if error.sample is None or error.sample >= len(sample_names):
            raise failure
        message = f"On the sample {sample_names[error.sample]}: {failure.message}"
        raise Failed(failure.cause, message, failure.hint, failure.log)
    if lacking := _lacking(processes[0]):
        raise failed(output, lacking)
    return processes[0]


def _refusal(error: protocol.Error, output: Output) -> Failed:
    text = printed(output)
    if error.cause == "usage":
        cure = "Check --option. A runner given by --binary must come from this version of droidbench."
        return Failed("no_result", error.message, cure, text)
    cause = cast(Cause, error.cause) if error.cause in get_args(Cause) else "crash"
    # LiteRT and Paddle Lite give their caller a bare status, and the reason to their log.
    found = diagnose(output.stderr, fatal_only=cause != "crash")
    if found and found.cause not in ("crash", "no_result"):
        said = found.message.partition(": ")[2]
        message = error.message if said in " ".join(error.message.split()) else f"{error.message} {found.message}"
        return Failed(found.cause, message, found.hint, text)
    if error.message.startswith(_NO_FP16):  # the library loads, so the usual cure would mislead
        return Failed(cause, _NO_FP16, "Use --precision fp32.", text)
    return Failed(cause, error.message, hint(cause, error.message), text)


def _processes(lines: Iterable[str]) -> list[Process]:
    found: list[Process] = []
    for number, text in enumerate(lines):
        if not (mark := _MARK.search(text)) or (opening := text.rfind("{", 0, mark.start())) < 0:
            continue
        line, damage = _decode(text[opening : text.rfind("}") + 1], number + 1)
        if line is None and not damage:
            continue
        # An error after the end is the runtime's, as it is taken down. The result stands.
        if found and found[-1].ended and not isinstance(line, protocol.Start | protocol.Warmup | protocol.Rounds):
            continue
        if not found or found[-1].ended or isinstance(line, protocol.Start):
            found.append(Process(number, number))
            check_count(found)
        process = found[-1]
        process.lines.append(line)
        process.end, process.damage = number, process.damage or damage
        process.ended = isinstance(line, protocol.End | protocol.Error)
    return found


def _decode(text: str, number: int) -> tuple[object, str | None]:
    """The line, or what is wrong with it. A type from a later droidbench gives neither."""
    data = text.encode(errors="replace")
    try:
        envelope = _ENVELOPE.decode(data)
        if envelope.droidbench != protocol.VERSION:
            return (
                None,
                f"Line {number} is in protocol {envelope.droidbench}; this droidbench reads {protocol.VERSION}.",
            )
        return (_DECODERS[envelope.type].decode(data) if envelope.type in _DECODERS else None), None
    except msgspec.ValidationError as error:
        return None, f"Line {number} is not as docs/protocol.md describes: {error}."
    except (msgspec.DecodeError, RecursionError):
        return None, f"Line {number} is cut short, or is not JSON."


def _lacking(process: Process) -> str | None:
    if process.damage:
        return process.damage
    end, rounds = process.first(protocol.End), process.every(protocol.Rounds)
    if process.first(protocol.Start) and not end:
        return "The output ends before its `end` line."
    warmups = sum(len(line.ns) for line in process.every(protocol.Warmup))
    repeats = sum(len(line.ns) for line in rounds)
    for name, said, given in (("measured", end and end.repeats, repeats), ("warm-up", end and end.warmup, warmups)):
        if said not in (None, given):
            return f"The output holds {given} of {said} {name} rounds."
    if any(line.start_ns for line in rounds) and any(len(line.start_ns or ()) != len(line.ns) for line in rounds):
        return "Not every round has its `start_ns`."
    if end and (end.missed_deadlines or 0) > (end.deadlines or 0):
        return "More deadlines are missed than fell due."
    levels = [0, *(line.level for line in process.every(protocol.StageLine))]
    if any(level > before + 1 for before, level in pairwise(levels)):
        return "A stage has no parent: levels start at 1, and a parent's line comes before its children's."
    if not repeats and len(levels) == 1 and not (process.first(protocol.OpLine) or process.first(protocol.Samples)):
        return "The output holds no rounds, stages or operators."
    return None


def measurement(process: Process) -> Measurement:
    start, init = process.first(protocol.Start), process.first(protocol.Init)
    effect, end = process.first(protocol.Effect) or protocol.Effect(), process.first(protocol.End) or protocol.End()
    warmup_ms = tuple(ns / 1e6 for line in process.every(protocol.Warmup) for ns in line.ns)
    rounds_ms = tuple(ns / 1e6 for line in process.every(protocol.Rounds) for ns in line.ns)
    metrics: dict[str, list[float]] = {}
    for metric in process.every(protocol.MetricLine):
        metrics.setdefault(metric.name, []).extend(metric.values)
    by_set = _outputs_by_set(process)
    samples = next(reversed(process.every(protocol.Samples)), None)
    return Measurement(
        init_ms=init.ns / 1e6 if init else None,
        # Without a `start` line, nothing says that the first round printed was the first run.
        first_ms=next(iter(warmup_ms or (rounds_ms if start else ())), None),
        warmup_ms=warmup_ms,
        rounds_ms=rounds_ms,
        starts_s=tuple(ns / 1e9 for line in process.every(protocol.Rounds) for ns in line.start_ns or ()),
        missed_deadlines=end.missed_deadlines,
        deadlines=end.deadlines,
        warmup=end.warmup,
        repeats=end.repeats,
        peak_rss_mb=end.peak_rss_mb,
        major_faults=end.major_faults,
        swap_mb=end.swap_mb,
        tokens=_tokens(process.first(protocol.TokensLine)),
        metrics={name: tuple(values) for name, values in metrics.items()},
        runtime_version=init.runtime_version if init else None,
        effective=Effective(
            backend=effect.backend,
            threads=effect.threads,
            cores=effect.cores,
            precision=effect.precision,
            cpu_op_share=effect.cpu_op_share,
            cpu_ops=dict(Counter(it.op_type for it in process.every(protocol.Node) if it.backend == CPU.name)) or None,
        ),
        outputs=by_set[min(by_set)] if by_set else (),
        input_sets=end.input_sets,
        outputs_by_set=tuple(by_set.get(each, ()) for each in range(end.input_sets or 0)),
        samples=samples.done if samples else None,
        samples_file=samples.file if samples else None,
        ops=tuple(map(_op, process.every(protocol.OpLine))),
        stages=tuple(Stage(**msgspec.structs.asdict(line)) for line in process.every(protocol.StageLine)),
        profiled=bool(start and start.profiled),
        details={"effective.power_mode": effect.power_mode} if effect.power_mode else {},
        notices=tuple(Notice(line.code, line.message) for line in process.every(protocol.Warning)),
    )


def _outputs_by_set(process: Process) -> dict[int, tuple[OutputTensor, ...]]:
    found: dict[int, list[OutputTensor]] = {}
    for line in process.every(protocol.OutputLine):
        fields = msgspec.structs.asdict(line)
        found.setdefault(fields.pop("input_set") or 0, []).append(OutputTensor(**fields))
    return {position: tuple(outputs) for position, outputs in found.items()}


def _tokens(line: protocol.TokensLine | None) -> Tokens | None:
    if not line:
        return None
    step_ms = tuple(ns / 1e6 for ns in line.step_ns or ())
    return Tokens(prompt=line.prompt, generated=line.generated, ids=line.ids, text=line.text, step_ms=step_ms)


def _op(line: protocol.OpLine) -> Op:
    fields = msgspec.structs.asdict(line)
    return Op(type=fields.pop("op_type"), **fields)
