"""The test phone, for benchmarks."""

import contextlib
import importlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock


@contextlib.contextmanager
def rack_and_folder(**options: int) -> Iterator[tuple[Any, Path]]:
    """Phones behind private adb servers, and a folder for runs and for a cache of their own."""
    rack_type = importlib.import_module("tests.testphone.rack").Rack
    with (
        rack_type(**options) as rack,
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, rack.env, DROIDBENCH_CACHE=f"{folder}/cache"),
    ):
        yield rack, Path(folder)


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
