"""The promises of docs/method.md, on fewer runs than `python -m benchmarks.verdicts` takes."""

import pytest

from benchmarks.verdicts import PROMISES

# Most go to the rates that lie nearest to their bounds.
RUNS = {
    **dict.fromkeys(("alarm", "drift-alarm-2", "wild-miss-2", "gate-miss", "compare-miss"), 500),
    **dict.fromkeys(("miss-5", "wild-alarm", "rival-alarm", "drift-alarm", "drift-alarm-3", "compare-days"), 200),
    "until-time": 10,
    "until-best": 30,
    "until-alarm": 20,
}
# These rates lie so near to their bounds that few runs could not hold them, except by a lucky seed.
NEAR = ("alarm", "wild-alarm", "rival-alarm", "drift-alarm", "drift-alarm-2", "two-speeds", "second-look")
NEAR += ("gate-pass", "compare-pass", "until-alarm", "until-alarm-2", "until-gate")


@pytest.mark.parametrize("name", PROMISES)
def test_the_promise_holds(name):
    promise, runs = PROMISES[name], RUNS.get(name, 100)
    chance = 2 * (promise.bound * (1 - promise.bound) / runs) ** 0.5 if name in NEAR else 0
    assert promise.rate(runs, 1) <= promise.bound + chance, promise.what
