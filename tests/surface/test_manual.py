"""Each command in the manual. One that needs no phone is run, and any other is taken as far as its plan."""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from droidbench import api
from droidbench.cli.main import app
from droidbench.runtimes import samples
from droidbench.session import resumption, sweep
from tests.programs import samples as logs
from tests.sweeps import measure

ROOT = Path(__file__).parents[2]
TIMING = ("run", "profile", "pipeline", "llm")
ELSEWHERE = ("devices", "doctor", "toolchain fetch", "toolchain build")  # they need a phone, or a vendor's files


def block(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))[1]


def documented():
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))):
        for lines in re.findall(r"(?s)```sh\n(.*?)```", page.read_text("utf-8")):
            for typed in re.findall(r"(?m)(?:^|\| )droidbench (.*?)(?: \| .*)?$", lines.replace("\\\n", "")):
                yield pytest.param(shlex.split(typed, comments=True), id=f"{page.stem}: {typed[:50]}")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """What a reader has by then: a model, old logs, a plan, and some nights' runs."""
    folder = tmp_path_factory.mktemp("desk")
    shutil.copy(samples.model("tiny.onnx"), folder / "net.onnx")
    files = {"cpu.log": logs.BENCHMARK_BIN, "times.csv": logs.COLUMN_CSV, "app.log": "took 9.5 ms\n" * 5}
    for name, text in (files | {"sweep.toml": block("plans.md", "toml")}).items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "results").mkdir()
    for name in ("main", "b", "c", "d"):
        run = measure(folder, model=folder / "net.onnx", device="local", launches=3, repeats=3, cooldown=0)
        run.folder.rename(folder / "results" / name)
    return folder


class Planned(BaseException):
    pass


@pytest.mark.parametrize("words", list(documented()))
def test_a_documented_command_works(words, command, desk, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    if " ".join(words).startswith(ELSEWHERE):
        group = typer.main.get_command(app)
        while hasattr(group, "resolve_command"):
            name, group, words = group.resolve_command(group.context_class(group), words)
        assert group.make_context(name, words).params
    elif words[0] in TIMING and "local" not in words:

        def stop(*_):
            raise Planned

        for module, name in ((sweep, "start"), (resumption, "resume"), (api, "get_ready")):
            monkeypatch.setattr(module, name, stop)
        with contextlib.suppress(Planned):
            pytest.fail(command(*words).stderr)
    else:
        (tmp_path / "logcat").write_text(logs.BENCHMARK_MODEL, encoding="utf-8")
        with (tmp_path / "logcat").open(encoding="utf-8") as piped:
            monkeypatch.setattr("sys.stdin", piped)
            done = command(*words)
        is_a_gate = "--fail-slower" in words  # whose outcome is this computer's noise
        assert done.returncode in ((0, 3, 4) if is_a_gate else (0,)), done.stderr
        assert done.stdout or done.stderr
