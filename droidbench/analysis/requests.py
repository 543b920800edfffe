"""What sets two requests to a language model apart, where their configurations are alike."""

import hashlib

from droidbench.analysis.result import Result
from droidbench.analysis.timing import measurements
from droidbench.record.metrics import DECODE, PREFILL


def request_text(result: Result) -> str:
    """Empty for a whole request with a made-up prompt. The user's goes by its hash: names go to other services."""
    if prompt := result.header.plan.prompt:
        return f"prompt {hashlib.sha256(prompt.encode(errors='replace')).hexdigest()[:6]}"
    if not result.configuration.prompt_tokens:
        return ""
    timed = {name for each in measurements(result.launches) for name in each.metrics}
    return "reply alone" if DECODE.name in timed and PREFILL.name not in timed else ""  # as llama-bench's tg64 @ d256
