"""Find a Python of a given version: on PATH, in pyenv, in conda, or through uv."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision.cache import cached
from droidbench.provision.manifest import is_url, local_path, redacted

_CONDA_FOLDERS = ("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda", ".local/share/mamba")
_SYSTEM_CONDA = Path("/opt/conda")
_PROBE = "import sys; print(sys.implementation.name, sys.maxsize > 2**32, '%d.%d' % sys.version_info[:2])"


def uv(*words: str | Path, timeout_s: float = 600) -> subprocess.CompletedProcess[str]:
    from uv import find_uv_bin

    argv = [find_uv_bin(), "--no-config", "--no-cache", *words]
    # The user's settings for their own projects would redirect or constrain the helper environment.
    kept = ("UV_PYTHON_INSTALL_DIR", "UV_PYTHON_INSTALL_MIRROR", "UV_NATIVE_TLS")
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_") or name in kept}
    env |= {"UV_HTTP_RETRIES": "0", "UV_HTTP_TIMEOUT": "15"}
    try:
        return subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace",
            timeout=timeout_s,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, 1, "", "uv ran out of time")


def find(versions: Sequence[str]) -> tuple[Path, str] | None:
    """The first of these versions that is installed: its executable, and which it is."""
    for version in versions:
        for python in _candidates(version):
            if python.is_file() and version_of(python) == version:
                return python, version
    return None


def version_of(python: Path) -> str | None:
    """None unless it is a 64-bit CPython that starts. An inactive pyenv shim does not."""
    with suppress(OSError, subprocess.SubprocessError):
        argv = [str(python), "-I", "-c", _PROBE]
        words = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=30).stdout.split()
        if len(words) == 3 and words[:2] == [b"cpython", b"True"]:
            return words[2].decode(errors="replace")
    return None


def download(version: str, reporter: Reporter) -> Path:
    """Have uv put this Python in the cache."""
    from droidbench.provision.sources import mirror

    def make(folder: Path) -> None:
        words = ["python", "install", "--no-bin", "--no-registry", f"--install-dir={folder}", version]
        if (base := mirror()) and "UV_PYTHON_INSTALL_MIRROR" not in os.environ:
            releases = "https://github.com/astral-sh/python-build-standalone/releases/download"
            base = base.replace("{url}", releases).replace("{path}", releases.split("/", 3)[3])
            words.append(f"--mirror={base if is_url(base) else local_path(base).absolute().as_uri()}")
        reporter.say(f"Fetching Python {version} with uv.")
        done = uv(*words)
        if done.returncode or not _installed_in(folder):
            raise Unavailable(
                f"No Python {version} was found, and uv cannot fetch one: "
                + redacted(done.stderr.strip().rpartition("\n")[2].strip()).rstrip(".")
                + ".",
                f"Install it, for example by `conda create -n py python={version}` or `pyenv install {version}`.",
            )

    return _installed_in(cached("environments", "python", version, make))[0]


def _installed_in(folder: Path) -> list[Path]:
    homes = [home for home in folder.glob("cpython-*") if home.resolve() == home]  # a link would not survive a rename
    return [python for home in homes for python in (home / "bin/python3", home / "python.exe") if python.is_file()]


def _candidates(version: str) -> Iterator[Path]:
    for folder in os.get_exec_path():
        if folder and (found := shutil.which(f"python{version}", path=folder)):
            yield Path(found)
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    homes = [*pyenv.glob("versions/*"), *pyenv.glob("pyenv-win/versions/*"), *_conda_environments()]
    for home in homes:
        yield home / f"bin/python{version}"
        if os.name == "nt" and (home / f"python{version.replace('.', '')}.dll").exists():
            yield home / "python.exe"
    # uv knows its own Pythons, and those in Windows' registry. Asked first, it would fail at an inactive pyenv shim.
    if found := uv("python", "find", "--system", "--no-project", "--no-python-downloads", version).stdout.strip():
        yield Path(found)


def _conda_environments() -> list[Path]:
    roots = [Path.home() / name for name in _CONDA_FOLDERS] + [_SYSTEM_CONDA]
    roots += [Path(os.environ[name]) for name in ("CONDA_PREFIX", "MAMBA_ROOT_PREFIX") if os.environ.get(name)]
    roots += [Path(exe).parent.parent for exe in (os.environ.get("CONDA_EXE"), shutil.which("conda")) if exe]
    with suppress(OSError):
        listed = (Path.home() / ".conda/environments.txt").read_text(encoding="utf-8", errors="replace")
        roots += [Path(line) for line in listed.splitlines() if line]
    return [home for root in roots for home in (root, *sorted(root.glob("envs/*")))]
