"""--sweep, --abi, and the table that they are lines of."""

import msgspec
import pytest

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts import gate
from droidbench.errors import UsageError
from droidbench.plan.configurations import expand, id_words, is_excluded
from droidbench.plan.plans import make_plan
from droidbench.plan.settings import as_words
from droidbench.record.plan import Plan
from droidbench.runtimes.runner import Runner
from tests.plan.test_configurations import configurations, model
from tests.plan.test_making import from_file
from tests.records import PHONE, case, record, steady

NET = model((1, 3))


def ids(plan):
    found = expand(plan, plan.models[0], NET, {}, Runner.features)
    return ["-".join(id_words(plan, each)) for each in found if not is_excluded(plan, each, {})]


@pytest.mark.parametrize(
    "given",
    [
        ["a=1,2", "b=true"],
        ["a=1", " a = 2,", "b=true"],
        {"a": [1, 2], "b": True},
        {"a": "1\uff0c2", "b": [True]},
        {"a": range(1, 3), "b": "true"},
    ],
)
def test_a_sweep_is_words_or_a_table(given):
    assert make_plan("run", ["m"], {"sweep": given}).sweeps == {"a": ("1", "2"), "b": ("true",)}
    assert as_words({"sweep": given}) == ["--sweep", "a=1,2", "--sweep", "b=true"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sweep": "a"}, "not KEY=VALUE"),
        ({"sweep": "a="}, "--sweep a is empty"),
        ({"sweep": {"a": []}}, r"cannot be \[\]"),
        ({"sweep": "a=1,2", "option": "a=1"}, "--option and --sweep both give a"),
        ({"option": ["a=1", "a=2"]}, "--sweep a=A,B"),
        ({"abi": "arm64-v8a,arm64"}, "Did you mean.*arm64-v8a"),
        ({"sweep": [f"key{n}=a,b" for n in range(60)]}, "configurations, and the limit is"),
    ],
)
def test_what_cannot_be_swept_is_refused(settings, said):
    with pytest.raises(UsageError, match=said):
        configurations(NET, **settings)


def test_swept_keys_multiply_and_keep_the_fixed_options():
    found = configurations(NET, sweep=["a=1,2", "b=x,y"], option="c=0")
    assert [each.options for each in found] == [{"c": "0", "a": a, "b": b} for a in "12" for b in "xy"]


def test_a_key_of_one_backend_is_swept_there_alone():
    found = configurations(NET, backend="cpu,opencl", sweep="opencl_tune=none,rapid")
    assert [(each.backend, *each.options.values()) for each in found] == [
        ("cpu",),
        ("opencl", "none"),
        ("opencl", "rapid"),
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"abi": "x86_64", "option": "a=1"}, ["cpu-t1-high-fp32"]),
        ({"abi": "x86_64,arm64-v8a"}, ["x86_64-cpu-t1-high-fp32", "arm64-v8a-cpu-t1-high-fp32"]),
        ({"sweep": "a=1,../b c"}, ["cpu-t1-high-fp32-a-1", "cpu-t1-high-fp32-a-..-b-c"]),
    ],
)
def test_ids_name_only_what_is_swept(settings, expected):
    assert ids(make_plan("run", ["m"], settings)) == expected


def test_one_abi_is_read_from_and_written_to_its_older_field():
    assert make_plan("run", ["m"], {"abi": "x86_64"}).abi == "x86_64"
    older = msgspec.json.decode('{"abi": "x86_64", "models": [{"path": "m"}]}', type=Plan)
    assert [each.abi for each in expand(older, older.models[0], NET, {}, Runner.features)] == ["x86_64"]


def test_only_a_sweep_keeps_older_readers_out():
    """They would pair one value with another in `compare`, and drop the sweep from run.json in `--resume`."""
    given = ({"abi": "x86_64", "option": "a=1"}, {"abi": "x86_64,arm64-v8a"}, {"sweep": "a=1,2"})
    assert [make_plan("run", ["m"], each).oldest_format for each in given] == [1, 2, 2]


SWEEP = 'models = ["m"]\nsweep = { a = [1, 2], b = ["x", "y", "z"] }\n'


def test_an_exclusion_needs_a_listed_value_of_each_key(tmp_path):
    plan = from_file(tmp_path, SWEEP + '[[exclude]]\nsweep = { a = 1, b = ["x", "y"] }')
    assert [each.removeprefix("cpu-t1-high-fp32-") for each in ids(plan)] == [
        "a-1-b-z",
        *(f"a-2-b-{b}" for b in "xyz"),
    ]
    with pytest.raises(UsageError, match="names c, which the run does not sweep"):
        from_file(tmp_path, SWEEP + "[[exclude]]\nsweep = { c = 1 }")


def test_a_flag_overrides_the_files_sweep_key_by_key(tmp_path):
    assert from_file(tmp_path, SWEEP, sweep="b=w").sweeps == {"a": ("1", "2"), "b": ("w",)}
    plan = from_file(tmp_path, SWEEP, option="b=w")
    assert (plan.sweeps, plan.options) == ({"a": ("1", "2")}, {"b": "w"})


def summary(axes, device=PHONE, **plan):
    cases = [case(name, device=device.id, **each) for name, each in axes.items()]
    launches = [one for ms, name in enumerate(axes, 10) for one in steady(name, ms)]
    return summarise(record(cases, launches, devices=[device], **plan))


@pytest.mark.parametrize("serial", ["A1", "B2"])
@pytest.mark.parametrize("axis", ["abi", "options"])
def test_compare_pairs_a_swept_value_with_itself_alone(axis, serial):
    def swept(values, device):
        if axis == "abi":
            return summary({each: {"abi": each} for each in values}, device, abis=values)
        return summary({each: {"options": {"k": each}} for each in values}, device, sweeps={"k": values})

    found = gate.compare(swept(("a", "b"), PHONE), swept(("c", "a"), msgspec.structs.replace(PHONE, id=serial)))
    assert [(pair.base.id, pair.new.id) for pair in found.pairs] == [("a", "a")]
    assert [each.id for each in (*found.only_base, *found.only_new)] == ["b", "c"]


def test_an_axis_that_is_not_ranked_has_a_ranking_for_each_value(monkeypatch):
    axes = {each: {"precision": each} for each in ("fp32", "fp16")}
    assert len(summary(axes).rankings) == 1
    monkeypatch.setattr("droidbench.analysis.labels._UNRANKED", ["precision"])
    assert [each.title for each in summary(axes).rankings] == ["net fp32 on One", "net fp16 on One"]
