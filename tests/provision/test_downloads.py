"""Hashes, layouts, mirrors and working offline."""

import hashlib
import os
import shutil
from urllib.parse import urlsplit

import pytest

from droidbench.errors import Unavailable, UsageError
from droidbench.provision import manifest
from droidbench.provision.downloads import fetch, fetch_entry, is_fetched
from droidbench.provision.manifest import Entry
from droidbench.runtimes import catalogue
from tests.provision import layouts
from tests.provision.layouts import Program, tar_gz, under, zipped

MODEL = tar_gz(under("MobileNetV1", layouts.MODEL))
SDK = tar_gz(under("inference_lite_lib.android.armv8.clang.c++_static.with_extra", layouts.SDK))
ARM64 = "arm64-v8a"


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture(autouse=True)
def on_linux(cache, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "x86_64"))


@pytest.mark.parametrize(
    ("name", "data", "inside"),
    [
        ("paddle-lite-arm64-v8a", SDK, "cxx/lib/libpaddle_light_api_shared.so"),
        ("paddle-lite-opencl-armeabi-v7a", tar_gz(under("./a.opencl", layouts.SDK)), "cxx/include/paddle_place.h"),
        ("ndk", zipped(under("android-ndk-r25c", layouts.ndk())), f"{layouts.LLVM}/bin/clang++"),
        ("adb", zipped({"platform-tools/adb": Program(b"adb"), "platform-tools/lib64/libc++.so": b""}), "adb"),
        ("onnxruntime-android", zipped(layouts.AAR), "jni/x86_64/libonnxruntime.so"),
        ("MobileNetV1", MODEL, "inference.pdiparams"),
        ("ResNet50_quant", tar_gz({"a/b/__model__": b"graph", "a/b/__params__": b""}), "__params__"),
        ("HRNet_18_voc", tar_gz({"model.pdmodel": b"graph", "model.pdiparams": b""}), "model.pdmodel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_layout_gives_its_root_and_is_fetched_once(server, heard, replace, name, data, inside):
    replace(f'"{name}".sha256 = "{digest(data)}"')
    server.files[manifest.lookup(name).file_name] = data
    heard.yes = True
    root = fetch(name, heard)
    assert (root / inside).is_file()
    assert root.name == name or not manifest.lookup(name).model
    assert is_fetched(name)
    assert fetch(name, heard) == root
    assert len(server.requests) == 1
    assert "No SHA-256" not in heard.said


def test_the_ndk_is_announced_before_any_request(server, heard):
    with pytest.raises(Unavailable, match="--yes"):
        fetch("ndk", heard)
    assert heard.questions == ["Download ndk (Android NDK, 531 MB)?"]
    assert not server.requests


def test_a_wrong_hash_is_refused_until_it_is_accepted_by_name(server, heard, cache):
    server.files["benchmark_model"] = b"something else"
    with pytest.raises(Unavailable, match=f"{digest(b'something else')}, not 844d518d") as caught:
        fetch("benchmark_model-arm64-v8a", heard)
    assert not list(cache.rglob("benchmark_model"))
    assert f"--sha256 {digest(b'something else')}" in caught.value.hint
    with pytest.raises(Unavailable):
        catalogue.fetch(["benchmark_model"], ARM64, heard, sha256=digest(b"a third thing"))
    catalogue.fetch(["benchmark_model"], ARM64, heard, sha256=digest(b"something else").upper())
    assert os.access(fetch("benchmark_model-arm64-v8a", heard), os.X_OK)


def test_with_no_known_hash_the_first_is_recorded_and_held_to(server, heard, cache):
    server.files["MobileNetV1.tar.gz"] = MODEL
    fetch("MobileNetV1", heard)
    assert f"Recorded the first one seen, {digest(MODEL)}" in heard.said
    shutil.rmtree(cache / "downloads")
    server.files["MobileNetV1.tar.gz"] = tar_gz({"inference.pdmodel": b"another"})
    with pytest.raises(Unavailable, match="as when it was first fetched"):
        fetch("MobileNetV1", heard)


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (b"\n<!DOCTYPE html><title>Log in</title>", "a web page"),
        (b"", "empty"),
        (MODEL[:-20], "cut short"),
        (tar_gz({"README": b""}), "holds no model"),
        (tar_gz({"../inference.pdmodel": b""}), "outside its folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_does_not_become_the_first_hash(server, heard, bad, fault):
    server.files["MobileNetV1.tar.gz"] = bad
    with pytest.raises(Unavailable, match=fault):
        fetch("MobileNetV1", heard)
    assert not is_fetched("MobileNetV1")
    server.files["MobileNetV1.tar.gz"] = MODEL
    assert (fetch("MobileNetV1", heard) / "inference.pdmodel").read_bytes() == b"graph"


def test_a_damaged_cache_mends_itself(server, heard):
    server.files |= {"MobileNetV1.tar.gz": MODEL, "benchmark_bin_armv8_clang": b"program"}
    (fetch("MobileNetV1", heard) / "inference.pdmodel").unlink()
    assert (fetch("MobileNetV1", heard) / "inference.pdmodel").exists()
    assert len(server.requests) == 1
    fetch("benchmark_bin-arm64-v8a", heard).write_bytes(b"prog")
    assert fetch("benchmark_bin-arm64-v8a", heard).read_bytes() == b"program"


@pytest.mark.parametrize("form", ["/mirror", "/mirror/", "/mirror/{path}", "/mirror/{url}"])
def test_the_forms_of_a_mirror(server, heard, monkeypatch, form):
    entry = manifest.lookup("paddle-lite-arm64-v8a")
    server.files[entry.file_name] = SDK
    monkeypatch.setenv("DROIDBENCH_MIRROR", server.url + form)
    fetch(entry.name, heard)
    rest = entry.url if "url" in form else urlsplit(entry.url).path[1:] if "path" in form else entry.file_name
    assert server.requests == [(f"/mirror/{rest}", None)]


def test_a_folder_can_be_the_mirror(tmp_path, heard, monkeypatch):
    monkeypatch.setenv("DROIDBENCH_MIRROR", str(layouts.write(tmp_path / "下载 [1]", {"a/MobileNetV1.tar.gz": MODEL})))
    assert (fetch("MobileNetV1", heard) / "inference.pdmodel").exists()
    with pytest.raises(Unavailable, match=r"has no MobileNetV2\.tar\.gz"):
        fetch("MobileNetV2", heard)


def test_a_mirror_without_its_scheme_is_refused(heard, monkeypatch, closed_port):
    monkeypatch.setenv("DROIDBENCH_MIRROR", f"127.0.0.1:{closed_port}")
    with pytest.raises(UsageError, match="neither a URL nor a folder"):
        fetch("MobileNetV1", heard)


def test_a_folder_fills_the_cache_and_one_bad_file_keeps_no_other_out(tmp_path, heard):
    sdk = manifest.lookup("paddle-lite-arm64-v8a")
    files = {"MobileNetV1.tar.gz": MODEL, f"sdk/{sdk.file_name}": SDK, "libLiteRt.so": b"wrong", "notes.txt": b""}
    folder = layouts.write(tmp_path / "stick", files)
    with pytest.raises(Unavailable, match=r"litert-arm64-v8a .* has the SHA-256"):
        catalogue.fetch([], ARM64, heard, str(folder))
    shutil.rmtree(folder)
    assert {item.name for item in catalogue.items() if item.fetched} == {"MobileNetV1", sdk.name}
    assert (fetch(sdk.name, heard) / "cxx/include/paddle_api.h").exists()


def test_one_cache_fills_another(server, heard, cache, monkeypatch, tmp_path):
    server.files["MobileNetV1.tar.gz"] = MODEL
    fetch("MobileNetV1", heard)
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "second"))
    assert [each.name for each in catalogue.fetch([], ARM64, heard, str(cache))] == ["MobileNetV1"]
    assert len(server.requests) == 1


def test_a_file_of_any_name_can_be_given_for_an_entry(tmp_path, heard):
    (tmp_path / "download (1).tgz").write_bytes(MODEL)
    catalogue.fetch(["mobilenetv1"], ARM64, heard, str(tmp_path / "download (1).tgz"))
    assert catalogue.model_path("MobileNetV1", heard) == fetch("MobileNetV1", heard)


def test_a_folder_here_comes_before_the_model_of_its_name(tmp_path, heard, monkeypatch):
    (tmp_path / "MobileNetV1").mkdir()
    monkeypatch.chdir(tmp_path)
    assert catalogue.model_path("MobileNetV1", heard).absolute() == tmp_path / "MobileNetV1"
    with pytest.raises(UsageError, match="Did you mean ResNet50"):
        catalogue.model_path("ResNet5", heard)


@pytest.mark.parametrize("platform", ["android_23_arm64_v8a", None])
def test_wheels_come_from_the_mirror_too(server, heard, platform):
    name, data = layouts.wheel("sample", "1.0", f"py3-none-{platform or 'any'}", {"sample/lib.so": b"library"})
    server.files[name] = data
    entry = Entry(
        name="sample", wheel="sample", version="1.0", platform=platform, holds="sample/*.so", files={name: digest(data)}
    )
    assert (fetch_entry(entry, heard) / "sample/lib.so").read_bytes() == b"library"
    assert (f"/{name}", None) in server.requests


def test_a_wheel_that_the_index_lacks_gets_a_command_to_run_elsewhere(server, heard, monkeypatch):
    for name, value in {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": server.url, "PIP_EXTRA_INDEX_URL": ""}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Unavailable) as caught:
        fetch("litert-wheel-arm64-v8a", heard)
    assert "--platform=android_23_arm64_v8a litert-lm-api==0.18.1" in caught.value.hint
    assert ("/litert-lm-api/", None) in server.requests
