"""Finding the NDK."""

import hashlib
import os

import pytest

from droidbench.errors import Unavailable
from droidbench.provision import manifest, ndk
from tests.provision import layouts

pytestmark = pytest.mark.usefixtures("cache")


@pytest.mark.parametrize("variable", ndk.VARIABLES)
def test_a_variable_comes_first(tmp_path, monkeypatch, variable):
    layouts.write(tmp_path / "home/Android/Sdk/ndk/27.2.1", layouts.ndk("27.2.1"))
    monkeypatch.setenv(variable, f'"{layouts.write(tmp_path / "my ndk", layouts.ndk())}"')
    assert ndk.find_ndk() == tmp_path / "my ndk"


@pytest.mark.parametrize(
    "place",
    ["sdk/ndk/25.2.1", "sdk/ndk-bundle", "home/Library/Android/sdk/ndk/25.2.1", "home/android-ndk-r25c", "on-path"],
)
def test_the_usual_folders_are_searched(tmp_path, monkeypatch, place):
    monkeypatch.setenv("ANDROID_HOME", str(tmp_path / "sdk"))
    monkeypatch.setenv("PATH", str(tmp_path / "on-path"), prepend=os.pathsep)
    assert ndk.find_ndk() is None
    assert layouts.write(tmp_path / place, layouts.ndk()) == ndk.find_ndk()


def test_the_newest_whole_one_that_fits_is_chosen(tmp_path):
    for revision in ("9.0.1", "25.2.9", "25.10.1-beta1", "27.0.1"):
        layouts.write(tmp_path / "home/Android/Sdk/ndk" / revision, layouts.ndk(revision))
    layouts.write(tmp_path / "home/Android/Sdk/ndk/29.0.1", {".installer/data": b""})
    assert ndk.find_ndk().name == "27.0.1"
    assert ndk.find_ndk(range(17, 26)).name == "25.10.1-beta1"


def test_a_variable_that_is_passed_over_is_named(tmp_path, monkeypatch, heard):
    monkeypatch.setenv("ANDROID_NDK_HOME", str(tmp_path))
    monkeypatch.setenv("NDK_ROOT", str(layouts.write(tmp_path / "old", layouts.ndk("17.2.1"))))
    with pytest.raises(Unavailable, match=r"--yes|for this computer"):
        ndk.get_ndk(heard)
    assert f"ANDROID_NDK_HOME is passed over: {tmp_path} is not an NDK" in heard.said
    assert "is r17, too old" in heard.said


def test_with_none_installed_it_is_fetched_and_then_found(server, heard, replace, monkeypatch):
    monkeypatch.setattr(manifest, "host", lambda: ("linux", "x86_64"))
    data = server.files["android-ndk-r25c-linux.zip"] = layouts.zipped(layouts.under("android-ndk-r25c", layouts.ndk()))
    replace(f'ndk.sha256 = "{hashlib.sha256(data).hexdigest()}"')
    heard.yes = True
    root = ndk.get_ndk(heard)
    assert ndk.find_ndk() == root
    assert ndk.revision(root) == "25.2.9519653"
    assert ndk.library(root, "armeabi-v7a", "libc++_shared.so").read_bytes() == b"libc++ for armv7"
    assert ndk.library(root, "x86_64", "libomp.so") is None


def test_a_replacement_comes_before_the_sdks(tmp_path, replace):
    layouts.write(tmp_path / "home/Android/Sdk/ndk/27.2.1", layouts.ndk("27.2.1"))
    replace('ndk = "mine"')
    assert layouts.write(tmp_path / "mine", layouts.ndk()) == ndk.find_ndk()
