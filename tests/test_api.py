"""The public API, the command's surface, and the manual's examples."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import droidbench
from droidbench.cli.main import COMMANDS
from droidbench.plan.plans import make_plan
from droidbench.runtimes import samples
from tests import support

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_manual_s_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(samples.model("tiny.onnx"), "model.onnx")
    exec(example("api.md", "python"), names := {})
    assert len(names["measured"]) == 2 * 3 * 20 and (tmp_path / "threads.png").exists()
    assert names["again"].to_dict() == names["run"].to_dict()
    assert (
        " ".join(names["run"].record.header.command)
        == "droidbench run model.onnx --device local --threads 1,2 --launches 3"
    )


def test_the_manual_s_plan_file_is_read(tmp_path):
    (tmp_path / "sweep.toml").write_text(example("plans.md", "toml"))
    plan = make_plan("run", [], {}, tmp_path / "sweep.toml")
    assert (len(plan.models), plan.opencl_threads, len(plan.exclusions)) == (3, (1, 2), 2)


def test_every_link_in_the_docs_leads_somewhere():
    for page in (ROOT / "README.md", ROOT / "toolchain/runner/README.md", *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else ()
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in titles]


def test_a_misspelt_setting_names_the_right_one():
    with pytest.raises(droidbench.DroidbenchError, match="Did you mean threads"):
        droidbench.run("model.onnx", thread=2)


def test_every_public_name_is_there_and_importing_loads_none_of_them():
    assert all(getattr(droidbench, name) for name in droidbench.__all__)
    code = "import sys, droidbench.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "adbutils", "scipy"} & set(loaded)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_s_help_has_an_example(command):
    assert re.search(r"Examples?:\n.*droidbench", support.droidbench(command, "--help").stdout)


@pytest.mark.parametrize(
    ("typed", "offered"), [("pr", "profile"), ("run --pow", "--power-mode"), ("run m --backend o", "opencl")]
)
def test_shell_completion(typed, offered):
    env = {
        "_DROIDBENCH_COMPLETE": "complete_bash",
        "COMP_WORDS": f"droidbench {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert support.droidbench(env=env).stdout.split() == [offered]


def test_a_tilde_that_the_shell_left_alone_is_the_home_folder(tmp_path):
    home = {"env": {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}, "cwd": tmp_path}
    support.droidbench("import", "-", "--out=~/run", input="round: 0, lat: 1.5\n", **home)
    support.droidbench("report", "~/run", "--out=~/run.md", **home)
    assert (tmp_path / "run.md").exists() and not (tmp_path / "~").exists()
