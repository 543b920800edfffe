"""Free dimensions by name."""

import pytest

from droidbench.analysis.labels import model_text
from droidbench.errors import UsageError
from droidbench.plan.configurations import expand, id_words, with_shared_dims
from droidbench.plan.plans import make_plan
from droidbench.plan.shapes import parse_shapes
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.runtimes.runner import Runner


def model(**inputs):
    def tensor(name, sizes):
        shape = tuple(size if isinstance(size, int) else -1 for size in sizes)
        return TensorInfo(name=name, shape=shape, dim_names=tuple(it if isinstance(it, str) else None for it in sizes))

    return ModelInfo(name="net", format="onnx", path="net", inputs=tuple(map(tensor, inputs, inputs.values())))


TEXT = model(ids=("batch", "length"), mask=("batch", "length"))
LINE = model(x=(None, 3, None, None))
DECODER = model(ids=("batch", 1), cache=("batch", 2, "past", 8))


def configurations(info, data=(), **settings):
    plan = make_plan("run", ["net"], settings)
    return expand(plan, plan.models[0], info, dict(data), Runner.features)


def shapes(info, **settings):
    return [each.input_shapes for each in configurations(info, **settings)]


@pytest.mark.parametrize(
    "dim", ["length=16,64", ["length=16", "length=64"], {"length": [16, 64]}, " length = 16\uff0c64"]
)
def test_a_name_sets_its_dimension_in_every_input(dim):
    assert shapes(TEXT, dim=dim) == [((1, 16), (1, 16)), ((1, 64), (1, 64))]


def test_labels_and_ids_have_the_name():
    plan, (short, _) = make_plan("run", ["net"], {"dim": "length=16,64"}), configurations(TEXT, dim="length=16,64")
    assert (short.dims, model_text(short, False)) == ({"length": 16}, "net length 16")
    assert list(id_words(plan, short))[-1] == "length-16"


@pytest.mark.parametrize(
    ("info", "settings", "expected"),
    [
        (TEXT, {"dim": "length=8", "batch": 4}, ((4, 8), (4, 8))),
        (TEXT, {"input_shape": "ids=2,8"}, ((2, 8), (2, 8))),
        (TEXT, {"input_shape": {"ids": (2, 8), "mask": "2x8"}}, ((2, 8), (2, 8))),
        (TEXT, {"data": {0: (1, 5)}}, ((1, 5), (1, 5))),
        (LINE, {"input_shape": "1,3,48,width", "dim": "width=9"}, ((1, 3, 48, 9),)),
        (LINE, {"input_shape": [1, 3, "side", "side"], "dim": "side=9"}, ((1, 3, 9, 9),)),
        (DECODER, {"dim": "past=0"}, ((1, 1), (1, 2, 0, 8))),
        (DECODER, {"input_shape": "cache=1x2x0x8"}, ((1, 1), (1, 2, 0, 8))),
    ],
)
def test_sizes_come_from_wherever_they_are_given(info, settings, expected):
    assert shapes(info, **settings) == [expected]


@pytest.mark.parametrize(
    ("typed", "parsed"),
    [
        ("1,max_len:1,5", [(None, (1, "max_len")), (None, (1, 5))]),
        ("1,n:y=n", [(None, (1, "n")), ("y", ("n",))]),
        ("serving_x:0=[1, w]", [("serving_x:0", (1, "w"))]),
        ("a,b=1x2", [("a,b", (1, 2))]),
    ],
)
def test_a_dimensions_name_is_told_from_an_inputs(typed, parsed):
    assert parse_shapes(typed) == parsed


def test_varied_dimensions_change_in_step():
    [asked] = configurations(LINE, input_shape="1,3,h,w", vary=["h=4,4,8", "w=5,6,7"])
    assert (asked.input_shapes, *asked.more_shapes) == (((1, 3, 4, 5),), ((1, 3, 4, 6),), ((1, 3, 8, 7),))
    assert model_text(asked, False) == "net h 4/4/8, w 5/6/7"


def test_a_varied_batch_gives_no_time_for_an_item():
    assert configurations(TEXT, dim="length=4", vary="batch=2,8")[0].batch is None


@pytest.mark.parametrize(
    ("info", "settings", "said"),
    [
        (TEXT, {}, "batch x length.*--dim length=N"),
        (TEXT, {"dim": "length=8", "input_shape": "1,9:1,9"}, "length is set to 8.*makes it 9"),
        (TEXT, {"dim": "length=8", "data": {1: (1, 5)}}, "makes it 5"),
        (TEXT, {"dim": ["length=8", "batch=2"], "batch": 4}, "batch is set to 2"),
        (TEXT, {"dim": "length=0"}, "nothing to time"),
        (TEXT, {"dim": "length=-1"}, "whole number"),
        (TEXT, {"dim": "length=1-2000000000"}, "limit"),
        (TEXT, {"dim": "64"}, "like length=64"),
        (TEXT, {"dim": "length=8", "vary": "length=1,2"}, "both give length"),
        (TEXT, {"vary": "length=8,8"}, "nothing varies"),
        (TEXT, {"vary": ["length=1,2", "batch=1,2,3"]}, "in step"),
        (TEXT, {"vary": "length=1,2,3", "repeats": 2}, "Raise --repeats"),
        (LINE, {"input_shape": "1,3,48,width"}, "--dim width=SIZE"),
        (LINE, {"input_shape": "1,c,48,8", "dim": "c=4"}, "not 1x4x48x8"),
    ],
)
def test_a_size_that_its_label_would_belie_is_refused(info, settings, said):
    with pytest.raises(UsageError) as caught:
        configurations(info, **settings)
    assert caught.match(said)


def test_an_export_that_fixes_a_dimension_or_renames_it_takes_its_rivals_names():
    settings = {"dim": ["length=16,64", "n=16"]}
    exports = [TEXT, *(model(ids=(1, size), mask=(1, size)) for size in (64, 99, "n"))]
    every = [each for info in exports for each in configurations(info, **settings)]
    found = [each.dims for each in with_shared_dims(make_plan("run", ["net"], settings), every, every)]
    assert found == [{"length": 16, "n": 16}, {"length": 64}, {"length": 64}, {}, {"length": 16, "n": 16}]


def test_two_names_in_one_flag_are_told_to_part():
    with pytest.raises(UsageError, match="Repeat --dim"):
        make_plan("run", ["net"], {"dim": "length=16,batch=2"})


def test_names_with_dots_need_no_quotes_in_a_plan_file(tmp_path):
    text = 'model = "net"\ndim = { p2o.Dim.1 = [4, 8] }\ncarry = { out.0 = "in.0" }\n[input_shape]\ninput.1 = [1, 3]\n'
    (tmp_path / "plan.toml").write_text(text)
    [spec] = (plan := make_plan("run", [], {}, tmp_path / "plan.toml")).models
    assert (plan.dims, spec.carry, spec.input_shapes) == ({"p2o.Dim.1": (4, 8)}, {"out.0": "in.0"}, ("input.1=1,3",))
