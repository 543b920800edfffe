"""Launch a program's command line on this computer, without a session."""

import os
import shutil
import subprocess

from droidbench.programs.base import Job, Output
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from tests.support import need

IMAGE = TensorInfo(name="image", dtype="float32", shape=(-1, 3, 8, 8))


def info(path="model", inputs=(IMAGE,)):
    return ModelInfo(name=path, format="opaque", path=path, inputs=inputs, outputs=(IMAGE,))


def job(folder, model="model", binary="program", fields=None, **axes):
    """A job for an empty model file, alone in its folder."""
    for name in ("model", "scratch"):
        (folder / name).mkdir(exist_ok=True)
    (folder / "model" / model).touch()
    return Job(
        configuration=Configuration(**{"input_shapes": ((1, 3, 8, 8),), "backend": "cpu", **axes}),
        **{
            "info": info(model),
            "binary": str(binary),
            "model": str(folder / "model" / model),
            "scratch": str(folder / "scratch"),
            "warmup": 2,
            "repeats": 3,
            **(fields or {}),
        },
    )


def launch(invocation, scratch, fault=""):
    need(shutil.which("sh"), "a POSIX shell")
    env = {**os.environ, "SCRIPTED_FAULT": fault}
    argv = (*invocation.wrapper, *invocation.argv)
    done = subprocess.run(argv, cwd=scratch, env=env, capture_output=True, encoding="utf-8", timeout=60)
    files = {file.name: file.read_bytes() for pattern in invocation.collect for file in scratch.glob(pattern)}
    return Output(stdout=done.stdout, stderr=done.stderr, exit_status=done.returncode, files=files)
