"""droidbench llm"""

from typing import ClassVar

from droidbench.cli.console import new_app
from droidbench.cli.run_flags import Command, sweep

_HELP = """Benchmark language models: a .litertlm, a .gguf, or an ONNX decoder with its cache.

A round is one request from an empty cache. It gives the time to the first token, and the prefill and decode rates.

\b
Example:
  droidbench llm gemma.litertlm --backend cpu,opencl --prompt-tokens 128,1024
"""


class _ForRequests(Command):
    own_help: ClassVar[dict[str, str]] = {
        "threads": "Like 2,4 or 1-4. Default: 4, or fewer if the power mode has fewer cores.",
        "launches": "Launches of each configuration, in all (with --duration, 1 unless given). Default: 5.",
        "warmup": "Unmeasured requests. Default: 1; for a .gguf, llama-bench's own.",
        "repeats": "Measured requests in a launch. Default: 3.",
        "reference": "Hold every result's tokens to this model's on the CPU. Default: each model's own.",
        "min_agreement": "With --reference, a result is invalid if it chooses less than this share of them, like 90%.",
    }


app = new_app()
app.command(help=_HELP, cls=_ForRequests)(sweep)
