"""Run a command beside test phones: python -m tests.testphone --phones 2 -- droidbench devices"""

import argparse
import os
import subprocess
import sys

from tests.testphone.cache import ARM64, X86_64
from tests.testphone.characters import CHARACTERS, character
from tests.testphone.rack import Rack

parser = argparse.ArgumentParser(prog="python -m tests.testphone", description=__doc__)
parser.add_argument("--phones", type=int, default=1)
parser.add_argument("--abi", choices=(X86_64, ARM64), default=X86_64)
parser.add_argument("--root", action="store_true", help="the shell is uid 0 and may write to /sys")
parser.add_argument("--data-size", help="capacity of /data/local/tmp, such as 64m")
parser.add_argument("--servers", type=int, default=1)
parser.add_argument("--character", default="plain", help=f"a bundle's file, or one of {', '.join(CHARACTERS)}")
parser.add_argument("command", nargs="+")
options = vars(parser.parse_args())
command = options.pop("command")
try:
    character(options["character"])
except (OSError, ValueError, LookupError, TypeError):
    parser.error(f"{options['character']} is neither a bundle's file nor one of {', '.join(CHARACTERS)}")
with Rack(**options) as rack:
    names = {"TESTPHONE_SERVERS": " ".join(rack.servers), "TESTPHONE_STATE": str(rack.files().parent)}
    sys.exit(subprocess.call(command, env={**os.environ, **rack.env, **names}))
