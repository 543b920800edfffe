"""What LiteRT says of OpenCL in its log alone: how much of each model the GPU took, and why it took none."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from droidbench.errors import Failed
from droidbench.programs import failures
from droidbench.programs.base import Output
from droidbench.record.launch import Effective

_NEXT_MODEL = "droidbench: the next model\n"  # the engine writes it
_TAKEN = re.compile(r"Replacing ([1-9]\d{0,8}) out of ([1-9]\d{0,8}) node\(s\) with delegate \(LITERT_CL\)")
_OFFERED = re.compile(r"([1-9]\d{0,8}) operations will run on the GPU, and the remaining (\d{1,9}) operations")
_REFUSED = re.compile(r"No operations will run on the GPU, and all (\d{1,9}) operations")
_BEGAN = "Initializing OpenCL-based API"
_UNSUPPORTED = re.compile(
    r"operations are not supported by GPU delegate:\r?\n((?:\w[^\n]{0,300}?: [^\n]{0,300}\n){1,4})"
)
_ERROR = re.compile(r"(?m)^E\d{4} [^\]\n]{0,120}\] ([^\r\n]{1,300})")
_DRIVER_CURE = (
    "OpenCL loads, so the fault lies between this LiteRT and the GPU's driver. Try --precision fp32. Try "
    "another release of LiteRT with --lib, or use --backend cpu."
)


class _Split(NamedTuple):
    on_gpu: int
    on_cpu: int


def _splits(log: str, proved: bool) -> list[_Split] | None:
    """For each graph of one model. None if neither the log nor the API shows that OpenCL was offered it."""
    refused = [_Split(0, int(count)) for count in _REFUSED.findall(log)]
    if taken := _TAKEN.findall(log):
        return [*refused, *(_Split(int(count), max(0, int(total) - int(count))) for count, total in taken)]
    if proved or _BEGAN in log:  # an older release, which is silent about a graph that it takes whole
        return [*refused, *(_Split(int(on_gpu), int(on_cpu)) for on_gpu, on_cpu in _OFFERED.findall(log))]
    return refused or None


def on_opencl(effective: Effective, output: Output) -> Effective:
    """Add what the API did not tell. Raise Failed unless the GPU took something."""
    logs = output.stderr.split(_NEXT_MODEL)[1:] or [output.stderr]
    models = [_splits(log, proved=effective.backend is not None) for log in logs]
    splits, share = [split for model in models for split in model or ()], effective.cpu_op_share
    if share is None and (on_cpu := sum(split.on_cpu for split in splits)):
        # A model with no figures went to the GPU whole. It has one operator at least.
        share = on_cpu / (on_cpu + sum(split.on_gpu for split in splits) + sum(not model for model in models))
    elif share is None and all(models):
        share = 0
    if share == 1 or None in models:
        message = "LiteRT shows no sign of having used OpenCL: its accelerator is missing, or refused the model."
        raise explained(Failed("no_opencl", message, failures.hint("no_opencl"), failures.printed(output)), output)
    return replace(effective, backend="opencl", cpu_op_share=share)


def explained(error: Failed, output: Output) -> Failed:
    """The API gives one status for every failure on the GPU."""
    if error.cause != "no_opencl" or not error.message.startswith("LiteRT"):
        return error
    log = output.stderr.rpartition(_NEXT_MODEL)[2]
    # A model that does not fit its inputs or the memory fails in the same call as a driver does.
    if (found := failures.diagnose(log)) and found.cause in ("bad_shape", "unsupported_op", "out_of_memory"):
        return Failed(found.cause, found.message, found.hint, error.log)
    if (logged := _ERROR.search(log)) and "WebGPU" not in logged[1]:  # it turns to that for want of OpenCL
        return Failed("delegate_failed", f"LiteRT's OpenCL accelerator failed: {logged[1]}", _DRIVER_CURE, error.log)
    if _REFUSED.search(log):
        listed = _UNSUPPORTED.search(log)
        message = " ".join(["The GPU can run none of the model's operators.", *(listed[1].split() if listed else ())])
        return Failed("unsupported_op", message, "Use --backend cpu, or export the model without them.", error.log)
    cure = (
        "The device's OpenCL loads, so this LiteRT may lack its OpenCL accelerator, as the builds for computers do. "
        "Give one that has it with --lib, or use --backend cpu."
    )
    return Failed("no_opencl", error.message, cure, error.log)
