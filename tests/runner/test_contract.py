"""What every engine must do, on its real runtime. engines.py lists them."""

from pathlib import Path

import numpy as np
import pytest

from droidbench.errors import Failed
from droidbench.record.launch import Effective
from droidbench.runtimes.models import read_model
from droidbench.shipped import shipped
from tests.runner.engines import ENGINES, assert_as_python
from tests.runner.launching import launch, noise


def for_engines(wanted=lambda engine: True):
    return pytest.mark.parametrize(
        "engine", [pytest.param(engine, id=name) for name, engine in ENGINES.items() if wanted(engine)]
    )


@pytest.fixture
def run(engine, tmp_path):
    def run(build=None, model=None, inputs=engine.inputs, backend="cpu", **settings):
        build, sound = build or (engine.sanitized or engine.build)(), engine.model(backend)
        info = engine.info or read_model(sound)
        return launch(build, model or sound, inputs, tmp_path, info=info, backend=backend, **settings)

    return run


@pytest.fixture
def failure(run):
    def failure(**settings):
        with pytest.raises(Failed) as caught:
            run(**settings)
        assert caught.value.hint
        return caught.value

    return failure


def test_every_engine_is_held_to_the_contract():
    folders = (shipped("toolchain") / "runner/engines").iterdir()
    assert {folder.name for folder in folders if folder.is_dir()} == set(ENGINES)


@for_engines()
def test_it_gives_the_python_apis_outputs_and_says_what_took_effect(engine, run, request):
    cores, threads = engine.phone_cores, len(engine.phone_cores) or 1
    rack = request.getfixturevalue("rack") if cores else None
    done = run(engine.build(), rack=rack, threads=threads, cores=cores, warmup=2, repeats=3)
    result = done.measurement
    assert_as_python(engine, done)
    assert result.effective == Effective(
        backend="cpu", threads=threads, cores=cores or result.effective.cores, precision=engine.precision
    )
    assert (len(result.warmup_ms), len(result.rounds_ms)) == (2, 3)
    assert (result.runtime_version, result.profiled) == (engine.version, False)


@for_engines()
def test_it_paces_its_rounds_and_times_its_stages_on_several_threads(engine, run):
    done = run(threads=3, rate_hz=200, repeats=3)
    result = done.measurement
    assert_as_python(engine, done)
    assert len(result.starts_s) == 3
    assert [stage.name for stage in result.stages if stage.mean_ms is not None] == ["upload", "forward", "download"]
    assert result.effective.backend == "cpu"
    if engine.has_pool:
        assert result.effective.threads == 3


@for_engines()
def test_what_was_asked_for_is_not_reported_as_seen(engine, run):
    result = run(precision="fp16", power_mode="high").measurement
    assert (result.effective.precision, result.effective.cpu_op_share) == (engine.precision, None)
    assert "effective.power_mode" not in result.details


@for_engines()
def test_a_backend_that_it_has_not_declared_is_refused_with_those_that_it_has(engine, failure):
    undeclared = "abacus" if "opencl" in engine.absent else "opencl"
    message = failure(words=("--backend", undeclared)).message
    assert f"no backend '{undeclared}'. Choose from: {', '.join(['cpu', *engine.absent])}." in message


@for_engines(lambda engine: engine.absent)
def test_a_backend_that_is_absent_fails_and_is_not_timed_on_the_cpu(engine, failure):
    causes = {name: failure(build=engine.build(), backend=name, precision="fp32").cause for name in engine.absent}
    assert causes == engine.absent


@for_engines()
def test_an_unknown_option_is_refused(failure):
    assert "has no option 'odd'" in failure(words=("--option", "odd", "1")).message


@for_engines(lambda engine: engine.misfit)
def test_a_model_that_is_cut_short_gives_its_cause(engine, failure, tmp_path):
    whole = Path(engine.model("cpu"))
    (torn := tmp_path / f"torn{whole.suffix}").write_bytes(whole.read_bytes()[:500])
    assert failure(model=torn).cause == "bad_model"


@for_engines(lambda engine: engine.misfit)
def test_an_input_that_is_missing_or_does_not_fit_gives_its_cause(engine, failure):
    assert failure(inputs={}).cause == "bad_shape"
    assert failure(inputs=dict.fromkeys(engine.inputs, noise(*engine.misfit))).cause == "bad_shape"


@for_engines(lambda engine: engine.check_profile)
def test_a_profile_counts_each_layer_once_per_measured_round(engine, run):
    result = run(profile=True, warmup=3, repeats=4).measurement
    assert result.profiled
    assert {op.calls for op in result.ops} == {1}
    assert 0 < sum(op.mean_ms for op in result.ops) < np.mean(result.rounds_ms)
    engine.check_profile(result.ops)


@for_engines(lambda engine: not engine.check_profile)
def test_without_a_profiler_a_profile_fails(failure):
    assert "gave no profile" in failure(profile=True).message
