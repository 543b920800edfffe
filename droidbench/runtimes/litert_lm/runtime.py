"""LiteRT-LM, as a Runtime. On a phone it is the library of the wheel that also stands in for LiteRT."""

import re
from typing import ClassVar

from msgspec.structs import replace

from droidbench.errors import Failed
from droidbench.programs.base import Job, Output
from droidbench.programs.options import Known
from droidbench.progress import Reporter
from droidbench.provision.compilers import HOST
from droidbench.provision.libraries import Libraries, fetched, for_host
from droidbench.record.backends import CPU, OPENCL, Backend
from droidbench.record.language import LITERT_LM
from droidbench.record.launch import Measurement
from droidbench.runtimes.base import Runtime
from droidbench.runtimes.formats import Format
from droidbench.runtimes.litert import gpu_log
from droidbench.runtimes.litert_lm.model import MARK, read_litertlm

_LITERTLM = Format(
    name="litertlm", title="LiteRT-LM", noun="a .litertlm", files=("*.litertlm",), read=read_litertlm,
    has_mark=lambda head: head.startswith(MARK),
)  # fmt: skip
_PLACES = re.compile(r"(?s)(?:\u2514 )?ERROR: \[[^\]]{0,300}\]|\u2514|=== Source Location.*")  # in its sources
_NOT_WHOLE = re.compile(r"(?s)by GPU delegate:\s(.{1,300}?)\n\d+ operations will.{0,2000}?is not fully delegated")


class LiteRtLm(Runtime):
    name, title = LITERT_LM, "LiteRT-LM"
    formats = (_LITERTLM,)
    backends = (CPU, OPENCL)
    options: ClassVar[Known] = {"max_num_tokens": range(2, 1 << 20), "speculative_decoding": ("true", "false")}
    library = r"liblitert-lm([.-][\w.-]+)?\.(so|dylib)[\d.]*"
    only_generates = True

    def libraries(self, abi: str, backend: Backend, reporter: Reporter) -> Libraries:
        if abi == HOST:
            return for_host("litert-lm-host", reporter, pinned=True)
        return fetched(f"litert-wheel-{abi}", reporter)

    def interpret(self, measurement: Measurement, output: Output, job: Job) -> Measurement:
        """Asked for a GPU it may take WebGPU, and only its log tells."""
        if job.configuration.runs_on is not OPENCL:
            return measurement
        return replace(measurement, effective=gpu_log.on_opencl(measurement.effective, output))

    def cure(self, error: Failed, job: Job) -> str | None:
        if error.cause == "bad_model" and job.configuration.options.get("speculative_decoding") == "true":
            return "Only a model that holds a drafter can decode speculatively. Try it without speculative_decoding."
        return None

    def explain(self, error: Failed, output: Output) -> Failed:
        message = " ".join(_PLACES.sub(" ", error.message).split())
        message += " it could not load the model." * message.endswith(":")
        error = Failed(error.cause, message, error.hint, error.log)
        if lacking := _NOT_WHOLE.search(output.stderr):
            message = (
                f"LiteRT-LM needs all of a model on the GPU, which lacks: {' '.join(lacking[1].split()).rstrip('.')}."
            )
            return Failed("unsupported_op", message, "Use --backend cpu, or a model exported for the GPU.", error.log)
        return gpu_log.explained(error, output)
