from xml.etree import ElementTree

import pytest

from droidbench.record.launch import Stage
from droidbench.report.plots import flame, style


def drawn(*rows):
    return flame.figure([Stage(name=name, level=level, mean_ms=time_ms) for name, level, time_ms in rows], "title")


def texts(figure):
    return [
        "".join(node.itertext()).strip()
        for node in ElementTree.fromstring(style.svg(figure, "f")).iterfind(".//{*}text")
    ]


def test_boxes_are_as_wide_as_their_times_and_the_legend_sums_by_name():
    figure = drawn(("all", 1, 10), ("crop", 2, 1), ("model", 2, 6), ("crop", 2, 2))
    boxes = [path.get_extents() for path in figure.axes[0].collections[0].get_paths()]
    assert [(box.x0, box.x1, round(box.y0)) for box in boxes] == [(0, 10, 1), (0, 1, 2), (1, 7, 2), (7, 9, 2)]
    assert texts(figure)[-4:-1] == ["model: 6 ms, 60%", "crop x2: 3 ms, 30%", "outside any operation: 1 ms, 10%"]
    assert texts(figure)[-1] == "a group of stages"


def test_labels_stay_inside_their_boxes():
    names = [
        "WWWWWWWWWWWWWWWWWWWWWWWW",
        "TextRecPredictor.apply",
        "文本识别文本识别文本识别文本识别",
        "MODEL_NAME_WARM_UP",
    ]
    figure = drawn(*((name, 1, 1) for name in names), *(("sliver", 1, 0.001),) * 200)
    with style.styled():
        figure.canvas.draw()
    axes = figure.axes[0]
    assert len(axes.texts) == 4
    for start, text in enumerate(axes.texts):
        box = text.get_window_extent().transformed(axes.transData.inverted())
        assert start < box.x0 < box.x1 < start + 1


def test_names_stay_text():
    assert "_$\\frac$ <b>&: 1 ms, 100%" in texts(drawn(("_$\\frac$ <b>&", 1, 1)))


@pytest.mark.parametrize("rows", [[], [("upload", 1, None), ("forward", 1, 0)]])
def test_with_no_time_it_says_so(rows):
    assert "no stage has a time" in texts(drawn(*rows))
