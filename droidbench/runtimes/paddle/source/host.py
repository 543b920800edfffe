"""What Paddle Lite's build needs of this computer: programs, an NDK, and both under the names that it expects."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from droidbench.errors import Unavailable, UsageError
from droidbench.progress import Reporter
from droidbench.provision import compilers, manifest, ndk, pythons
from droidbench.runtimes.paddle.source import build_script
from droidbench.runtimes.paddle.source.own_builds import Recipe

_PROGRAMS = ("bash", "cmake", "make", "git", "wget", "tar")
_COMPILERS = {"CC": "gcc", "CXX": "g++"}  # for the tools that the build runs on this computer
# Paddle Lite's scripts have an ast.py of their own, which hides the one that `logging` needs from Python 3.14 on.
_PYTHONS = ("3.13", "3.12", "3.11", "3.10", "3.9", "3.8", "3.7")
_OLDEST_CMAKE = (3, 10)
_TOOLCHAIN_FILE = "build/cmake/android.toolchain.cmake"
# The script takes no linker flags. The NDK's toolchain file and Paddle Lite's own both add to these two.
_CMAKE = """case " $* " in *" -DARM_TARGET_OS=android "*)
    set -- "$@" -DCMAKE_SHARED_LINKER_FLAGS={flag} -DCMAKE_EXE_LINKER_FLAGS={flag} ;;
esac
exec {cmake} "$@"
"""


def check_programs(reporter: Reporter) -> None:
    if os.name == "nt":
        raise Unavailable("Paddle Lite's Android build needs Linux or macOS.", "Run droidbench in WSL for it.")
    wanted = (*_PROGRAMS, *(name for variable, name in _COMPILERS.items() if not os.environ.get(variable)))
    if missing := [name for name in wanted if not shutil.which(name)]:
        install = "brew install" if sys.platform == "darwin" else "sudo apt install"
        raise Unavailable(
            f"Paddle Lite's build needs {', '.join(missing)} on PATH.", f"Install with `{install} {' '.join(missing)}`."
        )
    said = subprocess.run(["cmake", "--version"], capture_output=True, encoding="utf-8", errors="replace").stdout
    found = re.search(r"(\d+)\.(\d+)", said)
    cure = "Put CMake 3 first on PATH: `pip install 'cmake<4'`."
    if not found or (int(found[1]), int(found[2])) < _OLDEST_CMAKE:
        raise Unavailable(
            f"Paddle Lite needs CMake 3.10 or later, not {found[0] if found else 'one that fails'}.", cure
        )
    if int(found[1]) > 3:
        reporter.say(f"CMake {found[0]} may refuse Paddle Lite's old dependencies. If it does: {cure}")


def named_ndk(path: Path, recipe: Recipe, reporter: Reporter) -> Path:
    root = manifest.local_path(str(path)).absolute()
    number, releases = ndk.release(root), build_script.ndk_releases(recipe)
    if not number:
        raise UsageError(f"{root} is not an NDK.", "Name the folder that holds source.properties and toolchains/.")
    if number < releases[0]:
        raise UsageError(f"This build needs NDK r{releases[0]} or later, not r{number}.", "Leave out --ndk, for r25c.")
    if number not in releases:
        reporter.say(f"NDK r{number} may lack libraries that Paddle Lite's build names. r25c is known to work.")
    return root


def whole(root: Path) -> Path:
    if not (root / _TOOLCHAIN_FILE).is_file():
        raise Unavailable(f"The NDK in {root} lacks {_TOOLCHAIN_FILE}.", "Unpack it again, or name another with --ndk.")
    return root


def ndk_name(root: Path | None) -> str:
    """The script reads the release from NDK_ROOT's text. On the SDK's ndk/25.2.9519653 it exits without a word."""
    return f"android-ndk-r{(root and ndk.release(root)) or 25}"


def variables(ndk_root: str, jobs: int) -> dict[str, str]:
    # CMake 4 takes the last as leave to configure old projects.
    return {"NDK_ROOT": ndk_root, "LITE_BUILD_THREADS": str(jobs), "CMAKE_POLICY_VERSION_MINIMUM": "3.5"}


def python(reporter: Reporter) -> Path:
    """A Python that can run the build's scripts."""
    if "{}.{}".format(*sys.version_info) in _PYTHONS:
        return Path(sys.executable)
    found = pythons.find(_PYTHONS)
    return found[0] if found else pythons.download(_PYTHONS[0], reporter)


def environment(scratch: Path, root: Path, interpreter: Path, jobs: int) -> dict[str, str]:
    """Put a well-named link to the NDK, `python` and `cmake` in a scratch folder; return the script's environment."""
    (link := scratch / ndk_name(root)).symlink_to(root)
    (programs := scratch / "bin").mkdir()
    cmake = shlex.quote(str(Path(shutil.which("cmake") or "cmake").absolute()))
    for name, text in (
        ("python", f'exec {shlex.quote(str(interpreter))} "$@"\n'),
        ("cmake", _CMAKE.format(cmake=cmake, flag=compilers.pages_flag(root))),
    ):
        (programs / name).write_text(f"#!/bin/sh\n{text}", encoding="utf-8")
        (programs / name).chmod(0o755)
    # Another NDK in a second variable could end up in the same build.
    kept = {name: value for name, value in os.environ.items() if name not in (*ndk.VARIABLES, "PWD", "CDPATH")}
    return kept | variables(str(link), jobs) | {"PATH": os.pathsep.join([str(programs), *os.get_exec_path()])}
