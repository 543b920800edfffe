"""The pinned downloads, and the user's replacements."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from droidbench.errors import Unavailable, UsageError
from droidbench.provision import manifest
from droidbench.provision.downloads import fetch
from tests.provision import layouts

pytestmark = pytest.mark.usefixtures("cache")


@pytest.mark.parametrize(
    ("host", "word"),
    [(("linux", "x86_64"), "linux"), (("darwin", "arm64"), "darwin"), (("windows", "x86_64"), "win")],
)
def test_every_host_has_a_sound_manifest(monkeypatch, host, word):
    monkeypatch.setattr(manifest, "host", lambda: host)
    entries = manifest.entries()
    assert word in entries["ndk"].url
    assert word in entries["adb"].url
    for entry in entries.values():
        assert not entry.address or (entry.address.startswith("https://") and not entry.confirmed)
        assert all(re.fullmatch("[0-9a-f]{64}", each) for each in filter(None, (entry.sha256, *entry.files.values())))
        if entry.name.startswith(("paddle-lite", "benchmark_bin")):
            assert entries[f"paddle-converter-{entry.converter}"].version[:4] == entry.version[:4]
    names = [entry.file_name for entry in entries.values() if entry.file_name]
    assert len(set(names)) == len(names)  # a mirror is one flat folder


def test_a_host_without_a_download_is_told_so(monkeypatch, heard):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "arm64"))
    with pytest.raises(Unavailable, match="no download of ndk for this computer"):
        fetch("ndk", heard)


def test_an_aar_is_found_by_its_name_and_version():
    path = "/com/microsoft/onnxruntime/onnxruntime-android/1.32.0/onnxruntime-android-1.32.0.aar"
    assert manifest.lookup("onnxruntime-android").address.endswith(f"/maven2{path}")


def test_a_replacing_url_bypasses_the_mirror_and_the_pinned_facts(server, replace, heard, monkeypatch, closed_port):
    monkeypatch.setenv("DROIDBENCH_MIRROR", f"http://127.0.0.1:{closed_port}")
    server.files["mine"] = b"my build"
    replace(f'benchmark_model-arm64-v8a = "{server.url}/mine"', encoding="utf-16")
    assert fetch("benchmark_model-arm64-v8a", heard).read_bytes() == b"my build"
    assert manifest.lookup("benchmark_model-arm64-v8a").version is None


def test_a_replacing_file_is_relative_to_the_manifest_and_followed_when_it_changes(tmp_path, replace, heard):
    layouts.write(tmp_path, {"out/我的 bin": b"first"})
    replace("[benchmark_bin-armeabi-v7a]\nfile = 'out\\我的 bin'\nversion = '2.12'\nconverter = '2.12'")
    assert fetch("benchmark_bin-armeabi-v7a", heard).read_bytes() == b"first"
    layouts.write(tmp_path, {"out/我的 bin": b"second"})
    assert fetch("benchmark_bin-armeabi-v7a", heard).read_bytes() == b"second"
    assert manifest.lookup("benchmark_bin-armeabi-v7a").converter == "2.12"


def test_an_unpacked_folder_is_used_where_it_lies(tmp_path, replace, heard):
    sdk = layouts.write(tmp_path / "sdk", layouts.SDK)
    replace(f'paddle-lite-arm64-v8a = "{sdk.as_uri()}"\nndk = "sdk"\nadb = "absent.zip"')
    assert fetch("paddle-lite-arm64-v8a", heard) == sdk
    with pytest.raises(Unavailable, match="is not ndk"):
        fetch("ndk", heard)
    with pytest.raises(Unavailable, match=r"no such file.*DROIDBENCH_MANIFEST"):
        fetch("adb", heard)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n\nMobilenetV1 = "x"', "line 3: nothing is called 'MobilenetV1'. Did you mean MobileNetV1"),
        ('[ndk]\nurl = "x"\nsha265 = "x"', "line 3: unknown key 'sha265'. Did you mean sha256"),
        ('[ndk]\nsha256 = "abc"', "line 2: a SHA-256 has 64"),
        ("[ndk]\nversion = 25", "line 2: ndk's version must be text"),
        ('[ndk]\nurl = "a"\nfile = "b"', "both a url and a file"),
        ('ndk = "http://[1"', "URL is not valid"),
        ('[paddle-lite-arm64-v8a]\nconverter = "3"', "no such converter"),
        ('[litert-armeabi-v7a]\nversion = "3"', "no download of its own"),
        ('[paddle-converter-2.12]\nfile = "a.whl"', 'Did you mean "paddle-converter-2.12"'),
    ],
)
def test_a_mistake_names_its_line_and_cure(replace, text, message):
    replace(text)
    with pytest.raises(UsageError, match=message):
        manifest.entries()


KEYS = st.sampled_from(["url", "file", "sha256", "version", "converter", "url.a", "x"])
TEXT = st.text("ab/\\:.~%[]@?#{} \t下", max_size=12)
VALUES = st.sampled_from(["1", "[]", "{}", "true", '"\\u0000"']) | st.builds(
    "'{}{}'".format, st.sampled_from(["", "http://", "file:", "file://", "~"]), TEXT
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_replacement_is_read_or_refused(replace, table):
    replace("[ndk]\n" + "".join(f"{key} = {value}\n" for key, value in table.items()))
    try:
        name = manifest.lookup("ndk").file_name
    except UsageError as error:
        assert "mine.toml" in error.message
    else:
        assert name is None or re.fullmatch(r"[\w+-][\w.+-]*", name)
