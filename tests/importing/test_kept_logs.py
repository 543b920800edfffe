"""Logs as people keep them give the same result."""

import itertools

import pytest

from droidbench.errors import UsageError
from droidbench.importing.outcomes import outcomes
from droidbench.text import decode
from tests.programs import samples

PREFIXES = [
    "03-09 21:00:01.123  4321  4330 I native  : ",
    "2031-03-09 21:00:01.123456 +0800 shell  4321  4330 W Paddle-Lite: ",
    "I/native  ( 4321): ",
    "03-09 21:00:01.123 D/native  ( 4321): ",
    "2031-03-09 21:00:01.123 4321-4330/com.example.app I/native: ",
    "2031-03-09 21:00:01.123  4321-4330  native    com.example.app    I  ",
    "I0309 21:00:01.123456  4321 main.cc:12] ",
    "I20310309 21:00:01.123456 0x7f3a main.cc:12] ",
    "[I  3/ 9 21: 0: 1.123 ...lite/main.cc:12 Run] ",
    "2031-03-09 21:00:01.123456: I tools/main.cc:12] ",
    "2031-03-09T21:00:01.1234567Z ",
    "Mar  9 21:00:01 board bench[4321]: ",
    "[2031-03-09 21:00:01] [INFO] ",
    "2031-03-09 21:00:01,123 - INFO - ",
    "[2031-03-09 21:00:01.123] [info] ",
    "[2031-03-09 21:00:01.123] [bench] [warning] [main.cc:12] ",
    "bench-1  | ",
    "bench-1  | 2031-03-09T21:00:01.123456789Z ",
    "[pod/bench-x7/main] ",
    "2031-03-09T21:00:01.123456789Z stdout F ",
    "#8 12.34 ",
    "INFO:root:",
    "2031-03-09 21:00:01,123 - tools.bench - INFO - ",
    "2031-03-09 21:00:01.123 | INFO     | __main__:run:12 - ",
    "INFO     tools.bench:run.py:12 ",
    "21:00:01.123 [main] INFO  com.example.Bench - ",
    "[ INFO] [1930000000.123456]: ",
    "[INFO] [1930000000.123456] [detector]: ",
    "build\tRun the benchmark\t2031-03-09T21:00:01.1234567Z ",
    "2031-03-09T21:00:01.123456Z 01O ",
    "2031-03-09T21:00:01+0800 board bench[4321]: ",
    "[ 1234.567890] board bench[4321]: ",
    "Mar 09 21:00:01 ",
    "        ",
    "\t",
    "> ",
    "\x1b[1;32m",
]
CHATTER = """
me@laptop:~/work$ adb push net.nb /data/local/tmp
net.nb: 1 file pushed, 0 skipped. 31.5 MB/s (1200300 bytes in 0.036s)
me@laptop:~/work$ adb shell
* daemon not running; starting now
heron:/ $ ls /data
ls: /data: Permission denied
1|heron:/ $ bench
/system/bin/sh: bench: inaccessible or not found
127|heron:/ $ ./bench --threads=8 --repeats=99
WARNING: linker: unused DT entry: type 0xf arg 0x1
"""


def values(text):
    return [(each.configuration, each.device, each.measurement, each.failure) for each in outcomes(text)]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_a_prefix_changes_nothing(prefix):
    for name, text in samples.LOGS.items():
        assert values("".join(f"{prefix}{line}  \n" for line in text.splitlines())) == values(text), name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n", "\r"])
def test_encoding_and_line_endings_change_nothing(encoding, ending):
    for name, text in (samples.LOGS | samples.SHEETS).items():
        assert values(decode(text.replace("\n", ending).encode(encoding))) == values(text), name


@pytest.mark.parametrize("name", samples.LOGS)
def test_chatter_and_a_missing_last_line_feed_change_nothing(name):
    text = samples.LOGS[name]
    assert values(f"{CHATTER}{text}PS C:\\work> exit\n") == values(text.rstrip()) == values(text)


def test_runs_with_prompts_between_them_stay_apart():
    for (name, first), (other, second) in itertools.product(samples.LOGS.items(), repeat=2):
        if {name, other} != {"perf_test", "perf_test_file"}:  # which tell of one process
            assert values(first + CHATTER + second) == values(first) + values(second), (name, other)


def test_runs_with_nothing_between_them_stay_apart():
    parts = (
        "paddle_detailed",
        "paddle_concise",
        "stage_lines",
        "perf_test_file",
        "litert_summary",
    )  # these join a neighbour
    whole = [(name, text) for name, text in samples.LOGS.items() if name not in parts]
    for (name, first), (other, second) in itertools.product(whole, repeat=2):
        assert values(first + second) == values(first) + values(second), (name, other)


def causes(text):
    return [each.failure and each.failure.cause for each in outcomes(text)]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ('CANNOT LINK EXECUTABLE "./x": library "libomp.so" not found\n', [None, "missing_library", None]),
        ("$ ./x\nSegmentation fault\n$ ./x\n", [None, "crash", None]),
        ("ERROR: TfLiteGpuDelegate Prepare: delegate is not initialized\nAborted\n", [None, "delegate_failed", None]),
        ("Segmentation fault\n", [None, None]),  # as the first one exits
        ("Segmentation fault\n$ ./x\n", [None, None]),
        ('dlopen failed: library "libvendor.so" not found\nUnable to open file cache.bin\n', [None, None]),
    ],
)
def test_a_failure_among_results_is_a_result_of_its_own(between, expected):
    assert causes(samples.ROUNDS + between + samples.ROUNDS) == expected


def test_a_report_that_stops_at_a_crash_fails_with_that_cause():
    start = samples.BENCHMARK_BIN.partition("======= Device")[0]
    assert causes(f"{start}Check opencl env failed\nAborted\n{samples.BENCHMARK_BIN}") == ["no_opencl", None]
    assert causes("Input name[0]: x\nround: 0, lat: 1.000\nSegmentation fault\n") == ["crash"]


def test_rounds_that_are_cut_short_are_kept_with_a_warning():
    [outcome] = outcomes(samples.ROUNDS.partition(".750")[0])
    assert outcome.measurement.rounds_ms == (90.5, 11.25)
    assert [notice.code for notice in outcome.measurement.notices] == ["cut_short"]


@pytest.mark.parametrize("name", samples.LOGS)
def test_a_log_cut_at_any_character_never_gives_a_wrong_time(name):
    text = samples.LOGS[name]
    whole = [each.measurement for each in outcomes(text)]
    for length in range(len(text)):
        try:
            cut = outcomes(text[:length])
        except UsageError:
            continue
        assert len(cut) <= len(whole), text[:length]
        for outcome, right in zip(cut, whole, strict=False):
            if not (got := outcome.measurement):
                assert outcome.failure.cause == "no_result"
                continue
            assert got.rounds_ms == right.rounds_ms[: len(got.rounds_ms)], text[:length]
            assert got.peak_rss_mb in (None, right.peak_rss_mb), text[:length]
            for field in ("mean_ms", "min_ms", "max_ms") if got.aggregate else ():
                assert getattr(got.aggregate, field) in (None, getattr(right.aggregate, field)), text[:length]
