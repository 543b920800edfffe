"""Conversion with the real paddlelite wheel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from droidbench.errors import Failed, Unavailable
from droidbench.models.architectures import tiny
from droidbench.provision import downloads, manifest, pythons
from droidbench.runtimes import samples
from droidbench.runtimes.models import read_model
from droidbench.runtimes.paddle import paddlelite
from droidbench.runtimes.paddle.conversion import convert
from droidbench.runtimes.paddle.sample import PaddleGraph, write_paddle
from droidbench.shipped import shipped
from tests.provision import layouts
from tests.provision.layouts import Program
from tests.real_models import paddle_python

RUN = """
import sys, numpy
from paddlelite import lite
config = lite.MobileConfig()
config.set_model_from_file(sys.argv[1])
predictor = lite.create_paddle_predictor(config)
predictor.get_input(0).from_numpy(numpy.load("x.npy"))
predictor.run()
numpy.save("y.npy", predictor.get_output(0).numpy())
"""


@pytest.fixture(scope="module")
def helper():
    return paddle_python()


@pytest.fixture
def wheel(helper, cache, monkeypatch):
    """An empty cache, but for the default converter. It lists the versions that are asked for."""
    asked = []

    def python(reporter, version=None):
        asked.append(version)
        if version not in (None, paddlelite.DEFAULT_VERSION):
            raise Unavailable(f"paddlelite {version} needs Python 3.7.")
        return helper

    monkeypatch.setattr(paddlelite, "python", python)
    return asked


@pytest.fixture
def converted(wheel, heard):
    def run(model, backend="cpu", cpu="arm", fp16=False, version=None):
        return convert(read_model(model), backend=backend, cpu=cpu, fp16=fp16, reporter=heard, version=version)

    return run


@pytest.mark.parametrize(
    ("backend", "target", "fp16", "expected"),
    [
        ("cpu", "arm", False, ("cpu", "arm", "fp32", 1)),
        ("cpu", "arm", True, ("cpu", "arm", "fp16", 1)),
        ("cpu", "x86", False, ("cpu", "x86", "fp32", 1)),
        ("opencl", "arm", True, ("opencl", None, "fp32", 0)),
    ],
)
def test_a_nb_tells_what_it_was_made_for(converted, backend, target, fp16, expected):
    raw = samples.model("tiny.paddle")
    info = read_model(converted(raw, backend, target, fp16))
    assert (info.backend, info.target, info.precision, info.cpu_op_share) == expected
    assert info.inputs == read_model(raw).inputs
    assert info.converter_version == "v2.13-rc"


def test_operators_that_opencl_lacks_are_counted_and_inputs_keep_their_order(converted, tmp_path):
    graph = PaddleGraph()
    image, extra = graph.input("z image", (1, 3, 8, 8)), graph.input("a extra", (1, 5))
    relu = graph.operator("relu", {"X": image}, {"Out": graph.variable((1, 3, 8, 8))})
    total = graph.operator(
        "cumsum", {"X": extra}, {"Out": graph.variable((1, 5))}, axis=1, exclusive=False, reverse=False, flatten=False
    )
    info = read_model(converted(graph.save(tmp_path / "m", [relu, total]), "opencl"))
    assert (info.backend, info.cpu_op_share) == ("opencl", 0.5)
    assert [tensor.name for tensor in info.inputs] == ["z image", "a extra"]


@pytest.fixture
def infer(helper, tmp_path):
    def run(nb, x):
        np.save(tmp_path / "x.npy", x)
        subprocess.run([helper, "-c", RUN, nb], cwd=tmp_path, check=True, capture_output=True)
        return np.load(tmp_path / "y.npy")

    return run


@pytest.mark.parametrize("name", ["mobilenet_v1.paddle", "tiny.paddle"])
def test_a_converted_model_computes_what_numpy_does(converted, infer, tmp_path, name):
    model = samples.model(name)
    if name == "tiny.paddle":  # with a file for each weight, in a folder whose name a shell or the converter might cut
        write_paddle(tiny(), model := tmp_path / "-我的 $(a).nb 'b'", combined=False)
    x = np.random.default_rng(0).uniform(-1, 1, (1, *read_model(model).inputs[0].shape[1:])).astype(np.float32)
    y = infer(converted(model, cpu="x86"), x)
    np.testing.assert_allclose(y, samples.expected(name, x), rtol=2e-3, atol=1e-5)


def test_the_cache_goes_by_contents(converted, wheel, tmp_path):
    first = converted(samples.model("tiny.paddle"))
    copy = Path(shutil.copytree(samples.model("tiny.paddle"), tmp_path / "copy"))
    assert converted(copy) == first
    assert len(wheel) == 1
    weights = copy / "inference.pdiparams"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert converted(copy) != first
    assert sorted(file.name for file in copy.iterdir()) == ["inference.pdiparams", "inference.pdmodel"]


@pytest.mark.parametrize(
    ("operator", "cause", "words"),
    [
        ("no_such_operator", "unsupported_op", "It has no kernel for: no_such_operator. Export"),
        ("conv2d", "bad_model", "It was refused: Check failed.*Another release"),
    ],
)
def test_a_converter_that_dies_gives_a_cause_and_leaves_nothing(converted, cache, tmp_path, operator, cause, words):
    graph = PaddleGraph()
    x, y = graph.input("x", (1, 4, 2, 2)), graph.variable((1, 16))
    graph.operator(operator, {"X": x}, {"Out": y})
    with pytest.raises(Failed, match=f"^Paddle Lite 2.13rc0 cannot convert m for x86. {words}") as caught:
        converted(graph.save(tmp_path / "m", [y]), cpu="x86")
    assert caught.value.cause == cause
    assert caught.value.log
    assert not [path for path in cache.glob("converted/x86-*") if path.is_dir()]


def test_without_its_wheel_a_release_converts_with_its_own_program(converted, server, helper, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "x86_64"))
    script = f'#!/bin/sh\n[ $# = 0 ] || exec "{helper}" "{shipped("toolchain")}/paddle_convert.py" "$@"\n'
    server.files["opt_linux_x86"] = script.encode()
    assert read_model(converted(samples.model("tiny.paddle"), fp16=True, version="2.14rc0")).precision == "fp16"
    assert len(server.requests) == 1
    assert "Using converter" not in heard.said


def test_without_either_the_default_converts_and_says_so(converted, server, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "x86_64"))
    model = samples.model("tiny.paddle")
    assert converted(model, version="2.12") == converted(model, version="2.12")
    assert heard.said.count("needs Python 3.7.") == heard.said.count("Using converter 2.13rc0") == 2
    assert len(server.requests) == 1
    converted(model, version="2.14rc0")  # one release's way out is not another's
    assert len(server.requests) == 2


def test_a_computer_with_no_wheel_is_sent_to_the_phone(cache, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("darwin", "arm64"))
    info = read_model(samples.model("tiny.paddle"))
    assert paddlelite.describe() is None
    with pytest.raises(Unavailable, match=r"^Paddle Lite has no wheel for this computer \(darwin arm64\). Convert"):
        convert(info, backend="cpu", cpu="arm", fp16=False, reporter=heard, version="2.14rc0")


def test_a_mac_that_cannot_start_the_converter_is_told_of_rosetta(server, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("darwin", "arm64"))
    server.files["opt_m1"] = b"\xcf\xfa\xed\xfe" + bytes(100)  # Mach-O, which this computer cannot start either
    info = read_model(samples.model("tiny.paddle"))
    with pytest.raises(Unavailable, match=r"Paddle Lite 2\.12 does not start.*softwareupdate --install-rosetta"):
        convert(info, backend="opencl", cpu="arm", fp16=False, reporter=heard, version="2.12")


def test_as_a_last_resort_another_releases_program_converts(server, helper, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("darwin", "arm64"))
    script = f'#!/bin/sh\n[ $# = 0 ] || exec "{helper}" "{shipped("toolchain")}/paddle_convert.py" "$@"\n'
    server.files["opt_m1"] = script.encode()
    info = read_model(samples.model("tiny.paddle"))
    nb = convert(info, backend="cpu", cpu="arm", fp16=False, reporter=heard, version="2.14rc0", any_release=True)
    assert read_model(nb).target == "arm"
    assert "Using converter 2.12" in heard.said


def test_a_wheel_that_lacks_a_dll_names_the_redistributable(cache, tmp_path, heard, monkeypatch):
    def uv(*words):
        failing = b"#!/bin/sh\necho 'ImportError: DLL load failed while importing lite' >&2; exit 1\n"
        if words[0] == "venv":
            layouts.write(words[-1], {"bin/python": Program(failing)})
        return subprocess.CompletedProcess(words, 0)

    monkeypatch.setattr(manifest, "host", lambda: ("windows", "x86_64"))
    monkeypatch.setattr(pythons, "find", lambda versions: (tmp_path / "python", versions[0]))
    monkeypatch.setattr(pythons, "uv", uv)
    monkeypatch.setattr(downloads, "fetch_entry", lambda *_: tmp_path)
    with pytest.raises(Unavailable, match=r"DLL load failed.*Visual C\+\+ redistributable"):
        paddlelite.python(heard)


def test_a_damaged_environment_is_made_again(cache, heard, monkeypatch):
    files = {"bin/python": Program(b"#!/bin/sh\n"), "lib/lite.so": b"whole"}
    monkeypatch.setattr(paddlelite, "_make", lambda entry, folder, *_: layouts.write(folder, files))
    library = paddlelite.python(heard).parents[1] / "lib/lite.so"
    library.write_bytes(b"")
    assert not paddlelite.is_installed()
    paddlelite.python(heard)
    assert library.read_bytes() == b"whole"


def fake_python(version):
    return Program(f"#!/bin/sh\necho cpython True {version}\n".encode())


@pytest.fixture
def no_pythons(cache, tmp_path, monkeypatch):
    layouts.write(tmp_path, {"shims/python3.10": Program(b"#!/bin/sh\nexit 127\n")})
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "shims"), str(tmp_path / "bin")]))
    monkeypatch.setenv("UV_PYTHON_INSTALL_DIR", str(tmp_path / "uv"))
    monkeypatch.setattr(pythons, "_SYSTEM_CONDA", tmp_path / "absent")
    for name in ("PYENV_ROOT", "CONDA_PREFIX", "CONDA_EXE", "MAMBA_ROOT_PREFIX", "UV_PYTHON_INSTALL_MIRROR"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("home", [".", "home/.pyenv/versions/3.10.13", "home/miniconda3/envs/a", "listed"])
def test_a_python_is_found_past_a_dead_shim(no_pythons, tmp_path, home):
    layouts.write(tmp_path, {"home/.conda/environments.txt": f"{tmp_path}/listed\n".encode()})
    layouts.write(tmp_path, {f"{home}/bin/python3.10": fake_python("3.10"), "bin/python3.9": fake_python("3.9")})
    assert pythons.find(["3.10", "3.9"]) == (tmp_path / home / "bin/python3.10", "3.10")


def test_uvs_own_pythons_are_found(no_pythons, tmp_path):
    version = "{}.{}".format(*sys.version_info)
    home = tmp_path / f"uv/cpython-{version}.{sys.version_info.micro}-linux-x86_64-gnu"
    layouts.write(home, {f"bin/python{version}": layouts.Link(os.path.realpath(sys.executable))})
    if manifest.host() != ("linux", "x86_64"):
        pytest.skip("the folder's name is that of Linux on x86-64")
    assert pythons.find([version])[0].is_relative_to(tmp_path / "uv")


def test_with_no_python_uv_asks_the_mirror_and_a_failure_gets_a_cure(no_pythons, server, heard, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "x86_64"))
    with pytest.raises(Unavailable, match=r"No Python 3\.10 was found, and uv cannot fetch one.*conda create"):
        paddlelite.python(heard)
    assert "cpython-3.10" in server.requests[0][0]
    assert not paddlelite.is_installed()
