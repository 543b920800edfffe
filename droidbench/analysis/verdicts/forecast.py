"""How many more launches would settle an open question, were the ratio and the noise to stay as they are."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from droidbench.analysis.verdicts import looks
from droidbench.analysis.verdicts.intervals import Difference
from droidbench.record.plan import Plan

_MOST_LAUNCHES = 500  # past this, more launches are no advice


def more_launches(gap: Difference, plan: Plan, done: int, settles: Callable[[Difference, float], bool]) -> int | None:
    """`settles` judges the difference as it would then be, at the risk that such a later look may take."""

    def is_enough(total: int) -> bool:
        launches = gap.launches + total - done
        df = round(gap.df * (launches - 1) / (gap.launches - 1))
        later = replace(gap, error=gap.error * math.sqrt(gap.launches / launches), df=df, launches=launches)
        return settles(later, looks.risk(looks.extended(plan, done, total), total))

    totals = range(done + 1, _MOST_LAUNCHES)
    index = bisect_left(totals, True, key=is_enough)
    return totals[index] - done if index < len(totals) else None
