"""Bounds far above real use. Past one, a plan is refused before anything is allocated or pushed."""

from droidbench.errors import UsageError

CONFIGURATIONS = 10_000
LAUNCHES = 1_000_000  # in a whole run
ROUNDS = 5_000_000  # in one launch; the runner has the same bound
THREADS = 256
BATCH = 65_536
INPUTS = 1024  # of a model; the runner has the same bound
SIZE = 2**31 - 1  # of a dimension
TURNS = 256  # shapes that one launch cycles through
TOKENS = 131_072  # in a prompt
NEW_TOKENS = 32_768  # the runner has the same bound
SECONDS = 30 * 86_400  # the phone's shell counts in 32 bits
INPUT_BYTES = 2 << 30
SWEEP_BYTES = 8 << 30  # of one model's inputs, over all of its shapes
SAMPLES = 100_000
MODEL_BYTES = 64 << 30


def check(count: float, limit: int, what: str, cure: str) -> None:
    if count > limit:
        raise UsageError(f"That is {count:,.0f} {what}, and the limit is {limit:,}.", cure)
