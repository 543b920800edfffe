"""droidbench run"""

from typing import Any

from droidbench.cli.console import new_app
from droidbench.cli.run_flags import Command, sweep

_HELP = """Benchmark models: a Paddle folder, .pdmodel or .nb, an .onnx, a .tflite, or a name such as MobileNetV1.

Every axis takes a comma list, and the lists multiply.
The flags of benchmark_bin, aiot_benchmark and benchmark_model may be pasted too.

\b
Example:
  droidbench run MobileNetV1 --backend cpu,opencl --threads 1,2,4
"""


class _WithPastedFlags(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from droidbench.cli.pasted_flags import translate

        return super().parse_args(ctx, args if ctx.resilient_parsing else translate(args))


app = new_app()
app.command(help=_HELP, cls=_WithPastedFlags)(sweep)
