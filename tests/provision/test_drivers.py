"""A vendor's libraries for a backend: which a chip gets, from where, and with whose agreement."""

import re

import pytest

from droidbench.errors import Unavailable, UsageError
from droidbench.provision import manifest
from droidbench.provision.build import Build
from droidbench.runtimes import samples
from tests.provision import layouts
from tests.support import droidbench
from tests.toy import FakeDevice, ready_on

KINDS = (68, 69, 73, 75, 79, 81)
COMMON = ["libQnnHtp.so", "libQnnHtpPrepare.so", "libQnnSystem.so"]
PLUGIN = "libonnxruntime_providers_qnn.so"


def of_chip(*kinds):
    return [f"libQnnHtpV{kind}{side}.so" for kind in kinds for side in ("Skel", "Stub")]


def phone(soc, gpu=None, abi="arm64-v8a"):
    device = FakeDevice(soc=soc, gpu=gpu, abi=abi, abis=(abi,))
    device.is_phone = True
    return device


@pytest.fixture
def vendor(server):
    """The archives, as they are laid out."""
    for name, files in (
        ("qnn", [*COMMON, *of_chip(*KINDS), "libQnnGpu.so"]),
        ("onnxruntime-qnn", [PLUGIN]),
        ("litert-qnn", ["libQnnTFLiteDelegate.so"]),
    ):
        members = {f"jni/arm64-v8a/{file}": file.encode() for file in files}
        server.files[manifest.lookup(f"{name}-arm64-v8a").file_name] = layouts.zipped(members)
    return server


@pytest.fixture
def agreed(vendor, monkeypatch):
    monkeypatch.setattr("droidbench.progress.Reporter.accepts_licence", lambda *_: True)


@pytest.fixture
def prepared(tmp_path):
    """The cases of a run that builds nothing, and launches nothing."""
    layouts.write(tmp_path, {"runner": b"#!/bin/sh\n", "libonnxruntime.so": b"runtime"})

    def make(*devices, model="tiny.onnx", lib=(), **settings):
        given = {"binary": tmp_path / "runner", "lib": [tmp_path / "libonnxruntime.so", *lib], "backend": "qnn"}
        return ready_on(list(devices), samples.model(model), **given | settings).cases

    return make


def pushed(case):
    return sorted(
        place.name for place in case.launchables["timed"].build.libraries if place.name != "libonnxruntime.so"
    )


@pytest.mark.parametrize(
    ("soc", "gpu", "kinds"),
    [
        ("SM8650", None, [75]),
        ("SM8750P", None, [79]),
        ("Qualcomm Technologies, Inc SM8350", None, [68]),
        ("sm8550-ab", None, [73]),
        ("SM9999", None, KINDS),
        ("taro", "Adreno (TM) 730", KINDS),
    ],
)
def test_a_chip_gets_its_own_libraries_and_an_unknown_one_gets_all(agreed, prepared, soc, gpu, kinds):
    (case,) = prepared(phone(soc, gpu))
    assert pushed(case) == sorted([*COMMON, *of_chip(*kinds), PLUGIN])


def test_they_share_a_folder_that_is_on_both_paths_and_the_cpu_gets_none(agreed, prepared):
    cpu, npu = prepared(phone("SM8650"), backend="cpu,qnn")
    timed = npu.launchables["timed"]
    command = " ".join(timed.command(job := timed.job(), timed.build.program.invocation(job)))
    (folder,) = {path.rpartition("/")[0] for path in job.libraries if "qnn" in path.lower()}
    assert f"ADSP_LIBRARY_PATH={folder};/vendor/" in command
    assert folder in re.search(r"LD_LIBRARY_PATH=(\S+)", command)[1].split(":")
    assert {each.name: each.version for each in npu.case.artifacts}["libQnnHtp.so"] == "2.51.0"
    assert pushed(cpu) == []


def test_benchmark_model_gets_the_delegate_in_place_of_the_plugin(agreed, prepared):
    (case,) = prepared(phone("SM8650"), model="tiny.tflite", program="benchmark_model")
    assert pushed(case) == sorted([*COMMON, *of_chip(75), "libQnnTFLiteDelegate.so"])


@pytest.mark.parametrize(
    ("device", "reason"),
    [
        (("MT6989", "Mali-G720"), "needs a chip of Qualcomm's, and fake has MT6989"),
        (("Tensor G3",), "needs a chip of Qualcomm's"),
        (("SM8250", "Adreno (TM) 650"), "SM8250 of fake is too old"),
        (("SDM845",), "too old"),
        (("SM8650", None, "armeabi-v7a"), "has no libraries for armeabi-v7a"),
    ],
)
def test_another_device_is_skipped_with_the_reason_and_nothing_is_fetched(cache, prepared, device, reason):
    cpu, npu = prepared(phone(*device), backend="cpu,qnn")
    assert not cpu.case.skipped
    assert reason in npu.case.skipped
    assert not list(cache.glob("downloads/*"))


def test_ones_own_folder_takes_the_downloads_place_with_no_question(vendor, prepared, tmp_path):
    layouts.write(own := tmp_path / "sdk", dict.fromkeys([*COMMON, *of_chip(73, 75)], b"mine"))
    cpu, npu = prepared(phone("SM8650"), lib=[own], backend="cpu,qnn")
    assert (pushed(cpu), pushed(npu)) == ([], sorted([*COMMON, *of_chip(75), PLUGIN]))
    files = {file.name: file.source for file in npu.launchables["timed"].build.libraries[0].bundle.files}
    assert {files[name].parent for name in COMMON} == {own}


def test_a_baseline_of_another_chips_library_would_gate_nothing(agreed, prepared, tmp_path, monkeypatch):
    layouts.write(old := tmp_path / "old", dict.fromkeys(of_chip(73), b"old"))
    ours = Build(path=tmp_path / "runner", interpreter=("sh",))  # a user's script is not checked
    monkeypatch.setattr("droidbench.prepare.builds.Builds._own", lambda *_: ours)
    assert len(prepared(phone("SM8550"), baseline_lib=old, backend="cpu,qnn")) == 4
    with pytest.raises(UsageError, match="Nothing would load"):
        prepared(phone("SM8650"), baseline_lib=old)


def test_a_compiled_model_does_not_outlive_a_library_that_stays_in_place(prepared, tmp_path):
    def cache_with(content):
        layouts.write(own := tmp_path / "sdk", dict.fromkeys([*COMMON, PLUGIN], content))
        (case,) = prepared(FakeDevice(), lib=[own])
        return case.launchables["timed"].job().kernel_cache

    assert cache_with(b"old") == cache_with(b"old") != cache_with(b"newer")


def test_nothing_is_fetched_until_the_user_agrees_to_the_licence_and_yes_does_not(vendor, prepared):
    with pytest.raises(Unavailable, match=r"LICENSE\.pdf .*fetch qnn-arm64-v8a --accept-licence"):
        prepared(phone("SM8650"))
    assert "was not agreed to" in droidbench("toolchain", "fetch", "qnn", "--yes", status=1).stderr
    assert not vendor.requests
    assert "LICENSE.pdf" in droidbench("toolchain", "fetch", "qnn", "--accept-licence").stderr
    assert "libQnnHtp.so" in pushed(*prepared(phone("SM8650")))  # it is asked once


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"backend": "nnapi", "option": "provider.flags=5"}, [("nnapi", 1, "fp16", {"provider.flags": "5"})]),
        (
            {"backend": "cpu,qnn", "option": "ep.qnnexecutionprovider.new=1"},
            [("cpu", 1, "fp32", {}), ("qnn", 1, "fp16", {"ep.qnnexecutionprovider.new": "1"})],
        ),
        ({"backend": "cpu,qnn", "option": "provider=qnn"}, [("cpu", 1, "fp32", {}), ("qnn", 1, "fp16", {})]),
        ({"option": "provider=xnnpack", "threads": "1,2"}, [("xnnpack", 1, "fp32", {}), ("xnnpack", 2, "fp32", {})]),
        ({"option": "provider=nnapi", "threads": "1,2"}, [("nnapi", 1, "fp32", {"provider.flags": "0"})]),
        ({"sweep": "provider=cpu,qnn"}, [("cpu", 1, "fp32", {}), ("qnn", 1, "fp16", {})]),
        ({"backend": "cpu,nnapi,qnn", "option": ["provider.flags=6", "provider.vtcm_mb=4"]},
         [("cpu", 1, "fp32", {}), ("nnapi", 1, "fp32", {"provider.flags": "6"}),
          ("qnn", 1, "fp16", {"provider.vtcm_mb": "4"})]),
        ({"backend": "qnn", "precision": "fp32,fp16"}, [("qnn", 1, "fp16", {})]),
    ],
)  # fmt: skip
def test_each_provider_has_its_true_label_and_only_its_own_options(agreed, prepared, settings, wanted):
    asked = [
        each.case.configuration
        for each in prepared(phone("SM8650"), **{"backend": None} | settings)
        if each.launchables
    ]
    assert [(each.backend, each.threads, each.precision, each.options) for each in asked] == wanted


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"option": "provider.htp_arch=7"}, "cannot take htp_arch=7"),
        ({"sweep": "provider.htp_performance_mode=burst,balancd"}, "cannot take htp_performance_mode=balancd"),
        ({"option": "provider.htp_performance_mod=burst"}, "Did you mean htp_performance_mode"),
        ({"backend": "cpu", "option": "provider.vtcm_mb=4"}, "Add --backend qnn"),
        ({"option": "provider=nnapi"}, "--backend says qnn, and the option provider says nnapi"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(prepared, settings, message):
    with pytest.raises(UsageError, match=message):
        prepared(phone("SM8650"), **settings)
