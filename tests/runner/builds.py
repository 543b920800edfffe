"""Builds that several tests share. They are cached, like any other."""

import dataclasses
import functools
import shutil
import subprocess
from pathlib import Path

from droidbench.progress import Reporter
from droidbench.provision import cache, compilers
from droidbench.provision.build import Build
from droidbench.provision.hashes import sha256
from droidbench.provision.runner_builds import Linkage, build_runner
from tests.support import need

PADDLE = Path(__file__).parent / "paddle"
PADDLE_LIBRARY = "libpaddle_light_api_shared.so"
_SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Werror")


def host():
    return compilers.for_abi(compilers.HOST, Reporter())


def plain_empty():
    return Build(path=build_runner("empty", host(), Reporter()))


@functools.cache
def sanitized(engine, libs=()):
    """Under ASan and UBSan, where any report ends the process with status 99."""
    need(shutil.which("clang") and shutil.which("clang++"), "clang, with its sanitizers")
    compiler = dataclasses.replace(host(), cc=("clang", *_SANITIZE), cxx=("clang++", *_SANITIZE))
    linkage = Linkage(include=PADDLE, libraries=libs) if engine == "paddle" else None
    # The runtimes keep memory until they exit, so leaks are looked for with the empty engine alone.
    env = {"ASAN_OPTIONS": f"exitcode=99:detect_leaks={int(engine == 'empty')}", "UBSAN_OPTIONS": "exitcode=99"}
    return Build(path=build_runner(engine, compiler, Reporter(), linkage), libs=libs, env=env)


def scripted_paddle():
    """A library with Paddle Lite's interface, for what the wheel's lacks: OpenCL, a profiler and exceptions."""
    need(shutil.which("g++"), "g++")

    def make(folder):
        argv = ["g++", "-shared", "-fPIC", "-Wall", "-Werror", PADDLE / "scripted.cc", "-o", folder / PADDLE_LIBRARY]
        subprocess.run([*argv, f"-Wl,-soname,{PADDLE_LIBRARY}"], check=True)

    return cache.cached("generated", "scripted-paddle", sorted(map(sha256, PADDLE.iterdir())), make) / PADDLE_LIBRARY
