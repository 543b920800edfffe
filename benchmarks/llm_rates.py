"""droidbench's prefill and decode rates against llama-bench typed by hand, and against LiteRT-LM's Python API.

It generates its models, or takes yours: python -m benchmarks.llm_rates [MODEL.gguf] [MODEL.litertlm]
"""

import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from scipy import stats

import droidbench
from benchmarks.figure import Figure, show
from droidbench.provision import cache, manifest
from droidbench.workloads.generation import prompts

FEWEST_PAIRS, MOST_PAIRS = 20, 160
PROMPT, NEW, WIDTH = 64, 32, 2048
Rates = Sequence[float]  # prefill, then decode
_PYTHON = """
import json, sys, litert_lm
model, prompt, fed, new = sys.argv[1:]
info = litert_lm.Benchmark(
    model, litert_lm.Backend.CPU(thread_count=1), prefill_tokens=int(fed), decode_tokens=int(new),
    cache_dir=":nocache", prompt=prompt,
).run()
print(json.dumps([info.last_prefill_tokens_per_second, info.last_decode_tokens_per_second]))
"""


def _printed(*words: object, **env: str) -> str:
    argv = list(map(str, words))
    return subprocess.check_output(argv, env=os.environ | env, stderr=subprocess.DEVNULL, encoding="utf-8")


def _by_llama_bench(model: Path) -> Rates:
    tests = (("-p", PROMPT, "-n", 0), ("-p", 0, "-n", NEW, "-d", PROMPT))
    usual = ("llama-bench", "-m", model, "-t", 1, "-r", 1, "-o", "jsonl")
    return [json.loads(_printed(*usual, *test))["avg_ts"] for test in tests]


def _by_python(model: Path) -> Rates:
    entry = manifest.lookup("litert-lm-host")
    wheel = f"{entry.wheel}=={entry.version}"

    def install(folder: Path) -> None:
        _printed(sys.executable, "-m", "pip", "install", "--target", folder, wheel)

    package, prompt = cache.cached("generated", "litert-lm-api", wheel, install), prompts.text(None, PROMPT)
    rates: Rates = json.loads(
        _printed(sys.executable, "-c", _PYTHON, model, prompt, PROMPT, NEW, PYTHONPATH=str(package))
    )
    return rates


def _by_droidbench(model: Path) -> Rates:
    """The Python API times a process's first request, so this does too."""
    with tempfile.TemporaryDirectory() as folder:
        run = droidbench.llm(
            model, device="local", threads=1, power_mode="no-bind", prompt_tokens=PROMPT, new_tokens=NEW, repeats=1,
            warmup=0 if model.suffix == ".litertlm" else None, quick=True, quiet=True, yes=True,
            out=Path(folder, "run"),
        )  # fmt: skip
        made = run.to_dict()["results"][0]["llm"]
    return made["prefill_tokens_per_s"], made["decode_tokens_per_s"]


def _median(ratios: Sequence[float]) -> tuple[float, float, float]:
    """With its 95% interval on either side."""
    ordered, outside = sorted(ratios), int(stats.binom.ppf(0.025, len(ratios), 0.5))
    return ordered[outside - 1], statistics.median(ordered), ordered[-outside]


def _figures(model: Path, against: str, theirs: Callable[[Path], Rates]) -> list[Figure]:
    """A busy machine takes more pairs, until 3% can be told from its noise."""
    pairs: list[list[Rates]] = []
    while len(pairs) < MOST_PAIRS:
        for order in (1, -1) * (FEWEST_PAIRS // 2):  # each goes first in turn, so that drift cancels
            pairs.append([measure(model) for measure in (_by_droidbench, theirs)[::order]][::order])
        medians = [_median([ours[part] / other[part] for ours, other in pairs]) for part in (0, 1)]
        if all(high / low < 1.04 for low, _, high in medians):
            break
    return [
        Figure(
            f"{name} of {model.name}",
            against,
            max(ratio, 1 / ratio),
            1.03,
            f"the median of {len(pairs)} pairs is {ratio:.3f}x, and its 95% interval {low:.3f} to {high:.3f}",
        )
        for name, (low, ratio, high) in zip(("prefill", "decode"), medians, strict=True)
    ]


def measure(given: Sequence[Path] = ()) -> list[Figure]:
    if not shutil.which("llama-bench"):
        sys.exit("llm_rates needs llama.cpp's llama-bench on the PATH.")
    models = importlib.import_module("tests.llm.models")
    sides = {".gguf": ("llama-bench", _by_llama_bench), ".litertlm": ("LiteRT-LM's Python API", _by_python)}
    chosen = given or (models.gguf("Q4_0", WIDTH), models.litertlm(WIDTH))
    return [figure for model in chosen for figure in _figures(model, *sides[model.suffix])]


if __name__ == "__main__":
    raise SystemExit(not show(measure(list(map(Path, sys.argv[1:])))))
