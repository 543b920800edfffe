import functools
import itertools

import pytest

from tests.opencl import gpu
from tests.opencl.models import chain
from tests.sweeps import measure


@pytest.fixture
def model(tmp_path):
    """Makes a .tflite from its steps."""
    numbers = itertools.count()
    return lambda steps, **kind: chain(tmp_path / f"net{next(numbers)}.tflite", steps, **kind)


@pytest.fixture
def run_on_gpu(tmp_path):
    """Makes a short run of a model."""
    usual = {"device": "local", "backend": "opencl", "quick": True, "warmup": 1, "repeats": 2, "cooldown": 0}
    start = functools.partial(measure, tmp_path, lib=gpu.libraries(), **usual)

    def run(model, fault=None, **settings):
        return start(model=model, env=[f"{key}={value}" for key, value in gpu.environment(fault).items()], **settings)

    return run
