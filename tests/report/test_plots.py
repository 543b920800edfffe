import warnings

import numpy as np
import pytest
from matplotlib import font_manager

from droidbench.analysis.summary import summarise
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Aggregate
from droidbench.record.plan import Configuration
from droidbench.record.run import Case, Header, Record
from droidbench.report.files import page
from droidbench.report.plots import catalogue, picture_files, style
from droidbench.report.thinning import thinned
from tests.records import case, everything, launch, reading, record, soak, steady, sweep, two_hundred
from tests.support import need


def plots(run):
    return {plot.name: plot for plot in catalogue.plots(summarise(run))}


def test_one_round_at_twenty_times_the_rest_is_named_and_leaves_them_readable():
    rounds = [800, 38, 42, 40, 39, 41]
    (axes,) = plots(record([case("c")], [launch("c", rounds)]))["rounds"].draw().axes
    low, high = axes.get_ylim()
    assert 35 < low < 38 and 42 < high < 45
    assert [text.get_text() for text in axes.texts] == ["800"]


def test_warm_up_is_shaded_and_launches_are_told_apart():
    every = [launch("c", [10, 11, 10], block, warmup_ms=(12.0, 11.0)) for block in range(2)]
    (axes,) = plots(record([case("c")], every))["rounds"].draw().axes
    shaded = [tuple(path.get_extents().intervalx) for path in axes.collections[0].get_paths()]
    assert shaded == [(-0.5, 1.5), (4.5, 6.5)]
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), [12, 11, 10, 11, 10, np.nan] * 2)


def test_a_long_warm_up_leaves_the_measured_rounds_most_of_the_strip():
    figure = plots(record([case("c")], [launch("c", [10] * 20, warmup_ms=(12.0,) * 13_000)]))["rounds"].draw()
    assert figure.axes[0].get_xlim()[1] < 31
    assert " start of the warm-up" in [text.get_text() for text in figure.legends[0].texts]


def test_thread_scaling_draws_intervals_and_leaves_invalid_results_out():
    summary = summarise(everything())
    (axes,) = plots(everything())["threads"].draw().axes
    assert [tuple(bar[:, 1]) for bar in axes.collections[0].get_segments()] == [
        each.ci95_ms for each in summary.results[:4]
    ]
    assert min(np.min(line.get_ydata()) for line in axes.lines) > 15  # the invalid one took 9 ms


def test_batches_draw_latency_per_item_and_throughput():
    cases = [case(f"b{size}", batch=size) for size in (1, 4)]
    left, right = plots(record(cases, steady("b1", 10, noise=0) + steady("b4", 20, noise=0)))["batches"].draw().axes
    assert (list(left.lines[0].get_ydata()), list(right.lines[0].get_ydata())) == ([10, 5], [100, 200])


def test_a_long_launch_has_latency_temperature_and_clocks_on_one_axis():
    figure = plots(record([case("c")], [soak("c")], duration_s=600))["sustained"].draw()
    assert [axes.get_ylabel() for axes in figure.axes] == ["ms", "°C", "GHz"]
    assert len({axes.get_xlim() for axes in figure.axes}) == 1
    assert " throttled at 4 min" in [text.get_text() for text in figure.legends[0].texts]


def test_two_hundred_configurations_give_few_plots_that_say_what_they_leave_out():
    found = plots(two_hundred())
    assert len(found) <= 20
    assert "24 leading of 200" in found["rounds"].title
    for name in ("power-modes", "phones"):
        assert len(found[name].draw().axes[0].patches) == {"power-modes": 20, "phones": 4}[name]


def test_rounds_are_never_drawn_from_a_summary():
    assert plots(record([case("c")], [launch("c", aggregate=Aggregate(mean_ms=5, min_ms=4, max_ms=6))])) == {}


@pytest.mark.parametrize("rounds", [[5], [0, 0, 0], [1e-9, 1e12, 3]])
def test_degenerate_rounds_are_drawn_without_a_warning(rounds):
    run = record([case("c")], [launch("c", rounds)])
    with warnings.catch_warnings(action="error"):
        for plot in plots(run).values():
            assert "<svg" in style.svg(plot.draw(), plot.name)
        assert "nan" not in page.page(summarise(run))


def test_chinese_names_have_glyphs():
    need(any("CJK" in font.name for font in font_manager.fontManager.ttflist), "a CJK font")
    figure = plots(sweep([1, 2], model="人脸检测"))["latency"].draw()
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        figure.canvas.draw()
    assert "人脸检测" in figure.get_suptitle()


def test_thinning_keeps_every_spike_in_its_place():
    values = np.ones(1_000_003)
    values[[17, 500_000, -1]] = 9, 0, 7
    places, kept = thinned(values, 600)
    assert len(places) <= 600
    assert {(17, 9), (500_000, 0), (1_000_002, 7)} <= set(zip(places, kept, strict=True))


def rack(hot):
    """Twelve phones, of which those in `hot` throttled."""
    ids = [f"phone{number}" for number in range(12)]
    launches = [
        launch(id_, [10.5], block=block, started=100.0 + block, wall_s=0.5, before=reading(30 + block),
               after=reading(31), throttled="hot" if id_ in hot else None)
        for id_ in ids
        for block in range(3)
    ]  # fmt: skip
    cases = [Case(id=id_, device_id=id_, configuration=Configuration(model="net")) for id_ in ids]
    header = Header(
        droidbench="0",
        created="2026-01-01T00:00:00+00:00",
        devices=tuple(DeviceFacts(id=each) for each in ids),
        cases=tuple(cases),
    )
    return summarise(Record(header=header, launches=tuple(launches)))


def test_a_rack_s_heat_is_one_plot_and_only_phones_that_throttled_get_their_own():
    overview, own = (plot for plot in catalogue.plots(rack(hot=["phone7"])) if plot.kind == "heat")
    assert [len(axes.lines) for axes in overview.draw().axes] == [12, 12]
    assert own.title.endswith("phone7")


def test_a_plot_that_cannot_be_saved_is_an_error_whichever_process_drew_it(tmp_path):
    plots = catalogue.plots(rack(hot=[]))[:2]
    assert all(svg.startswith("<?xml") for svg in picture_files.save_all(plots, tmp_path / "good"))
    (tmp_path / f"{plots[1].name}.png").mkdir()
    with pytest.raises(OSError):
        picture_files.save_all(plots, tmp_path)
