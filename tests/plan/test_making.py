import dataclasses
import inspect

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from droidbench import api
from droidbench.cli.main import app
from droidbench.cli.run_flags import sweep
from droidbench.errors import UsageError
from droidbench.plan.plans import amend_plan, make_plan
from droidbench.plan.settings import SETTINGS, as_words

PLAN = """
threads = [1, 2]
backends = "arm, opencl"
power-mode = ["high", 1]
launches = 5
margin = "2%"
option = { opencl_tune = "rapid", a = 1 }

[[models]]
path = "nets/a.onnx"
input_shape = [[1, 3, 224, 224], "1x3x320x320"]

[[models]]
path = "MobileNetV1"
name = "stock"
input = "x=data.npy"

[[exclude]]
backend = "opencl"
power_mode = "low"
"""


def plan(**settings):
    return make_plan("run", ["m.onnx"], settings)


def from_file(tmp_path, text, encoding="utf-8", **settings):
    (tmp_path / "sweep.toml").write_bytes(text.encode(encoding))
    return make_plan("run", [], settings, tmp_path / "sweep.toml")


def help_of(command):
    return CliRunner().invoke(app, [command, "--help"]).output


def test_help_begins_with_a_few_flags_and_groups_the_rest():
    first, rest = help_of("run").split("\nOptions:\n")[1].split("\n\n", 1)
    assert "--threads" in first and "--json" in first and first.count("\n  -") < 15
    assert "--cooldown" in rest.split("The phone:\n")[1].split("\n\n")[0]


def test_a_setting_of_one_command_is_refused_by_the_others(monkeypatch, tmp_path):
    monkeypatch.setitem(SETTINGS, "seed", dataclasses.replace(SETTINGS["seed"], only_for="profile"))
    assert "--seed" in help_of("profile") and "--seed" not in help_of("run")
    assert "No such option" in CliRunner().invoke(app, ["run", "m", "--seed", "1"]).output
    assert make_plan("profile", ["m"], {"seed": 1}).seed == 1
    with pytest.raises(UsageError, match="--seed is for `droidbench profile`"):
        from_file(tmp_path, 'models = ["m"]\nseed = 1')


def test_every_setting_is_a_flag_and_a_python_argument():
    names = set(SETTINGS)
    assert names <= set(inspect.signature(sweep).parameters)
    assert set(api.Settings.__annotations__) - names == {"plan", "out", "yes", "quiet"}
    assert names <= set(api.Settings.__annotations__)


@pytest.mark.parametrize(
    ("name", "value", "field", "expected"),
    [
        ("threads", ["1-3", "8, 2"], "threads", (1, 2, 3, 8)),
        ("threads", range(1, 3), "threads", (1, 2)),
        ("backend", "ARM,x86,opencl", "backends", ("cpu", "opencl")),
        ("power_mode", "0,no_bind,LITE_POWER_LOW", "power_modes", ("high", "no-bind", "low")),
        ("power_mode", "3-5", "power_modes", ("no-bind", "rand-high", "rand-low")),
        ("power_mode", 0, "power_modes", ("high",)),
        ("warmup", 0, "warmup", 0),
        ("cooldown", "0", "cooldown_s", 0),
        ("duration", "1m30s", "duration_s", 90),
        ("max_temp", "38.5", "max_temp_c", 38.5),
        ("env", ["A=b=c d"], "env", {"A": "b=c d"}),
    ],
)
def test_values_are_read_as_people_type_them(name, value, field, expected):
    assert getattr(plan(**{name: value}), field) == expected


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"threads": "0"}, "from 1 to 256"),
        ({"threads": "1-999999999999"}, "from 1 to 256"),
        ({"threads": "4-1"}, "Write 1-4"),
        ({"threads": ","}, "empty list"),
        ({"threads": 1.5}, "whole number"),
        ({"batch": "1-60000"}, "limit is 10,000"),
        ({"repeats": 10**12}, "5,000,000"),
        ({"duration": "10h", "rate": 1000}, "rounds in a launch"),
        ({"backend": "opncl"}, "Did you mean opencl"),
        ({"backend": "gpu"}, "opencl"),
        ({"power_mode": "6"}, "high"),
        ({"rate": "nan"}, "a second"),
        ({"env": "A B=1"}, "cannot name a variable"),
        ({"option": ["a=1", "a=2"]}, "two values"),
        ({"quick": True, "launches": 4}, "contradict"),
        ({"fail_slower": "5%"}, "nothing to compare"),
        ({"duration": "10m", "timeout": 60}, "Raise --timeout"),
    ],
)
def test_a_bad_value_is_refused_with_its_cure(settings, said):
    with pytest.raises(UsageError, match=said):
        plan(**settings)


def test_defaults_follow_the_kind_of_run():
    assert (plan().launches, plan().repeats, plan().cooldown_s, plan().margin) == (8, 20, 60, 0.03)
    assert (plan(quick=True).launches, plan(quick=True).cooldown_s) == (1, 0)
    assert plan(duration="10m").launches == 1
    assert make_plan("profile", ["m"], {}).launches == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_plan_file_gives_models_axes_and_exclusions(tmp_path, encoding):
    made = from_file(tmp_path, PLAN.replace("\n", "\r\n").replace("stock", "模型"), encoding)
    assert (made.threads, made.backends, made.power_modes) == ((1, 2), ("cpu", "opencl"), ("high", "low"))
    first, second = made.models
    assert (first.path, first.input_shapes) == (str(tmp_path / "nets/a.onnx"), ("1,3,224,224", "1x3x320x320"))
    assert (second.path, second.name, second.inputs) == ("MobileNetV1", "模型", (f"x={tmp_path / 'data.npy'}",))
    assert made.exclusions == ({"backend": ("opencl",), "power_mode": ("low",)},)


def test_a_path_under_an_unknown_user_s_home_is_just_a_path(tmp_path):
    assert from_file(tmp_path, 'model = "~nobody-at-all/a.onnx"').models[0].path.endswith("~nobody-at-all/a.onnx")


def test_flags_override_a_plan_file(tmp_path):
    made = from_file(tmp_path, PLAN, threads="4", quick=True, option="a=2", input_shape="1,2")
    assert (made.threads, made.launches, made.margin) == ((4,), 1, 0.02)
    assert made.options == {"opencl_tune": "rapid", "a": "2"}
    assert {model.input_shapes for model in made.models} == {("1,2",)}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("launches", "lanches", "line 5: unknown key 'lanches'. Did you mean launches"),
        ('name = "stock"', 'nmae = "stock"', "line 15: unknown key 'nmae'. Did you mean name"),
        ('name = "stock"', "warmup = 3", "line 15: .* move it above"),
        ("[1, 2]", "[1, 0]", "line 2: threads is '0'"),
        ('"1x3x320x320"', '"1x3xbig"', "line 11: .* not a shape"),
        ('path = "MobileNetV1"', "", "line 13: this model has no path"),
        ('backend = "opencl"', 'backend = "metal"', "line 19"),
    ],
)
def test_a_fault_in_a_plan_file_names_its_line(tmp_path, old, new, said):
    with pytest.raises(UsageError, match=said):
        from_file(tmp_path, PLAN.replace(old, new))


def test_resuming_takes_no_setting_that_changes_the_measurement():
    assert amend_plan(plan(), {"max_time": "1m"}).max_time_s == 60
    with pytest.raises(UsageError, match="cannot take --repeats"):
        amend_plan(plan(), {"repeats": 5})


def test_settings_are_written_back_as_flags():
    given = {"threads": [1, 2], "quick": True, "env": {"A": "b c"}, "margin": "2%", "lock_clocks": False, "lib": "-x"}
    assert as_words(given) == ["--threads", "1,2", "--quick", "--env", "A=b c", "--margin", "2%", "--lib=-x"]


_scalars = st.text("0123456789,-x:=%.sm é\0", max_size=12) | st.integers() | st.floats() | st.booleans() | st.dates()
_values = st.recursive(
    _scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2)
)


@pytest.mark.parametrize("name", SETTINGS)
@given(values=st.lists(_values, max_size=1))
def test_any_value_gives_a_plan_or_a_message(name, values):
    try:
        assert plan(**dict(zip([name], values, strict=False))).launches >= 1
    except UsageError as error:
        assert error.message and error.hint


@given(st.integers(0, len(PLAN)), st.integers(0, 12), st.text('[]{}=,"\n1a.', max_size=6))
def test_any_damage_to_a_plan_file_gives_a_plan_or_a_message(tmp_path_factory, at, cut, inserted):
    try:
        assert from_file(tmp_path_factory.mktemp("plan"), PLAN[:at] + inserted + PLAN[at + cut :]).models
    except UsageError as error:
        assert error.message and error.hint
