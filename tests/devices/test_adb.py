"""Through a real adb server and adbd."""

import os
import threading
from unittest import mock

import pytest

from droidbench.devices import base, holding, launching
from droidbench.devices.adb import AdbDevice
from droidbench.devices.adb_server import AdbServer
from droidbench.devices.adb_sync import Sync
from droidbench.devices.base import Bundle, Disconnected, File
from droidbench.devices.conditions import Sensors
from droidbench.devices.holding import Busy, Hold
from droidbench.devices.local import LocalDevice
from droidbench.devices.probing import probe
from droidbench.errors import Failed
from droidbench.prepare.layout import single
from droidbench.progress import Reporter
from tests.support import in_time
from tests.sweeps import wait_for


def phone(rack):
    return AdbDevice(AdbServer.parse(rack.servers[0]), rack.serials[0])


@pytest.fixture(params=["phone", "local"])
def device(request):
    made = phone(request.getfixturevalue("rack")) if request.param == "phone" else LocalDevice()
    yield made
    made.close()


def launch(device, script, timeout_s=120, **options):
    return launching.launch(device, Sensors(), ["sh", "-c", script], timeout_s=timeout_s, **options)


def hung(device, script):
    """A launch that runs the script, and then hangs until its deadline."""
    return in_time(
        lambda seconds: launch(device, f"{script}; touch hung; sleep 600", timeout_s=seconds),
        lambda _: "hung" in device.list_files(device.scratch),
    )


def test_a_launch_keeps_its_streams_apart_and_its_true_exit_status(device):
    done = launch(device, "printf 'no newline'; echo err >&2; cat; exit 7")
    assert (done.stdout, done.stderr, done.exit_status) == ("no newline", "err\n", 7)
    assert launch(device, "kill -SEGV $$").exit_status == 139


def test_words_reach_the_program_as_they_are(device):
    words = ["a b", "$(touch x)", "'\"", "-n", "模型", "*", "a\\nb"]
    done = launching.launch(device, Sensors(), ["printf", "%s\n", *words], timeout_s=120)
    assert done.stdout.splitlines() == words


def test_the_deadline_is_kept_on_the_device_and_keeps_the_output(device):
    done = hung(device, "echo begun")
    assert (done.exit_status, done.stdout) == (None, "begun\n")


def test_a_long_launch_is_sampled(rack):
    sensors, counts = probe(phone(rack)).sensors, "echo >>/fake/asked"
    (rack.files() / "fake/before.thermalservice").write_text(counts)
    until_asked_again = ["sh", "-c", 'until [ "$(wc -l </fake/asked)" -ge 2 ]; do sleep 0.05; done']
    done = launching.launch(phone(rack), sensors, until_asked_again, timeout_s=60, sample_every_s=0.05, on_battery=True)
    assert all(sample.battery.level == 81 for sample in (done.before, *done.during, done.after))
    assert [(each.temperature_c, each.thermal_status) for each in done.during[:4]] == [(38.4, None)] * 3 + [(38.4, 0)]


def test_a_program_is_the_first_to_go_when_memory_runs_out(device):
    assert launch(device, "cat /proc/self/oom_score_adj").stdout == "1000\n"


@pytest.mark.parametrize(("start", "status"), [(launch, 0), (hung, None)])
def test_a_daemon_that_keeps_the_output_open_is_ended_and_is_no_frozen_phone(rack, start, status):
    daemon = "setsid sh -c 'touch ready; exec sleep 600' & until [ -e ready ]; do sleep 0.01; done"
    done = start(phone(rack), f"{daemon}; echo done")
    assert (done.stdout, done.stderr, done.exit_status, rack.processes()) == ("done\n", "", status, [])


def test_a_host_that_stalls_as_a_launch_ends_still_reads_all_of_it(monkeypatch):
    """The two streams keep no order between them, so the end of stderr may come before the last of stdout."""
    monkeypatch.setattr(launching, "_LINGER_S", -1)
    monkeypatch.setattr(launching.secrets, "token_hex", lambda _: "m")
    frames = [(base.STDOUT, b"@m start\n"), (base.STDERR, b"@m over\n"), (base.STDOUT, b"late\n")]
    frames += [(base.STDOUT, b"@m exit 0\n@m end\n"), (base.EXIT, b"\x89")]
    device = mock.MagicMock(scratch="scratch", stopping=threading.Event())
    device.open_shell().__enter__().read.side_effect = frames
    done = launch(device, "true")
    assert (done.stdout, done.exit_status) == ("late\n", 0)


def test_endless_output_is_cut_off(rack, monkeypatch):
    monkeypatch.setattr(launching, "MAX_OUTPUT_BYTES", 1 << 20)
    assert launch(phone(rack), "yes").overflowed
    assert rack.processes() == []


def test_a_pulled_cable_leaves_nothing_running(rack):
    started = rack.files() / "tmp/started"
    threading.Thread(target=lambda: (wait_for(started.exists), rack.unplug())).start()
    with pytest.raises(Disconnected):
        launch(phone(rack), "sleep 600 & (sleep 600; true) & touch /data/local/tmp/started; wait")
    assert rack.processes() == []


def test_a_frozen_phone_is_found_out(rack, monkeypatch):
    monkeypatch.setattr(base, "ANSWER_S", 0.5)
    rack.freeze()
    with pytest.raises(Disconnected):
        phone(rack).run("true")
    rack.thaw()


def test_a_file_is_pushed_once_and_again_only_if_it_changed_there(rack, tmp_path, monkeypatch):
    (source := tmp_path / "model.bin").write_bytes(data := os.urandom(300_000))
    device, place, sent, scripts = phone(rack), single(source), [], []
    send, run = Sync.send, device.run
    monkeypatch.setattr(Sync, "send", lambda *arguments: (sent.append(1), send(*arguments)))
    monkeypatch.setattr(device, "run", lambda script, *rest: (scripts.append(script), run(script, *rest))[1])
    there = rack.files() / place.on(device).removeprefix("/data/local/")
    device.place([place.bundle], Reporter())
    scripts.clear()
    device.place([place.bundle], Reporter())
    assert (len(sent), there.read_bytes()) == (1, data) and not any("sha256sum" in script for script in scripts)
    there.write_bytes(data[::-1])
    device.place([place.bundle], Reporter())
    assert (len(sent), there.read_bytes()) == (2, data)


def test_a_file_with_another_hash_never_gets_its_name(rack, tmp_path):
    (source := tmp_path / "model.bin").write_bytes(b"changed")
    with pytest.raises(Disconnected, match="another hash"):
        phone(rack).place([Bundle((File("model.bin", source, "0" * 64, 7),))], Reporter())
    assert not list(rack.files().glob("tmp/**/model.bin"))


def test_free_space_is_checked_before_pushing(make_rack, tmp_path):
    (source := tmp_path / "big").write_bytes(bytes(3 << 20))
    with pytest.raises(Failed, match=r"3\.1 MB must be pushed") as caught:
        phone(make_rack(data_size="2m")).place([single(source).bundle], Reporter())
    assert caught.value.cause == "no_space"


def test_the_lock_admits_one_names_its_holder_and_frees_itself(rack):
    first = Hold(phone(rack))
    with pytest.raises(Busy, match=f"process {os.getpid()}"):
        Hold(phone(rack))
    first.drop()
    assert rack.processes() == []
    assert Hold(phone(rack)).release()


def test_a_server_elsewhere_is_never_started_here(closed_port, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", lambda *_, **__: pytest.fail("started a process"))
    for server in (AdbServer.parse(f"127.0.0.1:{closed_port}"), AdbServer.from_environment(lambda: "adb")):
        server.start()
        with pytest.raises(Disconnected, match="No adb server answers"):
            server.devices()


def test_a_host_that_falls_silent_loses_its_launch_and_its_lock(rack, monkeypatch):
    """As when Wi-Fi drops, or the laptop sleeps: the connection stays open, and the heartbeat stops."""
    with monkeypatch.context() as patch:
        for module in (launching, holding):
            patch.setattr(module, "SILENCE_S", 1)
            patch.setattr(module, "HEARTBEAT_S", 600)
        hold = Hold(phone(rack))
        with pytest.raises(Disconnected, match="heard nothing"):
            launch(phone(rack), "sleep 600")
    assert rack.processes() == []
    assert Hold(phone(rack)).release()
    with pytest.raises(Disconnected, match="lapsed"):
        wait_for(hold.check)  # word of it may still be on its way
    hold.drop()
