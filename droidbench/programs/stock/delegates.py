"""The delegates of benchmark_model other than the GPU's: the flags that ask for each, and the proof in its log."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from droidbench.programs import stock
from droidbench.programs.base import Job
from droidbench.programs.log import COUNT
from droidbench.record.backends import CPU, NNAPI, QNN, XNNPACK, Backend
from droidbench.record.base import Notice
from droidbench.record.launch import Measurement

_QNN_LIBRARY = "libQnnTFLiteDelegate.so"


class Delegate(NamedTuple):
    flags: Callable[[Job], dict[str, object]]
    kernel: str  # as "Replacing ... with delegate (KERNEL)" names it
    word: str  # as "Explicitly applied WORD delegate" does
    doubt: Callable[[Job, str], str | None] = lambda job, log: None  # why its nodes may not be on its processor


def _nnapi_flags(job: Job) -> dict[str, object]:
    fp16 = job.configuration.precision == "fp16"
    return {"use_nnapi": "true", "disable_nnapi_cpu": "true", "nnapi_allow_fp16": str(fp16).lower()}


def _nnapi_doubt(job: Job, log: str) -> str | None:
    options = job.configuration.options
    if options.get("disable_nnapi_cpu", "true") not in ("true", "1") or "nnapi-reference" in options.values():
        return "An option lets NNAPI use its CPU code."
    # Before Android 10 it can neither list its devices nor be kept from the CPU.
    listed = re.search(r"NNAPI accelerators available: \[(.*)\]", log)
    return None if listed and listed[1] != "nnapi-reference" else "The log names no accelerator of NNAPI's."


def _qnn_flags(job: Job) -> dict[str, object]:
    path = next((path for path in job.libraries if posixpath.basename(path) == _QNN_LIBRARY), _QNN_LIBRARY)
    ours = ["backend_type:htp", *["htp_precision:1"] * (job.configuration.precision == "fp16")]
    given = job.configuration.options.get("external_delegate_options")
    return {"external_delegate_path": path, "external_delegate_options": ";".join(filter(None, [*ours, given]))}


def _qnn_doubt(job: Job, log: str) -> str | None:
    given = job.configuration.options.get("external_delegate_options", "")
    is_elsewhere = re.search(r"backend_type:(?!htp)|library_path:(?![^;]*QnnHtp)", given)
    return "An option points QNN at another processor than the NPU." if is_elsewhere else None


DELEGATES: dict[Backend, Delegate] = {
    XNNPACK: Delegate(lambda job: {"use_xnnpack": "true"}, "TfLiteXNNPackDelegate", "XNNPACK"),
    NNAPI: Delegate(_nnapi_flags, "TfLiteNnapiDelegate", "NNAPI", _nnapi_doubt),
    QNN: Delegate(_qnn_flags, "TfLiteQnnDelegate", "EXTERNAL", _qnn_doubt),
}


def _cpu_shares(delegate: Delegate, log: str) -> Iterator[float]:
    """The first is the main graph's."""
    replacing = rf"Replacing ({COUNT}) out of ({COUNT}) node\(s\) with delegate \({delegate.kernel}\)"
    delegated = rf"{delegate.kernel} delegate: ({COUNT}) nodes delegated out of ({COUNT})"
    for taken, total in (*re.findall(replacing, log), *re.findall(delegated, log)):
        if int(total):
            yield max(0.0, 1 - int(taken) / int(total))


def proved(measurement: Measurement, log: str, job: Job) -> Measurement:
    """That a delegate was created shows nothing: it must have taken nodes."""
    backend, effective = job.configuration.runs_on, measurement.effective
    if (delegate := DELEGATES.get(backend)) is None or effective.backend == CPU.name:
        return measurement
    applied = re.search(rf"pplied {delegate.word} delegate, and the model graph will be (completely|partially)", log)
    share = next(_cpu_shares(delegate, log), 0.0 if applied and applied[1] == "completely" else None)
    took_nodes = applied or share is not None or f"with delegate ({delegate.kernel})" in log
    doubt = delegate.doubt(job, log) if took_nodes else None
    is_idle = share == 1 or f"Though {delegate.word} delegate" in log
    ran = CPU.name if is_idle else backend.name if took_nodes and not doubt else None
    effective = replace(effective, backend=ran, cpu_op_share=share)
    notices = [notice for notice in measurement.notices if notice.code != "backend_unproven"]
    if doubt and ran is None:
        message = f"The operators were placed on {backend.name}, but its processor is unproven. {doubt}"
        notices.append(Notice("backend_unproven", message))
    else:
        notices += stock.unproven(backend.name, effective)
    if applied and share is None:
        notices.append(Notice("partial_fallback", f"Some operators were not on {backend.name}. `profile` lists them."))
    return replace(measurement, effective=effective, notices=tuple(notices))
