"""Check that droidbench installs without a compiler on each laptop and Python: make installs"""

import itertools
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
# Name: uv's platform, and the version of macOS.
LAPTOPS = {
    "Linux, x86-64": ("x86_64-manylinux_2_28", ""),
    "Linux, ARM": ("aarch64-manylinux_2_28", ""),
    "macOS 13, Intel": ("x86_64-apple-darwin", "13.0"),
    "macOS 13, Apple silicon": ("aarch64-apple-darwin", "13.0"),
    "macOS 15, Apple silicon": ("aarch64-apple-darwin", "15.0"),
    "Windows, x86-64": ("x86_64-pc-windows-msvc", ""),
    "Windows, ARM": ("aarch64-pc-windows-msvc", ""),
}
PURE_PYTHON = "adbutils"  # it has no wheel for ARM, and its source package needs no compiler


def fault(platform, macos, python):
    """What is wrong, or nothing."""
    argv = ["env", *([f"MACOSX_DEPLOYMENT_TARGET={macos}"] if macos else []), find_uv_bin(), "pip", "compile"]
    argv += ["--quiet", "--no-header", "--no-annotate", "pyproject.toml"]
    argv += [f"--python-platform={platform}", f"--python-version={python}"]
    chosen = []
    for words in (["--only-binary=:all:", f"--no-binary={PURE_PYTHON}"], []):
        done = subprocess.run([*argv, *words], cwd=Path(__file__).parents[1], capture_output=True, text=True)
        if done.returncode:
            return done.stderr or "uv failed"
        chosen.append(set(done.stdout.split()))
    # A plain `pip install` takes the newest release even if only an older one has a wheel.
    return " ".join(f"{pin} has no wheel." for pin in sorted(chosen[1] - chosen[0]))


if __name__ == "__main__":
    failed = False
    for (name, laptop), python in itertools.product(LAPTOPS.items(), PYTHONS):
        found = fault(*laptop, python)
        failed |= bool(found)
        print(f"{'FAILED' if found else 'ok':<8}{name}, Python {python}\n{found}".strip(), flush=True)
    sys.exit(failed)
