"""A description's mistakes name their line and a cure, and its limits hold."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.errors import UsageError
from droidbench.record.model import ModelInfo, TensorInfo
from droidbench.shipped import shipped
from droidbench.workloads.pipeline.description import MAX_DEPTH, read_description
from droidbench.workloads.pipeline.instructions import flatten
from droidbench.workloads.pipeline.steps import OPERATIONS


def model(inputs, outputs):
    tensors = [
        tuple(TensorInfo(name=name, dtype="float32", shape=shape) for name, shape in side.items())
        for side in (inputs, outputs)
    ]
    return ModelInfo(name="m", format="onnx", path="m", inputs=tensors[0], outputs=tensors[1])


MODELS = {
    "nchw": model({"x": (1, 3, 8, 8)}, {"scores": (1, 10)}),
    "nhwc": model({"x": (1, 8, 8, 3)}, {"scores": (1, 10)}),
    "free": model({"x": (-1, 3, -1, -1)}, {"y": (-1, 3, -1, -1)}),
    "two": model({"x": (-1, 3, 8, 8), "scale": (-1, 2)}, {"heat": (1, 5, 2, 2), "pair": (1, 2, 2, 2)}),
}
READY = 'op = "read" }, { op = "resize", width = 8, height = 8 }, { op = "normalize" }'
NCHW = f'{{ {READY}, {{ op = "to-chw" }}, {{ op = "batch" }},'
READ = '{ op = "read" },'


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    path = tmp_path_factory.mktemp("description") / "p.toml"

    def flat(text, sizes=((20, 30),)):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return flatten(read_description(path), sizes, MODELS, {name: name for name in MODELS})

    return flat


def described(before, step=""):
    """`step` is on line 4."""
    return f'image = "a.png"\nsteps = [\n{before}\n{step}\n]\n'


@pytest.mark.parametrize(
    ("before", "step", "says"),
    [
        (READ, '{ op = "normalise" }', "unknown op 'normalise'. Did you mean normalize?"),
        (READ, '{ op = "resize", widht = 3, height = 3 }', "unknown key 'widht'. Did you mean width?"),
        (READ, '{ opp = "resize", short = 3 }', "Did you mean op?"),
        (READ, '{ op = "resize", width = 3 }', "both width and height"),
        (READ, '{ op = "resize", short = "3" }', "whole number from 1 to 16,384"),
        (READ, '{ op = "resize", short = 16384 }', "long side would be 24,576"),
        (READ, '{ op = "crop", width = 3 }', "crop has no height"),
        (READ, '{ op = "crop", width = 31, height = 3 }', "leaves the image (width 30, height 20)"),
        (READ, '{ op = "crop", width = 9, height = 9, y = 0, shift = [0, 6], repeat = 3 }', "at repetition 3"),
        (READ, '{ op = "normalize", std = [1, 0, 1] }', "std is zero"),
        (READ, '{ op = "normalize", mean = nan }', "mean is nan"),
        (READ, '{ op = "normalize", mean = [1, 2] }', "mean has 2 values, and the image has 3 channels"),
        (READ, '{ op = "batch", repeat = 0 }', "repeat is 0"),
        (READ, '{ op = "batch", name = "a\\tb" }', "one line of up to 100"),
        (READ, '{ op = "batch", input = "raed" }', "Did you mean read?"),
        (READ, '{ op = "batch", steps = [] }', "both op and steps"),
        (READ, '{ steps = [{ op = "batch" }] }', "group has no name"),
        (READ, '"batch"', "is not a step"),
        ("", '{ op = "batch" }', "nothing comes before it"),
        (NCHW, '{ op = "resize", short = 4 }', "Put it before to-chw and batch"),
        (NCHW, '{ op = "to-chw" }', "channels first already"),
        (f"{{ {READY},", '{ op = "normalize" }', "takes 8-bit pixels"),
        (f'{{ {READY}, {{ op = "to-chw" }},', '{ op = "model", path = "nchw" }', 'Put { op = "batch" }'),
        (f'{{ {READY}, {{ op = "batch" }},', '{ op = "model", path = "nchw" }', 'Put { op = "to-chw" }'),
        (NCHW, '{ op = "model", path = "nhwc" }', "Remove to-chw"),
        (NCHW.replace("8", "9"), '{ op = "model", path = "nchw" }', "Resize or crop to height = 8, width = 8"),
        (NCHW.replace('{ op = "normalize" },', ""), '{ op = "model", path = "nchw" }', 'Put { op = "normalize" }'),
        (NCHW.replace('"read"', '"read", color = "gray"'), '{ op = "model", path = "nchw" }', "Set the color"),
        (NCHW, '{ op = "model", path = "two" }', "1 tensors for its 2 inputs (x, scale)"),
        (NCHW, '{ op = "model", path = "two", constants = { scal = 1 } }', "Did you mean scale?"),
        (NCHW, '{ op = "model", path = "two", constants = { scale = [1, 2, 3] } }', "3 values do not fill"),
        (NCHW + '{ op = "model", path = "free" },', '{ op = "model", path = "free" }', "with fixed shapes"),
        (NCHW + '{ op = "model", path = "nchw" },', '{ op = "top-k", k = 11 }', "there are 10 classes"),
        (NCHW + '{ op = "model", path = "nchw" },', '{ op = "ctc-decode" }', "N x time steps x classes"),
        (NCHW + '{ op = "model", path = "nchw" },', '{ op = "centernet-decode" }', "3 or 4 tensors"),
        (READ, '{ op = "centernet-decode", threshold = 1 }', "between 0 and 1"),
        (
            NCHW + '{ op = "model", path = "two", constants = { scale = 1 } },',
            '{ op = "centernet-decode", input = ["pair", "heat", "pair"] }',
            "the offsets must be float32 of 1x2x2x2",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_names_its_line_and_its_cure(flat, before, step, says):
    with pytest.raises(UsageError, match=r"p\.toml, line 4: ") as caught:
        flat(described(before, step))
    assert says in str(caught.value)
    assert caught.value.hint


def test_images_of_a_batch_must_suit_each_other_and_the_model(flat):
    with pytest.raises(UsageError, match="cannot stack uint8 of 4x5x3 with uint8 of 5x4x3"):
        flat(described(READ, '{ op = "batch" }'), [(4, 5), (5, 4)])
    with pytest.raises(UsageError, match="batch is fixed at 1"):
        flat(described(NCHW, '{ op = "model", path = "nchw" }'), [(4, 5), (5, 4)])


@pytest.mark.parametrize(
    ("text", "says"),
    [("", "has no image"), ('image = "a"', "no list of steps"), ('image = "a"\n[steps]\nop = "read"', "two brackets")],
)
def test_a_description_needs_an_image_and_steps(flat, text, says):
    with pytest.raises(UsageError, match=says):
        flat(text)


def nested(depth, repeat=1):
    return f'{{ name = "g", repeat = {repeat}, steps = [' * depth + READ + "] }" * depth


def test_groups_nest_up_to_the_limit(flat):
    assert flat(described(nested(MAX_DEPTH))).program.count("begin\t") == MAX_DEPTH + 2


@pytest.mark.parametrize(
    ("steps", "images", "says"),
    [
        (nested(MAX_DEPTH + 1), 1, "nested over 16 deep"),
        ("{a=[" * 1500 + "]}" * 1500, 1, "not valid TOML"),
        (nested(MAX_DEPTH, repeat=10_000), 1, "limit is 10,000"),
        ((READ + "\n") * 10_001, 1, "over 10,000 steps"),
        ('{ op = "read", repeat = 9000 }', 64, "over 100,000 operations"),
        ((READ + "\n") * 70, 64, "over 4,096 tensors"),
        (READ + '{ op = "resize", width = 16384, height = 16384 }, { op = "normalize" }', 1, "1 GiB for a tensor"),
        (READ + '{ op = "resize", width = 16384, height = 16384 }', 3, "2 GiB for all"),
        (READ + '{ op = "batch" },' * 6, 1, "over 8 dimensions"),
        (
            "".join(NCHW.replace("8", str(n)) + '{ op = "model", path = "free" },\n' for n in range(1, 34)),
            1,
            "32 models",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_past_a_limit_it_is_refused(flat, steps, images, says):
    with pytest.raises(UsageError, match=says):
        flat(described(steps), [(4, 4)] * images)


def test_repetitions_share_their_tensors_and_their_model(flat):
    def declarations(repeat):
        group = f'{{ name = "g", repeat = {repeat}, steps = [{NCHW} {{ op = "model", path = "nchw" }}] }}'
        program = flat(described(group)).program
        assert program.count("\nrun 0 ") == repeat
        return program.partition("begin")[0]

    assert declarations(1) == declarations(500)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_description_saved_on_windows_reads_the_same(flat, encoding):
    text = described(READ, '{ op = "to-chw", name = "通道在前" }')
    assert flat(text.replace("\n", "\r\n").encode(encoding)) == flat(text)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


_NAMES = st.sampled_from(["read", "batch", "g", "heat", "pair", "scores", "opencl", ""])
_SCALARS = st.integers(-2, 12) | st.floats() | st.integers() | st.booleans() | _NAMES
_VALUES = st.integers(1, 8) | _SCALARS | st.lists(_SCALARS, max_size=4) | st.fixed_dictionaries({"scale": _SCALARS})
_OPERATIONS = st.one_of(
    st.fixed_dictionaries(
        {"op": st.just(op)} | ({"path": st.sampled_from(list(MODELS))} if op == "model" else {}),
        optional={key: _VALUES for key in (*kind.__struct_fields__, "input") if key != "path"},
    )
    for op, kind in OPERATIONS.items()
)
_STEPS = st.recursive(
    _OPERATIONS,
    lambda step: st.fixed_dictionaries(
        {"name": st.just("g"), "repeat": st.integers(1, 3), "steps": st.lists(step, min_size=1, max_size=3)}
    ),
    max_leaves=3,
)


@pytest.mark.parametrize("before", [READ, NCHW, NCHW + '{ op = "model", path = "two", constants = { scale = 1 } },'])
@given(step=_STEPS)
def test_any_step_is_flattened_or_refused(flat, before, step):
    try:
        program = flat(described(before, toml(step))).program
    except UsageError as error:
        assert ", line 4: " in error.message and error.hint
    else:
        assert program.count("\nbegin\t") == program.count("\nend")


@given(st.data())
def test_a_damaged_example_is_read_or_refused(tmp_path_factory, data):
    text = (shipped("toolchain") / "examples/ocr.toml").read_bytes()
    at = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    path.write_bytes(text[:at] + data.draw(st.binary(max_size=4)) + text[at + data.draw(st.integers(0, 40)) :])
    try:
        assert all(step.operation or step.steps for step in read_description(path).root.walk())
    except UsageError as error:
        assert str(path) in error.message and error.hint
