"""What no build of llama.cpp here can show: its Android archives, and a GPU."""

import json
import tarfile
from dataclasses import replace

import pytest

from droidbench.errors import Failed, Unavailable
from droidbench.programs.base import Job, Output
from droidbench.programs.stock.llama_bench import LlamaBench
from droidbench.progress import Reporter
from droidbench.record.backends import CPU, OPENCL
from droidbench.record.plan import Configuration
from droidbench.runtimes.executables import stock_build
from droidbench.runtimes.models import read_model
from tests.llm import models

ON_THE_GPU = "load_tensors: offloaded {}/17 layers to GPU\nload_tensors:       OpenCL model buffer size = 500 MiB\n"


def read(stderr, tests=((16, 0, 0), (0, 8, 16)), duration_s=None, **options):
    asked = Configuration(backend="opencl", threads=4, prompt_tokens=16, new_tokens=8, options=options)
    job = Job(
        configuration=asked, info=read_model(models.gguf()), binary="b", model="m", scratch="s", warmup=0, repeats=1
    )
    job = replace(job, duration_s=duration_s)
    usual = {"build_commit": "abc", "gpu_info": "Adreno", "backends": "OpenCL", "devices": "GPUOpenCL"}
    usual["flash_attn"] = False
    counts = (dict(zip(("n_prompt", "n_gen", "n_depth"), test, strict=True)) for test in tests)
    times = ({"samples_ns": [400_000_000], "test_time": f"2026-01-01T00:00:{5 * n:02}Z"} for n in range(len(tests)))
    stdout = "".join(json.dumps(usual | each | time) + "\n" for each, time in zip(counts, times, strict=True))
    stdout += "time-is-up\n" * bool(duration_s)
    return LlamaBench().read(Output(stdout=stdout, stderr=stderr, exit_status=0), job)


@pytest.mark.parametrize(
    ("stderr", "backend", "warnings"),
    [
        (ON_THE_GPU.format(17), "opencl", []),
        (ON_THE_GPU.format(9), "opencl", ["partial_fallback"]),
        (ON_THE_GPU.format(17).replace("OpenCL", "CPU"), "cpu", []),
        ("", "cpu", []),
    ],
)
def test_a_gpu_is_proved_by_the_weights_that_were_put_on_it(stderr, backend, warnings):
    measurement = read(stderr)
    assert (measurement.effective.backend, [each.code for each in measurement.notices]) == (backend, warnings)
    assert measurement.metrics == {"prefill_tokens_per_s": (40,), "decode_tokens_per_s": (20,)}


def test_a_reply_of_eight_tokens_takes_the_prefill_and_seven_steps_as_in_the_plain_loop():
    assert read("").rounds_ms == (400 + 7 * 50,)


def test_a_build_that_has_no_automatic_flash_attention_gives_no_result_under_that_label():
    with pytest.raises(Failed, match="takes flash-attn=auto for off"):
        read("", **{"flash-attn": "auto"})


def test_a_long_run_dates_each_decode_rate_by_the_test_that_gave_it():
    cycle = ((16, 0, 16), (0, 8, 16), (16, 0, 0), (0, 8, 0))
    assert read("", tests=(cycle * 2)[:-1], duration_s=20).starts_s == (5, 25)


@pytest.mark.parametrize(
    ("stderr", "cause"),
    [
        ("", "no_result"),
        ("llama_model_load: error loading model: unknown model architecture: 'new'", "model_version"),
        ("ggml_backend_cpu_buffer_type_alloc_buffer: failed to allocate buffer of size 9", "out_of_memory"),
    ],
)
def test_a_reply_from_an_empty_cache_is_no_result(stderr, cause):
    with pytest.raises(Failed) as caught:
        read(stderr, tests=((16, 0, 0), (0, 8, 0)))
    assert caught.value.cause == cause


@pytest.mark.parametrize(
    ("backend", "entry", "folders"),
    [(CPU, "llama-cpp-arm64-v8a", ("", "")), (OPENCL, "llama-cpp-opencl-arm64-v8a", ("bin/", "lib/"))],
)
def test_an_archive_gives_the_program_with_its_own_libraries(backend, entry, folders, tmp_path, monkeypatch):
    own = ["libggml-cpu-android_armv8.2_1.so", "libllama-bench-impl.so", "libllama.so"]
    others = ["libggml-htp-v79.so", "libllama-server-impl.so", "libmtmd.so"]
    with tarfile.open(tmp_path / "llama.tar.gz", "w:gz") as archive:
        for name in (f"{folders[0]}llama-bench", *(folders[1] + each for each in own + others)):
            archive.addfile(tarfile.TarInfo(f"llama-b1/{name}"))
    (tmp_path / "manifest.toml").write_text(f'{entry} = "llama.tar.gz"\n')
    monkeypatch.setenv("DROIDBENCH_MANIFEST", str(tmp_path / "manifest.toml"))
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))
    build = stock_build(LlamaBench(), "arm64-v8a", Reporter(yes=True), backend=backend)
    assert (build.path.name, [each.name for each in build.libs]) == ("llama-bench", own)
    with pytest.raises(Unavailable, match="--binary"):
        stock_build(LlamaBench(), "armeabi-v7a", Reporter(), backend=backend)
