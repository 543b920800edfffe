"""What both Paddle Lite engines do beyond the contract. The C++ one's OpenCL calls go to a scripted library."""

import re
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.errors import Failed
from droidbench.runtimes.models import read_model
from tests.runner import builds
from tests.runner.engines import ENGINES, IMAGE, nb
from tests.runner.launching import launch, noise

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the engine is linked to the wheel on Linux alone")


@pytest.fixture
def scripted():
    return builds.sanitized("paddle", (builds.scripted_paddle(),))


def failure(*words, **options):
    with pytest.raises(Failed) as caught:
        launch(*words, **options)
    return caught.value


@pytest.mark.parametrize("name", ["hosted", "paddle"])
def test_what_the_library_would_time_as_stubs_is_refused(name, tmp_path):
    build = ENGINES[name].build()
    assert "another CPU" in failure(build, nb(cpu="arm"), IMAGE, tmp_path).message
    assert failure(build, nb("opencl"), IMAGE, tmp_path).cause == "no_opencl"


@pytest.mark.parametrize("name", ["hosted", "paddle"])
def test_samples_of_another_shape_are_right_although_the_librarys_resize_is_not(name, tmp_path):
    build, samples = ENGINES[name].build(), [IMAGE, {"input": noise(1, 3, 32, 32)}]
    (got,) = launch(build, nb(), IMAGE, tmp_path, samples=samples).each[1]
    np.testing.assert_array_equal(got, launch(build, nb(), samples[1], tmp_path).arrays[0], strict=True)


def test_opencl_gets_its_precision_tuning_and_cache_and_the_predictor_lives_to_write_them(scripted, tmp_path):
    done = launch(
        scripted, nb("opencl"), IMAGE, tmp_path, env={"SCRIPTED_GPU": "fp16"}, backend="opencl", precision="fp32",
        threads=3, power_mode="rand-low", kernel_cache="/cache", options={"opencl_tune": "rapid"},
    )  # fmt: skip
    assert done.stderr.splitlines() == [
        "threads 3",
        "mode 3",
        "kernels /cache/models.kernels",
        "tune 1 /cache/rapid.tuning 4",
        "precision 1",
        "destroyed",
    ]
    effective = done.measurement.effective
    assert (effective.backend, effective.precision) == ("opencl", None)
    assert effective.cpu_op_share == pytest.approx(read_model(nb("opencl")).cpu_op_share)
    assert [stage.mean_ms is None for stage in done.measurement.stages] == [True, False, True]
    np.testing.assert_array_equal(done.arrays[0], IMAGE["input"])


def test_the_file_and_not_the_flag_gives_the_backend(scripted, tmp_path):
    done = launch(scripted, nb(), IMAGE, tmp_path, env={"SCRIPTED_GPU": "fp16"}, backend="opencl", precision="fp16")
    assert (done.measurement.effective.backend, done.measurement.effective.precision) == ("cpu", "fp32")


def test_opencl_computes_in_fp16_unless_told_otherwise(scripted, tmp_path):
    done = launch(scripted, nb("opencl"), IMAGE, tmp_path, env={"SCRIPTED_GPU": "fp16"}, backend="opencl")
    assert "precision 2" in done.stderr.splitlines()


def test_a_kernel_for_a_backend_that_is_not_declared_is_not_called_the_cpus(scripted, tmp_path):
    data, count = re.subn(rb"(conv2d/def)/2/", rb"\1/9/", nb().read_bytes(), count=1)  # from x86 to an XPU
    (model := tmp_path / "model.nb").write_bytes(data)
    effective = launch(scripted, model, IMAGE, tmp_path, info=read_model(nb())).measurement.effective
    assert (count, effective.backend, effective.precision) == (1, None, None)


def test_a_gpu_without_fp16_and_an_exception_are_failures(scripted, tmp_path):
    halves = {"backend": "opencl", "precision": "fp16", "env": {"SCRIPTED_GPU": "fp32"}}
    assert "no fp16" in failure(scripted, nb("opencl"), IMAGE, tmp_path, **halves).message
    assert "the script says no" in failure(scripted, nb(), IMAGE, tmp_path, env={"SCRIPTED_RUN": "throw"}).message


def test_a_profile_build_gives_operators_without_warm_up_and_marks_a_timed_launch(scripted, tmp_path):
    rounds = {"warmup": 3, "repeats": 6, "env": {"SCRIPTED_RUN": "profile"}}
    (op,) = launch(scripted, nb(), IMAGE, tmp_path, profile=True, **rounds).measurement.ops
    assert (op.kernel, op.mean_ms) == ("conv_im2col_gemm", pytest.approx(1))
    assert launch(scripted, nb(), IMAGE, tmp_path, **rounds).measurement.profiled
    assert "--profile" in failure(scripted, nb(), IMAGE, tmp_path, profile=True).hint


@settings(max_examples=25)
@given(
    changes=st.dictionaries(st.integers(18, 30) | st.integers(0, 3000), st.integers(0, 255)), kept=st.integers(0, 4000)
)
def test_a_damaged_nb_never_harms_the_reader_of_its_kernels(changes, kept, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("nb"), bytearray(nb().read_bytes().ljust(3001))
    for at, byte in changes.items():
        data[at] = byte
    (folder / "model.nb").write_bytes(data[: 4000 - kept])
    tool = builds.sanitized("paddle", (builds.scripted_paddle(),))
    try:
        backend = launch(tool, folder / "model.nb", IMAGE, folder, info=read_model(nb())).measurement.effective.backend
    except Failed as error:
        assert "was converted for" in error.message, error.log
    else:
        assert backend in ("cpu", None)
