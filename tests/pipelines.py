"""Describe, pack and run pipelines in tests; and NumPy's answer to each step."""

import json
import os
import shutil
import subprocess

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from droidbench.progress import Reporter
from droidbench.provision.cache import cached
from droidbench.provision.hashes import sha256
from droidbench.runtimes.formats import as_given
from droidbench.runtimes.onnxruntime.sample import OnnxGraph
from droidbench.shipped import shipped
from droidbench.workloads.pipeline.pack import describe, pack
from tests.support import need

SOURCES = shipped("toolchain") / "runner"
_FOLDERS = ("core", "backends", "workloads", "engines/empty")


def sanitised_runner():
    """The runner under ASan and UBSan, with the engine whose outputs are its inputs."""
    need(shutil.which("clang"), "clang")
    files = sorted(file for folder in _FOLDERS for file in (SOURCES / folder).rglob("*.c"))
    flags = ["-std=gnu11", "-O1", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
    flags += ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-gline-tables-only"]

    def build(folder):
        command = ["clang", *flags, "-I", SOURCES, *files, "-ldl", "-o", folder / "runner"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        need("libclang_rt" not in done.stderr, "clang's sanitizer libraries")
        assert done.returncode == 0, done.stderr

    headers = sorted(file for folder in _FOLDERS for file in (SOURCES / folder).rglob("*.h"))
    return cached("runners", "sanitised-pipelines", (flags, list(map(sha256, files + headers))), build) / "runner"


def noise(seed, height, width):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)


def write(folder, steps, images=()):
    """A description of these inline steps. The first is on line 3, if they are given one to a line."""
    names = [f"image{index}.png" for index in range(len(images))]
    for name, pixels in zip(names, images, strict=True):
        Image.fromarray(pixels).save(folder / name, compress_level=0)
    path = folder / "test.toml"
    path.write_text(
        f"image = {json.dumps(names or 'generated:8x6')}\nsteps = [\n{steps.strip()}\n]\n", encoding="utf-8"
    )
    return path


def echo_model(path, **inputs):
    """A model that gives each input back, as NAME_out. An input is a shape and a type."""
    graph, shapes, dtypes = OnnxGraph(), {}, {}
    for name, (shape, dtype) in inputs.items():
        output = graph.node("Identity", graph.input(name, shape, dtype), name=f"{name}_out")
        shapes[output], dtypes[output] = shape, dtype
    return graph.save(path, shapes, dtypes)


def packed(description):
    return pack(describe(str(description), Reporter()), lambda model, _: as_given(model))


def launch(runner, folder, scratch, *words, env=None):
    """Run the runner on a packed folder. Return its exit status and its lines."""
    done = subprocess.run(
        [runner, "--pipeline", folder, "--warmup", "1", "--repeats", "2", "--save-outputs", *words],
        cwd=scratch,
        env={**os.environ, "ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99", **(env or {})},
        capture_output=True,
        timeout=120,
    )
    assert done.returncode in (0, 1, 2), done.stderr.decode(errors="replace")
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def outputs(lines, scratch):
    assert lines[-1]["type"] == "end", lines[-1]
    return {
        line["name"]: np.fromfile(scratch / line["file"], line["dtype"]).reshape(line["shape"])
        for line in lines
        if line["type"] == "output"
    }


def resize(pixels, height, width):
    """Bilinear, with the pixels' centres aligned, and not rounded."""
    result = pixels.astype(float)
    for axis, size in enumerate((height, width)):
        length = result.shape[axis]
        at = np.clip((np.arange(size) + 0.5) * length / size - 0.5, 0, length - 1)
        weight = (at % 1).reshape([-1 if other == axis else 1 for other in range(3)])
        before, after = (result.take(edge(at).astype(int), axis) for edge in (np.floor, np.ceil))
        result = before * (1 - weight) + after * weight
    return result


def ctc(scores, blank):
    """Each row's labels, and their mean score."""
    found = []
    for row in scores:
        best = row.argmax(axis=1)
        kept = (best != blank) & (np.diff(best, prepend=-1) != 0)
        found.append((best[kept].tolist(), row.max(axis=1)[kept].mean() if kept.any() else 0))
    return found


def centernet(heat, offsets, sizes, landmarks=None, threshold=0.3, stride=4):
    """Each image's detections, best first: left, top, right, bottom, score, class, then the landmarks."""
    scores = 1 / (1 + np.exp(-heat.astype(float)))
    padded = np.pad(scores, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-1)
    peaks = (scores > threshold) & (scores == sliding_window_view(padded, (3, 3), axis=(2, 3)).max(axis=(4, 5)))
    found = []
    for n in range(len(heat)):
        c, y, x = np.nonzero(peaks[n])
        centre, half = np.stack([x, y], axis=1) + offsets[n, :, y, x], sizes[n, :, y, x] / 2
        low, high = (centre - half) * stride, (centre + half) * stride
        columns = [low, high, scores[n, c, y, x], c]
        if landmarks is not None:
            points = landmarks.shape[1] // 2
            columns.append(np.tile(low, points) + landmarks[n, :, y, x] * np.tile(high - low, points))
        found.append(np.column_stack(columns)[np.argsort(-scores[n, c, y, x], kind="stable")])
    return found
