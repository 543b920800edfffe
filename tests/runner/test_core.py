"""The runner's core, with the empty engine, under ASan and UBSan."""

import io
import json
import os
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from droidbench.errors import Failed
from droidbench.programs.runner_lines import read_lines
from droidbench.programs.sample_files import read_outputs, write_sample
from droidbench.progress import Reporter
from droidbench.provision.build import Build
from droidbench.provision.runner_builds import build_probe
from droidbench.runtimes.runner import DTYPES
from tests.runner import builds
from tests.runner.engines import NOTHING
from tests.runner.launching import launch
from tests.support import need


def run(*words, tool=None, env=None, cwd=None):
    tool = tool or builds.sanitized("empty")
    argv = [tool.path, *(word if isinstance(word, bytes) else str(word) for word in words)]
    return subprocess.run(argv, env={**os.environ, **tool.env, **(env or {})}, cwd=cwd, capture_output=True, timeout=60)


def measure(*words, **options):
    done = run("--model", "nothing", *words, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return read_lines(done.stdout.decode())


def test_every_round_is_reported_across_batches():
    result = measure("--warmup", 17_000, "--repeats", 20_000)
    assert (len(result.warmup_ms), len(result.rounds_ms)) == (17_000, 20_000)
    assert result.first_ms == result.warmup_ms[0]
    assert result.peak_rss_mb > 1


def test_a_round_is_the_forward_stage_and_warm_up_is_no_part_of_the_stages():
    result = measure("--warmup", 3, "--repeats", 5, "--option", "busy_us", 500)
    assert min(result.rounds_ms) >= 0.5
    assert [stage.name for stage in result.stages] == ["upload", "forward", "download"]
    assert result.stages[1].mean_ms == pytest.approx(np.mean(result.rounds_ms))


def test_inputs_of_every_type_and_rank_come_back_whole(tmp_path):
    inputs = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES}
    inputs |= {'标量 "\\\n--model': np.float32(7).reshape(()), "none": np.zeros((0, 3), "float32")}
    done = launch(builds.sanitized("empty"), "nothing", inputs, tmp_path, info=NOTHING)
    assert [tensor.name for tensor in done.measurement.outputs] == list(inputs)
    for got, given_array in zip(done.arrays, inputs.values(), strict=True):
        np.testing.assert_array_equal(got, given_array, strict=True)


def test_samples_of_every_type_rank_and_order_come_back_whole(tmp_path):
    shapes = [(), (0, 3), (2, 3), (1,) * 8]
    samples = [{dtype: np.arange(np.prod(each)).reshape(each).T.astype(dtype) for dtype in DTYPES} for each in shapes]
    done = launch(builds.sanitized("empty"), "nothing", samples[0], tmp_path, info=NOTHING, samples=samples)
    for arrays, sample in zip(done.each, samples, strict=True):
        for got, given_array in zip(arrays, sample.values(), strict=True):
            np.testing.assert_array_equal(got, given_array, strict=True)


def test_a_bad_sample_is_named(tmp_path):
    samples = [{"x": np.zeros(2, dtype)} for dtype in ("float32", "float32", "float64")]
    with pytest.raises(Failed, match=r"On the sample s2: .* not of the input's type"):
        launch(builds.sanitized("empty"), "nothing", samples[0], tmp_path, info=NOTHING, samples=samples)


def test_more_samples_take_no_more_memory_and_outputs_that_are_cut_short_are_refused(tmp_path):
    def over(count):
        with (tmp_path / "in").open("wb") as file:
            for _ in range(count):
                write_sample(file, [np.ones(1 << 18, "float32")])
        return measure("--input", "x", "float32", 1, "", "--samples", "in", tool=builds.plain_empty(), cwd=tmp_path)

    few, many = over(2), over(30)
    assert many.peak_rss_mb < few.peak_rss_mb + 5
    with pytest.raises(Failed, match="sample 30 of 30"):
        list(read_outputs(io.BytesIO((tmp_path / many.samples_file).read_bytes()[:-1]), many))


@settings(max_examples=40)
@given(changes=st.dictionaries(st.integers(0, 127), st.integers(0, 255), max_size=3), kept=st.integers(100, 200))
def test_a_damaged_file_of_samples_gives_a_result_or_an_error(changes, kept, tmp_path_factory):
    write_sample(file := io.BytesIO(), [np.ones((2, 3), "int16")])
    folder, data = tmp_path_factory.mktemp("samples"), bytearray(file.getvalue())
    for at, byte in changes.items():
        data[at] = byte
    (folder / "in").write_bytes(data[:kept])
    done = run("--model", "m", "--input", "x", "int16", 1, "", "--samples", "in", cwd=folder)
    assert (done.returncode, json.loads(done.stdout.splitlines()[-1])["type"]) in ((0, "end"), (1, "error"))


def test_nans_are_counted_and_infinities_are_not(tmp_path):
    inputs = {dtype: np.array([np.nan, np.inf, 1, -np.nan], dtype) for dtype in DTYPES[:3]}
    done = launch(builds.sanitized("empty"), "nothing", inputs, tmp_path, info=NOTHING)
    assert [tensor.nan_count for tensor in done.measurement.outputs] == [2, 2, 2]


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="this system binds no cores")
def test_the_cores_reported_are_those_that_took_effect():
    allowed = tuple(sorted(os.sched_getaffinity(0)))
    assert measure("--cores", allowed[-1]).effective.cores == allowed[-1:]
    assert json.loads(run("--model", "nothing", "--cores", 1023).stdout)["cause"] == "cores_refused"
    assert measure("--threads", 8).effective.threads == 1


def test_a_duration_runs_rounds_until_it_is_over():
    result = measure("--duration", 0.05, "--option", "busy_us", 2000)
    assert len(result.starts_s) == len(result.rounds_ms) == result.repeats <= 25
    assert result.starts_s[-1] - result.starts_s[0] < 0.05
    assert all(later - earlier >= 0.002 for earlier, later in pairwise(result.starts_s))


def test_paced_rounds_never_start_before_their_frames():
    result = measure("--rate", 100, "--repeats", 6, "--warmup", 0)
    assert all(start >= index / 100 for index, start in enumerate(result.starts_s))
    assert result.deadlines >= 6


def test_a_model_slower_than_the_rate_misses_every_deadline_and_skips_frames():
    result = measure("--rate", 1000, "--duration", 0.03, "--warmup", 0, "--option", "busy_us", 2500)
    assert result.missed_deadlines == result.deadlines == 30
    assert result.repeats <= 12


@pytest.mark.parametrize("words", [(), ("--carry", 0, 0), ("--next-inputs", "--input", "x", "float32", 4, "x")])
def test_more_rounds_bring_no_more_allocations_or_writes(words, tmp_path):
    need(os.uname().sysname == "Linux", "glibc")
    counter, source = tmp_path / "counter.so", builds.PADDLE.with_name("count_calls.c")
    subprocess.run([*builds.host().cc, "-shared", "-fPIC", source, "-o", counter], check=True)
    (tmp_path / "x").write_bytes(bytes(16))
    counts = [
        run("--model", "m", "--input", "x", "float32", 4, "x", *words, "--repeats", repeats,
            tool=builds.plain_empty(), env={"LD_PRELOAD": str(counter)}, cwd=tmp_path).stderr
        for repeats in (2, 4000)
    ]  # fmt: skip
    assert counts[0] == counts[1]
    assert counts[0].startswith(b"calls ")
    assert int(counts[0].split()[1]) > 5


@pytest.mark.parametrize(
    ("words", "cause", "said"),
    [
        (["--pipeline", "p"], "usage", "--model FILE or --pipeline"),
        (["--threads"], "usage", "lacks a value"),
        (["--threads", "0"], "usage", "from 1 to"),
        (["--repeats", "9" * 30], "usage", "whole number"),
        (["--rate", "nan"], "usage", "not a number"),
        (["--cores", "0,,1"], "usage", "comma list"),
        (["--input", "x", "float32", "1,1,1,1,1,1,1,1,1", "x"], "usage", "at most 8"),
        (["--input", "x", "float32", "65536,65536", "x"], "bad_shape", "over 2 GiB"),
        (["--input", "x", "float32", "5", "x"], "bad_shape", "needs 20 bytes"),
        (["--input", "x", "float32", "1", "absent"], "bad_shape", "Cannot read absent"),
        (["--input", "x", "float32", "4", "x", "--next-inputs"], "usage", "every input before and after"),
        (
            ["--input", "x", "float32", "4", "x", "--next-inputs", "--input", "x", "int32", "4", "x"],
            "usage",
            "same names and types",
        ),
        (["--carry", "0", "0"], "usage", "was not given"),
        (["--input", "x", "float32", "4", "x", "--carry", "0", "0", "--carry", "1", "0"], "usage", "twice"),
        (["--input", "x", "float32", "4", "x", "--carry", "1", "0"], "bad_shape", "has 1 outputs"),
        (["--input", "x", "float32", "4", "x", "--samples", "x"], "bad_shape", "sample 1 is not in .npy"),
        (["--input", "x", "float32", "4", "x", "--samples", "x", "--profile"], "usage", "--samples needs"),
        (["--signature", "decode"], "usage", "has no signatures"),
        (["--option", "a", "b"] * 65, "usage", "more than 64"),
    ],
)
def test_a_bad_argument_is_named(words, cause, said, tmp_path):
    (tmp_path / "x").write_bytes(bytes(16))
    done = run("--model", "m", *words, cwd=tmp_path)
    error = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, error["cause"]) == (2 if cause == "usage" else 1, cause)
    assert said in error["message"]


FLAGS = "model pipeline library backend precision threads power-mode cores warmup repeats duration rate kernel-cache"
FLAGS += " samples signature carry"
# None of these makes a launch long.
VALUES = ["", "0", "-1", "1e-3 ", "1e400", "nan", "9" * 20, "1,0", "4,", ",", "%s%n", "x", ".", "fp16", "low", "opencl"]
WORDS = st.sampled_from(VALUES).map(str.encode) | st.binary(max_size=12).map(
    lambda raw: raw.translate(None, b"\0" + b"0123456789")
)
SHAPES = st.sampled_from(["4", "2,2", "16", "0", ""])
ARGUMENTS = st.one_of(
    st.tuples(st.sampled_from([f"--{flag}" for flag in FLAGS.split()]), WORDS),
    st.tuples(st.just("--input"), WORDS, st.sampled_from(DTYPES), SHAPES, st.just("x")),
    st.tuples(st.just("--input"), WORDS, WORDS, WORDS, WORDS),
    st.tuples(st.just("--option"), WORDS, WORDS),
    st.tuples(st.sampled_from(["--save-outputs", "--profile", "--input", "--option", "--next-inputs"]) | WORDS),
)  # fmt: skip


@settings(max_examples=120)
@given(arguments=st.lists(ARGUMENTS, max_size=3))
@example(arguments=[(b"\xe4\xb8" * 3000,)])
@example(arguments=[("--input", b"\xed\xa0\x80\xf4\x90\x80\x80\xc0\xaf" * 9000, "int32", "4", "x")])
def test_any_arguments_give_json_lines_that_end_in_a_result_or_an_error(arguments, tmp_path_factory):
    (folder := tmp_path_factory.getbasetemp() / "fuzzed").mkdir(exist_ok=True)
    (folder / "x").write_bytes(bytes(16))
    done = run("--model", "m", *(word for argument in arguments for word in argument), cwd=folder)
    lines = [json.loads(line.decode()) for line in done.stdout.splitlines()]
    assert (done.returncode, lines[-1]["type"]) in ((0, "end"), (1, "error"), (2, "error")), done.stderr


def test_the_probe_names_the_opencl_device_or_says_why_not():
    probe = Build(path=build_probe(builds.host(), Reporter()))
    absent = run(tool=probe, env={"DROIDBENCH_OPENCL_LIBRARY": "libabsent.so"})
    assert (absent.returncode, json.loads(absent.stdout)["error"]) == (
        1,
        "The OpenCL library libabsent.so was not found.",
    )
    line = json.loads(run(tool=probe).stdout)
    need("error" not in line, "an OpenCL device, such as PoCL's")
    assert line["device"]
    assert line["version"].startswith("OpenCL ")
