"""Reading language models, and refusing what cannot run before anything is pushed."""

import contextlib
import json
import shutil
import struct
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from droidbench import api
from droidbench.errors import UsageError
from droidbench.models.binary import Binary, Malformed
from droidbench.plan.shapes import resolve_shapes
from droidbench.prepare import memory
from droidbench.record.model import TensorInfo
from droidbench.record.plan import Configuration
from droidbench.runtimes import description, samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.table import formats
from tests.llm import models
from tests.records import PHONE


def refusal(kind, model, **settings):
    with pytest.raises(UsageError) as caught:
        api.rehearse(kind, [model], None, {"device": "local", "quiet": True, **settings})
    return str(caught.value)


@pytest.mark.parametrize(
    ("model", "precision", "facts"),
    [
        (lambda: models.gguf("Q4_0"), "int4", {"quantisation": "Q4_0", "parameters": 45_376, "layers": 1}),
        (models.gguf, "fp32", {"architecture": "llama", "cache_bytes_per_token": 256}),
        (models.litertlm, "fp32", {"prefill_lengths": (16, 64), "cache_bytes_per_token": 512}),
        (models.onnx, "fp32", {"architecture": "tiny", "cache_bytes_per_token": 512, "end_tokens": (1,)}),
    ],
)
def test_inspect_describes_each_format(model, precision, facts):
    info = read_model(model())
    assert (info.precision, info.language.vocabulary, info.language.context_tokens) == (precision, 258, 256)
    assert {name: getattr(info.language, name) for name in facts} == facts
    assert "context    256 tokens" in description.lines(info)
    assert "droidbench llm" in description.lines(info)[-1]


@pytest.mark.parametrize("model", [models.gguf, models.litertlm])
@pytest.mark.parametrize("share", [0.0001, 0.002, 0.5, 0.999])
def test_a_file_that_is_cut_short_gets_its_cause_and_cure(model, share, tmp_path):
    data = model().read_bytes()
    (cut := tmp_path / model().name).write_bytes(data[: int(share * len(data))])
    with pytest.raises(UsageError, match=r"cut short.*Copy or export the model again"):
        read_model(cut)


@pytest.mark.parametrize("model", [models.gguf, models.litertlm])
@given(changes=st.lists(st.tuples(st.integers(8, 500), st.binary(min_size=1, max_size=8)), min_size=1, max_size=4))
def test_a_damaged_header_is_read_or_refused(model, changes):
    data = bytearray(model().read_bytes())
    for at, junk in changes:
        data[at : at + len(junk)] = junk
    with contextlib.suppress(Malformed, UsageError):
        assert description.lines(formats()[model().suffix[1:]].read(Binary(bytes(data)), model()))


def test_a_cache_of_many_layers_is_told_in_a_line():
    layers = [TensorInfo(name=f"past_key_values.{n}.key", dtype="float32", shape=(1, 3, -1, 64)) for n in range(30)]
    info = replace(read_model(models.onnx()), inputs=tuple(layers))
    assert [line for line in description.lines(info) if "past_" in line] == [
        "  past_key_values.N.key (x30)  float32  1x3x?x64"
    ]
    with pytest.raises(UsageError, match=r"past_key_values\.3\.key is 1x3x\?x64, and 26 more inputs\."):
        resolve_shapes(info, None, {}, None, {})


def test_a_hub_s_checkpoint_is_told_to_be_converted(tmp_path):
    (weights := tmp_path / "model.safetensors").write_bytes(struct.pack("<Q", 2) + b"{}")
    for path in (weights, tmp_path):
        assert "convert it to a .gguf" in refusal("llm", path)


def test_one_part_of_a_split_gguf_says_how_to_join_them(tmp_path):
    key = b"split.count"
    (part := tmp_path / "a.gguf").write_bytes(
        b"GGUF" + struct.pack(f"<IQQQ{len(key)}sIH", 3, 0, 1, len(key), key, 2, 3)
    )
    assert "llama-gguf-split --merge" in refusal("llm", part)


@pytest.mark.parametrize("model", [models.gguf, models.litertlm, models.onnx])
def test_run_points_to_llm_and_a_prompt_past_the_context_is_refused(model):
    assert "droidbench llm" in refusal("run", model())
    assert "holds 256 tokens, and a prompt of 1,024 with 64 new ones" in refusal("llm", model(), prompt_tokens=1024)


@pytest.mark.parametrize(
    ("kind", "model", "settings", "words"),
    [
        ("llm", lambda: samples.model("tiny.onnx"), {}, "is not a decoder with a cache"),
        ("llm", lambda: samples.model("tiny.tflite"), {}, "is not a language model"),
        ("llm", models.onnx, {"batch": 2}, "--batch is for `droidbench run`"),
        ("llm", models.onnx, {"prompt": "a", "prompt_tokens": 4}, "contradict each other"),
        ("llm", models.onnx, {"prompt": "a" * 250}, "a prompt of 250 with 64 new ones"),
        ("llm", models.onnx, {"backend": "opencl"}, "has no OpenCL backend"),
        ("llm", models.gguf, {"prompt": "a"}, "llama-bench has nothing for --prompt"),
        ("llm", models.gguf, {"precision": "fp16"}, "name a .gguf of each"),
        ("llm", models.onnx, {"backend": "nnapi"}, "NNAPI needs fixed shapes"),
        ("llm", models.onnx, {"binary": "llama-bench"}, "runs none of these models"),
        ("llm", models.gguf, {"option": "n-depth=0"}, "has no option 'n-depth'"),
        ("run", models.onnx, {"new_tokens": 2}, "--new-tokens is for `droidbench llm`"),
    ],
)
def test_a_refusal_names_its_cause(kind, model, settings, words):
    assert words in refusal(kind, model(), **settings)


def test_an_onnx_decoder_says_which_file_it_lacks_and_reads_a_hub_s_config(tmp_path, monkeypatch):
    (graph := tmp_path / "onnx/model.onnx").parent.mkdir()
    shutil.copy(models.onnx(), graph)
    assert "genai_config.json or config.json" in refusal("llm", graph)
    (tmp_path / "config.json").write_text(json.dumps({"hidden_size": 128, "num_attention_heads": 2}))
    assert read_model(graph).language.cache_bytes_per_token == 512
    assert "needs a tokenizer.json" in refusal("llm", graph, prompt="a")
    (tmp_path / "tokenizer.json").write_text("{")
    assert "Cannot read" in refusal("llm", graph, prompt="a")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "pip install tokenizers" in refusal("llm", graph, prompt="a")


def test_a_plan_file_gives_the_lengths_and_the_defaults_suit_long_rounds(tmp_path):
    (plan := tmp_path / "plan.toml").write_text(f'models = ["{models.onnx().as_posix()}"]\nprompt_tokens = [8, 16]\n')
    ready = api.rehearse("llm", [], None, {"plan": plan, "device": "local", "quiet": True})
    asked = [case.configuration for case in ready.header.cases]
    assert [(it.prompt_tokens, it.new_tokens, it.warmup, it.repeats) for it in asked] == [(8, 64, 1, 3), (16, 64, 1, 3)]
    assert ready.header.plan.launches == 5


def test_memory_counts_the_weights_and_the_cache():
    info, asked = read_model(models.gguf()), Configuration(prompt_tokens=1000, new_tokens=24)
    info = replace(info, language=replace(info.language, cache_bytes_per_token=2**20))
    assert Path(info.path).stat().st_size < 2**19
    small, tight, roomy = (replace(PHONE, memory_mb=size) for size in (1000, 1500, 2000))
    assert "needs at least 1,024 MB of memory" in memory.why_not(asked, info, small)
    assert memory.why_not(asked, info, tight) is None
    assert [[it.code for it in memory.doubts(asked, info, phone)] for phone in (tight, roomy)] == [["tight_memory"], []]


def test_a_model_that_cannot_fit_is_refused_before_any_push(monkeypatch):
    monkeypatch.setattr(memory, "_needed_mb", lambda asked, info: 1e9)
    assert "needs at least 1,000,000,000 MB of memory, and local has" in refusal("llm", models.gguf())
