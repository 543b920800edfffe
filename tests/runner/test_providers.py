"""ONNX Runtime's providers in the runner. QNN is Qualcomm's own, on its simulator."""

import dataclasses
import importlib.util
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from onnx.helper import make_node

import droidbench
from droidbench.errors import Failed
from droidbench.runtimes import samples
from tests import sweeps
from tests.runner.engines import DIGIT, IMAGE, by_onnxruntime, plain, sanitized
from tests.runner.launching import launch, noise
from tests.runner.small_models import onnx_model
from tests.support import need

FLOATS = np.dtype("float32")
PLUGIN = "libonnxruntime_providers_qnn.so"
QUICK = {"device": "local", "power_mode": "no-bind", "repeats": 2, "warmup": 1, "launches": 1}


@pytest.fixture(scope="module")
def wheel():
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("Qualcomm's simulator is for Linux on x86-64")
    need(spec := importlib.util.find_spec("onnxruntime_qnn"), "the onnxruntime-qnn wheel")
    return Path(spec.origin).parent


@pytest.fixture
def on_qnn(wheel, tmp_path):
    def run(model, inputs=IMAGE, plugin=wheel / PLUGIN, build=None, **settings):
        build = build or plain("onnxruntime")
        build = dataclasses.replace(build, libs=(*build.libs, plugin))
        settings["env"] = {"LD_PRELOAD": "libstdc++.so.6"}  # or ASan stops at the plug-in's first exception
        return launch(build, model, inputs, tmp_path, backend="qnn", **settings)

    return run


def network(folder, middle="Relu", shape=(1, 3, 16, 16), seed=1):
    """Two convolutions, with `middle` between them. QNN has no Asinh."""

    def weights(name, *dims):
        return make_node("Constant", [], [name], value=numpy_helper.from_array(noise(*dims, seed=seed) / 4))

    nodes = [
        *(weights("w1", 4, 3, 3, 3), weights("w2", 4, 4, 3, 3)),
        make_node("Conv", ["input", "w1"], ["a"], "first"),
        make_node(middle, ["a"], ["b"], "middle"),
        make_node("Conv", ["b", "w2"], ["y"]),  # QNN gives it a name
    ]
    outputs = {"y": (FLOATS, [None, 4, None, None])}
    return onnx_model(folder / f"{middle}.onnx", nodes, {"input": (FLOATS, shape)}, outputs)


def notices(done):
    return {notice.code: notice.message for notice in done.measurement.notices}


def placed(done):
    effective = done.measurement.effective
    return effective.backend, effective.cpu_op_share, effective.cpu_ops


def assert_as_the_cpu(done, model, inputs=IMAGE):
    (wanted,) = by_onnxruntime(model, inputs)
    np.testing.assert_allclose(done.arrays[0], wanted, atol=0.01 * np.abs(wanted).max())


def test_a_published_model_runs_wholly_on_qnn_with_a_warning_that_it_is_simulated(on_qnn):
    done = on_qnn(mnist := samples.model("mnist.onnx"), DIGIT)
    assert placed(done) == ("qnn", 0, None)
    assert list(notices(done)) == ["simulated"]
    assert "no NPU's" in notices(done)["simulated"]
    assert_as_the_cpu(done, mnist, DIGIT)


def test_a_compiled_model_is_kept_with_its_placement_and_serves_no_other(on_qnn, tmp_path):
    (cache := tmp_path / "kernels").mkdir()
    model, settings = network(tmp_path, "Asinh"), {"kernel_cache": str(cache), "build": sanitized("onnxruntime")}
    cold = on_qnn(model, **settings)
    kept = {file: file.stat().st_mtime_ns for file in cache.iterdir()}
    warm = on_qnn(model, **settings)
    assert placed(cold) == placed(warm) == ("qnn", 1 / 5, {"Asinh": 1})  # it adds two transposes
    assert {file: file.stat().st_mtime_ns for file in cache.iterdir()} == kept
    assert_as_the_cpu(warm, model)

    assert_as_the_cpu(on_qnn(retrained := network(tmp_path, "Asinh", seed=2), kernel_cache=str(cache)), retrained)
    for compiled in cache.glob("*.bin"):  # so a warm start that compiled again would pass
        compiled.write_bytes(b"damaged")
    with pytest.raises(Failed, match="no longer loads"):
        on_qnn(retrained, kernel_cache=str(cache))
    assert set(cache.iterdir()) == set(kept)


def test_a_model_that_cannot_be_saved_once_compiled_still_runs(on_qnn, tmp_path):
    def branch(kind):
        result = onnx.helper.make_tensor_value_info(kind, onnx.TensorProto.FLOAT, None)
        return onnx.helper.make_graph([make_node(kind, ["input", "w"], [kind])], kind, [], [result])

    nodes = [
        make_node("Constant", [], ["w"], value=numpy_helper.from_array(noise(16, 16))),
        make_node("Constant", [], ["limit"], value_float=1e4),
        make_node("ReduceSum", ["input"], ["sum"], keepdims=0),
        make_node("Greater", ["sum", "limit"], ["is_large"]),
        make_node("If", ["is_large"], ["y"], then_branch=branch("Add"), else_branch=branch("MatMul")),
    ]
    declared = (FLOATS, [1, 3, 16, 16])
    model = onnx_model(tmp_path / "if.onnx", nodes, {"input": declared}, {"y": declared})
    (cache := tmp_path / "kernels").mkdir()
    for done in (on_qnn(model, kernel_cache=str(cache), build=sanitized("onnxruntime")) for _ in range(2)):
        assert (placed(done)[0], "not_cached" in notices(done)) == ("qnn", True)
        assert_as_the_cpu(done, model)


def test_a_pipelines_share_is_of_all_its_models_and_one_on_the_cpu_is_no_whole_fallback(wheel, tmp_path):
    declared = (FLOATS, [1, 4, 12, 12])
    tail = onnx_model(tmp_path / "tail.onnx", [make_node("Asinh", ["x"], ["y"])], {"x": declared}, {"y": declared})
    steps = [f'{{ op = "{op}" }}' for op in ("read", "normalize", "to-chw", "batch")]
    steps += [f'{{ op = "model", name = "{it.stem}", path = "{it.name}" }}' for it in (network(tmp_path), tail)]
    (description := tmp_path / "two.toml").write_text(f'image = "generated:16x16"\nsteps = [{", ".join(steps)}]')
    run = droidbench.pipeline(description, backend="qnn", quick=True, quiet=True, out=tmp_path / "run", **QUICK)
    (result,) = run.to_dict()["results"]
    assert (result["status"], result["effective"]["backend"]) == ("ok", "qnn")
    assert result["effective"]["cpu_op_share"] == pytest.approx(1 / 6, abs=1e-3)


def test_the_npus_profiler_in_timed_rounds_is_seen(on_qnn, tmp_path):
    options = {"provider.profiling_level": "basic", "provider.profiling_file_path": str(tmp_path / "own.csv")}
    assert on_qnn(network(tmp_path), options=options).measurement.profiled


def test_the_unchecked_way_to_write_an_option_takes_the_place_of_our_default(on_qnn, tmp_path):
    done = on_qnn(network(tmp_path), options={"ep.qnnexecutionprovider.backend_type": "cpu"})
    assert "libQnnCpu.so" in notices(done)["backend_fallback"]


def test_a_model_that_is_compiled_already_runs_with_its_file_and_is_not_compiled_again(on_qnn, tmp_path):
    options = {"ep.context_enable": "1", "ep.context_file_path": str(compiled := tmp_path / "compiled.onnx")}
    on_qnn(network(tmp_path), options=options)
    (result,) = sweeps.results(sweeps.measure(tmp_path, model=compiled, backend="qnn", quick=True, **QUICK))
    assert (result["status"], result["effective"]["backend"], result["effective"]["cpu_op_share"]) == ("ok", "qnn", 0)
    assert {"precompiled", "unchecked"} <= sweeps.codes(result)


def test_without_qualcomms_library_it_is_a_fallback_with_the_reason(on_qnn, wheel, tmp_path):
    (alone := tmp_path / "alone").mkdir()
    done = on_qnn(network(tmp_path), plugin=Path(shutil.copy(wheel / PLUGIN, alone)))
    assert placed(done) == ("cpu", 1, {"Conv": 2, "Relu": 1})
    assert list(notices(done)) == ["backend_fallback"]
    assert "libQnnHtp.so: cannot open" in notices(done)["backend_fallback"]


def test_the_runner_alone_sees_that_a_free_batch_keeps_the_model_on_the_cpu(on_qnn, tmp_path):
    assert placed(on_qnn(network(tmp_path, shape=("n", 3, 16, 16))))[:2] == ("cpu", 1)


def test_where_the_runtime_keeps_no_record_its_log_is_asked(on_qnn, android, tmp_path):
    build = sanitized("onnxruntime")
    build = dataclasses.replace(build, libs=android.libs, env=build.env | android.env)
    done = on_qnn(network(tmp_path, "Asinh"), build=build)
    assert placed(done) == ("qnn", None, {"Asinh": 1})  # the log shows each compiled part as one node


def test_an_ort_file_is_proved_too_and_is_not_cached(on_qnn, tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(flat := tmp_path / "flat.ort")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    onnxruntime.InferenceSession(str(network(tmp_path)), options)
    (cache := tmp_path / "kernels").mkdir()
    assert placed(on_qnn(flat, kernel_cache=str(cache))) == ("qnn", 0, None)
    assert not list(cache.iterdir())


def test_a_profile_opens_each_part_into_its_operators(on_qnn, tmp_path):
    done = on_qnn(network(tmp_path, "Asinh"), profile=True)
    ops = [op for op in done.measurement.ops if op.type in ("Conv", "Asinh", "(NPU call)")]
    assert [(op.type, op.backend, op.calls) for op in ops] == [
        *(("Conv", "qnn", 1), ("(NPU call)", "qnn", 1), ("Asinh", "cpu", 1)),
        *(("Conv", "qnn", 1), ("(NPU call)", "qnn", 1)),
    ]
    assert ops[0].name.startswith("first")
    assert min(ops[0].mean_ms, ops[3].mean_ms) > 0
    assert sum(op.mean_ms for op in done.measurement.ops) <= np.mean(done.measurement.rounds_ms)


def test_a_published_models_profile_gives_each_of_its_operators_a_type(on_qnn):
    ops = on_qnn(samples.model("mnist.onnx"), DIGIT, profile=True, warmup=0, repeats=1).measurement.ops
    assert {"Conv", "MaxPool", "Gemm"} <= {op.type for op in ops}


def test_a_sweep_fixes_free_dimensions_and_checks_each_backend_against_the_cpu(wheel, tmp_path):
    model = network(tmp_path, "Asinh", shape=(None, 3, "?", "?"))  # no name, and one name for two sizes
    onnx.save(onnx.load(model), model, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    sweep = "provider.htp_performance_mode=burst,balanced"
    settings = {"backend": "cpu,xnnpack,nnapi,qnn", "input_shape": "2,3,16,12", "sweep": sweep}
    cpu, xnnpack, nnapi, *npus = sweeps.results(sweeps.measure(tmp_path, model=model, **QUICK, **settings))
    assert [each["status"] for each in (cpu, xnnpack, nnapi, *npus)] == ["ok", "skipped", "skipped", "ok", "ok"]
    assert cpu["options"] == {}
    assert [each["options"]["provider.htp_performance_mode"] for each in npus] == ["burst", "balanced"]
    for each in npus:
        warnings = {warning["code"]: warning["message"] for warning in each["warnings"]}
        assert warnings["partial_fallback"] == "20% of the operators ran on the CPU: 1 Asinh."
        assert "input at 2x3x16x12" in warnings["shape_fixed"]
        assert "simulated" in warnings
        assert (each["effective"]["cpu_ops"], each["output_check"]["verdict"]) == ({"Asinh": 1}, "match")
        assert min(each["cold_init_ms"], each["init_ms"]) > 0


def test_an_npu_is_skipped_where_the_shape_changes_between_rounds(tmp_path):
    model = network(tmp_path, shape=("n", 3, 16, 16))
    cpu, npu = sweeps.results(sweeps.measure(tmp_path, model=model, backend="cpu,qnn", vary="n=1,2", **QUICK))
    assert (cpu["status"], npu["status"]) == ("ok", "skipped")
    assert "--dim" in npu["reason"]


def test_the_old_option_gets_the_true_label_and_a_fallback_is_invalid(wheel, tmp_path):
    declared = (FLOATS, [1, 4])
    model = onnx_model(tmp_path / "odd.onnx", [make_node("Asinh", ["x"], ["y"])], {"x": declared}, {"y": declared})
    (result,) = sweeps.results(sweeps.measure(tmp_path, model=model, option="provider=qnn", quick=True, **QUICK))
    assert (result["backend"], result["effective"]["backend"], result["status"]) == ("qnn", "cpu", "invalid")
    assert "backend_fallback" in sweeps.codes(result)
    assert "Asinh" in result["reason"]


@pytest.fixture(scope="module")
def android(tmp_path_factory):
    need(sys.platform == "linux" and shutil.which("cc"), "a C compiler on Linux")
    library = tmp_path_factory.mktemp("android") / "libonnxruntime.so"
    source = Path(__file__).with_name("android_providers.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library, "-ldl"], check=True)
    library.with_name("libneuralnetworks.so").symlink_to(library)
    real = plain("onnxruntime")
    return dataclasses.replace(real, libs=(library,), env={"REAL": str(real.libs[0]), "DEVICE_TYPES": "42"})


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"backend": "xnnpack", "threads": 2}, "XNNPACK intra_op_num_threads=2"),
        ({"backend": "nnapi", "precision": "fp32"}, "NNAPI flags=4"),
        ({"backend": "nnapi", "precision": "fp16", "options": {"provider.flags": "2"}}, "NNAPI flags=3"),
    ],
)
def test_a_provider_that_is_added_and_takes_no_node_is_seen_not_to_have_run(android, tmp_path, settings, told):
    done = launch(android, network(tmp_path), IMAGE, tmp_path, **settings)
    assert told in done.stderr
    assert placed(done)[:2] == ("cpu", 1)


def test_nnapi_with_no_accelerator_is_not_timed_on_its_own_cpu_code(android, tmp_path):
    with pytest.raises(Failed, match="no accelerator on this device"):
        launch(android, network(tmp_path), IMAGE, tmp_path, backend="nnapi", env={"DEVICE_TYPES": "2"})


def test_where_placement_cannot_be_asked_it_is_unproven(android, tmp_path):
    done = launch(android, network(tmp_path), IMAGE, tmp_path, backend="nnapi", env={"MINIMAL": "1"})
    assert (placed(done), list(notices(done))) == ((None, None, None), ["backend_unproven"])
