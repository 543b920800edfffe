"""Runs for tests, without the time that plots take."""

import functools
import itertools
import time
from pathlib import Path

from droidbench.plan.plans import make_plan
from droidbench.progress import Reporter
from droidbench.results import load
from droidbench.runtimes.executables import runner_for
from droidbench.session import resumption, sweep

_numbers = itertools.count()
# It measures nothing: it prints `repeats` rounds of 12 ms over the threads, after whatever a test adds.
_ROUNDS = 'i=0; while [ $i -lt "$2" ]; do echo "round: $i, lat: $((12 / $1)).0$i"; i=$((i + 1)); done\n'


def scripted(folder, before=""):
    """The settings for a shell script that stands in for a benchmark program. $1 is the threads, and $3 the model."""
    script, model = Path(folder, "program.sh"), Path(folder, "net.bin")
    script.write_text(f"#!/bin/sh\n{before}\n{_ROUNDS}")
    if not model.exists():
        model.write_bytes(b"weights")
    command = "{binary} {threads} {repeats} {model}"
    return {"model": model, "binary": script, "command": command, "power_mode": "full", "repeats": 3}


def flags(settings):
    """The same settings as a command line."""
    rest = [(f"--{name.replace('_', '-')}", value) for name, value in settings.items() if name != "model"]
    return [str(settings["model"]), *(flag if value is True else f"{flag}={value}" for flag, value in rest)]


def measure(folder, *, model, kind="run", reporter=None, plan=None, **settings):
    models = model if isinstance(model, list) else [model]
    out = Path(folder, f"run{next(_numbers)}")
    return load(sweep.start(make_plan(kind, models, settings, plan), (), out, reporter or Reporter()))


def resume(folder, **settings):
    resumption.resume(Path(folder), settings, Reporter())
    return load(folder)


def results(run):
    return run.to_dict()["results"]


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@functools.cache
def host_runner(runtime):
    """The settings that put this computer's build of the runner on the x86_64 test phone."""
    build = runner_for(runtime, "host", Reporter())
    return {"binary": build.path, "lib": build.libs}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
