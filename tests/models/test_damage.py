"""Damaged and oversized models are refused, with bounded work and no other exception."""

import os
import random
import shutil
import struct
import tracemalloc
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.errors import UsageError
from droidbench.models import binary
from droidbench.models.binary import Binary, Malformed
from droidbench.models.protobuf import Message, encode
from droidbench.runtimes import description, samples
from droidbench.runtimes.models import read_model
from tests.real_models import tiny_nb
from tests.runner.small_models import as_ort

MUTANTS = int(os.environ.get("DROIDBENCH_TEST_MUTANTS", "300"))
FILES = ["tiny.onnx", "tiny.ort", "tiny.tflite", "model.nb", "inference.pdmodel", "inference.pdiparams"]
EXTREMES = [0, 1, 0x7F, 0x80, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFC, 0xFFFFFFFF]


@pytest.fixture(params=FILES)
def file(request, tmp_path):
    if request.param == "tiny.ort":
        return as_ort(samples.model("tiny.onnx"), tmp_path)
    if request.param.startswith("inference"):
        return Path(shutil.copytree(samples.model("tiny.paddle"), tmp_path / "m")) / request.param
    return Path(shutil.copy(tiny_nb() if request.param == "model.nb" else samples.model(request.param), tmp_path))


def mutant(whole, dice):
    data = bytearray(whole)
    for _ in range(dice.choice([1, 1, 2, 8])):
        at, source = dice.randrange(len(data)), dice.randrange(len(whole))
        new = dice.choice([dice.randbytes(1), struct.pack("<I", dice.choice(EXTREMES)), whole[source : source + 12]])
        data[at : at + (len(new) if dice.random() < 0.9 else 0)] = new
    return data


def test_a_mutant_is_read_and_printed_or_refused(file):
    whole, dice, refused = file.read_bytes(), random.Random(7), 0
    for _ in range(MUTANTS):
        file.write_bytes(mutant(whole, dice))
        try:
            info = read_model(file)
        except UsageError as error:
            assert error.hint
            refused += 1
        else:
            assert msgspec.json.encode(description.document(info))
            assert "\n".join(description.lines(info)).encode()
    assert 0 < refused < MUTANTS


def test_a_file_that_is_cut_short_is_refused(file):
    whole = file.read_bytes()
    for length in [*range(40), *range(40, len(whole) - 8, len(whole) // 60)]:
        file.write_bytes(whole[:length])
        with pytest.raises(UsageError):
            read_model(file)


@given(st.lists(st.integers(-(2**63), 2**63 - 1)), st.text(max_size=20).filter(lambda text: "\0" not in text))
def test_fields_are_read_as_they_were_written(numbers, text):
    inner = b"".join(encode(300, number) for number in numbers) + encode(1, text)
    message = Message(Binary(encode(2, inner))).message(2)
    assert (message.integers(300), message.text(1)) == (numbers, text)


@given(st.binary(max_size=30))
def test_any_bytes_are_a_message_or_malformed(data):
    try:
        assert all(-(2**63) <= number < 2**63 for number in Message(Binary(data)).integers(1))
    except Malformed as fault:
        assert "damaged" in str(fault)


def write_sparse(path, head, size):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


def test_a_huge_file_is_refused_unread(tmp_path):
    write_sparse(tmp_path / "m.onnx", b"", binary.MAX_FILE_BYTES + 1)
    with pytest.raises(UsageError, match="past the limit of 16 GiB"):
        read_model(tmp_path / "m.onnx")


def test_weights_cost_no_memory(tmp_path):
    whole = samples.model("tiny.onnx").read_bytes()
    head = whole + b"\x32\x80\x80\x80\x80\x04"  # a text field of 1 GiB
    write_sparse(tmp_path / "m.onnx", head, len(head) + (1 << 30))
    tracemalloc.start()
    try:
        assert read_model(tmp_path / "m.onnx").inputs[0].name == "input"
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def onnx_model(graph):
    return encode(1, 8) + encode(7, graph) + encode(8, b"")


def nested(depth):
    return encode(1, encode(4, "If") + encode(5, encode(6, nested(depth - 1)))) if depth else b""


@pytest.mark.parametrize(
    ("graph", "limit"),
    [
        (nested(200), "nested past the limit"),
        (encode(1, encode(4, "x" * 5000)), "name past the limit"),
        (encode(5, encode(1, 2**62) * 65), "64 dimensions"),
        (encode(1, b"") * 20_000, "graph is past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_graph_past_a_limit_is_refused(tmp_path, monkeypatch, graph, limit):
    monkeypatch.setattr(binary, "MAX_FIELDS", 10_000)
    (tmp_path / "m.onnx").write_bytes(onnx_model(graph))
    with pytest.raises(UsageError, match=f"{limit}.*--command"):
        read_model(tmp_path / "m.onnx")


def test_tables_that_are_shared_cannot_multiply_the_work(tmp_path, monkeypatch):
    from droidbench.runtimes.litert.sample import _Writer

    monkeypatch.setattr(binary, "MAX_FIELDS", 50_000)
    writer = _Writer()
    graph = writer.table({3: writer.tables([writer.table()] * 3000)})
    model = writer.table({1: writer.tables([writer.table()]), 2: writer.tables([graph] * 3000)})
    writer.builder.Finish(model, file_identifier=b"TFL3")
    (tmp_path / "m.tflite").write_bytes(writer.builder.Output())
    with pytest.raises(UsageError, match="graph is past the limit"):
        read_model(tmp_path / "m.tflite")
