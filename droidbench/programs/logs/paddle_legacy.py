"""The line for each model that benchmark_bin printed before v2.10."""

import re

from droidbench.programs.log import NUMBER, Finding, Log, check_count, count_in, power_mode_in, shapes_in
from droidbench.record.base import PADDLE_LITE
from droidbench.record.launch import Aggregate, Measurement
from droidbench.record.plan import Configuration

_SETTINGS = re.compile(r"(?:ABI=\S+\s+)?threads=\d+\s+warmup=\d+\s+repeats=\d", re.IGNORECASE)
_ABI = re.compile(r"run benchmark (armv[78])")
_ABIS = {"armv8": "arm64-v8a", "armv7": "armeabi-v7a"}
_ROW = re.compile(rf"(\S.*?)(?<=\S)\s*+min\s*=\s*({NUMBER})\s*max\s*=\s*({NUMBER})\s*average\s*=\s*({NUMBER})")
_AVERAGE_ROW = re.compile(rf"-- (\S.*?)(?<=\S)\s*+avg\s*=\s*({NUMBER}) ?ms")
_ROW_START = re.compile(r"(?:-- )?(\S+)\s+(?:min|avg) =")


def read(log: Log) -> list[Finding]:
    findings: list[Finding] = []
    settings: dict[str, str] = {}
    abi, opened, titled = None, None, False
    for number, line in enumerate(log.lines):
        if found := _ABI.match(line):
            abi, titled = found[1], False
        elif log.is_prompt(number):
            abi, settings = None, {}
        elif line == "PaddleLite Benchmark":  # the script names the ABI once for each report
            abi, titled = None if titled else abi, True
        elif _SETTINGS.match(line):
            settings, opened = dict(word.lower().partition("=")[::2] for word in line.split()), number
        elif "average" in line and (row := _ROW.match(line)) and not log.ends_within(number, row[4], row[3]):
            low, high = sorted((float(row[2]), float(row[3])))  # some versions print them the wrong way round
            aggregate = Aggregate(mean_ms=float(row[4]), min_ms=low, max_ms=high)
            findings.append(_finding(number, row[1], settings, abi, aggregate))
        elif row := _AVERAGE_ROW.match(line):
            findings.append(_finding(number, row[1], settings, abi, Aggregate(mean_ms=float(row[2]))))
        elif settings and (row := _ROW_START.match(line)) and " avg =" not in line.partition("max =")[2]:
            findings.append(_finding(number, row[1], settings, abi, None))
        check_count(findings)
    if opened is not None and not (findings and findings[-1].line > opened):
        findings.append(_finding(opened, None, settings, abi, None))
    return findings


def _finding(
    line: int, model: str | None, settings: dict[str, str], abi: str | None, aggregate: Aggregate | None
) -> Finding:
    warmup, repeats = count_in(settings.get("warmup")), count_in(settings.get("repeats"))
    abi = settings.get("abi", abi)
    return Finding(
        line=line,
        end=line,
        configuration=Configuration(
            model=model,
            input_shapes=shapes_in(settings.get("input_shape")),
            runtime=PADDLE_LITE,
            program="benchmark_bin",
            abi=_ABIS.get(abi or "", abi),
            threads=count_in(settings.get("threads")),
            power_mode=power_mode_in(settings.get("power_mode")),
            warmup=warmup,
            repeats=repeats,
        ),
        measurement=Measurement(aggregate=aggregate, warmup=warmup, repeats=repeats) if aggregate else None,
        lacking=None if aggregate else "benchmark_bin's line of times is cut short or missing.",
        ending="listed",
    )
