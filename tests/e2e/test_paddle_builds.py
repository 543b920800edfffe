"""OpenCL needs an older Paddle Lite than the CPU does. Whatever befalls that one leaves the CPU's cases alone."""

import dataclasses

import pytest

from droidbench.errors import Failed, Unavailable
from droidbench.record.backends import CPU
from droidbench.runtimes import executables, samples
from droidbench.runtimes.paddle import loadables
from tests import paddle_engine
from tests.scripted import script
from tests.sweeps import codes, measure, results, resume


@pytest.fixture
def sweep(rack, tmp_path, monkeypatch):
    """The CPU's runner is the real one. `for_opencl` makes the other from it, or raises."""
    build, model = paddle_engine.build(), samples.model("tiny.paddle")

    def run(for_opencl, **settings):
        monkeypatch.setattr(
            executables, "runner_for", lambda *_, backend, **__: build if backend is CPU else for_opencl(build)
        )
        return measure(tmp_path, model=model, backend="opencl,cpu", launches=2, warmup=1, repeats=2, **settings)

    return run


def by_backend(run):
    return {result["backend"]: result for result in results(run)}


def no_sdk(_):
    raise Unavailable("The SDK cannot be fetched.")


def test_without_the_opencl_sdk_the_cpu_keeps_its_runner_and_the_builds_are_said_to_differ(
    sweep, tmp_path, monkeypatch
):
    stand_in = f"benchmark_bin-x86_64 = '{script('benchmark_bin')}'"
    (tmp_path / "manifest.toml").write_text(stand_in)
    monkeypatch.setenv("DROIDBENCH_MANIFEST", str(tmp_path / "manifest.toml"))
    run = sweep(no_sdk)
    cpu, gpu = (by_backend(run)[backend] for backend in ("cpu", "opencl"))
    assert [(each["status"], each["program"]) for each in (cpu, gpu)] == [("ok", "runner"), ("ok", "benchmark_bin")]
    assert "runtime_differs" in codes(cpu) & codes(gpu)
    assert "no_runner" in codes(gpu) - codes(cpu)

    journal = run.folder / "launches.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    assert [result["launches"] for result in results(resume(run.folder))] == [2, 2]


def test_a_model_that_the_older_converter_refuses_still_runs_on_the_cpu(sweep, monkeypatch):
    def convert(info, *, version, real=loadables.convert, **settings):
        if version == "2.12":
            raise Failed("unsupported_op", "Paddle Lite 2.12 cannot convert it.")
        return real(info, version=version, **settings)

    monkeypatch.setattr(loadables, "convert", convert)
    found = by_backend(sweep(lambda build: dataclasses.replace(build, version="2.12", converter="2.12")))
    assert (found["cpu"]["status"], found["opencl"]["status"]) == ("ok", "failed")
