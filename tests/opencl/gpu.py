"""The libraries that put Google's Android LiteRT on PoCL. They are built once, into the tests' cache."""

import functools
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import cache, downloads, manifest
from droidbench.provision.hashes import sha256
from tests.opencl import relink
from tests.support import need

_SOURCES = Path(__file__).parent / "src"
_WHEEL = "litert-wheel-x86_64"
_POCL = Path("/etc/OpenCL/vendors/pocl.icd")


def _compile(folder, name, *words):
    flags = ["-shared", "-fPIC", "-O1", "-Wall", "-Werror", "-Wl,--no-as-needed"]
    subprocess.run(["gcc", *flags, *words, "-o", folder / name], cwd=_SOURCES, check=True)
    return folder / name


@functools.cache
def libraries():
    """The folder to give as --lib."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("the Android library runs on x86-64 Linux alone")
    need(shutil.which("gcc") and _POCL.exists(), "gcc and pocl-opencl-icd")
    try:
        android = downloads.fetch(_WHEEL, Reporter()) / manifest.lookup(_WHEEL).holds
    except Unavailable as error:
        need(False, f"LiteRT's Android wheel ({error.message})")

    def make(folder):
        _compile(folder, "libOpenCL.so", "gpu.c", "-l:libOpenCL.so.1")
        stand_in = _compile(folder, "libandroid_stand_in.so", "bionic.c", "egl.c", "-lm")
        (folder / "libLiteRt.so").write_bytes(relink.relink(android, stand_in))

    made_of = [android, Path(__file__), Path(relink.__file__), *sorted(_SOURCES.iterdir())]
    return cache.cached("generated", "litert-on-pocl", list(map(sha256, made_of)), make)


def environment(fault=None):
    """PoCL takes seconds to compile a kernel, so it keeps them, and makes one for all sizes of work group."""
    return {
        "OCL_ICD_VENDORS": str(_POCL),
        "POCL_CACHE_DIR": str(cache.entry("generated", "pocl-kernels", None)),
        "POCL_WORK_GROUP_SPECIALIZATION": "0",
        "POCL_MAX_PTHREAD_COUNT": "1",
        "MALLOC_PERTURB_": "255",  # new memory is zeros, so an output that is never written is the same each time
        **({"TEST_GPU_FAULT": fault} if fault else {}),
    }


class Counts(NamedTuple):
    compiled: int  # programs, from source
    queued: int  # kernels


def counts(log):
    """What a launch asked of the driver."""
    return Counts(*map(int, re.search(r"test GPU: compiled (\d+), queued (\d+)", log).groups()))


if __name__ == "__main__":
    import tests.conftest  # noqa: F401 - it chooses the tests' cache

    print("-d local --lib", libraries(), *(f"--env {key}={value}" for key, value in environment().items()))
