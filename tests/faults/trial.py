"""One run, one fault, one resume, and what must hold after each."""

import contextlib
import os
import random
import resource
import signal
import subprocess
import sys
import time

from droidbench.devices.base import ANSWER_S
from droidbench.record import store
from tests.sweeps import flags, results, resume, scripted, wait_for

BLOCKS, THREADS = 4, (1, 2)
RACK = {"root": True, "data_size": "8m"}
# The command itself, without the seconds that plots take.
COMMAND = """
import droidbench.report.files.folder as folder
folder.pictures = lambda *_: []
from droidbench.cli.main import main
main()
"""
# It needs room on the phone, has a child of its own, and counts the launches that reach their end.
PROGRAM = "head -c 20000 /dev/zero >work || exit; sleep 0.05 & wait; echo >>/fake/ended"
SETTINGS = ["sys/devices/system/cpu/cpufreq/policy1/scaling_max_freq", "fake/fixed_performance_mode"]
SETTINGS += ["fake/settings/screen_off_timeout", "fake/settings/stay_on_while_plugged_in"]


def _send(number):
    return lambda rack, process, luck, out: process.send_signal(number)


def _cable(rack, process, luck, out):
    rack.unplug()
    time.sleep(luck.uniform(0, 0.6))
    rack.plug()


def _server(rack, process, luck, out):
    rack.restart_server()


def _freeze(rack, process, luck, out):
    rack.freeze()
    time.sleep(luck.choice([0.5, 0.5, ANSWER_S + 6]))
    rack.thaw()


def _reboot(rack, process, luck, out):
    rack.power_off()
    time.sleep(luck.uniform(0, 0.6))
    rack.boot()


def _phone_disk(rack, process, luck, out):
    with (rack.files() / "tmp/filler").open("wb", buffering=0) as filler:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                filler.write(bytes(1 << 20))
                continue
            time.sleep(0.002)
    (rack.files() / "tmp/filler").unlink()


def _host_disk(rack, process, luck, out):
    """A limit on the size of files cuts a write short and then refuses it, as a full disk does."""
    size = (out / store.JOURNAL).stat().st_size + luck.randrange(3000)
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))


FAULTS = {
    "ctrl-c": _send(signal.SIGINT),
    "kill-9": _send(signal.SIGKILL),
    "cable": _cable,
    "server": _server,
    "freeze": _freeze,
    "reboot": _reboot,
    "phone-disk": _phone_disk,
    "host-disk": _host_disk,
}


def trial(rack, folder, seed):
    """Return the fault, the exit status, and how many launches the record had when the faulted run ended."""
    luck, fault, out = random.Random(seed), list(FAULTS)[seed % len(FAULTS)], folder / "run"
    settings = {**scripted(folder, PROGRAM), "threads": ",".join(map(str, THREADS)), "launches": BLOCKS, "out": out}
    settings |= {"lock_clocks": True, "fixed_performance": True, "reconnect": luck.choice([0, 30]), "cooldown": 0}
    settings["model"].write_bytes(luck.randbytes(2 << 20))  # so that some faults fall in a push

    def state():
        return [(rack.files() / name).read_text() for name in SETTINGS]

    before, journal = state(), out / store.JOURNAL
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, "run", *flags(settings)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **rack.env},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    ) as process:
        try:
            lines = luck.choice([0, *range(BLOCKS * len(THREADS) - 1)])
            wait_for(lambda: (out / store.HEADER).exists() and journal.read_bytes().count(b"\n") >= lines)
            time.sleep(luck.uniform(0, 0.1 if lines else 0.4))
            seen = store.read(out).launches
            FAULTS[fault](rack, process, luck, out)
            said = process.communicate(timeout=180)[1]
        finally:
            process.kill()
    assert "Traceback" not in said, said
    assert process.returncode in {"ctrl-c": (130, 0, -signal.SIGINT), "kill-9": (-9, 0)}.get(fault, (0, 1)), said
    kept = store.read(out).launches
    assert kept[: len(seen)] == seen and not any(launch.failure for launch in kept), said
    assert rack.processes() == []
    assert state() == before or fault == "reboot"  # a phone forgets its settings as it restarts; this one does not

    run = resume(out, adb_server=rack.servers)
    launches = run.record.launches
    assert launches[: len(kept)] == kept
    planned = [(case.id, block) for case in run.record.header.cases for block in range(BLOCKS)]
    assert sorted((launch.case, launch.block) for launch in launches) == sorted(planned)
    assert [result["status"] for result in results(run)] == ["ok"] * len(THREADS), results(run)
    assert all((out / launch.log).read_text().count("round:") == 3 for launch in launches)
    assert len((rack.files() / "fake/ended").read_text()) <= len(planned) + 1  # the one in flight may be repeated
    assert rack.processes() == [] and state() == before
    return fault, process.returncode, len(kept)
