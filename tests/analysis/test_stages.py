import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.analysis.stages import folded, levels, locations, parents, spans
from droidbench.record.launch import Stage


def stages(*rows):
    return [Stage(name=name, level=level, mean_ms=time_ms) for name, level, time_ms in rows]


def test_a_layer_counts_only_the_parents_that_have_children():
    rows = [("all", 1, 20), ("read", 2, 3), ("a", 2, 8), ("x", 3, 2), ("y", 3, 1), ("b", 2, 7), ("x", 3, 6)]
    assert [(v.layer_ms, v.core_ms, v.other_ms, v.operations) for v in levels(stages(*rows))] == [
        (None, None, None, {"all": 20}),
        (20, 18, 2, {"read": 3, "a": 8, "b": 7}),
        (15, 9, 6, {"x": 8, "y": 1}),
    ]


def test_an_unknown_time_is_not_taken_for_zero():
    _, second, third = levels(stages(("all", 1, 9), ("copy", 2, None), ("kernel", 3, 4), ("run", 2, 5)))
    assert second.operations == {"copy": None, "run": 5}
    assert (third.layer_ms, third.core_ms, third.other_ms) == (None, 4, None)


def test_repetitions_fold_under_their_own_parent():
    rows = [("line", 1, 5), ("crop", 2, 1), ("read", 1, 9), ("crop", 2, 7), ("line", 1, 6), ("crop", 2, 2), ("b", 2, 3)]
    expected = [("line x2", 1, 11), ("crop x2", 2, 3), ("b", 2, 3), ("read", 1, 9), ("crop", 2, 7)]
    assert folded(stages(*rows)) == stages(*expected)


def test_a_name_is_located_once_for_each_place():
    found = locations(Stage(name="resize", source=source) for source in ("p.toml:4", "p.toml:9", "p.toml:4"))
    assert found == [("resize", "p.toml:4"), ("resize", "p.toml:9")]


def test_siblings_lie_side_by_side_and_overlapping_ones_are_narrowed():
    placed = spans(stages(("a", 1, 2), ("b", 1, None), ("c", 2, 4), ("x", 3, 6), ("y", 3, 2)))
    assert [(span.start_ms, span.width_ms) for span in placed] == [(0, 2), (2, 4), (2, 4), (2, 3), (5, 1)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 5), st.none() | st.floats(0, 1000))))
def test_children_lie_under_their_parent_and_no_time_is_lost(rows):
    given_stages = stages(*rows)
    placed = spans(given_stages)
    for span, parent in zip(placed, parents(given_stages), strict=True):
        if parent is not None:
            assert placed[parent].start_ms <= span.start_ms
            assert span.start_ms + span.width_ms <= placed[parent].start_ms + placed[parent].width_ms + 1e-6
    summed = sum(time_ms or 0 for level in levels(given_stages) for time_ms in level.operations.values())
    assert summed == pytest.approx(sum(time_ms or 0 for _, _, time_ms in rows))
