"""Accelerators in the stock programs: how each is asked for, and what its log proves."""

import pytest

from droidbench.errors import Failed
from droidbench.programs import table
from droidbench.record.backends import CPU, NNAPI, QNN, XNNPACK
from tests.programs import jobs
from tests.scripted import script

MODELS = {"benchmark_model": "m.tflite", "benchncnn": "m.param", "mnn": "m.mnn", "onnxruntime_perf_test": "m.onnx"}
DELEGATE = "/l/libQnnTFLiteDelegate.so"


@pytest.fixture
def job(tmp_path):
    return lambda name, **axes: jobs.job(tmp_path, MODELS[name], script(name), {"libraries": (DELEGATE,)}, **axes)


@pytest.fixture
def shown(tmp_path, job):
    """The backend that took effect, its CPU share, and the warnings' codes."""

    def run(name, fault="", **axes):
        program, made = table.stock_program(name), job(name, **axes)
        program.check_backend(made.configuration)
        program.check(made.configuration, made.info)
        got = program.read(jobs.launch(program.invocation(made), tmp_path / "scratch", fault), made)
        return got.effective.backend, got.effective.cpu_op_share, [notice.code for notice in got.notices]

    return run


@pytest.mark.parametrize(
    ("name", "axes", "words"),
    [
        ("benchmark_model", {"backend": "xnnpack"}, "--use_xnnpack=true"),
        ("benchmark_model", {"backend": "nnapi", "precision": "fp16"}, "_nnapi_cpu=true --nnapi_allow_fp16=true"),
        ("benchmark_model", {"backend": "qnn", "precision": "int8"},
         f"--external_delegate_path={DELEGATE} --external_delegate_options=backend_type:htp "),
        ("benchmark_model", {"backend": "qnn", "precision": "fp16", "options": {"external_delegate_options": "a:2"}},
         "--external_delegate_options=backend_type:htp;htp_precision:1;a:2 "),
        ("benchncnn", {"backend": "vulkan", "power_mode": "high"}, " 3 1 2 0 0 param="),
        ("mnn", {"backend": "vulkan", "precision": "fp32"}, "/model 3 2 7 4 1"),
        ("onnxruntime_perf_test", {"backend": "qnn"}, "-e qnn -i backend_path|libQnnHtp.so "),
    ],
)  # fmt: skip
def test_each_is_asked_for_as_the_program_spells_it(job, name, axes, words):
    assert words in " ".join(table.stock_program(name).invocation(job(name, **axes)).argv) + " "


@pytest.mark.parametrize("backend", ["xnnpack", "nnapi", "qnn"])
@pytest.mark.parametrize("how", ["", "terse", "idle"])
def test_a_delegate_is_proved_by_the_nodes_that_it_took(shown, monkeypatch, backend, how):
    monkeypatch.setenv("SCRIPTED_DELEGATE", how)
    wanted = {"": (backend, 0.25, []), "terse": (backend, None, ["partial_fallback"]), "idle": ("cpu", None, [])}
    assert shown("benchmark_model", "tflite", backend=backend) == wanted[how]


@pytest.mark.parametrize(
    ("how", "backend", "options"),
    [
        ("old", "nnapi", {}),
        ("", "nnapi", {"disable_nnapi_cpu": "false"}),
        ("", "qnn", {"external_delegate_options": "backend_type:gpu"}),
    ],
)
def test_a_delegate_that_may_not_be_on_its_processor_is_unproven(shown, monkeypatch, how, backend, options):
    monkeypatch.setenv("SCRIPTED_DELEGATE", how)
    assert shown("benchmark_model", "tflite", backend=backend, options=options) == (None, 0.25, ["backend_unproven"])


def test_litert_s_build_has_no_delegates_so_tensorflow_lite_s_is_fetched(shown):
    assert shown("benchmark_model", backend="xnnpack") == (None, None, ["backend_unproven"])  # it was only created
    with pytest.raises(Failed, match="ignores --use_nnapi"):
        shown("benchmark_model", backend="nnapi")
    downloads = [table.stock_program("benchmark_model").download_for(each) for each in (CPU, XNNPACK, NNAPI, QNN)]
    assert downloads == ["benchmark_model"] * 2 + ["benchmark_model-tflite"] * 2


@pytest.mark.parametrize(
    ("name", "fault", "backend", "wanted"),
    [
        ("benchncnn", "", "vulkan", ("vulkan", None, [])),
        ("benchncnn", "no_vulkan", "vulkan", (None, None, ["backend_unproven"])),
        ("benchncnn", "software", "vulkan", ("cpu", None, [])),
        ("mnn", "", "vulkan", (None, None, ["backend_unproven"])),
        ("mnn", "no_gpu", "vulkan", ("cpu", None, [])),
        ("onnxruntime_perf_test", "", "nnapi", (None, None, ["backend_unproven"])),
    ],
)
def test_the_others_are_proved_from_the_log_or_marked_unproven(
    shown, monkeypatch, tmp_path, name, fault, backend, wanted
):
    (tmp_path / "logcat").symlink_to(script("logcat"))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("SCRIPTED_LOGCAT", str(tmp_path / "log"))
    assert shown(name, fault, backend=backend) == wanted
