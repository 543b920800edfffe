"""droidbench pipeline"""

from droidbench.cli.console import new_app
from droidbench.cli.run_flags import Command, sweep

_HELP = """Time each stage of a pipeline: a TOML description, or one of the examples classifier, ocr and centernet.

\b
Example:
  droidbench pipeline ocr --threads 1,2
"""

app = new_app()
app.command(help=_HELP, cls=Command)(sweep)
