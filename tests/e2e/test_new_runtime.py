"""A runtime that the product has never heard of gets all that the others get."""

import ast
import re
from pathlib import Path

import droidbench
from droidbench.record.backends import BACKENDS, CPU
from droidbench.runtimes.table import RUNTIMES, formats
from tests.sweeps import measure, results, resume
from tests.toy import toy_model

SETTINGS = {"device": "local", "launches": 3, "repeats": 2, "cooldown": 0, "rank_by": "joules"}


def test_it_is_swept_ranked_by_its_own_metric_and_resumed(toy, tmp_path):
    run = measure(tmp_path, model=toy_model(tmp_path), backend="cpu,dsp,opencl", **SETTINGS)
    journal = run.folder / "launches.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-2]))
    resumed = resume(run.folder)
    found = {each["backend"]: each for each in results(resumed)}
    assert [(found[name]["launches"], found[name]["latency_ms"]) for name in ("cpu", "dsp")] == [(3, 1), (3, 2)]
    assert [round(found[name]["score"], 6) for name in ("cpu", "dsp")] == [4, 2]
    assert resumed.to_dict()["rankings"][0]["best"] == found["dsp"]["id"]
    assert found["opencl"]["status"] == "skipped"


def test_it_is_gated_by_its_own_metric(toy, tmp_path):
    light, heavy = toy_model(tmp_path, "light", 4), toy_model(tmp_path, "heavy", 6)
    settings = {**SETTINGS, "backend": "dsp", "fail_slower": "10%"}
    assert measure(tmp_path, model=heavy, baseline=light, **settings).exit_status == 3
    assert measure(tmp_path, model=light, baseline=heavy, **settings).exit_status == 0


def test_the_general_layers_know_no_runtime_or_accelerator_by_name():
    names = {*RUNTIMES, *formats(), *BACKENDS, "benchmark_bin", "nnapi", "qnn", "vulkan", "xnnpack"} - {CPU.name}
    constants = {re.sub(r"\W", "_", name).upper() for name in names}
    found = []
    for layer in ("plan", "prepare", "session", "analysis"):
        for file in (Path(droidbench.__file__).parent / layer).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                is_literal = isinstance(node, ast.Constant) and node.value in names
                if is_literal or (isinstance(node, ast.Name) and node.id in constants):
                    found.append(f"{file.name}:{node.lineno}")
    assert not found
