"""Which colour stands for what. Each is chosen once for a report, so it means the same in every plot and table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from droidbench.analysis.result import Result

# Okabe and Ito's colours, which colour-blind readers can tell apart; their yellow and black fail on one of our grounds.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a8f98")
*_NAMED, REST = PALETTE


def of_result(result: Result) -> str:
    return PALETTE[result.series.number]


def of_parts(wholes: Iterable[Mapping[str, float]]) -> dict[str, str]:
    """For layers' types or stages' names, given each result's costs by name. The rest share the colour REST."""
    shares: defaultdict[str, float] = defaultdict(float)
    for costs in wholes:
        total = sum(costs.values())
        for name, cost in costs.items():
            if cost > 0 and total > 0:
                shares[name] = max(shares[name], cost / total)
    return dict(zip(sorted(shares, key=lambda name: -shares[name]), _NAMED, strict=False))
