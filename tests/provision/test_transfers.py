"""One file over HTTP, from servers that misbehave."""

import random
import subprocess
import sys
import threading
import time

import pytest

from droidbench.errors import Unavailable
from droidbench.provision import sources, transfer
from droidbench.provision.downloads import fetch, is_fetched
from tests.support import in_time

NAME, FILE = "benchmark_bin-arm64-v8a", "benchmark_bin_armv8_clang"
DATA = random.Random(0).randbytes(100_000)


@pytest.fixture(autouse=True)
def served(server):
    server.files[FILE] = DATA


def ranges(server):
    return [asked for _, asked in server.requests]


def test_a_broken_transfer_goes_on_where_it_stopped(server, heard):
    server.faults = [("cut", 10_000)] * 6  # more than the retries, but each brings something new
    assert fetch(NAME, heard).read_bytes() == DATA
    assert ranges(server) == [None, *(f"bytes={start}-" for start in range(10_000, 60_001, 10_000))]
    assert (heard.bars[NAME].done, heard.bars[NAME].total) == (len(DATA), len(DATA))


def test_a_later_run_resumes_what_a_failed_one_left(server, heard):
    server.faults = [("cut", 30_000), 404]
    with pytest.raises(Unavailable, match="404"):
        fetch(NAME, heard)
    assert not is_fetched(NAME)
    assert fetch(NAME, heard).read_bytes() == DATA
    assert ranges(server)[-1] == "bytes=30000-"


def test_a_server_that_cannot_resume_starts_again(server, heard):
    server.faults, server.resumes = [("cut", 30_000)], False
    assert fetch(NAME, heard).read_bytes() == DATA
    assert heard.bars[NAME].done == len(DATA)


@pytest.mark.parametrize("changed", [DATA[::-1], DATA[:20_000]], ids=["same size", "shorter than the part"])
def test_two_versions_of_a_file_are_never_joined(server, heard, changed):
    server.faults = [("cut", 30_000), 404]
    with pytest.raises(Unavailable):
        fetch(NAME, heard)
    server.files[FILE] = changed
    assert fetch(NAME, heard).read_bytes() == changed


def test_passing_faults_are_retried_and_redirects_followed(server, heard):
    server.faults = [503, 429, ("redirect", f"/signed/{FILE}?token=1")]
    assert fetch(NAME, heard).read_bytes() == DATA
    assert len(server.requests) == 4


@pytest.mark.parametrize(("status", "attempts"), [(404, 1), (403, 1), (503, 4)])
def test_retries_are_bounded_and_the_error_says_what_to_get_and_where_to_put_it(server, heard, cache, status, attempts):
    server.faults = [status] * 20
    with pytest.raises(Unavailable, match=str(status)) as caught:
        fetch(NAME, heard)
    assert len(server.requests) == attempts
    assert f"/v2.14-rc/{FILE} and put it at {cache / 'downloads' / FILE}" in caught.value.hint
    (cache / "downloads" / FILE).write_bytes(DATA)
    assert fetch(NAME, heard).read_bytes() == DATA
    assert len(server.requests) == attempts


def test_a_stalled_transfer_is_resumed(server, heard, monkeypatch, tmp_path):
    def stalled(factor):
        monkeypatch.setattr(transfer, "READ_TIMEOUT_S", 0.5 * factor)
        monkeypatch.setenv("DROIDBENCH_CACHE", str(tmp_path / f"cache{factor}"))
        server.faults = [("hold", release := threading.Event())]
        try:
            return fetch(NAME, heard).read_bytes()
        except Unavailable:  # the limit also applies to the server's first word
            return None
        finally:
            release.set()

    assert in_time(stalled, lambda data: data and ranges(server)[-1] == "bytes=50000-") == DATA


def test_a_file_that_is_labelled_as_encoded_is_kept_as_it_is(server, heard):
    server.headers = {"Content-Encoding": "gzip"}
    assert fetch(NAME, heard).read_bytes() == DATA


def test_the_proxy_of_the_environment_is_used(server, heard, monkeypatch, closed_port):
    monkeypatch.setenv("DROIDBENCH_MIRROR", f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("http_proxy", server.url)
    assert fetch(NAME, heard).read_bytes() == DATA
    assert server.requests == [(f"http://127.0.0.1:{closed_port}/{FILE}", None)]


def test_a_dead_proxy_is_named(heard, monkeypatch, closed_port):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{closed_port}")
    with pytest.raises(Unavailable, match="the proxy in HTTPS_PROXY"):
        fetch(NAME, heard)


def test_passwords_are_not_printed(server, heard, monkeypatch):
    monkeypatch.setenv("DROIDBENCH_MIRROR", server.url.replace("://", "://me:secret@") + "/{path}?key=secret")
    server.faults = [403]
    with pytest.raises(Unavailable) as caught:
        fetch(NAME, heard)
    assert server.url in heard.said
    assert "secret" not in heard.said + str(caught.value)


def test_a_file_that_turns_out_large_is_agreed_to_first(heard, replace, server, monkeypatch):
    monkeypatch.setattr(sources, "LARGE_BYTES", len(DATA))
    replace(f'{NAME} = "{server.url}/{FILE}"')
    with pytest.raises(Unavailable, match="--yes"):
        fetch(NAME, heard)
    assert heard.bars[NAME].done == 0
    heard.yes, server.faults = True, [("cut", 10)]
    assert fetch(NAME, heard).read_bytes() == DATA
    assert len(heard.questions) == 2  # one for each call, and none for the retry


def test_a_file_past_the_limit_is_refused_unread(heard, server):
    server.headers = {"Content-Length": transfer.MAX_BYTES + 1}
    with pytest.raises(Unavailable, match="limit of 8 GiB"):
        fetch(NAME, heard)
    assert heard.bars[NAME].done == 0


def start_fetch():
    argv = [sys.executable, "-m", "droidbench", "toolchain", "fetch", NAME]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")


def wait_for_half(cache):
    deadline = time.monotonic() + 60
    while not any(part.stat().st_size for part in cache.glob("downloads/*.part")):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_processes_share_one_download(server, cache):
    server.faults = [("hold", release := threading.Event())]
    with start_fetch() as first:
        wait_for_half(cache)
        with start_fetch() as second:
            waiting = second.stderr.readline()
            release.set()
            assert "Waiting for another droidbench" in waiting
            assert first.communicate()[0] == second.communicate()[0] != ""
    assert len(server.requests) == 1


def test_a_killed_process_leaves_no_lock_and_its_part_is_used(server, cache, heard):
    server.faults = [("hold", release := threading.Event())]
    with start_fetch() as process:
        wait_for_half(cache)
        process.kill()
    release.set()
    assert fetch(NAME, heard).read_bytes() == DATA
    assert ranges(server)[-1] is not None
