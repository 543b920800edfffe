"""Lists of rounds: their numbers and units, and times that are not one round's."""

import pytest

from droidbench.errors import UsageError
from droidbench.programs import formats
from droidbench.programs.log import Log
from droidbench.programs.logs.rounds import RoundPattern

TOOK = "took ([0-9.,]+)"


def measured(text, pattern=None):
    [finding] = formats.read(Log(text), pattern and RoundPattern(pattern))
    return finding.measurement


def listed(pattern, times):
    return "".join(f"took {each}\n" if pattern else f"round: {at}, lat: {each}\n" for at, each in enumerate(times))


@pytest.mark.parametrize("pattern", [None, TOOK])
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (("2,500 us", "750 us"), (2.5, 0.75)),
        (("2,500.5 us", "1,000.0 us"), (2.5005, 1)),
        (("2,5 ms", "2,750 ms"), (2.5, 2.75)),
        (("62,500", "61,250"), (62.5, 61.25)),
        (("2500 usec", "750 (us)"), (2.5, 0.75)),
        (("900ms", "1.5s"), (900, 1500)),
        (("2.5 temp: 40", "3.5 s=2"), (2.5, 3.5)),
    ],
)
def test_a_round_has_the_unit_and_the_marks_of_its_series(pattern, times, expected):
    assert measured(listed(pattern, times), pattern).rounds_ms == expected


@pytest.mark.parametrize("pattern", [None, TOOK])
@pytest.mark.parametrize(
    ("times", "flag"),
    [(("2,500 ms", "2,750 ms"), "--decimal"), (("9 cycles", "8 cycles"), "--unit"), (("9 ?s", "8 ?s"), "--unit")],
)
def test_a_doubtful_series_is_refused(pattern, times, flag):
    with pytest.raises(UsageError, match=flag):
        measured(listed(pattern, times), pattern)


def test_a_last_round_that_lost_its_unit_is_cut_short():
    assert measured("round: 0, lat: 2500 us\nround: 1, lat: 2750 u").rounds_ms == (2.5,)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("took ([0-9.]+)", "'1', which is part of a number"),
        ("([0-9.]+) us", "'234.5', which is part of a number"),
        ("([0-9]+) us", "'5', which is part of a number"),
        ("took (?P<ns>[0-9.,]+)", "in us and not in ns"),
    ],
)
def test_a_pattern_that_disagrees_with_its_line_is_refused(pattern, message):
    with pytest.raises(UsageError, match=message):
        measured("took 1,234.5 us\n", pattern)


def test_the_total_of_many_inferences_is_not_a_round():
    text = "1 inference took 8.0 ms, avg 8.0 ms\n25 inference took 175.0 ms, avg 7.0 ms\n"
    with pytest.raises(UsageError, match=r"Line 2 has '25 inference', and 175.0 is their total.*avg"):
        measured(text, "took ([0-9.]+) ms")
    got = measured(text, "avg ([0-9.]+)")
    assert (got.rounds_ms, got.notices) == ((8, 7), ())
    assert [each.code for each in measured("25 runs took 175 ms\n", TOOK).notices] == ["rounds_look_like_totals"]
    assert measured("frame 25 inference took 7 ms\n", TOOK).notices == ()
