"""What every engine must do, on its real runtime. engines.py lists them."""

from pathlib import Path

import numpy as np
import pytest

from droidbench.errors import Failed
from droidbench.programs.runner_lines import samples_done
from droidbench.record.launch import Effective
from droidbench.runtimes.models import read_model
from droidbench.shipped import shipped
from tests.runner.engines import ENGINES, assert_as_python
from tests.runner.launching import launch, noise
from tests.runner.steppers import by_numpy, step_inputs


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


@pytest.fixture
def step(engine, tmp_path):
    model, build = engine.stepper(tmp_path), (engine.sanitized or engine.build)()
    return lambda inputs, **settings: launch(build, model, inputs, tmp_path, **settings)


def assert_stepped(arrays, inputs):
    for got, wanted in zip(arrays, by_numpy(**inputs), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_every_engine_is_held_to_the_contract():
    folders = (shipped("toolchain") / "runner/engines").iterdir()
    assert {folder.name for folder in folders if folder.is_dir()} == {*ENGINES, "litert-lm"}  # see tests/llm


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


with_stepper = for_engines(lambda engine: engine.stepper)


@with_stepper
def test_samples_of_any_shape_each_give_their_own_outputs(step):
    samples = [step_inputs(rows, seed=seed) for seed, rows in enumerate((2, 2, 700, 1, 5))]
    done = step(step_inputs(), samples=samples)
    for arrays, sample in zip(done.each, samples, strict=True):
        assert_stepped(arrays, sample)
    assert (done.measurement.samples, samples_done(done.stdout), done.measurement.rounds_ms) == (5, 5, ())


@with_stepper
def test_rounds_cycle_through_shapes_with_the_resize_inside_their_latency(step):
    sets = [step_inputs(rows, seed=rows) for rows in (3, 900, 1)]
    done = step(sets[0], more=sets[1:], warmup=0, repeats=4)
    result = done.measurement
    for arrays, inputs in zip([done.arrays, *done.each], [sets[0], *sets], strict=True):
        assert_stepped(arrays, inputs)
    assert (result.input_sets, len(result.warmup_ms)) == (3, 3)
    stages = {stage.name: stage.mean_ms for stage in result.stages}
    assert list(stages) == ["resize", "upload", "forward", "download"]
    assert stages["forward"] < stages["resize"] + stages["forward"] == pytest.approx(np.mean(result.rounds_ms))


@with_stepper
@pytest.mark.parametrize(("output", "resizes"), [("doubled", False), ("grown", True)])
def test_a_carried_state_gives_the_second_rounds_outputs_however_many_were_run(step, output, resizes):
    inputs = step_inputs()
    second = {**inputs, "state": by_numpy(**inputs)[2 if resizes else 1]}
    for warmup, repeats in ((0, 1), (7, 3)):
        done = step(inputs, carry=((output, "state"),), warmup=warmup, repeats=repeats)
        assert_stepped(done.arrays, second)
        assert (done.measurement.stages[0].name == "resize") == resizes


@with_stepper
def test_a_dimension_of_size_0_is_a_shape_from_which_a_cache_grows(step):
    empty = step_inputs(state_rows=0)
    assert_stepped(step(empty).arrays, empty)
    assert_stepped(step(empty, carry=(("grown", "state"),)).arrays, {**empty, "state": empty["x"]})


@with_stepper
def test_a_carry_that_cannot_be_timed_is_refused(step):
    with pytest.raises(Failed, match=r"'scaled' is float32, 1x4, and cannot be carried into .* a scalar"):
        step(step_inputs(), carry=(("scaled", "gain"),))
    with pytest.raises(Failed, match="'grown' grows from 2x4 to 3x4") as caught:
        step(step_inputs(), carry=(("grown", "state"),), duration_s=0.01)
    assert "--repeats" in caught.value.hint


@for_engines(lambda engine: engine.check_profile)
def test_a_profile_of_changing_shapes_counts_only_the_measured_rounds(step):
    result = step(step_inputs(), more=[step_inputs(5)], warmup=1, repeats=4, profile=True).measurement
    assert {op.calls for op in result.ops} == {1}
