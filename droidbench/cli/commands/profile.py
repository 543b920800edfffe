"""droidbench profile"""

from droidbench.cli.console import new_app
from droidbench.cli.run_flags import Command, sweep

_HELP = """Time each operator of a model, in launches apart from the timed ones: 3 of each, unless --launches is given.

It prints the time by type and the slowest layers, and with two configurations, which layers made the difference.

\b
Example:
  droidbench profile model.onnx --threads 1,4
"""

app = new_app()
app.command(help=_HELP, cls=Command)(sweep)
