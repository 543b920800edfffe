"""The C++ Paddle engine, linked to the real library in the paddlelite wheel. It runs here and on the x86_64 phone."""

import dataclasses
import json
import shutil
import subprocess
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import cache, compilers
from droidbench.provision.build import Build
from droidbench.provision.runner_builds import Linkage, build_runner
from droidbench.runtimes.paddle import paddlelite
from tests.support import need

HEADERS = Path(__file__).parent / "runner/paddle"
_WHERE = """
import json, sysconfig
print(json.dumps([sysconfig.get_path("platlib"), *sysconfig.get_config_vars("LIBDIR", "INSTSONAME")]))
"""


def wheel_python():
    try:
        return paddlelite.python(Reporter())
    except Unavailable as error:
        need(False, f"the paddlelite wheel ({error.message})")


def build():
    """Its `libs` come to 200 MB."""
    need(cxx := shutil.which("g++"), "g++")
    site, folder, name = json.loads(subprocess.check_output([wheel_python(), "-I", "-c", _WHERE]))
    package, libpython = Path(site, "paddlelite"), Path(folder, name)
    need(".so" in name and libpython.is_file(), "a Python for the paddlelite wheel that has a shared libpython")
    # The extension module is loaded by its soname, and leaves Python's own symbols undefined.
    renamed = cache.cached(
        "generated", "lite", str(package), lambda to: shutil.copyfile(package / "lite.so", to / "liblite_pybind.so")
    )
    libs = (renamed / "liblite_pybind.so", libpython, *sorted(package.glob("libs/*.so")))
    compiler = compilers.for_abi(compilers.HOST, Reporter())
    linkage = Linkage(
        include=HEADERS,
        libraries=libs[:1],
        flags=("-Wl,--no-as-needed", str(libpython), f"-Wl,-rpath-link,{package / 'libs'}"),
    )
    path = build_runner("paddle", dataclasses.replace(compiler, cxx=(cxx,)), Reporter(), linkage)
    return Build(path=path, libs=libs, version=paddlelite.DEFAULT_VERSION, converter=paddlelite.DEFAULT_VERSION)
