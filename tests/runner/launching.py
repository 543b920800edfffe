"""Launch a runner through its Program, on this computer or on a test phone."""

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from droidbench.programs.base import Job, JobInput, JobSamples, Output
from droidbench.programs.sample_files import read_outputs, write_sample
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration
from droidbench.runtimes.models import read_model
from droidbench.runtimes.runner import Runner

_AXES = ("threads", "backend", "precision", "options", "power_mode")
_PHONE = "/data/local/tmp"


@dataclass
class Launched:
    measurement: Measurement
    arrays: list
    stderr: str
    stdout: str
    each: list  # the outputs for each set of inputs, or for each sample


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def launch(tool, model, inputs, folder, *, rack=None, env=None, words=(), more=(), samples=(), **settings):
    """`inputs` are arrays by name. `settings` are fields of the Job or its Configuration; `words`, more arguments.

    `more` are further sets of inputs, and `samples` are sets to run in place of rounds.
    """
    folder = Path(tempfile.mkdtemp(dir=rack.files() / "tmp" if rack else folder))
    folder.chmod(0o777)
    there = f"{_PHONE}/{folder.name}" if rack else str(folder)

    def place(file):
        if not rack:
            return str(file)
        assert rack.adb("push", Path(file).resolve(), f"{there}/{Path(file).name}").returncode == 0
        return f"{there}/{Path(file).name}"

    def written(arrays, prefix):
        for index, (name, array) in enumerate(arrays.items()):
            array.tofile(folder / f"{prefix}-{index}.bin")
            yield JobInput(name=name, dtype=array.dtype.name, shape=array.shape, file=f"{there}/{prefix}-{index}.bin")

    def saved(outputs):
        return [np.fromfile(folder / each.file, each.dtype).reshape(each.shape) for each in outputs if each.file]

    if samples:
        with (folder / "samples").open("wb") as file:
            for sample in samples:
                write_sample(file, sample.values())
        settings["samples"] = JobSamples(file=f"{there}/samples", names=tuple(f"s{n}" for n in range(len(samples))))
    axes = {axis: settings.pop(axis) for axis in _AXES if axis in settings}
    job = Job(
        configuration=Configuration(**{"backend": "cpu", **axes}),
        info=settings.pop("info", None) or read_model(model),
        binary=place(tool.path),
        model=place(model),
        scratch=there,
        libraries=tuple(map(place, tool.libs)),
        inputs=tuple(written(inputs, "input")),
        more_inputs=tuple(tuple(written(each, f"more{number}")) for number, each in enumerate(more)),
        **{"warmup": 1, "repeats": 2, "save_outputs": True, "arm": False, **settings},
    )
    invocation = Runner().invocation(job)
    argv, env = [*tool.interpreter, *invocation.argv, *words], {**tool.env, **(env or {})}
    if rack:
        command = ["env", f"LD_LIBRARY_PATH={there}", *(f"{key}={value}" for key, value in env.items()), *argv]
        done = rack.adb("shell", f"cd {there} && {shlex.join(command)}")
    else:
        env = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(str(lib.parent) for lib in tool.libs), **env}
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, errors="replace", timeout=120)
    files = {file.name: file.read_bytes() for pattern in invocation.collect for file in folder.glob(pattern)}
    output = Output(stdout=done.stdout, stderr=done.stderr, exit_status=done.returncode, files=files)
    measurement = Runner().read(output, job)
    assert done.returncode == 0, done.stderr
    each = list(map(saved, measurement.outputs_by_set))
    if samples:
        with (folder / measurement.samples_file).open("rb") as file:
            each = list(read_outputs(file, measurement))
    return Launched(measurement, saved(measurement.outputs), done.stderr, done.stdout, each)
