"""Paddle Lite's source tree: the user's checkout, or a clone."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import cache, manifest, sources
from droidbench.provision.manifest import redacted
from droidbench.runtimes.paddle.paddlelite import CONVERTER_PREFIX
from droidbench.runtimes.paddle.source.build_script import SCRIPT

REPOSITORY = "https://github.com/PaddlePaddle/Paddle-Lite.git"
DEFAULT_REF = "release/v2.13"


def is_plain(path: Path) -> bool:
    """The script leaves paths unquoted, in `rm -rf` too."""
    return re.fullmatch(r"[\w/.+@~-]+", str(path)) is not None


def place(source: Path | None, ref: str | None, repository: str | None) -> Path:
    """Where the tree is, or where it will be cloned."""
    if source is None:
        folder = cache.entry("builds", "Paddle-Lite", (repository or REPOSITORY, ref or DEFAULT_REF))
    else:
        folder = manifest.local_path(str(source)).resolve()
    if not is_plain(folder):
        cure = "Move the checkout" if source and folder.exists() else "Name a new folder with --source"
        raise UsageError(
            f"Paddle Lite's script cannot build in {str(folder)!r}, which has a space or a special character.",
            f"{cure}, on a path of letters, digits and dashes.",
        )
    if source and folder.exists():
        if not (folder / SCRIPT).is_file():
            raise UsageError(
                f"{folder} is not the root of a Paddle Lite checkout: it has no {SCRIPT[2:]}.",
                "Name the root or, to clone, a folder that does not exist yet.",
            )
        if ref or repository:
            raise UsageError(
                f"{folder} is built as it stands.", "Leave out --ref and --repository: they are for a clone."
            )
    return folder


def clone_command(folder: Path, ref: str | None, repository: str | None) -> list[str]:
    options = ["--depth=1", f"--branch={ref or DEFAULT_REF}", "--config=core.autocrlf=false"]
    return ["git", "clone", *options, "--", repository or sources.mirrored(REPOSITORY), str(folder)]


def clone(folder: Path, ref: str | None, repository: str | None, reporter: Reporter) -> None:
    """The folder appears only once the clone is whole."""
    origin = redacted(clone_command(folder, ref, repository)[-2])
    what = f"Paddle Lite {ref or DEFAULT_REF} from {origin}"
    if not reporter.confirm(f"Clone {what}? With what its build downloads, that is hundreds of MB."):
        raise Unavailable(f"The clone of {what} was not agreed to.", "Add --yes, or name a checkout with --source.")
    folder.parent.mkdir(parents=True, exist_ok=True)

    def make(partial: Path) -> None:
        with reporter.task("clone Paddle Lite"):
            done = _git(clone_command(partial, ref, repository))
        if done.returncode or not (partial / SCRIPT).is_file():
            reason = done.stderr.strip().rpartition("\n")[2] if done.returncode else f"it has no {SCRIPT[2:]}"
            raise Unavailable(
                f"Cannot clone {what}: {redacted(reason).rstrip('.')}.",
                "Check --ref, name a copy with --repository, or clone it yourself and give --source.",
            )

    if cache.owner(folder):
        cache.fill(folder, make)
        return
    with TemporaryDirectory(dir=folder.parent) as scratch:
        make(partial := Path(scratch, folder.name))
        partial.rename(folder)


def version(folder: Path) -> str | None:
    """The branch and the commit, as in "release/v2.13 1a2b3c4-dirty"; for a tree without git, its folder's name."""
    if not (folder / ".git").exists():
        return folder.name
    asked = (["branch", "--show-current"], ["describe", "--tags", "--always", "--dirty"])
    return " ".join(filter(None, (_git(["git", "-C", str(folder), *words]).stdout.strip() for words in asked))) or None


def converter(version: str | None) -> str | None:
    """The manifest's converter of the release that a version names."""
    found = re.search(r"(?<![\d.])2\.\d+", version or "")
    names = [name.removeprefix(CONVERTER_PREFIX) for name in manifest.entries()]
    return next((name for name in names if found and re.fullmatch(rf"{re.escape(found[0])}(rc\d)?", name)), None)


def _git(argv: list[str]) -> subprocess.CompletedProcess[str]:
    # A prompt for a password would hide behind the progress bar, and a dead connection would never end.
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_HTTP_LOW_SPEED_LIMIT": "100", "GIT_HTTP_LOW_SPEED_TIME": "60", **os.environ}
    return subprocess.run(
        argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
