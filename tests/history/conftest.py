from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from droidbench.record import store
from tests.records import PHONE, case, record, steady
from tests.surface.conftest import command  # noqa: F401


class Nights:
    """Saves a run for one night after another, as night-0, night-1, ... with the labels c0, c1, ..."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0

    def save(self, made):
        number, self.count = self.count, self.count + 1
        created = (datetime(2025, 3, 1, 2, tzinfo=UTC) + timedelta(days=number)).isoformat()
        plan = replace(made.header.plan, label=made.header.plan.label or f"c{number}")
        made = replace(made, header=replace(made.header, created=created, plan=plan))
        return store.save(made, self.folder / f"night-{number}", "")

    def add(self, *latencies, device=PHONE, launches=4, fields=None, plan=None, **axes):
        """A night for each latency, of the one case "c". `fields` are its launches'."""
        for ms in latencies:
            every = steady("c", ms, launches=launches, seed=self.count, **(fields or {}))
            last = self.save(record([case("c", device=device.id, **axes)], every, devices=[device], **(plan or {})))
        return last


@pytest.fixture
def nights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Nights(tmp_path / "results")
