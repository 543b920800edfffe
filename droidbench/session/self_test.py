"""Run a tiny model through every runtime and backend of a device, and check its output against NumPy's."""

import platform
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from droidbench.analysis.outputs import check_outputs
from droidbench.analysis.proof import faults
from droidbench.errors import DroidbenchError, Unavailable
from droidbench.models.reading import read_model
from droidbench.plan.making import make_plan
from droidbench.progress import Reporter
from droidbench.provision import generated
from droidbench.record import store
from droidbench.record.device import DeviceFacts
from droidbench.record.run import FORMAT, Case, Record
from droidbench.session import sweep
from droidbench.session.doctor import Check
from droidbench.version import __version__

_MODELS = {"Paddle Lite": "tiny.paddle", "LiteRT": "tiny.tflite", "ONNX Runtime": "tiny.onnx"}
_LOG_CHARS = 20_000


def self_test(device_id: str, addresses: Sequence[str], reporter: Reporter) -> Iterator[tuple[Check, dict[str, Any]]]:
    """A check for each runtime and backend, with its evidence."""
    for runtime, name in _MODELS.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder, model = Path(temporary), generated.model(name)
            data = np.random.default_rng(0).random(
                [abs(n) for n in read_model(model).inputs[0].shape or ()], np.float32
            )
            np.save(folder / "input.npy", data)
            settings: dict[str, object] = {
                "device": device_id,
                "adb_server": addresses or None,
                "backend": "cpu,opencl",
                "quick": True,
                "warmup": 1,
                "repeats": 2,
            }
            try:
                try:
                    checked = {**settings, "input": folder / "input.npy", "save_outputs": True}
                    run = sweep.start(make_plan("run", [model], checked), (), folder / "run", reporter)
                except Unavailable:  # benchmark_bin can stand in, but it takes no input and gives no output
                    if runtime != "Paddle Lite":
                        raise
                    run = sweep.start(make_plan("run", [model], settings), (), folder / "run", reporter)
            except DroidbenchError as error:
                yield Check(runtime, "warning", f"not tested. {error.message}", error.hint, device_id), {}
                continue
            record = store.read(run)
            for case in (case for case in record.header.cases if not case.skipped):
                launches = record.counted()[case.id]
                logs = [(run / each.log).read_text("utf-8")[-_LOG_CHARS:] for each in launches if each.log]
                check = _judge(
                    f"{runtime} on {case.configuration.backend}", case, record, run, generated.expected(name, data)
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


def write_report(
    path: Path, checks: Sequence[Check], devices: Sequence[DeviceFacts], evidence: Sequence[dict[str, Any]]
) -> None:
    """A file for a bug report. Serial numbers and the home folder's name are nobody else's business."""
    document = {
        "format": FORMAT,
        "droidbench": __version__,
        "host": platform.platform(),
        "python": platform.python_version(),
    }
    private = {str(Path.home()): "~"} if len(str(Path.home())) > 1 else {}
    for number, facts in enumerate(devices, 1):
        names = (facts.id, facts.serial, facts.hardware_serial) if facts.serial else ()
        private |= {name: f"phone{number}" for name in names if name}
    pattern = re.compile(
        "|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in sorted(private, key=len)[::-1]) or "(?!)"
    )

    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {key: masked(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(masked, value))
        return pattern.sub(lambda found: private[found[0]], value) if isinstance(value, str) else value

    content = masked(msgspec.to_builtins({**document, "checks": checks, "devices": devices, "self_test": evidence}))
    with path.open("xb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")
