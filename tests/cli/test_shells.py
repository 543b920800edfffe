"""What lies between a user's shell and the commands: pipes, encodings, and Windows' lack of wildcards."""

import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from droidbench import api, paths
from droidbench.cli.main import app
from droidbench.errors import UsageError
from tests.support import droidbench
from tests.sweeps import flags, scripted

COMMAND = [sys.executable, "-m", "droidbench"]


def sweep(tmp_path):
    settings = {**scripted(tmp_path), "device": "local", "launches": 2, "cooldown": 0, "out": tmp_path / "run"}
    return [*COMMAND, "run", *flags(settings)]


def assert_is_whole(folder):
    launches = [json.loads(line) for line in (folder / "launches.jsonl").read_text(encoding="utf-8").splitlines()]
    assert sum(launch["purpose"] == "timed" for launch in launches) == 2
    assert (folder / "report.html").exists()


@pytest.fixture
def unread():
    """A pipe whose reader has gone, as `head` goes."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_run_outlives_the_reader_of_both_its_streams(tmp_path, unread):
    assert subprocess.run(sweep(tmp_path), stdout=unread, stderr=unread).returncode == 0
    assert_is_whole(tmp_path / "run")

    for form in ([], ["--json"]):
        shown = subprocess.run([*COMMAND, "show", tmp_path / "run", *form], stdout=unread, stderr=subprocess.PIPE)
        assert (shown.returncode, b"Error" in shown.stderr) == (0, False)


def test_a_run_needs_no_streams_at_all(tmp_path):
    assert subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *sweep(tmp_path), "--json"]).returncode == 0
    assert_is_whole(tmp_path / "run")


def test_an_error_keeps_its_status_when_nobody_reads_it(tmp_path, unread):
    assert subprocess.run([*COMMAND, "show", tmp_path / "absent"], stdout=unread, stderr=unread).returncode == 2


@pytest.mark.skipif(not os.path.lexists("/dev/full"), reason="needs a file that is always full")
def test_output_that_a_full_disk_loses_is_an_error():
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode
    assert done.stderr.startswith("error: No space left on device.")
    assert "Traceback" not in done.stderr


def test_redirected_output_is_utf_8_whatever_the_locale(tmp_path):
    (tmp_path / "mine.toml").write_text('"模型" = "x"', encoding="utf-8")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "", "DROIDBENCH_MANIFEST": str(tmp_path / "mine.toml")}
    assert "模型" in droidbench("toolchain", "list", env=env, status=2).stderr


def test_on_windows_wildcards_are_expanded_in_paths_and_nowhere_else(tmp_path, monkeypatch):
    def start(kind, models, settings):
        raise UsageError(json.dumps([models, settings]))

    for name in ("b [1].onnx", "a [1].onnx", "libc.so", "P=x", "old.nb"):
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(paths, "WINDOWS", True)
    monkeypatch.setattr(api, "start", start)
    words = ["--quick", "* [1].onnx", "none*", "--lib", "lib?.so", "--baseline", "o*", "--env", "P=*", "--command", "*"]
    models, settings = json.loads(CliRunner().invoke(app, ["run", *words]).exception.message)
    assert models == ["a [1].onnx", "b [1].onnx", "none*"]
    assert settings == {"quick": True, "lib": ["libc.so"], "baseline": "old.nb", "env": ["P=*"], "command": "*"}


def test_where_the_demo_cannot_run_it_refuses_before_it_says_or_makes_anything(tmp_path):
    env = {"PATH": str(tmp_path), "DROIDBENCH_CACHE": str(tmp_path / "cache")}
    assert droidbench("demo", env=env, status=2, cwd=tmp_path).stderr.startswith("error: The demo times this computer")
    assert not list(tmp_path.iterdir())
