"""Helpers for tests."""

import json
import os
import subprocess
import sys

import pytest


def need(present, what):
    """Skip without a test dependency; in CI, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def in_time(attempt, got_there):
    """For a test in which a limit must run out, but only after the program has reached some point.

    `attempt` takes a factor for its limit, which grows until `got_there` is true of its outcome.
    """
    for factor in (1, 3, 10, 30):
        if got_there(outcome := attempt(factor)):
            return outcome
    pytest.fail(f"it did not get there with {factor} times the limit: {outcome}")


def droidbench(*words, status=0, env=None, **options):
    """Run the command as a user would, and check its exit status and that it printed no traceback."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [sys.executable, "-m", "droidbench", *map(str, words)],
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, f"{done.stdout[-3000:]}\n{done.stderr}"
    return done


def document(*words, **options):
    """Run the command with --json, and return what it printed."""
    return json.loads(droidbench(*words, "--json", **options).stdout)
