"""Each `$ droidbench` in dry_runs/ is run with `--dry-run --json` on a Snapdragon 870, and prints what stands below it.

There, `...` stands for any text within a line, and #1 for the first folder that is named after its content.
After a change that is meant, `DROIDBENCH_TEST_REWRITE=1 pytest tests/surface` rewrites what differs: read the diff.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import need
from tests.surface import models

HERE = Path(__file__).parent
PROGRAMS = ("runner", "bench", "benchmark_bin")
UNREAD = ("net.param", "net.mnn", "net.bin", "libonnxruntime.so", "libLiteRt.so", "libMNN.so", "old/libonnxruntime.so")


@pytest.fixture(scope="module")
def phone():
    try:
        from tests.testphone.rack import Rack, supported
    except (ImportError, OSError, TypeError):
        supported = bool
    need(supported(), "Debian 12 on x86-64, for the test phone")
    with Rack(abi="arm64-v8a", character="snapdragon-870") as rack:
        yield rack


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """What the commands name. Nothing is launched, so a script stands for each program and text for each library."""
    folder = tmp_path_factory.mktemp("surface") / "models"  # its name is in the ids of two models with one name
    graph, weights = models.paddle()
    files = {name: f"#!/bin/sh\n# {name}\n".encode() for name in (*PROGRAMS, *UNREAD)}
    files |= {"net.onnx": models.onnx(), "fixed.onnx": models.onnx(1), "old/net.onnx": models.onnx(operator="Abs")}
    files |= {"net.tflite": models.tflite(), "net/inference.pdmodel": graph, "net/inference.pdiparams": weights}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    np.save(folder / "x.npy", np.ones((1, 3, 8, 8), np.float32))
    shutil.copytree(HERE / "plans", folder, dirs_exist_ok=True)
    return folder


def transcripts():
    for file in sorted(HERE.glob("dry_runs/*.txt")):
        blocks = re.findall(r"^\$ droidbench .*\n(?:.+\n)*", file.read_text(encoding="utf-8"), re.MULTILINE)
        assert blocks, file
        yield from (pytest.param(file, block, id=f"{file.stem}-{number}") for number, block in enumerate(blocks, 1))


def described(done, serial):
    if not done.stdout:
        return [f"exit {done.returncode}", *done.stderr.splitlines()]
    document = json.loads(done.stdout)
    assert (document["format"], done.returncode) == (1, int(bool(document["failed"])))
    lines = []
    for each in document["launches"]:
        where = "" if each["device_id"] == serial else f" on {each['device_id']}"
        lines += [f"{each['purpose']} {each['block']} {each['result_id']}{where}", f"    {each['command']}"]
    lines += [f"skipped {each['result_id']}: {each['reason']}" for each in document["skipped"]]
    for each in document["failed"]:
        lines.append("failed {}: {cause}: {message} {hint}".format(each["result_id"], **each["failure"]))
    return lines


def normalised(lines, folder, serial):
    text = "\n".join(lines).replace(f"{folder}/", "").replace(str(folder), ".").replace(serial, "PHONE")
    text = re.sub(r"/data/local/tmp/droidbench/(files/)?|/[^ =:]*/droidbench-[0-9a-f]{12}/files/", "", text)
    text = re.sub(r"(?<=[ =])/(?!bin/)[^ :]*/", "HOST/", text)  # builds and packages, wherever they are installed
    seen = {}
    return re.sub(r"\b[0-9a-f]{18,}\b", lambda hash: f"#{seen.setdefault(hash[0], len(seen) + 1)}", text).splitlines()


def with_wildcards(lines, expected):
    """The lines, with those that fit their pattern replaced by it, so that a difference shows alone."""
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in expected if "..." in line}
    return [next((each for each in patterns if re.fullmatch(patterns[each], line)), line) for line in lines]


@pytest.mark.parametrize(("file", "block"), list(transcripts()))
def test_a_dry_run_prints_what_it_did(command, phone, folder, monkeypatch, file, block):
    monkeypatch.chdir(folder)
    for name, value in phone.env.items():
        monkeypatch.setenv(name, value)
    typed, *expected = block.splitlines()
    done, [serial] = command(*shlex.split(typed)[2:], "--dry-run", "--json"), phone.serials
    printed = with_wildcards(normalised(described(done, serial), folder, serial), expected)
    if os.environ.get("DROIDBENCH_TEST_REWRITE") and printed != expected:
        rewritten = file.read_text(encoding="utf-8").replace(block, "\n".join([typed, *printed, ""]))
        file.write_text(rewritten, encoding="utf-8")
    assert printed == expected, typed
    assert not (folder / "results").exists()
