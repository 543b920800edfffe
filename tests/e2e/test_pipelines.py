"""`droidbench pipeline`, as users type it: on this computer, on the test phones, and from a wheel."""

import csv
import json
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from droidbench.progress import Reporter
from droidbench.runtimes import samples
from droidbench.runtimes.executables import runner_for
from tests import paddle_engine, pipelines
from tests.support import document, droidbench

ROOT = Path(__file__).parents[2]
QUICK = ("--quick", "--warmup", 1, "--repeats", 2)
IMAGES = [pipelines.noise(1, 40, 50), pipelines.noise(2, 36, 33)]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_tiny(folder, model, *words):
    """Run images through pre-processing, a real runtime and top-k, and check the result by NumPy."""
    images = IMAGES[:1] if model.endswith(".tflite") else IMAGES  # its batch is fixed
    layout = ['{ op = "batch" }', f'{{ op = "model", path = "generated:{model}" }}']
    layout.insert(2 if model.endswith(".tflite") else 0, '{ op = "to-chw" }')
    steps = f"""
        {{ name = "准备 $(reboot)", steps = [
            {{ op = "read", color = "bgr" }},
            {{ op = "crop", width = 32, height = 32, x = 1, y = 2 }},
            {{ op = "resize", short = 32 }},
            {{ op = "normalize", mean = 0.5, std = 0.5 }}] }},
        {{ name = "net", steps = [{", ".join(layout)}] }},
        {{ op = "top-k", k = 4 }},"""
    path = pipelines.write(folder, steps, images).rename("it's 我的 $(pipeline).toml")
    (result,) = document("pipeline", path, *words, *QUICK, "--save-outputs", "--out", "run")["results"]
    assert result["status"] == "ok"
    assert [stage["name"] for stage in result["stages"][:3]] == [path.stem, "准备 $(reboot)", "read"]

    batch = np.stack([image[2:34, 1:33, ::-1] for image in images]).transpose(0, 3, 1, 2) / 127.5 - 1
    scores = samples.expected("tiny.onnx", batch.astype(np.float32)).reshape(len(images), -1)
    classes, best = (np.load(file) for file in sorted(Path("run/outputs", result["id"]).iterdir()))
    np.testing.assert_array_equal(classes, np.argsort(-scores)[:, :4])
    np.testing.assert_allclose(best, np.sort(scores)[:, :-5:-1], rtol=1e-4)
    return result


def own_binary(tool):
    return ["--binary", tool.path, *(word for lib in tool.libs for word in ("--lib", lib))]


@pytest.mark.parametrize(("model", "runtime"), [("tiny.tflite", "litert"), ("tiny.paddle", "paddle-lite")])
def test_other_runtimes_serve_a_pipeline_on_this_computer(tmp_path, model, runtime):
    if runtime == "paddle-lite":
        paddle_engine.wheel_python()
    assert run_tiny(tmp_path, model, "-d", "local")["runtime"] == runtime


def test_onnx_runtime_on_the_phone(rack, tmp_path):
    run_tiny(tmp_path, "tiny.onnx", *own_binary(runner_for("onnxruntime", "host", Reporter())))


def test_an_arm64_phone_needs_no_flag_and_no_ndk(make_rack, tmp_path):
    make_rack(abi="arm64-v8a")
    assert run_tiny(tmp_path, "tiny.tflite")["abi"] == "arm64-v8a"


def test_a_sweep_leaves_tables_that_add_up_and_a_flame_chart():
    words = ("--threads", "1,2", "--launches", 2, "--warmup", 1, "--repeats", 2, "--cooldown", 0)
    results = document("pipeline", "ocr", "-d", "local", *words, "--out", "run")["results"]
    assert [(result["status"], result["model"]) for result in results] == [("ok", "ocr (random weights)")] * 2
    for result in results:
        stages = result["stages"]
        assert [stage["name"] for stage in stages].count("recogniser") == 6
        assert stages[0]["mean_ms"] == pytest.approx(np.mean(result["rounds_ms"]))
        tables = {
            file.stem: list(csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))
            for file in Path("run/stages", result["id"]).iterdir()
        }
        assert [float(row[2]) for row in tables["detail"][1:]] == pytest.approx([s["mean_ms"] for s in stages])
        (recogniser_ms,) = (float(row[2]) for row in tables["summary"] if row[1] == "recogniser")
        assert recogniser_ms == pytest.approx(sum(s["mean_ms"] for s in stages if s["name"] == "recogniser"))
        assert ["detector", "ocr.toml:17"] in tables["locations"]
    assert "recogniser x6" in Path("run/report.html").read_text(encoding="utf-8")
    assert Image.open("run/plots/flame.png").width > 600


def test_a_decode_on_opencl_fails_on_a_phone_that_has_none(rack):
    example = (ROOT / "toolchain/examples/centernet.toml").read_text(encoding="utf-8")
    Path("faces.toml").write_text(example.replace('backend = "cpu"', 'backend = "opencl"'), encoding="utf-8")
    binary = own_binary(runner_for("onnxruntime", "host", Reporter()))
    (result,) = document("pipeline", "faces.toml", *binary, *QUICK, status=1)["results"]
    assert (result["failure"]["cause"], result["latency_ms"]) == ("no_opencl", None)


def test_a_mistake_is_refused_before_a_run_begins(tmp_path):
    path = pipelines.write(tmp_path, '{ op = "read" },\n{ op = "model", path = "generated:tiny.onnx" }')
    said = " ".join(droidbench("pipeline", path.name, "-d", "local", status=2).stderr.split())
    assert "test.toml, line 4" in said
    assert 'Put { op = "batch" } before the model' in said
    assert not Path("results").exists()


def test_any_program_reports_stages_with_the_manuals_lines(rack):
    lines = re.search(r"(?s)```json\n(.*?)```", (ROOT / "docs/timing.md").read_text(encoding="utf-8"))[1]
    Path("app.sh").write_text(f"#!/bin/sh\necho {shlex.quote(lines)}\n", encoding="utf-8")
    words = ("--binary", "app.sh", "--command", "{binary}", "--quick", "--out", "run")
    (result,) = document("run", "app.sh", *words)["results"]
    assert [(s["name"], s["level"], s["mean_ms"]) for s in result["stages"]] == [("frame", 1, 9), ("resize", 2, 1.5)]
    assert ",Other,7.5" in Path("run/stages", result["id"], "summary.csv").read_text(encoding="utf-8")


def test_the_examples_run_from_a_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert {path.stem for path in site.glob("droidbench/toolchain/examples/*")} == {"classifier", "ocr", "centernet"}
    found = document("pipeline", "centernet", "-d", "local", *QUICK, "--out", "run", env={"PYTHONPATH": str(site)})
    assert found["results"][0]["status"] == "ok"
    (model,) = json.loads(Path("run/run.json").read_bytes())["models"]
    assert Path(model["path"]).is_relative_to(site)
