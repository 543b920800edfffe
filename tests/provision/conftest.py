import os

import pytest

from droidbench.provision import ndk, transfer
from tests.listener import Listener
from tests.provision.server import Server


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, on a computer with no NDK, no proxy and no replacements."""
    monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    proxies = [name for name in os.environ if name.lower().endswith("_proxy")]
    for name in (*ndk.VARIABLES, *proxies, "ANDROID_HOME", "ANDROID_SDK_ROOT", "DROIDBENCH_MANIFEST"):
        monkeypatch.delenv(name, raising=False)
    for folders in ("_SDK_FOLDERS", "_UNPACKED_IN"):
        monkeypatch.setattr(ndk, folders, [folder for folder in getattr(ndk, folders) if folder.startswith("~")])
    path = [folder for folder in os.get_exec_path() if not os.path.lexists(f"{folder}/ndk-build")]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    monkeypatch.setattr(transfer, "PAUSES_S", (0, 0, 0))
    return (tmp_path / "cache").resolve()


@pytest.fixture
def server(cache, monkeypatch):
    """The mirror."""
    with Server() as started:
        monkeypatch.setenv("DROIDBENCH_MIRROR", started.url)
        yield started
        started.shutdown()


@pytest.fixture
def heard():
    return Listener()


@pytest.fixture
def replace(tmp_path, monkeypatch):
    """Writes the user's manifest."""

    def write(text, encoding="utf-8"):
        (tmp_path / "mine.toml").write_text(text, encoding=encoding)
        monkeypatch.setenv("DROIDBENCH_MANIFEST", str(tmp_path / "mine.toml"))

    return write
