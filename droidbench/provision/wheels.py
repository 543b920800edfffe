"""Download one wheel with pip, which knows the index, proxy and certificates that the user has configured."""

import os
import re
import subprocess
import sys
from pathlib import Path

from droidbench.progress import Task
from droidbench.provision.manifest import Entry, redacted
from droidbench.provision.transfer import TransferError


def pattern(entry: Entry) -> str:
    """Matches the names of this wheel's files, for every platform."""
    return f"{(entry.wheel or '').replace('-', '_')}-{entry.version}-*.whl"


def pip_arguments(entry: Entry) -> list[str]:
    """What follows `pip download` to get this wheel and nothing else."""
    words = ["--no-deps", "--only-binary=:all:", f"--python-version={entry.python}"]
    return [*words, *([f"--platform={entry.platform}"] if entry.platform else []), f"{entry.wheel}=={entry.version}"]


def download(entry: Entry, folder: Path, task: Task, links: list[str] | None = None) -> Path:
    """Put the wheel in an empty folder. With `links`, look in those folders or pages, and in no index."""
    # The user's constraints are for their own environment. Isolated, pip cannot be a file in the current folder.
    env = {**os.environ, "PIP_CONSTRAINT": os.devnull, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_REQUIRE_HASHES": "0"}
    if index := env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL"):
        env.setdefault("PIP_INDEX_URL", index)
    argv = [sys.executable, "-P", "-m", "pip", "download", "--no-input", "--disable-pip-version-check"]
    argv += ["--progress-bar=raw", f"--retries={0 if links else 1}", f"--dest={folder}", *pip_arguments(entry)]
    argv += ["--no-index", *(f"--find-links={link}" for link in links)] if links else []
    lines, done = [], 0
    with subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env
    ) as pip:
        try:
            for raw in pip.stdout or ():
                line = raw.decode(errors="replace").strip()
                if progress := re.fullmatch(r"Progress (\d+) of (\d+)", line):
                    task.update(total=int(progress[2]))
                    task.advance(int(progress[1]) - done)
                    done = int(progress[1])
                elif line:
                    lines.append(line)
        except BaseException:
            pip.kill()
            raise
    wheel = next(folder.glob("*.whl"), None)
    if pip.returncode or not wheel:
        if any("Retrying" in line for line in lines):
            raise TransferError("the package index cannot be reached")
        raise TransferError(f"pip says {redacted(lines[-1] if lines else 'nothing')!r}")
    return wheel
