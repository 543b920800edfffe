"""These tests see what a user's script sees, and import nothing else, so they stand still while the code moves."""

import signal
import sys
from subprocess import CompletedProcess

import pytest

from droidbench.cli.main import main


@pytest.fixture
def command(capfd):
    """Run `droidbench WORD...` in this process, which saves a second of imports each time."""

    def run(*words):
        before, status = signal.getsignal(signal.SIGTERM), 0
        capfd.readouterr()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["droidbench", *map(str, words)])
            for name in ("stdout", "stderr"):  # the command replaces them
                patch.setattr(sys, name, getattr(sys, name))
            try:
                main()
            except SystemExit as end:
                status = end.code or 0
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                signal.signal(signal.SIGTERM, before)
        return CompletedProcess(words, status, *capfd.readouterr())

    return run
