"""ncnn's benchncnn."""

import dataclasses
import posixpath
import re

from msgspec.structs import replace

from droidbench.errors import UsageError
from droidbench.programs import stock
from droidbench.programs.base import Invocation, Job, Output
from droidbench.programs.failures import printed
from droidbench.programs.log import COUNT, NUMBER, Finding, Log, check_count
from droidbench.record.backends import CPU, VULKAN
from droidbench.record.base import PowerMode, Shape
from droidbench.record.launch import Aggregate, Effective, Measurement
from droidbench.record.model import ModelInfo
from droidbench.record.plan import Configuration

_POWERSAVE: dict[PowerMode, int] = {"full": 0, "no-bind": 0, "low": 1, "high": 2}
_POWER_MODES: dict[int | None, PowerMode] = {0: "full", 1: "low", 2: "high"}
_SETTING = re.compile(rf"(loop_count|num_threads|powersave|gpu_device|cooling_down)\s*=\s*(-?{COUNT})$")
_ROW = re.compile(rf"(\S.*?)(?<=\S)\s++min =\s*({NUMBER})\s+max =\s*({NUMBER})\s+avg =\s*({NUMBER})(?! ?ms)")
_ROW_START = re.compile(r"(\S+)\s+min =")
_GPU_DEVICE = {CPU: -1, VULKAN: 0}
# ncnn's library describes each Vulkan device. A build without Vulkan says nothing, echoes gpu_device and uses the CPU.
_FIRST_GPU = re.compile(r"\[0 (.{1,200}?)\]\s+queueC=")
_NO_GPU = re.compile(r"no vulkan device|vkCreate(Instance|Device) failed")
_IN_SOFTWARE = re.compile(r"llvmpipe|lavapipe|swiftshader", re.IGNORECASE)


class BenchNcnn(stock.Stock):
    name = "benchncnn"
    runtime = "ncnn"
    formats = frozenset({"opaque"})
    backends = tuple(_GPU_DEVICE)
    for_other_backends = "Its GPU backend is vulkan."
    how_to_build = "Build benchncnn in ncnn's source tree"
    features = frozenset({"backend", "threads", "power_mode", "input_shape"})
    default_warmup = None  # 8 in the versions that are known, and never printed

    def check(self, configuration: Configuration, info: ModelInfo) -> None:
        if not info.path.endswith(".param"):
            raise UsageError(f"benchncnn times a .param file, and {info.name} is not one.", "It needs no weights.")
        if configuration.power_mode not in (None, *_POWERSAVE):
            raise UsageError(
                f"benchncnn has no power mode {configuration.power_mode}.", f"Choose from {', '.join(_POWERSAVE)}."
            )
        if not configuration.input_shapes:
            raise UsageError("benchncnn needs the inputs' shapes.", "Give them as --input-shape 1,3,224,224.")
        for shape in configuration.input_shapes:
            if not 1 <= len(shape) <= 5 or (len(shape) > 3 and shape[0] != 1):
                raise UsageError(
                    f"ncnn has no batches, so it cannot take the shape {stock.shapes_word([shape])}.",
                    "Give up to three dimensions, or up to five of which the first is 1.",
                )

    def invocation(self, job: Job) -> Invocation:
        powersave = _POWERSAVE[job.configuration.power_mode or "high"]
        shapes = ",".join(_mat(shape) for shape in stock.shapes(job))
        # 0: no sleep of its own, since droidbench waits for the phone to cool.
        positions = (job.repeats, stock.threads(job), powersave, _GPU_DEVICE[job.configuration.runs_on], 0)
        return Invocation(argv=(job.binary, *map(str, positions), f"param={job.model}", f"shape={shapes}"))

    def measurement(self, output: Output, job: Job) -> Measurement:
        log = Log(printed(output))
        findings = read(log)
        names = [finding.configuration.model for finding in findings if finding.configuration.model]
        if names and posixpath.basename(job.model) not in map(posixpath.basename, names):
            raise stock.no_result(
                output, "This benchncnn ignores param=, and timed its own list of models.", "Use a newer build."
            )
        if job.configuration.runs_on is not CPU:
            findings = [_with_gpu(finding, log.text) for finding in findings]
        return self.whole_result(log, findings, output, job)


def _with_gpu(finding: Finding, text: str) -> Finding:
    if not finding.measurement:
        return finding
    gpu = _FIRST_GPU.search(text)
    ran = CPU if _NO_GPU.search(text) or (gpu and _IN_SOFTWARE.search(gpu[1])) else VULKAN if gpu else None
    details = finding.measurement.details | ({"settings.gpu": gpu[1]} if gpu else {})
    measurement = replace(finding.measurement, effective=Effective(backend=ran.name if ran else None), details=details)
    return dataclasses.replace(finding, measurement=measurement)


def _mat(shape: Shape) -> str:
    """ncnn's order is width, height, depth, channels, with no batch."""
    return f"[{stock.shapes_word([(shape[1:] if len(shape) > 3 else shape)[::-1]])}]"


def read(log: Log) -> list[Finding]:
    findings: list[Finding] = []
    settings: dict[str, int] = {}
    opened = None  # where a header that has no row yet began
    began = 0
    for number, line in enumerate(log.lines):
        setting = _SETTING.match(line)
        if log.is_prompt(number) or (setting and setting[1] == "loop_count"):
            findings += [] if opened is None else [_finding(opened, None, settings, None)]
            settings, opened, began = {}, number if setting else None, number
        if setting:
            settings[setting[1]] = int(setting[2])
        elif "avg" in line and (row := _ROW.match(line)) and not log.ends_within(number, row[4], row[3]):
            aggregate = Aggregate(mean_ms=float(row[4]), min_ms=float(row[2]), max_ms=float(row[3]))
            findings.append(_finding(number, row[1], settings, aggregate, began))
            opened = None
        elif "loop_count" in settings and "average" not in line and (row := _ROW_START.match(line)):
            findings.append(_finding(number, row[1], settings, None, began))
            opened = None
        check_count(findings)
    return findings + ([] if opened is None else [_finding(opened, None, settings, None)])


def _finding(
    line: int, model: str | None, settings: dict[str, int], aggregate: Aggregate | None, began: int = 0
) -> Finding:
    lacking = None
    if not aggregate:
        lacking = "benchncnn's line of times is cut short or missing."
    elif not aggregate.mean_ms:
        lacking = "benchncnn's times are all zero, as they are when it cannot load a model."
    repeats = settings.get("loop_count")
    details = {f"settings.{name}": str(value) for name, value in settings.items()}
    return Finding(
        line=line,
        end=line,
        began=began,
        configuration=Configuration(
            model=model,
            runtime="ncnn",
            program=BenchNcnn.name,
            backend=None if "gpu_device" not in settings else "cpu" if settings["gpu_device"] < 0 else "vulkan",
            threads=settings.get("num_threads"),
            power_mode=_POWER_MODES.get(settings.get("powersave")),
            repeats=repeats,
        ),
        measurement=None if lacking else Measurement(aggregate=aggregate, repeats=repeats, details=details),
        lacking=lacking,
        ending="listed",
    )
