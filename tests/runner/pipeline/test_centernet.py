"""CenterNet decoding against NumPy, on the CPU and on OpenCL."""

import ctypes.util
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests import pipelines
from tests.support import need


@pytest.fixture(scope="session")
def opencl(tmp_path_factory):
    need(ctypes.util.find_library("OpenCL") and any(Path("/etc/OpenCL/vendors").glob("*.icd")), "PoCL")
    # PoCL's compiler keeps memory to the end. Without specialising, it builds the kernels once for all sizes.
    return {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0", "POCL_WORK_GROUP_SPECIALIZATION": "0"}


@pytest.fixture(params=["cpu", "opencl"])
def decode(request, after_model, tmp_path):
    env = request.getfixturevalue("opencl") if request.param == "opencl" else None

    def decode(*heads, **settings):
        keys = "".join(f", {key} = {value}" for key, value in settings.items())
        lines = after_model(f'{{ op = "centernet-decode", backend = "{request.param}"{keys} }}', *heads, env=env)
        found = pipelines.outputs(lines, tmp_path)
        pairs = list(zip(found["centernet-decode.detections"], found["centernet-decode.num_detections"], strict=True))
        assert not any(rows[count:].any() for rows, count in pairs)
        return [rows[:count] for rows, count in pairs]

    return decode


def heads(images, classes, height, width, points=0):
    random = np.random.default_rng(height)
    heat = random.normal(-3, 2, (images, classes, height, width))
    rest = [random.uniform(0, top, (images, count, height, width)) for count, top in ((2, 1), (2, 20), (2 * points, 1))]
    return [head.astype(np.float32) for head in (heat, *rest) if head.size]


def check(found, expected):
    assert list(map(len, found)) == list(map(len, expected))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)
        np.testing.assert_allclose(ours[:, 4], theirs[:, 4], rtol=1e-6)


def test_a_detection_worked_by_hand(decode):
    heat, offsets, sizes, landmarks = (np.zeros((1, count, 4, 6), np.float32) for count in (2, 2, 2, 2))
    heat -= 5
    heat[0, 1, 2, 3], heat[0, 1, 1, 2] = 0, -0.1  # the second passes the threshold, but lies beside the first
    offsets[0, :, 2, 3], sizes[0, :, 2, 3], landmarks[0, :, 2, 3] = (0.5, 0.25), (3, 2), (0.25, 1)
    check(decode(heat, offsets, sizes, landmarks), [np.array([[8, 5, 20, 13, 0.5, 1, 11, 13]])])


@pytest.mark.parametrize("shape", [(3, 4, 13, 22, 5), (2, 1, 40, 1)])
def test_each_image_of_a_batch_has_its_own_detections(decode, shape):
    given = heads(*shape)
    expected = pipelines.centernet(*given, threshold=0.2, stride=8)
    assert len({len(rows) for rows in expected}) == len(expected)
    check(decode(*given, threshold=0.2, stride=8, max_detections=1500), expected)


def test_only_the_best_are_kept_and_ties_go_to_the_first(decode):
    given = heads(4, 2, 30, 40)
    given[0][1] = 1  # every cell is a peak
    given[0][2] = -9  # none is
    given[0][3] = given[0][3].round()
    check(decode(*given, max_detections=25), [rows[:25] for rows in pipelines.centernet(*given)])


def test_opencl_is_timed_as_upload_kernel_and_download(after_model, opencl):
    lines = after_model('{ op = "centernet-decode", backend = "opencl" }', *heads(1, 1, 8, 8), env=opencl)
    whole, *parts = [line for line in lines if line["type"] == "stage"][-4:]
    assert [(part["name"], part["level"] - whole["level"]) for part in parts] == [
        ("upload", 1),
        ("kernel", 1),
        ("download", 1),
    ]
    assert 0 < min(part["mean_ms"] for part in parts) < sum(part["mean_ms"] for part in parts) <= whole["mean_ms"]


def test_without_opencl_it_fails_and_does_not_use_the_cpu(after_model, tmp_path):
    env = {"DROIDBENCH_OPENCL_LIBRARY": str(tmp_path / "absent.so"), "ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
    lines = after_model('{ op = "centernet-decode", backend = "opencl" }', *heads(1, 1, 8, 8), env=env)
    assert (lines[-1]["type"], lines[-1]["cause"]) == ("error", "no_opencl")


def test_a_driver_that_computes_nothing_is_not_timed(after_model, tmp_path):
    source = (pipelines.SOURCES / "workloads/pipeline/centernet_opencl.c").read_text(encoding="utf-8")
    (tmp_path / "idle.c").write_text(
        "int clGetPlatformIDs(int room, void *found, int *count) { *count = 1; return 0; }\n"
        "int clGetDeviceIDs(void *platform, long kind, int room, void *found, int *count) { *count = 1; return 0; }\n"
        + "".join(f"long {name}(void) {{ return 0; }}\n" for name in re.findall(r"LOAD\((cl\w+)\)", source)),
        encoding="utf-8",
    )
    subprocess.run(["clang", "-shared", "-fPIC", "idle.c", "-o", "idle.so"], cwd=tmp_path, check=True)
    env = {"DROIDBENCH_OPENCL_LIBRARY": str(tmp_path / "idle.so")}
    lines = after_model('{ op = "centernet-decode", backend = "opencl" }', *heads(1, 1, 8, 8), env=env)
    assert (lines[-1]["type"], lines[-1]["cause"]) == ("error", "delegate_failed")
