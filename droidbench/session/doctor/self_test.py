"""Run a tiny model through every runtime and backend of a device, and check its output against NumPy's."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from droidbench.analysis.checks.outputs import check_outputs
from droidbench.analysis.checks.proof import faults
from droidbench.analysis.summary import summarise
from droidbench.devices.base import Device
from droidbench.errors import DroidbenchError, Unavailable
from droidbench.plan.plans import make_plan
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.record.backends import CPU
from droidbench.record.check import Check
from droidbench.record.launch import Launch
from droidbench.record.run import Case, Record
from droidbench.runtimes import samples
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.models import read_model
from droidbench.runtimes.table import RUNTIMES
from droidbench.session import sweep

_LOG_CHARS = 20_000


def _tiny_models() -> dict[Runtime, str]:
    return {each: name for each in RUNTIMES.values() if (name := f"tiny.{each.formats[0].name}") in samples.NAMES}


def _backends(runtime: Runtime) -> list[str]:
    return [backend.name for backend in runtime.backends]


def test_all(
    found: Sequence[Device], addresses: Sequence[str], reporter: Reporter
) -> tuple[list[Check], dict[str, list[object]]]:
    """The checks, and their evidence for the bundle."""
    checks, evidence = list[Check](), {"self_test": list[object](), "sweeps": list[object]()}
    for device_id in (device.id for device in found if not device.failure):
        tested = list(_each_runtime(device_id, addresses, reporter))
        checks += [check for check, _ in tested]
        evidence["self_test"] += [each for _, each in tested if each]
        working = {check.name for check, _ in tested if check.status == "ok"}
        if runtime := next((each for each in _tiny_models() if f"{each.title} on {CPU.name}" in working), None):
            evidence["sweeps"].append(_short_sweep(device_id, runtime, addresses, reporter))
    return checks, evidence


def _each_runtime(
    device_id: str, addresses: Sequence[str], reporter: Reporter
) -> Iterator[tuple[Check, dict[str, Any]]]:
    """A check for each runtime and backend, with its evidence."""
    for runtime, name in _tiny_models().items():
        with tempfile.TemporaryDirectory() as temporary:
            folder, model = Path(temporary), samples.model(name)
            data = np.random.default_rng(0).random(
                [abs(n) for n in read_model(model).inputs[0].shape or ()], np.float32
            )
            np.save(folder / "input.npy", data)
            settings: dict[str, object] = {
                "device": device_id,
                "adb_server": addresses or None,
                "backend": _backends(runtime),
                "quick": True,
                "warmup": 1,
                "repeats": 2,
            }
            try:
                try:
                    checked = {**settings, "input": folder / "input.npy", "save_outputs": True}
                    run = sweep.start(make_plan("run", [model], checked), (), folder / "run", reporter)
                except Unavailable:  # a stock program can stand in, but it takes no input and gives no output
                    if not runtime.stand_in:
                        raise
                    run = sweep.start(make_plan("run", [model], settings), (), folder / "run", reporter)
            except DroidbenchError as error:
                yield Check(runtime.title, "warning", f"not tested. {error.message}", error.hint, device_id), {}
                continue
            record = store.read(run)
            for case in (case for case in record.header.cases if not case.skipped):
                launches = record.counted()[case.id]
                logs = [(run / each.log).read_text("utf-8")[-_LOG_CHARS:] for each in launches if each.log]
                check = _judge(
                    f"{runtime.title} on {case.configuration.backend}", case, record, run, samples.expected(name, data)
                )
                yield check, {"case": case, "launches": launches, "logs": logs}


def _judge(name: str, case: Case, record: Record, run: Path, expected: Any) -> Check:
    launches = record.counted()[case.id]
    if failure := case.failure or next((launch.failure for launch in launches if launch.failure), None):
        is_absent = failure.cause == "no_opencl"  # a fact about the phone, and no fault of the set-up
        return Check(name, "warning" if is_absent else "failed", failure.message, failure.hint, case.device_id)
    cure = "Do not trust its times. Attach the self-test's file to a bug report."
    if found := faults(case.configuration, launches):
        return Check(name, "failed", found[0].message, cure, case.device_id)
    if not (saved := run / "outputs" / case.id / "0.npy").exists():
        message = f"it ran, but {case.configuration.program} gives no output to check"
        return Check(name, "warning", message, "Get the NDK: droidbench toolchain fetch ndk", case.device_id)
    check = check_outputs(
        [("0", np.load(saved))], [("0", expected)], case.configuration.precision, record.header.models[0]
    )
    if check.verdict != "match":
        return Check(name, "failed", check.message.replace("the CPU's", "NumPy's"), cure, case.device_id)
    return Check(name, "ok", "the output matches NumPy's", None, case.device_id)


def _short_sweep(device_id: str, runtime: Runtime, addresses: Sequence[str], reporter: Reporter) -> dict[str, Any]:
    """The first command in small. Its cores, clocks and warnings show a phone's habits."""
    settings = {"device": device_id, "adb_server": addresses or None, "backend": _backends(runtime), "threads": "1,2,4"}
    with tempfile.TemporaryDirectory() as temporary:
        plan = make_plan("run", [samples.model(_tiny_models()[runtime])], {**settings, "launches": 3, "cooldown": 10})
        try:
            record = store.read(sweep.start(plan, (), Path(temporary, "run"), reporter))
        except DroidbenchError as error:
            return {"device_id": device_id, "error": str(error)}
    results = [
        {"id": each.id, "status": each.status, "latency_ms": each.timing.latency_ms, "effective": each.effective}
        | {"warnings": each.warnings, "failure": each.failure}
        for each in summarise(record).results
    ]
    return {"device_id": device_id, "results": results, "launches": list(map(_brief, record.launches))}


def _brief(launch: Launch) -> Launch:
    """Half a second of so small a model is thousands of warm-up rounds."""
    each = launch.measurement
    return replace(launch, measurement=each and replace(each, warmup_ms=each.warmup_ms[:10]))
