"""Importing language models' logs."""

import json
import shutil
import subprocess

import pytest

from droidbench.errors import UsageError
from droidbench.importing.importer import import_logs
from droidbench.results import load
from tests.llm import models
from tests.support import need
from tests.sweeps import codes, results

FIGURES = ("prompt_tokens", "generated_tokens", "first_token_ms", "prefill_tokens_per_s", "decode_tokens_per_s")
TABLE = """\
| model     |     size | params | backend | ngl | fa |        test |           t/s |
| --------- | -------: | -----: | ------- | --: | -: | ----------: | ------------: |
| wee 1B Q4 | 600.0 MiB | 1.00 B | OpenCL |  99 |  1 |       pp256 | 128.00 ± 0.06 |
| wee 1B Q4 | 600.0 MiB | 1.00 B | OpenCL |   0 |  1 | tg64 @ d256 |  20.00 ± 0.01 |
| wee 1B Q4 | 600.0 MiB | 1.00 B | OpenCL |   0 |  0 |  pp256+tg64 |  64.00 ± 0.01 |
"""
MNN = """\
| model | modelSize | backend | threads | llm_demo | speed(tok/s) | loadingTime(s) |
| ----- | --------: | ------- | ------: | -------- | -----------: | -------------: |
| wee | 300.00 MiB | CPU | 4 | prompt=64<br>decode=32 | 200.00 ± 1.00<br>40.00 ± 0.10 | 1.50 ± 0.01 |
"""
LLAMA = """\
llama_model_loader: loaded meta data with 9 key-value pairs and 9 tensors from /sdcard/wee.gguf (version GGUF V3)
common_perf_print:    sampling time =      10.00 ms /    50 runs   (    0.20 ms per token,  5000.00 tokens per second)
common_perf_print:        load time =     900.00 ms
common_perf_print: prompt eval time =     100.00 ms /    10 tokens (   10.00 ms per token,   100.00 tokens per second)
common_perf_print:        eval time =    2000.00 ms /    40 runs   (   50.00 ms per token,    20.00 tokens per second)
"""
LITERT_LM = """\
I0000 litert_lm_lib.cc:1] executor_settings: backend: NPU
INFO: Created TensorFlow Lite XNNPACK delegate for CPU.
BenchmarkInfo:
    - Init Total: 700.00 ms
    Prefill Turn 1: Processed 30 tokens in 300ms duration.
      Prefill Speed: 100.00 tokens/sec.
    Decode Turn 1: Processed 50 tokens in 5s duration.
      Decode Speed: 10.00 tokens/sec.
"""
EXECUTORCH = (
    'PyTorchObserver {"prompt_tokens":8,"generated_tokens":30,"model_load_start_ms":1000,"model_load_end_ms":1500,'
    '"inference_start_ms":2000,"prompt_eval_end_ms":2200,"first_token_ms":2210,"inference_end_ms":3700}\n'
)


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (log := tmp_path / "a.log").write_text(text, encoding="utf-8")
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        return results(load(import_logs([log], out=tmp_path / "run", **settings)))

    return read


def figures(result):
    return tuple(result["llm"][name] for name in FIGURES)


def test_each_test_of_a_table_is_a_result_and_a_blend_gives_no_rate(read):
    prefill, decode, blend = read(TABLE)
    assert (figures(prefill), prefill["latency_ms"]) == ((256, None, None, 128, None), 2000)
    assert (figures(decode), decode["backend"]) == ((256, 64, None, None, 20), "cpu")
    assert (figures(blend), blend["latency_ms"]) == ((256, 64, None, None, None), 5000)
    assert (prefill["backend"], codes(prefill)) == ("opencl", {"backend_unproven"})
    assert (blend["options"], codes(blend)) == ({"ngl": "0", "fa": "0"}, {"blended_rate"})


def test_a_reply_alone_is_not_ranked_against_a_whole_request(tmp_path):
    (log := tmp_path / "a.log").write_text(TABLE, encoding="utf-8")
    rankings = load(import_logs([log], out=tmp_path / "run")).analysis.rankings
    assert [[each.timing.latency_ms for each in ranking.results] for ranking in rankings] == [[2000], [3200], [5000]]
    assert rankings[1].title == "wee 1B Q4 256 in, 64 out, reply alone"


@pytest.mark.parametrize(
    ("text", "expected", "init_ms"),
    [
        (MNN, (64, 32, None, 200, 40), 1500),
        (LLAMA, (10, 40, None, 100, 20), 900),
        ("[ Prompt: 90.5 t/s | Generation: 30.1 t/s ]\n", (None, None, None, 90.5, 30.1), None),
        (LITERT_LM.replace("NPU", "CPU"), (30, 50, None, 100, 10), 700),
        (EXECUTORCH, (8, 30, 210, 40, 20), 500),
    ],
)
@pytest.mark.parametrize("prefix", ["", "01-02 03:04:05.678  1234  1234 I llm     : "])
def test_a_turn_gives_its_figures(read, text, expected, init_ms, prefix):
    [result] = read("".join(f"{prefix}{line}\r\n" for line in text.splitlines()))
    assert (result["status"], figures(result), result["init_ms"]) == ("ok", expected, init_ms)


def test_a_csv_that_went_through_a_spreadsheet_gives_its_rates_or_none(read):
    rows = [
        "Avg Ts;N Prompt;N Gen;Avg Ns;Build Commit;Build Number;Backends",
        "128,5;256.0;0;1992217899;abc;7000;CPU",
        "1.280;256;0;200000000;abc;7000;CPU",
        "1408,5;512;0;2192217899;Total;14000;",
        "",
    ]
    sound, ambiguous = read("\n".join(rows))
    assert (figures(sound), ambiguous["status"]) == ((256, None, None, 128.5, None), "failed")


def test_litert_lm_s_npu_on_the_cpu_is_invalid(read):
    [result] = read(LITERT_LM)
    assert (result["status"], result["backend"], result["effective"]["backend"]) == ("invalid", "npu", "cpu")


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(TABLE.splitlines()[:2]),
        TABLE[: TABLE.index("128.00") + 2],
        LLAMA[: LLAMA.index("common_perf_print: prompt")],
        LITERT_LM[: LITERT_LM.index("    Prefill Turn")] + "  Prefill Turns (Total 0 turns):\n",
        EXECUTORCH[:-40],
        '{"build_commit": "abc", "n_prompt": 8, "n_gen": 0, "avg_ts": 12',
    ],
)
def test_a_log_with_no_completed_turn_is_no_result(read, text):
    [result] = read(text)
    assert (result["status"], result["failure"]["cause"], result["llm"]) == ("failed", "no_result", None)


@pytest.mark.parametrize("form", ["md", "csv", "json", "jsonl"])
def test_each_form_of_the_real_llama_bench_gives_what_it_says_in_json(read, form, monkeypatch):
    monkeypatch.setenv("VK_LOADER_DRIVERS_DISABLE", "*")  # or it names Vulkan wherever the machine has a driver
    need(shutil.which("llama-bench"), "llama.cpp's llama-bench on the PATH")
    words = ["llama-bench", "-m", models.gguf(), *"-p 8 -n 4 -t 1 -r 1 -ngl 99 -oe jsonl -o".split(), form]  # noqa: SIM905
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=True)
    stated = [json.loads(line)["avg_ts"] for line in done.stderr.splitlines() if line.startswith("{")]
    prefill, decode = read(done.stdout)
    assert figures(prefill) == (8, None, None, pytest.approx(stated[0], abs=0.01), None)
    assert figures(decode) == (None, 4, None, None, pytest.approx(stated[1], abs=0.01))
    assert (decode["backend"], decode["threads"], decode["warnings"]) == ("cpu", 1, [])
    if form == "csv":
        with pytest.raises(UsageError, match="pool prefill with decode"):
            read(done.stdout, column="avg_ns")


def test_published_logs_give_their_recorded_values(shared_logs, read):
    logs = sorted(shared_logs.with_name("llm-logs").glob("*/*.log"))
    assert logs
    for log in logs:
        expected = json.loads(log.with_suffix(".json").read_text(encoding="utf-8"))["expect"]["results"]
        for values, result in zip(expected, read(log.read_text(encoding="utf-8")), strict=True):
            stated = result | result["llm"]
            values |= {"backend": values["backend"].lower()} if "backend" in values else {}
            assert {key: stated[key] for key in values} == pytest.approx(values), log
