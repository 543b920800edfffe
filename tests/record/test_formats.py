"""A real folder of each format. They were written by the product, and only their host paths were made relative."""

import json
from pathlib import Path

import msgspec
import pytest

import droidbench
from droidbench.record.run import NEWEST_FOLDER_FORMAT

FORMATS = Path(__file__).with_name("formats")
EXAMPLE = Path(__file__).parents[2] / "results/example"


def assert_kept(written, read):
    """Every value that was written is still there; fields may have been added."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_kept(value, read[key])
    elif isinstance(written, list):
        for pair in zip(written, read, strict=True):
            assert_kept(*pair)
    else:
        assert written == read


@pytest.mark.parametrize(
    "folder",
    [*(FORMATS / str(number + 1) for number in range(NEWEST_FOLDER_FORMAT)), EXAMPLE],
    ids=lambda path: path.name,
)
def test_a_folder_of_every_format_opens_whole(folder):
    record = json.loads(msgspec.json.encode(droidbench.load(folder).record))
    assert_kept(json.loads((folder / "run.json").read_bytes()), record["header"])
    assert_kept(list(map(json.loads, (folder / "launches.jsonl").read_bytes().splitlines())), record["launches"])
    assert all((folder / launch["log"]).is_file() for launch in record["launches"])


def test_format_1_gives_the_results_that_it_gave_when_it_was_written():
    one, two, gpu = droidbench.load(FORMATS / "1").to_dict()["results"]
    assert (one["latency_ms"], one["rounds_ms"][0]) == (pytest.approx(0.05239529), [0.052589, 0.076333, 0.050144])
    assert (len(two["ops"]), two["warnings"][0]["code"]) == (5, "threads_clamped")
    assert gpu["failure"]["cause"] == "no_opencl"


def test_format_2_gives_the_results_that_it_gave_when_it_was_written():
    run = droidbench.load(FORMATS / "2")
    found = [(each["launches"], each["versus_best"]["verdict"]) for each in run.to_dict()["results"]]
    assert (run.record.header.format, found) == (2, [(3, "slower"), (5, "best")])
    assert run.verdict.startswith("net on Test Phone: The best is 2 threads: 12.41 ms. Slower: 1 thread, by 97%.")
