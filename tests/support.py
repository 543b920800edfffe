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
