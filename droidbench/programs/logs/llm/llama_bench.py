"""llama-bench's tests, in each of its forms, and the table of MNN's llm_bench, which copies its Markdown."""

import csv
import dataclasses
import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from droidbench.programs.log import COUNT, NUMBER, Finding, Log, check_count, count_in, number_in, without_bold
from droidbench.programs.logs.llm import request
from droidbench.record.base import Notice
from droidbench.record.language import LLAMA_CPP, Tokens
from droidbench.record.launch import Aggregate, Effective, Measurement
from droidbench.record.plan import Configuration

NAME = "llama-bench"
_OBJECT = re.compile(r"\{[^{}]{1,200000}+\}?")
_TEST = re.compile(rf"(?:pp ?({COUNT}))?\+?(?:tg ?({COUNT}))?(?: ?@ ?d({COUNT}))?")
_TURN = re.compile(rf"prompt=({COUNT})<br>decode=({COUNT})")
_RATE = re.compile(rf"({NUMBER}) ?[^\d\s.]{{1,4}} ?{NUMBER}")  # the sign between them is often garbled
_ON_THE_CPU = ("", "cpu", "blas", "rpc", "zendnn", "none")
_DEVICES = {"gpuopencl": "opencl", "htp": "hexagon", "mtl": "metal"}
_FOUND_A_GPU = re.compile(r"ggml_\w{1,20}: (?:selecting device|device:|[Ff]ound [1-9])|using device \w")
# What is no setting, in the table and in the other forms.
_NOT_OPTIONS = re.compile(
    r"model.*|size|params|backends?|(n_)?threads|test.*|t/s|llm_demo|speed.*|loadingtime.*|build_.*|[cg]pu_info|"
    r"n_(prompt|gen|depth)|(avg|stddev|samples)_[nt]s"
)
_CUT = Notice("cut_short", "The log ends inside the next test, which is left out.")
_BLENDED = Notice("blended_rate", "This test timed the prompt and the reply as one, so it gives neither rate.")


@dataclass(frozen=True, kw_only=True)
class Test:
    line: int
    end: int
    fields: Mapping[str, str]  # as printed, by names in lower case
    prompt: int = 0
    generated: int = 0
    depth: int = 0
    samples_ms: tuple[float, ...] = ()
    rates: tuple[float, ...] = ()  # the mean; for MNN's whole turn, that of each part

    @property
    def is_whole(self) -> bool:
        return bool(self.prompt or self.generated) and bool(self.samples_ms or (self.rates and all(self.rates)))

    @property
    def backend(self) -> str:
        """The builds name all that they can use, and offload to a GPU that is not there without a word."""
        get = self.fields.get
        device = re.sub(r"\d.*", "", (get("devices") or get("dev") or "auto").lower())
        offered = re.split("[,+]", (get("backends") or get("backend") or "").lower())
        names = offered if device == "auto" else [_DEVICES.get(device, device)]
        if "0" in (get("n_gpu_layers"), get("ngl")) or get("gpu_info") == "":
            return "cpu"
        return ",".join(name for name in names if name not in _ON_THE_CPU) or "cpu"

    @property
    def version(self) -> str | None:
        number, commit = count_in(self.fields.get("build_number")) or 0, self.fields.get("build_commit")
        return f"b{number}" if number > 1 else commit  # a build from an archive calls itself 0 or 1


def read(log: Log) -> list[Finding]:
    """A result for each test."""
    tests = sorted([*from_json(log), *from_csv(log), *_from_tables(log)], key=lambda test: test.line)
    check_count(tests)
    seen: dict[str, set[str]] = {}
    for test in tests:
        for key, value in test.fields.items():
            seen.setdefault(key, set()).add(value)
    varying = {key for key, values in seen.items() if len(values) > 1 and not _NOT_OPTIONS.fullmatch(key)}
    findings: list[Finding] = []
    found_a_gpu = bool(tests and _FOUND_A_GPU.search(log.text))
    for test in tests:
        last = findings[-1] if findings and findings[-1].end + 2 >= test.line else None
        if test.is_whole:
            findings.append(_finding(test, varying, found_a_gpu))
        elif last and last.measurement and not any(log.lines[test.end + 1 : test.end + 4]):
            cut = replace(last.measurement, notices=(*last.measurement.notices, _CUT))
            findings[-1] = dataclasses.replace(last, measurement=cut)
        else:
            findings.append(Finding(line=test.line, end=test.end, lacking=request.NO_TURN))
    return findings


def _finding(test: Test, varying: set[str], found_a_gpu: bool) -> Finding:
    fields, is_mnn = test.fields, "modelsize" in test.fields
    options = {key: value for key, value in fields.items() if key in varying}
    configuration = Configuration(
        model=posixpath.basename(fields.get("model_filename", "")).removesuffix(".gguf") or fields.get("model"),
        runtime="mnn" if is_mnn else LLAMA_CPP,
        program="llm_bench" if is_mnn else NAME,
        backend=test.backend,
        threads=_whole(fields.get("n_threads") or fields.get("threads")),
        options=options | ({"depth": str(test.depth)} if test.depth and test.prompt else {}),
        repeats=len(test.samples_ms) or None,
    )
    count, notices = test.prompt + test.generated, list[Notice]()
    is_proved = test.backend == "cpu" or bool(fields.get("gpu_info")) or found_a_gpu
    if not is_proved:
        notices.append(Notice("backend_unproven", f"Nothing in the log shows that it ran on {test.backend}."))
    loading = _RATE.fullmatch(fields.get("loadingtime(s)", ""))
    rest = Measurement(
        init_ms=1000 * float(loading[1]) if loading else None,
        rounds_ms=test.samples_ms,
        runtime_version=test.version,
        effective=Effective(backend=test.backend if is_proved else None),
        details={f"settings.{key}": value for key, value in fields.items() if not _NOT_OPTIONS.fullmatch(key)},
    )
    rates = [1000 * count / ms for ms in test.samples_ms] or test.rates
    prefill, decode = (rates, ()) if test.prompt else ((), rates)
    if "llm_demo" in fields:
        prefill, decode = rates[:1], rates[1:]
    elif test.prompt and test.generated:
        prefill, notices = (), [*notices, _BLENDED]
        rest = rest if test.samples_ms else replace(rest, aggregate=Aggregate(mean_ms=1000 * count / rates[0]))
    tokens = Tokens(prompt=test.prompt or test.depth or None, generated=test.generated or None)
    lines = test.line, test.end
    return request.finding(lines, configuration, tokens, prefill=prefill, decode=decode, notices=notices, rest=rest)


def _whole(text: str | None) -> int | None:
    return count_in(text and text.removesuffix(".0"))


def _of_fields(line: int, end: int, fields: Mapping[str, str], samples_ns: Sequence[object] = ()) -> Test:
    prompt, generated, depth = (_whole(fields.get(f"n_{name}")) or 0 for name in ("prompt", "gen", "depth"))
    rate, mean_ns = number_in(fields.get("avg_ts")) or 0, number_in(fields.get("avg_ns"))
    if mean_ns and not 0.1 < rate * mean_ns / 1e9 / (prompt + generated or 1) < 10:
        rate = 0  # a spreadsheet's separator of thousands has been taken for a decimal point
    samples = [number_in(str(each)) or 0 for each in samples_ns]
    return Test(
        line=line, end=end, fields=fields, prompt=prompt, generated=generated, depth=depth,
        samples_ms=tuple(ns / 1e6 for ns in samples) if all(samples) else (),
        rates=(rate,),
    )  # fmt: skip


def from_json(log: Log) -> Iterator[Test]:
    """JSON, and JSON lines."""
    if '"build_commit"' not in log.text:
        return
    text = "\n".join(raw[max(raw.find("{"), 0) :] if len(raw) > 200 else line for raw, line in _both(log))
    line = counted = 0
    for found in (each for each in _OBJECT.finditer(text) if '"build_commit"' in each[0]):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        end = line + found[0].rstrip().count("\n")
        try:
            values = json.loads(found[0], parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            yield Test(line=line, end=end if found[0].endswith("}") else line, fields={})
            continue
        samples = values.get("samples_ns")
        fields = {key: str(value) for key, value in values.items() if not isinstance(value, list)}
        yield _of_fields(line, end, fields, samples if isinstance(samples, list) else ())


def _both(log: Log) -> Iterator[tuple[str, str]]:
    return zip(log.raw, log.lines, strict=True)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def from_csv(log: Log) -> Iterator[Test]:
    """A spreadsheet may have saved it with other separators, and with decimal commas."""
    names: list[str] = []
    separator, opened = ",", None
    for number, line in enumerate(log.lines):
        if header := re.search(r'(?i)n[_ ]prompt"?([,;\t])', line):
            titles = [name.lower().replace(" ", "_") for name in _cells(line, header[1])]
            if {"build_commit", "n_gen", "avg_ts"} <= set(titles):
                names, separator, opened = titles, header[1], number
        elif names and line.count(separator) > 2:
            cells = _cells(line, separator)
            fields = dict(zip(names, cells, strict=False))
            if _whole(fields.get("build_number")) is not None and fields.get("backends", "?"):  # not a row of totals
                fields["avg_ts"] = fields.get("avg_ts", "").replace(",", ".") if len(cells) == len(names) else ""
                opened = None
                yield _of_fields(number, number, fields)
    if opened is not None:
        yield Test(line=opened, end=opened, fields={})


def _from_tables(log: Log) -> Iterator[Test]:
    names: list[str] = []
    opened = None  # a header that has no row yet
    for number, raw in enumerate(log.raw):
        cells = [cell.strip() for cell in without_bold(raw[:2000]).split("|")[1:]]
        lower = [cell.lower() for cell in cells]
        if "model" in lower and ({"test", "t/s"} <= set(lower) or {"llm_demo", "speed(tok/s)"} <= set(lower)):
            if opened is not None:
                yield Test(line=opened, end=opened, fields={})
            names, opened = lower, number
        elif names and len(cells) > 2 and cells[0].strip("-: ") and raw.count("|") <= len(names):
            fields = {name: cell for name, cell in zip(names, cells[:-1], strict=False) if name}
            if "iB" in (fields.get("size") or fields.get("modelsize") or "iB"):  # not another table
                opened = None
                yield _of_row(number, fields)
    if opened is not None:
        yield Test(line=opened, end=opened, fields={})


def _of_row(number: int, fields: dict[str, str]) -> Test:
    counts = _TURN.fullmatch(fields.get("llm_demo", "")) or _TEST.fullmatch(fields.get("test", "?"))
    prompt, generated, depth = (int(count or 0) for count in (*(counts.groups() if counts else ()), 0, 0, 0)[:3])
    parts = (fields.get("speed(tok/s)") or fields.get("t/s") or "").split("<br>")
    rates = tuple(float(found[1]) if (found := _RATE.fullmatch(part)) else number_in(part) or 0 for part in parts)
    return Test(line=number, end=number, fields=fields, prompt=prompt, generated=generated, depth=depth, rates=rates)
