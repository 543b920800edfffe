"""Whatever pipeline.txt holds, the runner ends with a result or a cause, and stays inside its memory."""

import json
import os
import random
import re
import shutil

import numpy as np
import pytest

from droidbench.progress import Reporter
from droidbench.provision import compilers
from droidbench.provision.runner_builds import build_runner
from droidbench.workloads.pipeline import description, steps
from droidbench.workloads.pipeline import program as pipeline_program
from tests import pipelines

EVERY_WORD = """
    { op = "read" },
    { op = "resize", width = 6, height = 5 },
    { op = "crop", width = 4, height = 3 },
    { op = "normalize" },
    { op = "to-chw" },
    { op = "batch" },
    { op = "model", path = "echo.onnx", constants = { pairs = 1, text = 1 } },
    { op = "top-k", k = 2, input = "x_out" },
    { op = "ctc-decode", input = "text_out" },
    { op = "centernet-decode", max_detections = 3, input = ["x_out", "pairs_out", "pairs_out", "pairs_out"] },"""


@pytest.fixture
def folder(tmp_path):
    inputs = {"x": (2, 3, 3, 4), "pairs": (2, 2, 3, 4), "text": (2, 5, 3)}
    pipelines.echo_model(tmp_path / "echo.onnx", **{name: (shape, "float32") for name, shape in inputs.items()})
    return pipelines.packed(pipelines.write(tmp_path, EVERY_WORD, [pipelines.noise(n, 7, 9) for n in (1, 2)]))


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause", "says"),
    [
        ("pipeline 1", "pipeline 2", "usage", "version"),
        (r"end\n\Z", "", "usage", "cut short"),
        (r"\n\Z", "", "usage", "cut short"),
        (r"\Z", "end\n", "usage", "outside every stage"),
        (r"\Z", "output 1\tlate\n", "usage", "declaration follows"),
        (r"\Z", "begin\ta\tb\n" * 33 + "end\n" * 33, "usage", "too deep"),
        (r"\Z", "\n" * 120_000, "usage", "too many lines"),
        ("\nchw", "\nwhc", "usage", "unknown"),
        ("\nchw", "\n\0chw", "usage", "not a text file"),
        (r"chw \d+", "chw 4096", "usage", "out of range"),
        (r"chw \d+", "chw 99999999999999999999", "usage", "32-bit"),
        (r"chw (\d+) \d+", r"chw \1 \1", "usage", "also an operand"),
        (r"chw (\d+) \d+", r"chw \1 900", "usage", "before it is written"),
        ("run 0", "run 1", "usage", "not declared"),
        ("\ndecode 0", "\nkernel 0", "usage", "another backend"),
        ("data0.bin", "../data0.bin", "usage", "outside the folder"),
        ("data 0 7 9", "data 0 7 10", "bad_shape", "needs 210"),
        (r"(crop \d+ \d+) 3 4", r"\1 3 6", "bad_shape", "test.toml:5: crop takes an image that holds its window"),
        (r"(topk \d+ \d+ \d+) 2", r"\1 37", "bad_shape", "test.toml:10: top-k takes .* given float32 of 2x3x3x4"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_program_is_refused_with_its_cause(runner, folder, tmp_path, pattern, replacement, cause, says):
    program = folder / "pipeline.txt"
    program.write_bytes(re.sub(pattern, replacement, program.read_text(encoding="utf-8"), count=1).encode())
    status, lines = pipelines.launch(runner, folder, tmp_path)
    assert (status, lines[-1]["cause"]) == (2 if cause == "usage" else 1, cause)
    assert re.search(says, lines[-1]["message"])


@pytest.fixture(scope="session")
def arm64_runner():
    return build_runner("empty", compilers.for_abi("arm64-v8a", Reporter()), Reporter())


def test_every_step_gives_the_same_on_android(arm64_runner, runner, folder, make_rack, tmp_path):
    for name in ("data2.bin", "data3.bin"):
        np.random.default_rng(0).random((folder / name).stat().st_size // 4, np.float32).tofile(folder / name)
    expected = pipelines.outputs(pipelines.launch(runner, folder, tmp_path)[1], tmp_path)
    rack = make_rack(abi="arm64-v8a")
    shutil.copy(arm64_runner, folder / "runner")
    assert rack.adb("push", folder, "/data/local/tmp/p").returncode == 0
    done = rack.adb("shell", "cd /data/local/tmp/p && ./runner --pipeline . --save-outputs")
    found = pipelines.outputs(list(map(json.loads, done.stdout.splitlines())), rack.files() / "tmp/p")
    assert len(expected) == 6
    for name, tensor in expected.items():
        np.testing.assert_allclose(found[name], tensor, atol=1e-5)


def mutated(text, chance):
    lines = [re.split("( |\t)", line) for line in text.splitlines()]
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, other = chance.randrange(1, len(lines)), chance.choice(lines)
        line, kind = lines[at], chance.random()
        numbers = [index for index, word in enumerate(line) if word.isdigit()]
        if kind < 0.7 and numbers:
            line[chance.choice(numbers)] = str(chance.choice([*range(24), -1, 63, 4095, 16385, 2**31 - 1, -(2**31)]))
        elif kind < 0.8:
            line[chance.randrange(len(line))] = chance.choice([*other, "", "\xff", "uint8", "float64"])
        elif kind < 0.9:
            lines.insert(at, list(other))
        else:
            del lines[at]
    return "".join("".join(line) + "\n" for line in lines).encode("latin-1")


def test_random_damage_never_crashes(runner, folder, tmp_path):
    """Set DROIDBENCH_FUZZ to a larger number of cases for a longer search."""
    program, endings = folder / "pipeline.txt", set()
    text = program.read_text(encoding="utf-8")
    for seed in range(int(os.environ.get("DROIDBENCH_FUZZ", 200))):
        program.write_bytes(mutated(text, random.Random(seed)))
        status, lines = pipelines.launch(runner, folder, tmp_path, env={"DROIDBENCH_OPENCL_LIBRARY": "absent.so"})
        assert lines[-1]["type"] == ("error" if status else "end"), seed
        endings.add(lines[-1].get("cause"))
    assert endings >= {None, "usage", "bad_shape"}


def test_the_runner_takes_all_that_the_host_allows():
    header = (pipelines.SOURCES / "workloads/pipeline/program.h").read_text(encoding="utf-8")
    limits = {name: int(value) for name, value in re.findall(r"(MAX_\w+) = (\d+)", header)}
    host = vars(steps) | vars(pipeline_program)
    for name in ("MAX_TENSORS", "MAX_MODELS", "MAX_DECODERS", "MAX_OPERANDS", "MAX_SIDE", "MAX_KEPT"):
        assert limits[name] == host[name], name
    declarations = host["MAX_TENSORS"] + (host["MAX_MODELS"] + 1) * (host["MAX_OPERANDS"] + 1) + host["MAX_DECODERS"]
    assert limits["MAX_LINES"] > host["MAX_INSTRUCTIONS"] + declarations
    assert limits["MAX_LEVELS"] >= description.MAX_DEPTH + 3  # the whole, a step, and the parts of an OpenCL step
