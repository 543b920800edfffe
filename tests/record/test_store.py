import pytest

import droidbench
from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.record.launch import Launch, Measurement
from droidbench.record.run import Header, Record

LAUNCHES = tuple(Launch(case="模型", block=n, measurement=Measurement(rounds_ms=(1.5, n))) for n in range(3))
RECORD = Record(header=Header(droidbench="0", created=store.now()), launches=LAUNCHES)


@pytest.fixture
def folder(tmp_path):
    return store.save(RECORD, tmp_path / "run", "net")


def test_a_journal_that_is_torn_at_any_byte_keeps_its_whole_lines_and_can_be_continued(folder, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    journal = folder / store.JOURNAL
    data = journal.read_bytes()
    for length in range(data.index(b"\n") - 2, 2 * data.index(b"\n") + 4):
        journal.write_bytes(data[:length])
        whole = data[: length + 1].count(b"\n")
        assert store.read(folder).launches == LAUNCHES[:whole]
        store.RunFolder.reopen(folder).append(*LAUNCHES[whole:])
        assert store.read(folder) == RECORD


def test_damage_before_the_last_line_is_named(folder):
    journal = folder / store.JOURNAL
    journal.write_bytes(journal.read_bytes().replace(b'"block":1', b'"block":'))
    with pytest.raises(UsageError, match="Line 2"):
        store.read(folder)


def test_a_newer_format_is_refused(folder):
    (folder / store.HEADER).write_text('{"format": 3, "plan": "anything"}')
    with pytest.raises(UsageError, match=r"format 3.*Upgrade"):
        store.read(folder)


def test_a_folder_is_of_format_1_until_it_needs_more_and_the_json_stays_so(folder):
    assert store.read(folder).header.format == 1
    store.RunFolder(folder).write_header(RECORD.header.needing_format(2).needing_format(1))
    run = droidbench.load(folder)
    assert (run.record.header.format, run.record.launches, run.to_dict()["format"]) == (2, LAUNCHES, 1)


def test_a_run_is_never_overwritten(folder, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="--resume"):
        store.save(Record(header=RECORD.header), folder, "net")
    assert store.read(folder) == RECORD
    monkeypatch.chdir(tmp_path)
    assert len({store.save(RECORD, None, "../a b") for _ in range(3)}) == len(list(tmp_path.glob("results/*"))) == 3
