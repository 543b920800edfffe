"""From a plan to prepared cases, over a device that launches nothing."""

import pytest

from droidbench.devices.base import Disconnected
from droidbench.errors import Unavailable, Unsupported, UsageError
from droidbench.programs import table
from droidbench.programs.command import Command
from droidbench.record.backends import CPU
from droidbench.record.plan import Configuration
from droidbench.runtimes import samples
from tests.toy import DSP, FakeDevice, ready_on, toy_model


def test_a_prepared_case_holds_all_that_a_launch_needs_and_nothing_is_launched(toy, tmp_path):
    device = FakeDevice()
    [prepared] = ready_on([device], toy_model(tmp_path), threads=2, warmup=1, repeats=3, env="A=b").cases
    timed = prepared.launchables["timed"]
    words = " ".join(timed.command(job := timed.job(), timed.build.program.invocation(job)))
    assert "A=b" in words and "--threads 2 --power-mode high --cores 2,3 --warmup 1 --repeats 3" in words.replace(
        "3,2", "2,3"
    )
    assert [artifact.role for artifact in prepared.case.artifacts] == ["model", "binary"]
    assert (prepared.reference.configuration.threads, prepared.is_own_reference) == (1, False)
    assert not device.events


def test_each_backend_is_built_once_for_all_its_cases_and_devices(toy, tmp_path):
    ready = ready_on([FakeDevice("a"), FakeDevice("b")], toy_model(tmp_path), backend="cpu,dsp", threads="1,2")
    assert len(ready.cases) == 6  # the DSP is not swept over threads
    assert toy.built == ["cpu", "dsp"]


def test_a_backend_that_the_runtime_has_not_declared_is_skipped(toy, tmp_path):
    models = [toy_model(tmp_path), samples.model("tiny.onnx")]
    ready = ready_on([FakeDevice()], *models, backend="dsp,opencl")
    assert [(each.case.skipped or "").partition(".")[0] for each in ready.cases] == [
        "", "Toy has no OpenCL backend", "ONNX Runtime has no DSP backend", "ONNX Runtime has no OpenCL backend",
    ]  # fmt: skip
    assert [bool(each.launchables) for each in ready.cases] == [True, False, False, False]


@pytest.mark.parametrize("name", [*table.NAMES[1:], "{paddle_backend}"])
def test_no_other_program_would_run_a_new_backend_on_the_cpu(toy, name):
    program = Command(f"x {name}") if "{" in name else table.stock_program(name)
    program.check_backend(Configuration(backend=CPU.name))
    with pytest.raises(Unsupported, match="has no DSP backend"):
        program.check_backend(Configuration(backend=DSP.name))


def test_a_build_that_cannot_be_had_fails_its_own_cases_alone(toy, tmp_path, monkeypatch):
    def build(abi, backend, *rest, real=toy.build):
        if backend is DSP:
            raise Unavailable("No DSP library.", "Fetch it.")
        return real(abi, backend, *rest)

    monkeypatch.setattr(toy, "build", build)
    cpu, dsp = ready_on([FakeDevice()], toy_model(tmp_path), backend="cpu,dsp").cases
    assert (cpu.case.failure, dsp.case.failure.cause, dsp.launchables) == (None, "unavailable", {})
    with pytest.raises(Unavailable, match="No DSP library"):
        ready_on([FakeDevice()], toy_model(tmp_path), backend="dsp")


def test_a_device_that_gave_no_answer_leaves_the_others_alone(toy, tmp_path):
    (mute := FakeDevice("mute")).failure = Disconnected("It is frozen.")
    first, second = ready_on([mute, FakeDevice()], toy_model(tmp_path)).cases
    assert (first.case.failure.cause, second.case.failure) == ("disconnected", None)


def test_threads_that_the_cores_clamp_are_not_timed_twice(toy, tmp_path):
    cases = ready_on([FakeDevice()], toy_model(tmp_path), threads="1,2,4").cases
    assert [bool(each.case.skipped) for each in cases] == [False, False, True]


def test_an_unknown_option_is_refused_with_the_runtimes_own(toy, tmp_path):
    with pytest.raises(UsageError, match=r"no option 'gears'.*gear"):
        ready_on([FakeDevice()], toy_model(tmp_path), option="gears=1")
