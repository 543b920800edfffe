"""One request to a language model, as a log gives it."""

from collections.abc import Sequence

from msgspec.structs import replace

from droidbench.programs.log import Finding
from droidbench.record.base import Notice
from droidbench.record.language import Tokens
from droidbench.record.launch import Aggregate, Measurement
from droidbench.record.metrics import DECODE, FIRST_TOKEN, PREFILL
from droidbench.record.plan import Configuration

NO_TURN = "The log holds no completed turn of the language model."
Values = Sequence[float | None]


def finding(
    lines: tuple[int, int],
    configuration: Configuration,
    tokens: Tokens,
    *,
    prefill: Values = (),
    decode: Values = (),
    first_token_ms: Values = (),
    notices: Sequence[Notice] = (),
    rest: Measurement | None = None,
) -> Finding:
    """A rate of zero is what these programs print for a turn that they never made.

    Where the log gives rates alone, the latency is the time that they imply for its tokens.
    """
    given = {FIRST_TOKEN.name: first_token_ms, PREFILL.name: prefill, DECODE.name: decode}
    metrics = {name: known for name, values in given.items() if (known := tuple(filter(None, values)))}
    rest = rest or Measurement()
    counts = {PREFILL.name: tokens.prompt, DECODE.name: tokens.generated}
    parts = [(count, metrics[name][0]) for name, count in counts.items() if name in metrics]
    if parts and all(count for count, _ in parts) and not rest.rounds_ms:
        rest = replace(rest, aggregate=Aggregate(mean_ms=sum(1000 * (count or 0) / rate for count, rate in parts)))
    is_whole = metrics.keys() - {FIRST_TOKEN.name} or rest.rounds_ms or rest.aggregate
    return Finding(
        line=lines[0],
        end=lines[1],
        configuration=replace(configuration, prompt_tokens=tokens.prompt, new_tokens=tokens.generated),
        measurement=replace(rest, metrics=metrics, tokens=tokens, notices=tuple(notices)) if is_whole else None,
        lacking=None if is_whole else NO_TURN,
    )
