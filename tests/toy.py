"""A runtime with a backend and a metric of its own, and a device that runs it in memory. Neither measures anything.

A .toy model is one number: the joules that a round takes on the CPU. The DSP takes half of that, and twice the time.
"""

import json
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from droidbench.devices.base import Device, Reply
from droidbench.devices.conditions import Sensors
from droidbench.devices.launching import Finished
from droidbench.devices.probing import Probe
from droidbench.plan.plans import make_plan
from droidbench.prepare import attached
from droidbench.prepare.ready import get_ready
from droidbench.progress import Reporter
from droidbench.provision.build import Build
from droidbench.record.backends import BACKENDS, CPU, Backend
from droidbench.record.device import Cluster, Conditions, DeviceFacts
from droidbench.record.metrics import METRICS, Metric
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.table import RUNTIMES
from tests import toy_engine

DSP = Backend(name="dsp", title="DSP", processor="NPU")
JOULES = Metric(name="joules", title="energy", unit="J", worse="more energy", better="less energy")


def _read(_, path):
    inputs = (TensorInfo(name="x", dtype="float32", shape=(1, 2)),)
    return ModelInfo(name=path.stem, format="toy", path=str(path), files=(str(path),), runtime="toy", inputs=inputs)


class Toy(Runtime):
    name, title = "toy", "Toy"
    formats = (Format(name="toy", title="Toy", noun="a .toy", files=("*.toy",), read=_read),)
    backends = (CPU, DSP)
    options = {"gear": ("1", "3")}  # noqa: RUF012

    def __init__(self):
        self.built = []

    def build(self, abi, backend, reporter, profile, libs):
        self.built.append(backend.name)
        return Build(path=Path(toy_engine.__file__), interpreter=(sys.executable, "-IS"), version="0.1")


@pytest.fixture
def toy(monkeypatch):
    """All that adding a runtime, a backend and a metric takes."""
    monkeypatch.setitem(RUNTIMES, "toy", Toy())
    monkeypatch.setitem(BACKENDS, "dsp", DSP)
    monkeypatch.setitem(METRICS, "joules", JOULES)
    return RUNTIMES["toy"]


def toy_model(folder, name="net", joules=4):
    (path := Path(folder, f"{name}.toy")).write_text(str(joules))
    return path


def ready_on(devices, *models, **settings):
    with mock.patch.multiple(attached, select=lambda *_: (devices, []), survey=list):
        return get_ready(make_plan("run", models, settings), (), Reporter())


class FakeDevice(Device):
    """`events` lists what was asked of it. `faults` maps a launch's number to an error, or to what it prints."""

    root, is_phone = "/fake", False

    def __init__(self, id="fake", **facts):
        super().__init__()
        clusters = (Cluster(cpus=(0, 1), max_khz=1_000_000), Cluster(cpus=(2, 3), max_khz=2_000_000))
        facts = DeviceFacts(**{"id": id, "abi": "x86_64", "abis": ("x86_64",), "clusters": clusters, **facts})
        self.id, self.probe = id, Probe(facts, Sensors(), Conditions())
        self.events, self.launched, self.faults, self._files = [], [], {}, {}

    def open_shell(self, script):
        raise AssertionError("it has no shell")

    def run(self, script, timeout_s=None):
        return Reply("", "", 0)

    def place(self, bundles, reporter):
        self.events.append("place")
        self._files |= {f"{self.folder(b)}/{file.name}": file.source.read_bytes() for b in bundles for file in b.files}

    def has(self, bundles):
        return True

    def list_files(self, folder):
        return []

    def read_file(self, path, write):
        write(self._files[path])

    def launch(self, argv, timeout_s, **_):
        self.events.append("launch")
        self.launched.append(argv)
        if isinstance(lines := self.faults.get(len(self.launched)), Exception):
            raise lines
        lines = lines or toy_engine.lines(
            argv, self._files.get, lambda name, data: self._files.update({f"{self.scratch}/{name}": data})
        )
        return Finished(
            stdout="".join(json.dumps({"droidbench": 1, **line}) + "\n" for line in lines), stderr="", exit_status=0,
            overflowed=False, cores_refused=False, wall_s=0.01, ended=time.monotonic(), services="",
            cache_was_warm=False, before=Conditions(), during=(), after=Conditions(cpu_busy=0),
        )  # fmt: skip
