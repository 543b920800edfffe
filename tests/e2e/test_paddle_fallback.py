"""A bare laptop: a model by its name, no NDK, and downloads from a mirror."""

import shutil
import tarfile

import numpy as np
import pytest

from droidbench.errors import Unavailable
from droidbench.models.network import Conv
from droidbench.runtimes import executables, samples
from droidbench.runtimes.paddle import loadables
from droidbench.runtimes.paddle.sample import PaddleGraph
from tests import paddle_engine
from tests.listener import Listener
from tests.scripted import script
from tests.sweeps import codes, measure, results, resume

REFUSE_A_BARE_RELU6 = 'grep -q threshold "${model:-$folder/__model__}" || abort "$silent"\n'


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (folder := tmp_path / "mirror").mkdir()
    shutil.copy(script("benchmark_bin"), folder / "benchmark_bin_armv8_clang")
    with tarfile.open(folder / "MobileNetV1.tar.gz", "w:gz") as archive:
        archive.add(samples.model("tiny.paddle"), "MobileNetV1")
    monkeypatch.setenv("DROIDBENCH_MIRROR", str(folder))
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))


def test_without_a_runner_benchmark_bin_stands_in_and_says_what_is_lost(make_rack, mirror, tmp_path, monkeypatch):
    make_rack(abi="arm64-v8a")
    run = measure(tmp_path, model="MobileNetV1", backend="arm,opencl", launches=2, reporter=(heard := Listener()))
    assert [(r["status"], r["program"], r["model"]) for r in results(run)] == [
        ("ok", "benchmark_bin", "MobileNetV1")
    ] * 2
    assert all("no_runner" in codes(result) and not any(result["rounds_ms"] or ()) for result in results(run))
    assert heard.said.count("no single rounds") == 1
    assert [launch.kernel_cache for launch in run.record.launches if "opencl" in launch.case] == [
        "cold",
        "warm",
        "warm",
    ]

    journal = run.folder / "launches.jsonl"
    journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:-1]))
    monkeypatch.setattr(executables, "runner_for", lambda *_, **__: pytest.fail("a resumed run changed its program"))
    assert [result["launches"] for result in results(resume(run.folder))] == [2, 2]


def test_what_benchmark_bin_cannot_do_is_refused_with_the_way_to_a_runner(make_rack, mirror, tmp_path):
    make_rack(abi="arm64-v8a")
    with pytest.raises(Unavailable, match=r"nothing for --rate.*To get them"):
        measure(tmp_path, model="MobileNetV1", rate=30)


@pytest.mark.parametrize("combined", [True, False])
def test_the_phones_converter_gets_a_mended_graph(rack, tmp_path, monkeypatch, combined):
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))
    graph = PaddleGraph()
    x = graph.layer(Conv(np.ones((3, 3, 1, 1), "f")), graph.input("x", (1, 3, 4, 4)), (1, 3, 4, 4))
    y = graph.operator("relu6", {"X": x}, {"Out": graph.variable((1, 3, 4, 4))})
    model = graph.save(tmp_path / "m", [y], combined=combined)
    (strict := tmp_path / "benchmark_bin").write_text(
        script("benchmark_bin").read_text().replace("    nb=${nb%%.nb*}", REFUSE_A_BARE_RELU6 + "    nb=${nb%%.nb*}")
    )
    (result,) = results(measure(tmp_path, model=model, binary=strict, quick=True))
    assert result["status"] == "ok"


def test_a_declined_download_is_asked_about_once_for_both_backends(make_rack, mirror, tmp_path, monkeypatch):
    def declined(runtime, abi, reporter, **_):
        assert not reporter.confirm("Download the NDK?")
        raise Unavailable("It was not agreed to.")

    make_rack(abi="arm64-v8a")
    monkeypatch.setattr(executables, "runner_for", declined)
    measure(tmp_path, model="MobileNetV1", backend="cpu,opencl", quick=True, reporter=(heard := Listener()))
    assert heard.questions == ["Download the NDK?"]


def test_a_host_without_the_wheel_converts_on_the_phone_for_the_runner(rack, tmp_path, monkeypatch):
    from tests.real_models import tiny_nb

    def no_wheel(*_, **__):
        raise Unavailable("There is no wheel.", "Install Rosetta.")

    build, model = paddle_engine.build(), samples.model("tiny.paddle")
    rack.adb("push", tiny_nb("cpu", "x86"), "/data/local/tmp/made.nb")
    (tmp_path / "manifest.toml").write_text(f"benchmark_bin-x86_64 = '{script('benchmark_bin')}'")
    monkeypatch.setenv("DROIDBENCH_MANIFEST", str(tmp_path / "manifest.toml"))
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(loadables, "convert", no_wheel)
    env = {"SCRIPTED_NB": "/data/local/tmp/made.nb"}
    settings = {"binary": build.path, "lib": build.libs, "env": env, "quick": True, "reporter": (heard := Listener())}
    (result,) = results(measure(tmp_path, model=model, **settings))
    assert heard.said.count("There is no wheel. So the phone converts the model, with benchmark_bin.") == 1
    assert "Install Rosetta." in heard.said
    assert (result["status"], result["program"], len(result["rounds_ms"][0])) == ("ok", "runner", 20)
