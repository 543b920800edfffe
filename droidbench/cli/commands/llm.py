"""droidbench llm"""

from droidbench.cli.console import new_app
from droidbench.cli.run_flags import Command, sweep

_HELP = """Benchmark language models: a .litertlm, a .gguf, or an ONNX decoder with its cache.

A round is one request from an empty cache. It gives the time to the first token, and the prefill and decode rates.
Rounds take seconds, so the defaults here are 5 launches of 1 warm-up and 3 measured rounds, on up to 4 threads.

\b
Example:
  droidbench llm gemma.litertlm --backend cpu,opencl --prompt-tokens 128,1024
"""

app = new_app()
app.command(help=_HELP, cls=Command)(sweep)
