"""pytest's way to the phones."""

import contextlib

import pytest

from tests.support import need


@pytest.fixture
def make_rack(monkeypatch):
    """Start phones for this test: make_rack(phones=2, abi="arm64-v8a", root=True, data_size="8m", servers=2)."""
    with contextlib.ExitStack() as stack:

        def make(**options):
            try:
                from tests.testphone.rack import Rack, supported
            except (ImportError, OSError, TypeError):
                supported = bool
            need(supported(), "Debian 12 on x86-64, for the test phone")
            rack = stack.enter_context(Rack(**options))
            for name, value in rack.env.items():
                monkeypatch.setenv(name, value)
            return rack

        yield make


@pytest.fixture
def rack(make_rack):
    """One fresh x86_64 phone, which droidbench finds through the environment."""
    return make_rack()
