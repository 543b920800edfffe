"""python -m tests.faults COUNT [FIRST_SEED]"""

import os
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.faults.trial import BLOCKS, FAULTS, RACK, THREADS, trial
from tests.testphone.rack import Rack

count, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
tally, broken = Counter(), []
for seed in range(first, first + count):
    with Rack(**RACK) as rack, tempfile.TemporaryDirectory() as folder:
        os.environ.update(rack.env, DROIDBENCH_CACHE=f"{folder}/cache")
        try:
            fault, _, kept = trial(rack, Path(folder), seed)
            tally[fault, kept < BLOCKS * len(THREADS)] += 1
        except Exception:
            broken.append(seed)
            print(f"seed {seed}: {traceback.format_exc()}", flush=True)
for fault in FAULTS:
    print(f"{fault}: {tally[fault, True]} completed by --resume, {tally[fault, False]} completed by themselves")
print(f"{count - len(broken)} of {count} held. Seeds that did not: {broken or 'none'}")
sys.exit(bool(broken))
