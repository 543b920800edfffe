"""The promises of docs/method.md, on fewer runs than `python -m benchmarks.verdicts` takes."""

from benchmarks import verdicts


def test_identical_configurations_are_rarely_called_slower_and_intervals_cover():
    alike = verdicts.among_identical(1000)
    assert alike.false_alarms <= 0.05
    assert alike.coverage >= 0.93


def test_a_5_percent_slowdown_is_mostly_found():
    assert verdicts.found(0.05, 400) >= 0.75


def test_a_10_percent_slowdown_is_found():
    assert verdicts.found(0.10, 200) >= 0.99
