"""A Windows laptop under Wine: conda-forge's Python, and droidbench installed from this checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from msgspec.structs import replace
from uv import find_uv_bin

from droidbench.provision import cache, manifest, wheels
from tests.provision.layouts import LONG_USER
from tests.testphone.cache import cached

PROJECT = Path(__file__).resolve().parents[2]
PYTHON = "3.12"
FOR_WINE_8 = "typer==0.20.0"  # later ones need pydantic-core, which does not load there
CACHE = rf"users\{LONG_USER}\AppData\Local\droidbench\droidbench\Cache"
_ENV = {
    "WINEDEBUG": "-all",
    "LANG": "C.UTF-8",
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b",  # NumPy needs conda's ucrtbase
}
_PASSED_ON = ("PATH", "ADB_SERVER_SOCKET")  # others would lead droidbench to Linux's Pythons and compilers


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def _install(folder, *words):
    target = ["--target", folder, "--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON}"]
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", *target, *words], check=True)


def _python():
    needs = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]

    def make(folder):
        create = ["micromamba", "create", "-qy", "-p", folder / "py", "--platform=win-64", "-c", "conda-forge"]
        env = {**os.environ, "CONDA_OVERRIDE_WIN": "10", "MAMBA_REGISTER_ENVS": "false"}
        subprocess.run([*create, f"python={PYTHON}"], env=env, check=True)
        (folder / "py/DLLs/_wmi.pyd").unlink()  # Wine 8 crashes in it, and Python does without
        _install(folder / "py/Lib/site-packages", *needs, FOR_WINE_8)

    return cached("windows-python", make, (PYTHON, needs, FOR_WINE_8)) / "py/python.exe"


def _mirror():
    """The wheels that a first run fetches. With no vendor's file here, LiteRT comes from its wheel."""
    entries = [replace(manifest.lookup("zig"), platform="win_amd64"), manifest.lookup("litert-wheel-arm64-v8a")]
    wanted = [wheels.pip_arguments(entry) for entry in entries]

    def make(folder):
        for words in wanted:
            subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder, *words], check=True)

    return cached("windows-mirror", make, wanted)


class Laptop:
    """Everything that it writes is under `folder`, so each session is a user's first."""

    def __init__(self, folder):
        self.folder, self._python, self._mirror = folder, _python(), _mirror()
        self.drive = folder / "prefix/drive_c"
        self.cache = self.drive / CACHE.replace("\\", "/")
        _install(folder / "site", "--no-deps", "--reinstall", PROJECT)
        shutil.copy(Path(__file__).with_name("path_limit.py"), folder / "site/sitecustomize.py")

    def __enter__(self):
        (self.folder / "prefix").mkdir()
        # Wine's services outlive a command, and would hold its pipes open if it were the one to start them.
        for words in (["wineserver", "-p"], ["wineboot", "-i"], ["wine", "winecfg", "-v", "win10"]):
            subprocess.run(words, env=self._env(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return self

    def __exit__(self, *_):
        for flag in ("-k", "-w"):  # this prefix's server alone
            subprocess.run(["wineserver", flag], env=self._env())
        cache.remove(self.folder / "prefix")

    def _env(self):
        own = {
            "HOME": str(self.folder),
            "WINEPREFIX": str(self.folder / "prefix"),
            "PYTHONPATH": windows_path(self.folder / "site"),
            "DROIDBENCH_CACHE": f"C:\\{CACHE}",
            "DROIDBENCH_MIRROR": windows_path(self._mirror),
        }
        return {name: os.environ[name] for name in _PASSED_ON} | _ENV | own

    def python(self, *words, status=0, env=None, stdout=subprocess.PIPE):
        """Output that is not UTF-8 is an error."""
        done = subprocess.run(
            ["wine", self._python, *map(str, words)], env=self._env() | (env or {}), timeout=1200,
            stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, encoding="utf-8",
        )  # fmt: skip
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        return done

    def droidbench(self, *words, **options):
        return self.python("-m", "droidbench", *words, **options)
