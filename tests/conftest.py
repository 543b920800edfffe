"""Every test gets a private environment: no user's cache, no user's adb server and no vendor's URL."""

import os
from pathlib import Path

import hypothesis
import platformdirs
import pytest

pytest_plugins = ["tests.testphone.fixtures", "tests.toy"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")

# Wheels, helper environments and builds are kept between test runs. A test of the cache itself sets its own.
os.environ["DROIDBENCH_CACHE"] = os.environ.get("DROIDBENCH_TEST_CACHE") or platformdirs.user_cache_dir(
    "droidbench-tests"
)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
for name in ("ANDROID_SERIAL", "ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_HOST", "ANDROID_ADB_SERVER_ADDRESS"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True, scope="session")
def closed_port():
    """A loopback port that refuses connections. It stands in for the adb server and for every vendor."""
    import socket

    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        os.environ["ADB_SERVER_SOCKET"] = f"tcp:127.0.0.1:{port}"
        os.environ["DROIDBENCH_MIRROR"] = f"http://127.0.0.1:{port}"
        yield port


@pytest.fixture
def shared_logs():
    """Published logs, which lie outside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared/logs"
    if not folder.is_dir():
        pytest.skip("the published logs are not beside this checkout")
    return folder
