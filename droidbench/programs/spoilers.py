"""The errors after which a runtime computes nothing, while its benchmark goes on and prints times.

Programs that succeed print errors too, such as for a library that they try and do without. So these are only the
messages of a failed inference, or of a step that every inference needs.
"""

import re
from collections.abc import Iterator, Sequence

from droidbench.errors import Cause

_LINE_CHARS = 2_000
# What each pattern has one of. It spares nearly all lines the patterns.
_SUSPECT = re.compile("fail|error|not |non-zero")
# A cause, its summary, a pattern in lower case, and a cure where the cause's own does not fit.
SPOILERS: tuple[tuple[Cause, str, str, str | None], ...] = (
    ("out_of_memory", "The GPU's memory ran out", r"vkallocatememory failed", None),
    ("delegate_failed", "The accelerator failed, so any times are not those of the model",
     r"vk(queuesubmit|waitforfences|(queue|device)waitidle|(begin|end)commandbuffer|createcomputepipelines|"
     r"createshadermodule) failed|error_?device_?lost|compile.spir-?v.module failed|"
     r"cl(enqueue\w{1,30}|finish|waitforevents)(\(\))? failed|build program failed, err|"
     r"cl error code : -(?!(7|54|55|58)\b)\d|"  # MNN's. These four can come from work sizes that it tries while tuning
     r"tflitegpudelegate invoke: .{0,200}(fail|error|not )|(delegate\w{0,4}|litert_\w{1,9})\) failed to invoke|"
     r"nn api returned error .{0,100}while (running|starting|waiting)",
     "Run this model alone, with a smaller input or on the CPU. A driver may give up on a GPU that is busy too long."),
    ("unsupported_op", "The runtime lacks an operator", r"layer \S{1,100} not exists or registered", None),
    ("bad_shape", "The model's shapes cannot be worked out", r"can.t run session because not resized",
     "Convert the model with a fixed shape for each input."),
    ("bad_model", "The model cannot be read", r"network graph not ready|find_blob_index_by_name \S{1,200} failed|"
     r"layer (load_model|upload_model|create_pipeline) \d{1,9} .{0,200}failed", None),
    ("unsupported_op", "An inference failed", r"node number \d{1,9} \(\w{1,80}\) failed to invoke|"
     r"benchmark_litert_model\.h:\d{1,6}\] run failed:|non-zero status code returned while running", None),
)  # fmt: skip
_ANY = re.compile("|".join(each[2] for each in SPOILERS))


def lines_in(lines: Sequence[str]) -> Iterator[int]:
    """The numbers of the lines that hold such an error."""
    for number, line in enumerate(lines):
        if _SUSPECT.search(lower := line[:_LINE_CHARS].lower()) and _ANY.search(lower):
            yield number
