"""Which of Paddle Lite's downloads a runner is built against."""

import pytest

from droidbench.errors import Unavailable
from droidbench.provision import downloads
from droidbench.runtimes.paddle import sdk as paddle_runner


@pytest.fixture
def sdk(cache, tmp_path, heard, monkeypatch):
    def choose(opencl, *reachable):
        def fetch(name, reporter):
            if name.removesuffix("-arm64-v8a") not in reachable:
                raise Unavailable(f"Cannot fetch {name}.")
            return tmp_path / name

        monkeypatch.setattr(downloads, "fetch", fetch)
        return paddle_runner._sdk("arm64-v8a", heard, opencl, profile=False)

    return choose


def test_the_cpu_takes_the_opencl_sdk_only_when_its_own_cannot_be_had(sdk, heard):
    assert sdk(False, "paddle-lite", "paddle-lite-opencl").converter == "2.14rc0"
    assert not heard.said
    assert sdk(False, "paddle-lite-opencl").converter == "2.12"
    assert "Trying the OpenCL SDK" in heard.said
    with pytest.raises(Unavailable, match="paddle-lite-arm64-v8a"):
        sdk(False)


def test_opencl_never_takes_the_cpus_sdk(sdk):
    with pytest.raises(Unavailable, match="paddle-lite-opencl-arm64-v8a"):
        sdk(True, "paddle-lite")
