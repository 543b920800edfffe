"""Both Paddle Lite engines on the wheel's real library, and the C++ one's OpenCL calls on a scripted library."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.errors import Failed
from droidbench.progress import Reporter
from droidbench.record.launch import Effective
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.paddle.conversion import convert
from droidbench.runtimes.runners import runner_for
from tests import paddle_engine
from tests.runner import builds
from tests.runner.launching import launch, noise

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the engine is linked to the wheel on Linux alone")

IMAGE = {"input": noise(1, 3, 16, 16)}
BY_PYTHON = """
import sys, numpy
from paddlelite import lite
config = lite.MobileConfig()
config.set_model_from_file(sys.argv[1])
predictor = lite.create_paddle_predictor(config)
predictor.get_input(0).from_numpy(numpy.frombuffer(sys.stdin.buffer.read(), "float32").reshape(1, 3, 16, 16))
predictor.run()
sys.stdout.buffer.write(predictor.get_output(0).numpy().tobytes())
"""


def nb(backend="cpu", target="x86"):
    paddle_engine.wheel_python()
    raw = read_model(samples.model("tiny.paddle"))
    return convert(raw, backend=backend, target=target, fp16=False, reporter=Reporter())


def by_python():
    argv = [paddle_engine.wheel_python(), "-I", "-c", BY_PYTHON, nb()]
    done = subprocess.run(argv, input=IMAGE["input"].tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, "float32")


def wheel_runner():
    paddle_engine.wheel_python()
    return runner_for("paddle-lite", "host", Reporter())


@pytest.fixture
def scripted():
    return builds.sanitized("paddle", (builds.scripted_paddle(),))


def failure(*words, **options):
    with pytest.raises(Failed) as caught:
        launch(*words, **options)
    return caught.value


def test_the_cpp_engine_on_a_phone_gives_the_python_apis_output(rack, tmp_path):
    done = launch(paddle_engine.build(), nb(), IMAGE, tmp_path, rack=rack, cores=(0,))
    np.testing.assert_array_equal(done.arrays[0].ravel(), by_python(), strict=True)
    assert done.measurement.effective == Effective(backend="cpu", threads=1, cores=(0,), precision="fp32")
    assert done.measurement.runtime_version == "v2.13-rc"


def test_the_wheel_runner_gives_the_python_apis_output_and_paces_itself(tmp_path):
    done = launch(wheel_runner(), nb(), IMAGE, tmp_path, rate_hz=200, repeats=3)
    np.testing.assert_array_equal(done.arrays[0].ravel(), by_python(), strict=True)
    assert len(done.measurement.starts_s) == 3
    assert None not in [stage.mean_ms for stage in done.measurement.stages]


@pytest.mark.parametrize("build", [wheel_runner, paddle_engine.build])
def test_what_the_library_would_time_as_stubs_or_crash_on_is_refused(build, tmp_path):
    assert "another CPU" in failure(build(), nb(target="arm"), IMAGE, tmp_path).message
    assert failure(build(), nb("opencl"), IMAGE, tmp_path).cause == "no_opencl"
    assert failure(build(), nb("opencl"), IMAGE, tmp_path, backend="opencl").cause == "no_opencl"
    assert failure(build(), nb(), {}, tmp_path).cause == "bad_shape"


def test_the_librarys_own_abort_gets_its_cause(tmp_path):
    (torn := tmp_path / "torn.nb").write_bytes(nb().read_bytes()[:500])
    assert failure(wheel_runner(), torn, IMAGE, tmp_path, info=read_model(nb())).cause == "bad_model"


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
