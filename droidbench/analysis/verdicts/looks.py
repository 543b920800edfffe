"""Each look at a growing run is another chance of a false verdict, so the looks share the risk of one."""

import math
from bisect import bisect_left

from msgspec.structs import replace

from droidbench.analysis.verdicts.distributions import RISK
from droidbench.record.plan import MIN_LAUNCHES, Plan

# Looks that are close together see nearly the same data, and would use up the risk for nothing.
_GROWTH = 1.5
# For all the looks that were not planned at first. They add far less, as they see the same launches again.
_LATER_RISK = 0.02


def looks(plan: Plan) -> list[int]:
    """After how many blocks the verdict is looked at, in order. The last is the plan's limit."""
    found: list[int] = []
    for limit in (*plan.earlier_launches, plan.launches):
        while plan.until_decided and (look := math.ceil(found[-1] * _GROWTH) if found else MIN_LAUNCHES) < limit:
            found.append(look)
        found.append(limit)
    return found


def risk(plan: Plan, blocks: int) -> float:
    """The chance of a false verdict that may be taken after this many blocks."""
    every = looks(plan)
    planned = every.index((*plan.earlier_launches, plan.launches)[0]) + 1
    later = bisect_left(every[:-1], blocks) + 1 - planned
    return RISK / planned if later < 1 else _LATER_RISK / (later * (later + 1))


def extended(plan: Plan, done: int, launches: int) -> Plan:
    """The plan of a run that has `done` blocks, and is to have `launches`."""
    if launches <= plan.launches:
        return plan
    seen = plan.launches if plan.until_decided else done
    is_a_look = seen >= MIN_LAUNCHES and seen > max(plan.earlier_launches, default=0)
    earlier = (*plan.earlier_launches, seen) if is_a_look else plan.earlier_launches
    return replace(plan, launches=launches, earlier_launches=earlier, quick=False)
