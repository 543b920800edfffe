import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.errors import UsageError
from droidbench.plan.configurations import check_features, expand
from droidbench.plan.cores import choose_cores
from droidbench.plan.obstacles import why_not
from droidbench.plan.plans import make_plan
from droidbench.plan.shapes import parse_shapes, resolve_shapes
from droidbench.record.device import Cluster, DeviceFacts
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes.runner import Runner


def model(*shapes, **fields):
    inputs = tuple(TensorInfo(name=f"in:{i}", shape=shape) for i, shape in enumerate(shapes))
    return ModelInfo(
        **{"name": "net", "format": "onnx", "path": "net", "inputs": inputs, "precision": "fp32", **fields}
    )


def configurations(info, **settings):
    plan = make_plan("run", ["net"], settings)
    return expand(plan, plan.models[0], info, {}, Runner.features)


@pytest.mark.parametrize(
    ("declared", "typed", "batch", "expected"),
    [
        ([(-1, 3, 8, 8)], None, None, ((1, 3, 8, 8),)),
        ([(-1, 3, 8, 8), (1,)], None, 4, ((4, 3, 8, 8), (1,))),
        ([(-1, 3, -1, -1), (-1, 2)], "2x3x9x9", None, ((2, 3, 9, 9), (2, 2))),
        ([(1, -1), (1, -1)], "in:1=1,5:in:0=1,7", None, ((1, 7), (1, 5))),
        ([(1, -1), (1, -1)], "in:0=1,5:1,7", None, ((1, 5), (1, 7))),
        ([(-1, -1)], "[1, 7]", 3, ((3, 7),)),
        ([None, ()], "1,2", None, ((1, 2), ())),
        ([(2, 4)], None, 2, ((2, 4),)),
        ([(-1, 3), (-1,)], None, 4, ((4, 3), (4,))),
        ([(-1, 3), (-1, 4)], "1,3:100,4", 2, ((2, 3), (100, 4))),
        ([(-1,)], "16000", 1, ((16000,),)),
    ],
)
def test_shapes_come_from_the_model_and_what_is_typed(declared, typed, batch, expected):
    assert resolve_shapes(model(*declared), typed, {}, batch) == expected


@pytest.mark.parametrize(
    ("declared", "typed", "batch", "said"),
    [
        ((-1, 3, 8, 8), "1,8,8,3", None, "is \\?x3x8x8, not 1x8x8x3"),
        ((-1, 3, 8, 8), "3,8,8", None, "not 3x8x8"),
        ((-1, 3, -1, -1), None, None, "--input-shape in:0=1,3,N,N"),
        ((1, 3), None, 2, "fixed at 1"),
        ((-1,), None, None, "--input-shape in:0=N"),
        ((-1,), "16000", 2, "fixed at 1"),
        ((1, 3), "1,3:1,3", None, "has 1 input"),
        ((1, 3), "in:1=1,3", None, "Did you mean in:0"),
        ((1, -1), "1,0", None, "nothing to time"),
        ((1, -1), "1,-1", None, "not a shape"),
    ],
)
def test_a_shape_that_contradicts_the_model_is_refused(declared, typed, batch, said):
    with pytest.raises(UsageError, match=said):
        resolve_shapes(model(declared), typed, {}, batch)


@given(st.text("0123x,:=a []", max_size=30))
def test_any_text_is_shapes_or_a_message(text):
    try:
        assert all(str(size).isalnum() for _, shape in parse_shapes(text) for size in shape)
    except UsageError as error:
        assert "not a shape" in error.message


def test_one_hint_covers_every_free_input_and_repeated_flags_may_name_them():
    info = model((-1, -1), (-1, -1))
    with pytest.raises(UsageError, match=r"--input-shape in:0=1,N:in:1=1,N$"):
        configurations(info)
    assert [c.input_shapes for c in configurations(info, input_shape=["in:0=1,8", "in:1=1,9"])] == [((1, 8), (1, 9))]
    assert len(configurations(model((1, -1)), input_shape=["in:0=1,8", "in:0=1,9"])) == 2


@pytest.mark.parametrize(
    ("declared", "typed", "batch"), [((8, 64, 64), None, 1), ((8, 3, 4, 4), None, 8), ((-1, 9), "8,9", 8)]
)
def test_a_first_dimension_is_a_batch_if_it_is_free_or_counts_images(declared, typed, batch):
    assert configurations(model(declared), input_shape=typed)[0].batch == batch


def test_axes_multiply_but_opencl_runs_at_the_first_thread_count():
    found = configurations(model((1, 3)), backend="arm,opencl", threads="2,4")
    assert [(c.backend, c.threads, c.precision) for c in found] == [
        ("cpu", 2, "fp32"),
        ("cpu", 4, "fp32"),
        ("opencl", 2, "fp16"),
    ]
    assert [c.threads for c in configurations(model((1, 3)), backend="opencl", opencl_threads="1,3")] == [1, 3]


def test_a_model_gives_its_own_backend_and_precision():
    assert configurations(model((1, 3), precision="int8"))[0].precision == "int8"
    assert configurations(model((1, 3), format="nb", backend="opencl"))[0].backend == "opencl"


def test_too_many_configurations_are_refused_before_they_are_made():
    with pytest.raises(UsageError, match="limit is 10,000"):
        configurations(model((-1, 3)), threads="1-256", batch="1-9999", power_mode="0-5")


def test_an_axis_that_a_program_lacks_is_refused():
    plan = make_plan("run", ["net"], {"warmup": 0})
    with pytest.raises(UsageError, match="benchncnn has nothing for --warmup"):
        check_features(plan, plan.models[0], "benchncnn", {"threads"})


@pytest.mark.parametrize(
    ("fields", "backend", "precision", "has_fp16", "said"),
    [
        ({"backend": "cpu", "target": "arm"}, "opencl", "fp16", True, "converted for cpu"),
        ({"backend": "cpu", "target": "x86"}, "cpu", "fp32", True, "converted for x86"),
        ({"backend": "cpu", "target": "arm"}, "cpu", "fp16", True, "fixed at fp32"),
        ({"precision": "int8"}, "cpu", "fp32", True, "fixed at int8"),
        ({"precision": "int4"}, "cpu", "int8", True, "fixed at int4"),
        ({"precision": "int4"}, "cpu", "fp16", True, "fixed at int4"),
        ({"precision": "int4"}, "cpu", "int4", True, None),
        ({"precision": "int4"}, "opencl", "int4", True, "int4 is for a quantised model on the CPU"),
        ({}, "cpu", "int4", True, "int4 is for a quantised model on the CPU"),
        ({}, "cpu", "fp16", False, "no fp16 arithmetic"),
        ({}, "cpu", "fp16", True, None),
        ({}, "opencl", "fp16", False, None),
    ],
)
def test_what_is_impossible_is_known_beforehand(fields, backend, precision, has_fp16, said):
    asked, facts = Configuration(backend=backend, precision=precision), DeviceFacts(id="p", cpu_fp16=has_fp16)
    reason = why_not(asked, model(**fields), facts, "arm64-v8a")
    assert said in reason if said else reason is None


ONE_THREE_FOUR = [
    Cluster(cpus=(0, 1, 2, 3), max_khz=1_804_800),
    Cluster(cpus=(4, 5, 6), max_khz=2_419_200),
    Cluster(cpus=(7,), max_khz=2_841_600),
]


@pytest.mark.parametrize(
    ("mode", "threads", "turn", "cores"),
    [
        ("high", 1, 0, (7,)),
        ("high", 8, 3, (7, 6, 5, 4)),
        ("low", 2, 0, (0, 1)),
        ("full", 6, 0, (7, 6, 5, 4, 0, 1)),
        ("no-bind", 2, 0, ()),
        ("rand-high", 2, 3, (4, 7)),
        ("rand-low", 1, 5, (1,)),
    ],
)
def test_power_modes_choose_cores(mode, threads, turn, cores):
    assert choose_cores(ONE_THREE_FOUR, mode, threads, turn) == cores


def test_equal_cores_are_all_big_and_serve_as_little_too():
    assert (
        choose_cores([Cluster(cpus=(0, 1))], "low", 2, 0)
        == choose_cores([Cluster(cpus=(0, 1))], "high", 2, 0)
        == (1, 0)
    )


def test_cores_of_one_clock_are_told_apart_by_capacity():
    clusters = [
        Cluster(cpus=(0, 1), max_khz=2_000_000, capacity=400),
        Cluster(cpus=(2,), max_khz=2_000_000, capacity=1024),
    ]
    assert choose_cores(clusters, "high", 4, 0) == (2,)
