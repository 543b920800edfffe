"""`droidbench llm` on each real runtime, with tiny models."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import droidbench
from droidbench.progress import Reporter
from droidbench.provision import downloads
from droidbench.runtimes.models import read_model
from droidbench.session import worker
from droidbench.session.launcher import Launcher
from droidbench.workloads.generation import prompts
from tests.llm import models
from tests.opencl import gpu
from tests.support import need
from tests.sweeps import codes, host_runner, measure, results, resume

PROMPT = "Hello there"
PROMPT_IDS = [ord(letter) - 30 for letter in PROMPT]
BRIEF = {"kind": "llm", "new_tokens": 12, "repeats": 2, "launches": 1, "threads": 1, "cooldown": 0}


@pytest.fixture
def ask(tmp_path):
    def ask(model, **settings):
        return results(measure(tmp_path, model=model, **BRIEF | {"device": "local"} | settings))

    return ask


@pytest.fixture
def llama_bench():
    need(found := shutil.which("llama-bench"), "llama.cpp's llama-bench on the PATH")
    return Path(found)


def test_the_plain_loop_chooses_numpy_s_tokens_in_each_round(tmp_path):
    run = droidbench.llm(
        models.onnx(), device="local", prompt=PROMPT, new_tokens=12, threads=[1, 2], power_mode="no-bind",
        quick=True, out=tmp_path / "run", quiet=True,
    )  # fmt: skip
    for result in results(run):
        made = result["llm"]
        assert (result["status"], result["model"], result["repeats"], made["loop"]) == ("ok", "tiny", 3, "plain")
        assert made["tokens"] == models.by_numpy(PROMPT_IDS, 12)
        assert (made["prompt_tokens"], made["generated_tokens"], len(made["text"])) == (11, 12, 12)
        assert len(made["token_ms"]) == 11
        assert made["prefill_tokens_per_s"] == pytest.approx(11_000 / made["first_token_ms"])
    [launch, _] = run.record.launches
    rounds = zip(launch.measurement.rounds_ms, *launch.measurement.metrics.values(), strict=True)
    for whole_ms, first_ms, _, decode in rounds:
        assert whole_ms == pytest.approx(first_ms + 11_000 / decode)
    assert run.record.header.format == 2


def test_a_sweep_on_a_phone_ranks_each_length_apart_pushes_the_model_once_and_resumes(rack, tmp_path):
    settings = BRIEF | {"prompt_tokens": "8,40,250", "threads": "1,2", "power_mode": "full"}
    run = measure(tmp_path, model=models.onnx(), **settings, **host_runner("onnxruntime"))
    run = resume(run.folder, launches=2)
    assert [(r["status"], r["launches"]) for r in results(run)] == [("ok", 2), ("ok", 2), ("skipped", 0)] * 2
    assert "holds 256 tokens, and a prompt of 250 with 12 new ones" in results(run)[2]["reason"]
    assert [len(ranking["results"]) for ranking in run.to_dict()["rankings"]] == [2, 2, 2]
    for result in (each for each in results(run) if each["llm"]):
        fed = prompts.ids(read_model(models.onnx()), None, result["prompt_tokens"])
        assert (result["llm"]["prompt_tokens"], result["llm"]["tokens"]) == (len(fed), models.by_numpy(fed, 12))
        assert result["llm"]["token_agreement"] == (None if result["threads"] == 1 else 1)
        assert result["paging"]["major_faults"] is not None and result["paging"]["swap_mb"] is not None
    assert len(list((rack.files() / "tmp").rglob("model.onnx"))) == 1


def test_agreement_with_a_reference_is_counted_on_the_reference_s_own_tokens(ask):
    theirs = models.by_numpy(PROMPT_IDS, 40)
    fed, free = (models.by_numpy(PROMPT_IDS, 40, given, noise=0.3) for given in (theirs, None))
    shares = [sum(map(int.__eq__, ours, theirs)) / 40 for ours in (fed, free)]
    assert 0.9 > shares[0] > shares[1]
    every = [models.onnx(), models.onnx("noisy", 0.3), models.onnx("stuck", stuck=True)]
    same, noisy, stuck = ask(every, prompt=PROMPT, new_tokens=40, reference=models.onnx(), min_agreement="90%")
    assert (same["status"], same["llm"]["token_agreement"]) == ("ok", 1)
    assert (noisy["llm"]["tokens"], noisy["llm"]["token_agreement"]) == (free, shares[0])
    assert (noisy["status"], "inaccurate" in codes(noisy)) == ("invalid", True)
    assert (stuck["status"], "wrong_output" in codes(stuck)) == ("invalid", True)


def test_the_estimate_leaves_out_the_launches_that_check_a_reply(tmp_path, monkeypatch):
    clock_s, launch = [time.monotonic()], Launcher.launch

    def takes_a_minute(*given, **named):
        clock_s[0] += 60
        return launch(*given, **named)

    monkeypatch.setattr(Launcher, "launch", takes_a_minute)
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: clock_s[0]))
    reporter, said = Reporter(), []
    reporter.say = said.append
    settings = BRIEF | {"device": "local", "prompt": PROMPT, "new_tokens": 40, "launches": 3}
    run = measure(tmp_path, model=models.onnx("noisy", 0.3), reference=models.onnx(), reporter=reporter, **settings)
    assert len(list((run.folder / "logs").iterdir())) == 3 + 2  # the reference's, and one that is fed its tokens
    assert "local: about 2 min for the other 2 launches." in said


def test_replies_to_other_tokens_are_not_compared(ask):
    [result] = ask(models.litertlm(), prompt=PROMPT, reference=models.onnx())  # only the first adds a start token
    assert (result["llm"]["token_agreement"], "not_compared" in codes(result)) == (None, True)


def test_a_reply_of_newlines_is_flagged(ask):
    [result] = ask(models.onnx("stuck", stuck=True), prompt=PROMPT)
    assert result["llm"]["text"] == "\n" * 12
    assert "degenerate_output" in codes(result)


def test_litert_lm_on_an_arm64_phone_gives_numpy_s_tokens(make_rack, tmp_path):
    downloads.fetch("litert-wheel-arm64-v8a", Reporter())
    make_rack(abi="arm64-v8a")
    settings = BRIEF | {"prompt": PROMPT, "backend": "cpu,opencl", "threads": 2, "power_mode": "full", "quick": True}
    cpu, on_gpu = results(measure(tmp_path, model=models.litertlm(), **settings | {"launches": None}))
    assert (cpu["status"], cpu["abi"], cpu["effective"]["threads"]) == ("ok", "arm64-v8a", 2)
    assert cpu["llm"]["tokens"] == models.by_numpy([0, *PROMPT_IDS], 12)
    assert (cpu["llm"]["prompt_tokens"], cpu["llm"]["generated_tokens"]) == (12, 12)
    assert cpu["llm"]["first_token_ms"] > 12_000 / cpu["llm"]["prefill_tokens_per_s"]
    assert (on_gpu["status"], on_gpu["failure"]["cause"], on_gpu["llm"]) == ("failed", "no_opencl", None)


def test_litert_lm_is_fed_the_length_asked_for_and_never_ends_early_in_silence(ask):
    whole, short = ask(models.litertlm(), prompt_tokens=33, sweep="max_num_tokens=256,40")
    assert (whole["status"], whole["llm"]["prompt_tokens"], whole["effective"]["threads"]) == ("ok", 33, 1)
    assert (short["status"], short["llm"]["generated_tokens"]) == ("invalid", 7)
    assert "short_reply" in codes(short)


def test_a_prompt_that_is_much_padded_is_warned_of(ask):
    found = ask(models.litertlm(), prompt_tokens="4,16,17,60", new_tokens=2, repeats=1)
    said = [[it["message"] for it in each["warnings"] if it["code"] == "padded_prompt"] for each in found]
    assert [re.findall(r"of (\d+) tokens to (\d+)", "".join(each)) for each in said] == [
        [("4", "16")], [], [("17", "32")], [],
    ]  # fmt: skip


@pytest.mark.parametrize("length", [250, 300])
def test_litert_lm_refuses_a_prompt_of_the_user_s_that_does_not_fit(ask, length):
    [result] = ask(models.litertlm(), prompt="a" * length)
    assert (result["status"], result["failure"]["cause"]) == ("failed", "bad_shape")
    assert "--new-tokens" in result["failure"]["hint"]


def test_llama_bench_on_a_phone_decodes_at_the_prompt_s_depth_and_never_takes_the_cpu_for_a_gpu(
    rack, llama_bench, tmp_path
):
    linked = re.findall(r"=> (\S+)", subprocess.run(["ldd", llama_bench], capture_output=True, text=True).stdout)
    own = [path for path in linked if Path(path).resolve().is_relative_to(llama_bench.resolve().parents[1])]
    settings = BRIEF | {"prompt_tokens": 16, "backend": "cpu,opencl", "threads": 4, "binary": llama_bench, "lib": own}
    run = measure(tmp_path, model=models.gguf("Q4_0"), **settings)
    cpu, on_gpu = results(run)
    assert (cpu["status"], cpu["program"], cpu["precision"]) == ("ok", "llama-bench", "int4")
    assert (cpu["effective"]["threads"], cpu["effective"]["cores"]) == (1, [1]) and "threads_clamped" in codes(cpu)
    [launch] = (each for each in run.record.launches if each.measurement)
    log = (run.folder / launch.log).read_text()
    prefill, decode = (json.loads(line) for line in log.splitlines() if line.startswith('{"build_commit'))
    assert [[test[f"n_{it}"] for it in ("prompt", "gen", "depth")] for test in (prefill, decode)] == [
        [16, 0, 0],
        [0, 12, 16],
    ]
    for name, test in (("prefill", prefill), ("decode", decode)):
        assert cpu["llm"][f"{name}_tokens_per_s"] == pytest.approx(sum(test["samples_ts"]) / 2, rel=1e-4)
    assert (cpu["llm"]["first_token_ms"], cpu["init_ms"], cpu["llm"]["text"]) == (None, None, None)
    assert (on_gpu["status"], on_gpu["failure"]["cause"]) == ("failed", "no_opencl")


def test_llama_bench_s_flash_attention_is_as_its_label_says(llama_bench, tmp_path):
    settings = BRIEF | {"device": "local", "prompt_tokens": 4, "repeats": 1, "binary": llama_bench}
    sweep = {"sweep": "flash-attn=on,off", "option": "cache-type-v=q8_0"}  # which works only with it
    on, off = results(measure(tmp_path, model=models.gguf(), **settings, **sweep))
    assert (on["status"], off["status"]) == ("ok", "failed")
    assert "requires flash_attn" in off["failure"]["message"]


def test_litert_lm_says_that_speculative_decoding_needs_a_drafter(ask):
    [result] = ask(models.litertlm(), option="speculative_decoding=true")
    assert (result["status"], "drafter" in result["failure"]["hint"]) == ("failed", True)


def test_each_runtime_runs_for_a_duration_side_by_side(ask, llama_bench):
    every = [models.gguf(), models.litertlm(), models.onnx()]
    found = ask(every, prompt_tokens=16, duration=1, warmup=2, repeats=None, compare_models=True, binary=llama_bench)
    assert [(each["status"], each["runtime"]) for each in found] == [
        ("ok", "llama.cpp"),
        ("ok", "litert-lm"),
        ("ok", "onnxruntime"),
    ]
    for result in found:
        assert len(result["warmup_ms"][0]) == 2
        assert result["repeats"] > 1 and result["llm"]["sustained_decode_tokens_per_s"] > 0


def test_litert_lm_on_opencl_is_proved_and_held_to_the_cpu_s_tokens(ask, tmp_path):
    libraries = shutil.copytree(gpu.libraries(), tmp_path / "lib")
    (libraries / "libLiteRt.so").rename(libraries / "liblitert-lm.so")
    on_gpu = {"backend": "opencl", "precision": "fp32", "lib": libraries, "env": gpu.environment()}
    [result] = ask(models.litertlm(), prompt=PROMPT, **on_gpu)
    assert (result["status"], result["effective"]["backend"]) == ("ok", "opencl"), result["failure"]
    assert (result["llm"]["token_agreement"], result["llm"]["tokens"]) == (1, models.by_numpy([0, *PROMPT_IDS], 12))
    [idle] = ask(models.litertlm(), **on_gpu | {"env": gpu.environment("idle")})
    assert (idle["status"], "wrong_output" in codes(idle)) == ("invalid", True)
