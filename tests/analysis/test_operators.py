import pytest
from msgspec.structs import replace

from droidbench.analysis import operators
from droidbench.record.launch import Op
from droidbench.report.tables.profile_tables import against_latency
from tests.records import launch, layers, only, steady


def test_profiles_are_averaged_and_stay_out_of_the_latency():
    profiles = [
        launch("c", [99], block, purpose="profile", profiled=True, ops=layers(slow))
        for block, slow in enumerate((1, 2))
    ]
    result = only([*profiles, *steady("c", 10, noise=0)])
    assert (result.status, result.timing.latency_ms) == ("ok", 10)
    assert [op.mean_ms for op in result.ops] == [2, 0.5, 9, 1.5]
    assert "13.00 ms: 130% of the unprofiled latency, 10.00 ms" in against_latency(result)


def test_types_are_summed_with_the_costliest_first():
    rows = [(row.type, row.layers, row.mean_ms, row.share) for row in operators.by_type(layers())]
    assert rows == [("FusedConv", 2, 8, 0.8), ("Gemm", 1, 1.5, 0.15), ("MaxPool", 1, 0.5, 0.05)]


def test_counts_are_set_against_the_graph_with_fusions_explained():
    ops = (*layers(), Op(name="r", type="ReorderOutput", calls=1))
    rows = {row.type: row for row in operators.against_graph(ops, {"Conv": 2, "Relu": 2, "MaxPool": 1, "Gemm": 1})}
    assert (rows["Conv"].ran, rows["Conv"].note) == (2, "ran as FusedConv")
    assert (rows["Relu"].ran, rows["Relu"].note) == (0, "2 fused into a neighbouring layer")
    assert rows["MaxPool"].note == ""
    assert "added by the runtime" in rows["ReorderOutput"].note


@pytest.mark.parametrize(
    ("ran", "in_graph"),
    [
        ("Convolution (NHWC, F32) DWConv", "DEPTHWISE_CONV_2D"),
        ("Convolution (NHWC, F32) IGEMM", "CONV_2D"),
        ("fc", "matmul_v2"),
        ("convolution_transposed", "TRANSPOSE_CONV"),
        ("depthwise_conv3x3", "DEPTHWISE_CONV_2D"),
        ("resize", "RESIZE_BILINEAR"),
    ],
)
def test_a_runtimes_own_names_are_traced_to_the_graphs(ran, in_graph):
    graph = dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "matmul_v2", "TRANSPOSE_CONV", "RESIZE_BILINEAR"), 1)
    rows = operators.against_graph([Op(name="x", type=ran)], graph)
    assert [row.type for row in rows if row.ran] == [in_graph]


def test_a_kernel_that_serves_two_types_is_shared_out_between_them():
    ops = [Op(name=str(index), type="Fully Connected") for index in range(3)] + [Op(name="r", type="Clamp")]
    rows = operators.against_graph(ops, {"CONV_2D": 2, "FULLY_CONNECTED": 1, "RELU": 1})
    assert {row.type: row.ran for row in rows} == {"CONV_2D": 2, "FULLY_CONNECTED": 1, "RELU": 1}


def test_the_layer_that_made_the_difference_comes_first():
    level, changes = operators.what_changed(layers(), layers(3))
    assert (level, changes[0].name, changes[0].added_ms, changes[0].other_kernel) == ("layer", "conv2", 12, "im2col")


def test_profiles_that_share_no_names_are_compared_by_type():
    level, changes = operators.what_changed(layers(), [replace(op, name=f"gpu/{op.name}") for op in layers(3)])
    assert (level, changes[0].name, changes[0].added_ms) == ("type", "FusedConv", 12)
